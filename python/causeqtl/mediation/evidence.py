"""From the samples at a locus to the few numbers that the model judges each gene by.

The symbols are those of docs/model.md: at a variant, `a` and `b` are its effects on a gene and on
the trait, and `z` is the correlation of the two that is left.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mediation.background import (
    UNKNOWN,
    Background,
    GenesElsewhere,
    confounding_shares,
    direct_correlations,
)
from causeqtl.mediation.likelihoods import LEAST_RESIDUAL, effect_size, log_likelihood
from causeqtl.mediation.mixtures import fisher
from causeqtl.stats.design import pseudo_inverse, unit_rows
from causeqtl.stats.residuals import Residuals
from causeqtl.stats.scan import products

ACTING_VARIANTS = 60  # the likeliest are summed over, with each gene's own likeliest


class Samples(NamedTuple):
    """The variants, trait and genes on one set of samples are adjusted, and of unit length."""

    variants: Floats  # (variants, rank, samples); each variant's rows are orthonormal
    trait: Floats  # empty if these samples lack it
    genes: Floats  # (the candidates' features, samples), or no rows
    reference: Residuals  # of the layer's reference features, or of none
    degrees_of_freedom: int

    def on_no_samples(self) -> "Samples":
        reference = Residuals.of(self.reference.rows[:, :0])
        return Samples(self.variants[..., :0], np.empty(0), self.genes[:, :0], reference, 0)

    def gene_effects(self, variants: Indices | slice = slice(None)) -> Floats:
        """Gives the correlations of the genes with these variants, as (genes, variants, rank)."""
        return products(self.variants[variants], self.genes).transpose(2, 0, 1)


@dataclass(frozen=True)
class LocusData:
    """One layer's data at a locus lie on three sets of samples, which as a rule are the same."""

    with_trait: Samples
    with_genes: Samples
    with_both: Samples  # there may be none
    unseen: Floats  # the share of each variant's genotypic variance that its dosages do not show
    rows: Indices  # the candidates' features, in their layer
    reference_rows: Indices  # the features that may show how an innocent one behaves
    elsewhere: Mask  # the layer's features that are not known to lie at the locus
    ceilings: Floats  # C, by candidate: the share of its residual that the trait's samples have too
    # (variants, samples with genes): what each would do to the trait, if that is not known there.
    patterns: Floats | None = None

    def genes_elsewhere(self, samples: Samples, variant: int) -> GenesElsewhere:
        among = self.elsewhere[self.reference_rows]
        basis = samples.variants[variant]
        return GenesElsewhere.of(samples.reference, among, basis, samples.degrees_of_freedom)


@dataclass(frozen=True)
class Evidence:
    """The evidence is all that the model sees. Arrays are (candidates, acting), unless stated."""

    gene_samples: int  # as degrees of freedom, like the next two
    trait_samples: int
    shared_samples: int
    rank: int
    rows: Indices  # the measured candidates, among the layer's features
    background: Background
    gene_fits: Floats  # (candidates, variants): the log likelihood of a gene if its eQTL is there
    sizes: Floats  # (candidates, variants): the size of that eQTL
    acting: Indices  # the variants that may well be the acting one
    b: Floats  # (acting,); it is positive, which orients the others
    a: Floats
    across: Floats  # for founders, the size of the gene's effects that differ from the trait's
    z: Floats
    best_z: Floats  # (candidates,): z at the trait's best variant
    direct_gene: Floats  # the SD of the gene's direct part, over that of its residual
    direct_trait: Floats  # (acting,): the same for the trait
    unseen: Floats  # (acting,): τ
    ceilings: Floats  # (candidates, 1)
    trait_loadings: Floats  # (components,): y, the correlations of the trait's residual with them
    gene_loadings: Floats  # (candidates, components): x, those of the genes' residuals


