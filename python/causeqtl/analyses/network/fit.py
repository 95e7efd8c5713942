"""From a prepared study to a network, by any of the methods."""

import warnings

import numpy as np
import pandas as pd

from causeqtl.analyses.network import likelihood, penalised, posterior
from causeqtl.analyses.network.directions import with_directions
from causeqtl.analyses.network.factors import without_factors
from causeqtl.analyses.network.result import NetworkResult, unconverged_warning
from causeqtl.analyses.network.settings import NetworkSettings
from causeqtl.analyses.network.snps import most_held
from causeqtl.analyses.network.stability import with_stability
from causeqtl.analyses.network.system import linear_system, with_transform
from causeqtl.analyses.network.variables import FittedNetwork, LinearSystem
from causeqtl.cohort.placement import genes_on_the_map
from causeqtl.cohort.preparation import Prepared
from causeqtl.execution.engine import Engine
from causeqtl.results.folder import Run
from causeqtl.results.labels import study_tables
from causeqtl.results.wording.checks import record
from causeqtl.results.workspace import Workspace

BEST_FITS = {"likelihood": likelihood.likelihood, "ial": penalised.ial, "sml": penalised.sml}


def fit_system(
    system: LinearSystem, settings: NetworkSettings, engine: Engine, workspace: Workspace
) -> FittedNetwork:
    """Fits the genes by the chosen method, and says which edges the data direct."""
    if settings.method == "posterior":
        return posterior.posterior(system, settings, engine, workspace)
    edges = BEST_FITS[settings.method](system, settings, engine)
    fits_loops = settings.method != "ial"
    return FittedNetwork(with_directions(edges, system, fits_loops, engine.runtime))


def fit_network(
    prepared: Prepared,
    eqtls: pd.DataFrame | None,
    settings: NetworkSettings,
    run: Run,
    engine: Engine,
    workspace: Workspace,
) -> NetworkResult:
    runtime = engine.runtime
    _check_size(prepared, settings, runtime.threads)
    with runtime.stage("Preparing"):
        prepared, ranked = with_transform(prepared, settings)
    system = linear_system(prepared, ranked, eqtls, settings)
    factor_count = settings.factors if isinstance(settings.factors, int) else None
    spare_hubs = settings.method == "posterior"
    system = without_factors(system, factor_count, spare_hubs, runtime)

    fitted = fit_system(system, settings, engine, workspace)
    columns = fitted.edges
    if settings.bootstraps:
        columns = with_stability(columns, fit_system, system, settings, engine, workspace)
    if runtime.unconverged:
        warnings.warn(unconverged_warning(runtime.unconverged), RuntimeWarning, stacklevel=4)

    on_map = genes_on_the_map(prepared)
    edges = system.edge_table(columns, fitted.unknown_edges, on_map, settings.cis_window)
    tables = {"nodes": system.node_table(edges), "edges": edges, **study_tables(prepared.cohort)}
    if fitted.candidates is not None:
        tables["candidates"] = system.candidate_table(fitted.candidates)
    counts = _counts(system, ranked, eqtls, runtime.unconverged) | fitted.counts
    return NetworkResult(run | record(prepared, counts), tables)


def _check_size(prepared: Prepared, settings: NetworkSettings, threads: int) -> None:
    """Refuses at once what the chosen method would run out of memory on later."""
    samples = len(prepared.cohort.rows)
    genes = len(prepared.genes)
    snps = len(prepared.genome)
    if settings.method == "posterior":
        posterior.check_size(samples, genes, most_held(genes, snps), threads)
    elif settings.method == "likelihood":
        likelihood.check_size(samples, genes, snps)
    else:
        penalised.check_size(settings, samples, genes, snps)


def _counts(
    system: LinearSystem, ranked: bool, eqtls: pd.DataFrame | None, unconverged: int
) -> dict[str, int]:
    """Gives the counts that every method puts in the record of its run."""
    return {
        "snps": system.searched_snps,
        "ranked": int(ranked),
        "genes": len(system.genes.ids),
        "factors": system.factors,
        "imputed_genotypes": system.snps.imputed,
        "imputed_expression": system.genes.imputed,
        "genes_without_candidates": int((np.diff(system.snp_ranges) == 0).sum()),
        "eqtls_given": 0 if eqtls is None else len(eqtls),
        "eqtls_usable": sum(len(snps) for snps in system.given_eqtls),
        "unconverged_fits": unconverged,
    }
