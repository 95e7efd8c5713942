"""From a prepared study to the tables of `hotspots`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.analyses.hotspots.drivers import Hotspot, hotspot_tables, judge_hotspot
from causeqtl.analyses.hotspots.enrichment import GeneSets
from causeqtl.analyses.hotspots.mapping import KINDS, EqtlScans, Shuffles
from causeqtl.analyses.hotspots.peaks import HotspotSearch
from causeqtl.analyses.hotspots.result import HotspotResult
from causeqtl.analyses.hotspots.scan import LEVELS, Transcriptome
from causeqtl.analyses.hotspots.settings import HotspotSettings
from causeqtl.base.arrays import Indices
from causeqtl.base.errors import InputError
from causeqtl.cohort.filters import placed_snps
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.coding import DOSAGE
from causeqtl.data.columns import one_row
from causeqtl.data.loci import blocks
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.mapping.genes import best_of
from causeqtl.mapping.pool import GenePool
from causeqtl.mediation.priors import CALL
from causeqtl.results import labels
from causeqtl.results.folder import Run
from causeqtl.results.layouts import frame, layout, stacked
from causeqtl.results.locus_tables import pool_counts, profile_columns
from causeqtl.results.regions import region_tables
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
    "p_causal shortlisted:bool measured:bool map_start map_end labelled_by:text"
)
_CURVES = layout("hotspot:int gene:text snp:text position lod")
_LAYOUTS = {"hotspots": _HOTSPOTS, "drivers": _DRIVERS, "targets": _TARGETS, "curves": _CURVES}


def map_hotspots(
    prepared: Prepared,
    settings: HotspotSettings,
    gene_sets: pd.DataFrame | None,
    run: Run,
    engine: Engine,
    workspace: Workspace,
) -> HotspotResult:
    """Maps the eQTLs, tests them and the hotspots against shuffles, and judges the drivers."""
    cohort = prepared.cohort
    pool = GenePool.of(prepared, settings.cis_window)
    placement = pool.placement.take(pool.layers[0].genes)
    # Only the markers are scanned. Drivers are judged between them too, as a trait's genes are.
    markers = placed_snps(prepared.genome.take(np.flatnonzero(~prepared.genome.between)))
    on_markers = replace(prepared, genome=markers)
    if not placement.placed.any():
        raise InputError("No gene lies on a chromosome of the SNPs. Check their names.")
    with one_blas_thread():
        transcriptome = Transcriptome.of(on_markers, placement, settings)
    announce(on_markers)

    scans = EqtlScans(markers, transcriptome, engine)
    best_pairs, counts = scans.observe()
    shuffles = scans.shuffle(workspace)
    with engine.runtime.stage("Judging the drivers"), one_blas_thread():
        search = HotspotSearch(markers, transcriptome, counts, shuffles)
        tables = _hotspot_tables(on_markers, pool, search)
        eqtls = _eqtl_table(on_markers, transcriptome, best_pairs, shuffles)

    tables["eqtls"] = labels.with_gene_labels(cohort, labels.with_snp_labels(cohort, eqtls))
    tables["profile"] = frame(profile_columns(markers, "targets", _changed_counts(counts)))
    tables |= labels.study_tables(cohort) | _network(prepared, tables)
    run_counts = pool_counts(prepared, pool) | {"target_lod": transcriptome.levels[0]}
    if gene_sets is not None:
        possible_targets = prepared.genes.ids[placement.placed]
        gene_sets_tested = GeneSets.among(gene_sets, possible_targets, cohort.study)
        tables["gene_sets"] = gene_sets_tested.enriched(tables["targets"])
        run_counts["gene_sets"] = gene_sets_tested.counts
    return HotspotResult(run | record(on_markers, run_counts), tables)


def _changed_counts(counts: Indices) -> Indices:
    """Counts each SNP's distant genes at the lowest level, in the version that has the most."""
    return np.asarray(counts[:, :: len(LEVELS)].max(axis=1))


def _eqtl_table(
    prepared: Prepared, transcriptome: Transcriptome, pairs: pd.DataFrame, shuffles: Shuffles
) -> pd.DataFrame:
    """Keeps the pairs that pass the false discovery rate of their kind."""
    q_values = pd.Series(1.0, pairs.index)
    for kind, lods in pairs.groupby("kind")["lod_tested"]:
        q_values[lods.index] = shuffles.q_values(kind, lods.to_numpy())
    passing = pairs.assign(q_value=q_values)[q_values <= FDR_LEVEL]
    eqtls = _with_effects(prepared, transcriptome, passing)
    eqtls = eqtls.sort_values(["kind", "lod"], ascending=[True, False], ignore_index=True)
    return eqtls.assign(kind=np.array(KINDS, object)[eqtls["kind"]])


