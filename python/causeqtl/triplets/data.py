"""A prepared study as deal's score takes it: hard calls, and quantitative traits."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.base import checks
from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError, counted
from causeqtl.base.files import TemporaryFile
from causeqtl.cohort.checks.traits import NEAR_COPY
from causeqtl.cohort.kinship import WHOLE, Kinship
from causeqtl.cohort.placement import genes_on_the_map
from causeqtl.cohort.preparation import Prepared, Stretch, rank_normalise
from causeqtl.cohort.settings import TraitPreparation
from causeqtl.data import positions
from causeqtl.data.loci import blocks
from causeqtl.data.traits import Trait
from causeqtl.stats.design import Design
from causeqtl.stats.shuffles import equalise_spreads

MOST_CALLS_IN_MEMORY = 1 << 25
MOST_CACHED_BYTES = 1 << 28

# deal fits a variance to each genotype class, so a class with one value would earn a vast score.
MOST_TIED = 0.2


@dataclass(frozen=True)
class Measurements:
    """The genes and then the traits, before any mixed model."""

    values: Floats  # transformed
    residuals: Floats  # the same without the covariates
    genes: int
    design: Design
    kinship: Kinship | None
    altered: bool  # the residuals may differ from the values by more than the covariates
    _cache: dict[int, tuple[Floats, Floats]] = field(default_factory=dict)

    def decorrelated(self, left_out: int, job: _core.Job) -> tuple[Floats, Floats]:
        """The values and the residuals, under the kinship that lacks this part of the genome."""
        if self.kinship is None:
            return self.values, self.residuals
        if (both := self._cache.get(left_out)) is not None:
            return both
        # Trait by trait, so that no trait's digits depend on the others.
        parts = np.split(self.residuals, range(self.genes, len(self.residuals)))
        whitened = np.vstack([*map(self.kinship.model(left_out).decorrelated, parts)])
        whitened = self.design.residuals(whitened, job)
        if 2 * whitened.nbytes * len(self._cache) > MOST_CACHED_BYTES:
            self._cache.clear()
        self._cache[left_out] = both = self.values - self.residuals + whitened, whitened
        return both


@dataclass(frozen=True)
class TripletData:
    prepared: Prepared
    calls: _core.CallTable
    measurements: Measurements
    windows: Indices  # each gene's range of SNPs; empty for all
    genes_on_map: pd.DataFrame
    trait: int = 0  # the one that `phenotype` and `core` refer to

    @property
    def phenotype(self) -> Trait:
        return self.prepared.traits[self.trait]

    @cached_property
    def core(self) -> _core.NparsData:
        """For networks, which join SNPs from the whole genome."""
        everything = Stretch(range(len(self.prepared.snps)), WHOLE)
        return next(self.cores(everything, [self.trait]))

    def cores(self, stretch: Stretch, traits: Iterable[int]) -> Iterator[_core.NparsData]:
        """For each of these traits, with the SNPs of the stretch alone."""
        (snps, left_out), count = stretch, self.measurements.genes
        both = self.measurements.decorrelated(left_out, self.prepared.cohort.runtime.job())
        calls = self.calls.part(snps.start, len(snps))
        windows = np.clip(self.windows - snps.start, 0, len(snps))
        for trait in traits:
            values, residuals = ((rows[:count], rows[count + trait, np.newaxis]) for rows in both)
            yield _core.NparsData(
                calls,
                residuals,
                values,
                self.measurements.design,
                windows,
                self.measurements.altered,
            )

    def along_genome(self) -> Indices:
        """The SNPs, each stretch in an order that keeps those in LD together."""
        prepared = self.prepared
        if len(self.windows):
            return np.arange(len(prepared.snp_rows))
        sizes = [len(loci) for loci, _ in prepared.stretches]
        stretches = np.arange(len(sizes)).repeat(sizes)
        markers = prepared.cohort.study.markers
        if not positions.is_placed(markers).any():  # files are nearly always in that order
            return np.lexsort((prepared.snp_rows, stretches))
        places = markers["position"].to_numpy(float)[prepared.snp_rows]
        chromosomes = pd.factorize(markers["chromosome"].array[prepared.snp_rows], sort=True)[0]
        return np.lexsort((places, chromosomes, stretches))

    @property
    def triplets(self) -> int:
        """How many there are to scan."""
        everything = len(self.prepared.snps) * len(self.prepared.genes)
        return int(np.diff(self.windows).sum()) or everything


def triplet_data(prepared: Prepared, settings: TraitPreparation, seed: int) -> TripletData:
    cohort = prepared.cohort
    for trait in prepared.traits:
        if len(values := np.unique(trait.values[cohort.rows])) == 2:
            levels = trait.levels or checks.names(values)
            raise InputError(
                f"The phenotype {trait.name!r} has only two values, {' and '.join(levels)}. "
                "Triplets are Gaussian, so for a binary trait use cq.mediate (causeqtl mediate)."
            )
    windows = np.empty((0, 2), dtype=np.intp)
    if settings.cis_window is not None:
        prepared, windows = _within_windows(prepared, settings.cis_window)

    with cohort.runtime.stage("Preparing"):
        values = _with_ties_spread(prepared, seed) if settings.check_genes else prepared.values
        residuals = cohort.residuals(values)
        if equalised := settings.stratify and bool(prepared.strata.any()):
            _equalise_strata(residuals, prepared)
        _blur_near_copies(residuals, prepared, seed)
        measurements = Measurements(
            values,
            residuals,
            len(prepared.genes),
            cohort.design,
            prepared.kinship,
            equalised or bool(prepared.near_copies.any()),
        )
        data = TripletData(
            prepared, _call_table(prepared), measurements, windows, genes_on_the_map(prepared)
        )
    prepared.announce()
    return data


def _with_ties_spread(prepared: Prepared, seed: int) -> Floats:
    tied = np.flatnonzero(prepared.commonest > MOST_TIED)
    if not len(tied):
        return prepared.values
    spread = prepared.values[tied]
    for row in spread:
        row += 1e-9 * _random(row, seed).random(len(row))
    rank_normalise(spread, prepared.cohort.runtime)
    values = prepared.values.copy()
    values[tied] = spread
    if genes := int((tied < len(prepared.genes)).sum()):
        prepared.cohort.adjustments.append(
            f"For triplets, ties were ranked at random in {counted(genes, 'gene')} with one value "
            f"in over {MOST_TIED:.0%} of samples."
        )
    return values


def _equalise_strata(residuals: Floats, prepared: Prepared) -> None:
    """Else every SNP whose frequency differs between them would seem to change the variance."""
    for block in blocks(*residuals.shape):
        part = residuals[block]
        changed = equalise_spreads(part, prepared.strata)
        part[changed] = prepared.cohort.residuals(part[changed])
    prepared.cohort.adjustments.append(
        "For the evidence of triplets, the groups that shuffles stay within were scaled to one "
        "spread, in any gene or trait where they differed."
    )


def _blur_near_copies(residuals: Floats, prepared: Prepared, seed: int) -> None:
    """deal's prior would tie such a gene and the trait to every SNP. Structures see no noise."""
    if not len(genes := np.flatnonzero(prepared.near_copies)):
        return
    noise = np.array(
        [_random(prepared.values[g], seed).normal(size=residuals.shape[1]) for g in genes]
    )
    spreads = np.nanstd(residuals[genes], axis=1, keepdims=True) * np.sqrt(NEAR_COPY**-2 - 1)
    residuals[genes] = prepared.cohort.residuals(residuals[genes] + spreads * noise)
    prepared.cohort.adjustments.append(
        f"For the evidence of triplets, noise was added to {counted(len(genes), 'gene')} "
        f"correlated above {NEAR_COPY} with the trait."
    )


