"""From a prepared study to a network, by any of the methods."""

import warnings

import numpy as np
import pandas as pd

from causeqtl.analyses.network import likelihood, penalised
from causeqtl.analyses.network.factors import without_factors
from causeqtl.analyses.network.result import NetworkResult, unconverged_warning
from causeqtl.analyses.network.settings import NetworkSettings
from causeqtl.analyses.network.stability import with_stability
from causeqtl.analyses.network.variables import linear_system
from causeqtl.data import positions
from causeqtl.execution.engine import Engine
from causeqtl.results.folder import Run
from causeqtl.results.workspace import Workspace
from causeqtl.stats.placement import genes_on_the_map
from causeqtl.stats.preparation import Prepared

METHODS = {"likelihood": likelihood.likelihood, "ial": penalised.ial, "sml": penalised.sml}


def fit_network(
    prepared: Prepared,
    eqtls: pd.DataFrame | None,
    settings: NetworkSettings,
    run: Run,
    engine: Engine,
    workspace: Workspace,
) -> NetworkResult:
    cohort, runtime, method = prepared.cohort, engine.runtime, METHODS[settings.method]
    sizes = len(cohort.rows), len(prepared.gene_rows), len(prepared.snp_rows)
    if settings.method == "likelihood":
        likelihood.check_size(*sizes)
    else:
        penalised.check_size(settings, *sizes)
    with runtime.stage("Preparing"):
        system = linear_system(prepared, eqtls, settings)
    count = settings.factors if isinstance(settings.factors, int) else None
    system = without_factors(system, count, runtime)
    found = method(system, settings, engine)
    if settings.bootstraps:
        found = with_stability(found, method, system, settings, engine, workspace)
    edges = system.edge_table(found, genes_on_the_map(prepared), settings.cis_window)

    record = prepared.record(
        snps=len(system.snps.ids),
        genes=len(system.genes.ids),
        factors=system.factors,
        imputed_genotypes=system.snps.imputed,
        imputed_expression=system.genes.imputed,
        genes_without_candidates=int((np.diff(system.snp_ranges) == 0).sum()),
        eqtls_given=0 if eqtls is None else len(eqtls),
        eqtls_usable=sum(map(len, system.eqtls or [])),
        unconverged_fits=runtime.unconverged,
    )
    if runtime.unconverged:
        warnings.warn(unconverged_warning(runtime.unconverged), RuntimeWarning, stacklevel=4)
    tables = {
        "nodes": system.node_table(edges),
        "edges": edges,
        "chromosomes": positions.chromosome_spans(cohort.study.markers, cohort.study.genes),
        "dropped": cohort.dropped.table(),
    }
    return NetworkResult(run | record | {"seconds": runtime.seconds}, tables)
