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

RAREST = 0.05  # the least minor allele frequency of a common SNP
MOST_MISSING = 0.3  # the share of a SNP's calls that may be missing

Element = TypeVar("Element", bound=np.generic)


@dataclass(frozen=True)
class Panel:
    """A panel lists its SNPs along the genome or, without positions, in the order of the file."""

    dosages: Floats  # (SNPs, samples); NaN where missing
    chromosomes: Indices  # numbered; -1 if unknown
    rows: Indices  # in the study

    def on_samples(self, samples: Indices) -> "Panel":
        """Keeps these of the panel's samples, and the SNPs that are common among them."""
        dosages = self.dosages[:, samples]
        common = common_rows(dosages)
        return Panel(dosages[common], self.chromosomes[common], self.rows[common])


def standardised(dosages: Floats) -> Floats:
    """Scales each row of (SNPs, samples) to mean 0 and variance 1. A missing value becomes 0."""
    centred = dosages - dosages.mean(axis=1, keepdims=True)
    called = np.full(len(dosages), dosages.shape[1])

    # A missing value has made its whole row NaN. Only those rows are centred the slow way.
    incomplete = np.flatnonzero(np.isnan(centred[:, 0]))
    with_gaps = dosages[incomplete]
    called[incomplete] -= np.isnan(with_gaps).sum(axis=1)
    means = np.nansum(with_gaps, axis=1) / called[incomplete]
    centred[incomplete] = np.nan_to_num(with_gaps - means[:, np.newaxis])

    sums_of_squares = np.einsum("vn,vn->v", centred, centred)
    centred *= np.sqrt(called / sums_of_squares)[:, np.newaxis]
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
    order = np.lexsort((places, chromosomes))
    tries = max(size // study.loci.coding.width, 1)  # each founder's column stands for a SNP
    while True:
        drawn = evenly(order, tries)
        drawn_rows = drawn if among is None else among[drawn]
        stored, common = _read_common(study, drawn_rows, samples, most_missing)
        if 2 * len(common) >= size or len(drawn) == len(order):
            break
        tries *= 4
    chosen = evenly(np.arange(len(common)), size)
    dosages = as_matrices(_joined(stored)[chosen])[:, 0]
    return Panel(dosages, chromosomes[drawn[common[chosen]]], drawn_rows[common[chosen]])


def _read_common(
    study: Study, rows: Indices, samples: Indices, most_missing: float
) -> tuple[list[Values], Indices]:
    """Reads the common SNPs among `rows` in blocks, and gives the place in `rows` of each.

    They stay in their compact form, as most of a large study's SNPs will not be chosen.
    """
    width = study.loci.coding.width
    stored_blocks = []
    places = []
    for block in blocks(len(rows), len(samples) * width):
        stored = study.loci.stored(rows[block], samples).reshape(-1, len(samples))
        common = common_rows(stored, most_missing)
        stored_blocks.append(stored[common])
        places.append(block.start + common // width)
    return stored_blocks, np.concatenate(places)


def _joined(parts: list[Values]) -> Values:
    """Stacks blocks of genotypes, as dosages if some hold calls and others dosages."""
    if len({part.dtype for part in parts}) > 1:
        parts = [as_dosages(part) for part in parts]
    return cast(Values, np.concatenate(parts))


def evenly(items: NDArray[Element], most: int) -> NDArray[Element]:
    """Takes at most so many of the items, at equal steps from the first."""
    if len(items) <= most:
        return items
    return items[np.arange(most) * len(items) // most]


def common_rows(dosages: Floats | Values, most_missing: float = MOST_MISSING) -> Indices:
    """Lists the rows of (SNPs, samples) that are common, and called in enough samples."""
    if dosages.dtype == np.int8:
        counts = _core.count_calls(np.ascontiguousarray(dosages, np.int8))
        called = counts.sum(axis=1)
        copies = counts[:, 1] + 2 * counts[:, 2]
        varies = counts.max(axis=1) < called
    else:
        called = (~np.isnan(dosages)).sum(axis=1)
        copies = np.nansum(dosages, axis=1, dtype=float)
        varies = np.fmax.reduce(dosages, axis=1) > np.fmin.reduce(dosages, axis=1)
    frequency = copies / np.maximum(2 * called, 1)
    well_called = called >= (1 - most_missing) * dosages.shape[1]
    return np.flatnonzero(varies & well_called & (np.minimum(frequency, 1 - frequency) >= RAREST))
