"""From a prepared study to each trait's result."""

from collections.abc import Iterator

import pandas as pd

from causeqtl.analyses.mediation.result import MediationResult
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.base.errors import InputError
from causeqtl.cohort.placement import place_genes
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.positions import chromosome_spans
from causeqtl.data.traits import Trait
from causeqtl.execution.engine import Engine
from causeqtl.mediation.locus import CALL
from causeqtl.mediation.mapping import map_trait
from causeqtl.results import labels
from causeqtl.results.workspace import TraitRuns, Workspace


def mediation_results(
    prepared: Prepared,
    plan: TraitRuns,
    settings: MediationSettings,
    engine: Engine,
    workspace: Workspace,
) -> Iterator[tuple[str, MediationResult]]:
    prepared.announce()
    study, placement = prepared.cohort.study, place_genes(prepared, settings.cis_window)
    if settings.cis_window is not None and not placement.places_any:
        raise InputError("cis_window needs chromosomes and positions, in `markers` and in `genes`.")
    for number, trait in enumerate(prepared.traits):
        for sentence in _coding(trait, prepared):
            engine.runtime.say(sentence)
        mapped = map_trait(
            prepared,
            number,
            placement,
            engine,
            workspace.checkpoint,
            shuffles=settings.permutations,
            seed=settings.seed,
            at=settings.at,
        )
        tables = {
            **mapped.tables,
            **_paths(prepared, mapped.tables, trait.label),
            "chromosomes": chromosome_spans(study.markers, study.genes),
            "dropped": prepared.cohort.dropped.table(),
        }
        label, seconds = plan.label(trait), {"seconds": dict(engine.runtime.seconds)}
        record = prepared.record(**mapped.counts)
        record["adjustments"] = [*_coding(trait, prepared), *prepared.cohort.adjustments]
        yield label, MediationResult(plan.runs[label] | record | seconds, tables)


def _coding(trait: Trait, prepared: Prepared) -> list[str]:
    values = trait.values[prepared.cohort.rows]
    if trait.levels:
        control, case = trait.levels
        return [
            f"{trait.name} is binary: {case!r} is the case ({values.sum():,.0f} samples), and "
            f"{control!r} the control ({(1 - values).sum():,.0f})."
        ]
    if set(values) == {0, 1, 2}:
        return [
            f"{trait.name} was taken as a quantity from 0 to 2, not as PLINK's case and control."
        ]
    return []


def _paths(
    prepared: Prepared, tables: dict[str, pd.DataFrame], trait: str
) -> dict[str, pd.DataFrame]:
    """As a network: each locus reaches the trait through its mediator, or else directly."""
    called = tables["mediators"].query(f"probability > {CALL}").set_index("locus")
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
    table = pd.DataFrame(edges, columns=["source", "target", "weight"]).astype({"weight": float})
    nodes = pd.DataFrame(list(kinds.items()), columns=["node", "kind"])
    return {
        "nodes": labels.with_node_labels(prepared.cohort, nodes),
        "edges": table.drop_duplicates(["source", "target"]).assign(directed=True),
    }
