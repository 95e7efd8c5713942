"""Every SNP of a block against every gene, in the samples' own order or in shuffled ones."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from causeqtl import _core
from causeqtl.analyses.hotspots.local import Neighbourhoods, hold_local_eqtls
from causeqtl.analyses.hotspots.settings import HotspotSettings
from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.events import FactorsRemoved, ShufflesStratified
from causeqtl.cohort.placement import Placement
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.coding import Coding
from causeqtl.data.loci import Values, as_matrices, blocks
from causeqtl.execution.engine import NewJob
from causeqtl.execution.runtime import one_blas_thread, threaded
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.components import hidden_factors
from causeqtl.stats.design import unit_rows
from causeqtl.stats.scan import Best, Scan, equally_rare
from causeqtl.stats.shuffles import choose_strata, shuffled_orders

# Targets are counted at each of these LODs: many weak ones make a hotspot, and so do a few strong.
LEVELS = (3, 4, 5, 7, 10)
NOTABLE = 0.25  # of the genes' variance; without so much, a LOD is a third higher
FOLLOWED = 0.001  # the level of the tests that the factors follow a locus, together or singly
TASKS_PER_THREAD = 8  # a task for each shuffle would cost a tenth of a small study's time


@dataclass(frozen=True)
class Transcriptome:
    """A transcriptome is all that the scan's tasks share."""

    genes: Floats  # (genes, samples), adjusted and of unit length
    residuals: Floats  # the same, beyond each gene's local eQTLs
    placed: Mask
    adjustment: Adjustment  # for SNPs
    coding: Coding
    ranges: Indices  # (2, genes, 2): the loci that are local to a gene, and those linked to it
    orders: Indices  # (shuffles, samples)
    # The genes with their hidden factors held fixed, which shows weaker eQTLs. A hotspot may itself
    # be such a factor, so both versions are scanned, in the shuffles too.
    cleaned: "Transcriptome | None" = None
    factors: Floats | None = None  # (factors, samples), if this is that version

    @classmethod
    def of(
        cls, prepared: Prepared, placement: Placement, settings: HotspotSettings
    ) -> "Transcriptome":
        cohort, genome = prepared.cohort, prepared.genome
        given, model = (
            cohort.completed(prepared.genes.values),
            genome.kinship.model() if genome.kinship else None,
        )
        adjustment = cohort.adjustment.with_kinship(model, given)
        around = Neighbourhoods.of(genome, adjustment, placement, settings.cis_window is not None)

        def version(adjustment: Adjustment) -> "Transcriptome":
            values, genes = replace(adjustment, model=None).rows(given), np.empty_like(given)
            # Each gene is whitened at its own heritability, so the tests hold whichever SNPs get.
            for block in blocks(*genes.shape):
                genes[block] = unit_rows(
                    model.decorrelated(values[block]) if model else values[block]
                )
            residuals, linked = hold_local_eqtls(genome, adjustment, values, genes, around)
            ranges = np.array([around.local, linked])
            return cls(
                genes, residuals, placement.placed, adjustment, genome.coding, ranges, ranges[0, :0]
            )

        plain = version(adjustment)
        spread = np.sqrt(np.einsum("gn,gn->n", plain.residuals, plain.residuals))
        strata, used = choose_strata(prepared.strata, cohort.categories, spread)
        if used:
            cohort.events.append(ShufflesStratified(False, 0, used))
        orders = np.vstack(
            [
                shuffled_orders(np.random.default_rng([settings.seed, number]), strata, 1)
                for number in range(settings.permutations)
            ]
        )
        factors = hidden_factors(
            plain.residuals[: len(given) * settings.hidden_factors], adjustment.degrees_of_freedom
        )
        if (share := float(((plain.residuals @ factors.T) ** 2).sum() / len(given))) < NOTABLE:
            return replace(plain, orders=orders)
        cohort.events.append(FactorsRemoved(len(factors), share))
        design = adjustment.design._replace(basis=np.vstack([adjustment.design.basis, factors]))
        cleaned = version(replace(cohort.adjustment, design=design).with_kinship(model, given))
        return replace(plain, orders=orders, cleaned=replace(cleaned, factors=factors))

    @property
    def versions(self) -> list["Transcriptome"]:
        return [self, self.cleaned] if self.cleaned else [self]

    def bases(self, matrices: Floats, held: Floats | None = None) -> Floats:
        """Adjusts (loci, columns, samples), beyond any `held` loci of the same form.

        A locus that the hidden factors follow becomes zero: with them held fixed, it would seem to
        change every gene that they do.
        """
        from scipy.special import betaincinv

        adjustment = self.adjustment if held is None else self.adjustment.holding(held, self.coding)
        bases = adjustment.bases(matrices, self.coding)
        if self.factors is None:
            return bases
        design, count = self.adjustment.design, len(self.factors)
        plain = replace(self.adjustment, design=design._replace(basis=design.basis[:-count]))
        shares = Scan(self.factors).explained(plain.bases(matrices, self.coding)) / self.coding.rank
        rank, spare = self.coding.rank, plain.degrees_of_freedom
        together, alone = (
            betaincinv(rank * own / 2, rank * (spare - own) / 2, 1 - FOLLOWED * own / count)
            for own in (count, 1)
        )
        free = (shares.sum(axis=1) < together) & (shares.max(axis=1) < alone)
        return np.asarray(bases * free[:, np.newaxis, np.newaxis])

    @cached_property
    def levels(self) -> list[float]:
        return [equally_rare(level, self.coding.rank) for level in LEVELS]

    def counts_beyond(self, matrices: Floats, loci: Indices, held: Floats) -> Indices:
        """Counts the targets of these ascending loci in every version, with others held fixed."""
        counts = []
        for own in self.versions:
            rows = own.adjustment.holding(held, self.coding).held
            beyond = replace(
                own, residuals=unit_rows(own.residuals - own.residuals @ rows.T @ rows)
            )
            counts.append(beyond.scan(own.bases(matrices, held), loci.searchsorted(own.ranges))[2])
        return np.hstack(counts)

    def scan(
        self, bases: Floats, ranges: Indices, job: _core.Job | None = None
    ) -> tuple[Best, Best, Indices]:
        """Scans the residuals as `Scan.local_and_distant` does.

        A gene without a place has its best locus among the distant ones, but is no one's target.
        """
        if self.placed.all():
            return self._scans[0][1].local_and_distant(bases, ranges, self.levels, job)
        explained, loci = np.zeros((2, len(self.placed))), np.zeros((2, len(self.placed)), np.intp)
        for genes, scan in self._scans:
            *found, counts = scan.local_and_distant(bases, ranges.take(genes, 1), self.levels, job)
            explained[:, genes], loci[:, genes] = zip(*found, strict=True)
        return Best(explained[0], loci[0]), Best(explained[1], loci[1]), counts

    @cached_property
    def _scans(self) -> list[tuple[Indices, Scan]]:
        """Lists any genes without a place, and last those with one, each with their scan."""
        groups = map(np.flatnonzero, (~self.placed, self.placed))
        return [(genes, Scan(self.residuals[genes])) for genes in groups if len(genes)]


