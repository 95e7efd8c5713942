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
from causeqtl.analyses.network.variables import Found, LinearSystem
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
) -> Found:
    if settings.method == "posterior":
        return posterior.posterior(system, settings, engine, workspace)
    found = BEST_FITS[settings.method](system, settings, engine)
    return Found(with_directions(found, system, settings.method != "ial", engine.runtime))


def fit_network(
    prepared: Prepared,
    eqtls: pd.DataFrame | None,
    settings: NetworkSettings,
    run: Run,
    engine: Engine,
    workspace: Workspace,
) -> NetworkResult:
    cohort, runtime = prepared.cohort, engine.runtime
    sizes = len(cohort.rows), len(prepared.genes), len(prepared.genome)
    if settings.method == "posterior":
        posterior.check_size(*sizes[:2], most_held(*sizes[1:]), runtime.threads)
    elif settings.method == "likelihood":
        likelihood.check_size(*sizes)
    else:
        penalised.check_size(settings, *sizes)
    with runtime.stage("Preparing"):
        prepared, ranked = with_transform(prepared, settings)
    system = linear_system(prepared, ranked, eqtls, settings)
    count = settings.factors if isinstance(settings.factors, int) else None
    system = without_factors(system, count, settings.method == "posterior", runtime)
    found = fit_system(system, settings, engine, workspace)
    columns = found.edges
    if settings.bootstraps:
        columns = with_stability(columns, fit_system, system, settings, engine, workspace)
    edges = system.edge_table(columns, genes_on_the_map(prepared), settings.cis_window)

    counts = {
        "snps": system.searched_snps,
        "ranked": int(ranked),
        "genes": len(system.genes.ids),
        "factors": system.factors,
        "imputed_genotypes": system.snps.imputed,
        "imputed_expression": system.genes.imputed,
        "genes_without_candidates": int((np.diff(system.snp_ranges) == 0).sum()),
        "eqtls_given": 0 if eqtls is None else len(eqtls),
        "eqtls_usable": sum(map(len, system.eqtls or [])),
        "unconverged_fits": runtime.unconverged,
    }
    if runtime.unconverged:
        warnings.warn(unconverged_warning(runtime.unconverged), RuntimeWarning, stacklevel=4)
    tables = {"nodes": system.node_table(edges), "edges": edges, **study_tables(cohort)}
    if found.candidates is not None:
        tables["candidates"] = system.candidate_table(found.candidates)
    return NetworkResult(run | record(prepared, counts | found.counts), tables)
