"""The fine mapping of one locus: its credible set, its variants and its candidate genes."""

from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.panel import evenly
from causeqtl.cohort.placement import Placement
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.coding import DOSAGE
from causeqtl.data.genome_map import LINKED, GenomeMap
from causeqtl.data.loci import blocks
from causeqtl.mapping.intervals import locate
from causeqtl.mapping.trait import NullModel
from causeqtl.mediation.model import Candidates, LocusData
from causeqtl.stats.adjustment import Adjustment, mean_filled
from causeqtl.stats.scan import Scan, lod

NEAREST = STRONGEST = 1500  # the variants that are tried for LD with the lead
MOST_VALUES = 1 << 22  # of a locus's genotypes; more are thinned
UNPLACED_CANDIDATES, FAINTEST_EQTL = 50, 2.0  # genes without a position need an eQTL of this LOD
DOMINANCE_LOD = 1.44  # p = 0.01


@dataclass(frozen=True)
class ScannedTrait:
    """A scanned trait is what all of its loci share."""

    prepared: Prepared
    placement: Placement
    model: NullModel
    promise: Floats  # by locus: any measure by which to choose the variants that are looked at

    def adjustment(self, locus: int) -> Adjustment:
        """Gives the adjustment under which this locus was scanned."""
        return self.model.adjustment(self.prepared.genome.left_out(locus))

    def linkage(self, lead: int, others: Indices) -> Floats:
        """Gives the share of the lead's effect that each other locus can reproduce."""
        return self.prepared.genome.linkage(lead, others, self.adjustment(lead), self.model.values)

    def lods_beyond(self, leads: Indices, loci: Indices) -> Floats:
        """Gives the trait's LOD at a few loci, with the leads held fixed."""
        genome, lods = self.prepared.genome, np.zeros(len(loci))
        held = genome.matrices(leads)
        for stretch, left_out in genome.stretches:
            if (own := (loci >= stretch.start) & (loci < stretch.stop)).any():
                adjustment = self.model.adjustment(left_out).holding(held, genome.coding)
                lods[own] = self.model.scan(adjustment).lods(genome.bases(loci[own], adjustment))[
                    :, 0
                ]
        return lods


@dataclass(frozen=True)
class FineMapping:
    """A fine mapping says which variants may act at a locus, and holds the model's input."""

    credible: Indices
    probabilities: Floats  # that each of those is the acting variant
    span: tuple[float, float]  # the interval that holds it, typed or not
    variants: Indices  # those of `data`, ascending
    data: LocusData
    candidates: Candidates


def fine_map(scanned: ScannedTrait, lead: int, adjustment: Adjustment) -> FineMapping:
    """Maps the locus around a lead, under an adjustment that holds any other loci fixed."""
    prepared, genome, model = scanned.prepared, scanned.prepared.genome, scanned.model
    if genome.coding == DOSAGE:
        adjustment = _with_dominance(adjustment, genome.matrices([lead]), model)
    trait, pool = model.scan(adjustment), _pool(genome.map, scanned.promise, lead)
    linkage = scanned.linkage(lead, pool)
    linked = np.union1d(pool[linkage >= LINKED], [lead])
    explained = trait.explained(genome.bases(linked, adjustment))[:, 0]
    lods = lod(explained, adjustment.degrees_of_freedom)
    credible, probabilities, span = locate(genome, lead, linked, lods)
    beyond_chance = pool[linkage * len(model.values) > 8 + 2 * genome.coding.width]
    variants = _variants(scanned, lead, span, credible, np.union1d(linked, beyond_chance))

    genes = np.empty_like(prepared.genes.values)
    for block in blocks(*genes.shape):
        genes[block] = adjustment.unit(prepared.cohort.completed(prepared.genes.values[block]))
    bases, spare = genome.bases(variants, adjustment), adjustment.degrees_of_freedom
    data = LocusData(bases, np.isin(variants, linked), trait.responses[0], genes, spare)
    found = FineMapping(
        credible,
        probabilities,
        span,
        variants,
        data,
        _candidates(scanned, lead, span, variants, data),
    )
    _fill_in(prepared, adjustment, found)
    return found


