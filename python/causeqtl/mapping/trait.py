"""One trait and its shuffles, scanned over the whole genome block by block."""

from dataclasses import dataclass, field

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.limits import require_memory
from causeqtl.cohort.genome import VALUES_PER_PIECE, Genome
from causeqtl.cohort.kinship import Kinship
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.coding import DOSAGE, Coding
from causeqtl.data.loci import Values, as_matrices
from causeqtl.execution.checkpoint import Checkpoint
from causeqtl.execution.engine import Engine, NewJob
from causeqtl.execution.runtime import threaded
from causeqtl.stats.adjustment import Adjustment, Projected
from causeqtl.stats.design import unit_rows
from causeqtl.stats.scan import Scan, lod
from causeqtl.stats.shuffles import shuffled_orders

VALUES_PER_TASK = 1 << 23


@dataclass(frozen=True)
class NullModel:
    """A null model is a trait with no locus in it yet, which is all that a scan's tasks share."""

    values: Floats  # transformed, by sample
    plain: Adjustment  # for the covariates and the weights
    kinship: Kinship | None
    coding: Coding
    strata: Indices
    seed: int
    _adjustments: dict[int, Adjustment] = field(default_factory=dict)
    _shuffles: dict[int, Scan] = field(default_factory=dict)  # the last made
    _orders: dict[int, Indices] = field(default_factory=dict)
    _projected: dict[int, Projected] = field(default_factory=dict)  # by the ID of the axes

    @classmethod
    def of(cls, prepared: Prepared, values: Floats, seed: int = 0) -> "NullModel":
        genome, plain = prepared.genome, prepared.cohort.adjustment
        return cls(
            values - values.mean(), plain, genome.kinship, genome.coding, prepared.strata, seed
        )

    def adjustment(self, left_out: int) -> Adjustment:
        """Fits the trait's heritability under the kinship that lacks this part of the genome."""
        if (adjustment := self._adjustments.get(left_out)) is None:
            model = self.kinship.for_scan(left_out) if self.kinship else None
            adjustment = self.plain.with_kinship(model, self.values[np.newaxis]).rotating()
            self._adjustments[left_out] = adjustment
        return adjustment

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_adjustments": {}, "_shuffles": {}, "_orders": {}, "_projected": {}}

    def scan(self, adjustment: Adjustment) -> Scan:
        """Gives the scan whose one response is the trait, under one of its own adjustments."""
        if (own := self._projected.get(id(adjustment.axes))) is None:
            own = adjustment.projected(self.values[np.newaxis, np.newaxis])
            self._projected[id(adjustment.axes)] = own
        return Scan(adjustment.bases_of(own, DOSAGE)[0])

    def shuffles(self, left_out: int, count: int) -> Scan:
        """Gives the scan of the trait's residuals in `count` orders, alike on every chromosome.

        Its columns are the samples, even if the adjustment rotates.
        """
        if (scan := self._shuffles.get(left_out)) is None:
            adjustment = self.adjustment(left_out)
            (residual,) = adjustment.on_samples(adjustment.rows(self.values[np.newaxis]))
            if (orders := self._orders.get(count)) is None:
                random = np.random.default_rng(self.seed)
                self._orders[count] = orders = shuffled_orders(random, self.strata, count)
            self._shuffles.clear()
            shuffled = unit_rows(self.plain.design.projected(residual[orders]))
            self._shuffles[left_out] = scan = Scan(shuffled)
        return scan


@dataclass(frozen=True)
class Profile:
    """A profile is a trait's LOD at each locus, with the highest LOD of each of its shuffles."""

    lods: Floats
    maxima: Floats


@dataclass(frozen=True)
class ScannedBlocks:
    profiles: dict[int, Profile] = field(default_factory=dict)


def require_room_to_shuffle(samples: int, shuffles: int) -> None:
    require_memory(
        40 * samples * shuffles, f"Shuffling {shuffles:,} times", "Use fewer permutations."
    )


def scan_trait(
    genome: Genome,
    model: NullModel,
    leads: Indices,
    shuffles: int,
    engine: Engine,
    saved: Checkpoint[ScannedBlocks],
) -> Profile:
    """Scans every locus with the `leads` held fixed, resuming from the blocks that were saved."""
    samples, held = len(model.values), genome.matrices(leads)
    require_room_to_shuffle(samples, shuffles)
    blocks = genome.blocks(max(VALUES_PER_TASK // (samples * genome.coding.width), 1))
    left = [number for number in range(len(blocks)) if number not in saved.state.profiles]

    def arguments(number: int) -> tuple[object, ...]:
        loci, left_out = blocks[number]
        return genome.stored(slice(loci.start, loci.stop)), left_out, held, shuffles

    name = "Scanning for further loci" if len(held) else "Scanning the trait"
    with engine.runtime.stage(name) as stage:
        work = ((number, arguments(number)) for number in left)
        for number, profile in engine.run(scan_block, model, work, stage, len(left)):
            profiles = saved.state.profiles | {number: profile}
            saved.update(ScannedBlocks(profiles), at_once=len(profiles) == len(blocks))
    return _joined([saved.state.profiles[number] for number in range(len(blocks))])


def scan_block(
    model: NullModel, values: Values, left_out: int, held: Floats, shuffles: int, new_job: NewJob
) -> Profile:
    """Scans stored genotypes beyond the `held` loci, which are (loci, columns, samples)."""
    size = max(VALUES_PER_PIECE // values[0].size, 32)
    # Shuffles and loci must have the same coordinates, and the fewer rows are turned.
    rotates_shuffles = model.kinship is not None and shuffles < len(values) * model.coding.rank

    def scan_part(first: int) -> Profile:
        bases = adjustment.bases(as_matrices(values[first : first + size]), model.coding)
        lods = trait.lods(bases)[:, 0]
        if shuffled and not rotates_shuffles:
            bases = adjustment.on_samples(bases.reshape(-1, bases.shape[2])).reshape(bases.shape)
        highest = shuffled.best(bases).explained if shuffled else np.empty(0)
        return Profile(lods, lod(highest, len(model.values)))

    with threaded(new_job().threads) as each:
        adjustment = model.adjustment(left_out).holding(held, model.coding)
        trait = model.scan(adjustment)
        shuffled = model.shuffles(left_out, shuffles) if shuffles else None
        if shuffled and rotates_shuffles:
            shuffled = Scan(adjustment.rotated(shuffled.responses))
        return _joined(list(each(scan_part, range(0, len(values), size))))


def _joined(profiles: list[Profile]) -> Profile:
    lods = np.concatenate([profile.lods for profile in profiles])
    return Profile(lods, np.max([profile.maxima for profile in profiles], axis=0))
