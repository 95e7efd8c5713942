"""The listed sequence variants at a locus, tied to the markers that show how well each fits."""

from dataclasses import dataclass, replace

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.genome import Genome
from causeqtl.data.sequence import Stretch
from causeqtl.mapping.locus import Locus
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.sides import TraitSide
from causeqtl.mediation.priors import PRIORS
from causeqtl.mediation.sequence import ProteinChanges, local_supports, log_split_supports
from causeqtl.stats.adjustment import mean_filled
from causeqtl.stats.design import pseudo_inverse
from causeqtl.stats.scan import lod


@dataclass(frozen=True)
class ListedVariants:
    """The listed variants of a locus are those of the study's `variants` around it."""

    stretch: Stretch
    genes: Indices  # of each consequence, in the pool
    flanks: Indices  # (variants, 2): the locus's variants to each side, the same if it was typed
    nearness: Floats  # (variants, 2): each flank's share; 0 for one that the locus does not have
    supports: Floats  # r, which is 1 without founders
    split_lods: Floats | None = None  # of the trait, if there are founders to split

    @classmethod
    def at(cls, genome: Genome, pool: GenePool, locus: Locus) -> "ListedVariants | None":
        """Reads the variants as far as the locus's own reach, if the study lists any."""
        source = genome.cohort.study.variants
        if source is None or np.isnan(genome.map.positions[locus.lead]):
            return None
        start, end = locus.location.span
        reach = pool.surroundings.reach
        stretch = source.between(genome.map.chromosomes[locus.lead], start - reach, end + reach)
        genes = pool.genes_by_id[stretch.consequences.gene_ids].to_numpy(np.intp)

        loci, nearness = _flanking_loci(genome, locus.lead, stretch.positions)
        flanks = locus.variants.searchsorted(loci).clip(max=len(locus.variants) - 1)
        nearness = np.where(locus.variants[flanks] == loci, nearness, 0)
        return cls(stretch, genes, flanks, nearness, np.ones(len(flanks)))

    def tested(self, trait: TraitSide, locus: Locus) -> "ListedVariants":
        """Tests each variant by its own split of the founders, if there are founders."""
        side = trait.side.additive
        is_seen = self.nearness.any(axis=1)
        if not side.genome.coding.by_founder or not is_seen.any():
            return self
        # A flank that the locus does not have gives way to the other.
        flanks = np.where(self.nearness > 0, self.flanks, self.flanks[:, ::-1])[is_seen]
        places, place_of_variant = np.unique(flanks, axis=0, return_inverse=True)
        splits, split_of_variant, counts = np.unique(
            self.stretch.splits[is_seen], axis=0, return_inverse=True, return_counts=True
        )
        of_splits, of_founders = _explained(trait, locus.variants[places], splits)
        log_supports = log_split_supports(
            of_splits,
            of_founders,
            counts / counts.sum(),
            side.adjustment.degrees_of_freedom,
            side.genome.coding.rank,
        )

        cells = (place_of_variant.ravel(), split_of_variant.ravel())
        supports = np.zeros(len(self.flanks))
        supports[is_seen] = np.exp(log_supports[cells])
        lods = np.full(len(self.flanks), np.nan)
        lods[is_seen] = lod(of_splits[cells], len(trait.tested))
        return replace(self, supports=supports, split_lods=lods)

    @property
    def shares(self) -> Floats:
        """Says by how much each flank's likelihood counts for a variant, as (variants, 2)."""
        return np.asarray(self.nearness * self.supports[:, np.newaxis])

    def changing(self, genes: Indices) -> Indices:
        """Lists the consequences that change the protein of one of these genes of the pool.

        A gene with several probes has each consequence once for each, of which the first counts.
        """
        consequences = self.stretch.consequences
        changing = np.flatnonzero(consequences.changes_protein & np.isin(self.genes, genes))
        pairs = np.c_[consequences.variants[changing], self.genes[changing]]
        _, first_of_pair = np.unique(pairs, axis=0, return_index=True)
        return np.asarray(changing[first_of_pair])

    def gene_supports(self, pool: GenePool, genes: Indices) -> Floats:
        """Says how well the variants in and around each gene fit. Without founders that is 1."""
        spans = pool.placement.take(genes)
        margin = pool.surroundings.scales.far
        firsts = self.stretch.positions.searchsorted(spans.starts - margin)
        ends = self.stretch.positions.searchsorted(spans.ends + margin)
        return local_supports(self.supports, firsts, ends)

    def protein_changes(self, pool: GenePool, genes: Indices) -> ProteinChanges:
        """Gives those consequences as the model takes them, for these candidates."""
        consequences = self.stretch.consequences
        changing = self.changing(genes)
        variants = consequences.variants[changing]
        order = genes.argsort()
        candidates = order[genes.searchsorted(self.genes[changing], sorter=order)]
        # A gene's weight has the support of its surroundings, which a change has no need of.
        gene_supports = self.gene_supports(pool, genes)[candidates]
        return ProteinChanges(
            genes=candidates,
            severities=np.where(consequences.breaks_protein[changing], PRIORS.breaking, 1.0),
            flanks=self.flanks[variants],
            shares=self.shares[variants] / gene_supports[:, np.newaxis],
            plausibilities=pool.surroundings.plausibilities[genes],
        )


def _flanking_loci(genome: Genome, lead: int, positions: Floats) -> tuple[Indices, Floats]:
    """Finds the loci to each side of some positions, and shares that fall with the distance."""
    loci = genome.map.beside(lead)
    loci = loci[~np.isnan(genome.map.positions[loci])]
    places = genome.map.positions[loci]
    before = (places.searchsorted(positions, "right") - 1).clip(min=0)
    is_between = places[before] < positions
    after = np.where(is_between, before + 1, before).clip(max=len(loci) - 1)
    gaps = places[after] - places[before]
    along = np.divide(positions - places[before], gaps, out=np.zeros(len(gaps)), where=gaps > 0)
    return loci[np.c_[before, after]], np.c_[1 - along, along]


def _explained(trait: TraitSide, flanks: Indices, splits: Floats) -> tuple[Floats, Floats]:
    """Gives the share of the trait that (places, splits) explain, and that all founders do.

    Between two markers a sample has the mean of their founder dosages, as in qtl2's scan1snps.
    """
    side = trait.side.additive
    loci, flank_numbers = np.unique(flanks, return_inverse=True)
    matrices = mean_filled(side.genome.matrices(loci))
    adjusted = side.adjustment.rows(matrices.reshape(-1, matrices.shape[2]))
    dosages = adjusted.reshape(matrices.shape)[flank_numbers.reshape(flanks.shape)].mean(axis=1)
    (response,) = side.adjustment.unit(trait.tested[np.newaxis])

    covariances = dosages @ response
    squares = dosages @ dosages.transpose(0, 2, 1)
    of_founders = np.einsum("pk,pkl,pl->p", covariances, pseudo_inverse(squares, 1e-8), covariances)
    variances = ((splits @ squares) * splits).sum(axis=2)
    # A split that no sample shows explains nothing.
    is_shown = variances > 1e-8 * np.trace(squares, axis1=1, axis2=2)[:, np.newaxis]
    of_splits = np.zeros_like(variances)
    np.divide((covariances @ splits.T) ** 2, variances, out=of_splits, where=is_shown)
    return of_splits, of_founders
