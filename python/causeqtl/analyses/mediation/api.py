"""The public function `mediate`."""

from dataclasses import replace
from typing import Any

from causeqtl.analyses.mediation.fit import map_study
from causeqtl.analyses.mediation.from_gwas import map_gwas, open_gwas
from causeqtl.analyses.mediation.result import MediationResult
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.analyses.mediation.study_result import StudyResult
from causeqtl.analyses.mediation.traits import choose_traits
from causeqtl.base.settings import with_keywords
from causeqtl.cohort.selection import Selection, select
from causeqtl.results.result import Result, describe_run
from causeqtl.results.workspace import open_run
from causeqtl.study import Study


@with_keywords(MediationSettings)
def mediate(study: Study, settings: MediationSettings) -> MediationResult | Any:
    """Finds a trait's loci, and says which gene is behind each, and whether by its expression.

    Returns:
        A MediationResult. `loci` has a row for each locus, with its `best_gene`. `genes` gives each
        candidate its `p_causal`, and marks the shortlist. `mediators` gives each measured one its
        `probability` of acting through expression, a `verdict` and effects. For several
        traits, one result whose tables have a column `trait`, with `loci.q_value`, `shared` and
        `traits`; `results[name]` is one trait's own.

    Example:
        >>> simulated = cq.simulate("two_loci")
        >>> result = cq.mediate(simulated.study, "D")
        >>> len(result.loci), result.mediators.query("probability > 0.8")["gene"].tolist()
        (2, ['E25'])
    """
    # Here the window chooses genes; every SNP is scanned, placed or not.
    selection = select(study, replace(settings, cis_window=None, client=None))
    if settings.gwas is not None:
        return _mediate_gwas(selection, settings)
    chosen = choose_traits(selection, settings)
    names = [trait.name for trait in chosen.traits]
    kind: type[Result] = StudyResult
    phenotype: str | list[str] | None = names if chosen.are_named else None
    if chosen.is_one:
        kind = MediationResult
        phenotype = names[0]
    run = describe_run(kind, settings, selection.provenance, phenotype=phenotype)
    with open_run(settings, kind, {"": run}) as (engine, workspace):
        results = map_study(selection, chosen, settings, run, engine, workspace)
        result = results[names[0]] if chosen.is_one else results
        workspace.save(result)
    return result


def _mediate_gwas(selection: Selection, settings: MediationSettings) -> MediationResult:
    file = open_gwas(selection, settings)
    run = describe_run(MediationResult, settings, selection.provenance, phenotype=file.trait)
    with open_run(settings, MediationResult, {"": run}) as (engine, workspace):
        result = map_gwas(selection, file, settings, run, engine.runtime)
        workspace.save(result)
    return result
