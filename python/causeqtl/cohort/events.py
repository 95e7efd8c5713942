"""What the checks of a cohort found, and did about it. `results.wording` puts these into words."""

from typing import Any, NamedTuple, TypeAlias

from causeqtl.data.covariates import Categories


class ReplicatesAveraged(NamedTuple):
    """The samples that share a genotype were replaced by their mean."""

    samples: int
    genotypes: int
    found: list[list[str]]  # the sets of sample IDs that only their calls show to be replicates
    by_counts: bool | None  # means are weighted by count, or else by precision; None for equally
    apart: tuple[str, ...]  # the covariates whose groups are averaged apart


class MappedApart(NamedTuple):
    """The trait and each layer were mapped on all of their own samples."""

    samples: int  # of the trait
    layers: dict[str, tuple[int, int]]  # each one's samples, and how many of them have the trait


class InLayer(NamedTuple):
    """An event concerns only one of several layers."""

    layer: str
    event: Any  # another Event


class CovariatesInPart(NamedTuple):
    """Some covariates are known only for the samples with expression."""

    names: list[str]


class NoDominance(NamedTuple):
    """Dominance was asked for, but the markers do not have three genotypes."""


class GenotypesAsBlocks(NamedTuple):
    """A genotype has a mean in several groups, so it is a random effect."""


class FactorsRemoved(NamedTuple):
    """Hidden factors were estimated from the genes, and removed from them."""

    factors: int
    share: float  # of the genes' variance


class MixUpsDropped(NamedTuple):
    """Samples whose expression does not match their genotypes were left out."""

    samples: int
    eqtls: int  # the strong local eQTLs that show the mismatch


class EqtlsWeakened(NamedTuple):
    """Some samples lack the eQTLs of their genotypes but show no others, so they were kept."""

    samples: int
    eqtls: int  # the strong local eQTLs that they lack


class NoLocalEqtls(NamedTuple):
    """The genes have no more local eQTLs than chance gives, as if the samples were shuffled."""

    genes: int  # the number that were tried
    found: int  # the number with a local eQTL


class CountsScaled(NamedTuple):
    """Raw counts were divided by each sample's size factor."""

    fold: float  # the largest size factor over the smallest


class FamilyMeansRemoved(NamedTuple):
    """Each family's mean was removed, so that only relatives are compared."""

    families: int


class CovariatesUsed(NamedTuple):
    """The samples were adjusted for covariates: those given, and any that the checks added."""

    given: dict[str, Categories]
    added: list[str]  # sex, and the direction of a cross
    from_genotypes: bool  # the added ones were read from the X chromosome, and not from the files


class KinshipUsed(NamedTuple):
    """Relatedness was removed by a mixed model."""

    markers: int | None  # the number that the kinship was computed from; None if it was given
    structure: float | None  # in standard errors, if it was used because the genotypes show some


class ChromosomeLeftOut(NamedTuple):
    """Each chromosome was scanned with the kinship of the others."""

    inflation: float | None  # of the trait's tests, if that is too high


class ThresholdRaised(NamedTuple):
    """The threshold was multiplied by the inflation of the trait's tests."""


class TestedWithChromosome(NamedTuple):
    """Scans left their chromosome out of the kinship, but peaks were tested with it in."""


class ChromosomeKeptIn(NamedTuple):
    """The scanned chromosome stayed in the kinship, since leaving it out inflated the tests."""


class ShufflesStratified(NamedTuple):
    """Samples were shuffled only within groups."""

    families: bool
    ancestry_groups: int
    covariates: list[str]


class CallsFilled(NamedTuple):
    """Calls whose absence depends on the trait were filled so as to weaken the association."""

    snps: int


class GenotypesImputed(NamedTuple):
    """The samples are a cross, whose genotypes were imputed along each chromosome."""

    dosages: tuple[int, ...]  # the genotypes that the cross has on its autosomes
    expansion: int  # of its recombination, by inbreeding
    declared: bool  # its file states the kind of cross; else the genotypes showed it
    map_trusted: bool  # if not, the distances between markers were estimated
    points: int  # the number of loci that were added between markers


class TiesSpread(NamedTuple):
    """For the evidence of triplets, ties were ranked at random in the genes that have many."""

    genes: int
    share: float  # of the samples, that one value took up


class SpreadsEqualised(NamedTuple):
    """For the evidence of triplets, the strata were scaled to one standard deviation."""


class CopiesBlurred(NamedTuple):
    """For the evidence of triplets, noise was added to the genes that nearly copy the trait."""

    genes: int
    correlation: float


class TraitIsBinary(NamedTuple):
    """A trait with two levels was taken as cases and controls."""

    trait: str
    counts: dict[str, int]  # of the controls' level, and then of the cases'


class TraitIsCount(NamedTuple):
    """A trait's 0, 1 and 2 were taken as a quantity, and not as PLINK's codes."""

    trait: str


Relatedness: TypeAlias = FamilyMeansRemoved | KinshipUsed | GenotypesAsBlocks
ForTriplets: TypeAlias = TiesSpread | SpreadsEqualised | CopiesBlurred
ForShuffles: TypeAlias = (
    ChromosomeLeftOut
    | ChromosomeKeptIn
    | ThresholdRaised
    | TestedWithChromosome
    | ShufflesStratified
    | CallsFilled
)
OfSamples: TypeAlias = ReplicatesAveraged | MappedApart | InLayer
OfInputs: TypeAlias = CovariatesUsed | CovariatesInPart | TraitIsBinary | TraitIsCount | NoDominance
OfExpression: TypeAlias = (
    MixUpsDropped | EqtlsWeakened | NoLocalEqtls | CountsScaled | FactorsRemoved
)
Event: TypeAlias = (
    OfSamples | OfExpression | OfInputs | GenotypesImputed | Relatedness | ForShuffles | ForTriplets
)
