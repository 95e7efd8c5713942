"""From the samples at a locus to the few numbers that the model judges each gene by.

The symbols are those of docs/model.md: at a variant, `a` and `b` are its effects on a gene and on
the trait, and `z` is the correlation of the two that is left.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask, distinct
from causeqtl.mediation.mixtures import CORRELATION_SDS, EFFECT_SDS, Mixture, fisher, normal
from causeqtl.stats.components import GENES_PER_FACTOR
from causeqtl.stats.design import pseudo_inverse, unit_rows
from causeqtl.stats.residuals import Residuals
from causeqtl.stats.scan import products
from causeqtl.stats.uncertainty import wrong_call_cost

MOST_COMPONENTS = 10  # twenty components did no better on planted loci
ACTING_VARIANTS = 60  # the likeliest are summed over, with each gene's own likeliest
TAGGED_VARIANTS = 50  # these show how well the markers tag a variant that is not among them
UNSEEN_SHARES = np.array([0, 0.05, 0.15, 0.3, 0.6])  # a variant tagged as the last goes unnoticed
STEPS_PER_ERROR = 10  # the z of the genes elsewhere is rounded to this part of its standard error
UNKNOWN = 1e6  # the variance of a z that no sample shows


class Samples(NamedTuple):
    """These are the variants, trait and genes on one set of samples: adjusted, of unit length."""

    variants: Floats  # (variants, rank, samples); each variant's rows are orthonormal
    trait: Floats  # empty if these samples lack it
    genes: Floats  # (the candidates' features, samples), or no rows
    others: Residuals  # of the layer's features that LocusData lists, or of none
    degrees_of_freedom: int


@dataclass(frozen=True)
class LocusData:
    """These are one layer's data at a locus. As a rule, its three sets of samples are one."""

    with_trait: Samples
    with_genes: Samples
    with_both: Samples  # there may be none
    unseen: Floats  # the share of each variant's genotypic variance that its dosages do not show
    linked: Mask  # the variants that can be the trait's
    rows: Indices  # the candidates' features, in their layer
    others: Indices  # the features that may show how an innocent one behaves
    elsewhere: Mask  # the layer's features that are not known to lie at the locus
    ceilings: Floats  # C, by candidate: the share of its residual that the trait's samples have too
    # Turns rows of the samples with both into rows of those with the trait, if they differ.
    among_traits: Callable[[Floats], Floats] | None = None
    # (variants, samples with genes): what each would do to the trait
    patterns: Floats | None = None


@dataclass(frozen=True)
class Background:
    """The background is what the genes elsewhere show of how an innocent gene behaves here."""

    rows: Indices  # which genes those are
    a: Floats
    levels: Floats  # the values of z that occur, once it is rounded
    cells: Indices  # each gene's, among those
    correlations: Mixture  # the distribution of z, but for its noise
    noise: float  # the variance of that noise

    @property
    def z(self) -> Floats:
        return self.levels[self.cells]

    def density(self, z: Floats, spread: Floats | float = 0) -> Floats:
        """Gives f, the density of an innocent gene's z, with a further variance if one is given."""
        return self.correlations.density(z, self.noise + spread)


@dataclass(frozen=True)
class Evidence:
    """The evidence is all that the model sees. Arrays are (candidates, acting), unless stated."""

    samples: int  # with the genes, as degrees of freedom
    trait_samples: int
    shared_samples: int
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
    ceilings: Floats  # (candidates, 1)
    loadings: Floats  # (1 + candidates, components): the trait's and the genes' correlations
    with_trait: Floats  # (candidates,): the correlation of the own parts, given the best variant
    with_leader: Floats  # (candidates,): the same with the local candidate nearest to the trait

    @property
    def likelihood(self) -> Floats:
        """Gives the trait's, if each variant acts."""
        return np.asarray(np.exp(self.trait_fits - self.trait_fits.max()))


