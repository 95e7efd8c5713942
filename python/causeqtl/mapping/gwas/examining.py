"""The loci of a GWAS, examined: their candidates, and their part of each table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causeqtl.base.arrays import Columns, Floats
from causeqtl.base.constants import NORMAL_QUANTILE
from causeqtl.cohort.genome import Genome
from causeqtl.data.columns import one_row
from causeqtl.data.genome_map import LINKED
from causeqtl.execution.runtime import Stage
from causeqtl.mapping.candidates import Competitors, competitors
from causeqtl.mapping.coincidences import coincidences
from causeqtl.mapping.examining import ExaminedLocus
from causeqtl.mapping.figure_tables import TraitCurve, curve_table, feature_curves, shown_features
from causeqtl.mapping.genes import (
    best_of,
    credible_table,
    crowd_columns,
    gene_effects,
    gene_table,
    mediator_table,
    place_columns,
)
from causeqtl.mapping.gwas.eqtls import PublishedEqtls
from causeqtl.mapping.gwas.harmonising import Gwas
from causeqtl.mapping.gwas.matching import SIGNIFICANT
from causeqtl.mapping.gwas.regions import GwasLocus
from causeqtl.mapping.gwas.tissues import Tissue
from causeqtl.mapping.intervals import locate
from causeqtl.mapping.judging import judge_locus
from causeqtl.mapping.locus import Locus, Peak
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.sequence import ListedVariants
from causeqtl.mapping.sides import LayerSides
from causeqtl.mapping.variant_tables import variant_tables
from causeqtl.mapping.weighing import WeighedLocus, log_trusts
from causeqtl.mediation.kinds import Coincidences, learnt_kinds
from causeqtl.mediation.pairing import as_far_as_trusted
from causeqtl.mediation.position import by_position
from causeqtl.stats.effects import ratio_intervals
from causeqtl.stats.scan import PER_LOD

TESTS = 1e6  # the independent ones of a human genome, from which 5e-8 comes (Pe'er et al. 2008)
UNCOVERED = "whose eQTL statistics lack the variants of a locus"


def examine_all(
    genome: Genome,
    pool: GenePool,
    gwas: Gwas,
    loci: list[GwasLocus],
    tissues: Sequence[Tissue],
    are_named: bool,
    stage: Stage,
) -> tuple[list[ExaminedLocus], Floats]:
    """Examines a GWAS's loci. It also gives the share of each kind of locus, which they teach."""
    compared: list[ComparedLocus] = []
    for signals in loci:
        compared.append(ComparedLocus.of(genome, pool, signals, tissues, are_named))
        stage.report(len(compared) / len(loci))
    uncovered = {feature for locus in compared for feature in locus.published.uncovered}
    genome.cohort.dropped.add("gene", sorted(uncovered), UNCOVERED)
    kinds = learnt_kinds(
        [locus.coincidences for locus in compared], [locus.locus.probability for locus in compared]
    )
    return [locus.examined(genome, pool, gwas, kinds) for locus in compared], kinds


def gwas_locus(genome: Genome, signals: GwasLocus, is_named: bool) -> Locus:
    """Makes the locus of some signals. Its interval spans all, and its credible set is the first's.

    A locus that the user named may not exist, and one that passed genome-wide surely does.
    """
    focal = [signals.trait.signals[number] for number in signals.trait.focal]
    locations = []
    for signal, correlations in zip(focal, signals.correlations, strict=True):
        lead = int(signals.variants[np.abs(correlations).argmax()])
        is_linked = correlations**2 >= LINKED
        lods = signal.squares[is_linked] / PER_LOD
        locations.append(locate(genome, lead, signals.variants[is_linked], lods))
    ends = [end for location in locations for end in location.span]
    ends.append(genome.map.positions[signals.lead])
    return Locus(
        lead=signals.lead,
        location=locations[0]._replace(span=(min(ends), max(ends))),
        variants=signals.variants,
        log_likelihoods=signals.trait.log_places,
        probability=focal[0].exists if is_named else 1.0,
    )


