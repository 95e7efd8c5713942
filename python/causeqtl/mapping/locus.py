"""One locus, examined: what the mediation model says of its genes, and their effects."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.cohort.events import GenotypesImputed
from causeqtl.cohort.genome import Genome
from causeqtl.data.classes import class_summaries
from causeqtl.data.columns import joined, length, one_row, rows_of
from causeqtl.data.traits import Family, Trait
from causeqtl.mapping.dependence import dependences, shown_terms
from causeqtl.mapping.effects import TraitEffects
from causeqtl.mapping.fine_mapping import FineMapping, fine_map, place_locus
from causeqtl.mapping.genes import best_of, drop_table, gene_table, mediator_table, nearest_features
from causeqtl.mapping.intervals import Location
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.sides import LayerSides
from causeqtl.stats.effects import GENE_COLUMNS
from causeqtl.stats.scan import Scan

CURVES, CURVE_POINTS = 3, 400
_UNJUDGED = {"best_gene": "", "shortlist": 0, "candidates": 0, "unplaced": 0}


class Kept(NamedTuple):
    """This is how much a locus keeps for its figures."""

    points: int = CURVE_POINTS  # of its curves
    every_gene: bool = True  # each gene's drop in LOD, and the individuals' values of a few


ALL_KEPT = Kept()


class Peak(NamedTuple):
    """A peak is the best variant of a signal, with the LOD that its p_fwer refers to."""

    lead: int
    lod: float
    p_fwer: float
    is_named: bool = False  # by the user, who then wants every gene there judged


@dataclass(frozen=True)
class Locus:
    """An examined locus holds its part of each of the result's tables, by the table's name."""

    peak: Peak
    tables: dict[str, Columns]


def examine(
    scanned: ScannedTrait, trait: Trait, peak: Peak, others: Indices, kept: Kept = ALL_KEPT
) -> Locus:
    """Examines the locus at a peak, with the leads of the `others` held fixed.

    A feature's own local QTL is judged only against other layers.
    """
    prepared, lead, binary = scanned.prepared, peak.lead, trait.family is Family.BINARY
    given, side = trait.values[prepared.cohort.rows], scanned.side(lead, others)
    given = given if binary else prepared.without_outliers(given[np.newaxis])[0]
    groups = dependences(side, lead, scanned.tamed, given, prepared.samples_of[trait.name].values)
    terms = shown_terms(side, lead, scanned.model.values, groups)
    side = replace(side, genome=side.genome.with_terms(terms))
    placed, layers = place_locus(scanned, lead, side), scanned.pool.layers
    if (local := scanned.pool.gene_of(trait) in placed.near) and not peak.is_named:
        layers = [own for own in layers if trait.feature and own.name != trait.feature[0]]

    genome = (additive := side.additive).genome
    effects = TraitEffects(additive.estimator, genome.matrices([lead])[0], given, binary)
    for name in ("effect", "standard_error") * bool(length(groups)):
        groups[name] *= effects.per_linear_unit

    # A binary trait's own LOD is the logistic one, which the scan's only approximates.
    alone, (row, members) = scanned.lods[lead], place_columns(genome, peak, placed.location)
    is_logistic = effects.is_logistic and not prepared.genome.terms
    own = effects.logistic(side.held[:0])[2] if is_logistic else alone
    row |= {
        "local": local,
        "lod": own,
        "lod_tested": own if np.isclose(peak.lod, alone) else peak.lod,
    }
    if genome.coding.width == 1:
        row["effect"], row["standard_error"] = effects.reported[:, 0]
    tables = {"interactions": groups, "credible_sets": members}

    variants, shown = placed.linked, list[_Shown]()
    if layers:
        found = fine_map(scanned, placed, side, others, layers, peak.p_fwer)
        of_genes, shown = gene_tables(scanned, found, given)
        for name in GENE_COLUMNS[:3]:
            of_genes["mediators"][name] *= effects.per_linear_unit
        variants, tables = found.variants, tables | of_genes
        tables |= _by_genotype(genome, effects, lead, given, shown, kept)
        tables["drops"] = drop_table(scanned, found) if kept.every_gene else {}
    tables["loci"] = one_row(row | (best_of(tables["genes"]) if layers else _UNJUDGED))
    lods = scanned.model.scan(side.adjustment).lods(side.bases(variants))[:, 0]
    is_scan = not (len(others) or terms or prepared.genome.terms)
    both = np.array([lods, lods if is_scan else scanned.lods_beyond(others[:0], variants)])
    tables["curves"] = curves(genome, lead, both, variants, shown, kept.points)
    tables["founder_effects"] = _founder_effects(effects, lead, shown)
    return Locus(peak, tables)


class _Shown(NamedTuple):
    """This is a feature that the figures show."""

    layer: LayerSides
    row: int
    name: str
    gene: str


def place_columns(
    genome: Genome, peak: Peak, location: Location
) -> tuple[dict[str, object], Columns]:
    """Gives what a locus's row says of its place, and its credible set."""
    (credible, probabilities, span), ids, positions = (
        location,
        genome.id_array,
        genome.map.positions,
    )
    row = {"snp": ids[peak.lead], "position": positions[peak.lead], "p_fwer": peak.p_fwer}
    row |= {"start": span[0], "end": span[1], "variants": len(credible)}
    return row, {
        "snp": ids[credible],
        "position": positions[credible],
        "probability": probabilities,
    }


