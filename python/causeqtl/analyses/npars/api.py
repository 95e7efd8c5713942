"""The public functions `npars` and `scan`."""

from typing import Any

import pandas as pd

from causeqtl.analyses.npars.fit import select_triplets
from causeqtl.analyses.npars.result import NparsResult
from causeqtl.analyses.npars.settings import NparsSettings, ScanSettings
from causeqtl.base.settings import with_keywords
from causeqtl.cohort.selection import select
from causeqtl.cohort.unusable import prepare_without_unusable
from causeqtl.execution.engine import Engine
from causeqtl.results.workspace import TraitRuns, Workspace, open_run
from causeqtl.study import Study


@with_keywords(NparsSettings)
def npars(study: Study, settings: NparsSettings) -> NparsResult | Any:
    """Finds small networks of SNPs and genes around a trait.

    It scores every triplet of a SNP, a gene and the trait, gives the best ones genome-wide error
    rates, and joins them into networks.

    Returns:
        An NparsResult, with the tables `triplets`, `networks`, `nodes` and `edges`, and the
        `loci` and `mediators` that `mediate` would give. For a list of phenotypes,
        a dictionary of them.

    Example:
        >>> result = cq.npars(cq.simulate("two_path").study, "D")
        >>> sorted(result.triplets.query("p_fwer <= 0.05 and structure == 'causal'")["gene"])
        ['E1', 'E2']
    """
    selection = select(study, settings)
    plan = TraitRuns(NparsResult, settings, selection)
    results = {}
    with open_run(settings, NparsResult, plan.runs) as (engine, workspace):
        for prepared in prepare_without_unusable(selection, plan.traits, engine.runtime):
            fit = select_triplets(prepared, settings, settings.k1, engine, workspace)
            labels = [plan.label(trait) for trait in prepared.traits]
            if settings.output is not None and settings.permutations:
                fit.reassemble(settings)
                for trait, label in enumerate(labels):
                    workspace.save_unfinished(fit.result(trait, plan.runs[label]), label)
            fit.control_errors(plan.traits, engine, workspace)
            fit.reassemble(settings)
            for trait, label in enumerate(labels):
                results[label] = fit.result(trait, plan.runs[label])
                workspace.save(results[label], label)
            if fit.interrupted:
                break
    return plan.returned(results)


@with_keywords(ScanSettings)
def scan(study: Study, settings: ScanSettings) -> pd.DataFrame:
    """Ranks the triplets of a SNP, a gene and a trait: `npars` without its networks.

    Returns:
        The table `triplets`. It has error rates only if you ask for `permutations`.

    Example:
        >>> sorted(cq.scan(cq.simulate("two_path").study, top=2)["snp"])
        ['L1', 'L2']
    """
    selection = select(study, settings)
    traits = study.traits(settings.phenotype)
    tables: dict[str, pd.DataFrame] = {}
    with Engine.open(settings) as engine:
        for prepared in prepare_without_unusable(selection, traits, engine.runtime):
            fit = select_triplets(prepared, settings, settings.top, engine, Workspace())
            fit.control_errors(traits, engine, Workspace())
            for number, trait in enumerate(prepared.traits):
                tables[trait.name] = fit.triplets(number)
            if fit.interrupted:
                break
    in_order = [tables[trait.name] for trait in traits if trait.name in tables]
    return pd.concat(in_order, ignore_index=True)
