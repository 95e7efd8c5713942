"""Common SNPs spread over the genome, on which the samples are compared with each other."""

from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices
from causeqtl.data import positions
from causeqtl.data.loci import Values, as_dosages, as_matrices, blocks
from causeqtl.study import Study

RAREST = 0.05
MOST_MISSING = 0.3

Item = TypeVar("Item", bound=np.generic)


@dataclass(frozen=True)
class Panel:
    """A panel lists its SNPs along the genome or, without positions, in the order of the file."""

    dosages: Floats  # (SNPs, samples); NaN where missing
    chromosomes: Indices  # numbered; -1 if unknown
    rows: Indices  # in the study

    def on_samples(self, kept: Indices) -> "Panel":
        dosages = self.dosages[:, kept]
        common = common_rows(dosages)
        return Panel(dosages[common], self.chromosomes[common], self.rows[common])


def standardised(dosages: Floats) -> Floats:
    """Scales each of (SNPs, samples) to mean 0 and variance 1. A missing value becomes 0."""
    centred = dosages - dosages.mean(axis=1, keepdims=True)
    gaps = np.flatnonzero(np.isnan(centred[:, 0]))
    counts, part = np.full(len(dosages), dosages.shape[1]), dosages[gaps]
    counts[gaps] -= np.isnan(part).sum(axis=1)
    centred[gaps] = np.nan_to_num(part - (np.nansum(part, axis=1) / counts[gaps])[:, np.newaxis])
    centred *= np.sqrt(counts / np.einsum("vn,vn->v", centred, centred))[:, np.newaxis]
    return np.asarray(centred)


def chromosome_numbers(markers: pd.DataFrame) -> Indices:
    """Numbers the SNPs' chromosomes in order of appearance, with -1 for an unknown one."""
    if "chromosome" not in markers:
        return np.full(len(markers), -1)
    return np.asarray(pd.factorize(markers["chromosome"])[0])


def draw_panel(
    study: Study,
    samples: Indices,
    size: int,
    among: Indices | None = None,
    most_missing: float = MOST_MISSING,
) -> Panel:
    """Draws at most `size` common SNPs, evenly, and at least half that if the study has them."""
    markers = study.markers if among is None else study.markers.iloc[among]
    chromosomes = chromosome_numbers(markers)
    places = markers["position"] if positions.is_placed(markers).any() else np.zeros(len(markers))
    order, width = np.lexsort((places, chromosomes)), study.loci.coding.width
    tried = max(size // width, 1)  # each founder's column stands for a SNP
    while True:
        drawn, parts = evenly(order, tried), []
        rows = drawn if among is None else among[drawn]
        for block in blocks(len(rows), len(samples) * width):
            # In their compact form, as most of a large study's are not chosen.
            stored = study.loci.stored(rows[block], samples).reshape(-1, len(samples))
            common = common_rows(stored, most_missing)
            parts.append((stored[common], drawn[block].repeat(width)[common]))
        kept = np.concatenate([part for _, part in parts])
        if 2 * len(kept) >= size or len(drawn) == len(order):
            chosen = evenly(np.arange(len(kept)), size)
            return Panel(
                as_matrices(_joined([part for part, _ in parts])[chosen])[:, 0],
                chromosomes[kept[chosen]],
                kept[chosen] if among is None else among[kept[chosen]],
            )
        tried *= 4


def _joined(parts: list[Values]) -> Values:
    if len({part.dtype for part in parts}) > 1:
        parts = [as_dosages(part) for part in parts]
    return cast(Values, np.concatenate(parts))


def evenly(items: NDArray[Item], most: int) -> NDArray[Item]:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]


def common_rows(dosages: Floats | Values, most_missing: float = MOST_MISSING) -> Indices:
    """Lists those of (SNPs, samples) that are common, and called in enough samples."""
    if dosages.dtype == np.int8:
        counts = _core.count_calls(np.ascontiguousarray(dosages, np.int8))
        present, copies = counts.sum(axis=1), counts[:, 1] + 2 * counts[:, 2]
        varies = counts.max(axis=1) < present
    else:
        present, copies = (~np.isnan(dosages)).sum(axis=1), np.nansum(dosages, axis=1, dtype=float)
        varies = np.fmax.reduce(dosages, axis=1) > np.fmin.reduce(dosages, axis=1)
    frequency = copies / np.maximum(2 * present, 1)
    complete = present >= (1 - most_missing) * dosages.shape[1]
    return np.flatnonzero(varies & complete & (np.minimum(frequency, 1 - frequency) >= RAREST))
