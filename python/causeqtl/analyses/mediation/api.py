"""The public function `mediate`."""

from dataclasses import replace
from typing import Any

from causeqtl.analyses.mediation.fit import mediation_results
from causeqtl.analyses.mediation.result import MediationResult
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.base.settings import with_keywords
from causeqtl.cohort.preparation import prepare
from causeqtl.cohort.selection import select
from causeqtl.results.workspace import TraitRuns, open_run
from causeqtl.study import Study


@with_keywords(MediationSettings)
def mediate(study: Study, settings: MediationSettings) -> MediationResult | Any:
    """Finds a trait's loci, and says which gene is behind each, and whether by its expression.

    Returns:
        A MediationResult. `loci` has a row for each locus, with its `best_gene`. `genes` gives each
        candidate its `p_causal`, and marks the shortlist. `mediators` gives each measured one its
        `probability` of acting through expression, a `verdict` and effects. For a list of
        phenotypes, a dictionary of such results.

    Example:
        >>> simulated = cq.simulate("two_loci")
        >>> result = cq.mediate(simulated.study, "D")
        >>> len(result.loci), result.mediators.query("probability > 0.8")["gene"].tolist()
        (2, ['E25'])
    """
    # Here the window chooses genes; every SNP is scanned, placed or not.
    selection = select(study, replace(settings, cis_window=None))
    plan, results = TraitRuns(MediationResult, settings, selection), {}
    with open_run(settings, MediationResult, plan.runs) as (engine, workspace):
        for prepared in prepare(selection, plan.traits, engine.runtime):
            for label, result in mediation_results(prepared, plan, settings, engine, workspace):
                results[label] = result
                workspace.save(result, label)
    return plan.returned(results)
