"""From a prepared study to the tables of `hotspots`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.analyses.hotspots.mapping import KINDS, HotspotTest, observe, shuffle
from causeqtl.analyses.hotspots.peaks import find_hotspots, judge_drivers
from causeqtl.analyses.hotspots.result import HotspotResult
from causeqtl.analyses.hotspots.scan import LEVELS, Transcriptome
from causeqtl.analyses.hotspots.settings import HotspotSettings
from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError
from causeqtl.cohort import filters
from causeqtl.cohort.placement import place_genes
from causeqtl.cohort.preparation import Prepared
from causeqtl.data import positions
from causeqtl.data.loci import blocks
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.mediation.locus import CALL, thinned
from causeqtl.mediation.mapping import PROFILE_POINTS, stacked
from causeqtl.results import labels
from causeqtl.results.folder import Run
from causeqtl.results.workspace import Workspace
from causeqtl.stats.peaks import Genome
from causeqtl.stats.scan import mean_filled
from causeqtl.triplets.rounds import FDR_LEVEL

_HOTSPOTS = {
    "hotspot": int,
    **dict.fromkeys(("snp", "chromosome"), object),
    **dict.fromkeys(("position", "start", "end"), float),
    "targets": int,
    **dict.fromkeys(("p_fwer", "p_none"), float),
}
_TARGETS = {"hotspot": int, "gene": object, "lod": float, "effect": float}
_DRIVERS = {
    "hotspot": int,
    "gene": object,
    "probability": float,
    "verdict": object,
    **dict.fromkeys(("lod_eqtl", "lod_conditional"), float),
}


def map_hotspots(
    prepared: Prepared, settings: HotspotSettings, run: Run, engine: Engine, workspace: Workspace
) -> HotspotResult:
    study, placed = prepared.cohort.study, filters.placed_snps(prepared.cohort, prepared.snp_rows)
    prepared = replace(prepared, snp_rows=placed, fills=prepared.fills[: len(placed)])
    genome, placement = Genome(prepared), place_genes(prepared, settings.cis_window)
    if not placement.places_any:
        raise InputError("No gene lies on a chromosome of the SNPs. Check their names.")
    with one_blas_thread():
        shared = Transcriptome.of(prepared, placement, settings.seed)
    prepared.announce()
    eqtls, counts = observe(genome, shared, engine)
    shuffles = shuffle(genome, shared, settings.permutations, engine, workspace)
    eqtls["q_value"] = 1.0
    for kind, lods in eqtls.groupby("kind")["lod"]:
        eqtls.loc[lods.index, "q_value"] = shuffles.q_values(kind, lods.to_numpy())
    eqtls = eqtls[eqtls["q_value"] <= FDR_LEVEL]

    rows, targets, drivers = [], [], []
    strengths = counts.sum(axis=1) * 1.0
    with engine.runtime.stage("Judging the drivers"), one_blas_thread():
        found = find_hotspots(genome, shared, counts, HotspotTest.of(shuffles, counts))
        for hotspot in sorted(found, key=lambda own: -counts[own.lead, 0]):
            genes = np.argsort(-hotspot.lods, kind="stable")[: (hotspot.lods >= LEVELS[0]).sum()]
            row, table = judge_drivers(genome, shared, hotspot, genes, strengths)
            row |= {"targets": len(genes), "p_fwer": hotspot.p_fwer}
            rows.append(pd.DataFrame([row]).assign(snp=prepared.snps[hotspot.lead]))
            drivers.append(table.assign(gene=prepared.genes[table.index]))
            effects = _effects(prepared, shared, np.full(len(genes), hotspot.lead), genes)
            columns = {"gene": prepared.genes[genes], "lod": hotspot.lods[genes], "effect": effects}
            targets.append(pd.DataFrame(columns))
        eqtls = _eqtl_table(prepared, shared, eqtls)

    hotspots = stacked(_HOTSPOTS, rows, "hotspot")
    tables = {
        "hotspots": hotspots.assign(**labels.snp_labels(prepared.cohort, list(hotspots["snp"]))),
        "drivers": labels.with_gene_labels(prepared.cohort, stacked(_DRIVERS, drivers, "hotspot")),
        "targets": labels.with_gene_labels(prepared.cohort, stacked(_TARGETS, targets, "hotspot")),
        "eqtls": eqtls,
        "profile": _profile(genome, counts[:, 0]),
        "chromosomes": positions.chromosome_spans(study.markers, study.genes),
        "dropped": prepared.cohort.dropped.table(),
    }
    record = prepared.record(
        unit=positions.unit_of(study.markers),
        reach=placement.reach,
        unplaced_genes=int(np.isnan(placement.starts).sum()),
    )
    seconds = {"seconds": dict(engine.runtime.seconds)}
    return HotspotResult(run | record | seconds, tables | _network(prepared, tables))


def _effects(prepared: Prepared, shared: Transcriptome, snps: Indices, genes: Indices) -> Floats:
    """Per counted allele, in the input's units, on the samples in which the gene was measured."""
    cohort, effects = prepared.cohort, np.empty(len(snps))
    for block in blocks(len(snps), len(cohort.rows)):
        given = cohort.expression(prepared.gene_rows[genes[block]])
        loci, places = np.unique(snps[block], return_inverse=True)
        dosages = np.where(
            np.isnan(given), np.nan, mean_filled(prepared.matrices(loci)[:, 0])[places]
        )
        x, y = (
            shared.adjustment.rows(np.nan_to_num(cohort.residuals(rows)))
            for rows in (dosages, given)
        )
        effects[block] = (x * y).sum(axis=1) / np.maximum((x * x).sum(axis=1), 1e-300)
    return effects


