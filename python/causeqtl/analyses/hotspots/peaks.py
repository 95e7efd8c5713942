"""From the SNPs with too many targets to distinct hotspots."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from causeqtl.analyses.hotspots.mapping import FEWEST_TARGETS, Shuffles
from causeqtl.analyses.hotspots.scan import Transcriptome
from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.genome import Genome
from causeqtl.data.genome_map import LINKED, SAME_LOCUS
from causeqtl.stats import peaks
from causeqtl.stats.error_rates import FWER_LEVEL
from causeqtl.stats.scan import Scan

# A gene is a further hotspot's own target if it has this much more LOD there than at any earlier
# one. A linked marker beats a gene's true one by 1.5 in one case of twenty.
SEPARATE_TARGET_MARGIN = 5


@dataclass(frozen=True)
class HotspotSearch:
    """The search for hotspots takes the counts of targets, and those that shuffles give."""

    genome: Genome
    transcriptome: Transcriptome
    counts: Indices  # (SNPs, levels)
    shuffles: Shuffles

    def hotspots(self) -> Iterator[tuple[int, float]]:
        """Gives the lead and the p_fwer of each hotspot."""
        # A chromosome at a time, so that no hotspot loses shared targets to one elsewhere.
        for loci in self.genome.map.by_chromosome().values():
            passing = loci[self._p_alone[loci] <= FWER_LEVEL]
            found = peaks.find_peaks(
                partial(self._signals, passing),
                1,
                self.genome.map.ranks,
                peaks.MOST_PEAKS,
                peaks.CONTENDERS,
            )
            yield from zip(found.loci[0].tolist(), found.p_fwer[0].tolist(), strict=True)

    def changed_genes(self, lead: int) -> tuple[Indices, Floats]:
        """Lists the distant genes that a SNP changes, the strongest first, and the LODs tested."""
        transcriptome = self.transcriptome
        matrices = self.genome.matrices([lead])
        by_version = [
            Scan(version.residuals).lods(version.bases(matrices))[0]
            for version in transcriptome.versions
        ]
        tested_lods = np.max(by_version, axis=0)
        genes = np.flatnonzero(self._is_distant(lead) & (tested_lods >= transcriptome.levels[0]))
        (plain_lods,) = Scan(transcriptome.genes[genes]).lods(self._bases([lead]))
        genes = genes[np.argsort(-plain_lods, kind="stable")]
        return genes, tested_lods[genes]

    @cached_property
    def _highest_counts(self) -> Indices:
        return np.asarray(self.counts.max(axis=0))

    @cached_property
    def _p_alone(self) -> Floats:
        return self.shuffles.p_fwer(self.counts, self._highest_counts)

    def _signals(self, passing: Indices, leads: Indices, among: Indices | None) -> peaks.Signals:
        """Tests some of the SNPs that pass alone, with any earlier leads held fixed."""
        loci = passing if among is None else among[0]
        counts = self.counts[loci]
        p_fwer = self._p_alone[loci]
        if leads.size:
            matrices = self.genome.matrices(loci)
            counts = self.transcriptome.counts_beyond(
                matrices, loci, self.genome.matrices(leads[0])
            )
            p_fwer = np.maximum(p_fwer, self.shuffles.p_fwer(counts, self._highest_counts))
            is_passing = p_fwer <= FWER_LEVEL
            is_passing[is_passing] = self._are_separate(loci[is_passing], leads[0])
            p_fwer[~is_passing] = 1
        strengths = counts.sum(axis=1).astype(float)
        return peaks.Signals(loci[np.newaxis], strengths[np.newaxis], p_fwer[np.newaxis])

    def _are_separate(self, loci: Indices, leads: Indices) -> Mask:
        """Marks the SNPs that are not just another view of an earlier hotspot.

        What a linked marker adds to many genes may be its share of the same cause.
        """
        effects = Scan(np.array([self._main_effect(lead) for lead in leads]))
        linkage = effects.explained(self._bases(loci)).max(axis=1)
        are_separate = linkage < LINKED
        for number in np.flatnonzero((linkage >= LINKED) & (linkage < SAME_LOCUS)):
            are_separate[number] = self._has_separate_targets(loci[number], leads)
        return np.asarray(are_separate)

    def _has_separate_targets(self, locus: int, leads: Indices) -> bool:
        """Says whether enough distant genes follow a locus far more closely than any lead."""
        lods = Scan(self.transcriptome.residuals).lods(self._bases(np.r_[locus, leads]))
        is_closer = lods[0] - lods[1:].max(axis=0) >= SEPARATE_TARGET_MARGIN
        return bool((is_closer & self._is_distant(locus)).sum() >= FEWEST_TARGETS)

    def _main_effect(self, lead: int) -> Floats:
        """Gives a SNP's adjusted dosage, or the contrast of founders that its genes follow most."""
        (basis,) = self._bases([lead])
        if len(basis) == 1:
            return np.asarray(basis[0])
        genes, _ = self.changed_genes(lead)
        effects = self.transcriptome.residuals[genes] @ basis.T
        _, contrasts = np.linalg.eigh(effects.T @ effects)
        return np.asarray(contrasts[:, -1] @ basis)

    def _is_distant(self, locus: int) -> Mask:
        first_linked, end_linked = self.transcriptome.ranges[1].T
        is_unlinked = (locus < first_linked) | (locus >= end_linked)
        return np.asarray(self.transcriptome.placed & is_unlinked)

    def _bases(self, loci: Indices | list[int]) -> Floats:
        return self.genome.bases(loci, self.transcriptome.adjustment)
