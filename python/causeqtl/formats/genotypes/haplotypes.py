"""Read founder probabilities, which say from which founder each sample inherited each marker."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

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
        _, founder_count, marker_count = shape
        check_count(SOURCE, "SNPs", marker_count)
        require_memory(12 * np.prod(shape, dtype=float), SOURCE, "Use fewer markers.")
        self.samples = text_index(checks.names(samples))
        self.founders = _founder_names(founders, founder_count)
        self.markers = _marker_table(markers, marker_count)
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
        usual_total = 1 if np.isnan(totals).all() else np.nanmedian(totals)
        expected = 2 if usual_total > 1.5 else 1  # counts of alleles, or else probabilities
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


def _founder_names(founders: Sequence[object] | None, count: int) -> pd.Index:
    if founders is not None:
        return text_index(checks.names(founders))
    if count <= len(ascii_uppercase):
        return text_index(list(ascii_uppercase[:count]))
    return text_index([f"F{number}" for number in range(1, count + 1)])


def _marker_table(markers: Sequence[object] | pd.DataFrame | None, count: int) -> pd.DataFrame:
    if markers is None:
        markers = [f"marker{number}" for number in range(1, count + 1)]
    if not isinstance(markers, pd.DataFrame):
        return pd.DataFrame(index=text_index(checks.names(markers)))
    records = frame_records(as_saved(markers, "The markers"))
    if has_automatic_index(markers):
        records = records.iloc[:, 1:]
    ids = text_index(records.iloc[:, 0])
    return standardise(records.iloc[:, 1:].set_axis(ids), "The markers")


class _Dimnames(NamedTuple):
    """The dimnames label the axes of qtl2's array for one chromosome."""

    samples: list[str]
    states: list[str]  # founders, such as A; or genotypes, such as AB
    markers: list[str]


def from_qtl2(
    chromosomes: Mapping[str, tuple[np.ndarray, Sequence[Sequence[object]]]],
) -> Haplotypes:
    """Make Haplotypes from qtl2's allele or genotype probabilities.

    Each chromosome has an array of (samples, founders or genotypes, markers), and its dimnames.
    """
    dimnames = [_Dimnames._make(map(checks.names, labels)) for _, labels in chromosomes.values()]
    first = dimnames[0]
    if any(names.samples != first.samples for names in dimnames):
        raise InputError(f"{SOURCE} do not have the same samples on every chromosome.")
    paired_founders = _founders_of_genotypes(first.states)
    founders = paired_founders or first.states
    parts = []
    for (probabilities, _), names in zip(chromosomes.values(), dimnames, strict=True):
        if paired_founders:
            ancestries = [_split_genotype(state, founders) for state in names.states]
        else:
            ancestries = [[state] for state in names.states]
        shares = _founder_shares(ancestries, founders)
        parts.append((shares @ np.asarray(probabilities)).astype(np.float32))
    markers = [marker for names in dimnames for marker in names.markers]
    haplotypes = Haplotypes(np.concatenate(parts, axis=2), first.samples, founders, markers)
    marker_counts = [len(names.markers) for names in dimnames]
    places = np.repeat(list(map(str, chromosomes)), marker_counts)
    haplotypes.markers["chromosome"] = chromosome_names(pd.Series(places, haplotypes.markers.index))
    return haplotypes


def _founders_of_genotypes(states: list[str]) -> list[str]:
    """List the founders if every state is a pair of them, such as AB. Otherwise list none."""
    homozygous = []
    for state in states:
        half = state[: len(state) // 2]
        if state == half + half:
            homozygous.append(half)
    founders = [founder for state in states for founder in _split_genotype(state, homozygous)]
    return list(dict.fromkeys(founders)) if all(founders) else []


def _split_genotype(state: str, founders: list[str]) -> list[str]:
    """Split qtl2's name of a genotype into its two founders, with "" for one that is not found.

    On X, AY is a male with the chromosome of founder A, which counts twice.
    """
    first = max(filter(state.startswith, founders), key=len, default="")
    second = first if state == f"{first}Y" else state.removeprefix(first)
    return [first, second]


def _founder_shares(ancestries: list[list[str]], founders: list[str]) -> np.ndarray:
    """Give each founder's share in each state, as (founders, states), from the states' founders."""
    unknown = {founder for ancestry in ancestries for founder in ancestry} - set(founders)
    if unknown:
        raise InputError(f"{SOURCE} have {examples(sorted(unknown))} on only some chromosomes.")
    shares = np.empty((len(founders), len(ancestries)))
    for row, founder in enumerate(founders):
        shares[row] = [ancestry.count(founder) / len(ancestry) for ancestry in ancestries]
    return shares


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
