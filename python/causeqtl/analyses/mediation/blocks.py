"""Many traits of one preparation, in blocks that resume after a kill and can run on a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from causeqtl.analyses.mediation.rows import TABLES, Detail, Rows, joined_rows, trait_rows
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.limits import available_memory
from causeqtl.cohort.preparation import Prepared
from causeqtl.execution.engine import Engine, NewJob
from causeqtl.execution.runtime import Map, one_blas_thread, threaded
from causeqtl.mapping.loci import MappedTrait, examined_loci, scanned_trait
from causeqtl.mapping.locus import Kept
from causeqtl.mapping.named import named_loci
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.together.many import Search, search_together
from causeqtl.mapping.together.nulls import Null, alike
from causeqtl.mapping.together.screen import Screen, heritability_levels, shuffled_maxima
from causeqtl.mapping.trait import NullModel, Profile, require_room_to_shuffle
from causeqtl.mapping.unusable import unusable_features
from causeqtl.results.workspace import Workspace

MOST_TRAITS, MOST_LODS = 256, 1 << 24  # of one block
TRAITS_PER_PROCESS = 200  # at least; starting one takes a second
# Values of a study. In a tiny one threads only take turns; a larger than small one keeps them busy.
TINY, SMALL = 1 << 21, 1 << 26
BYTES_PER_PROCESS, BYTES_PER_VALUE = 1 << 29, 24


@dataclass(frozen=True)
class Shared:
    """This is all that the blocks of one preparation share."""

    prepared: Prepared
    pool: GenePool
    named: list[Indices]  # the loci that could lead at each place that the user named
    detail: Detail

    @contextmanager
    def threads(self, new_job: NewJob) -> Iterator[Map]:
        """Starts a task: keeps the loci, and gives the `map` to work with."""
        is_tiny = _values(self.prepared) <= TINY
        with threaded(1 if is_tiny else new_job().threads) as each:
            self.prepared.genome.keep(each)
            yield each


@dataclass(frozen=True)
class SavedBlock:
    tables: dict[int, np.ndarray] = field(default_factory=dict)  # records, by place in TABLES

    @classmethod
    def of(cls, rows: Rows) -> "SavedBlock":
        def records(name: str) -> np.ndarray:
            columns = [
                own.astype(str) if own.dtype == object else own for own in rows[name].values()
            ]
            return np.asarray(
                np.rec.fromarrays(
                    columns,
                    [(key, own.dtype) for key, own in zip(rows[name], columns, strict=True)],
                )
            )

        return cls(dict(enumerate(map(records, TABLES))))

    def rows(self) -> Rows:
        def restored(column: np.ndarray) -> np.ndarray:
            return column.astype(object) if column.dtype.kind == "U" else column

        return {
            TABLES[number]: {name: restored(own[name]) for name in own.dtype.names or ()}
            for number, own in self.tables.items()
        }


def in_blocks(
    prepared: Prepared,
    pool: GenePool,
    settings: MediationSettings,
    detail: Detail,
    engine: Engine,
    workspace: Workspace,
    finished: Callable[[int], None],
) -> Rows:
    """Maps all of the prepared traits, and reports how many each block has `finished`."""
    genome, values = prepared.genome, prepared.phenotypes.values
    with one_blas_thread():
        blocks = list(_blocks(heritability_levels(genome, values), len(genome)))
    owners = [prepared.traits[numbers[0]].name for numbers, _ in blocks]
    done: dict[int, Rows] = {}
    for number, owner in enumerate(owners):
        if (saved := workspace.checkpoint("traits", SavedBlock(), owner).state).tables:
            done[number] = saved.rows()
            finished(len(blocks[number][0]))
    if left := [(number, block) for number, block in enumerate(blocks) if number not in done]:
        named = [named_loci(genome, name, pool.placement.reach) for name in settings.at or ()]
        shared, runtime = Shared(prepared, pool, named, detail), engine.runtime
        # Sending the study to a cluster takes longer than one block does.
        runner = engine if len(blocks) > 1 else Engine(runtime)
        processes = _processes(prepared, sum(len(numbers) for _, (numbers, _) in left))
        with runner.in_processes(shared, processes) as runner:
            nulls = _nulls(shared, settings, runner)
            work = ((key, (own, [nulls[n] for n in own], level)) for key, (own, level) in left)
            with runtime.stage("Finding and judging the loci") as stage:
                for number, rows in runner.run(map_block, shared, work, stage, len(left)):
                    if settings.output is not None:
                        checkpoint = workspace.checkpoint("traits", SavedBlock(), owners[number])
                        checkpoint.update(SavedBlock.of(rows), at_once=True)
                    done[number] = rows
                    finished(len(blocks[number][0]))
    return joined_rows([done[number] for number in range(len(blocks))])


def _values(prepared: Prepared) -> int:
    study = prepared.cohort.study
    genotypes = len(study.snps) * study.loci.coding.width * len(study.samples)
    return genotypes + sum(layer.values.size for layer in study.layers.values())


def _processes(prepared: Prepared, traits: int) -> int:
    """Says how many processes are worth starting, each with its own copy of the study."""
    if (values := _values(prepared)) > SMALL or traits < 2 * TRAITS_PER_PROCESS:
        return 1
    room = available_memory() // 2 // (BYTES_PER_PROCESS + BYTES_PER_VALUE * values)
    return min(traits // TRAITS_PER_PROCESS, int(room))


def _blocks(levels: Floats, loci: int) -> Iterator[tuple[Indices, float]]:
    size = int(np.clip(MOST_LODS // loci, 1, MOST_TRAITS))
    for level in np.unique(levels):
        numbers = np.flatnonzero(levels == level)
        for first in range(0, len(numbers), size):
            yield numbers[first : first + size], float(level)


def _nulls(shared: Shared, settings: MediationSettings, engine: Engine) -> dict[int, Null]:
    """Shuffles one trait of each class."""
    nulls, prepared, count = dict[int, Null](), shared.prepared, settings.permutations
    require_room_to_shuffle(len(prepared.cohort.rows), count)
    with one_blas_thread():
        classes = alike(prepared)
    work = [(own, (own[0], count, settings.seed)) for own in classes]
    with engine.runtime.stage("Shuffling") as stage:
        for (_, members, is_normal), maxima in engine.run(shuffle, shared, work, stage, len(work)):
            for member in members.tolist():
                inflation = prepared.inflations[prepared.traits[member].name]
                nulls[member] = Null(maxima if inflation == 1 else maxima * inflation, is_normal)
    return nulls


def shuffle(shared: Shared, number: int, count: int, seed: int, new_job: NewJob) -> Floats:
    """Gives the highest LOD of each shuffle of one trait."""
    if not count:
        return np.empty(0)
    prepared = shared.prepared
    with shared.threads(new_job) as each:
        model = NullModel.of(prepared, prepared.phenotypes.values[number], seed)
        return shuffled_maxima(prepared.genome, model, count, each)


def map_block(
    shared: Shared, numbers: Indices, nulls: list[Null], heritability: float, new_job: NewJob
) -> Rows:
    """Finds and examines the loci of some traits, which are screened at this heritability."""
    prepared, screen = shared.prepared, Screen(shared.prepared.genome, heritability)

    def rows_of(number: int, search: Search, null: Null) -> Rows:
        scanned, trait = search.scanned, prepared.traits[number]
        for place in shared.named:
            search.refit(place)
        profile = Profile(scanned.lods, null.maxima)
        kept = Kept(shared.detail.curve_points, every_gene=False)  # a block is saved as it is
        loci = list(examined_loci(scanned, trait, profile, search.peaks, shared.named, kept))
        return trait_rows(MappedTrait(trait, scanned, profile, loci), shared.detail, null)

    with shared.threads(new_job) as each:
        no_leads = [numbers[:0]] * len(numbers)
        first = screen.lods(prepared.phenotypes.values[numbers], no_leads, each)
        searches = []
        for number, null, lods, unusable in zip(
            numbers, nulls, first, unusable_features(prepared, numbers), strict=True
        ):
            model = NullModel.of(prepared, prepared.phenotypes.values[number])
            scanned = scanned_trait(
                prepared, number, shared.pool, model, lods.astype(float), unusable
            )
            searches.append(Search(scanned, null.maxima))
        search_together(searches, first, screen, each)
        return joined_rows(list(each(rows_of, numbers, searches, nulls)))
