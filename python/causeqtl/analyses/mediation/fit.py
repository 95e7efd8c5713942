"""From a study and its traits to one result."""

from collections.abc import Iterator

import numpy as np

from causeqtl.analyses.mediation.blocks import in_blocks
from causeqtl.analyses.mediation.crowding import doubted_at_crowds
from causeqtl.analyses.mediation.gathering import Group, compared, gathered, in_order
from causeqtl.analyses.mediation.rows import (
    Detail,
    Rows,
    joined_rows,
    labelled_rows,
    paths,
    trait_rows,
)
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.analyses.mediation.study_result import StudyResult
from causeqtl.analyses.mediation.traits import ChosenTraits
from causeqtl.base.errors import InputError, counted
from causeqtl.cohort.checks.traits import check_coding
from causeqtl.cohort.preparation import Prepared, prepare
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.selection import Selection
from causeqtl.data.positions import chromosome_spans
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.mapping.loci import map_trait
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.unusable import unusable_features
from causeqtl.mediation.priors import CALL
from causeqtl.results.folder import Run
from causeqtl.results.locus_tables import mapping_counts
from causeqtl.results.wording.checks import announce, record, sentence
from causeqtl.results.workspace import Workspace

# Each of so few has shuffles of its own, and so exactly the result that it has alone.
FEW_TRAITS = 30


def map_study(
    selection: Selection,
    chosen: ChosenTraits,
    settings: MediationSettings,
    run: Run,
    engine: Engine,
    workspace: Workspace,
) -> StudyResult:
    """Maps the traits, a group with one preparation at a time."""
    count, study, runtime = len(chosen.traits), selection.study, engine.runtime
    detail, groups = Detail.for_traits(count), list[Group]()
    by_labels: dict[bytes, tuple[Cohort, list[Rows]]] = {}

    def add(prepared: Prepared, pool: GenePool, rows: Rows) -> None:
        groups.append(_group(prepared, pool, settings.permutations))
        rows["traits"]["preparation"] = np.full(len(prepared.traits), len(groups))
        # Of the labels, only an allele's frequency depends on the samples.
        key = prepared.cohort.rows.tobytes() * ("counted_allele" in study.markers)
        by_labels.setdefault(key, (prepared.cohort, []))[1].append(rows)

    if count <= FEW_TRAITS:
        for prepared, pool in _prepared(selection, chosen, settings, engine):
            announce(prepared)
            add(prepared, pool, _one_by_one(prepared, pool, settings, detail, engine, workspace))
    else:
        engine, done = engine.quiet(), 0  # hundreds of groups would each tell of every step
        runtime.say(study.reading())
        with runtime.stage(f"Mapping {counted(count, 'trait')}") as stage:

            def finished(traits: int) -> None:
                nonlocal done
                done += traits
                stage.report(done / count)

            for prepared, pool in _prepared(selection, chosen, settings, engine):
                rows = in_blocks(prepared, pool, settings, detail, engine, workspace, finished)
                add(prepared, pool, rows)
    if not groups:
        raise chosen.nothing_left()
    run = run | {"seconds": runtime.seconds | engine.runtime.seconds}
    spans = chromosome_spans(study.markers, study.genes)
    parts = [labelled_rows(cohort, joined_rows(rows)) for cohort, rows in by_labels.values()]
    names = [trait.name for trait in chosen.traits]
    nodes = [
        dict(zip(own["traits"]["trait"], own["traits"].pop("label"), strict=True)) for own in parts
    ]
    tables = doubted_at_crowds(compared(in_order(parts, names), groups), FEW_TRAITS)
    called = tables["mediators"][tables["mediators"]["probability"] > CALL]
    networks = [
        paths(cohort, own, tables["loci"], called)
        for (cohort, _), own in zip(by_labels.values(), nodes, strict=True)
    ]
    return gathered(run, groups, tables | in_order(networks, names), spans, chosen.left_out)


def _prepared(
    selection: Selection, chosen: ChosenTraits, settings: MediationSettings, engine: Engine
) -> Iterator[tuple[Prepared, GenePool]]:
    pool = None
    for prepared in prepare(selection, chosen.traits, engine.runtime, chosen.refuse):
        pool = (pool and pool.on(prepared)) or GenePool.of(prepared, settings.cis_window)
        if settings.cis_window is not None and not pool.placement.placed.any():
            raise InputError(
                "cis_window needs chromosomes and positions, in `markers` and in `genes`."
            )
        yield prepared, pool


def _one_by_one(
    prepared: Prepared,
    pool: GenePool,
    settings: MediationSettings,
    detail: Detail,
    engine: Engine,
    workspace: Workspace,
) -> Rows:
    with one_blas_thread():
        unusable = unusable_features(prepared, np.arange(len(prepared.traits)))
    parts, chosen = [], (settings.permutations, settings.seed, settings.at)
    for number, trait in enumerate(prepared.traits):
        for event in check_coding(trait, prepared.cohort):
            engine.runtime.say(sentence(event))
        mapped = map_trait(
            prepared, number, pool, engine, workspace.checkpoint, *chosen, unusable[number]
        )
        parts.append(trait_rows(mapped, detail))
    return joined_rows(parts)


def _group(prepared: Prepared, pool: GenePool, shuffles: int) -> Group:
    genome = prepared.genome
    account = record(prepared, mapping_counts(prepared, pool, shuffles))
    del account["seconds"]
    has_long_ld = bool(genome.imputed or genome.coding.by_founder)
    return Group(account, prepared.cohort.dropped.table(), has_long_ld)