def gene_tables(
    scanned: ScannedTrait, found: FineMapping, trait: Floats
) -> tuple[dict[str, Columns], list[_Shown]]:
    """Gives `genes` and `mediators`, with effects on a trait as given; and the features to show."""
    genes, mediators = gene_table(scanned.pool, found), mediator_table(scanned, found)
    mediators |= dict(zip(GENE_COLUMNS, _gene_effects(found, mediators, trait).T, strict=True))
    mediators["snp"] = scanned.prepared.genome.id_array[mediators["variant"]]
    best = rows_of(nearest_features(genes, mediators), slice(CURVES))
    sides = [found.layers[source] for source in best["source"]]
    shown = list(map(_Shown, sides, best["row"], best["gene"], best["parent_gene"]))
    return {"genes": genes, "mediators": mediators}, shown


def _gene_effects(found: FineMapping, mediators: Columns, trait: Floats) -> Floats:
    """Gives each feature's GENE_COLUMNS. Only its eQTL's effect needs no shared samples."""
    effects = np.full((length(mediators), len(GENE_COLUMNS)), np.nan)
    for number, layer in enumerate(found.layers):
        if not (own := mediators["source"] == number).any():
            continue
        snps, places = np.unique(mediators["variant"][own], return_inverse=True)
        values = layer.features.prepared.expression(mediators["row"][own])
        if side := layer.shared:
            both = values[:, layer.in_layer], trait[layer.in_trait]
            effects[own] = side.estimator.through_genes(side.genome.matrices(snps)[places], *both)
        if (side := layer.own.additive).genome.coding.width == 1 and (
            layer.own is not layer.shared or layer.own.genome.terms
        ):
            loci, no_trait = side.genome.matrices(snps)[places], np.zeros(values.shape[1])
            effects[own, -3:] = side.estimator.through_genes(loci, values, no_trait)[:, -3:]
    shares = np.char.startswith(GENE_COLUMNS, "share")  # ratios of estimates may be any number
    effects[:, shares] = effects[:, shares].clip(0, 1)
    return effects