def _eqtl_table(prepared: Prepared, shared: Transcriptome, found: pd.DataFrame) -> pd.DataFrame:
    found = found.sort_values(["kind", "lod"], ascending=[True, False], ignore_index=True)
    snps, genes = found["snp"].to_numpy(), found["gene"].to_numpy()
    table = found.assign(
        snp=prepared.snps[snps],
        gene=prepared.genes[genes],
        kind=np.array(KINDS, dtype=object)[found["kind"]],
        effect=_effects(prepared, shared, snps, genes),
    )
    table = table.assign(**labels.snp_labels(prepared.cohort, list(table["snp"])))
    return labels.with_gene_labels(prepared.cohort, table)


def _profile(genome: Genome, targets: Indices) -> pd.DataFrame:
    shown = genome.order[thinned(targets[genome.order].astype(float), PROFILE_POINTS)]
    columns = {
        "snp": genome.prepared.snps[shown],
        "chromosome": np.asarray(genome.chromosomes[shown], dtype=object),
        "position": genome.positions[shown],
        "targets": targets[shown],
    }
    return pd.DataFrame(columns)


def _network(prepared: Prepared, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Each hotspot reaches its targets through its driver, or else directly."""
    snps = tables["hotspots"].set_index("hotspot")["snp"]
    called = tables["drivers"].query(f"probability > {CALL}").set_index("hotspot")["gene"]
    targets, sources = (
        tables["targets"],
        called.reindex(snps.index).where(lambda s: s.notna(), snps),
    )
    ends = {
        "source": [*snps[called.index], *sources[targets["hotspot"]]],
        "target": [*called, *targets["gene"]],
    }
    edges = pd.DataFrame(ends, dtype=object).query("source != target").drop_duplicates()
    kinds = dict.fromkeys(snps, "snp") | dict.fromkeys(edges["target"], "gene")
    nodes = pd.DataFrame(list(kinds.items()), columns=["node", "kind"])
    return {
        "nodes": labels.with_node_labels(prepared.cohort, nodes),
        "edges": edges.assign(directed=True).reset_index(drop=True),
    }
