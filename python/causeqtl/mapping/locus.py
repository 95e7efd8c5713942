"""One locus, examined: what the mediation model says of its genes, and their effects."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.traits import Family, Trait
from causeqtl.mapping.effects import TraitEffects
from causeqtl.mapping.fine_mapping import ScannedTrait, fine_map
from causeqtl.mapping.genes import best_of, gene_table, mediator_table
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.effects import GENE_COLUMNS, Estimator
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
    prepared, genome = scanned.prepared, scanned.prepared.genome
    plain, held = scanned.adjustment(peak.lead), genome.matrices(others)
    found = fine_map(scanned, peak.lead, beyond := plain.holding(held, genome.coding), peak.p_fwer)
    genes, mediators = (
        gene_table(scanned.pool, found),
        mediator_table(scanned, found, peak.lead, beyond),
    )

    given, binary = trait.values[prepared.cohort.rows], trait.family is Family.BINARY
    given = given if binary else prepared.without_outliers(given[np.newaxis])[0]
    fixed = mean_filled(held.reshape(-1, len(given)))
    estimator = Estimator(plain, genome.coding, fixed, prepared.cohort.runtime.job())
    effects = TraitEffects(estimator, genome.matrices([peak.lead])[0], given, binary)
    shared, expression = (
        mediators["snp"].to_numpy(),
        prepared.expression(mediators.index.to_numpy()),
    )
    mediators[GENE_COLUMNS] = estimator.through_genes(genome.matrices(shared), expression, given)
    mediators[GENE_COLUMNS[:3]] *= effects.per_linear_unit

    # A binary trait's own LOD is the logistic one, which the scan's only approximates.
    alone, (credible, probabilities, span) = scanned.promise[peak.lead], found.location
    own = effects.logistic(fixed[:0])[2] if effects.is_logistic else alone
    row = {"snp": genome.ids[peak.lead], "position": genome.map.positions[peak.lead]}
    row |= {"start": span[0], "end": span[1], "variants": len(credible), "p_fwer": peak.p_fwer}
    row |= {"lod": own, "lod_tested": own if np.isclose(peak.lod, alone) else peak.lod}
    if genome.coding.width == 1:
        row["effect"], row["standard_error"] = effects.reported[:, 0]
    members = {"snp": genome.ids[credible], "position": genome.map.positions[credible]}
    best = genes.index[genes["measured"]][:CURVES].to_numpy()
    tables = {
        "loci": pd.DataFrame([row | best_of(genes)]),
        "genes": genes,
        "mediators": mediators.assign(snp=genome.ids[shared]),
        "credible_sets": pd.DataFrame(members).assign(probability=probabilities),
        "curves": _curves(scanned, found.variants, best, beyond),
        "founder_effects": _founder_effects(prepared, effects, best),
    }
    return Locus(peak.lead, tables)


def _founder_effects(prepared: Prepared, effects: TraitEffects, genes: Indices) -> pd.DataFrame:
    """Lists the founders' effects on the trait, whose gene is empty, and on some genes."""
    if not (coding := prepared.genome.coding).by_founder:
        return pd.DataFrame()
    loci = np.broadcast_to(effects.locus, (len(genes), *effects.locus.shape))
    on_genes = effects.estimator.slopes(loci, prepared.expression(genes))
    values = np.c_[effects.reported, np.reshape(on_genes, (2, -1))].T
    rows = pd.MultiIndex.from_product(
        [["", *prepared.genes.ids[genes]], coding.columns], names=["gene", "founder"]
    )
    return pd.DataFrame(values, rows, ["effect", "standard_error"]).reset_index()


def _curves(
    scanned: ScannedTrait, variants: Indices, genes: Indices, adjustment: Adjustment
) -> pd.DataFrame:
    """Lists the LODs of the trait, whose gene is empty, and of some genes, across the locus."""
    prepared, genome = scanned.prepared, scanned.prepared.genome
    rows = np.vstack(
        [scanned.model.values, prepared.cohort.completed(prepared.genes.values[genes])]
    )
    variants = variants[np.argsort(genome.map.ranks[variants])]
    lods = Scan(adjustment.unit(rows)).lods(genome.bases(variants, adjustment)).T
    kept = np.unique([thinned(curve, CURVE_POINTS // len(rows)) for curve in lods])
    shown = variants[kept]
    columns = {
        "gene": np.repeat(["", *prepared.genes.ids[genes]], len(kept)),
        "snp": np.tile(genome.names(shown), len(rows)),
        "position": np.tile(genome.map.positions[shown], len(rows)),
        "lod": lods[:, kept].ravel(),
    }
    return pd.DataFrame(columns)


def thinned(heights: Floats | Indices, most: int) -> Indices:
    """Picks the highest point of each of `most` equal runs, so that a plot loses no peak."""
    if len(heights) <= most:
        return np.arange(len(heights))
    edges = np.arange(most + 1) * len(heights) // most
    return np.array([start + heights[start:end].argmax() for start, end in pairwise(edges)])
