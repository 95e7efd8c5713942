"""The safeguards that depend on the trait."""

from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.base.errors import counted
from causeqtl.cohort.checks.missing_calls import cautious_fills
from causeqtl.cohort.checks.structure import Halves, ancestry_clusters
from causeqtl.cohort.kinship import Kinship
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.settings import TraitPreparation
from causeqtl.data.loci import MISSING_CALL, blocks
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.shuffles import choose_strata

COPY = 0.9995  # a gene that correlates so with a trait is the same measurement
NEAR_COPY = 0.95
MOST_INFLATION = 1.1


@dataclass(frozen=True)
class TraitChecks:
    strata: Indices
    fills: Calls
    copies: Mask
    near_copies: Mask
    leaves_out: bool  # each scan's own chromosome, of the kinship
    sentences: list[str]

    @property
    def key(self) -> bytes:
        arrays = self.strata, self.fills, self.copies, self.near_copies
        return b"".join(array.tobytes() for array in arrays) + repr(self.sentences).encode()


def check_traits(
    cohort: Cohort,
    settings: TraitPreparation,
    values: Floats,
    genes: int,
    snps: Indices,
    missing: Indices,
    kinship: Kinship | None,
    halves: Halves | None,
) -> list[TraitChecks]:
    """`values` holds that many genes and then the traits; `missing` counts SNPs' lost calls."""
    traits = cohort.residuals(values[genes:])
    loci = cohort.study.loci
    read = loci.stored if settings.takes_dosages else loci.calls
    checked = missing * (settings.check_missing_calls and not loci.founders)
    fills = cautious_fills(lambda rows: read(snps[rows], cohort.rows), checked, traits)
    likeness = np.abs(_correlations(cohort, values[:genes], traits)) * settings.check_genes
    start, within = cohort.design.groups, ["families"] * bool(len(cohort.design.families))
    if (
        settings.stratify
        and halves
        and not within
        and (clusters := ancestry_clusters(halves)).any()
    ):
        start, within = clusters, [f"{clusters.max() + 1} ancestry groups"]

    checks = []
    for trait, fill, alike in zip(traits, fills, likeness, strict=True):
        leaves_out, sentences = _leaving_out(kinship, trait)
        strata, used = choose_strata(start, cohort.categories if settings.stratify else {}, trait)
        if within or used:
            sentences.append(f"Shuffles stay within {', '.join([*within, *used])}.")
        if filled := int((fill != MISSING_CALL).sum()):
            sentences.append(
                f"At {counted(filled, 'SNP')}, calls are missing more at one end of the trait; "
                "they were filled in the way that most weakens the association."
            )
        checks.append(
            TraitChecks(strata, fill, alike > COPY, alike > NEAR_COPY, leaves_out, sentences)
        )
    return checks


def _leaving_out(kinship: Kinship | None, trait: Floats) -> tuple[bool, list[str]]:
    if kinship is None or not kinship.leaves_out:
        return False, []
    sentence = "A scan leaves out its own chromosome."
    if (inflation := kinship.inflation(trait)) <= MOST_INFLATION:
        return True, [sentence]
    if kinship.asked_for:
        remedy = "without the setting kinship, the chromosome stays in and p_fwer holds"
        return True, [f"{sentence} That inflates the tests {inflation:.2f}-fold; {remedy}."]
    return False, ["Scans keep their own chromosome in it: without that, the tests were inflated."]


def _correlations(cohort: Cohort, genes: Floats, traits: Floats) -> Floats:
    """By trait and gene, where the gene is present."""
    correlations = np.empty((len(traits), len(genes)))
    for block in blocks(*genes.shape):
        residuals = cohort.residuals(genes[block])
        gaps = np.flatnonzero(np.isnan(residuals.sum(axis=1)))
        present, residuals[gaps] = ~np.isnan(residuals[gaps]), np.nan_to_num(residuals[gaps])
        with one_blas_thread():
            lengths = np.outer((traits**2).sum(axis=1), np.ones(len(residuals)))
            lengths[:, gaps] = traits**2 @ present.T
            lengths *= np.einsum("gn,gn->g", residuals, residuals)
            correlations[:, block] = traits @ residuals.T / np.sqrt(np.maximum(lengths, 1e-300))
    return correlations
