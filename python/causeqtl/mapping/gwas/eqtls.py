"""The eQTL statistics of a locus's candidates: their coincidences, and their part of the tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.base.constants import NORMAL_QUANTILE
from causeqtl.cohort.genome import Genome
from causeqtl.data.columns import length
from causeqtl.data.genome_map import SAME_LOCUS
from causeqtl.mapping.candidates import Competitors
from causeqtl.mapping.figure_tables import GENES_SHOWN
from causeqtl.mapping.genes import by_probability, nearest_features, verdicts_of
from causeqtl.mapping.gwas.regions import GwasLocus, linkage_among
from causeqtl.mapping.gwas.tissues import Tissue
from causeqtl.mapping.judging import JudgedLocus
from causeqtl.mapping.pool import GenePool
from causeqtl.mediation.coincidence import Coincidence, TraitSignals, published_eqtls
from causeqtl.mediation.position import EXPRESSION
from causeqtl.mediation.signals import Linkage
from causeqtl.stats.scan import PER_LOD

# Among fewer variants than this, sharing the best one could well be luck.
FEWEST_VARIANTS = 20


class _Feature(NamedTuple):
    """A feature of one tissue that is compared at a locus."""

    tissue: int
    row: int  # among that tissue's features
    candidate: int


@dataclass(frozen=True)
class PublishedEqtls:
    """These are the features whose statistics cover a locus, tissue by tissue."""

    signals: GwasLocus
    tissues: Sequence[Tissue]
    features: list[_Feature]
    uncovered: list[str]  # the candidates' features that were tested here, but not at its signals

    @classmethod
    def at(cls, signals: GwasLocus, genes: Indices, tissues: Sequence[Tissue]) -> "PublishedEqtls":
        """Takes the features of these genes that were tested at a good proxy of a signal."""
        trait = signals.trait
        squares = np.array([trait.signals[number].squares for number in trait.focal])
        is_proxy = (squares >= SAME_LOCUS * squares.max(axis=1, keepdims=True)).any(axis=0)
        candidate_of = {gene: number for number, gene in enumerate(genes.tolist())}
        features = []
        uncovered = []
        for number, tissue in enumerate(tissues):
            for row in np.flatnonzero(np.isin(tissue.genes, genes)).tolist():
                variants = tissue.at(row, signals.variants)["variant"]
                if len(variants) >= FEWEST_VARIANTS and is_proxy[variants].any():
                    features.append(_Feature(number, row, candidate_of[tissue.genes[row]]))
                elif len(variants):
                    uncovered.append(tissue.ids[row])

        def order(feature: _Feature) -> tuple[int, int, str]:
            return feature.tissue, feature.candidate, tissues[feature.tissue].ids[feature.row]

        return cls(signals, tissues, sorted(features, key=order), uncovered)

    def among(self, rivals: Competitors) -> Competitors:
        """Gives these features to competitors that have none."""
        tissues, rows, candidates = np.array(self.features, np.intp).reshape(-1, 3).T
        return replace(
            rivals,
            layer_names=[tissue.name for tissue in self.tissues],
            feature_layers=tissues,
            feature_rows=rows,
            candidates=replace(rivals.candidates, feature_genes=candidates),
        )

    def _tests(self, feature: _Feature) -> Columns:
        return self.tissues[feature.tissue].at(feature.row, self.signals.variants)

    def coincidences(self, genome: Genome, rivals: Competitors) -> list[Coincidence]:
        """Compares each feature with the trait, on the variants that both were tested at."""
        whole = linkage_among(genome, self.signals.variants)
        # Most features of a tissue have the same variants.
        by_variants: dict[bytes, tuple[Linkage, TraitSignals]] = {}
        compared = []
        for feature in self.features:
            tissue = self.tissues[feature.tissue]
            tests = self._tests(feature)
            variants = tests["variant"]
            key = variants.tobytes()
            if key not in by_variants:
                linkage = Linkage(whole.variants[variants], whole.samples)
                by_variants = {key: (linkage, self.signals.trait.among(variants))}
            linkage, trait = by_variants[key]
            eqtls = published_eqtls(
                linkage if tissue.is_signed else Linkage.unknown(len(variants)),
                z=tests["z"].astype(float),
                log_places=rivals.candidates.log_places[EXPRESSION, feature.candidate, variants],
                samples=tissue.samples,
                mismatch=tissue.mismatch,
            )
            coincidence = Coincidence.of(eqtls, trait)
            compared.append(replace(coincidence, variant=int(variants[coincidence.variant])))
        return compared

    def mediator_table(self, genome: Genome, pool: GenePool, judged: JudgedLocus) -> Columns:
        """Lists the features as `genes.mediator_table` does, with their eQTLs' effects."""
        judgement = judged.judgement
        variants = judgement.expression.variants
        effects = np.full(len(self.features), np.nan)
        errors = np.full(len(self.features), np.nan)
        for number, feature in enumerate(self.features):
            if self.tissues[feature.tissue].is_signed:
                tests = self._tests(feature)
                row = tests["variant"].searchsorted(variants[number])
                effects[number] = tests["effect"][row]
                errors[number] = tests["error"][row]

        genes = judged.rivals.genes[judged.rivals.candidates.feature_genes]
        ids = [self.tissues[feature.tissue].ids[feature.row] for feature in self.features]
        loci = judged.locus.variants[variants]
        table = {
            "feature": np.arange(len(genes)),
            "owner": genes,
            "variant": loci,
            "snp": genome.id_array[loci],
            "gene": np.array(ids, object),
            "layer": np.array(judged.rivals.layer_names, object)[judged.rivals.feature_layers],
            "parent_gene": pool.ids[genes],
            "local": np.ones(len(genes), bool),
            "probability": judgement.p_mediates,
            "p_nearest": judgement.p_nearest,
            "verdict": verdicts_of(judged),
            "lod_conditional": np.full(len(genes), np.nan),
            "eqtl_effect": effects,
            "eqtl_effect_low": effects - NORMAL_QUANTILE * errors,
            "eqtl_effect_high": effects + NORMAL_QUANTILE * errors,
            "map_start": pool.placement.starts[genes],
            "map_end": pool.placement.ends[genes],
        }
        return by_probability(table)

    def curves(self, genes: Columns, mediators: Columns) -> dict[str, Floats]:
        """Gives the LODs of the likeliest genes' best features, NaN where they were not tested."""
        nearest = nearest_features(genes, mediators)
        curves = {}
        for rank in range(min(length(nearest), GENES_SHOWN)):
            tests = self._tests(self.features[nearest["feature"][rank]])
            lods = np.full(len(self.signals.variants), np.nan)
            lods[tests["variant"]] = tests["z"] ** 2 / PER_LOD
            curves[nearest["parent_gene"][rank]] = lods
        return curves
