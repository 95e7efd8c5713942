"""From the samples at a locus to the few numbers that the model judges each gene by.

The symbols are those of docs/model.md: at a variant, `a` and `b` are its effects on a gene and on
the trait, and `z` is the correlation of the two that is left.
"""

from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.mediation.mixtures import CORRELATION_SDS, EFFECT_SDS, Mixture, fisher, normal
from causeqtl.stats.components import components_above_noise
from causeqtl.stats.design import unit_rows
from causeqtl.stats.uncertainty import wrong_call_cost

MOST_COMPONENTS, GENES_PER_COMPONENT = 10, 20  # twenty components did no better on planted loci
ACTING_VARIANTS = 60  # the likeliest are summed over, with each gene's own likeliest
TAGGED_VARIANTS = 50  # these show how well the markers tag a variant that is not among them
UNSEEN_SHARES = np.array([0, 0.05, 0.15, 0.3, 0.6])  # a variant tagged as the last goes unnoticed


@dataclass(frozen=True)
class LocusData:
    """These are the variants, trait and genes at one locus: adjusted, and of unit length."""

    variants: Floats  # (variants, rank, samples); each variant's rows are orthonormal
    unseen: Floats  # the share of each variant's genotypic variance that its dosages do not show
    linked: Mask  # the variants that can be the trait's
    trait: Floats
    genes: Floats  # (genes, samples), all that were measured
    elsewhere: Mask  # the genes that are not known to lie at the locus
    degrees_of_freedom: int


@dataclass(frozen=True)
class Background:
    """The background is what the genes elsewhere show of how an innocent gene behaves here."""

    rows: Indices  # which genes those are
    a: Floats
    z: Floats
    correlations: Mixture  # the distribution of z, but for its noise
    noise: float  # the variance of that noise

    def density(self, z: Floats, spread: Floats | float = 0) -> Floats:
        """Gives f, the density of an innocent gene's z, with a further variance if one is given."""
        return self.correlations.density(z, self.noise + spread)


@dataclass(frozen=True)
class Evidence:
    """The evidence is all that the model sees. Arrays are (candidates, acting), unless stated."""

    samples: int  # as degrees of freedom
    rank: int
    rows: Indices  # the measured candidates, among the genes
    background: Background
    trait_fits: Floats  # (variants,): the log likelihood of the trait if each one acts
    gene_fits: Floats  # (candidates, variants): that of a gene if its eQTL is there
    sizes: Floats  # (candidates, variants): the size of that eQTL
    acting: Indices  # the variants that may well be the acting one
    b: Floats  # (acting,); it is positive, which orients the others
    a: Floats
    across: Floats  # for founders, the size of the gene's effects that differ from the trait's
    z: Floats
    own_gene: Floats  # the SD of the gene's own part, over that of its residual
    own_trait: Floats  # (acting,): the same for the trait
    unseen: Floats  # (shares, acting): τ, if the acting variant is typed and if it is not
    tagging: Floats  # (shares,): how often an untyped variant would leave each of those unseen
    loadings: Floats  # (1 + candidates, components): the trait's and the genes' correlations
    with_trait: Floats  # (candidates,): the correlation of the own parts, given the best variant
    with_leader: Floats  # (candidates,): the same with the local candidate nearest to the trait


def summarise(data: LocusData, rows: Indices, regulatory: Floats) -> Evidence:
    """Measures the genes in these `rows`, whose eQTLs lie as (candidates, variants) says."""
    samples, genes = data.degrees_of_freedom, data.genes[rows]
    of_trait, of_genes = (
        data.variants @ data.trait,
        np.einsum("vkn,cn->cvk", data.variants, genes, optimize=True),
    )
    lead = data.variants[(data.linked * (of_trait**2).sum(axis=1)).round(12).argmax()]
    background, components, removed = _background(data, lead)

    # Hidden factors are noise to a variant, so its place is told better without them.
    sharp = data.variants - data.variants @ components.T @ components
    responses = unit_rows(
        (both := np.vstack([data.trait, genes])) - both @ components.T @ components
    )
    products = np.einsum("vkn,cn->vkc", sharp, responses, optimize=True)
    inverse = np.linalg.pinv(sharp @ sharp.transpose(0, 2, 1), 1e-10, hermitian=True)
    fits = log_likelihood(
        (products * (inverse @ products)).sum(axis=1).T, samples - len(components)
    )
    trait_fits, gene_fits = np.where(data.linked, fits[0], -np.inf), fits[1:]
    # At a very strong locus, one wrong call must not be able to rule a gene out.
    trait_fits /= max(wrong_call_cost(trait_fits.max() / np.log(10), samples), 1)
    likeliest = np.argsort(-trait_fits.round(9), kind="stable")[
        : min(ACTING_VARIANTS, data.linked.sum())
    ]
    acting = np.union1d(
        likeliest, (trait_fits + gene_fits + np.log(regulatory + 1e-300)).round(9).argmax(axis=1)
    )

    bases, on_trait, on_genes = data.variants[acting], of_trait[acting], of_genes[:, acting]
    trait_left = np.maximum(1 - (on_trait**2).sum(axis=1), 1e-9)
    explained = (of_genes**2).sum(axis=2)
    genes_left = np.maximum(1 - explained[:, acting], 1e-9)
    along = (on_genes * unit_rows(on_trait)).sum(axis=2)
    # The residuals' loadings, scaled so that their squares are the variances that are removed.
    confounders = np.sqrt(removed)[:, np.newaxis] * components
    trait_loadings = confounders @ data.trait - np.einsum(
        "vk,vkp->vp", on_trait, bases @ confounders.T
    )
    gene_loadings = (genes @ confounders.T)[:, np.newaxis] - np.einsum(
        "cvk,vkp->cvp", on_genes, bases @ confounders.T
    )
    own_trait = np.maximum(trait_left - (trait_loadings**2).sum(axis=1), 1e-12)
    own_genes = np.maximum(genes_left - (gene_loadings**2).sum(axis=2), 1e-12)
    shared = (genes @ data.trait)[:, np.newaxis] - (on_genes * on_trait).sum(axis=2)
    shared -= (gene_loadings * trait_loadings).sum(axis=2)

    own = unit_rows(both - both @ lead.T @ lead)
    loadings = own @ components.T
    own = unit_rows(own - (loadings * (1 - np.sqrt(1 - removed))) @ components)
    with_trait = own[1:] @ own[0]
    # A gene that could lie anywhere is seldom the cause, and often follows the trait closely.
    leader = np.lexsort((-np.abs(with_trait), data.elsewhere[rows]))[:1]
    return Evidence(
        samples=samples,
        rank=len(lead),
        rows=rows,
        background=background,
        trait_fits=trait_fits,
        gene_fits=gene_fits,
        sizes=effect_size(explained),
        acting=acting,
        b=effect_size(1 - trait_left),
        a=along / np.sqrt(genes_left),
        across=np.sqrt(np.maximum(explained[:, acting] - along**2, 0) / genes_left),
        z=fisher(shared / np.sqrt(own_genes * own_trait)),
        own_gene=np.sqrt(own_genes / genes_left),
        own_trait=np.sqrt(own_trait / trait_left),
        unseen=1 - np.outer(1 - UNSEEN_SHARES[:-1], 1 - data.unseen[acting]),
        tagging=_tagging(data.variants),
        loadings=loadings,
        with_trait=with_trait,
        with_leader=own[1:] @ own[1 + leader].sum(axis=0),
    )


