"""From the SNPs with too many targets to distinct hotspots, and their drivers."""

from collections.abc import Iterator

import numpy as np

from causeqtl.analyses.hotspots.mapping import FEWEST_TARGETS, Shuffles
from causeqtl.analyses.hotspots.scan import Transcriptome
from causeqtl.base.arrays import Columns, Floats, Indices, Mask
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.columns import length
from causeqtl.data.genome_map import LINKED, SAME_LOCUS
from causeqtl.mapping.genes import best_of, gene_table, mediator_table, nearest_features
from causeqtl.mapping.judging import judge_measured
from causeqtl.mapping.locus import Peak
from causeqtl.mapping.measured import measured_locus, place_peak
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.profiles import adjusted
from causeqtl.mapping.sides import NO_LOCI, LayerSides, Side, TraitSide
from causeqtl.stats import peaks
from causeqtl.stats.error_rates import FWER_LEVEL
from causeqtl.stats.scan import Scan

OWN_TARGET_MARGIN = 5  # LOD; a linked marker beats a gene's true one by 1.5 in one case of twenty


def find_hotspots(
    genome: Genome, shared: Transcriptome, counts: Indices, shuffles: Shuffles
) -> Iterator[tuple[int, float]]:
    """Gives the lead and the p_fwer of each hotspot, from the targets of (SNPs, levels)."""
    highest = counts.max(axis=0)
    alone = shuffles.p_fwer(counts, highest)

    def search(leads: Indices, among: Indices | None) -> peaks.Signals:
        loci = passing if among is None else among[0]
        own, p_fwer = counts[loci], alone[loci]
        if leads.size:
            own = shared.counts_beyond(genome.matrices(loci), loci, genome.matrices(leads[0]))
            # What a linked marker adds to many genes may be its share of the same hotspot.
            held = Scan(np.array([main_effect(genome, shared, lead) for lead in leads[0]]))
            linkage = held.explained(genome.bases(loci, shared.adjustment)).max(axis=1)
            p_fwer = np.where(
                linkage < SAME_LOCUS, np.maximum(p_fwer, shuffles.p_fwer(own, highest)), 1
            )
            for place in np.flatnonzero((linkage >= LINKED) & (p_fwer <= FWER_LEVEL)):
                if not _has_own_targets(genome, shared, loci[place], leads[0]):
                    p_fwer[place] = 1
        return peaks.Signals(*np.atleast_2d(loci, own.sum(axis=1), p_fwer))

    # A chromosome at a time, so that no hotspot loses shared targets to one elsewhere.
    for loci in genome.map.by_chromosome().values():
        passing = loci[alone[loci] <= FWER_LEVEL]
        found = peaks.find_peaks(search, 1, genome.map.ranks, peaks.MOST_PEAKS, peaks.CONTENDERS)
        yield from zip(found.loci[0].tolist(), found.p_fwer[0].tolist(), strict=True)


def _has_own_targets(genome: Genome, shared: Transcriptome, locus: int, leads: Indices) -> bool:
    """Says whether enough distant genes follow a locus far more closely than any of the leads."""
    lods = Scan(shared.residuals).lods(genome.bases(np.r_[locus, leads], shared.adjustment))
    own = lods[0] - lods[1:].max(axis=0) >= OWN_TARGET_MARGIN
    return bool((own & _distant(shared, locus)).sum() >= FEWEST_TARGETS)


def _distant(shared: Transcriptome, locus: int) -> Mask:
    first, end = shared.ranges[1].T
    return np.asarray(shared.placed & ((locus < first) | (locus >= end)))


def targets_of(genome: Genome, shared: Transcriptome, lead: int) -> tuple[Indices, Floats]:
    """Lists a locus's distant targets, the strongest first, with the LODs that were tested."""
    bases = genome.bases([lead], shared.adjustment)
    matrices = genome.matrices([lead])
    lods = np.max([Scan(own.residuals).lods(own.bases(matrices))[0] for own in shared.versions], 0)
    genes = np.flatnonzero(_distant(shared, lead) & (lods >= shared.levels[0]))
    genes = genes[np.argsort(-Scan(shared.genes[genes]).lods(bases)[0], kind="stable")]
    return genes, lods[genes]


def main_effect(genome: Genome, shared: Transcriptome, lead: int) -> Floats:
    """Gives a SNP's adjusted dosage, or the contrast of founders that the targets follow most."""
    (basis,) = genome.bases([lead], shared.adjustment)
    if len(basis) == 1:
        return np.asarray(basis[0])
    effects = shared.residuals[targets_of(genome, shared, lead)[0]] @ basis.T
    return np.asarray(np.linalg.eigh(effects.T @ effects)[1][:, -1] @ basis)


def judge_drivers(
    prepared: Prepared,
    pool: GenePool,
    shared: Transcriptome,
    lead: int,
    targets: Indices,
) -> tuple[dict[str, object], Columns]:
    """Gives what a hotspot's row says of its genes, and the table of those.

    The trait that they must explain is a sum of all the `targets`, in which each counts as much as
    it tells of the locus.
    """
    plain = prepared.cohort.adjustment
    values = plain.unscaled(adjusted(pool.layers[0].residuals[targets], plain))
    effects = shared.adjustment.unit(values) @ main_effect(prepared.genome, shared, lead)
    signature = effects / np.maximum(1 - effects**2, 1e-9) @ values
    genome = prepared.genome
    left_out = genome.left_out(lead)
    side = Side.of(genome, genome.fitted(left_out, signature[np.newaxis]), NO_LOCI, genome.terms)
    trait = TraitSide(side, signature, signature, NO_LOCI)
    lods = np.zeros(len(genome))
    chromosome = genome.map.beside(lead)
    lods[chromosome] = side.scan(signature).lods(genome.bases(chromosome, side.adjustment))[:, 0]
    placed = place_peak(trait, Peak(lead, lods[lead], 1), lods)
    locus = measured_locus(trait, placed, lods, pool)
    (layer,) = pool.layers
    layers = [LayerSides.of(layer, np.ones(len(layer.ids), bool), left_out, trait)]
    found = judge_measured(trait, locus, pool, layers)
    genes = gene_table(pool, found)
    features = nearest_features(genes, mediator_table(genome, pool, found))
    table = genes | {"probability": genes["p_expression"]}
    for name, unknown in (
        ("verdict", "not measured"),
        ("lod_eqtl", np.nan),
        ("lod_conditional", np.nan),
    ):
        table[name] = np.full(length(genes), unknown, features[name].dtype)
        table[name][genes["measured"]] = features[name]
    return {"start": locus.location.span[0], "end": locus.location.span[1]} | best_of(genes), table
