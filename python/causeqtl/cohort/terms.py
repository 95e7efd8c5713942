"""The terms that a cohort's loci get beyond their dosages: dominance, and interactions."""

import numpy as np
import pandas as pd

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

# The mean share of a marker's rarest genotype. People have 0.05; the residual heterozygotes and the
# miscalls of inbred lines make up less than this.
THREE_GENOTYPES = 0.02
SAMPLES_PER_TERM = 3


def locus_terms(selection: Selection, covariates: pd.DataFrame, cohort: Cohort) -> Terms:
    """Gives the terms that were asked for. `covariates` has all of the study's samples."""
    if not isinstance(settings := selection.settings, LocusTerms):
        return Terms()
    modifiers = {}
    for name in selection.interactions:
        if (own := covariates[name].iloc[cohort.rows]).nunique() < 2:
            raise InputError(f"interactions names {name!r}, but all samples have {own.iloc[0]!r}.")
        columns = terms_of(covariates[name], categories_of(own))
        seen = columns[:, cohort.rows]
        centre, spread = seen.mean(axis=1, keepdims=True), seen.std(axis=1, keepdims=True)
        modifiers[name] = np.nan_to_num((columns - centre) / spread)
    if dominance := settings.dominance:
        calls = np.rint(cohort.panel.dosages)
        rarest = np.min([(calls == call).mean(axis=1) for call in range(3)], axis=0)
        if not (dominance := bool(not len(rarest) or rarest.mean() > THREE_GENOTYPES)):
            cohort.events.append(events.NoDominance())
    if terms := Terms(dominance, modifiers):
        rank = terms.coding(cohort.study.loci.coding).rank
        needed = FEWEST_SAMPLES + cohort.design.terms + SAMPLES_PER_TERM * rank
        require_samples(len(cohort.rows), f"must carry {rank} terms at each locus", needed)
    return terms
