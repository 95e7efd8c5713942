"""The searches that the nPARS paper compares itself with."""

from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.analyses.graphs.api import search
from causeqtl.analyses.graphs.result import SearchResult
from causeqtl.analyses.graphs.settings import BaselineSettings
from causeqtl.base.errors import InputError
from causeqtl.base.settings import with_keywords
from causeqtl.cohort.kinship import WHOLE
from causeqtl.cohort.selection import select
from causeqtl.cohort.unusable import prepare_without_unusable
from causeqtl.data.loci import as_dosages
from causeqtl.execution.runtime import Runtime
from causeqtl.results.wording.checks import announce, record
from causeqtl.study import Study
from causeqtl.triplets.data import TripletData, triplet_data

MOST_SETS = 10_000_000
_BEST_BY_PHI = _core.Reassembly(
    ranking=_core.Ranking(by_phi=True, phi_lambda=0.5, clump=False, proxy_r2=1),
    snp_edges=True,
    top=1,
    networks_per_gene=1,
    max_nodes=5,
    intermediates_only=False,
)


class _Nodes(NamedTuple):
    """The SNPs and genes that are searched with the trait, by their numbers in the preparation."""

    snps: list[int]
    genes: list[int]


@with_keywords(BaselineSettings)
def baseline(study: Study, settings: BaselineSettings) -> SearchResult:
    """Runs one of the searches that the nPARS paper compares itself with, on a small study.

    Returns:
        A SearchResult with one network.

    Example:
        >>> len(cq.baseline(cq.simulate("npars1").study, "Exh").nodes)
        5
    """
    method = settings.method
    runtime = Runtime(settings.threads, settings.progress)
    (prepared,) = prepare_without_unusable(
        select(study, settings), [study.trait(settings.phenotype)], runtime
    )
    data = triplet_data(prepared, settings, settings.seed)
    prepared = data.prepared
    announce(prepared)
    nodes = _best_five(data, runtime) if method == "exh" else _all_nodes(data)
    result = search(
        _table(data, nodes, runtime),
        "exact" if method == "exh" else "greedy",
        max_nodes=5 if method == "greedye" else None,
        seed=settings.seed,
        threads=settings.threads,
        progress=settings.progress,
    )
    dropped = pd.concat([prepared.cohort.dropped.table(), result.dropped])
    result.run["settings"]["baseline"] = method
    recorded = record(prepared, {})
    preparation = {key: recorded[key] for key in ("adjustments", "relatedness")}
    return SearchResult(result.run | preparation, result.tables | {"dropped": dropped})


def _best_five(data: TripletData, runtime: Runtime) -> _Nodes:
    """Finds the two SNPs and the two genes that make the best network with the trait."""
    sets = comb(len(data.prepared.genome), 2) * comb(len(data.prepared.genes), 2)
    if not 0 < sets <= MOST_SETS:
        raise InputError(f"Exh takes 1 to {MOST_SETS:,} sets of five nodes, not {sets:,}.")
    with runtime.stage("Fitting every set of five nodes") as stage:
        best = _core.best_of_all_fives(data.core, _BEST_BY_PHI, stage.job())
    if best is None:
        raise InputError("No set of five nodes has enough complete samples.")
    return _Nodes(best.snps, best.genes)


def _all_nodes(data: TripletData) -> _Nodes:
    snps = list(range(len(data.prepared.genome)))
    genes = list(range(len(data.prepared.genes)))
    most = _core.most_search_nodes["greedy"] - 1  # the trait is a node too
    if len(snps) + len(genes) > most:
        raise InputError(f"Greedy takes at most {most} SNPs and genes together.")
    return _Nodes(snps, genes)


def _table(data: TripletData, nodes: _Nodes, runtime: Runtime) -> pd.DataFrame:
    """Tabulates the SNPs as categories, and the residuals of the genes and of the trait."""
    prepared = data.prepared
    classes = as_dosages(data.calls.take(np.array(nodes.snps, np.intp)))
    _, residuals = data.measurements.decorrelated(WHOLE, runtime.job())
    expression, traits = residuals
    columns = [*map(pd.Categorical, classes), *expression[nodes.genes], *traits]
    names = [
        *prepared.genome.ids[nodes.snps],
        *prepared.genes.ids[nodes.genes],
        data.phenotype.label,
    ]
    return pd.DataFrame(dict(zip(names, columns, strict=True)), index=prepared.cohort.samples)
