"""The search for traits' peaks: take the highest, hold it fixed, and scan again.

A scan of many traits only says where each should look. It rounds their heritabilities, fills their
gaps, and takes the loci that are held fixed out of the trait alone, which understates the LODs of
linked ones. Every locus that may be the next peak is then fitted exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.kinship import WHOLE
from causeqtl.execution.runtime import Map
from causeqtl.mapping.locus import Peak
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.scanning import Responses, Scanner
from causeqtl.mapping.shuffles import Null
from causeqtl.mapping.sides import NO_LOCI
from causeqtl.stats import peaks
from causeqtl.stats.adjustment import mean_filled
from causeqtl.stats.components import SAMPLES_PER_COMPONENT
from causeqtl.stats.effects import least_squares
from causeqtl.stats.error_rates import FWER_LEVEL, p_fwer, passing_level

MARGIN = 0.8  # a scan is taken to give at least this share of an exact LOD
NEAR_THE_TOP = 0.95  # loci with this share of the highest LOD are refitted along with it
# On a lead's chromosome it gives 1 - r² of that, and peaks with r² above 0.5 are one locus.
MARGIN_IF_LINKED = 0.4
SMALL_CHROMOSOME = 1 << 16  # genotypes; a lead's chromosome with no more is fitted whole
SMALL_GENOME = 1 << 24  # genotypes; a genome with no more is scanned again after every peak
CONTENDING = 0.5  # in a larger one, loci at this share of the threshold are tried before that


@dataclass
class Search:
    """A search is one trait's forward selection of peaks."""

    scanned: ScannedTrait
    null: Null
    heritability: float  # at which the trait is scanned
    peaks: list[Peak] = field(default_factory=list)

    @property
    def leads(self) -> Indices:
        return np.array([peak.lead for peak in self.peaks], np.intp)

    def refit_top(self) -> None:
        """Makes the highest LOD of a trait with gaps exact, whether or not it is significant."""
        scanned = self.scanned
        if scanned.prepared.genome.wider is None:
            return
        while not scanned.is_exact[scanned.lods.argmax()]:
            scanned.refit(np.flatnonzero(scanned.lods >= NEAR_THE_TOP * scanned.lods.max()))

    def extend(self, latest_lods: Floats) -> bool:
        """Adds the peaks that the latest scan shows, and says whether to scan again beyond them."""
        threshold = passing_level(self.null.maxima)
        if threshold is None:
            return False
        close = self._close_to_the_top(latest_lods, threshold)
        if not len(close):
            return False
        contenders = self._contenders(latest_lods, threshold)

        def test(new_leads: Indices, among: Indices | None) -> peaks.Signals:
            loci = contenders if new_leads.size else close
            lods = self._tested_lods(np.append(self.leads, new_leads), loci)
            p_values = p_fwer(self.null.maxima, lods)
            return peaks.Signals(loci[np.newaxis], lods[np.newaxis], p_values[np.newaxis])

        ranks = self.scanned.prepared.genome.map.ranks
        room = self._most_peaks() - len(self.peaks)
        new = peaks.find_peaks(test, 1, ranks, room, contenders=0)
        for lead in new.loci[0].tolist():
            self.peaks.append(self._next_peak(lead, threshold))
        self.scanned.refit(self.leads)
        return 0 < new.loci.size < room

    def without_leads(self) -> Floats:
        """Gives the trait's values on all scanned samples, less the effects of its peaks so far."""
        genome = self.scanned.prepared.genome
        values = self.scanned.model.values
        adjustment = genome.at_heritability(WHOLE, self.heritability)
        columns = mean_filled(genome.matrices(self.leads).reshape(-1, len(values)))
        adjusted_trait = adjustment.rows(values[np.newaxis])
        slopes, _ = least_squares(adjustment.rows(columns)[np.newaxis], adjusted_trait[np.newaxis])
        return genome.widened(values - slopes[0, 0] @ columns)

    def _next_peak(self, lead: int, threshold: float) -> Peak:
        """Rates a lead by its LOD beyond the peaks so far, since the shuffles allow for one try.

        If only its LOD alone passed, it counts as passing barely.
        """
        lods = np.maximum(self.scanned.tested_lods(self.leads, np.array([lead])), threshold)
        p_value = min(p_fwer(self.null.maxima, lods).item(), FWER_LEVEL)
        return Peak(lead, lods.item(), p_value)

    def _most_peaks(self) -> int:
        most_terms = self.scanned.model.plain.degrees_of_freedom // SAMPLES_PER_COMPONENT
        most_loci = most_terms // self.scanned.prepared.genome.coding.width
        return min(max(most_loci, 1), peaks.MOST_PEAKS)

    def _close_to_the_top(self, latest_lods: Floats, threshold: float) -> Indices:
        """Lists the loci whose exact LOD may be both the highest and above the threshold."""
        genome = self.scanned.prepared.genome
        alone = self.scanned.lods
        level = max(threshold, float(latest_lods.max()))
        may_keep_lod_alone = (alone >= MARGIN * level) & (latest_lods > MARGIN * alone / 2)
        is_close = (latest_lods >= MARGIN * level) | may_keep_lod_alone
        for lead in self.leads:
            chromosome = genome.map.beside(lead)
            if len(chromosome) * genome.values_per_locus <= SMALL_CHROMOSOME:
                is_close[chromosome] = True
            else:
                is_close[chromosome] = latest_lods[chromosome] >= MARGIN_IF_LINKED * level
        return np.flatnonzero(is_close)

    def _contenders(self, latest_lods: Floats, threshold: float) -> Indices:
        """Lists the loci among which further peaks are sought before a large genome is scanned."""
        genome = self.scanned.prepared.genome
        if len(genome) * genome.values_per_locus <= SMALL_GENOME:
            return NO_LOCI
        # Each further chromosome costs a fit of the heritability, so only promising ones count.
        chromosomes = genome.map.chromosomes.codes
        promising = np.unique(chromosomes[latest_lods >= MARGIN * threshold])
        strong = np.flatnonzero(latest_lods >= CONTENDING * threshold)
        strong = strong[np.isin(chromosomes[strong], promising)]
        strongest_first = strong[np.argsort(-latest_lods[strong], kind="stable")]
        return np.sort(strongest_first[: peaks.CONTENDERS // genome.coding.width])

    def _tested_lods(self, leads: Indices, loci: Indices) -> Floats:
        """Gives the exact LODs by which these loci are tested, once the leads have been found."""
        if not len(leads) or not len(loci):
            return self.scanned.tested_lods(NO_LOCI, loci)
        lods = self.scanned.tested_lods(leads, loci)
        # Holding a lead on another chromosome costs a little by chance, which must not lose a real
        # peak. So there a locus keeps its LOD alone, unless the leads explain half of that.
        chromosomes = self.scanned.prepared.genome.map.chromosomes.codes
        is_elsewhere = ~np.isin(chromosomes[loci], chromosomes[leads])
        alone = self.scanned.tested_lods(NO_LOCI, loci[is_elsewhere])
        beyond = lods[is_elsewhere]
        lods[is_elsewhere] = np.where(beyond > alone / 2, np.maximum(alone, beyond), beyond)
        return lods


def search_together(searches: Sequence[Search], scanner: Scanner, parallel_map: Map) -> None:
    """Takes the searches of scanned traits to their end. They share only their further scans."""
    list(parallel_map(Search.refit_top, searches))
    latest_lods = [search.scanned.lods for search in searches]
    for scan_number in count(1):
        goes_on = list(parallel_map(Search.extend, searches, latest_lods))
        searches = [search for search, goes in zip(searches, goes_on, strict=True) if goes]
        if not searches:
            return
        traits = np.array([search.without_leads() for search in searches])
        heritabilities = np.array([search.heritability for search in searches])
        responses = Responses(scanner.genome, traits, heritabilities, shuffles=[])
        latest_lods = list(scanner.scan(responses, scan_number, "Scanning for further loci").lods)
