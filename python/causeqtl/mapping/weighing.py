"""The evidence that a locus has by itself, before its other targets are heard."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats
from causeqtl.mapping.candidates import Competitors, competitors
from causeqtl.mapping.coincidences import with_further_signals
from causeqtl.mapping.locus import Locus
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.profiles import adjusted
from causeqtl.mapping.readings import readings_of
from causeqtl.mapping.sequence import ListedVariants
from causeqtl.mapping.sides import LayerSides, TraitSide
from causeqtl.mediation.crowd import Causes
from causeqtl.mediation.expression import ExpressionAtLocus, ExpressionEvidence, expression_evidence
from causeqtl.mediation.likelihoods import eqtl_likelihoods
from causeqtl.mediation.model import causes_alone
from causeqtl.mediation.pairing import as_far_as_trusted, log_trust
from causeqtl.mediation.position import EXPRESSION, Position, by_position
from causeqtl.mediation.readings import Reading
from causeqtl.stats.scan import Scan

VALUES_PER_BLOCK = 1 << 24  # about thirty loci of a small study

Item = TypeVar("Item")


@dataclass(frozen=True)
class WeighedLocus:
    """A weighed locus has its candidates, with the terms of their position and expression."""

    locus: Locus
    rivals: Competitors
    position: Position
    expression: ExpressionEvidence

    @property
    def alone(self) -> Causes:
        return causes_alone(self.rivals.candidates, self.position, self.expression)


class ReadLocus(NamedTuple):
    """A measured trait's locus has been read: all that is left is the model's arithmetic."""

    trait: TraitSide
    locus: Locus
    rivals: Competitors
    readings: list[Reading]

    @property
    def values(self) -> int:
        """Says roughly how many numbers it holds in memory."""
        return sum(
            reading.with_genes.variants.size + reading.with_both.reference.rows.size
            for reading in self.readings
        )


def read_locus(
    trait: TraitSide, locus: Locus, pool: GenePool, layers: Sequence[LayerSides]
) -> ReadLocus:
    """Gathers the genes at the locus of a measured trait, and reads them in these layers."""
    listed = ListedVariants.at(trait.side.genome, pool, locus)
    if listed is not None:
        listed = listed.tested(trait, locus)
    rivals = competitors(trait.side.genome, pool, locus, layers, listed)
    return ReadLocus(trait, locus, rivals, readings_of(trait, locus, rivals))


def in_blocks(loci: Iterable[Item], values: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Gathers loci, as they are read, into blocks for `weigh` that are small enough to hold."""
    block: list[Item] = []
    held = 0
    for locus in loci:
        block.append(locus)
        held += values(locus)
        if held >= VALUES_PER_BLOCK:
            yield block
            block = []
            held = 0
    if block:
        yield block


def weigh(loci: Sequence[ReadLocus], job: _core.Job) -> list[WeighedLocus]:
    """Weighs the genes at a block of loci, which the core shares among the job's threads."""
    of_loci = [
        ExpressionAtLocus(read.readings, read.rivals.candidates, read.locus.log_likelihoods)
        for read in loci
    ]
    return list(map(_weighed, loci, expression_evidence(of_loci, job)))


def _weighed(read: ReadLocus, expression: ExpressionEvidence) -> WeighedLocus:
    locus = read.locus
    rivals = read.rivals
    position = by_position(rivals.candidates, locus.log_likelihoods)
    expression = with_further_signals(expression, read.trait, locus, rivals)
    expression = as_far_as_trusted(expression, log_trusts(locus, rivals))
    return WeighedLocus(locus, rivals, position, expression)


def log_trusts(locus: Locus, rivals: Competitors) -> Floats:
    """Gives log q for each of the candidates' features: how far its layer counts at the locus."""
    candidates = rivals.candidates
    by_feature = np.zeros(len(candidates.feature_genes))
    for number, layer in enumerate(rivals.layers):
        if layer.features.log_pairing >= 0:
            continue  # the candidates could add nothing
        features = rivals.features_in(number)
        if not len(features):
            continue
        side = layer.whole
        values = adjusted(layer.features.residuals[rivals.feature_rows[features]], side.plain)
        likelihoods = eqtl_likelihoods(
            Scan(values).explained(side.bases(locus.variants, side.plain)).T,
            candidates.log_places[EXPRESSION, candidates.feature_genes[features]],
            side.plain.degrees_of_freedom,
            side.genome.coding.rank,
        )
        by_feature[features] = log_trust(layer.features.log_pairing, likelihoods)
    return by_feature
