"""What surrounds a locus: its credible set, its variants and its candidate genes."""

from dataclasses import dataclass, replace

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.placement import Placement
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.loci import blocks
from causeqtl.mediation.model import Candidates, Region
from causeqtl.stats.peaks import LINKED, Genome
from causeqtl.stats.scan import Adjustment, TraitModel, lod, mean_filled

CREDIBLE = 0.95
NEAREST = STRONGEST = 1500  # the variants that are tried for LD with the lead
MOST_VALUES = 1 << 22  # of a region's genotypes; a larger one is thinned
UNPLACED_CANDIDATES, FAINTEST_EQTL = 50, 2.0  # genes without a position need an eQTL of this LOD
DOMINANCE_LOD = 1.44  # p = 0.01


@dataclass(frozen=True)
class Context:
    """What all of a trait's loci share."""

    genome: Genome
    model: TraitModel
    placement: Placement
    lods: Floats  # of the plain scan
    trait: Floats  # in the input's units
    binary: bool


@dataclass(frozen=True)
class Surroundings:
    credible: Indices  # among the prepared loci
    chances: Floats  # that each of those is the acting variant
    variants: Indices  # those of `region`, ascending
    region: Region
    candidates: Candidates


def surroundings(context: Context, lead: int, adjustment: Adjustment) -> Surroundings:
    genome, model, prepared = context.genome, context.model, context.genome.prepared
    adjustment = _with_dominance(adjustment, prepared.matrices(np.array([lead])), model.values)
    (trait,) = adjustment.unit(model.values[np.newaxis])

    pool = _pool(context, lead)
    linkage = genome.linkage(model, lead, pool)
    linked = np.union1d(pool[linkage >= LINKED], [lead])
    members, chances = _credible_set(
        adjustment.bases(prepared.matrices(linked)), trait, adjustment.freedom
    )
    credible, loosely_linked = (
        linked[members],
        pool[linkage * len(trait) > 8 + 2 * prepared.cohort.study.loci.width],
    )
    span = _span(genome, lead, credible)
    variants = _region(context, lead, span, credible, np.union1d(linked, loosely_linked))

    bases, genes = (
        adjustment.bases(prepared.matrices(variants)),
        _adjusted_genes(prepared, adjustment),
    )
    region = Region(bases, np.isin(variants, linked), trait, genes, adjustment.freedom)
    candidates = _candidates(context, lead, span, variants, region)
    _fill_in(context, adjustment, variants, region, candidates)
    return Surroundings(credible, chances, variants, region, candidates)


def _adjusted_genes(prepared: Prepared, adjustment: Adjustment) -> Floats:
    genes = np.empty_like(prepared.values[: len(prepared.genes)])
    for block in blocks(*genes.shape):
        genes[block] = adjustment.unit(
            np.nan_to_num(prepared.cohort.residuals(prepared.values[block]))
        )
    return genes


def _with_dominance(adjustment: Adjustment, lead: Floats, trait: Floats) -> Adjustment:
    """Dominance that gene and trait share would look like a link between them."""
    if lead.shape[1] > 1:
        return adjustment
    beyond, heterozygous = adjustment.holding(lead), 1 - np.abs(lead - 1)
    column, residual = beyond.unit(np.array([heterozygous[0, 0], trait]))
    if lod((column @ residual) ** 2, len(trait)) < DOMINANCE_LOD:
        return adjustment
    return replace(adjustment, held=np.vstack([adjustment.held, column]))


def _pool(context: Context, lead: int) -> Indices:
    genome, rows = context.genome, context.genome.prepared.snp_rows
    beside = genome.beside(lead)
    gaps = np.abs(genome.positions[beside] - genome.positions[lead])
    nearest = np.lexsort((np.abs(rows[beside] - rows[lead]), gaps))[:NEAREST]
    strongest = np.argsort(-context.lods[beside], kind="stable")[:STRONGEST]
    return np.sort(beside[np.union1d(nearest, strongest)])