def summarise(data: LocusData, regulatory: Floats) -> Evidence:
    """Measures the candidates, whose eQTLs lie as (candidates, variants) says."""
    with_trait, with_genes, with_both = data.with_trait, data.with_genes, data.with_both
    of_trait, of_genes = with_trait.variants @ with_trait.trait, _effects(with_genes)
    lead = int((data.linked * (of_trait**2).sum(axis=1)).round(12).argmax())
    patterns = unit_rows(
        of_trait
        if data.patterns is None
        else np.einsum("vkn,vn->vk", with_genes.variants, data.patterns)
    )
    others = _Others.of(data, with_genes, lead)
    shared = others if with_both is with_genes else _Others.of(data, with_both, lead)
    background, removed = _background(data, lead, shared, others.effects @ patterns[lead])

    components = data.among_traits(shared.components) if data.among_traits else shared.components
    if with_trait is with_genes:
        fits = _fits(with_trait, np.vstack([with_trait.trait, with_genes.genes]), components)
    else:
        fits = np.vstack(
            [
                _fits(with_trait, with_trait.trait[np.newaxis], components),
                _fits(with_genes, with_genes.genes, others.components),
            ]
        )
    trait_fits, gene_fits = np.where(data.linked, fits[0], -np.inf), fits[1:]
    # At a very strong locus, one wrong call must not be able to rule a gene out.
    trait_fits /= max(
        wrong_call_cost(trait_fits.max() / np.log(10), with_trait.degrees_of_freedom), 1
    )
    likeliest = np.argsort(-trait_fits.round(9), kind="stable")[
        : min(ACTING_VARIANTS, data.linked.sum())
    ]
    acting = np.union1d(
        likeliest, (trait_fits + gene_fits + np.log(regulatory + 1e-300)).round(9).argmax(axis=1)
    )

    explained = (of_genes**2).sum(axis=2)
    genes_left = np.maximum(1 - explained[:, acting], 1e-9)
    along = (of_genes[:, acting] * patterns[acting]).sum(axis=2)
    z, own_gene, own_trait = _own_parts(
        with_both, acting, np.sqrt(removed)[:, np.newaxis] * shared.components
    )

    own, basis = np.vstack([with_both.trait, with_both.genes]), with_both.variants[lead]
    own = unit_rows(own - own @ basis.T @ basis)
    loadings = own @ shared.components.T
    own = unit_rows(own - (loadings * (1 - np.sqrt(1 - removed))) @ shared.components)
    correlations = own[1:] @ own[0]
    # A gene that could lie anywhere is seldom the cause, and often follows the trait closely.
    leader = np.lexsort((-np.abs(correlations), data.elsewhere[data.rows]))[:1]
    return Evidence(
        samples=with_genes.degrees_of_freedom,
        trait_samples=with_trait.degrees_of_freedom,
        shared_samples=with_both.degrees_of_freedom,
        rank=max(int(with_genes.variants[lead].any(axis=1).sum()), 1),
        rows=data.rows,
        background=background,
        trait_fits=trait_fits,
        gene_fits=gene_fits,
        sizes=effect_size(explained),
        acting=acting,
        b=effect_size((of_trait[acting] ** 2).sum(axis=1)),
        a=along / np.sqrt(genes_left),
        across=np.sqrt(np.maximum(explained[:, acting] - along**2, 0) / genes_left),
        z=z,
        own_gene=own_gene,
        own_trait=own_trait,
        unseen=1 - np.outer(1 - UNSEEN_SHARES[:-1], 1 - data.unseen[acting]),
        tagging=_tagging(with_trait.variants),
        ceilings=data.ceilings[:, np.newaxis],
        loadings=loadings,
        with_trait=correlations,
        with_leader=own[1:] @ own[1 + leader].sum(axis=0),
    )


def _effects(samples: Samples, variants: Indices | slice = slice(None)) -> Floats:
    """Gives the correlations of the candidates with the variants, as (genes, variants, rank)."""
    return products(samples.variants[variants], samples.genes).transpose(2, 0, 1)


def _fits(samples: Samples, responses: Floats, components: Floats) -> Floats:
    """Gives the log likelihoods of (responses, variants), with the components held fixed.

    Hidden factors are noise to a variant, so its place is told better without them.
    """
    responses = unit_rows(responses - responses @ components.T @ components)
    slopes, along = products(samples.variants, responses), products(samples.variants, components)
    squares = samples.variants @ samples.variants.transpose(0, 2, 1)
    inverse = pseudo_inverse(squares - along @ along.transpose(0, 2, 1), 1e-10)
    explained = (slopes * (inverse @ slopes)).sum(axis=1).T
    return log_likelihood(explained, samples.degrees_of_freedom - len(components))