def _with_dominance(adjustment: Adjustment, lead: Floats, model: NullModel) -> Adjustment:
    """Holds the lead's dominance fixed if the trait shows it, or it would pass for mediation."""
    beyond = adjustment.holding(lead, DOSAGE)
    dominance = beyond.bases(1 - np.abs(lead - 1), DOSAGE)
    shown = model.scan(beyond).lods(dominance).item() >= DOMINANCE_LOD
    return adjustment.beyond(dominance[0]) if shown else adjustment


def _pool(where: GenomeMap, promise: Floats, lead: int) -> Indices:
    beside = where.beside(lead)
    gaps = np.abs(where.positions[beside] - where.positions[lead])
    nearest = np.lexsort((np.abs(where.rows[beside] - where.rows[lead]), gaps))[:NEAREST]
    strongest = np.argsort(-promise[beside], kind="stable")[:STRONGEST]
    return np.sort(beside[np.union1d(nearest, strongest)])


def _variants(
    scanned: ScannedTrait, lead: int, span: tuple[float, float], credible: Indices, linked: Indices
) -> Indices:
    """Lists the variants at which a candidate's eQTL may be."""
    genome, margin = scanned.prepared.genome, 1.2 * scanned.placement.reach
    places = genome.map.positions[beside := genome.map.beside(lead)]
    near = beside[(places >= span[0] - margin) & (places <= span[1] + margin)]
    if not scanned.placement.placed.any() or not len(near):
        near = linked
    most = max(MOST_VALUES // (genome.coding.width * len(scanned.model.values)), 500)
    strongest = np.intersect1d(near, linked)
    strongest = strongest[np.argsort(-scanned.promise[strongest], kind="stable")[: most // 4]]
    return np.unique(np.r_[evenly(near, most), strongest, credible, lead])


def _candidates(
    scanned: ScannedTrait, lead: int, span: tuple[float, float], variants: Indices, data: LocusData
) -> Candidates:
    """Takes the genes within reach, and those without a place that have an eQTL here."""
    genome, placement = scanned.prepared.genome, scanned.placement
    within = (placement.ends >= span[0] - placement.reach) & (
        placement.starts <= span[1] + placement.reach
    )
    near = np.flatnonzero(placement.on(genome.map.chromosomes[lead]) & within)
    places = genome.map.positions[variants]
    spacing = np.diff(np.unique(places[~np.isnan(places)]))
    scale = max(placement.scale, np.median(spacing) if len(spacing) else 0)
    distances = placement.take(near).distances(places[:, np.newaxis]).T
    weights = np.nan_to_num(np.exp(-distances / scale)) + 1e-4

    anywhere = np.flatnonzero(unplaced := ~placement.placed | np.isnan(span[0]))
    (lods,) = Scan(data.genes[anywhere]).lods(data.variants[variants == lead])
    strongest = np.argsort(-lods, kind="stable")[:UNPLACED_CANDIDATES]
    rows = np.r_[near, anywhere[strongest[lods[strongest] >= FAINTEST_EQTL]]]
    weights = np.vstack([weights, np.ones((len(rows) - len(near), len(variants)))])
    present = (~np.isnan(scanned.prepared.genes.values[rows])).mean(axis=1)
    priors = weights / weights.sum(axis=1, keepdims=True)
    return Candidates(rows, priors, ~unplaced[rows], present, len(variants) / len(genome))


def _fill_in(prepared: Prepared, adjustment: Adjustment, found: FineMapping) -> None:
    """Lets a candidate's missing values follow its own eQTL. Its mean would hide part of that."""
    for row in found.candidates.rows[found.candidates.present < 1]:
        values, genes = prepared.genes.values[row], found.data.genes
        best = Scan(genes[[row]]).explained(found.data.variants).round(9).argmax()
        matrix = mean_filled(prepared.genome.matrices(found.variants[[best]])[0])
        seen = prepared.cohort.completed(
            np.where(np.isnan(values), np.nan, np.vstack([matrix, values]))
        )
        slopes = np.linalg.lstsq(seen[:-1].T, seen[-1], rcond=1e-8)[0]
        filled = slopes @ matrix + (seen[-1] - slopes @ seen[:-1])
        genes[row] = adjustment.unit(filled[np.newaxis])[0]
