"""A prepared study as deal's score takes it: hard calls, and quantitative traits."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.base import checks
from causeqtl.base.arrays import Floats, Indices, Rows
from causeqtl.base.errors import InputError
from causeqtl.base.files import TemporaryFile
from causeqtl.cohort import events
from causeqtl.cohort.checks.copies import NEAR_COPY
from causeqtl.cohort.genome import Genome, Stretch
from causeqtl.cohort.kinship import WHOLE, Kinship
from causeqtl.cohort.placement import genes_on_the_map
from causeqtl.cohort.preparation import Prepared
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.settings import TraitPreparation
from causeqtl.data.layers import Layer
from causeqtl.data.loci import blocks
from causeqtl.data.positions import Spans
from causeqtl.data.traits import Trait
from causeqtl.stats.design import Design
from causeqtl.stats.ranks import rank_normalise
from causeqtl.stats.shuffles import equalise_spreads
from causeqtl.triplets.inflation import triplet_inflations

MOST_CALLS_IN_MEMORY = 1 << 25
MOST_CACHED_BYTES = 1 << 28

# deal fits a variance to each genotype class, so a class with one value would earn a vast score.
MOST_TIED = 0.2


@dataclass(frozen=True)
class Measurements:
    """The (genes, samples) and the (traits, samples), before any mixed model."""

    values: Rows  # transformed
    residuals: Rows  # the same without the covariates
    design: Design
    kinship: Kinship | None
    altered: bool  # the residuals may differ from the values by more than the covariates
    _cache: dict[int, tuple[Rows, Rows]] = field(default_factory=dict)  # by the part left out

    def decorrelated(self, left_out: int, job: _core.Job) -> tuple[Rows, Rows]:
        """Gives the values and the residuals, under the kinship that lacks this part."""
        if self.kinship is None:
            return self.values, self.residuals
        cached = self._cache.get(left_out)
        if cached is not None:
            return cached
        whiten = self.kinship.model(left_out).decorrelated
        gene_values, trait_values = self.values
        gene_residuals, trait_residuals = self.residuals
        # Trait by trait, so that no trait's digits depend on the others.
        by_trait = np.vstack([whiten(trait) for trait in trait_residuals[:, np.newaxis]])
        whitened_genes = self.design.residuals(whiten(gene_residuals), job)
        whitened_traits = self.design.residuals(by_trait, job)
        if 2 * gene_residuals.nbytes * len(self._cache) > MOST_CACHED_BYTES:
            self._cache.clear()
        # The values keep what the covariates explain, and get the whitened residuals.
        values = (
            gene_values - gene_residuals + whitened_genes,
            trait_values - trait_residuals + whitened_traits,
        )
        residuals = (whitened_genes, whitened_traits)
        self._cache[left_out] = (values, residuals)
        return values, residuals


@dataclass(frozen=True)
class TripletData:
    """All the data that the triplets of some traits are scored on."""

    prepared: Prepared
    calls: _core.CallTable
    measurements: Measurements
    windows: Indices  # (genes, 2): each one's range of SNPs; empty without a cis window
    genes_on_map: pd.DataFrame
    trait: int = 0  # the one that `phenotype` and `core` refer to

    @property
    def phenotype(self) -> Trait:
        return self.prepared.traits[self.trait]

    @cached_property
    def inflations(self) -> Floats:
        """Gives each trait the factor by which the evidence of its shuffles is multiplied."""
        return triplet_inflations(self.prepared, self.measurements.residuals)

    @cached_property
    def core(self) -> _core.NparsData:
        """Gives the core the whole genome, since networks join SNPs from all of it."""
        whole_genome = Stretch(range(len(self.prepared.genome)), WHOLE)
        return next(self.cores(whole_genome, [self.trait]))

    def cores(self, stretch: Stretch, traits: Iterable[int]) -> Iterator[_core.NparsData]:
        """Gives the core each of these traits, with the SNPs of the stretch alone."""
        snps = stretch.loci
        measurements = self.measurements
        job = self.prepared.cohort.runtime.job()
        values, residuals = measurements.decorrelated(stretch.left_out, job)
        calls = self.calls.part(snps.start, len(snps))
        windows = np.clip(self.windows - snps.start, 0, len(snps))
        for trait in traits:
            yield _core.NparsData(
                calls,
                _with_one_trait(residuals, trait),
                _with_one_trait(values, trait),
                measurements.design,
                windows,
                measurements.altered,
            )

    def along_genome(self) -> Indices:
        """Lists the SNPs of each stretch along the genome, which keeps those in LD together."""
        genome = self.prepared.genome
        orders = []
        for stretch in genome.stretches:
            snps = stretch.loci
            orders.append(snps.start + np.argsort(genome.map.ranks[snps.start : snps.stop]))
        return np.concatenate(orders)

    @property
    def triplets(self) -> int:
        """Counts the triplets that there are to scan."""
        if len(self.windows):
            return int(np.diff(self.windows).sum())
        return len(self.prepared.genome) * len(self.prepared.genes)


def _with_one_trait(rows: Rows, trait: int) -> Rows:
    genes, traits = rows
    return genes, traits[trait, np.newaxis]


def triplet_data(prepared: Prepared, settings: TraitPreparation, seed: int) -> TripletData:
    """Readies a prepared study for triplets, with the safeguards that deal's score needs."""
    _refuse_binary_traits(prepared)
    windows = np.empty((0, 2), dtype=np.intp)
    if settings.cis_window is not None:
        prepared, windows = _within_windows(prepared, settings.cis_window)
    with prepared.cohort.runtime.stage("Preparing"):
        measurements = _measurements(prepared, settings, seed)
        calls = _call_table(prepared.genome)
        return TripletData(prepared, calls, measurements, windows, genes_on_the_map(prepared))