def observe_block(
    shared: Transcriptome, values: Values, first: int, new_job: NewJob
) -> tuple[Best, Best, Indices]:
    """Scans stored SNPs, which start at the locus `first`, for local and distant eQTLs."""
    local, distant = (Best.of_nothing(len(shared.genes)) for _ in range(2))
    counts, matrices = [], as_matrices(values)
    with one_blas_thread():
        for own in shared.versions:
            snps, ranges, best = (
                own.bases(matrices),
                own.ranges - first,
                Best.of_nothing(len(own.genes)),
            )
            if len(near := np.flatnonzero(np.diff(ranges[0].clip(0, len(snps))))):
                found = Scan(own.genes[near]).best(snps, ranges[0, near], new_job())
                best.explained[near], best.loci[near] = found
            _, others, targets = own.scan(snps, ranges, new_job())
            local, distant = local.joined(best, 0), distant.joined(others, 0)
            counts.append(targets)
    return local, distant, np.hstack(counts)


def shuffle_block(
    shared: Transcriptome, values: Values, first: int, new_job: NewJob
) -> tuple[Floats, Indices]:
    """Scans stored SNPs in shuffled orders, which keep both LD and co-expression.

    It gives the best local and distant r² as (shuffles, 2, genes), and the most targets of any SNP
    as (shuffles, levels). The residuals serve for both: they are the genes without a local eQTL.
    """

    def scan(numbers: Indices) -> None:
        for number, version in product(numbers, range(len(shared.versions))):
            own, moved = shared.versions[version], snps[version].take(shared.orders[number], axis=2)
            # Without covariates, a shuffle leaves them adjusted.
            if own.adjustment.design.terms or own.adjustment.scales is not None:
                moved = Adjustment(own.adjustment.design).bases(moved, shared.coding)
            local, distant, counts = own.scan(moved, ranges[version])
            best[number] = np.maximum(best[number], [local.explained, distant.explained])
            most[number, version] = counts.max(axis=0)

    ranges, shuffles = [own.ranges - first for own in shared.versions], len(shared.orders)
    best: Floats = np.zeros((shuffles, 2, len(shared.genes)), np.float32)
    most, threads = np.empty((shuffles, len(ranges), len(LEVELS)), np.intp), new_job().threads
    with threaded(threads) as each:
        snps = [own.adjustment.bases(as_matrices(values), shared.coding) for own in shared.versions]
        list(each(scan, np.array_split(np.arange(shuffles), TASKS_PER_THREAD * threads)))
    return best, most.reshape(shuffles, -1)
