"""Common SNPs spread over the genome, on which the samples are compared with each other."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causeqtl.base.arrays import Floats, Indices
from causeqtl.data import positions
from causeqtl.data.loci import blocks
from causeqtl.study import Study

RAREST = 0.05
MOST_MISSING = 0.3

Item = TypeVar("Item", bound=np.generic)


@dataclass(frozen=True)
class Panel:
    """In genome order; without positions, in the order of the file, which usually is that."""

    dosages: Floats  # NaN where missing
    chromosomes: Indices  # numbered; -1 if unknown
    rows: Indices  # in the study

    def on_samples(self, kept: Indices) -> "Panel":
        dosages = self.dosages[:, kept]
        common = common_rows(dosages)
        return Panel(dosages[common], self.chromosomes[common], self.rows[common])


def standardised(dosages: Floats) -> Floats:
    """With mean 0 and variance 1. A missing value counts as the mean."""
    present = ~np.isnan(dosages)
    counts = present.sum(axis=1, keepdims=True)
    centred = np.where(present, dosages, 0)
    centred -= centred.sum(axis=1, keepdims=True) / counts
    centred *= present
    return np.asarray(centred * np.sqrt(counts / (centred**2).sum(axis=1, keepdims=True)))


def chromosome_numbers(markers: pd.DataFrame) -> Indices:
    """Of each SNP, in order of appearance; -1 if unknown."""
    if "chromosome" not in markers:
        return np.full(len(markers), -1)
    return np.asarray(pd.factorize(markers["chromosome"])[0])


def draw_panel(study: Study, samples: Indices, size: int, among: Indices | None = None) -> Panel:
    """At most `size` SNPs, and at least half that if the study has them."""
    markers = study.markers if among is None else study.markers.iloc[among]
    chromosomes = chromosome_numbers(markers)
    places = markers["position"] if positions.is_placed(markers).any() else np.zeros(len(markers))
    order, width = np.lexsort((places, chromosomes)), study.loci.width
    tried = max(size // width, 1)  # each founder's column stands for a SNP
    while True:
        drawn, parts = evenly(order, tried), []
        rows = drawn if among is None else among[drawn]
        for block in blocks(len(rows), len(samples) * width):
            dosages = study.loci.dosages(rows[block], samples)
            common = common_rows(dosages)
            parts.append((dosages[common], drawn[block].repeat(width)[common]))
        dosages, kept = (np.concatenate(part) for part in zip(*parts, strict=True))
        if 2 * len(kept) >= size or len(drawn) == len(order):
            chosen = evenly(np.arange(len(kept)), size)
            return Panel(
                dosages[chosen],
                chromosomes[kept[chosen]],
                kept[chosen] if among is None else among[kept[chosen]],
            )
        tried *= 4


def evenly(items: NDArray[Item], most: int) -> NDArray[Item]:
    return items if len(items) <= most else items[np.arange(most) * len(items) // most]


def common_rows(dosages: Floats) -> Indices:
    present = (~np.isnan(dosages)).sum(axis=1)
    frequency = np.nansum(dosages, axis=1) / np.maximum(2 * present, 1)
    varies = np.fmax.reduce(dosages, axis=1) > np.fmin.reduce(dosages, axis=1)
    complete = present >= (1 - MOST_MISSING) * dosages.shape[1]
    return np.flatnonzero(varies & complete & (np.minimum(frequency, 1 - frequency) >= RAREST))
