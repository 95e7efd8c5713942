"""The searches that the nPARS paper compares itself with."""

from math import comb

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.analyses.graphs.api import search
from causeqtl.analyses.graphs.result import SearchResult
from causeqtl.analyses.graphs.settings import BaselineSettings
from causeqtl.base.errors import InputError
from causeqtl.base.settings import with_keywords
from causeqtl.cohort.kinship import WHOLE
from causeqtl.cohort.preparation import prepare
from causeqtl.cohort.selection import select
from causeqtl.data.loci import as_dosages
from causeqtl.execution.runtime import Runtime
from causeqtl.results.wording.checks import announce, record
from causeqtl.study import Study
from causeqtl.triplets.data import triplet_data

MOST_SETS = 10_000_000
_BEST_BY_PHI = _core.Reassembly(
    ranking=_core.Ranking(by_phi=True, phi_lambda=0.5, clump=False, proxy_r2=1),
    snp_edges=True,
    top=1,
    networks_per_gene=1,
    max_nodes=5,
    intermediates_only=False,
)


@with_keywords(BaselineSettings)
def baseline(study: Study, settings: BaselineSettings) -> SearchResult:
    """Runs one of the searches that the nPARS paper compares itself with, on a small study.

    Returns:
        A SearchResult with one network.

    Example:
        >>> len(cq.baseline(cq.simulate("npars1").study, "Exh").nodes)
        5
    """
    method, runtime = settings.method, Runtime(settings.threads, settings.progress)
    (prepared,) = prepare(select(study, settings), [study.trait(settings.phenotype)], runtime)
    data = triplet_data(prepared, settings, settings.seed)
    announce(prepared := data.prepared)
    snps, genes = list(range(len(prepared.genome))), list(range(len(prepared.genes)))
    if method == "exh":
        sets = comb(len(snps), 2) * comb(len(genes), 2)
        if not 0 < sets <= MOST_SETS:
            raise InputError(f"Exh takes 1 to {MOST_SETS:,} sets of five nodes, not {sets:,}.")
        with runtime.stage("Fitting every set of five nodes") as stage:
            best = _core.best_of_all_fives(data.core, _BEST_BY_PHI, stage.job())
        if best is None:
            raise InputError("No set of five nodes has enough complete samples.")
        snps, genes = best.snps, best.genes
    elif len(snps) + len(genes) >= (most := _core.most_search_nodes["greedy"]):
        raise InputError(f"Greedy takes at most {most - 1} SNPs and genes together.")

    classes = as_dosages(data.calls.take(np.array(snps, np.intp)))
    _, (expression, traits) = data.measurements.decorrelated(WHOLE, runtime.job())
    columns = [*map(pd.Categorical, classes), *expression[genes], *traits]
    names = [*prepared.genome.ids[snps], *prepared.genes.ids[genes], data.phenotype.label]
    table = pd.DataFrame(dict(zip(names, columns, strict=True)), index=prepared.cohort.samples)
    result = search(
        table,
        "exact" if method == "exh" else "greedy",
        max_nodes=5 if method == "greedye" else None,
        seed=settings.seed,
        threads=settings.threads,
        progress=settings.progress,
    )
    dropped = pd.concat([prepared.cohort.dropped.table(), result.dropped])
    result.run["settings"]["baseline"] = method
    done = {key: record(prepared, {})[key] for key in ("adjustments", "relatedness")}
    return SearchResult(result.run | done, result.tables | {"dropped": dropped})
