"""The loci of a GWAS: regions around its strongest variants, cleaned and split into signals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError
from causeqtl.cohort.genome import Genome
from causeqtl.data.genome_map import LINKED, SAME_LOCUS
from causeqtl.mapping.gwas.harmonising import Gwas
from causeqtl.mapping.gwas.matching import SIGNIFICANT
from causeqtl.mapping.gwas.neighbours import relative_sizes, wrong_signs
from causeqtl.mediation.signals import Associations, Linkage
from causeqtl.mediation.summaries import MOST_SIGNALS, TraitSignals, trait_associations

# In base pairs to each side: a locus, as PLINK clumps one; the variants that are looked at, as is
# usual for colocalisation; and the longest LD among people, that of the MHC.
CORE, REGION, LONGEST_LD = 250_000, 500_000, 5_000_000
MOST_VARIANTS = 5000  # of a region; the nearest are kept
LEAST_SHARE = 0.25  # of the strongest signal's χ²; a weaker signal is a locus of its own
MOST_WRONG_SIGNS, FEWEST_TESTED = 0.1, 50  # with a larger share, the fault is not the variants'
ASSOCIATED = 2  # the z-score from which a variant counts towards that share: p = 0.05
OTHER_SIZE, OTHER_SIGN = (
    f"in the GWAS with a {what} unlike their neighbours'" for what in ("sample size", "sign")
)


@dataclass(frozen=True)
class GwasLocus:
    """A locus is one or more signals of a region. Its lead is its strongest variant."""

    variants: Indices  # of the region, ascending
    trait: TraitSignals
    lead: int
    square: float  # its χ², beyond the signals of other loci
    correlations: Floats  # (focal signals, variants), with their leads
    is_first: bool  # of those in its region


@dataclass
class Regions:
    """This finds the loci. It removes from the GWAS the variants that it finds at fault."""

    gwas: Gwas
    genome: Genome
    dropped: dict[int, str] = field(default_factory=dict)  # the reason, by locus
    _leads: list[int] = field(default_factory=list)
    _tested: set[int] = field(default_factory=set)

    def significant(self) -> Iterator[GwasLocus]:
        """Finds the loci that pass genome-wide, the strongest first."""
        z, where, done = self.gwas.z, self.genome.map, np.zeros(len(self.genome), bool)
        strong = np.flatnonzero((np.abs(z) > SIGNIFICANT) & ~np.isnan(where.positions))
        for top in strong[np.lexsort((where.ranks[strong], -np.abs(z[strong]).round(9)))].tolist():
            if not done[top] and not np.isnan(z[top]) and top in (cleaned := self._cleaned(top))[0]:
                done[self._within(top, CORE)] = True
                yield from self._loci(top, *cleaned)

    def named(self, loci: Indices, name: str) -> GwasLocus:
        """Gives the locus of the best of these variants, whether or not it passes."""
        while len(loci := loci[self.gwas.known[loci]]):
            top = int(loci[np.abs(self.gwas.z[loci]).round(9).argmax()])
            if top in (cleaned := self._cleaned(top))[0]:
                variants, trait = cleaned
                leads = trait.leads(MOST_SIGNALS, [own := int(variants.searchsorted(top))])
                signals, rows = TraitSignals.of(trait, leads, [0]), trait.linkage.rows([own])
                return GwasLocus(variants, signals, top, self.gwas.z[top] ** 2, rows, True)
        raise InputError(f"at names {name!r}, where the GWAS has no variant that can be used.")

    def require_agreement(self, source: str) -> None:
        wrong = [self.dropped.get(own) for own in self._tested].count(OTHER_SIGN)
        if wrong > MOST_WRONG_SIGNS * max(len(self._tested), FEWEST_TESTED):
            raise InputError(
                f"{source} does not fit the study's LD: of {len(self._tested):,} associated "
                f"variants, {wrong:,} have the opposite sign to their neighbours. Either its "
                "effect alleles are wrong, or its ancestry is too far from the study's."
            )

    def _within(self, centre: int, distance: int) -> Indices:
        """Lists the loci near this one, the nearest first."""
        beside, positions = self.genome.map.beside(centre), self.genome.map.positions
        gaps = np.abs(positions[beside] - positions[centre])
        return np.asarray(beside[gaps <= distance][gaps[gaps <= distance].argsort(kind="stable")])

    def _cleaned(self, centre: int) -> tuple[Indices, Associations]:
        """Gives a region's variants, with any earlier leads that could be linked, and their z."""
        gwas, adjustment = self.gwas, self.genome.cohort.adjustment
        loci = self._within(centre, REGION)
        loci = np.sort(loci[gwas.known[loci]][:MOST_VARIANTS])
        sizes = relative_sizes(gwas, loci)
        self._drop(loci[np.isnan(sizes)], OTHER_SIZE)
        z = gwas.z[loci] / np.sqrt(sizes)  # as if all had the usual size
        loci, z = loci[~np.isnan(z)], z[~np.isnan(z)]
        rows = self.genome.bases(loci, adjustment)[:, 0]
        wrong = wrong_signs(Linkage(rows, adjustment.degrees_of_freedom), z, gwas.mismatch)
        self._tested.update(loci[np.abs(z) > ASSOCIATED].tolist())
        self._drop(loci[wrong], OTHER_SIGN)

        far = np.setdiff1d(
            np.intersect1d(self._leads, self._within(centre, LONGEST_LD)), loci
        ).astype(np.intp)
        others = self.genome.bases(np.r_[centre, far], adjustment)[:, 0]
        linked = (others[1:] @ others[0]) ** 2 * adjustment.degrees_of_freedom > 16  # 4 SEs
        linked &= gwas.known[far]
        loci, z = np.r_[loci[~wrong], far[linked]], np.r_[z[~wrong], gwas.z[far[linked]]]
        rows = np.vstack([rows[~wrong], others[1:][linked]])
        linkage = Linkage(rows[order := loci.argsort()], adjustment.degrees_of_freedom)
        return loci[order], trait_associations(linkage, z[order], gwas.mismatch)

    def _drop(self, loci: Indices, reason: str) -> None:
        self.gwas.z[loci] = np.nan
        self.dropped |= dict.fromkeys(loci.tolist(), reason)

    def _loci(self, top: int, variants: Indices, trait: Associations) -> Iterator[GwasLocus]:
        """Groups the region's new signals, of which those further out wait for their own region."""
        earlier = np.flatnonzero(np.isin(variants, self._leads)).tolist()
        leads = trait.leads(MOST_SIGNALS, _distinct(trait.linkage, earlier))
        signals, positions = trait.signals(leads), self.genome.map.positions[variants[leads]]
        squares = np.array([own.squares[lead] for own, lead in zip(signals, leads, strict=False)])
        likeness = trait.linkage.rows([int(variants.searchsorted(top)), *earlier])[:, leads] ** 2
        is_here = (np.abs(positions - self.genome.map.positions[top]) <= CORE) | (
            likeness[0] >= SAME_LOCUS
        )
        new = np.flatnonzero(is_here & (likeness[1:] < SAME_LOCUS).all(axis=0))
        new, is_first = new[np.argsort(-squares[new], kind="stable")], True
        while len(new):
            own = squares[new] >= LEAST_SHARE * squares[new[0]]
            rows = trait.linkage.rows(focal := [leads[number] for number in new[own]])
            # Linked signals can each fall short beyond the others, and pass together.
            tested = (
                replace(trait, blur=0).beyond(_others(leads, new if is_first else new[own])).squares
            )
            tested *= (rows**2).max(axis=0) >= LINKED
            if tested.max() <= SIGNIFICANT**2:  # or they hide each other, if their signs differ
                tested[focal] = squares[new[own]]
            if tested[lead := tested.round(9).argmax()] <= SIGNIFICANT**2:
                return
            self._leads += variants[focal].tolist()
            found = TraitSignals(signals[:-1], signals[-1], new[own], float(trait.sds[0]))
            yield GwasLocus(variants, found, int(variants[lead]), tested[lead], rows, is_first)
            new, is_first = new[~own], False


def _others(leads: Sequence[int], left_out: Indices) -> list[int]:
    return [lead for number, lead in enumerate(leads) if number not in left_out]


def _distinct(linkage: Linkage, variants: list[int]) -> list[int]:
    kept: list[int] = []
    for variant in variants:
        kept += [variant] * bool((linkage.rows(kept)[:, variant] ** 2 < SAME_LOCUS).all())
    return kept
