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

MOST_CALLS_IN_MEMORY = 1 << 25
MOST_CACHED_BYTES = 1 << 28

# deal fits a variance to each genotype class, so a class with one value would earn a vast score.
MOST_TIED = 0.2


@dataclass(frozen=True)
class Measurements:
    """Measurements are the (genes, samples) and the (traits, samples), before any mixed model."""

    values: Rows  # transformed
    residuals: Rows  # the same without the covariates
    design: Design
    kinship: Kinship | None
    altered: bool  # the residuals may differ from the values by more than the covariates
    _cache: dict[int, tuple[Rows, Rows]] = field(default_factory=dict)

    def decorrelated(self, left_out: int, job: _core.Job) -> tuple[Rows, Rows]:
        """Gives the values and the residuals, under the kinship that lacks this part."""
        if self.kinship is None:
            return self.values, self.residuals
        if (both := self._cache.get(left_out)) is None:
            whiten, (genes, traits) = self.kinship.model(left_out).decorrelated, self.residuals
            # Trait by trait, so that no trait's digits depend on the others.
            by_trait = np.vstack([whiten(trait) for trait in traits[:, np.newaxis]])
            new = self.design.residuals(whiten(genes), job), self.design.residuals(by_trait, job)
            if 2 * genes.nbytes * len(self._cache) > MOST_CACHED_BYTES:
                self._cache.clear()
            values = self.values[0] - genes + new[0], self.values[1] - traits + new[1]
            self._cache[left_out] = both = values, new
        return both


@dataclass(frozen=True)
class TripletData:
    """This is all that the triplets of some traits are scored on."""

    prepared: Prepared
    calls: _core.CallTable
    measurements: Measurements
    windows: Indices  # (genes, 2): each one's range of SNPs; empty for all
    genes_on_map: pd.DataFrame
    trait: int = 0  # the one that `phenotype` and `core` refer to

    @property
    def phenotype(self) -> Trait:
        return self.prepared.traits[self.trait]

    @cached_property
    def core(self) -> _core.NparsData:
        """Gives the core the whole genome, since networks join SNPs from all of it."""
        return next(self.cores(Stretch(range(len(self.prepared.genome)), WHOLE), [self.trait]))

    def cores(self, stretch: Stretch, traits: Iterable[int]) -> Iterator[_core.NparsData]:
        """Gives the core each of these traits, with the SNPs of the stretch alone."""
        (snps, left_out), own = stretch, self.measurements
        both = own.decorrelated(left_out, self.prepared.cohort.runtime.job())
        calls = self.calls.part(snps.start, len(snps))
        windows = np.clip(self.windows - snps.start, 0, len(snps))
        for trait in traits:
            values, residuals = ((genes, rows[trait, np.newaxis]) for genes, rows in both)
            yield _core.NparsData(calls, residuals, values, own.design, windows, own.altered)

    def along_genome(self) -> Indices:
        """Lists the SNPs of each stretch along the genome, which keeps those in LD together."""
        genome = self.prepared.genome
        return np.concatenate(
            [
                np.argsort(genome.map.ranks[own.start : own.stop]) + own.start
                for own, _ in genome.stretches
            ]
        )

    @property
    def triplets(self) -> int:
        """Counts the triplets that there are to scan."""
        everything = len(self.prepared.genome) * len(self.prepared.genes)
        return int(np.diff(self.windows).sum()) or everything


def triplet_data(prepared: Prepared, settings: TraitPreparation, seed: int) -> TripletData:
    """Readies a prepared study for triplets, with the safeguards that deal's score needs."""
    cohort = prepared.cohort
    for trait in prepared.traits:
        if len(distinct := np.unique(trait.values[cohort.rows])) == 2:
            levels = trait.levels or checks.names(distinct)
            raise InputError(
                f"The phenotype {trait.name!r} has only two values, {' and '.join(levels)}. "
                "Triplets are Gaussian, so for a binary trait use cq.mediate (causeqtl mediate)."
            )
    windows = np.empty((0, 2), dtype=np.intp)
    if settings.cis_window is not None:
        prepared, windows = _within_windows(prepared, settings.cis_window)

    with cohort.runtime.stage("Preparing"):
        values = prepared.genes.values, prepared.phenotypes.values
        if settings.check_genes:
            values = (
                _ties_spread(prepared.genes, cohort, seed),
                _ties_spread(prepared.phenotypes, cohort, seed),
            )
            if tied := int((prepared.genes.tied > MOST_TIED).sum()):
                cohort.events.append(events.TiesSpread(tied, MOST_TIED))
        residuals = cohort.residuals(values[0]), cohort.residuals(values[1])
        if equalised := settings.stratify and bool(prepared.strata.any()):
            # Else every SNP whose frequency differs between them would seem to change the variance.
            for part in (rows[block] for rows in residuals for block in blocks(*rows.shape)):
                changed = equalise_spreads(part, prepared.strata)
                part[changed] = cohort.residuals(part[changed])
            cohort.events.append(events.SpreadsEqualised())
        if blurred := int(prepared.near_copies.sum()):
            _blur_near_copies(residuals[0], prepared, seed)
            cohort.events.append(events.CopiesBlurred(blurred, NEAR_COPY))
        own = Measurements(
            values, residuals, cohort.design, prepared.genome.kinship, equalised or blurred > 0
        )
        return TripletData(
            prepared, _call_table(prepared.genome), own, windows, genes_on_the_map(prepared)
        )


def _ties_spread(layer: Layer, cohort: Cohort, seed: int) -> Floats:
    """Gives a layer's values, with the ties of its heavily tied rows ranked at random."""
    if not (tied := layer.tied > MOST_TIED).any():
        return layer.values
    values, spread = layer.values.copy(), layer.values[tied]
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
    shape = len(genome), len(genome.cohort.rows)
    if shape[0] * shape[1] <= MOST_CALLS_IN_MEMORY:
        return _core.CallTable(genome.calls(slice(None)))
    file = TemporaryFile()
    for block in blocks(*shape):
        file.append(_core.pack_calls(genome.calls(block)).tobytes())
    return _core.CallTable(file, *shape)


def _within_windows(prepared: Prepared, window: float) -> tuple[Prepared, Indices]:
    """Keeps the genes that are near a SNP, and gives their ranges of SNPs as (genes, 2)."""
    spans = Spans.of(prepared.cohort.study.genes.iloc[prepared.genes.rows])
    windows = prepared.genome.map.ranges(spans, window)
    if (lacking := windows[:, 0] == windows[:, 1]).all():
        raise InputError(f"No gene has a SNP within cis_window={window:g}.")
    failures = {"without a position": ~spans.placed, "no SNP in the cis window": lacking}
    return prepared.without_genes(failures), windows[~lacking]