def summarise(data: LocusData, log_likelihoods: Floats, log_regulatory: Floats) -> Evidence:
    """Measures the candidates, given the trait's log L, and log π as (candidates, variants)."""
    best = int(log_likelihoods.round(9).argmax())
    trait_effects = data.with_trait.variants @ data.with_trait.trait
    if data.patterns is None:
        patterns = unit_rows(trait_effects)
    else:
        patterns = unit_rows(np.einsum("vkn,vn->vk", data.with_genes.variants, data.patterns))

    elsewhere = data.genes_elsewhere(data.with_genes, best)
    on_shared = elsewhere
    if data.with_both is not data.with_genes:
        on_shared = data.genes_elsewhere(data.with_both, best)
    residuals = _residuals(data.with_both, best)
    loadings = residuals @ on_shared.components.T
    removed = confounding_shares(loadings[0], data.with_both.degrees_of_freedom)
    background = Background.of(
        rows=data.reference_rows[elsewhere.among],
        a=elsewhere.effects @ patterns[best],
        z=direct_correlations(on_shared, residuals[0], removed),
        noise=_noise_of_z(data.with_both, removed),
    )

    gene_fits = _gene_fits(data.with_genes, elsewhere.components)
    acting = _acting_variants(log_likelihoods, gene_fits + log_regulatory)

    gene_effects = data.with_genes.gene_effects()
    explained = (gene_effects**2).sum(axis=2)
    genes_left = np.maximum(1 - explained[:, acting], LEAST_RESIDUAL)
    along_pattern = (gene_effects[:, acting] * patterns[acting]).sum(axis=2)
    across_pattern = np.maximum(explained[:, acting] - along_pattern**2, 0)
    confounders = np.sqrt(removed)[:, np.newaxis] * on_shared.components
    z, direct_gene, direct_trait = _direct_parts(data.with_both, acting, confounders)
    return Evidence(
        gene_samples=data.with_genes.degrees_of_freedom,
        trait_samples=data.with_trait.degrees_of_freedom,
        shared_samples=data.with_both.degrees_of_freedom,
        rank=max(int(data.with_genes.variants[best].any(axis=1).sum()), 1),
        rows=data.rows,
        background=background,
        gene_fits=gene_fits,
        sizes=effect_size(explained),
        acting=acting,
        b=effect_size((trait_effects[acting] ** 2).sum(axis=1)),
        a=along_pattern / np.sqrt(genes_left),
        across=np.sqrt(across_pattern / genes_left),
        z=z,
        best_z=z[:, acting.searchsorted(best)],
        direct_gene=direct_gene,
        direct_trait=direct_trait,
        unseen=data.unseen[acting],
        ceilings=data.ceilings[:, np.newaxis],
        trait_loadings=loadings[0],
        gene_loadings=loadings[1:],
    )


def _residuals(samples: Samples, variant: int) -> Floats:
    """Gives the unit residuals of the trait and then of the genes, beyond a variant."""
    rows = np.vstack([samples.trait, samples.genes])
    basis = samples.variants[variant]
    return unit_rows(rows - rows @ basis.T @ basis)


def _noise_of_z(samples: Samples, removed: Floats) -> float:
    """Gives Fisher's variance of a partial correlation. Too few samples for it show nothing."""
    spare = samples.degrees_of_freedom - samples.variants.shape[1] - 2 - removed.sum()
    return float(1 / spare) if spare > 0 else UNKNOWN


def _gene_fits(samples: Samples, components: Floats) -> Floats:
    """Gives the log likelihoods of (genes, variants), with the components held fixed.

    Hidden factors are noise to an eQTL, so its place is told better without them.
    """
    genes = unit_rows(samples.genes - samples.genes @ components.T @ components)
    slopes = products(samples.variants, genes)
    loadings = products(samples.variants, components)
    squares = samples.variants @ samples.variants.transpose(0, 2, 1)
    inverse = pseudo_inverse(squares - loadings @ loadings.transpose(0, 2, 1), 1e-10)
    explained = (slopes * (inverse @ slopes)).sum(axis=1).T
    return log_likelihood(explained, samples.degrees_of_freedom - len(components))


def _acting_variants(of_trait: Floats, of_genes: Floats) -> Indices:
    """Lists the likeliest variants for the trait, and the likeliest for it and each gene."""
    count = min(ACTING_VARIANTS, np.isfinite(of_trait).sum())
    likeliest = np.argsort(-of_trait.round(9), kind="stable")[:count]
    return np.union1d(likeliest, (of_trait + of_genes).round(9).argmax(axis=1))


def _direct_parts(
    samples: Samples, acting: Indices, confounders: Floats
) -> tuple[Floats, Floats, Floats]:
    """Gives z, and the SDs of the genes' and the trait's direct parts over their residuals' SDs.

    A direct part is what the variant and the confounders leave. Those are the components, scaled so
    that the squares of their loadings are the variances removed.
    """
    bases = samples.variants[acting]
    on_trait = bases @ samples.trait
    on_genes = samples.gene_effects(acting)
    trait_left = np.maximum(1 - (on_trait**2).sum(axis=1), 1e-9)
    genes_left = np.maximum(1 - (on_genes**2).sum(axis=2), 1e-9)

    on_confounders = bases @ confounders.T
    trait_loadings = confounders @ samples.trait - np.einsum("vk,vkp->vp", on_trait, on_confounders)
    by_the_variant = np.einsum("cvk,vkp->cvp", on_genes, on_confounders)
    gene_loadings = (samples.genes @ confounders.T)[:, np.newaxis] - by_the_variant
    trait_variances = np.maximum(trait_left - (trait_loadings**2).sum(axis=1), 1e-12)
    gene_variances = np.maximum(genes_left - (gene_loadings**2).sum(axis=2), 1e-12)

    covariances = (samples.genes @ samples.trait)[:, np.newaxis] - (on_genes * on_trait).sum(axis=2)
    covariances -= (gene_loadings * trait_loadings).sum(axis=2)
    z = fisher(covariances / np.sqrt(gene_variances * trait_variances))
    return z, np.sqrt(gene_variances / genes_left), np.sqrt(trait_variances / trait_left)
