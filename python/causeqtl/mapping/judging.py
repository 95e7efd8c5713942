"""From a weighed locus to the judgement of its genes, which is the same for every kind of trait."""

from collections.abc import Sequence
from dataclasses import dataclass

from causeqtl.mapping.candidates import Competitors
from causeqtl.mapping.crowds import Speaker, crowd_of, speakers_at
from causeqtl.mapping.locus import Locus
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.weighing import WeighedLocus
from causeqtl.mediation.crowd import Pooled, beside_a_trait, of_a_hotspot
from causeqtl.mediation.model import Judgement, judge


@dataclass(frozen=True)
class JudgedLocus:
    """A judged locus has its candidates, and the probability of each."""

    locus: Locus
    rivals: Competitors
    judgement: Judgement
    targets: int  # how many features share it
    p_same_cause: float  # that it has their cause


def judge_locus(weighed: WeighedLocus, pool: GenePool) -> JudgedLocus:
    """Judges the genes at a trait's locus, together with its other targets."""
    speakers = speakers_at(weighed.locus, pool, weighed.rivals.layers)
    crowd = crowd_of(speakers, pool, weighed.rivals.genes)
    return _judged(weighed, speakers, beside_a_trait(weighed.alone, crowd))


def judge_by_targets(
    weighed: WeighedLocus, pool: GenePool, speakers: Sequence[Speaker]
) -> JudgedLocus:
    """Judges the genes at a hotspot, by the speakers for its targets."""
    crowd = crowd_of(speakers, pool, weighed.rivals.genes)
    return _judged(weighed, speakers, of_a_hotspot(crowd))


def _judged(weighed: WeighedLocus, speakers: Sequence[Speaker], pooled: Pooled) -> JudgedLocus:
    locus = weighed.locus
    candidates = weighed.rivals.candidates
    judgement = judge(
        candidates, weighed.position, weighed.expression, pooled.causes, locus.probability
    )
    targets = round(sum(speaker.stands_for for speaker in speakers))
    return JudgedLocus(locus, weighed.rivals, judgement, targets, pooled.p_same_cause)
