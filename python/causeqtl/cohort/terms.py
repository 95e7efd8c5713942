"""The terms that a cohort's loci get beyond their dosages: dominance, and interactions."""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.base.limits import FEWEST_SAMPLES
from causeqtl.cohort import events
from causeqtl.cohort.covariates import terms_of
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.selection import Selection
from causeqtl.cohort.settings import LocusTerms
from causeqtl.data.coding import Terms
from causeqtl.data.covariates import categories_of
from causeqtl.formats.samples.matching import require_samples

# Markers have three genotypes if the rarest has this share of the samples, on average. People have
# 0.05; the residual heterozygotes and the miscalls of inbred lines make up less than this.
THREE_GENOTYPES = 0.02
SAMPLES_PER_TERM = 3


def locus_terms(selection: Selection, covariates: pd.DataFrame, cohort: Cohort) -> Terms:
    """Gives the terms that were asked for. `covariates` has all of the study's samples."""
    settings = selection.settings
    if not isinstance(settings, LocusTerms):
        return Terms()
    modifiers = {name: _modifier(name, covariates, cohort) for name in selection.interactions}
    dominance = settings.dominance
    if dominance and _lacks_a_genotype(cohort.panel.dosages):
        dominance = False
        cohort.events.append(events.NoDominance())
    terms = Terms(dominance, modifiers)
    if terms:
        rank = terms.coding(cohort.study.loci.coding).rank
        needed = FEWEST_SAMPLES + cohort.design.terms + SAMPLES_PER_TERM * rank
        require_samples(len(cohort.rows), f"must carry {rank} terms at each locus", needed)
    return terms


def _modifier(name: str, covariates: pd.DataFrame, cohort: Cohort) -> Floats:
    """Codes an interacting covariate as (terms, all samples), standardised on the cohort."""
    in_cohort = covariates[name].iloc[cohort.rows]
    if in_cohort.nunique() < 2:
        raise InputError(
            f"interactions names {name!r}, but all samples have {in_cohort.iloc[0]!r}."
        )
    terms = terms_of(covariates[name], categories_of(in_cohort))
    cohort_terms = terms[:, cohort.rows]
    means = cohort_terms.mean(axis=1, keepdims=True)
    deviations = cohort_terms.std(axis=1, keepdims=True)
    return np.asarray(np.nan_to_num((terms - means) / deviations))


def _lacks_a_genotype(dosages: Floats) -> bool:
    """Says whether these (SNPs, samples) have only two genotypes, as inbred lines do."""
    if len(dosages) == 0:
        return False
    calls = np.rint(dosages)
    rarest_shares = np.min([(calls == call).mean(axis=1) for call in range(3)], axis=0)
    return bool(rarest_shares.mean() <= THREE_GENOTYPES)
