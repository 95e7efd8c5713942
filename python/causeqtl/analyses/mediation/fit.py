"""From a study and its traits to one result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from causeqtl.analyses.mediation.batches import rows_by_batch
from causeqtl.analyses.mediation.gathering import Group, Tables, compared, gathered, in_order
from causeqtl.analyses.mediation.rows import Detail, Rows, joined_rows, labelled_rows, paths
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.analyses.mediation.study_result import StudyResult
from causeqtl.analyses.mediation.traits import ChosenTraits
from causeqtl.base.errors import InputError, counted
from causeqtl.cohort.checks.traits import check_coding
from causeqtl.cohort.preparation import Prepared, prepare
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.selection import Selection
from causeqtl.data.columns import length
from causeqtl.data.positions import chromosome_spans
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import Runtime
from causeqtl.mapping.loci import Plan
from causeqtl.mapping.pool import GenePool
from causeqtl.results.folder import Run
from causeqtl.results.locus_tables import mapping_counts
from causeqtl.results.regions import region_tables
from causeqtl.results.wording.checks import announce, record, sentence
from causeqtl.results.workspace import Workspace


@dataclass
class _Collected:
    """This holds what is kept of each preparation once its traits are mapped."""

    groups: list[Group] = field(default_factory=list)
    # Rows are labelled together wherever their cohorts give the same labels.
    by_labels: dict[bytes, tuple[Cohort, list[Rows]]] = field(default_factory=dict)

    def add_group(self, prepared: Prepared, pool: GenePool, shuffles: int) -> None:
        account = record(prepared, mapping_counts(prepared, pool, shuffles))
        del account["seconds"]
        has_long_ld = bool(prepared.genome.imputed or prepared.genome.coding.by_founder)
        self.groups.append(Group(account, prepared.cohort.dropped.table(), has_long_ld))

    def add_rows(self, cohort: Cohort, rows: Rows) -> None:
        """Adds the rows of some traits of the latest group."""
        rows["traits"]["preparation"] = np.full(length(rows["traits"]), len(self.groups))
        # Of the labels, only an allele's frequency depends on the samples.
        has_alleles = "counted_allele" in cohort.study.markers
        key = cohort.rows.tobytes() if has_alleles else b""
        _, parts = self.by_labels.setdefault(key, (cohort, []))
        parts.append(rows)

    def tables(self, trait_names: list[str], chromosomes: pd.DataFrame) -> Tables:
        """Makes the study's tables, with the traits in this order."""
        parts = []
        node_names = []
        for cohort, rows in self.by_labels.values():
            part = labelled_rows(cohort, joined_rows(rows))
            traits = part["traits"]
            node_names.append(dict(zip(traits["trait"], traits.pop("label"), strict=True)))
            parts.append(part)
        tables = compared(in_order(parts, trait_names), self.groups, chromosomes)
        networks = [
            paths(cohort, names, tables["loci"], tables["mediators"])
            for (cohort, _), names in zip(self.by_labels.values(), node_names, strict=True)
        ]
        return tables | in_order(networks, trait_names)


def map_study(
    selection: Selection,
    chosen: ChosenTraits,
    settings: MediationSettings,
    run: Run,
    engine: Engine,
    workspace: Workspace,
) -> StudyResult:
    """Maps the traits, a group with one preparation at a time."""
    study = selection.study
    detail = Detail.for_traits(len(chosen.traits))
    runtime = engine.runtime
    if not detail.is_full:
        runtime.say(study.reading())
        engine = engine.quiet()  # hundreds of groups would each tell of every step

    collected = _Collected()
    saves = settings.output is not None
    with _overall_progress(runtime, len(chosen.traits), detail) as advance:
        for plan in _plans(selection, chosen, settings, detail, engine.runtime):
            if detail.is_full:
                _announce(plan.prepared, runtime)
            collected.add_group(plan.prepared, plan.pool, settings.permutations)
            for rows in rows_by_batch(plan, detail.profile_points, engine, workspace, saves):
                collected.add_rows(plan.prepared.cohort, rows)
                advance(length(rows["traits"]))
    if not collected.groups:
        raise chosen.nothing_left()

    timed_run = run | {"seconds": runtime.seconds | engine.runtime.seconds}
    chromosomes = chromosome_spans(study.markers, study.genes)
    tables = collected.tables([trait.name for trait in chosen.traits], chromosomes)
    tables |= region_tables(study, tables["loci"], tables["curves"])
    return gathered(timed_run, collected.groups, tables, chromosomes, chosen.left_out)


def _plans(
    selection: Selection,
    chosen: ChosenTraits,
    settings: MediationSettings,
    detail: Detail,
    runtime: Runtime,
) -> Iterator[Plan]:
    """Prepares each group of traits, and plans its mapping. Groups share a pool if they can."""
    pool = None
    for prepared in prepare(selection, chosen.traits, runtime, chosen.refuse):
        if pool is not None:
            pool = pool.on(prepared)
        if pool is None:
            pool = GenePool.of(prepared, settings.cis_window)
        if settings.cis_window is not None and not pool.placement.placed.any():
            raise InputError(
                "cis_window needs chromosomes and positions, in `markers` and in `genes`."
            )
        yield Plan.of(
            prepared,
            pool,
            permutations=settings.permutations,
            seed=settings.seed,
            kept=detail.kept,
            exact_points=detail.profile_points if detail.is_full else 0,
            at=settings.at or (),
        )


def _announce(prepared: Prepared, runtime: Runtime) -> None:
    announce(prepared)
    for trait in prepared.traits:
        for event in check_coding(trait, prepared.cohort):
            runtime.say(sentence(event))


@contextmanager
def _overall_progress(
    runtime: Runtime, traits: int, detail: Detail
) -> Iterator[Callable[[int], None]]:
    """Gives the function to tell of finished traits. With full detail, each step shows itself."""
    if detail.is_full:
        yield lambda newly_finished: None
        return
    finished = 0
    with runtime.stage(f"Mapping {counted(traits, 'trait')}") as stage:

        def advance(newly_finished: int) -> None:
            nonlocal finished
            finished += newly_finished
            stage.report(finished / traits)

        yield advance
