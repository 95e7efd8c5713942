"""The public functions `scan` and `npars`."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from causeqtl import _core, checks
from causeqtl.arrays import Columns
from causeqtl.results.base import describe_run
from causeqtl.runtime import Runtime
from causeqtl.study import Study, require_study
from causeqtl.triplets.prepare import Prepared, prepare
from causeqtl.triplets.result import NparsResult
from causeqtl.triplets.settings import MOST_REASSEMBLED, PROXY_R2, Settings
from causeqtl.triplets.tables import network_tables, scored_values, triplet_table


def scan(
    study: Study,
    phenotype: str | None = None,
    top: int = 100,
    *,
    as_published: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """The `top` triplets alone: the first two steps of `npars`, whose other settings it takes."""
    top = checks.whole_number("top", top, 1, 10**9)
    checks.seed(seed)
    resolved, runtime = Settings.resolve(as_published, **settings), Runtime(threads, progress)
    prepared = prepare(require_study(study), phenotype, resolved, runtime)
    found, _ = _best_triplets(prepared, resolved, top, runtime)
    return triplet_table(prepared, found, resolved.cis_window)


def npars(
    study: Study,
    phenotype: str | None = None,
    k1: int = 100,
    k2: int = 20,
    *,
    as_published: bool = False,
    transform: str | None = None,
    structures: Sequence[str] | None = None,
    rank_by: str | None = None,
    phi_lambda: float = 0.5,
    clump: bool | None = None,
    snp_edges: bool | None = None,
    networks_per_gene: int | None = None,
    max_missing: float = 0.3,
    min_maf: float | None = None,
    cis_window: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> NparsResult:
    """Scores every SNP-gene-phenotype triplet, and reassembles the best into networks.

    Args:
        study: The data.
        phenotype: A column of the phenotypes, or a gene. Optional if there is only one column.
        k1: How many triplets to select.
        k2: How many networks to report.
        as_published: Use the paper's choices for every setting not given.
        transform: Of genes and phenotype: rank_normal, or none (as published).
        structures: Which triplets may be selected, among reactive, converge_phenotype,
            independent, converge_gene, causal and full. All but converge_gene, or all (as
            published).
        rank_by: evidence, or phi (as published).
        phi_lambda: The paper's λ: the weight in phi of the edges into the phenotype.
        clump: Merge a gene's SNPs that carry the same signal. On, or off (as published).
        snp_edges: Allow edges between SNPs. Off, or on (as published).
        networks_per_gene: The most reported networks that one gene may be in: 3, or 0 for no
            limit (as published).
        max_missing: Drop SNPs and genes that are missing in a larger share of samples.
        min_maf: Drop SNPs with a rarer minor allele: 0.05, or 0.1 (as published).
        cis_window: Scan each gene only with the SNPs this near it, in base pairs (or cM).
        seed: For everything random.
        threads: By default, every processor available.
        progress: Report on standard error. By default, only on a terminal.
    """
    k1 = checks.whole_number("k1", k1, 1, MOST_REASSEMBLED)
    k2 = checks.whole_number("k2", k2, 1, 10**6)
    seed = checks.seed(seed)
    settings = Settings.resolve(
        as_published,
        transform=transform,
        structures=structures,
        rank_by=rank_by,
        phi_lambda=phi_lambda,
        clump=clump,
        snp_edges=snp_edges,
        networks_per_gene=networks_per_gene,
        max_missing=max_missing,
        min_maf=min_maf,
        cis_window=cis_window,
    )
    runtime = Runtime(threads, progress)
    with runtime.stage("Preparing"):
        prepared = prepare(require_study(study), phenotype, settings, runtime)
    chosen = {"phenotype": prepared.phenotype, "k1": k1, "k2": k2, **asdict(settings)}
    run = describe_run("npars", chosen, seed, study.inputs, study.notes)

    found, connected = _best_triplets(prepared, settings, k1, runtime)
    with runtime.stage("Reassembling") as stage:
        pairs = list(zip(found["snp"].tolist(), found["gene"].tolist(), strict=True))
        networks = _core.reassemble(prepared.core, pairs, settings.reassembly(k2), stage.job())

    loci = prepared.snps[_core.assign_loci(prepared.core, found["snp"].tolist(), PROXY_R2)]
    run["counts"] = {
        "samples": len(prepared.cohort.samples),
        "snps": len(prepared.snps),
        "genes": len(prepared.genes),
        "covariate_terms": len(prepared.cohort.basis) - 1,
        "triplets": prepared.triplets,
        "connected_triplets": connected,
        "triplets_by_locus": loci.value_counts(sort=False).to_dict(),
    }
    tables = {
        "triplets": triplet_table(prepared, found, settings.cis_window),
        **network_tables(prepared, networks, settings.phi_lambda),
        "network_data": scored_values(prepared, networks),
        "dropped": prepared.cohort.dropped.table(),
    }
    return NparsResult(run | {"seconds": runtime.seconds}, tables)


def _best_triplets(
    prepared: Prepared, settings: Settings, top: int, runtime: Runtime
) -> tuple[Columns, int]:
    ranking = settings.ranking()
    with runtime.stage("Scanning") as stage:
        best, connected = _core.scan_genes(prepared.core, ranking, stage.job())
    with runtime.stage("Selecting") as stage:
        found = _core.select_triplets(
            prepared.core, best, ranking, settings.structure_bits(), top, stage.job()
        )
    return found, connected
