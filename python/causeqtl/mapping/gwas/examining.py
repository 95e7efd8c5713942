"""The loci of a GWAS, examined: their candidates, and their part of each table."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Columns, Floats
from causeqtl.base.errors import InputError
from causeqtl.cohort.genome import Genome
from causeqtl.data.columns import one_row
from causeqtl.data.genome_map import LINKED
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.mapping.candidates import Competitors, competitors
from causeqtl.mapping.coincidences import coincidences
from causeqtl.mapping.examining import ExaminedLocus
from causeqtl.mapping.figure_tables import (
    TraitCurve,
    curve_table,
    feature_curves,
    points_for_each,
    shown_features,
)
from causeqtl.mapping.genes import (
    best_of,
    credible_table,
    crowd_columns,
    gene_effects,
    gene_table,
    mediator_table,
    place_columns,
)
from causeqtl.mapping.gwas.eqtls import (
    PublishedEqtls,
    compare_all,
    effects_on_trait,
    features_left_out,
)
from causeqtl.mapping.gwas.harmonising import Gwas
from causeqtl.mapping.gwas.matching import SIGNIFICANT
from causeqtl.mapping.gwas.regions import GwasLocus
from causeqtl.mapping.gwas.tissues import Account
from causeqtl.mapping.intervals import locate
from causeqtl.mapping.judging import JudgedLocus, judge_locus
from causeqtl.mapping.locus import Locus, Peak
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.sequence import ListedVariants
from causeqtl.mapping.sides import LayerSides
from causeqtl.mapping.variant_tables import variant_tables
from causeqtl.mapping.weighing import WeighedLocus, log_trusts
from causeqtl.mediation.coincidence import Coincidence
from causeqtl.mediation.kinds import Coincidences, LocusPriors
from causeqtl.mediation.learning import learnt_priors
from causeqtl.mediation.pairing import as_far_as_trusted
from causeqtl.mediation.position import by_position
from causeqtl.stats.scan import PER_LOD

TESTS = 1e6  # the independent ones of a human genome, from which 5e-8 comes (Pe'er et al. 2008)


class ExaminedGwas(NamedTuple):
    """An examined GWAS has its loci, and what all of them together showed."""

    loci: list[ExaminedLocus]
    kinds: Floats  # the share of each kind of locus
    tissues: list[Account]  # of the eQTL statistics


def examine_all(
    genome: Genome,
    pool: GenePool,
    gwas: Gwas,
    loci: list[GwasLocus],
    are_named: bool,
    runtime: Runtime,
) -> ExaminedGwas:
    """Examines a GWAS's loci, by the study's expression or its eQTL statistics."""
    compared: list[ComparedLocus] = []
    with runtime.stage("Weighing the genes") as stage, one_blas_thread():
        for signals in loci:
            compared.append(ComparedLocus.of(genome, pool, gwas, signals, are_named))
            stage.report(len(compared) / len(loci))
    published = [locus.published for locus in compared if locus.published is not None]
    accounts = _read_statistics(published, genome, pool, runtime)

    with runtime.stage("Judging the genes"), one_blas_thread():
        kinds, priors_by_locus = learnt_priors(
            [locus.coincidences for locus in compared],
            [locus.locus.probability for locus in compared],
            layer_count=len(accounts) or len(pool.layers),
        )
        points = points_for_each(max(len(loci), 1))
        examined = [
            locus.examined(genome, pool, gwas, priors, points)
            for locus, priors in zip(compared, priors_by_locus, strict=True)
        ]
    return ExaminedGwas(examined, kinds, accounts)


def _read_statistics(
    loci: list[PublishedEqtls], genome: Genome, pool: GenePool, runtime: Runtime
) -> list[Account]:
    """Compares the eQTL statistics at all loci, refusing them if none has a row at any."""
    accounts = compare_all(loci, genome, pool, runtime)
    if loci and not any(account["used"] for account in accounts):
        raise InputError(
            f"{genome.cohort.study.eqtl_sources[0].name} has no result at any locus of the GWAS. "
            "It may be on another genome build, name its variants otherwise, or lack those loci."
        )
    left_out = features_left_out(loci)
    genome.cohort.dropped.add("gene", list(left_out), list(left_out.values()))
    return accounts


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
    """A compared locus has its evidence, and waits for the priors that all loci teach."""

    signals: GwasLocus
    locus: Locus
    rivals: Competitors  # with the features of the study's layers, if it has any
    measured: list[Coincidence]  # of those features
    log_trusts: Floats
    published: PublishedEqtls | None  # it is filled as the eQTL statistics are read

    @classmethod
    def of(
        cls, genome: Genome, pool: GenePool, gwas: Gwas, signals: GwasLocus, is_named: bool
    ) -> "ComparedLocus":
        locus = gwas_locus(genome, signals, is_named)
        left_out = genome.left_out(locus.lead)
        layers = [LayerSides.without_trait(features, left_out) for features in pool.layers]
        rivals = competitors(genome, pool, locus, layers, ListedVariants.at(genome, pool, locus))
        measured = coincidences(signals.trait, locus.variants, rivals)
        published = None
        if genome.cohort.study.eqtl_sources:
            effects = gwas.effects[locus.variants]
            errors = gwas.errors[locus.variants]
            published = PublishedEqtls(locus.variants, signals.trait, effects, errors, rivals)
        return cls(signals, locus, _unread(rivals), measured, log_trusts(locus, rivals), published)

    @cached_property
    def coincidences(self) -> Coincidences:
        if self.published is None:
            return Coincidences(self.rivals.candidates, self.measured, self.rivals.feature_layers)
        return self.published.coincidences

    def examined(
        self, genome: Genome, pool: GenePool, gwas: Gwas, priors: LocusPriors, points: int
    ) -> ExaminedLocus:
        """Judges the genes, and keeps so many `points` of each curve."""
        locus = self.locus
        if self.published is None:
            judged = judge_locus(self._weighed(priors), pool)
            genes = gene_table(pool, judged)
            mediators = self._mediator_table(genome, pool, gwas, judged)
            of_genes = feature_curves(shown_features(judged, genes, mediators), locus.variants)
        else:
            judged = judge_locus(self.published.weighed(locus, priors), pool)
            genes = gene_table(pool, judged)
            mediators = self.published.mediator_table(genome, pool, judged)
            of_genes = self.published.curves(genes)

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
            "curves": curve_table(genome, locus.lead, curve, of_genes, points),
        }
        return ExaminedLocus(peak, tables | variant_tables(pool, judged, genes, lods))

    def _weighed(self, priors: LocusPriors) -> WeighedLocus:
        """Weighs the locus by the study's layers."""
        position = by_position(self.rivals.candidates, self.locus.log_likelihoods)
        expression = as_far_as_trusted(
            self.coincidences.evidence(position, priors), self.log_trusts
        )
        return WeighedLocus(self.locus, _unread(self.rivals), position, expression)

    def _mediator_table(
        self, genome: Genome, pool: GenePool, gwas: Gwas, judged: JudgedLocus
    ) -> Columns:
        """Lists the features of the study's layers."""
        mediators = mediator_table(genome, pool, judged)
        mediators |= gene_effects(judged, mediators, trait=None)
        variants = mediators["variant"]
        mediators |= effects_on_trait(mediators, gwas.effects[variants], gwas.errors[variants])
        # A locus may have several signals, so an eQTL is rated where it would meet one.
        eqtl_lods = np.array([feature.lod for feature in self.measured])
        return mediators | {"lod_eqtl": eqtl_lods[mediators["feature"]]}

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