@dataclass(frozen=True)
class ComparedLocus:
    """A compared locus has all its evidence, and waits for the priors that all loci teach."""

    signals: GwasLocus
    locus: Locus
    rivals: Competitors
    published: PublishedEqtls
    coincidences: Coincidences
    log_trusts: Floats  # of each of the candidates' features

    @classmethod
    def of(
        cls,
        genome: Genome,
        pool: GenePool,
        signals: GwasLocus,
        tissues: Sequence[Tissue],
        is_named: bool,
    ) -> "ComparedLocus":
        locus = gwas_locus(genome, signals, is_named)
        left_out = genome.left_out(locus.lead)
        layers = [LayerSides.without_trait(features, left_out) for features in pool.layers]
        rivals = competitors(genome, pool, locus, layers, ListedVariants.at(genome, pool, locus))
        published = PublishedEqtls.at(signals, rivals.genes, tissues)
        if tissues:
            rivals = published.among(rivals)
            compared = published.coincidences(genome, rivals)
        else:
            compared = coincidences(signals.trait, locus.variants, rivals)
        of_locus = Coincidences(rivals.candidates, compared)
        return cls(signals, locus, _unread(rivals), published, of_locus, log_trusts(locus, rivals))

    def examined(self, genome: Genome, pool: GenePool, gwas: Gwas, kinds: Floats) -> ExaminedLocus:
        locus = self.locus
        position = by_position(self.rivals.candidates, locus.log_likelihoods)
        expression = as_far_as_trusted(self.coincidences.evidence(position, kinds), self.log_trusts)
        judged = judge_locus(WeighedLocus(locus, _unread(self.rivals), position, expression), pool)

        genes = gene_table(pool, judged)
        if self.published.tissues:
            mediators = self.published.mediator_table(genome, pool, judged)
            of_genes = self.published.curves(genes, mediators)
        else:
            mediators = mediator_table(genome, pool, judged)
            mediators |= gene_effects(judged, mediators, trait=None)
            of_genes = feature_curves(shown_features(judged, genes, mediators), locus.variants)
        mediators |= _effects_on_trait(gwas, mediators)
        # A locus may have several signals, so an eQTL is rated where it would meet one.
        eqtl_lods = np.array([feature.lod for feature in self.coincidences.features])
        mediators["lod_eqtl"] = eqtl_lods[mediators["feature"]]

        peak = self._peak(gwas)
        row = place_columns(genome, peak, locus.location) | best_of(genes) | crowd_columns(judged)
        row |= {
            "lod": gwas.z[locus.lead] ** 2 / PER_LOD,
            "lod_tested": peak.lod,
            "local": False,
            "effect": gwas.effects[locus.lead],
            "standard_error": gwas.errors[locus.lead],
        }
        lods = gwas.z[locus.variants] ** 2 / PER_LOD
        curve = TraitCurve(locus.variants, lods, lods)
        tables = {
            "loci": one_row(row),
            "genes": genes,
            "mediators": mediators,
            "credible_sets": credible_table(genome, locus.location),
            "curves": curve_table(genome, locus.lead, curve, of_genes),
        }
        return ExaminedLocus(peak, tables | variant_tables(pool, judged, genes, lods))

    def _peak(self, gwas: Gwas) -> Peak:
        """Tests the lead by its own χ² if that passes and the region has no other locus."""
        from scipy.special import chdtrc

        lead = self.locus.lead
        is_only_locus = len(self.signals.trait.signals) == len(self.signals.trait.focal)
        if is_only_locus and abs(gwas.z[lead]) > SIGNIFICANT:
            chi_square = gwas.z[lead] ** 2
        else:
            chi_square = self.signals.square
        # A p-value too small for a float is reported as the smallest that there is, and not as 0.
        p_fwer = np.clip(TESTS * chdtrc(1, chi_square), np.finfo(float).tiny, 1)
        return Peak(lead, chi_square / PER_LOD, float(p_fwer))


def _unread(rivals: Competitors) -> Competitors:
    """Lets go of the genotypes that the layers have read, since a GWAS has thousands of loci."""
    layers = [replace(layer, whole=replace(layer.whole)) for layer in rivals.layers]
    return replace(rivals, layers=layers)


def _effects_on_trait(gwas: Gwas, mediators: Columns) -> Columns:
    """Divides a variant's effect on the trait by that on each feature, which is independent."""
    errors = gwas.errors[mediators["variant"]]
    eqtl_errors = (mediators["eqtl_effect_high"] - mediators["eqtl_effect"]) / NORMAL_QUANTILE
    covariances = np.array([errors**2, np.zeros(len(errors)), eqtl_errors**2])
    on_trait = gwas.effects[mediators["variant"]]
    intervals = ratio_intervals(on_trait, mediators["eqtl_effect"], covariances, NORMAL_QUANTILE)
    return dict(zip(("effect", "effect_low", "effect_high"), intervals, strict=True))
