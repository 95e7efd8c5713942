"""The loci of many traits: screened together, then fitted exactly and examined one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.execution.runtime import Map
from causeqtl.mapping.loci import most_peaks, tested_lods
from causeqtl.mapping.locus import Peak
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.together.screen import Rough, Screen
from causeqtl.stats.error_rates import FWER_LEVEL, p_fwer, passing_level
from causeqtl.stats.peaks import highest

MARGIN = 0.8  # the screen is taken to give at least this share of a LOD
# On a lead's chromosome it gives 1 - r² of that, and peaks with r² above 0.5 are one locus.
MARGIN_IF_LINKED = 0.4
CHEAP_VALUES = 1 << 16  # a lead's chromosome with no more genotypes is fitted whole


@dataclass
class Search:
    """A search is one trait's forward selection of peaks, which takes a screen at each step.

    It makes the trait's `lods` exact wherever it has looked closely.
    """

    scanned: ScannedTrait
    maxima: Floats  # of shuffles
    peaks: list[Peak] = field(default_factory=list)
    _exact: Indices = field(default_factory=lambda: np.empty(0, np.intp))

    @property
    def leads(self) -> Indices:
        return np.array([peak.lead for peak in self.peaks], np.intp)

    def refit(self, loci: Indices) -> Floats:
        """Gives the exact LODs of these loci alone."""
        if len(new := np.setdiff1d(loci, self._exact)):
            self.scanned.lods[new] = self.scanned.lods_beyond(new[:0], new)
            self._exact = np.r_[self._exact, new]
        return np.asarray(self.scanned.lods[loci])

    def step(self, rough: Rough) -> bool:
        """Takes the screen beyond the leads so far, and says whether to look for a further peak."""
        if not len(loci := self._close(rough)):
            return False
        genome, leads = self.scanned.prepared.genome, self.leads
        if len(leads):
            codes = genome.map.chromosomes.codes
            self.refit(loci[~np.isin(codes[loci], codes[leads])])
            beyond = self.scanned.lods_beyond(leads, loci)
            lods = tested_lods(genome, leads, loci, self.scanned.lods[loci], beyond)
        else:
            lods = self.refit(loci)
        best = highest(lods[np.newaxis], genome.map.ranks[loci]).item()
        if (p_value := float(p_fwer(self.maxima, lods[best]))) > FWER_LEVEL:
            return False
        self.refit(loci[[best]])
        self.peaks.append(Peak(int(loci[best]), float(lods[best]), p_value))
        return len(self.peaks) < most_peaks(self.scanned)

    def _close(self, rough: Rough) -> Indices:
        """Lists the loci that may be both the highest and above the threshold."""
        genome, first = self.scanned.prepared.genome, self.scanned.lods
        if (level := passing_level(self.maxima)) is None:
            return np.empty(0, np.intp)
        level = max(level, float(rough.max()))
        close = (rough >= MARGIN * level) | (first >= MARGIN * level) & (rough > MARGIN * first / 2)
        for lead in self.leads:
            beside = genome.map.beside(lead)
            is_cheap = len(beside) * genome.coding.width * len(genome.cohort.rows) <= CHEAP_VALUES
            close[beside] = is_cheap | (rough[beside] >= MARGIN_IF_LINKED * level)
        return np.flatnonzero(close)


def search_together(searches: Sequence[Search], first: Rough, screen: Screen, each: Map) -> None:
    """Takes all searches to their end, from the `first` screen of their traits."""
    rough = first
    while True:
        going = list(each(Search.step, searches, rough))
        if not (searches := [own for own, goes in zip(searches, going, strict=True) if goes]):
            return
        traits = np.array([own.scanned.model.values for own in searches])
        rough = screen.lods(traits, [own.leads for own in searches], each)
