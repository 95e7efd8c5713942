"""The searches that the nPARS paper compares itself with."""

from math import comb

import pandas as pd

from causeqtl import _core, checks
from causeqtl.errors import InputError
from causeqtl.inputs.genotypes.store import as_dosages
from causeqtl.inputs.relatives import Relatives
from causeqtl.runtime import Runtime
from causeqtl.searching import SearchResult, search
from causeqtl.study import Study, require_study
from causeqtl.triplets.prepare import prepare
from causeqtl.triplets.settings import Settings

MOST_SETS = 10_000_000


def baseline(
    study: Study,
    method: str,
    phenotype: str | None = None,
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
) -> SearchResult:
    """One of the nPARS paper's baselines, on the data as that paper prepares them.

    Args:
        study: The data.
        method: Exh (the best network by phi, of every two SNPs with every two genes), Greedy (hill
            climbing on all variables, with ten restarts) or GreedyE (which stops at five nodes).
        phenotype: As for `npars`.
        seed: For the restarts.
        threads: By default, every processor available.
        progress: Report on standard error. By default, only on a terminal.
    """
    method = checks.choice("method", str(method).lower(), ("exh", "greedy", "greedye"))
    settings, runtime = Settings.resolve(True), Runtime(threads, progress)
    name, _ = require_study(study).phenotype(phenotype)
    prepared = prepare(study, [name], settings, Relatives(), runtime)
    snps, genes = list(range(len(prepared.snps))), list(range(len(prepared.genes)))
    if method == "exh":
        sets = comb(len(snps), 2) * comb(len(genes), 2)
        if not 0 < sets <= MOST_SETS:
            raise InputError(f"Exh takes 1 to {MOST_SETS:,} sets of five nodes, not {sets:,}.")
        with runtime.stage("Fitting every set of five nodes") as stage:
            best = _core.best_of_all_fives(prepared.core, settings.reassembly(1), stage.job())
        if best is None:
            raise InputError("No set of five nodes has enough complete samples.")
        snps, genes = best.snps, best.genes
    elif len(snps) + len(genes) >= (most := _core.most_search_nodes["greedy"]):
        raise InputError(f"Greedy takes at most {most - 1} SNPs and genes together.")

    classes = [as_dosages(prepared.calls.read(snp, 1))[0] for snp in snps]
    columns = [*map(pd.Categorical, classes), *prepared.residuals[[*genes, -1]]]
    names = [*prepared.snps[snps], *prepared.genes[genes], prepared.phenotype]
    table = pd.DataFrame(dict(zip(names, columns, strict=True)), index=prepared.cohort.samples)
    result = search(
        table,
        "exact" if method == "exh" else "greedy",
        max_nodes=5 if method == "greedye" else None,
        seed=seed,
        threads=threads,
        progress=progress,
    )
    dropped = pd.concat([prepared.cohort.dropped.table(), result.dropped])
    result.run["settings"]["baseline"] = method
    return SearchResult(result.run, result.tables | {"dropped": dropped})
