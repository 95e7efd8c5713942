"""The public function `network`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.analyses.network.fit import fit_network
from causeqtl.analyses.network.result import NetworkResult
from causeqtl.analyses.network.settings import MOST_GENES, NetworkSettings
from causeqtl.base.errors import InputError
from causeqtl.base.settings import with_keywords
from causeqtl.cohort.preparation import prepare
from causeqtl.cohort.selection import Selection, select
from causeqtl.formats.lists import read_eqtls
from causeqtl.formats.sources import Source
from causeqtl.results.result import describe_run
from causeqtl.results.workspace import open_run
from causeqtl.study import Study


@with_keywords(NetworkSettings)
def network(study: Study, settings: NetworkSettings) -> NetworkResult:
    """Infers which SNPs and which other genes regulate each gene. It needs no trait.

    Returns:
        A NetworkResult, whose `edges` have a `source`, a `target` and a `weight`.

    Example:
        >>> simulated = cq.simulate("ial", genes=10)
        >>> simulated.score(cq.network(simulated.study).edges).tpr
        1.0
    """
    selection = select(study, settings)
    most = MOST_GENES[settings.method]
    if len(selection.genes) > most:
        raise InputError(
            f"method={settings.method!r} takes at most {most:,} genes, not "
            f"{len(selection.genes):,}. Choose some with genes= (--select-genes)."
        )
    pairs = None
    if settings.eqtls is not None:
        selection, pairs = _with_eqtls(selection, Source("eqtls", settings.eqtls))
    run = describe_run(NetworkResult, settings, selection.provenance)
    with open_run(settings, NetworkResult, {"": run}) as (engine, workspace):
        (prepared,) = prepare(selection, [], engine.runtime)
        result = fit_network(prepared, pairs, settings, run, engine, workspace)
        workspace.save(result)
    return result


def _with_eqtls(selection: Selection, source: Source) -> tuple[Selection, pd.DataFrame]:
    """Reads the given eQTLs, and narrows the selection to their SNPs, however rare those are."""
    study = selection.study
    pairs = read_eqtls(source, study.snps, study.gene_ids)
    selection.provenance.add(source)
    wanted = pairs.loc[pairs["gene"].isin(study.gene_ids[selection.genes]), "snp"]
    snps = np.intersect1d(selection.snps, study.snps.get_indexer(wanted))
    if len(snps) == 0:
        raise InputError(f"{source.name} has no pair among the chosen genes and SNPs.")
    return replace(selection, snps=snps, settings=replace(selection.settings, min_maf=0)), pairs