def _credible_set(bases: Floats, trait: Floats, freedom: int) -> tuple[Indices, Floats]:
    """If one variant acts, the fewest that hold it with probability CREDIBLE; and their chances."""
    lods = lod(((bases @ trait) ** 2).sum(axis=1), freedom)
    chances = 10 ** (lods - lods.max())
    order, chances = np.argsort(-lods, kind="stable"), chances / chances.sum()
    weakest = lods[order[np.searchsorted(np.cumsum(chances[order]), CREDIBLE)]]
    members = order[lods[order] >= weakest - 1e-7]
    return members, chances[members]


def _span(genome: Genome, lead: int, credible: Indices) -> tuple[float, float]:
    """Out to the flanking markers, since the real variant may lie between."""
    own, places = genome.positions[np.r_[credible, lead]], genome.positions[genome.beside(lead)]
    if np.isnan(genome.positions[lead]):
        return np.nan, np.nan
    start, end = np.nanmin(own), np.nanmax(own)
    before, after = places[places < start], places[places > end]
    return before[-1] if len(before) else start, after[0] if len(after) else end


def _region(
    context: Context, lead: int, span: tuple[float, float], credible: Indices, linked: Indices
) -> Indices:
    """The variants at which a candidate's eQTL may be."""
    genome, margin = context.genome, 1.2 * context.placement.reach
    beside = genome.beside(lead)
    near = beside[
        (genome.positions[beside] >= span[0] - margin)
        & (genome.positions[beside] <= span[1] + margin)
    ]
    if not context.placement.places_any or not len(near):
        near = linked
    most = max(MOST_VALUES // genome.prepared.matrices(np.array([lead])).size, 500)
    strongest = np.intersect1d(near, linked)
    strongest = strongest[np.argsort(-context.lods[strongest], kind="stable")[: most // 4]]
    return np.unique(np.r_[evenly(near, most), strongest, credible, lead])


def _candidates(
    context: Context, lead: int, span: tuple[float, float], variants: Indices, region: Region
) -> Candidates:
    genome, placement, prepared = context.genome, context.placement, context.genome.prepared
    unplaced = np.isnan(placement.starts) | np.isnan(span[0])
    near = np.flatnonzero(
        (placement.chromosomes == genome.chromosomes[lead])
        & (placement.ends >= span[0] - placement.reach)
        & (placement.starts <= span[1] + placement.reach)
    )
    places = genome.positions[variants]
    spacing = np.diff(np.unique(places[~np.isnan(places)]))
    scale = max(placement.scale, np.median(spacing) if len(spacing) else 0)
    weights = np.nan_to_num(np.exp(-placement.distances(near, places) / scale)) + 1e-4

    anywhere = np.flatnonzero(unplaced)
    squared = (
        (region.variants[np.searchsorted(variants, lead)] @ region.genes[anywhere].T) ** 2
    ).sum(axis=0)
    strongest = np.argsort(-squared, kind="stable")[:UNPLACED_CANDIDATES]
    anywhere = anywhere[strongest[lod(squared[strongest], len(region.trait)) >= FAINTEST_EQTL]]
    weights = np.vstack([weights, np.ones((len(anywhere), len(variants)))])
    rows = np.r_[near, anywhere]
    return Candidates(
        rows,
        weights / weights.sum(axis=1, keepdims=True),
        ~unplaced[rows],
        (~np.isnan(prepared.values[rows])).mean(axis=1),
        len(variants) / len(prepared.snp_rows),
    )


def _fill_in(
    context: Context,
    adjustment: Adjustment,
    variants: Indices,
    region: Region,
    candidates: Candidates,
) -> None:
    """A candidate's missing values follow its own eQTL. Its mean would hide part of that."""
    prepared = context.genome.prepared
    for row in candidates.rows[candidates.present < 1]:
        values = prepared.values[row]
        best = ((region.variants @ region.genes[row]) ** 2).sum(axis=1).round(9).argmax()
        matrix = mean_filled(prepared.matrices(variants[[best]])[0])
        seen = np.nan_to_num(
            prepared.cohort.residuals(
                np.where(np.isnan(values), np.nan, np.vstack([matrix, values]))
            )
        )
        slopes = np.linalg.lstsq(seen[:-1].T, seen[-1], rcond=1e-8)[0]
        filled = slopes @ matrix + (seen[-1] - slopes @ seen[:-1])
        region.genes[row] = adjustment.unit(filled[np.newaxis])[0]