def log_likelihood(explained: Floats, samples: int) -> Floats:
    """Gives the log likelihood ratio of a regression that explains this share of the variance."""
    return np.asarray(-samples / 2 * np.log1p(-np.minimum(explained, 1 - 1e-9)))


def effect_size(explained: Floats) -> Floats:
    """Gives an effect in residual SDs per SD of genotype, from the share that it explains."""
    return np.sqrt(explained / np.maximum(1 - explained, 1e-9))


def _background(data: LocusData, lead: Floats) -> tuple[Background, Floats, Floats]:
    """Fits the genes elsewhere, given the best variant's (rank, samples).

    It also gives their leading (components, samples), and the share of each that z is freed of.
    """
    genes, samples = data.genes[data.elsewhere], data.degrees_of_freedom
    effects, on_trait = genes @ lead.T, lead @ data.trait
    left = np.sqrt(np.maximum(1 - (effects**2).sum(axis=1), 1e-9))
    genes -= effects @ lead
    genes /= left[:, np.newaxis]
    trait = unit_rows(data.trait - on_trait @ lead)
    components = components_above_noise(
        genes, samples, min(MOST_COMPONENTS, len(genes) // GENES_PER_COMPONENT)
    )
    loadings, of_trait = genes @ components.T, components @ trait
    # A component that the trait follows only by chance is no confounder (James and Stein).
    removed = np.maximum(1 - 1 / np.maximum(samples * of_trait**2, 1e-300), 0)
    variances = (1 - loadings**2 @ removed) * (1 - of_trait**2 @ removed)
    z = fisher(
        (genes @ trait - loadings @ (removed * of_trait)) / np.sqrt(np.maximum(variances, 1e-24))
    )
    noise = 1 / max(samples - len(lead) - 2 - removed.sum(), 2)
    mixture = Mixture.fitted(normal(z[:, np.newaxis], noise + CORRELATION_SDS**2), CORRELATION_SDS)
    a = effects @ unit_rows(on_trait) / left
    return Background(np.flatnonzero(data.elsewhere), a, z, mixture, noise), components, removed


def _tagging(variants: Floats) -> Floats:
    """Says how often a variant would leave each of UNSEEN_SHARES unseen, were it not typed."""
    count, rank, samples = variants.shape
    some = np.unique(np.arange(TAGGED_VARIANTS) * count // TAGGED_VARIANTS)
    products = variants[some].reshape(-1, samples) @ variants.reshape(-1, samples).T
    shared = (products.reshape(len(some), rank, count, rank) ** 2).sum(axis=(1, 3)) / rank
    shared[np.arange(len(some)), some] = 0
    nearest = np.abs(1 - shared.max(axis=1, keepdims=True) - UNSEEN_SHARES).argmin(axis=1)
    return np.asarray(np.bincount(nearest, minlength=len(UNSEEN_SHARES))[:-1] / len(some))


def eqtl_likelihoods(explained: Floats, places: Floats, samples: int, rank: int) -> Floats:
    """Gives the likelihoods of (genes, EFFECT_SDS), up to a factor for each gene.

    `explained` and `places` are (genes, nearby variants): the share of the gene that each variant
    explains, and the probability that its eQTL is there.
    """
    fits, variances = log_likelihood(explained, samples), 1 / samples + EFFECT_SDS[1:] ** 2 / rank
    highest, of_none = fits.max(axis=1, keepdims=True), normal(np.zeros(1), 1 / samples, rank)
    factors = normal(effect_size(explained)[..., np.newaxis], variances, rank) / of_none
    with_eqtl = np.einsum("gv,gvs->gs", places * np.exp(fits - highest), factors)
    return np.hstack([np.exp(-highest), with_eqtl])
