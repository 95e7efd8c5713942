"""The eQTL statistics of a locus's candidates: their coincidences, and their part of the tables.

The files are read one at a time for all loci, since fifty tissues would not fit in memory together.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Columns, Floats, Indices, Mask
from causeqtl.base.constants import NORMAL_QUANTILE
from causeqtl.cohort.genome import Genome
from causeqtl.data.coding import Terms
from causeqtl.data.genome_map import SAME_LOCUS
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.formats.consequences.genes import GeneIndex
from causeqtl.mapping.candidates import Competitors
from causeqtl.mapping.figure_tables import GENES_SHOWN
from causeqtl.mapping.genes import by_probability, verdicts_of
from causeqtl.mapping.gwas.regions import linkage_among
from causeqtl.mapping.gwas.tissues import Account, Tissue, read_tissue
from causeqtl.mapping.gwas.windows import require_one_build
from causeqtl.mapping.judging import JudgedLocus
from causeqtl.mapping.locus import Locus
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.weighing import WeighedLocus
from causeqtl.mediation.coincidence import Coincidence, TraitSignals, published_eqtls
from causeqtl.mediation.kinds import Coincidences
from causeqtl.mediation.logarithms import log_sum
from causeqtl.mediation.position import EXPRESSION, by_position
from causeqtl.mediation.signals import Linkage
from causeqtl.stats.effects import ratio_intervals
from causeqtl.stats.scan import PER_LOD

# Among fewer variants than this, sharing the best one could well be luck.
FEWEST_VARIANTS = 20
UNCOVERED = "whose eQTL statistics lack the variants of a locus"
UNLISTED = "in the eQTL statistics, but not in `genes`"


class _Feature(NamedTuple):
    """A feature of one tissue, compared with the trait."""

    tissue: str
    id: str
    candidate: int
    coincidence: Coincidence
    effect: float  # of its coincidence's variant; NaN if the file does not say of which allele
    error: float


class _Curve(NamedTuple):
    """The LODs of a gene's feature that fits the trait best so far."""

    fit: tuple[float, float]  # as a mediator, and then by the LOD of its eQTL
    variants: Indices  # among those of the locus
    lods: np.ndarray


class _Shared(NamedTuple):
    """The variants of a locus at which some features were tested."""

    rows: Indices  # of each feature's tests
    variants: Indices  # among those of the locus
    linkage: Linkage
    trait: TraitSignals


