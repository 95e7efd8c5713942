"""From the SNPs with too many targets to distinct hotspots, and their drivers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causeqtl.analyses.hotspots.mapping import HotspotTest, chromosomes_of
from causeqtl.analyses.hotspots.scan import Transcriptome
from causeqtl.base.arrays import Floats, Indices
from causeqtl.mediation.candidates import Context, surroundings
from causeqtl.mediation.locus import gene_table
from causeqtl.mediation.model import judge
from causeqtl.stats.peaks import CONTENDERS, LINKED, Genome
from causeqtl.stats.scan import TraitModel, lod
from causeqtl.triplets.rounds import FWER_LEVEL

SIGNATURE_GENES = 10


@dataclass(frozen=True)
class Hotspot:
    lead: int  # among the prepared loci
    p_fwer: float
    lods: Floats  # of each gene at the lead; 0 for one that is not distant


def find_hotspots(
    genome: Genome, shared: Transcriptome, counts: Indices, test: HotspotTest
) -> Iterator[Hotspot]:
    """On each chromosome: take the best SNP, hold it fixed, and count again."""
    samples = shared.genes.shape[1]
    for chromosome in chromosomes_of(genome):
        loci = chromosome.loci[test.p_fwer(counts[chromosome.loci]) <= FWER_LEVEL]
        loci = loci[np.sort(np.argsort(-counts[loci].sum(axis=1), kind="stable")[:CONTENDERS])]
        if not len(loci):
            continue
        plain = shared.adjustment.bases(genome.prepared.matrices(loci))[:, 0]
        places, spans = genome.positions[loci], shared.spans(chromosome.name)
        snps, rest, own, left = plain, shared, counts[loci], np.ones(len(loci), dtype=bool)
        while (left := left & (test.p_fwer(own) <= FWER_LEVEL)).any():
            lead = genome.best_of(loci, np.where(left, own.sum(axis=1), -1.0))
            (row,) = np.flatnonzero(loci == lead)
            distant = np.maximum(spans[0] - places[row], places[row] - spans[1]) >= shared.far
            p_fwer = test.p_fwer(np.array([own[row], counts[lead]])).max()
            yield Hotspot(lead, p_fwer, lod((shared.genes @ plain[row]) ** 2 * distant, samples))
            left &= (plain @ plain[row]) ** 2 < LINKED
            rest = replace(rest, genes=_beyond(snps[row], rest.genes))
            snps = _beyond(snps[row], snps)
            own = rest.associate(snps, places, spans).counts


def _beyond(held: Floats, rows: Floats) -> Floats:
    rows = rows - np.outer(rows @ held, held)
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6))


def judge_drivers(
    genome: Genome, shared: Transcriptome, hotspot: Hotspot, targets: Indices, strengths: Floats
) -> tuple[dict[str, float], pd.DataFrame]:
    """The hotspot's span and `p_none`; and its candidates, by gene row.

    The trait that they must explain is the sum of its strongest `targets`, each turned so that the
    counted allele raises it.
    """
    prepared, strongest = genome.prepared, targets[:SIGNATURE_GENES]
    values = np.nan_to_num(prepared.cohort.residuals(prepared.values[strongest]))
    (snp,) = shared.adjustment.bases(prepared.matrices(np.array([hotspot.lead])))[:, 0]
    signature = np.sign(shared.genes[strongest] @ snp) / values.std(axis=1) @ values
    model = TraitModel(signature, prepared.cohort.design, prepared.kinship, shared.strata, 0)
    # The targets follow a real driver, so they cannot show how genes follow the trait by chance.
    left_out = np.r_[strongest, targets[~np.isnan(shared.placement.starts[targets])]]
    rows = np.setdiff1d(np.arange(len(shared.genes)), left_out)
    others = replace(prepared, gene_rows=prepared.gene_rows[rows], values=prepared.values[rows])
    context = Context(Genome(others), model, shared.placement.of(rows), strengths, signature, False)
    around = surroundings(context, hotspot.lead, model.adjustment(prepared.left_out(hotspot.lead)))
    judgement = judge(around.region, around.candidates)
    table = gene_table(around, judgement.explanations, hotspot.lead).query("local")
    table.index = rows[table.index]
    places = genome.positions[around.credible]
    row = {"start": places.min(), "end": places.max(), "p_none": judgement.p_none}
    return row, table.sort_values(["probability", "lod_conditional"], ascending=[False, True])
