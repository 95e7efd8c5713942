"""How much relatives inflate the evidence of triplets, beyond what shuffles show.

Triplets need hard calls, so the mixed model adjusts the genes and the trait but not the SNPs. Any
likeness that it leaves between relatives then follows the SNPs too, and a shuffle destroys it.
"""

import numpy as np

from causeqtl.base.arrays import Floats, Rows
from causeqtl.cohort.checks.structure import structured_halves
from causeqtl.cohort.kinship import TRIED_SNPS, WHOLE, robust_inflations
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.loci import blocks
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.design import unit_rows

CLOSEST_GENES = 20  # that stand for all which track the trait; enough for a steady median


def triplet_inflations(prepared: Prepared, residuals: Rows) -> Floats:
    """Gives each trait the factor by which its shuffles' evidence is multiplied, of at least 1.

    One false link to a SNP makes a triplet of the trait and a gene that tracks it. So the factor is
    the genomic inflation λ of the trait or, if that is higher, the median λ of such genes.
    """
    genes, traits = residuals
    cohort = prepared.cohort
    kinship = prepared.genome.kinship
    parts = np.setdiff1d(kinship.parts, WHOLE).tolist() if kinship else []
    # Without structure, only real QTLs could raise λ.
    if kinship is None or len(parts) < 2 or structured_halves(cohort.panel) is None:
        return np.ones(len(traits))

    with one_blas_thread():
        rows_by_trait = [np.vstack([trait, _closest_genes(genes, trait)]) for trait in traits]
        chi_squares_by_trait: list[list[Floats]] = [[] for _ in traits]
        for part in parts:
            model = kinship.model(part if kinship.leaves_out else WHOLE)
            tried = evenly(kinship.genotypes[kinship.parts == part], TRIED_SNPS)
            snps = cohort.adjustment.unit(tried)
            for rows, by_part in zip(rows_by_trait, chi_squares_by_trait, strict=True):
                correlations = cohort.adjustment.unit(model.decorrelated(rows)) @ snps.T
                by_part.append(cohort.design.degrees_of_freedom * correlations**2)
    by_trait = map(robust_inflations, chi_squares_by_trait)
    return np.array([max(of_rows[0], np.median(of_rows[1:]), 1) for of_rows in by_trait])


def _closest_genes(genes: Floats, trait: Floats) -> Floats:
    """Picks the (genes, samples) that correlate most with a trait, with zeros in their gaps."""
    products = [unit_rows(np.nan_to_num(genes[block])) @ trait for block in blocks(*genes.shape)]
    closest = np.argsort(-np.abs(np.concatenate(products)), kind="stable")[:CLOSEST_GENES]
    return np.nan_to_num(genes[closest])