def _own_parts(
    samples: Samples, acting: Indices, confounders: Floats
) -> tuple[Floats, Floats, Floats]:
    """Gives z, and the SDs of the genes' and the trait's own parts over those of their residuals.

    The `confounders` are scaled so that the squares of their loadings are the variances removed.
    """
    bases, genes, trait = samples.variants[acting], samples.genes, samples.trait
    on_trait, on_genes, of_variants = (
        bases @ trait,
        _effects(samples, acting),
        bases @ confounders.T,
    )
    trait_left = np.maximum(1 - (on_trait**2).sum(axis=1), 1e-9)
    genes_left = np.maximum(1 - (on_genes**2).sum(axis=2), 1e-9)
    trait_loadings = confounders @ trait - np.einsum("vk,vkp->vp", on_trait, of_variants)
    gene_loadings = (genes @ confounders.T)[:, np.newaxis] - np.einsum(
        "cvk,vkp->cvp", on_genes, of_variants
    )
    own_trait = np.maximum(trait_left - (trait_loadings**2).sum(axis=1), 1e-12)
    own_genes = np.maximum(genes_left - (gene_loadings**2).sum(axis=2), 1e-12)
    shared = (genes @ trait)[:, np.newaxis] - (on_genes * on_trait).sum(axis=2)
    shared -= (gene_loadings * trait_loadings).sum(axis=2)
    z = fisher(shared / np.sqrt(own_genes * own_trait))
    return z, np.sqrt(own_genes / genes_left), np.sqrt(own_trait / trait_left)


def log_likelihood(explained: Floats, samples: int) -> Floats:
    """Gives the log likelihood ratio of a regression that explains this share of the variance."""
    return np.asarray(-samples / 2 * np.log1p(-np.minimum(explained, 1 - 1e-9)))


def effect_size(explained: Floats) -> Floats:
    """Gives an effect in residual SDs per SD of genotype, from the share that it explains."""
    return np.sqrt(explained / np.maximum(1 - explained, 1e-9))


class _Others(NamedTuple):
    """These are the genes elsewhere on one set of samples, given the best variant."""

    effects: Floats  # (genes, rank), in SDs of their residuals
    residuals: Residuals  # of these genes, and of those that are not `kept`
    kept: Mask
    components: Floats  # (components, samples)

    @classmethod
    def of(cls, data: LocusData, samples: Samples, lead: int) -> "_Others":
        kept, basis = data.elsewhere[data.others], samples.variants[lead]
        residuals = samples.others.beyond(basis)
        effects = residuals.slopes(len(basis))[kept]
        most = min(MOST_COMPONENTS, len(effects) // GENES_PER_FACTOR)
        components = residuals.components(kept, samples.degrees_of_freedom, most)
        return cls(effects, residuals, kept, components)


def _background(
    data: LocusData, lead: int, others: _Others, a: Floats
) -> tuple[Background, Floats]:
    """Fits the z of the genes elsewhere, and gives the share of each component that it lacks."""
    (_, genes, kept, components), (variants, trait, _, _, samples) = others, data.with_both
    trait = unit_rows(trait - variants[lead] @ trait @ variants[lead])
    correlations, of_trait = genes.correlations(np.vstack([trait, components])), components @ trait
    with_trait, loadings = correlations[kept, 0], correlations[kept, 1:]
    # A component that the trait follows only by chance is no confounder (James and Stein).
    removed = np.maximum(1 - 1 / np.maximum(samples * of_trait**2, 1e-300), 0)
    variances = (1 - loadings**2 @ removed) * (1 - of_trait**2 @ removed)
    z = fisher(
        (with_trait - loadings @ (removed * of_trait)) / np.sqrt(np.maximum(variances, 1e-24))
    )
    noise = 1 / max(samples - variants.shape[1] - 2 - removed.sum(), 2) if samples else UNKNOWN
    step = np.sqrt(noise) / STEPS_PER_ERROR
    steps, cells = distinct(np.rint(z / step).astype(np.intp))
    likelihoods = normal(step * steps[:, np.newaxis], noise + CORRELATION_SDS**2)
    mixture = Mixture.fitted(likelihoods, CORRELATION_SDS, np.bincount(cells).astype(float))
    return Background(data.others[kept], a, step * steps, cells, mixture, noise), removed


def _tagging(variants: Floats) -> Floats:
    """Says how often a variant would leave each of UNSEEN_SHARES unseen, were it not typed."""
    count, rank, samples = variants.shape
    some = np.unique(np.arange(TAGGED_VARIANTS) * count // TAGGED_VARIANTS)
    overlaps = variants[some].reshape(-1, samples) @ variants.reshape(-1, samples).T
    shared = (overlaps.reshape(len(some), rank, count, rank) ** 2).sum(axis=(1, 3)) / rank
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
