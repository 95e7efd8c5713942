"""The loci and mediators that an nPARS result reports beside its triplets."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.analyses.npars.settings import Selecting
from causeqtl.base.arrays import Indices, Mask
from causeqtl.cohort.preparation import prepare
from causeqtl.cohort.selection import Selection
from causeqtl.data.genome_map import LINKED
from causeqtl.data.traits import Trait
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.mapping.examining import Kept
from causeqtl.mapping.loci import SHUFFLES, MappedTrait, Plan, map_batch
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.scanning import Progress, Scanner
from causeqtl.mediation.priors import CALL
from causeqtl.results.locus_tables import PROFILE_POINTS
from causeqtl.results.workspace import Workspace


def map_as_mediate_does(
    selection: Selection,
    traits: list[Trait],
    settings: Selecting,
    engine: Engine,
    workspace: Workspace,
) -> list[MappedTrait]:
    """Prepares the study afresh, and finds and judges each trait's loci.

    The preparation for triplets would give other LODs. It has hard calls, does not weigh
    replicates, and keeps only the samples that have both the trait and the expression.
    """
    for_mapping = replace(selection, settings=settings.for_mapping())
    by_name = {}
    for prepared in prepare(for_mapping, traits, engine.quiet().runtime):
        plan = Plan.of(
            prepared,
            GenePool.of(prepared, settings.cis_window),
            permutations=SHUFFLES,
            seed=settings.seed,
            kept=Kept(),
            exact_points=PROFILE_POINTS,
        )
        for batch in plan.batches:
            checkpoint = workspace.checkpoint("traits", Progress(), prepared.traits[batch[0]].name)
            scanner = Scanner(prepared.genome, engine, checkpoint)
            for mapped in map_batch(plan, batch, scanner, known_maxima={}):
                by_name[mapped.trait.name] = mapped
    return [by_name[trait.name] for trait in traits]


def are_mediators(mapped: MappedTrait, snp_rows: Indices, gene_ids: pd.Index) -> Mask:
    """Says of each pair of a SNP and a gene whether the gene is called at a locus linked to it."""
    genome = mapped.scanned.prepared.genome
    chromosomes = genome.map.chromosomes.codes
    snps = genome.markers_at(snp_rows)
    was_scanned = snps >= 0
    is_mediator = np.zeros(len(snps), dtype=bool)
    for locus in mapped.loci:
        if "mediators" not in locus.tables:
            continue
        mediators = locus.tables["mediators"]
        is_called = gene_ids.isin(mediators["gene"][mediators["probability"] > CALL])
        lead = locus.peak.lead
        pairs = is_called & was_scanned & (chromosomes[snps] == chromosomes[lead])
        if pairs.any():
            with one_blas_thread():
                is_mediator[pairs] |= mapped.scanned.linkage(lead, snps[pairs]) >= LINKED
    return is_mediator
