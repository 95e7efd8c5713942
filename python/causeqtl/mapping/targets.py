"""The targets of a locus: the features that it changes, although their genes lie elsewhere."""

import numpy as np

from causeqtl.base.arrays import Indices, Mask
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.placement import Placement
from causeqtl.data.genome_map import LINKED
from causeqtl.data.loci import blocks
from causeqtl.mapping.locus import Curves
from causeqtl.mapping.pool import Features
from causeqtl.mapping.profiles import Profiles, adjusted
from causeqtl.mapping.sides import Side
from causeqtl.stats.error_rates import FWER_LEVEL
from causeqtl.stats.scan import Scan, lod_of_p_value
from causeqtl.stats.uncertainty import wrong_call_cost

# A target's curve is followed over at most so many loci to each side, which is some tens of
# centimorgans in a cross and beyond the reach of LD among people.
CURVE_REACH = 150
# A curve supports the places where it is within this LOD of its peak, as is customary for QTLs.
SUPPORT_DROP = 1.5
# Without a kinship a LOD is taken to be at least this share of what it is with one.
SCREEN_MARGIN = 0.5


def changed_from_afar(side: Side, features: Features, placement: Placement, lead: int) -> Curves:
    """Finds the features that a variant changes, of those whose genes lie far from it.

    They pass Bonferroni's bound over the layer, so that chance seldom gives a variant any.
    """
    genome = side.genome
    cohort = genome.cohort
    profiles = features.profiles
    level = lod_of_p_value(
        FWER_LEVEL / len(features.genes),
        len(cohort.rows),
        side.adjustment.degrees_of_freedom,
        genome.coding.rank,
    )
    # Whitening every feature for a kinship would cost far more than this screen without one.
    plain_lead = cohort.adjustment.bases(genome.matrices([lead]), genome.coding)
    (explained,) = Scan(profiles.scanned).explained(plain_lead)
    least_explained = 1 - 10 ** (-2 * SCREEN_MARGIN * level / len(cohort.rows))
    rows = np.flatnonzero(explained >= least_explained)
    rows = rows[_is_far(genome, placement.take(features.genes[rows]), lead)]

    (lods,) = _scan_of(side, profiles, rows).lods(side.bases([lead]))
    return curves_around(side, profiles, lead, rows[lods >= level])


def curves_around(side: Side, profiles: Profiles, lead: int, rows: Indices) -> Curves:
    """Follows the curves of some of a layer's features over the loci that are linked to a lead."""
    if not len(rows):  # as at most loci, where no genotypes then need to be read
        return Curves(rows, rows, np.empty(0), np.empty(0), np.empty(0))
    loci = loci_around(side.genome, lead)
    bases = side.bases(loci)
    is_linked = Scan(side.bases([lead])[0]).explained(bases).mean(axis=1) >= LINKED
    is_linked[loci == lead] = True  # even if the adjustment leaves nothing of it
    loci = loci[is_linked]
    bases = bases[is_linked]

    positions = side.genome.map.positions[loci][:, np.newaxis]
    lods = np.empty((len(loci), len(rows)))
    for block in blocks(len(rows), bases[..., 0].size):
        lods[:, block] = _scan_of(side, profiles, rows[block]).lods(bases)
    lods = lods.round(6)  # so that equal features and equal loci tie
    peak_lods = lods.max(axis=0)
    # At a very strong locus, one wrong genotype call costs more than the customary drop.
    samples = len(side.genome.cohort.rows)
    drops = SUPPORT_DROP * np.maximum(wrong_call_cost(peak_lods, samples), 1)
    is_supported = lods >= peak_lods - drops
    return Curves(
        rows=rows,
        peaks=loci[lods.argmax(axis=0)],
        lods=peak_lods,
        starts=np.where(is_supported, positions, np.inf).min(axis=0),
        ends=np.where(is_supported, positions, -np.inf).max(axis=0),
    )


def loci_around(genome: Genome, lead: int) -> Indices:
    """Lists the loci with a position to each side of one, in their order along its chromosome."""
    chromosome = genome.map.beside(lead)
    place = genome.map.ranks[lead] - genome.map.ranks[chromosome[0]]
    loci = chromosome[max(place - CURVE_REACH, 0) : place + CURVE_REACH + 1]
    return np.asarray(loci[~np.isnan(genome.map.positions[loci])])


def _scan_of(side: Side, profiles: Profiles, rows: Indices) -> Scan:
    return Scan(adjusted(profiles.tested(rows), side.adjustment))


def _is_far(genome: Genome, placement: Placement, lead: int) -> Mask:
    """Marks the genes that are known to lie too far from a variant for an echo of a local eQTL."""
    is_near = placement.on(genome.map.chromosome_names[lead])
    is_near &= placement.distances(genome.map.positions[[lead]]) <= placement.far
    return np.asarray(placement.placed & ~is_near)
