"""Read founder probabilities, which say from which founder each sample inherited each marker."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.arrays import Indices
from causeqtl.base.errors import InputError, examples, optional_library, reading
from causeqtl.base.limits import check_count, require_memory
from causeqtl.data.coding import Coding
from causeqtl.data.loci import Loci
from causeqtl.formats.annotation.chromosomes import chromosome_names
from causeqtl.formats.annotation.columns import standardise
from causeqtl.formats.tables.data_frames import as_saved, frame_records, has_automatic_index
from causeqtl.formats.tables.grid import check_labels, text_index

SOURCE = "The haplotypes"
MOST_FOUNDERS = 64
ROUNDING = 0.05  # by how much a sample's probabilities may miss their total


class Haplotypes:
    """Haplotypes holds the founder probabilities of a multi-parent population.

    Diversity Outbred mice are an example. Give it to a Study as the genotypes; `mediate` then takes
    each marker's founders as one locus.

    Args:
        probabilities: An array of samples by founders by markers. At a marker, a sample's values
            add up to 1; or to 2, for counts.
        samples: Their IDs.
        founders: Their names. By default A, B, C and so on.
        markers: Their IDs; or a table with the IDs first, then chromosome and position.

    Example:
        >>> shares = np.random.default_rng(0).dirichlet(np.ones(8), (20, 3)).transpose(0, 2, 1)
        >>> cq.Haplotypes(shares, samples=range(20), markers=["m1", "m2", "m3"])
        Haplotypes of 20 samples, from 8 founders, at 3 markers
    """

    sex = None  # as for the other files of genotypes

    def __init__(
        self,
        probabilities: Any,
        samples: Sequence[object],
        founders: Sequence[object] | None = None,
        markers: Sequence[object] | pd.DataFrame | None = None,
    ) -> None:
        shape = np.shape(probabilities)
        if len(shape) != 3 or not 2 <= shape[1] <= MOST_FOUNDERS:
            raise InputError(
                f"{SOURCE} must be an array of samples by founders (2 to {MOST_FOUNDERS}) by "
                f"markers; its shape is {shape}."
            )
        check_count(SOURCE, "SNPs", shape[2])
        require_memory(12 * np.prod(shape, dtype=float), SOURCE, "Use fewer markers.")
        letters = [chr(ord("A") + i) if shape[1] <= 26 else f"F{i + 1}" for i in range(shape[1])]
        self.samples = text_index(checks.names(samples))
        self.founders = text_index(letters if founders is None else checks.names(founders))
        self.markers = _marker_table(markers, shape[2])
        axes = {"sample": self.samples, "founder": self.founders, "marker": self.markers.index}
        for (kind, labels), size in zip(axes.items(), shape, strict=True):
            if len(labels) != size:
                raise InputError(f"{SOURCE} have {size:,} {kind}s, but {len(labels):,} {kind} IDs.")
            check_labels(SOURCE, kind, labels)
        with reading(SOURCE):
            self.dosages = np.array(np.transpose(probabilities), np.float32, order="C")
        self._normalise()

    def _normalise(self) -> None:
        """Scale `dosages`, which is (markers, founders, samples), to sum to 2 over the founders.

        Otherwise rounding errors would give the locus one more degree of freedom.
        """
        totals = self.dosages.sum(axis=1, keepdims=True)
        usual = np.nanmedian(totals) if not np.isnan(totals).all() else 1
        expected = 2 if usual > 1.5 else 1
        negative = (self.dosages < -1e-6).any(axis=1, keepdims=True)
        wrong = (np.abs(totals / expected - 1) > ROUNDING) | negative
        if wrong.any():
            marker, _, sample = np.argwhere(wrong)[0]
            raise InputError(
                f"{SOURCE}: at {self.markers.index[marker]!r}, those of sample "
                f"{self.samples[sample]!r} add up to {totals[marker, 0, sample]:.3g}. They must be "
                f"shares that add up to {expected}, in an array of samples by founders by markers."
            )
        self.dosages *= 2 / totals

    def load(self, columns: Indices) -> Loci:
        is_whole = np.array_equal(columns, np.arange(len(self.samples)))
        dosages = self.dosages if is_whole else self.dosages.take(columns, axis=2)
        return Loci(self.markers, dosages.__getitem__, coding=Coding.of_founders(self.founders))

    def __repr__(self) -> str:
        return (
            f"Haplotypes of {len(self.samples):,} samples, from {len(self.founders)} founders, at "
            f"{len(self.markers):,} markers"
        )


def _marker_table(markers: Sequence[object] | pd.DataFrame | None, count: int) -> pd.DataFrame:
    if markers is None:
        markers = [f"marker{i + 1}" for i in range(count)]
    if not isinstance(markers, pd.DataFrame):
        return pd.DataFrame(index=text_index(checks.names(markers)))
    records = frame_records(as_saved(markers, "The markers"))
    records = records.iloc[:, 1:] if has_automatic_index(markers) else records
    return standardise(records.iloc[:, 1:].set_axis(text_index(records.iloc[:, 0])), "The markers")


def from_qtl2(
    chromosomes: Mapping[str, tuple[np.ndarray, Sequence[Sequence[object]]]],
) -> Haplotypes:
    """Make Haplotypes from qtl2's allele or genotype probabilities.

    Each chromosome has an array of (samples, founders or genotypes, markers), and its dimnames.
    """
    names = [[checks.names(axis) for axis in labels] for _, labels in chromosomes.values()]
    samples, states, _ = names[0]
    if any(own[0] != samples for own in names):
        raise InputError(f"{SOURCE} do not have the same samples on every chromosome.")
    # qtl2 names a genotype by its two founders. On X, AY is a male with founder A's.
    halves = [state[: len(state) // 2] for state in states if state == 2 * state[: len(state) // 2]]

    def founders_of(state: str) -> list[str]:
        first = max(filter(state.startswith, halves), key=len, default="")
        return [first, first if state == f"{first}Y" else state.removeprefix(first)]

    paired = all(all(founders_of(state)) for state in states)
    founders = (
        list(dict.fromkeys(own for state in states for own in founders_of(state)))
        if paired
        else states
    )
    halves = founders
    parts = []
    for (array, _), (_, own, _) in zip(chromosomes.values(), names, strict=True):
        pairs = [founders_of(state) if paired else [state] for state in own]
        if unknown := {founder for pair in pairs for founder in pair} - set(founders):
            raise InputError(f"{SOURCE} have {examples(sorted(unknown))} on only some chromosomes.")
        shares = [[pair.count(founder) / len(pair) for pair in pairs] for founder in founders]
        parts.append((np.array(shares) @ np.asarray(array)).astype(np.float32))
    markers = [marker for own in names for marker in own[2]]
    haplotypes = Haplotypes(np.concatenate(parts, axis=2), samples, founders, markers)
    places = np.repeat(list(map(str, chromosomes)), [len(own[2]) for own in names])
    haplotypes.markers["chromosome"] = chromosome_names(pd.Series(places, haplotypes.markers.index))
    return haplotypes


def read_rds(path: Path, source: str) -> Haplotypes:
    """Read the probabilities of qtl2's calc_genoprob or genoprob_to_alleleprob from an RDS file."""
    rdata = optional_library("rdata", source)
    with reading(source), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about R classes that it reads as plain lists
        stored = rdata.read_rds(path)
    arrays = list(stored.values()) if isinstance(stored, dict) else []
    if not arrays or any(len(getattr(array, "coords", ())) != 3 for array in arrays):
        raise InputError(
            f"{source} does not hold the probabilities that qtl2's calc_genoprob or "
            "genoprob_to_alleleprob gives. Read other objects in R, and use the R package."
        )
    chromosomes = {
        name: (array.to_numpy(), [array[axis].to_numpy() for axis in array.dims])
        for name, array in stored.items()
    }
    return from_qtl2(chromosomes)
