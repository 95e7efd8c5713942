"""Every constant that shapes the model's answer, with its origin. docs/model.md has the symbols."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats
from causeqtl.stats.components import GENES_PER_FACTOR, SAMPLES_PER_COMPONENT

CALL = 0.8  # a gene is called above this probability, as is usual for colocalisation
# A feature whose eQTL has a lower LOD is no mediator in any reading.
FAINTEST_EQTL = 2.0
SHORTLIST = 0.9  # the probability that a shortlist holds


@dataclass(frozen=True)
class Priors:
    """The priors are what is believed before a locus is seen, and is not learnt from the study."""

    # ε, the share of loci that act through expression. Chosen on planted loci, where 0.5 ruled out
    # more true mediators.
    through_expression: float = 0.6
    # β, how many innocent genes have the acting variant as an eQTL. It is so high that sharing a
    # variant cannot alone make a mediator: the odds that it gives are ε / ((1 - ε) β), or 3.
    bystanders: float = 0.5
    # μ, the weight of the genes that the annotation lacks, and of each that it cannot place. It is
    # the least with which position alone cannot call a lone gene, as 1 / (1 + μ) is CALL.
    unannotated: float = 0.25
    # κ, a mediator's reliability times the share of the effect that it carries, takes so many even
    # steps up to 1. Each is as probable as it is high, for measurements are made to be reliable.
    reliability_steps: int = 4
    # η: if its eQTL explains r² of a gene, the rest is only noise with probability η r⁴. Chosen on
    # planted loci. With 1, a very strong mediator could not be told from a gene switched off.
    switched_off: float = 0.7
    # σ, the SD of the correlation that some causal genes have with the trait for other reasons,
    # such as a shared pathway; and of a confounder's. Chosen on planted loci.
    loose_correlation: float = 0.4
    # The shares of changed products, and of genes that are switched off, that have such a
    # correlation. Nothing says more than even odds.
    loose_products: float = 0.5
    loose_switched_off: float = 0.5
    # The most components of the genes elsewhere; twenty did no better on planted loci. They need
    # as many genes and samples each as a layer's hidden factors do.
    most_components: int = 10
    genes_per_component: int = GENES_PER_FACTOR
    samples_per_component: int = SAMPLES_PER_COMPONENT
    # A component is no confounder while its χ² with the trait is no more than chance's mean.
    chance_chi_square: float = 1
    faintest_eqtl: float = FAINTEST_EQTL
    # The peers' effects have noise of their own, so only this share of a candidate's is added.
    peer_noise: float = 0.5
    # The points of their grid of densities, with which interpolation is right to about 0.1%.
    points_per_error: float = 10
    # ψ, the share of the components that confound the trait: one of the ten that are looked at.
    confounding: float = 0.1
    # λ, the share that lie within the gene, of the variants whose action its measured expression
    # does not show. The others regulate it in another tissue. Chosen on planted loci.
    within: float = 0.9
    # Those within a gene fall off with the distance from it this many times faster than its near
    # regulatory variants do. Chosen on planted loci.
    steepness_within: float = 3
    # φ, the share of a gene's regulatory variants that lie far from it. Chosen on planted loci.
    far: float = 0.4
    # The weights of a non-coding gene and of a pseudogene or a prediction, against a protein's.
    # Such genes are half of a mammal's GTF, and a few in a hundred of the genes that were proven.
    non_coding: float = 0.1
    pseudogene: float = 0.01
    # The share of a product's weight that does not grow with its coding length, since a deletion or
    # a transposon does not.
    whatever_the_length: float = 0.25
    # θ, the share of changed products whose variant is in the study's list. Of the thirteen genes
    # that are known in a yeast cross, three differ by copy number or by a transposon, and are not.
    listed: float = 0.75
    # A variant that cuts a protein short counts as so many missense variants, of which about a
    # third are found to do harm in scans of all mutations.
    breaking: float = 3
    # The average gene counts as having at least so many changes, so that a lone listed variant
    # among many genes cannot take their whole weight.
    fewest_changes: float = 0.5
    # The share of unknown causes among founders that split them as no listed variant does.
    several_alleles: float = 0.5
    # How many independent traits a crowd of targets is worth. Chosen on yeast's hotspots and on
    # simulated systems. With more, the neighbours of a cause get called.
    crowd_worth: float = 1.25
    # A target counts by this power of its overlap with the trait, which makes that a probability.
    overlap_power: float = 2
    # Targets count in full if this share of their effect is left once the trait is held fixed, and
    # below it by this power. Chosen on those data, and on planted traits that a module responds to.
    independent_share: float = 0.5
    independence_power: float = 4

    @property
    def kappas(self) -> Floats:
        """Gives the values of κ, of which the first is 0."""
        return np.linspace(0, 1, self.reliability_steps + 1)

    @property
    def kappa_shares(self) -> Floats:
        """Gives the probability of each κ but the first, for a gene that is not switched off."""
        return np.asarray(self.kappas[1:] / self.kappas.sum())

    @property
    def needed_kappas(self) -> Floats:
        """Gives the κ by which each limits a weak eQTL.

        A gene that is switched off needs an eQTL too: as much of one as half a step of κ does.
        """
        return np.asarray(np.maximum(self.kappas, self.kappas[1] / 2))


@dataclass(frozen=True)
class SummaryPriors:
    """These further priors serve where a trait and the genes are split into signals."""

    # The odds of one more signal in a region, of the trait or of a gene. Chosen on planted loci.
    further_signal: float = 0.3
    # The SD of a signal's z-score, or else two thirds of the region's highest: a locus that passes
    # has at least 5.5, and most have under 20.
    trait_sd: float = 12
    # The SD of an eQTL's correlation with its gene: 300 samples find those from about this size.
    eqtl_sd: float = 0.25
    # The χ² at which an eQTL is half as likely to make a locus as a strong one: LOD 4.3, about the
    # least that is found.
    weak_eqtl: float = 20
    # The SDs by which an eQTL's strength differs where the gene acts: hardly, or by a third.
    tissues: tuple[float, ...] = (0.05, 0.35)
    # The shares of loci with a mediator, for each of those; with an eQTL's variant that acts
    # directly; and with neither. About half of human loci share a variant with some eQTL (GTEx
    # 2020). They are learnt from the loci, among which these count as `worth` more.
    kinds: tuple[float, ...] = (0.18, 0.18, 0.14, 0.5)
    worth: float = 10
    # The most odds of a mediator against a direct effect. One shared variant fits the first up to
    # a third better, so with this it stays below a call. Chosen on planted loci.
    one_variant_odds: float = 2.5
    # How often a further eQTL of a gene also acts directly, if one does, as where it shares its
    # enhancers with the true gene. Chosen on planted loci.
    shared_again: float = 0.1
    # Errors of imputation and untyped variants move a GWAS's z-scores in proportion to their size,
    # by this variance for each unit of χ². Chosen on planted loci.
    blur: float = 0.001


PRIORS = Priors()
SUMMARY = SummaryPriors()


@cache
def core_priors() -> _core.Priors:
    """Gives the priors as the core takes them."""
    return _core.Priors(PRIORS)
