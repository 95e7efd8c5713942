"""Where the batches of one preparation's traits run, and how a finished one is saved."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from causeqtl.analyses.mediation.rows import TABLES, Rows, joined_rows, trait_rows
from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.execution.checkpoint import Checkpoint
from causeqtl.execution.engine import Engine, NewJob
from causeqtl.execution.runtime import Runtime
from causeqtl.mapping import loci
from causeqtl.mapping.loci import Plan, map_batch
from causeqtl.mapping.scanning import Progress, Scanner
from causeqtl.results.workspace import Workspace


class _Work(NamedTuple):
    """All batches of one preparation share these."""

    plan: Plan
    profile_points: int
    known_maxima: dict[int, Floats]  # by class of shuffles


def rows_by_batch(
    plan: Plan, profile_points: int, engine: Engine, workspace: Workspace, saves: bool
) -> Iterator[Rows]:
    """Maps the planned traits, and gives each batch's rows as it ends or was saved before.

    A full batch of traits is enough work for a task. With fewer traits than that, the batches run
    in this process, and it is their scans that are spread over the engine.
    """
    unfinished = []
    for batch in plan.batches:
        saved_tables = _checkpoint(plan, batch, workspace).state.tables
        if saved_tables:
            yield {TABLES[number]: _columns(records) for number, records in saved_tables.items()}
        else:
            unfinished.append(batch)
    if not unfinished:
        return
    spread = _as_tasks if len(plan.prepared.traits) > loci.MOST_TRAITS else _in_this_process
    for checkpoint, rows in spread(_Work(plan, profile_points, {}), unfinished, engine, workspace):
        # No individual's values may be left in a folder, so such a batch resumes from its scans.
        if saves and not plan.kept.every_gene:
            tables = {number: _records(rows[name]) for number, name in enumerate(TABLES)}
            checkpoint.update(Progress(tables=tables), at_once=True)
        yield rows


def _checkpoint(plan: Plan, batch: Indices, workspace: Workspace) -> Checkpoint[Progress]:
    return workspace.checkpoint("traits", Progress(), plan.prepared.traits[batch[0]].name)


def _in_this_process(
    work: _Work, batches: list[Indices], engine: Engine, workspace: Workspace
) -> Iterator[tuple[Checkpoint[Progress], Rows]]:
    for batch in batches:
        checkpoint = _checkpoint(work.plan, batch, workspace)
        yield checkpoint, _rows(work, batch, Scanner(work.plan.prepared.genome, engine, checkpoint))


def _as_tasks(
    work: _Work, batches: list[Indices], engine: Engine, workspace: Workspace
) -> Iterator[tuple[Checkpoint[Progress], Rows]]:
    """Shuffles once the classes that traits share, and then makes a task of each batch."""
    plan = work.plan
    shared_classes = np.flatnonzero(np.bincount(plan.class_of_trait) > 1).tolist()
    if shared_classes:
        checkpoint = workspace.checkpoint("shuffles", Progress(), plan.prepared.traits[0].name)
        scanner = Scanner(plan.prepared.genome, engine, checkpoint)
        _, maxima = plan.scan(np.empty(0, np.intp), shared_classes, scanner)
        work = work._replace(known_maxima=maxima)

    tasks = [(batch, (batch,)) for batch in batches]
    with engine.runtime.stage("Finding and judging the loci") as stage:
        for batch, rows in engine.run(batch_task, work, tasks, stage, len(tasks)):
            yield _checkpoint(plan, batch, workspace), rows


def batch_task(work: _Work, batch: Indices, new_job: NewJob) -> Rows:
    """Maps one batch wholly on the worker that has it."""
    engine = Engine(Runtime(new_job().threads, progress=False))
    return _rows(work, batch, Scanner(work.plan.prepared.genome, engine, Checkpoint(Progress())))


def _rows(work: _Work, batch: Indices, scanner: Scanner) -> Rows:
    mapped_traits = map_batch(work.plan, batch, scanner, work.known_maxima)
    return joined_rows([trait_rows(mapped, work.profile_points) for mapped in mapped_traits])


def _records(table: Columns) -> np.ndarray:
    """Packs a table into one array without Python's objects, which a checkpoint can hold."""
    columns = {
        name: column.astype(str) if column.dtype == object else column
        for name, column in table.items()
    }
    types = [(name, column.dtype) for name, column in columns.items()]
    return np.asarray(np.rec.fromarrays(list(columns.values()), types))


def _columns(records: np.ndarray) -> Columns:
    """Unpacks what `_records` made."""
    columns = {name: records[name] for name in records.dtype.names or ()}
    return {
        name: column.astype(object) if column.dtype.kind == "U" else column
        for name, column in columns.items()
    }
