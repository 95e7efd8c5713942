"""The preparation of a study that has only summary statistics: its map, and no samples."""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.panel import Panel
from causeqtl.cohort.preparation import Prepared
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.selection import Selection
from causeqtl.data.layers import Layer
from causeqtl.data.loci import MISSING_CALL
from causeqtl.execution.runtime import Runtime
from causeqtl.stats.design import Design
from causeqtl.stats.relatives.replicates import Replicates


def prepare_without_samples(selection: Selection, runtime: Runtime) -> Prepared:
    """Keeps all of the study's SNPs, since there are no genotypes to filter them by."""
    study = selection.study
    none: Indices = np.empty(0, np.intp)
    no_values = np.empty((0, 0))
    cohort = Cohort(
        study=study,
        rows=none,
        design=Design(no_values, none),
        covariates={},
        categories={},
        panel=Panel(no_values, none, none),
        confounded_snps=none,
        dropped=study.start_dropped(),
        events=[],
        runtime=runtime,
        genotypes=none,
        phenotyped=Replicates(none, none),
        profiled=Replicates(none, none),
        own_covariates=pd.DataFrame(),
    )
    count = len(study.snps)
    genome = Genome(cohort, np.arange(count), np.full(count, MISSING_CALL, np.int8), None)
    no_layer = Layer(study.gene_ids, none, no_values, np.empty(0))
    return Prepared(selection, genome, no_layer, [], no_layer, none, np.zeros(0, bool))
