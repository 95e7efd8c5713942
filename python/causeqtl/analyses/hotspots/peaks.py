"""From the SNPs with too many targets to distinct hotspots, and their drivers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.analyses.hotspots.mapping import Shuffles
from causeqtl.analyses.hotspots.scan import Transcriptome
from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.placement import Placement
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.genome_map import LINKED
from causeqtl.mapping.fine_mapping import ScannedTrait, fine_map
from causeqtl.mapping.locus import gene_table
from causeqtl.mapping.trait import NullModel
from causeqtl.mediation.model import judge
from causeqtl.stats import peaks
from causeqtl.stats.error_rates import FWER_LEVEL
from causeqtl.stats.scan import Scan

SIGNATURE_GENES = 10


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
            beyond = shared.adjustment.holding(genome.matrices(leads[0]), genome.coding)
            ranges = loci.searchsorted(shared.ranges)
            own = shared.beyond(beyond.held).scan(genome.bases(loci, beyond), ranges)[2]
            # What a linked marker adds to many genes is its share of the same hotspot.
            held = Scan(np.array([main_effect(genome, shared, lead) for lead in leads[0]]))
            linked = held.explained(genome.bases(loci, shared.adjustment)).max(axis=1) >= LINKED
            p_fwer = np.where(linked, 1, np.maximum(p_fwer, shuffles.p_fwer(own, highest)))
        return peaks.Signals(*np.atleast_2d(loci, own.sum(axis=1), p_fwer))

    # A chromosome at a time, so that no hotspot loses shared targets to one elsewhere.
    for loci in genome.map.by_chromosome().values():
        passing = loci[alone[loci] <= FWER_LEVEL]
        found = peaks.find_peaks(search, 1, genome.map.ranks, peaks.MOST_PEAKS, peaks.CONTENDERS)
        yield from zip(found.loci[0].tolist(), found.p_fwer[0].tolist(), strict=True)


def targets_of(genome: Genome, shared: Transcriptome, lead: int) -> tuple[Indices, Floats]:
    """Lists a locus's distant targets, the strongest first, with the LODs that were tested."""
    first, end = shared.ranges[1].T
    bases, distant = genome.bases([lead], shared.adjustment), (lead < first) | (lead >= end)
    (lods,) = Scan(shared.residuals).lods(bases)
    genes = np.flatnonzero(shared.placed & distant & (lods >= shared.levels[0]))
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
    placement: Placement,
    lead: int,
    targets: Indices,
    signs: Floats,
    counts: Floats,
) -> tuple[dict[str, float], pd.DataFrame]:
    """Gives a hotspot's span and `p_none`, and the table of its candidates.

    The trait that they must explain is the sum of its strongest `targets`, each turned by its sign
    so that the counted allele raises it. `counts` says how many targets each SNP has.
    """
    strongest = targets[:SIGNATURE_GENES]
    values = prepared.cohort.completed(prepared.genes.values[strongest])
    model = NullModel.of(prepared, signs[strongest] / values.std(axis=1) @ values)
    # The targets follow a real driver, so they cannot show how genes follow the trait by chance.
    rows = np.setdiff1d(
        np.arange(len(prepared.genes)), np.r_[strongest, targets[placement.placed[targets]]]
    )
    others = replace(prepared, genes=prepared.genes.take(rows))
    scanned = ScannedTrait(others, placement.take(rows), model, promise=counts)
    found = fine_map(scanned, lead, scanned.adjustment(lead))
    judgement = judge(found.data, found.candidates)
    table = gene_table(found, judgement.explanations, lead).query("local")
    table = table.sort_values(["probability", "lod_conditional"], ascending=[False, True])
    row = {"start": found.span[0], "end": found.span[1], "p_none": judgement.p_none}
    return row, table.assign(gene=others.genes.ids[table.index])
