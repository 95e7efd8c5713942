"""One locus, examined: what the mediation model says of its genes, and their effects."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.data.traits import Family, Trait
from causeqtl.mapping.dependence import dependences, shown_terms
from causeqtl.mapping.effects import TraitEffects
from causeqtl.mapping.fine_mapping import FineMapping, ScannedTrait, fine_map
from causeqtl.mapping.genes import best_of, gene_table, mediator_table, nearest_features
from causeqtl.mapping.sides import Side
from causeqtl.stats.effects import GENE_COLUMNS
from causeqtl.stats.scan import Scan

CURVES, CURVE_POINTS = 3, 400


class Peak(NamedTuple):
    """A peak is the best variant of a signal, with the LOD that its p_fwer refers to."""

    lead: int
    lod: float
    p_fwer: float


@dataclass(frozen=True)
class Locus:
    """An examined locus holds its part of each of the result's tables, by the table's name."""

    lead: int
    tables: dict[str, pd.DataFrame]


def examine(scanned: ScannedTrait, trait: Trait, peak: Peak, others: Indices) -> Locus:
    """Examines the locus at a peak, with the leads of the `others` held fixed."""
    prepared, lead, binary = scanned.prepared, peak.lead, trait.family is Family.BINARY
    given, side = trait.values[prepared.cohort.rows], scanned.side(lead, others)
    given = given if binary else prepared.without_outliers(given[np.newaxis])[0]
    groups = dependences(side, lead, scanned.tamed, given, prepared.samples_of[trait.name].values)
    terms = shown_terms(side, lead, scanned.model.values, groups)
    side = replace(side, genome=side.genome.with_terms(terms))
    found = fine_map(scanned, lead, side, others, peak.p_fwer)
    genes, mediators = gene_table(scanned.pool, found), mediator_table(scanned, found)

    genome = (additive := side.additive).genome
    effects = TraitEffects(additive.estimator, genome.matrices([lead])[0], given, binary)
    mediators[GENE_COLUMNS] = _gene_effects(found, mediators, given)
    mediators[GENE_COLUMNS[:3]] *= effects.per_linear_unit
    groups[["effect", "standard_error"]] *= effects.per_linear_unit

    # A binary trait's own LOD is the logistic one, which the scan's only approximates.
    alone, (credible, probabilities, span) = scanned.promise[lead], found.location
    is_logistic = effects.is_logistic and not prepared.genome.terms
    own = effects.logistic(side.held[:0])[2] if is_logistic else alone
    row = {"snp": genome.ids[lead], "position": genome.map.positions[lead]}
    row |= {"start": span[0], "end": span[1], "variants": len(credible), "p_fwer": peak.p_fwer}
    row |= {"lod": own, "lod_tested": own if np.isclose(peak.lod, alone) else peak.lod}
    if genome.coding.width == 1:
        row["effect"], row["standard_error"] = effects.reported[:, 0]
    members = {"snp": genome.ids[credible], "position": genome.map.positions[credible]}
    best = nearest_features(genes, mediators).head(CURVES)
    tables = {
        "loci": pd.DataFrame([row | best_of(genes)]),
        "genes": genes,
        "mediators": mediators.assign(snp=genome.ids[mediators["snp"]]),
        "interactions": groups,
        "credible_sets": pd.DataFrame(members).assign(probability=probabilities),
        "curves": _curves(side, scanned.model.values, found, best),
        "founder_effects": _founder_effects(effects, found, best),
    }
    return Locus(lead, tables)


def _gene_effects(found: FineMapping, mediators: pd.DataFrame, trait: Floats) -> Floats:
    """Gives each feature's GENE_COLUMNS. Only its eQTL's effect needs no shared samples."""
    effects = np.full((len(mediators), len(GENE_COLUMNS)), np.nan)
    for number, layer in enumerate(found.layers):
        if not (own := (mediators["source"] == number).to_numpy()).any():
            continue
        snps = mediators["snp"].to_numpy()[own]
        values = layer.features.prepared.expression(mediators.index.to_numpy()[own])
        if side := layer.shared:
            both = values[:, layer.in_layer], trait[layer.in_trait]
            effects[own] = side.estimator.through_genes(side.genome.matrices(snps), *both)
        if (side := layer.own.additive).genome.coding.width == 1 and (
            layer.own is not layer.shared or layer.own.genome.terms
        ):
            no_trait = np.zeros(values.shape[1])
            effects[own, -3:] = side.estimator.through_genes(
                side.genome.matrices(snps), values, no_trait
            )[:, -3:]
    return effects


def _founder_effects(
    effects: TraitEffects, found: FineMapping, features: pd.DataFrame
) -> pd.DataFrame:
    """Lists the founders' effects on the trait, whose gene is empty, and on some features."""
    if not (coding := effects.estimator.coding).by_founder:
        return pd.DataFrame()
    values = [effects.reported]
    for row, source in features["source"].items():
        side, prepared = found.layers[source].own.additive, found.layers[source].features.prepared
        locus, expression = side.genome.matrices([found.lead]), prepared.expression(np.array([row]))
        values.append(np.vstack(side.estimator.slopes(locus, expression)))
    rows = pd.MultiIndex.from_product(
        [["", *features["gene"]], coding.columns], names=["gene", "founder"]
    )
    return pd.DataFrame(np.hstack(values).T, rows, ["effect", "standard_error"]).reset_index()


def _curves(side: Side, trait: Floats, found: FineMapping, features: pd.DataFrame) -> pd.DataFrame:
    """Lists the LODs of the trait, whose gene is empty, and of some genes, across the locus."""
    genome, responses = side.genome, [(side, trait[np.newaxis])]
    for row, source in features["source"].items():
        prepared = (layer := found.layers[source]).features.prepared
        responses.append((layer.own, prepared.cohort.completed(prepared.genes.values[[row]])))
    variants = found.variants[np.argsort(genome.map.ranks[found.variants])]
    bases = {id(own): own for own, _ in responses}
    read = {key: own.bases(variants) for key, own in bases.items()}
    lods = np.array(
        [Scan(own.adjustment.unit(values)).lods(read[id(own)])[:, 0] for own, values in responses]
    )
    kept = np.unique([thinned(curve, CURVE_POINTS // len(lods)) for curve in lods])
    shown = variants[kept]
    columns = {
        "gene": np.repeat(["", *features["parent_gene"]], len(kept)),
        "snp": np.tile(genome.names(shown), len(lods)),
        "position": np.tile(genome.map.positions[shown], len(lods)),
        "lod": lods[:, kept].ravel(),
    }
    return pd.DataFrame(columns)


def thinned(heights: Floats | Indices, most: int) -> Indices:
    """Picks the highest point of each of `most` equal runs, so that a plot loses no peak."""
    if len(heights) <= most:
        return np.arange(len(heights))
    edges = np.arange(most + 1) * len(heights) // most
    return np.array([start + heights[start:end].argmax() for start, end in pairwise(edges)])
