"""Which genes and SNPs an analysis can use. What fails is recorded in the cohort's `dropped`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.base.arrays import Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.base.limits import require_table_memory
from causeqtl.data import positions
from causeqtl.data.loci import blocks
from causeqtl.stats.cohort import Cohort
from causeqtl.stats.design import varies


def usable_genes(cohort: Cohort, genes: Indices, max_missing: float) -> Indices:
    """Those of `genes` that pass the filters, in order of ID."""
    require_table_memory("The expression", len(genes), len(cohort.rows))
    values = cohort.study.expression_values[np.ix_(genes, cohort.rows)]
    failures = {
        f"missing in over {max_missing:g} of samples": np.isnan(values).mean(1) > max_missing,
        "constant": ~varies(values),
        "determined by the covariates": cohort.design.explains(values, cohort.runtime.job()),
    }
    return _kept(cohort, "gene", cohort.study.gene_ids, genes, failures)


def usable_snps(cohort: Cohort, snps: Indices, max_missing: float, min_maf: float) -> Indices:
    """Those of `snps` that pass the filters, in order of ID."""
    samples = len(cohort.rows)
    counts = np.concatenate(
        [
            _core.count_calls(cohort.study.loci.calls(snps[block], cohort.rows))
            for block in blocks(len(snps), samples)
        ]
    )
    called = counts.sum(axis=1)
    minor = counts[:, 1] + 2 * np.minimum(counts[:, 0], counts[:, 2])
    failures = {
        f"missing in over {max_missing:g} of samples": (samples - called) / samples > max_missing,
        "monomorphic": counts.max(axis=1) == called,
        f"minor allele frequency below {min_maf:g}": minor / np.maximum(2 * called, 1) < min_maf,
    }
    return _kept(cohort, "snp", cohort.study.snps, snps, failures)


def placed_snps(cohort: Cohort, snps: Indices) -> Indices:
    """Those of `snps` that have a position, in genome order."""
    study = cohort.study
    unplaced = {"without a position": ~positions.is_placed(study.markers.iloc[snps])}
    kept = _kept(cohort, "snp", study.snps, snps, unplaced)
    return kept[positions.genome_order(study.markers.iloc[kept])]


def _kept(
    cohort: Cohort, kind: str, ids: pd.Index, rows: Indices, failures: Mapping[str, Mask]
) -> Indices:
    kept = rows[cohort.dropped.filter(kind, ids[rows], failures)]
    if len(kept) == 0:
        noun = "SNP" if kind == "snp" else kind
        raise InputError(f"No {noun} is left to analyse: {cohort.dropped.describe(kind)}.")
    return kept[np.argsort(ids[kept].to_numpy(), kind="stable")]
