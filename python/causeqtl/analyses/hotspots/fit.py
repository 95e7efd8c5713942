"""From a prepared study to the tables of `hotspots`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.analyses.hotspots.mapping import KINDS, EqtlScans
from causeqtl.analyses.hotspots.peaks import find_hotspots, judge_drivers, targets_of
from causeqtl.analyses.hotspots.result import HotspotResult
from causeqtl.analyses.hotspots.scan import LEVELS, Transcriptome
from causeqtl.analyses.hotspots.settings import HotspotSettings
from causeqtl.base.errors import InputError
from causeqtl.cohort.filters import placed_snps
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.coding import DOSAGE
from causeqtl.data.columns import one_row
from causeqtl.data.loci import blocks
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.mapping.pool import GenePool
from causeqtl.mediation.priors import CALL
from causeqtl.results import labels
from causeqtl.results.folder import Run
from causeqtl.results.layouts import frame, layout, stacked
from causeqtl.results.locus_tables import pool_counts, profile_columns
from causeqtl.results.wording.checks import announce, record
from causeqtl.results.workspace import Workspace
from causeqtl.stats.effects import Estimator
from causeqtl.stats.error_rates import FDR_LEVEL
from causeqtl.stats.scan import lod

_HOTSPOTS = layout(
    "hotspot:int snp:text chromosome:text position start end targets:int p_fwer p_none "
    "best_gene:text p_best shortlist:int unplaced:int"
)
_TARGETS = layout("hotspot:int gene:text lod lod_tested effect")
_DRIVERS = layout(
    "hotspot:int gene:text probability verdict:text lod_eqtl lod_conditional "
    "p_causal shortlisted:bool measured:bool labelled_by:text"
)


def map_hotspots(
    prepared: Prepared, settings: HotspotSettings, run: Run, engine: Engine, workspace: Workspace
) -> HotspotResult:
    """Maps the eQTLs, tests them and the hotspots against shuffles, and judges the drivers."""
    prepared = replace(prepared, genome=placed_snps(prepared.genome))
    cohort, genome, pool = (
        prepared.cohort,
        prepared.genome,
        GenePool.of(prepared, settings.cis_window),
    )
    if not (placement := pool.placement.take(pool.layers[0].genes)).placed.any():
        raise InputError("No gene lies on a chromosome of the SNPs. Check their names.")
    with one_blas_thread():
        shared = Transcriptome.of(prepared, placement, settings)
    announce(prepared)
    scans = EqtlScans(genome, shared, engine)
    (eqtls, counts), shuffles = scans.observe(), scans.shuffle(workspace)
    eqtls["q_value"] = 1.0
    for kind, lods in eqtls.groupby("kind")["lod_tested"]:
        eqtls.loc[lods.index, "q_value"] = shuffles.q_values(kind, lods.to_numpy())
    eqtls = eqtls[eqtls["q_value"] <= FDR_LEVEL]

    rows, targets, drivers = [], [], []
    with engine.runtime.stage("Judging the drivers"), one_blas_thread():
        found, heights = (
            find_hotspots(genome, shared, counts, shuffles),
            counts[:, :: len(LEVELS)].max(axis=1),
        )
        for lead, p_fwer in sorted(found, key=lambda own: -heights[own[0]]):
            genes, lods = targets_of(genome, shared, lead)
            row, table = judge_drivers(prepared, pool, shared, lead, genes)
            rows.append(
                one_row(row | {"snp": genome.ids[lead], "targets": len(genes), "p_fwer": p_fwer})
            )
            drivers.append(table)
            pairs = pd.DataFrame({"snp": lead, "gene": genes, "lod_tested": lods})
            targets.append(
                {
                    name: own.to_numpy()
                    for name, own in _with_effects(prepared, shared, pairs).items()
                }
            )
        eqtls = _with_effects(prepared, shared, eqtls)
    eqtls = eqtls.sort_values(["kind", "lod"], ascending=[True, False], ignore_index=True)
    eqtls["kind"] = np.array(KINDS, object)[eqtls["kind"]]

    tables = {
        "hotspots": labels.with_snp_labels(cohort, stacked(_HOTSPOTS, rows)),
        "drivers": labels.with_gene_labels(cohort, stacked(_DRIVERS, drivers)),
        "targets": labels.with_gene_labels(cohort, stacked(_TARGETS, targets)),
        "eqtls": labels.with_gene_labels(cohort, labels.with_snp_labels(cohort, eqtls)),
        "profile": frame(profile_columns(genome, "targets", heights)),
        **labels.study_tables(cohort),
    }
    run = run | record(prepared, pool_counts(prepared, pool) | {"target_lod": shared.levels[0]})
    return HotspotResult(run, tables | _network(prepared, tables))


def _with_effects(prepared: Prepared, shared: Transcriptome, pairs: pd.DataFrame) -> pd.DataFrame:
    """Names numbered pairs of a `snp` and a `gene`, and adds their plain LODs and effects.

    An effect is in the input's units. Founders have no counted allele, and so no effect.
    """
    genome, samples = prepared.genome, len(prepared.cohort.rows)
    estimator = Estimator(
        shared.adjustment, DOSAGE, np.empty((0, samples)), prepared.cohort.runtime.job()
    )
    snps, genes = pairs["snp"].to_numpy(), pairs["gene"].to_numpy()
    explained, effects = np.full((2, len(pairs)), np.nan)
    for block in blocks(len(pairs), 2 * samples * genome.coding.width):
        loci, places = np.unique(snps[block], return_inverse=True)
        matrices = genome.matrices(loci)
        bases = shared.adjustment.bases(matrices, genome.coding)[places]
        explained[block] = (np.einsum("pcn,pn->pc", bases, shared.genes[genes[block]]) ** 2).sum(1)
        if not genome.coding.by_founder:
            slopes, _ = estimator.slopes(matrices[places], prepared.expression(genes[block]))
            effects[block] = slopes[:, 0]
    named = pairs.assign(snp=genome.ids[snps], gene=prepared.genes.ids[genes], effect=effects)
    named.insert(list(named).index("lod_tested"), "lod", lod(explained, samples))
    return named.reset_index(drop=True)


def _network(prepared: Prepared, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Joins each hotspot to its targets: through its driver, or else directly."""
    snps = tables["hotspots"].set_index("hotspot")["snp"]
    called = tables["drivers"].query(f"probability > {CALL}").set_index("hotspot")["gene"]
    targets, sources = tables["targets"], called.reindex(snps.index).where(pd.notna, snps)
    ends = {
        "source": [*snps[called.index], *sources[targets["hotspot"]]],
        "target": [*called, *targets["gene"]],
    }
    edges = pd.DataFrame(ends, dtype=object).query("source != target").drop_duplicates()
    kinds = dict.fromkeys(snps, "snp") | dict.fromkeys(edges["target"], "gene")
    return labels.network_tables(prepared.cohort, kinds, edges)
