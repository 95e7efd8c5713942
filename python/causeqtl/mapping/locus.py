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
from causeqtl.mapping.fine_mapping import FineMapping, ScannedTrait, fine_map
from causeqtl.mediation.model import CALL, EXPLANATIONS, judge
from causeqtl.stats.adjustment import mean_filled
from causeqtl.stats.effects import GENE_COLUMNS, Estimator
from causeqtl.stats.scan import Scan, lod

DISTANT_GENES = 10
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
    prepared, genome, placement = scanned.prepared, scanned.prepared.genome, scanned.placement
    plain, held = scanned.adjustment(peak.lead), genome.matrices(others)
    found = fine_map(scanned, peak.lead, plain.holding(held, genome.coding))
    judgement = judge(found.data, found.candidates)

    given, binary = trait.values[prepared.cohort.rows], trait.family is Family.BINARY
    fixed = mean_filled(held.reshape(-1, len(given)))
    estimator = Estimator(plain, genome.coding, fixed, prepared.cohort.runtime.job())
    effects = TraitEffects(estimator, genome.matrices([peak.lead])[0], given, binary)
    genes = gene_table(found, judgement.explanations, peak.lead)
    rows, shared = genes.index.to_numpy(), np.full(len(genes), peak.lead)
    shared[: len(found.candidates.rows)] = found.variants[judgement.shared_variants]
    genes[GENE_COLUMNS] = estimator.through_genes(
        genome.matrices(shared), prepared.expression(rows), given
    )
    genes[GENE_COLUMNS[:3]] *= effects.per_linear_unit
    genes = genes.assign(gene=prepared.genes.ids[rows], snp=genome.ids[shared])
    genes = genes.assign(map_start=placement.starts[rows], map_end=placement.ends[rows])
    genes = genes.sort_values(
        ["local", "probability", "lod_conditional"], ascending=[False, False, True]
    )

    places = pd.Series(genome.map.positions[found.credible])
    # A binary trait's own LOD is the logistic one, which the scan's only approximates.
    alone = scanned.promise[peak.lead]
    own = effects.logistic(fixed[:0])[2] if effects.is_logistic else alone
    row = {"snp": genome.ids[peak.lead], "position": genome.map.positions[peak.lead]}
    row |= {"start": found.span[0], "end": found.span[1]}
    row |= {"lod": own, "lod_tested": own if np.isclose(peak.lod, alone) else peak.lod}
    row |= {"p_fwer": peak.p_fwer, "variants": len(places), "p_none": judgement.p_none}
    if genome.coding.width == 1:
        row["effect"], row["standard_error"] = effects.reported[:, 0]
    members = {"snp": genome.ids[found.credible], "probability": found.probabilities}
    best = genes.index[genes["local"]][:CURVES].to_numpy()
    tables = {
        "loci": pd.DataFrame([row]).assign(candidates=len(found.candidates.rows)),
        "mediators": genes,
        "credible_sets": pd.DataFrame(members).assign(position=places),
        "curves": _curves(prepared, found, best),
        "founder_effects": _founder_effects(prepared, effects, best),
    }
    return Locus(peak.lead, tables)


def gene_table(found: FineMapping, explanations: Floats, lead: int) -> pd.DataFrame:
    """Lists the candidates, and then the distant genes that most lower the trait's LOD.

    `explanations` is (candidates, EXPLANATIONS). The index numbers the prepared genes.
    """
    data, candidates, samples = found.data, found.candidates, len(found.data.trait)
    (basis,) = data.variants[found.variants == lead]
    of_genes, of_trait, shared = data.genes @ basis.T, basis @ data.trait, data.genes @ data.trait
    eqtl = (of_genes**2).sum(axis=1)
    beyond = (shared - of_genes @ of_trait) ** 2 / np.maximum(1 - eqtl, 1e-12)
    left = np.maximum(of_trait @ of_trait + beyond - shared**2, 0)
    conditional = lod(left / np.maximum(1 - shared**2, 1e-12), samples)
    distant = np.setdiff1d(np.arange(len(eqtl)), candidates.rows)
    distant = distant[np.argsort(conditional[distant], kind="stable")[:DISTANT_GENES]]

    verdicts = np.array(EXPLANATIONS, dtype=object)[explanations.argmax(axis=1)]
    verdicts[(verdicts == "mediator") & (explanations[:, 0] <= CALL)] = "possible mediator"
    rows = np.r_[candidates.rows, distant]
    columns = {
        "local": np.arange(len(rows)) < len(candidates.rows),
        "probability": np.r_[explanations[:, 0], np.full(len(distant), np.nan)],
        "verdict": [*verdicts, *["distant"] * len(distant)],
        "lod_eqtl": lod(eqtl[rows], samples),
        "lod_conditional": conditional[rows],
    }
    return pd.DataFrame(columns, rows)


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


def _curves(prepared: Prepared, found: FineMapping, genes: Indices) -> pd.DataFrame:
    """Lists the LODs of the trait, whose gene is empty, and of some genes, across the locus."""
    genome, rows = prepared.genome, np.vstack([found.data.trait, found.data.genes[genes]])
    order = np.argsort(genome.map.ranks[found.variants])
    lods = Scan(rows).lods(found.data.variants)[order].T
    kept = np.unique([thinned(curve, CURVE_POINTS // len(rows)) for curve in lods])
    shown = found.variants[order][kept]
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
