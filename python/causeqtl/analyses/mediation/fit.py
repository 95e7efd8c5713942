"""From a prepared study to each trait's result."""

from collections.abc import Iterator

import pandas as pd

from causeqtl.analyses.mediation.result import MediationResult
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.base.errors import InputError
from causeqtl.cohort.checks.traits import check_coding
from causeqtl.cohort.preparation import Prepared
from causeqtl.execution.engine import Engine
from causeqtl.mapping.loci import map_trait
from causeqtl.mapping.pool import GenePool
from causeqtl.mediation.priors import CALL
from causeqtl.results import labels
from causeqtl.results.layouts import from_rows, layout
from causeqtl.results.locus_tables import locus_counts, locus_tables
from causeqtl.results.wording.checks import announce, record, sentence
from causeqtl.results.workspace import TraitRuns, Workspace


def mediation_results(
    prepared: Prepared,
    plan: TraitRuns,
    settings: MediationSettings,
    engine: Engine,
    workspace: Workspace,
) -> Iterator[tuple[str, MediationResult]]:
    """Maps each of the prepared traits, and gives its label and its result."""
    announce(prepared)
    pool = GenePool.of(prepared, settings.cis_window)
    if settings.cis_window is not None and not pool.placement.placed.any():
        raise InputError("cis_window needs chromosomes and positions, in `markers` and in `genes`.")
    for number, trait in enumerate(prepared.traits):
        for event in (coding := check_coding(trait, prepared.cohort)):
            engine.runtime.say(sentence(event))
        chosen = settings.permutations, settings.seed, settings.at
        mapped = map_trait(prepared, number, pool, engine, workspace.checkpoint, *chosen)
        tables, label = locus_tables(mapped), plan.label(trait)
        tables |= _paths(prepared, tables, trait.label) | labels.study_tables(prepared.cohort)
        yield (
            label,
            MediationResult(
                plan.runs[label] | record(prepared, locus_counts(mapped), coding), tables
            ),
        )


def _paths(
    prepared: Prepared, tables: dict[str, pd.DataFrame], trait: str
) -> dict[str, pd.DataFrame]:
    """Joins each locus to the trait: through its mediator, or else directly."""
    called = (
        tables["mediators"]
        .query(f"probability > {CALL}")
        .drop_duplicates("locus")
        .set_index("locus")
    )
    kinds, edges = {trait: "phenotype"}, []
    for locus in tables["loci"].itertuples():
        kinds[locus.snp] = "snp"
        if locus.locus in called.index:
            gene = called.loc[locus.locus]
            kinds[gene["gene"]] = "gene"
            own = gene["eqtl_effect"] if gene["snp"] == locus.snp else locus.effect / gene["effect"]
            edges += [(locus.snp, gene["gene"], own), (gene["gene"], trait, gene["effect"])]
        else:
            edges.append((locus.snp, trait, locus.effect))
    table = from_rows(layout("source:text target:text weight"), edges)
    return labels.network_tables(
        prepared.cohort, kinds, table.drop_duplicates(["source", "target"])
    )
