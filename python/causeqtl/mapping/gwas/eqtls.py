"""The eQTL statistics of a locus's candidates: their coincidences, and their part of the tables.

The files are read one at a time for all loci, since fifty tissues would not fit in memory together.
"""

from collections import defaultdict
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
from causeqtl.mapping.genes import by_probability, verdicts_of
from causeqtl.mapping.gwas.harmonising import local_mismatch
from causeqtl.mapping.gwas.neighbours import counts_the_same_alleles
from causeqtl.mapping.gwas.regions import linkage_among
from causeqtl.mapping.gwas.tissues import Account, Tissue, read_tissue
from causeqtl.mapping.gwas.windows import require_one_build
from causeqtl.mapping.judging import JudgedLocus
from causeqtl.mapping.locus import Locus
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.weighing import WeighedLocus
from causeqtl.mediation.coincidence import Coincidence, TraitSignals, published_coincidences
from causeqtl.mediation.kinds import Coincidences, LocusPriors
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


class _Tested(NamedTuple):
    """A candidate's feature has these tests from the first of a locus's variants to the last."""

    candidate: int
    id: str
    tests: Columns


class _AtLocus(NamedTuple):
    """A tissue is known so at one locus."""

    name: str
    is_signed: bool
    samples: float
    mismatch: float
    linkage: Linkage | None  # of all the locus's variants, if the tests' signs are known to fit it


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

    def compare(self, name: str, tissue: Tissue, loci: Indices) -> None:
        """Compares a tissue's features with the trait. It has the variants as these `loci`."""
        self.left_out |= dict.fromkeys(tissue.unlisted(loci[0], loci[-1]), UNLISTED)
        # Most features of a tissue were tested at the same variants.
        groups: dict[bytes, list[_Tested]] = defaultdict(list)
        for candidate, gene in enumerate(self.rivals.genes.tolist()):
            for feature in tissue.features_of(gene):
                tests = tissue.tests_of(feature, loci[0], loci[-1])
                if len(tests["locus"]):
                    tested = _Tested(candidate, tissue.ids[feature], tests)
                    groups[tests["locus"].tobytes()].append(tested)
        if not groups:
            return
        samples = tissue.samples_at(loci)
        at_locus = _AtLocus(
            name=name,
            is_signed=tissue.is_signed,
            samples=samples,
            mismatch=local_mismatch(tissue.variants, tissue.genome, loci, samples),
            linkage=_fitting_linkage(tissue, loci, list(groups.values())),
        )
        compared = []
        for group in groups.values():
            compared += self._compared(at_locus, group, loci)
        self.features += sorted(compared, key=lambda feature: (feature.candidate, feature.id))

    def _compared(self, tissue: _AtLocus, group: list[_Tested], loci: Indices) -> list[_Feature]:
        """Compares features on the variants that they and the trait have, if those suffice."""
        rows, variants = _among(group[0].tests["locus"], loci)
        if len(variants) < FEWEST_VARIANTS or not self._is_proxy[variants].any():
            self.left_out |= {feature.id: UNCOVERED for feature in group}
            return []
        linkage = Linkage.unknown(len(variants))
        if tissue.linkage is not None:
            linkage = Linkage(tissue.linkage.variants[variants], tissue.linkage.samples)
        z = np.array([feature.tests["z"] for feature in group], float)[:, rows]
        candidates = [feature.candidate for feature in group]
        log_places = self.rivals.candidates.log_places[EXPRESSION, candidates][:, variants]
        coincidences = published_coincidences(
            linkage, z, log_places, tissue.samples, tissue.mismatch, self.trait.among(variants)
        )
        compared = []
        for feature, coincidence, its_z in zip(group, coincidences, z, strict=True):
            row = rows[coincidence.variant]
            compared.append(
                _Feature(
                    tissue=tissue.name,
                    id=feature.id,
                    candidate=feature.candidate,
                    coincidence=replace(coincidence, variant=int(variants[coincidence.variant])),
                    effect=float(feature.tests["effect"][row]) if tissue.is_signed else np.nan,
                    error=float(feature.tests["error"][row]),
                )
            )
            self._offer_curve(feature.candidate, coincidence, variants, its_z)
        return compared

    @cached_property
    def _is_proxy(self) -> Mask:
        """Marks the variants that can stand for a signal of the locus."""
        squares = np.array([self.trait.signals[number].squares for number in self.trait.focal])
        return np.asarray((squares >= SAME_LOCUS * squares.max(axis=1, keepdims=True)).any(axis=0))

    def _offer_curve(
        self, candidate: int, coincidence: Coincidence, variants: Indices, z: Floats
    ) -> None:
        gene = int(self.rivals.genes[candidate])
        fit = (coincidence.log_able + max(coincidence.log_mediates), coincidence.lod)
        if gene not in self._curves or fit > self._curves[gene].fit:
            self._curves[gene] = _Curve(fit, variants, (z**2 / PER_LOD).astype(np.float32))

    @cached_property
    def coincidences(self) -> Coincidences:
        """Gives the evidence of all features, once every tissue has been compared."""
        compared = [feature.coincidence for feature in self.features]
        return Coincidences(self.competitors.candidates, compared, self.competitors.feature_layers)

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

    def weighed(self, locus: Locus, priors: LocusPriors) -> WeighedLocus:
        """Weighs the locus by these features, under these priors."""
        position = by_position(self.competitors.candidates, locus.log_likelihoods)
        expression = self.coincidences.evidence(position, priors)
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
        """Gives the LODs of each gene's best feature, NaN where they were not tested."""
        curves = {}
        for row in np.flatnonzero(genes["measured"]):
            curve = self._curves[genes["owner"][row]]
            lods = np.full(len(self.variants), np.nan)
            lods[curve.variants] = curve.lods
            curves[genes["gene"][row]] = lods
        return curves


def _among(tested: Indices, loci: Indices) -> tuple[Indices, Indices]:
    """Lists the tests that are at one of some loci, and which of those each is at."""
    places = loci.searchsorted(tested)
    rows = np.flatnonzero(loci[places] == tested)
    return rows, places[rows]


def _fitting_linkage(tissue: Tissue, loci: Indices, groups: list[list[_Tested]]) -> Linkage | None:
    """Gives the LD at a locus, unless a file that names no alleles may count others than it."""
    if not tissue.genome.cohort.study.has_genotypes:
        return None
    linkage = linkage_among(tissue.genome, loci)
    if tissue.is_signed:
        return linkage
    features = [feature for group in groups for feature in group]
    z = np.zeros((len(features), len(loci)))
    for number, feature in enumerate(features):
        rows, variants = _among(feature.tests["locus"], loci)
        z[number, variants] = feature.tests["z"][rows]
    return linkage if counts_the_same_alleles(linkage, z) else None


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
    at_loci = genome.with_terms(Terms()).take(read_loci)
    places = [read_loci.searchsorted(locus.variants) for locus in loci]
    genes = GeneIndex(study.annotation)
    accounts = []
    with runtime.stage("Reading the eQTL statistics") as stage, one_blas_thread():
        for source in study.eqtl_sources:
            tissue, account = read_tissue(source, at_loci, pool, genes)
            accounts.append(account)
            if tissue is not None:
                require_one_build(tissue, pool.placement, source.name)
            for locus, its_places in zip(loci, places, strict=True):
                locus.tissues.append(source.title)
                if tissue is not None:
                    locus.compare(source.title, tissue, its_places)
            del tissue  # before the next is read
            stage.report(len(accounts) / len(study.eqtl_sources))
    return accounts
