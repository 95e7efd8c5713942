"""The public function `network`."""

import os
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from causeqtl import positions
from causeqtl.cohort import Cohort
from causeqtl.engine import Engine
from causeqtl.errors import InputError
from causeqtl.inputs.lists import Names, chosen, read_eqtls
from causeqtl.inputs.sources import Source, TableLike, names_provenance
from causeqtl.regulatory import likelihood, penalised
from causeqtl.regulatory.factors import without_factors
from causeqtl.regulatory.prepare import prepare
from causeqtl.regulatory.result import NetworkResult, unconverged_warning
from causeqtl.regulatory.settings import MOST_GENES, Settings
from causeqtl.regulatory.stability import with_stability
from causeqtl.results.base import describe_run
from causeqtl.results.folder import check_writable
from causeqtl.runtime import Runtime
from causeqtl.study import Study, require_study

METHODS = {"likelihood": likelihood.likelihood, "ial": penalised.ial, "sml": penalised.sml}


def network(
    study: Study,
    method: str = "likelihood",
    eqtls: "TableLike | None" = None,
    *,
    genes: "Names | None" = None,
    snps: "Names | None" = None,
    cis_window: float | None = None,
    factors: int | str | None = None,
    feedback: bool = True,
    bootstraps: int = 0,
    alpha: float = 1.0,
    beta: float = 1.0,
    folds: int = 5,
    candidates: int = 5,
    as_published: bool = False,
    max_missing: float = 0.3,
    min_maf: float = 0.05,
    output: "str | os.PathLike[str] | None" = None,
    force: bool = False,
    seed: int = 0,
    client: Any = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> NetworkResult:
    """Infers which SNPs and which other genes regulate each gene.

    Args:
        study: The data.
        method: likelihood, ial or sml.
        eqtls: Known eQTLs: a table with the columns snp and gene. By default they are searched for.
        genes: Use only these genes: their IDs, or a file with one a line.
        snps: Use only these SNPs: their IDs, or a file with one a line.
        cis_window: Search for a gene's eQTLs only this near it, in base pairs (or cM).
        factors: How many hidden factors to estimate and remove, or auto. By default auto for
            likelihood, and 0 for the others.
        feedback: Let the likelihood method find feedback loops.
        bootstraps: Resamples, for the stability of each edge. Each is a whole fit.
        alpha: IAL's exponent for the adaptive weights of genes.
        beta: IAL's exponent for the adaptive weights of eQTLs.
        folds: For cross-validation in IAL and SML.
        candidates: How many SNPs of a gene IAL's first step keeps.
        as_published: Give all genes one noise variance in SML.
        max_missing: Drop SNPs and genes that are missing in a larger share of samples.
        min_maf: Leave SNPs with a rarer minor allele out of the search for eQTLs.
        output: A folder to save the result in.
        force: Replace another run in that folder.
        seed: For everything random.
        client: A Dask client, or its scheduler's address, for IAL's fits of each gene.
        threads: By default, every processor available.
        progress: Report on standard error. By default, only on a terminal.
    """
    settings = Settings(
        method,
        cis_window,
        factors,
        feedback,
        bootstraps,
        alpha,
        beta,
        folds,
        candidates,
        as_published,
        max_missing,
        min_maf,
        seed,
    )
    study, runtime = require_study(study), Runtime(threads, progress)
    recorded = {name: value for name, value in asdict(settings).items() if name != "seed"}
    run = describe_run("network", recorded, settings.seed, study.inputs, study.notes)

    gene_rows, snp_rows = chosen("genes", genes, study.gene_ids), chosen("SNPs", snps, study.snps)
    if genes is not None:
        run["inputs"]["chosen genes"] = names_provenance(study.gene_ids[gene_rows])
    if snps is not None:
        run["inputs"]["chosen SNPs"] = names_provenance(study.snps[snp_rows])
    if len(gene_rows) > MOST_GENES[method]:
        raise InputError(
            f"method={method!r} takes at most {MOST_GENES[method]:,} genes, not "
            f"{len(gene_rows):,}. Choose some with genes= (--select-genes)."
        )
    if cis_window is not None:
        if eqtls is not None:
            raise InputError("cis_window limits the search for eQTLs; give it or eqtls, not both.")
        positions.require_shared_unit(study.markers, study.genes)
    pairs = None
    if eqtls is not None:
        source = Source("eqtls", eqtls)
        pairs = read_eqtls(source, study.snps, study.gene_ids)
        run["inputs"]["eqtls"] = source.provenance()
        run["notes"] += [f"eqtls: {note}" for note in source.notes]
        wanted = pairs.loc[pairs["gene"].isin(study.gene_ids[gene_rows]), "snp"]
        snp_rows = np.intersect1d(snp_rows, study.snps.get_indexer(wanted))
        if len(snp_rows) == 0:
            raise InputError(f"{source.name} has no pair among the chosen genes and SNPs.")

    if output is not None:
        check_writable(Path(output).expanduser(), run, ("nodes", "edges", "dropped"), force)
    with runtime.stage("Preparing"):
        cohort = Cohort(study, runtime, {})
        gene_rows = cohort.usable_genes(gene_rows, settings.max_missing)
        rarest = settings.min_maf if pairs is None else 0
        snp_rows = cohort.usable_snps(snp_rows, settings.max_missing, rarest)
        sizes = len(cohort.samples), len(gene_rows), len(snp_rows)
        if method == "likelihood":
            likelihood.check_size(*sizes)
        else:
            penalised.check_size(settings, *sizes)
        prepared = prepare(cohort, gene_rows, snp_rows, pairs, settings.cis_window)
    count = settings.factors if isinstance(settings.factors, int) else None
    prepared = without_factors(prepared, count, runtime)
    with Engine.open(runtime, client) as engine:
        found = METHODS[method](prepared, settings, engine)
        if settings.bootstraps:
            found = with_stability(found, METHODS[method], prepared, settings, engine)
    edges = prepared.edge_table(found, settings.cis_window)

    run["counts"] = {
        "samples": len(cohort.samples),
        "snps": len(prepared.snps.ids),
        "genes": len(prepared.genes.ids),
        "covariate_terms": len(cohort.basis) - 1,
        "factors": prepared.factors,
        "imputed_genotypes": prepared.snps.imputed,
        "imputed_expression": prepared.genes.imputed,
        "genes_without_candidates": int((np.diff(prepared.snp_ranges) == 0).sum()),
        "eqtls_given": 0 if pairs is None else len(pairs),
        "eqtls_usable": sum(map(len, prepared.eqtls or [])),
        "unconverged_fits": runtime.unconverged,
    }
    if runtime.unconverged:
        warnings.warn(unconverged_warning(runtime.unconverged), RuntimeWarning, stacklevel=2)
    tables = {
        "nodes": prepared.node_table(edges),
        "edges": edges,
        "chromosomes": positions.chromosome_spans(study.markers, study.genes),
        "dropped": cohort.dropped.table(),
    }
    result = NetworkResult(run | {"seconds": runtime.seconds}, tables)
    if output is not None:
        result.save(output, force)
        runtime.say(f"Saved in {output}")
    return result
