"""The kinship of a cohort: a matrix that was given, or one from its genotypes."""

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.stats.cohort import Cohort
from causeqtl.stats.mixed_model import MixedModel, require_room
from causeqtl.stats.selection import Selection


def find_kinship(selection: Selection, cohort: Cohort, snps: Indices) -> MixedModel | None:
    given, samples = selection.relatedness.kinship, len(cohort.rows)
    if given is not None:
        require_room(samples, samples)
        return MixedModel.of_matrix(given[np.ix_(cohort.rows, cohort.rows)], cohort.design)
    if not selection.computes_kinship:
        return None
    require_room(samples, len(snps))
    dosages = cohort.study.loci.dosages(snps, cohort.rows)
    return MixedModel.of_genotypes(standardised(dosages), cohort.design)


def standardised(rows: Floats) -> Floats:
    """A missing value counts as its row's mean."""
    centred = rows - np.nanmean(rows, axis=1, keepdims=True)
    return np.asarray(np.nan_to_num(centred / np.nanstd(centred, axis=1, keepdims=True)))