def _by_genotype(
    genome: Genome, effects: TraitEffects, lead: int, trait: Floats, shown: list[_Shown], kept: Kept
) -> dict[str, Columns]:
    """Gives some features and the trait by genotype. Founders count if they raise the trait."""
    counted = effects.reported[0] > 0 if genome.coding.by_founder else np.ones(1, bool)
    # Among inbred lines, an imputed dosage of 1 is no heterozygote.
    crosses = [own for own in genome.cohort.events if isinstance(own, GenotypesImputed)]
    step = 1 + any(1 not in own.dosages for own in crosses)
    summaries, rows = [], []
    for layer, row, name, _ in shown[: CURVES if kept.every_gene else 1]:
        if layer.shared:
            copies = counted @ layer.shared.additive.genome.matrices([lead])[0]
            gene = layer.features.prepared.expression(np.array([row]))[0, layer.in_layer]
            values = np.array([step * (copies / step).round(), gene, trait[layer.in_trait]])
            values = values[:, ~np.isnan(values).any(axis=0)]
            classes, *pair = values[:, np.lexsort(values[::-1].round(9))]  # which hides who is who
            summary = class_summaries(classes.astype(int), np.array(pair))
            summaries.append({"gene": np.full(length(summary), name, object)} | summary)
            own = {"gene": np.full(len(classes), name, object), "genotype": classes}
            rows.append(own | {"expression": pair[0], "phenotype": pair[1]})
    tables = {"gene_summary": summaries, "gene_data": rows * kept.every_gene}
    return {name: joined(parts) for name, parts in tables.items() if parts}


def _founder_effects(effects: TraitEffects, lead: int, shown: list[_Shown]) -> Columns:
    """Lists the founders' effects on the trait, whose gene is empty, and on some features."""
    if not (coding := effects.estimator.coding).by_founder:
        return {}
    values = [effects.reported]
    for layer, row, _, _ in shown:
        side, expression = layer.own.additive, layer.features.prepared.expression(np.array([row]))
        values.append(np.vstack(side.estimator.slopes(side.genome.matrices([lead]), expression)))
    return {
        "gene": np.array(["", *(own.name for own in shown)], object).repeat(coding.width),
        "founder": np.array(coding.columns * len(values), object),
        **dict(zip(("effect", "standard_error"), np.hstack(values), strict=True)),
    }


def curves(
    genome: Genome,
    lead: int,
    of_trait: Floats,
    variants: Indices,
    shown: list[_Shown],
    points: int = CURVE_POINTS,
) -> Columns:
    """Lists the LODs of the trait, whose gene is empty, and of some genes, across the locus.

    The trait's come as two rows: with its other loci held fixed, and alone.
    """
    order = np.argsort(genome.map.ranks[variants])
    order = order[~np.isnan(of_trait[0, order])]
    variants, rows = variants[order], [of_trait[0, order]]
    read = {id(own.layer.own): own.layer.own for own in shown}
    bases = {key: side.bases(variants) for key, side in read.items()}
    for layer, row, _, _ in shown:
        prepared = layer.features.prepared
        gene = layer.own.adjustment.unit(prepared.cohort.completed(prepared.genes.values[[row]]))
        rows.append(Scan(gene).lods(bases[id(layer.own)])[:, 0])
    lods = np.array(rows)
    kept = np.array([thinned(curve, points // len(lods)) for curve in lods])
    kept = np.union1d(kept, np.flatnonzero(variants == lead))
    alone = np.r_[of_trait[1, order[kept]], np.full(len(kept) * len(shown), np.nan)]
    return {
        "gene": np.array(["", *(own.gene for own in shown)], object).repeat(len(kept)),
        "snp": np.tile(genome.names(variants[kept]), len(lods)),
        "position": np.tile(genome.map.positions[variants[kept]], len(lods)),
        "lod": lods[:, kept].ravel(),
        "lod_alone": alone,
    }


def thinned(heights: Floats | Indices, most: int) -> Indices:
    """Picks the highest point of each of `most` equal runs, so that a plot loses no peak."""
    if len(heights) <= most:
        return np.arange(len(heights))
    edges = np.arange(most + 1) * len(heights) // most
    highest = np.maximum.reduceat(heights, edges[:-1]).repeat(np.diff(edges))
    tops = np.flatnonzero(heights == highest)
    return np.asarray(tops[tops.searchsorted(edges[:-1])])
