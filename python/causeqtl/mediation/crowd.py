"""The term of the other targets: what the features that share a locus say of its cause.

A thousand targets are not a thousand witnesses, since they share their noise. So their posteriors
are averaged and not multiplied. docs/model.md has the equations.
"""

from typing import NamedTuple

from causeqtl import _core
from causeqtl.base.arrays import Floats
from causeqtl.mediation.priors import core_priors


class Crowd(NamedTuple):
    """A crowd is some judged targets of a locus, each of which stands for several."""

    probabilities: Floats  # (targets, routes, candidates), each by its own evidence
    held: Floats  # by target: its probability for any named gene, a candidate here or not
    counts: Floats  # by target: how many it stands for
    # By target: the share of the locus's effect on its kind that is left once the trait is fixed.
    beyond_trait: Floats


class Causes(NamedTuple):
    """The log probabilities of the causes of a real locus add up to 1."""

    log_routes: Floats  # (routes, candidates)
    log_unlisted: float


class Pooled(NamedTuple):
    """The causes of a locus are pooled once its other targets have been heard."""

    causes: Causes
    p_same_cause: float  # that the trait has the cause of those targets


def beside_a_trait(alone: Causes, crowd: Crowd) -> Pooled:
    """Mixes the trait's having a cause of its own with its having the crowd's."""
    causes, p_same_cause = _core.beside_a_trait(alone, crowd, core_priors())
    return Pooled(Causes(*causes), p_same_cause)


def of_a_hotspot(crowd: Crowd) -> Pooled:
    """Gives a hotspot the cause that its average target would get. It has none of its own."""
    causes = _core.sharpened(agreed_causes(crowd), core_priors())
    return Pooled(Causes(*causes), 1.0)


def agreed_causes(crowd: Crowd) -> Causes:
    """Averages the targets' posteriors. One that has a cause of its own counts for little."""
    return Causes(*_core.agreed_causes(crowd, core_priors()))
