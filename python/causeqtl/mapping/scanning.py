"""One pass over the genome, block by block, for some traits and some shuffles at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.limits import require_memory
from causeqtl.cohort.genome import Genome, scan_adjustment
from causeqtl.cohort.kinship import WHOLE
from causeqtl.data.loci import Values, as_matrices
from causeqtl.execution.checkpoint import Checkpoint
from causeqtl.execution.engine import Engine, NewJob
from causeqtl.execution.runtime import threaded
from causeqtl.mapping.shuffles import Shuffles
from causeqtl.stats.adjustment import Adjustment, Projected
from causeqtl.stats.scan import Scan, lod

VALUES_PER_TASK = 1 << 23
BYTES_PER_SHUFFLED_VALUE = 40
# A heritability is rounded to this step of its angle, arcsin √h². That is to within 0.02 in the
# middle, and far more finely near 0 and 1, where the LODs change fastest.
ANGLE_STEP = 0.04
# A locus is taken to keep at least this share of its variance beside a trait's gaps. With less,
# what a kinship or weights carry into the gaps would pass for an effect.
LEAST_KNOWN_SHARE = 0.1


def rounded_heritabilities(genome: Genome, traits: Floats) -> Floats:
    """Gives each of (traits, samples) the heritability at which it is scanned.

    Adjusting the loci for the kinship is most of a scan, and traits with one value share that.
    """
    if genome.kinship is None:
        return np.zeros(len(traits))
    completed = genome.cohort.completed(traits)
    fitted = [genome.fitted(WHOLE, trait[np.newaxis]).heritability for trait in completed]
    angles = np.arcsin(np.sqrt(fitted))
    return np.asarray(np.sin(ANGLE_STEP * np.rint(angles / ANGLE_STEP)) ** 2)


@dataclass(frozen=True)
class Scanned:
    """A scan gives one of these, for one block of loci or for all."""

    lods: Floats  # (traits, loci)
    maxima: Floats  # (classes, shuffles): the highest LOD of each shuffle

    @classmethod
    def joined(cls, parts: Sequence["Scanned"]) -> "Scanned":
        lods = np.hstack([part.lods for part in parts])
        return cls(lods, np.max([part.maxima for part in parts], axis=0))


@dataclass(frozen=True)
class Progress:
    """The checkpoint of a batch of traits holds its scans so far, or at last its tables."""

    scans: dict[int, dict[int, Scanned]] = field(default_factory=dict)  # by scan, then by block
    tables: dict[int, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class _Group:
    """A group is the responses that have one heritability, under one kinship."""

    adjustment: Adjustment
    trait_numbers: Indices
    traits: Scan
    shuffled: dict[int, Scan]  # by class; their columns are the samples

    @cached_property
    def rotated_shuffles(self) -> dict[int, Scan]:
        """Gives the shuffles in the coordinates of the adjusted loci."""
        return {
            number: Scan(self.adjustment.rotated(scan.responses))
            for number, scan in self.shuffled.items()
        }


class Responses:
    """All tasks of one scan share its traits and their shuffles.

    They hold no genotypes but the kinship's, so that they are small enough to send to a cluster.
    A trait may have gaps. It is then scanned with the others, and its LODs are nearly its own.
    """

    def __init__(
        self, genome: Genome, traits: Floats, heritabilities: Floats, shuffles: Sequence[Shuffles]
    ) -> None:
        self.plain = genome.cohort.adjustment
        self.kinship = genome.kinship
        self.coding = genome.coding
        self.piece = genome.piece
        self.traits = genome.cohort.completed(traits)
        is_known = ~np.isnan(traits)
        self.known_counts = is_known.sum(axis=1)
        self.with_gaps = np.flatnonzero(~is_known.all(axis=1))
        self.is_known = is_known[self.with_gaps].astype(float)  # of the traits with gaps
        self.heritabilities = heritabilities
        self.shuffles = shuffles
        self.shuffles_per_class = max((shuffled.count for shuffled in shuffles), default=0)
        self._last_groups: dict[int, list[_Group]] = {}
        require_memory(
            BYTES_PER_SHUFFLED_VALUE * traits.shape[1] * len(shuffles) * self.shuffles_per_class,
            f"Shuffling {self.shuffles_per_class:,} times",
            "Use fewer permutations.",
        )

    @cached_property
    def _shuffled(self) -> dict[int, Scan]:
        return {
            number: Scan(shuffles.responses(self.plain.design, self.kinship))
            for number, shuffles in enumerate(self.shuffles)
            if shuffles.count
        }

    def groups(self, left_out: int) -> list[_Group]:
        """Adjusts the responses for the kinship that lacks this part of the genome."""
        groups = self._last_groups.get(left_out)
        if groups is None:
            of_shuffles = [shuffles.heritability for shuffles in self.shuffles]
            heritabilities = np.union1d(self.heritabilities, of_shuffles).tolist()
            groups = [self._group(left_out, heritability) for heritability in heritabilities]
            self._last_groups = {left_out: groups}  # the blocks come part by part
        return groups

    def _group(self, left_out: int, heritability: float) -> _Group:
        adjustment = scan_adjustment(self.plain, self.kinship, left_out)
        # A model remembers what it worked out for its last heritability, so each group has a copy.
        model = None if adjustment.model is None else replace(adjustment.model)
        adjustment = replace(adjustment, model=model, heritability=heritability)
        numbers = np.flatnonzero(self.heritabilities == heritability)
        traits = self.traits[numbers]
        shuffled = {
            number: scan
            for number, scan in self._shuffled.items()
            if self.shuffles[number].heritability == heritability
        }
        adjusted = adjustment.unit(traits) if len(traits) else traits
        return _Group(adjustment, numbers, Scan(adjusted), shuffled)


@dataclass(frozen=True)
class Scanner:
    """A scanner spreads the scans of one batch of traits over an engine, and saves their blocks."""

    genome: Genome
    engine: Engine
    checkpoint: Checkpoint[Progress]

    def scan(self, responses: Responses, number: int, stage_name: str) -> Scanned:
        """Scans every locus. `number` tells this scan from the batch's others, for resuming."""
        genome = self.genome
        blocks = genome.blocks(max(VALUES_PER_TASK // genome.values_per_locus, 1))
        finished = self.checkpoint.state.scans.get(number, {})
        left = [block for block in range(len(blocks)) if block not in finished]
        tasks = (
            (block, (self._read(blocks[block].loci), blocks[block].left_out)) for block in left
        )
        with self.engine.runtime.stage(stage_name) as stage:
            for block, scanned in self.engine.run(scan_block, responses, tasks, stage, len(left)):
                finished = finished | {block: scanned}
                progress = Progress(self.checkpoint.state.scans | {number: finished})
                self.checkpoint.update(progress, at_once=len(finished) == len(blocks))
        return Scanned.joined([finished[block] for block in range(len(blocks))])

    def _read(self, loci: range) -> Values | Projected:
        block = slice(loci.start, loci.stop)
        # A worker finds the kinship's eigenvectors afresh, so it cannot use loci rotated here.
        if self.genome.kept is not None and self.engine.is_local:
            return self.genome.kept.take(block)
        return self.genome.stored(block)


def scan_block(
    responses: Responses, loci: Values | Projected, left_out: int, new_job: NewJob
) -> Scanned:
    """Scans one block of loci, which come as they are stored or as a genome keeps them."""
    count = loci.loci if isinstance(loci, Projected) else len(loci)
    pieces = [slice(first, first + responses.piece) for first in range(0, count, responses.piece)]
    # Shuffles and loci must have the same coordinates, and whichever are fewer are rotated.
    rotates_shuffles = responses.shuffles_per_class < count * responses.coding.rank
    with threaded(min(new_job().threads, len(pieces))) as parallel_map:
        groups = responses.groups(left_out)
        scan_piece = partial(_scan_piece, responses, groups, rotates_shuffles, loci)
        return Scanned.joined(list(parallel_map(scan_piece, pieces)))


def _scan_piece(
    responses: Responses,
    groups: list[_Group],
    rotates_shuffles: bool,
    loci: Values | Projected,
    piece: slice,
) -> Scanned:
    if isinstance(loci, Projected):
        projected = loci.take(piece)
    else:
        projected = groups[0].adjustment.projected(as_matrices(loci[piece]))
    samples = projected.matrices.shape[2]
    explained = np.empty((len(responses.traits), projected.loci))
    maxima = np.zeros((len(responses.shuffles), responses.shuffles_per_class))
    known_shares = explained[:0]
    for group in groups:
        bases = group.adjustment.bases_of(projected, responses.coding)
        explained[group.trait_numbers] = group.traits.explained(bases).T
        if group is groups[0] and len(responses.with_gaps):
            known_shares = _known_shares(group.adjustment, bases, responses.is_known)
        if group.shuffled and not rotates_shuffles:
            bases = group.adjustment.on_samples(bases.reshape(-1, samples)).reshape(bases.shape)
        shuffled = group.rotated_shuffles if rotates_shuffles else group.shuffled
        for number, scan in shuffled.items():
            maxima[number] = lod(scan.best(bases).explained, samples)
    explained[responses.with_gaps] /= known_shares
    return Scanned(lod(explained, responses.known_counts[:, np.newaxis]), maxima)


def _known_shares(adjustment: Adjustment, bases: Floats, is_known: Floats) -> Floats:
    """Gives the share of each locus's variance among each trait's samples, as (traits, loci).

    A trait with zeros in its gaps seems to be explained by just so much less than it is. That is
    exact for one column without covariates, weights or a kinship.
    """
    loci, rank, samples = bases.shape
    columns = adjustment.on_samples(bases.reshape(-1, samples))
    sums = is_known @ columns.T
    squares = is_known @ np.square(columns).T - sums**2 / is_known.sum(axis=1, keepdims=True)
    shares = squares.reshape(-1, loci, rank).mean(axis=2)
    return np.asarray(np.maximum(shares, LEAST_KNOWN_SHARE))
