"""What the checks of a cohort found, and did about it. `results.wording` puts these into words."""

from typing import Any, NamedTuple, TypeAlias


class ReplicatesAveraged(NamedTuple):
    samples: int
    genotypes: int
    found: list[list[str]]  # the sets of sample IDs that only their calls show to be replicates
    by_counts: bool | None  # or else by their precision; None if the means have equal weights
    apart: tuple[str, ...]  # the covariates whose groups are averaged apart


class MappedApart(NamedTuple):
    samples: int  # of the trait
    layers: dict[str, tuple[int, int]]  # each one's samples, and how many of them have the trait


class InLayer(NamedTuple):
    layer: str
    event: Any  # another Event


class CovariatesInPart(NamedTuple):
    names: list[str]  # that only the samples with expression have


class NoDominance(NamedTuple):
    """Dominance was asked for, but the markers do not have three genotypes."""


class GenotypesAsBlocks(NamedTuple):
    """A genotype has a mean in several groups, so it is a random effect."""


class FactorsRemoved(NamedTuple):
    factors: int
    share: float  # of the genes' variance


class MixUpsDropped(NamedTuple):
    samples: int  # whose expression does not match their genotypes
    eqtls: int  # that show it


class NoLocalEqtls(NamedTuple):
    """The genes have no more local eQTLs than chance gives, as if the samples were shuffled."""

    genes: int  # that were tried
    found: int


class CountsScaled(NamedTuple):
    fold: float  # the largest size factor over the smallest


class FamilyMeansRemoved(NamedTuple):
    families: int


class CovariatesUsed(NamedTuple):
    given: dict[str, list[str]]  # each one's categories; none for a number
    added: list[str]  # sex, and the direction of a cross
    from_genotypes: bool  # those were read from the X chromosome, and not from the files


class KinshipUsed(NamedTuple):
    markers: int | None  # that it was computed from; None if it was given
    structure: float | None  # in standard errors, if it was used because the genotypes show some


class ChromosomeLeftOut(NamedTuple):
    inflation: float | None  # of the trait's tests, if that is too high


class ThresholdRaised(NamedTuple):
    """The threshold was multiplied by the inflation of the trait's tests."""


class ChromosomeKeptIn(NamedTuple):
    """The scanned chromosome stayed in the kinship, since leaving it out inflated the tests."""


class ShufflesStratified(NamedTuple):
    families: bool
    ancestry_groups: int
    covariates: list[str]


class CallsFilled(NamedTuple):
    snps: int


class GenotypesImputed(NamedTuple):
    dosages: tuple[int, ...]  # that the cross has on its autosomes
    expansion: int  # of its recombination, by inbreeding
    declared: bool  # by its file; else it was recognised from the genotypes
    map_trusted: bool  # else the distances were estimated
    points: int  # between markers


class TiesSpread(NamedTuple):
    genes: int
    share: float  # of the samples, that one value took up


class SpreadsEqualised(NamedTuple):
    """For the evidence of triplets, the strata were scaled to one standard deviation."""


class CopiesBlurred(NamedTuple):
    genes: int
    correlation: float


class TraitIsBinary(NamedTuple):
    trait: str
    counts: dict[str, int]  # of the controls' level, and then of the cases'


class TraitIsCount(NamedTuple):
    trait: str  # whose 0, 1 and 2 were not taken for PLINK's codes


Relatedness: TypeAlias = FamilyMeansRemoved | KinshipUsed | GenotypesAsBlocks
ForTriplets: TypeAlias = TiesSpread | SpreadsEqualised | CopiesBlurred
ForShuffles: TypeAlias = (
    ChromosomeLeftOut | ChromosomeKeptIn | ThresholdRaised | ShufflesStratified | CallsFilled
)
OfSamples: TypeAlias = ReplicatesAveraged | MappedApart | InLayer
OfInputs: TypeAlias = CovariatesUsed | CovariatesInPart | TraitIsBinary | TraitIsCount | NoDominance
OfExpression: TypeAlias = MixUpsDropped | NoLocalEqtls | CountsScaled | FactorsRemoved
Event: TypeAlias = (
    OfSamples | OfExpression | OfInputs | GenotypesImputed | Relatedness | ForShuffles | ForTriplets
)