def _random(row: Floats, seed: int) -> np.random.Generator:
    """Seeded by the row's own ranks, not by its name or place."""
    ranks = np.searchsorted(np.sort(row), row).astype("<i8")
    return np.random.default_rng([seed, zlib.crc32(ranks.tobytes())])


def _call_table(prepared: Prepared) -> _core.CallTable:
    shape = len(prepared.snp_rows), len(prepared.cohort.rows)
    if shape[0] * shape[1] <= MOST_CALLS_IN_MEMORY:
        return _core.CallTable(prepared.calls(slice(None)))
    file = TemporaryFile()
    for block in blocks(*shape):
        file.append(_core.pack_calls(prepared.calls(block)).tobytes())
    return _core.CallTable(file, *shape)


def _within_windows(prepared: Prepared, window: float) -> tuple[Prepared, Indices]:
    """With only the genes that are near a SNP; and each one's range of SNPs."""
    study = prepared.cohort.study
    genes = study.genes.iloc[prepared.gene_rows]
    windows = positions.cis_ranges(study.markers.iloc[prepared.snp_rows], genes, window)
    if (lacking := windows[:, 0] == windows[:, 1]).all():
        raise InputError(f"No gene has a SNP within cis_window={window:g}.")
    failures = {
        "without a position": ~positions.is_placed(genes),
        "no SNP in the cis window": lacking,
    }
    return prepared.without_genes(failures), windows[~lacking]
