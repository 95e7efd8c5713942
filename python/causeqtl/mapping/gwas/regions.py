"""The loci of a GWAS: regions around its strongest variants, cleaned and split into signals."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError
from causeqtl.cohort.genome import Genome
from causeqtl.data.genome_map import LINKED, SAME_LOCUS
from causeqtl.mapping.gwas.harmonising import Gwas
from causeqtl.mapping.gwas.matching import SIGNIFICANT
from causeqtl.mapping.gwas.neighbours import relative_sizes, wrong_signs
from causeqtl.mediation.coincidence import MOST_SIGNALS, TraitSignals, trait_associations
from causeqtl.mediation.signals import Associations, Linkage
from causeqtl.stats.adjustment import mean_filled
from causeqtl.stats.design import unit_rows

# A locus reaches so many base pairs to each side of its top variant, as when PLINK clumps one.
CORE = 250_000
# The variants within so many base pairs are looked at, as is usual for colocalisation.
REGION = 500_000
# The longest LD among people, that of the MHC, in base pairs.
LONGEST_LD = 5_000_000
# Of a region with more variants than this, the nearest are kept.
MOST_VARIANTS = 5000
# A signal with less than this share of the strongest one's χ² makes a separate locus.
LEAST_SHARE = 0.25
# If a larger share of the associated variants have the wrong sign, the whole GWAS is at fault.
MOST_WRONG_SIGNS = 0.1
# That share is taken of at least so many variants, so that a few faults do not condemn a GWAS.
FEWEST_TESTED = 50
# The z-score from which a variant counts as associated: p = 0.05.
ASSOCIATED = 2
# A distant lead joins a region if their correlation is so many standard errors from zero.
LINKED_Z = 4

OTHER_SIZE = "in the GWAS with a sample size unlike their neighbours'"
OTHER_SIGN = "in the GWAS with a sign unlike their neighbours'"


@dataclass(frozen=True)
class GwasLocus:
    """A locus is one or more signals of a region.

    Its lead is the GWAS's best variant there. Where that belongs to another locus, it is the best
    of its own strongest signal, which heads its credible set.
    """

    variants: Indices  # of the region, ascending
    trait: TraitSignals
    lead: int
    square: float  # its χ², beyond the signals of other loci
    correlations: Floats  # (focal signals, variants), with their leads
    is_first: bool  # of those in its region


class _Region(NamedTuple):
    """The usable variants around a centre. The leads of its trait are indices into those."""

    variants: Indices  # as loci of the genome, ascending
    trait: Associations

    def index_of(self, locus: int) -> int:
        return int(self.variants.searchsorted(locus))


def linkage_among(genome: Genome, loci: Indices) -> Linkage:
    """Gives the LD of some loci in the study's genotypes, if it has any.

    It stands for that of other people. So the study's own covariates, such as fifty factors of its
    expression, are not removed: that would only add noise.
    """
    if not genome.cohort.study.has_genotypes:
        return Linkage.unknown(len(loci))
    dosages = mean_filled(genome.matrices(loci))[:, 0]
    centred = dosages - dosages.mean(axis=1, keepdims=True)
    return Linkage(unit_rows(centred), dosages.shape[1] - 1)


@dataclass
class Regions:
    """Finds the loci of a GWAS, and removes from it the variants that turn out to be faulty."""

    gwas: Gwas
    genome: Genome
    dropped: dict[int, str] = field(default_factory=dict)  # the reason, by locus
    _leads: list[int] = field(default_factory=list)  # of the signals that are in a locus so far
    _associated: set[int] = field(default_factory=set)  # the variants whose signs were checked

    def significant(self) -> Iterator[GwasLocus]:
        """Finds the loci that pass genome-wide, the strongest first."""
        z = self.gwas.z
        genome_map = self.genome.map
        passing = np.flatnonzero((np.abs(z) > SIGNIFICANT) & ~np.isnan(genome_map.positions))
        by_strength = np.lexsort((genome_map.ranks[passing], -np.abs(z[passing]).round(9)))
        is_covered = np.zeros(len(self.genome), bool)
        for top in passing[by_strength].tolist():
            # The variant may be dropped as faulty, with an earlier region or with this one.
            if is_covered[top] or np.isnan(z[top]) or self._may_be_a_shadow(top):
                continue
            region = self._cleaned_region(top)
            if top in region.variants:
                is_covered[self._within(top, CORE)] = True
                yield from self._loci(top, region)

    def _may_be_a_shadow(self, variant: int) -> bool:
        """Says whether a stronger variant lies in its region, and no LD can tell the two apart."""
        if self.genome.cohort.study.has_genotypes:
            return False
        z = self.gwas.z
        return bool((np.abs(z[self._within(variant, REGION)]) > abs(z[variant])).any())

    def named(self, loci: Indices, name: str) -> GwasLocus:
        """Gives the locus of the best of these variants, whether or not it passes."""
        usable = loci[self.gwas.known[loci]]
        if len(usable) and not self.genome.cohort.study.has_genotypes:
            # The one signal of a region lies at its best variant, whichever was named.
            nearby = self._within(int(usable[len(usable) // 2]), REGION)
            usable = nearby[self.gwas.known[nearby]]
        while len(usable):
            top = int(usable[np.abs(self.gwas.z[usable]).round(9).argmax()])
            region = self._cleaned_region(top)
            if top in region.variants:
                return self._locus_at(top, region)
            usable = usable[self.gwas.known[usable]]
        raise InputError(f"at names {name!r}, where the GWAS has no variant that can be used.")

    def require_agreement(self, source: str) -> None:
        """Refuses a GWAS in which too many of the associated variants had the wrong sign."""
        associated = len(self._associated)
        wrong = sum(self.dropped.get(locus) == OTHER_SIGN for locus in self._associated)
        if wrong > MOST_WRONG_SIGNS * max(associated, FEWEST_TESTED):
            raise InputError(
                f"{source} does not fit the study's LD: of {associated:,} associated "
                f"variants, {wrong:,} have the opposite sign to their neighbours. Either its "
                "effect alleles are wrong, or its ancestry is too far from the study's."
            )

    def _within(self, centre: int, distance: int) -> Indices:
        """Lists the loci within so many base pairs of this one, the nearest first."""
        positions = self.genome.map.positions
        on_chromosome = self.genome.map.beside(centre)
        gaps = np.abs(positions[on_chromosome] - positions[centre])
        is_near = gaps <= distance
        return np.asarray(on_chromosome[is_near][gaps[is_near].argsort(kind="stable")])

    def _cleaned_region(self, centre: int) -> _Region:
        """Drops a region's faulty variants, and adds any earlier leads that are linked to it."""
        gwas = self.gwas
        loci, z = self._with_usual_sizes(centre)
        uncleaned = linkage_among(self.genome, loci)
        is_wrong = wrong_signs(uncleaned, z, gwas.mismatch)
        self._associated.update(loci[np.abs(z) > ASSOCIATED].tolist())
        self._drop(loci[is_wrong], OTHER_SIGN)

        far_leads, far_genotypes = self._linked_leads(centre, loci)
        loci = np.r_[loci[~is_wrong], far_leads]
        z = np.r_[z[~is_wrong], gwas.z[far_leads]]
        genotypes = np.vstack([uncleaned.variants[~is_wrong], far_genotypes])
        order = loci.argsort()
        linkage = Linkage(genotypes[order], uncleaned.samples)
        return _Region(loci[order], trait_associations(linkage, z[order], gwas.mismatch))

    def _with_usual_sizes(self, centre: int) -> tuple[Indices, Floats]:
        """Drops a region's variants of unusual sample size, and gives the others with their z."""
        nearby = self._within(centre, REGION)
        loci = np.sort(nearby[self.gwas.known[nearby]][:MOST_VARIANTS])
        sizes = relative_sizes(self.gwas, loci)
        self._drop(loci[np.isnan(sizes)], OTHER_SIZE)
        z = self.gwas.z[loci] / np.sqrt(sizes)  # as if all had the usual size
        kept = ~np.isnan(z)
        return loci[kept], z[kept]

    def _linked_leads(self, centre: int, region_loci: Indices) -> tuple[Indices, Floats]:
        """Lists the earlier leads outside a region that are linked to it, with their genotypes."""
        within_reach = np.intersect1d(self._leads, self._within(centre, LONGEST_LD))
        far_leads = np.setdiff1d(within_reach, region_loci).astype(np.intp)
        linkage = linkage_among(self.genome, np.r_[centre, far_leads])
        far_genotypes = linkage.variants[1:]
        correlations = far_genotypes @ linkage.variants[0]
        squares = correlations**2 * linkage.samples
        is_linked = (squares > LINKED_Z**2) & self.gwas.known[far_leads]
        return far_leads[is_linked], far_genotypes[is_linked]

    def _drop(self, loci: Indices, reason: str) -> None:
        self.gwas.z[loci] = np.nan
        self.dropped |= dict.fromkeys(loci.tolist(), reason)

    def _locus_at(self, top: int, region: _Region) -> GwasLocus:
        """Gives the locus of the one signal whose lead is `top`."""
        lead = region.index_of(top)
        leads = region.trait.leads(MOST_SIGNALS, [lead])
        return GwasLocus(
            variants=region.variants,
            trait=TraitSignals.of(region.trait, leads, [0]),
            lead=top,
            square=self.gwas.z[top] ** 2,
            correlations=region.trait.linkage.rows([lead]),
            is_first=True,
        )

    def _loci(self, top: int, region: _Region) -> Iterator[GwasLocus]:
        """Groups a region's new signals into loci, each of signals of like strength.

        Signals are known by their numbers, which are their indices into `leads`.
        """
        variants, trait = region
        earlier_leads = np.flatnonzero(np.isin(variants, self._leads)).tolist()
        leads = trait.leads(MOST_SIGNALS, _distinct(trait.linkage, earlier_leads))
        *signals, further = trait.signals(leads)
        lead_squares = np.array(
            [signal.squares[lead] for signal, lead in zip(signals, leads, strict=True)]
        )
        new = self._new_signals(top, region, leads, earlier_leads)
        waiting = new[np.argsort(-lead_squares[new], kind="stable")]

        is_first = True
        while len(waiting):
            is_focal = lead_squares[waiting] >= LEAST_SHARE * lead_squares[waiting[0]]
            focal = waiting[is_focal]
            focal_leads = [leads[number] for number in focal]
            correlations = trait.linkage.rows(focal_leads)

            # Linked signals can each fall short beyond the others, and pass together. So the locus
            # is tested without holding its own signals, and the first without holding any new one.
            released = waiting if is_first else focal
            held = [lead for number, lead in enumerate(leads) if number not in released]
            is_linked = (correlations**2).max(axis=0) >= LINKED
            squares = np.where(is_linked, replace(trait, blur=0).beyond(held).squares, 0)
            # Signals of opposite signs hide each other instead, and pass only beyond each other.
            if squares.max() <= SIGNIFICANT**2:
                squares[focal_leads] = lead_squares[focal]
            if squares.max() <= SIGNIFICANT**2:
                return

            lead = region.index_of(top)
            if not is_first or squares[lead] <= SIGNIFICANT**2:
                of_strongest = np.where(
                    correlations[0] ** 2 >= LINKED, signals[focal[0]].squares, 0
                )
                lead = int(of_strongest.round(9).argmax())
            self._leads += variants[focal_leads].tolist()
            yield GwasLocus(
                variants=variants,
                trait=TraitSignals(signals, further, focal, float(trait.sd)),
                lead=int(variants[lead]),
                square=squares.max(),
                correlations=correlations,
                is_first=is_first,
            )
            waiting = waiting[~is_focal]
            is_first = False

    def _new_signals(
        self, top: int, region: _Region, leads: list[int], earlier_leads: list[int]
    ) -> Indices:
        """Numbers the signals that belong to `top`, and to no earlier locus.

        A signal belongs to it if it is near or closely linked. Others wait for their own region.
        """
        positions = self.genome.map.positions
        linkage = region.trait.linkage
        is_near = np.abs(positions[region.variants[leads]] - positions[top]) <= CORE
        is_like_top = linkage.rows([region.index_of(top)])[0, leads] ** 2 >= SAME_LOCUS
        is_new = (linkage.rows(earlier_leads)[:, leads] ** 2 < SAME_LOCUS).all(axis=0)
        return np.flatnonzero((is_near | is_like_top) & is_new)


def _distinct(linkage: Linkage, variants: list[int]) -> list[int]:
    """Leaves out each variant that is closely linked to one that was kept before it."""
    kept: list[int] = []
    for variant in variants:
        if (linkage.rows(kept)[:, variant] ** 2 < SAME_LOCUS).all():
            kept.append(variant)
    return kept