@dataclass
class PublishedEqtls:
    """These are the features whose statistics cover a locus, gathered a tissue at a time."""

    variants: Indices  # of the locus, ascending
    trait: TraitSignals
    effects: Floats  # of each variant on the trait
    errors: Floats
    rivals: Competitors  # without features
    tissues: list[str] = field(default_factory=list)
    features: list[_Feature] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by feature
    _curves: dict[int, _Curve] = field(default_factory=dict)  # by gene of the pool

    def compare(self, name: str, tissue: Tissue, read_loci: Indices) -> None:
        """Compares a tissue's features with the trait, on the variants that both were tested at.

        `read_loci` are those of the whole genome that make up the tissue's.
        """
        is_read = np.isin(self.variants, read_loci)
        loci = read_loci.searchsorted(self.variants[is_read])
        variant_of_locus = np.full(loci[-1] + 1 - loci[0], -1)
        variant_of_locus[loci - loci[0]] = np.flatnonzero(is_read)
        samples = tissue.samples_at(loci)
        mismatch = tissue.mismatch_at(loci)
        whole = linkage_among(tissue.genome, loci) if tissue.is_signed else None
        self.left_out |= dict.fromkeys(tissue.unlisted(loci[0], loci[-1]), UNLISTED)

        shared_by_loci: dict[bytes, _Shared | None] = {}
        for candidate, gene in enumerate(self.rivals.genes.tolist()):
            for feature in tissue.features_of(gene):
                tests = tissue.tests_of(feature, loci[0], loci[-1])
                if not len(tests["locus"]):
                    continue
                key = tests["locus"].tobytes()
                if key not in shared_by_loci:  # most features have the variants of the one before
                    variants = variant_of_locus[tests["locus"] - loci[0]]
                    shared_by_loci = {key: self._shared(variants, whole, is_read)}
                shared = shared_by_loci[key]
                if shared is None:
                    self.left_out[tissue.ids[feature]] = UNCOVERED
                    continue

                z = tests["z"][shared.rows]
                log_places = self.rivals.candidates.log_places[EXPRESSION, candidate]
                eqtls = published_eqtls(
                    shared.linkage, z.astype(float), log_places[shared.variants], samples, mismatch
                )
                coincidence = Coincidence.of(eqtls, shared.trait)
                row = shared.rows[coincidence.variant]
                self.features.append(
                    _Feature(
                        tissue=name,
                        id=tissue.ids[feature],
                        candidate=candidate,
                        coincidence=replace(
                            coincidence, variant=int(shared.variants[coincidence.variant])
                        ),
                        effect=float(tests["effect"][row]) if tissue.is_signed else np.nan,
                        error=float(tests["error"][row]),
                    )
                )
                self._offer_curve(gene, coincidence, shared.variants, z)

    def _shared(self, variants: Indices, whole: Linkage | None, is_read: Mask) -> _Shared | None:
        """Limits the locus to a feature's variants, unless they are few or miss its signals.

        A test at none of the locus's variants has -1. The `whole` linkage is of those read.
        """
        rows = np.flatnonzero(variants >= 0)
        variants = variants[rows]
        if len(variants) < FEWEST_VARIANTS or not self._is_proxy[variants].any():
            return None
        linkage = Linkage.unknown(len(variants))
        if whole is not None:
            linkage = Linkage(whole.variants[is_read.cumsum()[variants] - 1], whole.samples)
        return _Shared(rows, variants, linkage, self.trait.among(variants))

    @cached_property
    def _is_proxy(self) -> Mask:
        """Marks the variants that can stand for a signal of the locus."""
        squares = np.array([self.trait.signals[number].squares for number in self.trait.focal])
        return np.asarray((squares >= SAME_LOCUS * squares.max(axis=1, keepdims=True)).any(axis=0))

    def _offer_curve(
        self, gene: int, coincidence: Coincidence, variants: Indices, z: np.ndarray
    ) -> None:
        fit = (coincidence.log_able + float(log_sum(coincidence.log_mediates)), coincidence.lod)
        if gene not in self._curves or fit > self._curves[gene].fit:
            self._curves[gene] = _Curve(fit, variants, z**2 / PER_LOD)

    @cached_property
    def coincidences(self) -> Coincidences:
        """Gives the evidence of all features, once every tissue has been compared."""
        compared = [feature.coincidence for feature in self.features]
        return Coincidences(self.competitors.candidates, compared)

    @cached_property
    def competitors(self) -> Competitors:
        """Gives the `rivals` these features, once every tissue has been compared."""
        candidates = np.array([feature.candidate for feature in self.features], np.intp)
        layers = [self.tissues.index(feature.tissue) for feature in self.features]
        return replace(
            self.rivals,
            layer_names=self.tissues,
            feature_layers=np.array(layers, np.intp),
            feature_rows=np.arange(len(self.features)),
            candidates=replace(self.rivals.candidates, feature_genes=candidates),
        )

    def weighed(self, locus: Locus, kinds: Floats) -> WeighedLocus:
        """Weighs the locus by these features, if the kinds of locus have these shares."""
        position = by_position(self.competitors.candidates, locus.log_likelihoods)
        expression = self.coincidences.evidence(position, kinds)
        return WeighedLocus(locus, self.competitors, position, expression)

    def mediator_table(self, genome: Genome, pool: GenePool, judged: JudgedLocus) -> Columns:
        """Lists the features as `genes.mediator_table` does, with their effects."""
        judgement = judged.judgement
        variants = judgement.expression.variants
        loci = self.variants[variants]
        genes = judged.rivals.genes[judged.rivals.candidates.feature_genes]
        effects = np.array([feature.effect for feature in self.features])
        errors = np.array([feature.error for feature in self.features])
        table = {
            "owner": genes,
            "variant": loci,
            "snp": genome.id_array[loci],
            "gene": np.array([feature.id for feature in self.features], object),
            "layer": np.array([feature.tissue for feature in self.features], object),
            "parent_gene": pool.ids[genes],
            "local": np.ones(len(genes), bool),
            "probability": judgement.p_mediates,
            "p_nearest": judgement.p_nearest,
            "verdict": verdicts_of(judged),
            "lod_eqtl": np.array([feature.coincidence.lod for feature in self.features]),
            "lod_conditional": np.full(len(genes), np.nan),
            "eqtl_effect": effects,
            "eqtl_effect_low": effects - NORMAL_QUANTILE * errors,
            "eqtl_effect_high": effects + NORMAL_QUANTILE * errors,
            "map_start": pool.placement.starts[genes],
            "map_end": pool.placement.ends[genes],
        }
        table |= effects_on_trait(table, self.effects[variants], self.errors[variants])
        return by_probability(table)

    def curves(self, genes: Columns) -> dict[str, Floats]:
        """Gives the LODs of the likeliest genes' best features, NaN where they were not tested."""
        curves = {}
        for row in np.flatnonzero(genes["measured"])[:GENES_SHOWN]:
            curve = self._curves[genes["owner"][row]]
            lods = np.full(len(self.variants), np.nan)
            lods[curve.variants] = curve.lods
            curves[genes["gene"][row]] = lods
        return curves


def effects_on_trait(mediators: Columns, effects: Floats, errors: Floats) -> Columns:
    """Divides a variant's effect on the trait by that on each feature, which is independent."""
    eqtl_errors = (mediators["eqtl_effect_high"] - mediators["eqtl_effect"]) / NORMAL_QUANTILE
    covariances = np.array([errors**2, np.zeros(len(errors)), eqtl_errors**2])
    intervals = ratio_intervals(effects, mediators["eqtl_effect"], covariances, NORMAL_QUANTILE)
    return dict(zip(("effect", "effect_low", "effect_high"), intervals, strict=True))


def features_left_out(loci: Iterable[PublishedEqtls]) -> dict[str, str]:
    """Gives the reason for each feature that could not be compared at one of these loci."""
    return dict(sorted(item for locus in loci for item in locus.left_out.items()))


def compare_all(
    loci: Sequence[PublishedEqtls], genome: Genome, pool: GenePool, runtime: Runtime
) -> list[Account]:
    """Reads each of the study's files once, and compares its features at all of these loci."""
    study = genome.cohort.study
    if not loci:
        return []
    read_loci = np.unique(np.concatenate([locus.variants for locus in loci]))
    read_loci = read_loci[~genome.between[read_loci]]
    at_loci = genome.with_terms(Terms()).take(read_loci)
    genes = GeneIndex(study.annotation)
    accounts = []
    with runtime.stage("Reading the eQTL statistics") as stage, one_blas_thread():
        for source in study.eqtl_sources:
            tissue, account = read_tissue(source, at_loci, pool, genes)
            accounts.append(account)
            if tissue is not None:
                require_one_build(tissue, pool.placement, source.name)
            for locus in loci:
                locus.tissues.append(source.title)
                if tissue is not None:
                    locus.compare(source.title, tissue, read_loci)
            del tissue  # before the next is read
            stage.report(len(accounts) / len(study.eqtl_sources))
    return accounts