def _hotspot_tables(
    prepared: Prepared, pool: GenePool, search: HotspotSearch
) -> dict[str, pd.DataFrame]:
    """Gives the tables of the hotspots, with the one that has most targets first."""
    cohort = prepared.cohort
    markers = prepared.genome
    genome = pool.layers[0].prepared.genome
    parts = []
    stronger: list[Hotspot] = []  # each chromosome's hotspots come the strongest first
    p_by_lead = dict(search.hotspots())
    # The genome on which drivers are judged has further loci, and so other numbers.
    loci = genome.markers_at(markers.rows[np.array(list(p_by_lead), np.intp)])
    for (lead, p_fwer), locus in zip(p_by_lead.items(), loci.tolist(), strict=True):
        changed, tested_lods = search.changed_genes(lead)
        hotspot = judge_hotspot(pool, locus, changed, stronger)
        if hotspot is None:
            continue
        stronger.append(hotspot)
        is_target = np.isin(changed, hotspot.targets)
        pairs = pd.DataFrame({"snp": lead, "gene": changed, "lod_tested": tested_lods})[is_target]
        targets = _with_effects(prepared, search.transcriptome, pairs)

        part = hotspot_tables(pool, hotspot, locus)
        start, end = hotspot.judged.locus.location.span
        row = {"snp": markers.ids[lead], "start": start, "end": end, "p_fwer": p_fwer}
        row |= {"targets": len(targets)} | best_of(part["drivers"])
        part["hotspots"] = one_row(row)
        part["targets"] = {name: column.to_numpy() for name, column in targets.items()}
        parts.append(part)

    parts.sort(key=lambda part: -part["hotspots"]["targets"][0])
    tables = {
        name: stacked(columns, [part[name] for part in parts]) for name, columns in _LAYOUTS.items()
    }
    for name in ("drivers", "targets"):
        tables[name] = labels.with_gene_labels(cohort, tables[name])
    hotspots = labels.with_base_pairs(cohort, labels.with_snp_labels(cohort, tables["hotspots"]))
    tables["hotspots"] = labels.with_best_symbol(hotspots, tables["drivers"])
    return tables | region_tables(cohort.study, hotspots, tables["curves"])


def _with_effects(
    prepared: Prepared, transcriptome: Transcriptome, pairs: pd.DataFrame
) -> pd.DataFrame:
    """Names numbered pairs of a `snp` and a `gene`, and adds their plain LODs and effects.

    An effect is in the input's units. Founders have no counted allele, and so no effect.
    """
    genome = prepared.genome
    samples = len(prepared.cohort.rows)
    adjustment = transcriptome.adjustment
    estimator = Estimator(adjustment, DOSAGE, np.empty((0, samples)))
    snps = pairs["snp"].to_numpy()
    genes = pairs["gene"].to_numpy()
    explained = np.empty(len(pairs))
    effects = np.full(len(pairs), np.nan)
    for block in blocks(len(pairs), 2 * samples * genome.coding.width):
        loci, locus_of_pair = np.unique(snps[block], return_inverse=True)
        matrices = genome.matrices(loci)
        bases = adjustment.bases(matrices, genome.coding)[locus_of_pair]
        correlations = np.einsum("pcn,pn->pc", bases, transcriptome.genes[genes[block]])
        explained[block] = (correlations**2).sum(axis=1)
        if not genome.coding.by_founder:
            slopes, _ = estimator.slopes(matrices[locus_of_pair], prepared.expression(genes[block]))
            effects[block] = slopes[:, 0]
    named = pairs.assign(snp=genome.ids[snps], gene=prepared.genes.ids[genes], effect=effects)
    named.insert(list(named).index("lod_tested"), "lod", lod(explained, samples))
    return named.reset_index(drop=True)


def _network(prepared: Prepared, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Joins each hotspot to its targets: through its driver, or else directly."""
    snps = tables["hotspots"].set_index("hotspot")["snp"]
    called = tables["drivers"].query(f"probability > {CALL}").set_index("hotspot")["gene"]
    sources = called.reindex(snps.index).where(pd.notna, snps)
    targets = tables["targets"]
    ends = {
        "source": [*snps[called.index], *sources[targets["hotspot"]]],
        "target": [*called, *targets["gene"]],
    }
    edges = pd.DataFrame(ends, dtype=object).query("source != target").drop_duplicates()
    kinds = dict.fromkeys(snps, "snp") | dict.fromkeys(edges["target"], "gene")
    return labels.network_tables(prepared.cohort, kinds, edges)