def _refuse_binary_traits(prepared: Prepared) -> None:
    for trait in prepared.traits:
        distinct = np.unique(trait.values[prepared.cohort.rows])
        if len(distinct) == 2:
            levels = trait.levels or checks.names(distinct)
            raise InputError(
                f"The phenotype {trait.name!r} has only two values, {' and '.join(levels)}. "
                "Triplets are Gaussian, so for a binary trait use cq.mediate (causeqtl mediate)."
            )


def _measurements(prepared: Prepared, settings: TraitPreparation, seed: int) -> Measurements:
    """Applies the safeguards to the genes and the traits, and records each as an event."""
    cohort = prepared.cohort
    genes = prepared.genes.values
    traits = prepared.phenotypes.values
    if settings.check_genes:
        genes = _ties_spread(prepared.genes, cohort, seed)
        traits = _ties_spread(prepared.phenotypes, cohort, seed)
        tied_genes = int((prepared.genes.tied > MOST_TIED).sum())
        if tied_genes:
            cohort.events.append(events.TiesSpread(tied_genes, MOST_TIED))

    gene_residuals = cohort.residuals(genes)
    trait_residuals = cohort.residuals(traits)
    equalises = settings.stratify and bool(prepared.strata.any())
    if equalises:
        _equalise_strata(gene_residuals, prepared)
        _equalise_strata(trait_residuals, prepared)
        cohort.events.append(events.SpreadsEqualised())
    near_copies = int(prepared.near_copies.sum())
    if near_copies:
        _blur_near_copies(gene_residuals, prepared, seed)
        cohort.events.append(events.CopiesBlurred(near_copies, NEAR_COPY))
    return Measurements(
        values=(genes, traits),
        residuals=(gene_residuals, trait_residuals),
        design=cohort.design,
        kinship=prepared.genome.kinship,
        altered=equalises or near_copies > 0,
    )


def _equalise_strata(residuals: Floats, prepared: Prepared) -> None:
    """Gives the strata one spread, in place.

    Otherwise every SNP whose frequency differs between them would seem to change the variance.
    """
    for block in blocks(*residuals.shape):
        rows = residuals[block]
        changed = equalise_spreads(rows, prepared.strata)
        rows[changed] = prepared.cohort.residuals(rows[changed])


def _ties_spread(layer: Layer, cohort: Cohort, seed: int) -> Floats:
    """Gives a layer's values, with the ties of its heavily tied rows ranked at random."""
    tied = layer.tied > MOST_TIED
    if not tied.any():
        return layer.values
    values = layer.values.copy()
    spread = layer.values[tied]
    for row in spread:
        row += 1e-9 * _random(row, seed).random(len(row))
    rank_normalise(spread, cohort.runtime.job())
    values[tied] = spread
    return values


def _blur_near_copies(residuals: Floats, prepared: Prepared, seed: int) -> None:
    """Adds noise to near copies of the trait, which deal's prior would tie to every SNP."""
    genes = prepared.near_copies
    noise = np.array(
        [_random(row, seed).normal(size=len(row)) for row in prepared.genes.values[genes]]
    )
    spreads = np.nanstd(residuals[genes], axis=1, keepdims=True) * np.sqrt(NEAR_COPY**-2 - 1)
    residuals[genes] = prepared.cohort.residuals(residuals[genes] + spreads * noise)


def _random(row: Floats, seed: int) -> np.random.Generator:
    """Seeds a generator by the row's own ranks, and not by its name or place."""
    ranks = np.searchsorted(np.sort(row), row).astype("<i8")
    return np.random.default_rng([seed, zlib.crc32(ranks.tobytes())])


def _call_table(genome: Genome) -> _core.CallTable:
    """Gives the core the genotype calls, through a temporary file if they are many."""
    snps = len(genome)
    samples = len(genome.cohort.rows)
    if snps * samples <= MOST_CALLS_IN_MEMORY:
        return _core.CallTable(genome.calls(slice(None)))
    file = TemporaryFile()
    for block in blocks(snps, samples):
        file.append(_core.pack_calls(genome.calls(block)).tobytes())
    return _core.CallTable(file, snps, samples)


def _within_windows(prepared: Prepared, window: float) -> tuple[Prepared, Indices]:
    """Keeps the genes that are near a SNP, and gives their ranges of SNPs as (genes, 2)."""
    spans = Spans.of(prepared.cohort.study.genes.iloc[prepared.genes.rows])
    windows = prepared.genome.map.ranges(spans, window)
    lacking = windows[:, 0] == windows[:, 1]
    if lacking.all():
        raise InputError(f"No gene has a SNP within cis_window={window:g}.")
    failures = {"without a position": ~spans.placed, "no SNP in the cis window": lacking}
    return prepared.without_genes(failures), windows[~lacking]
