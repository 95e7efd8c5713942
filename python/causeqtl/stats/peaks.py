"""A trait's loci: take a peak, hold it fixed, and look again."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError, examples
from causeqtl.cohort.preparation import Prepared
from causeqtl.formats.annotation.chromosomes import chromosome_names
from causeqtl.stats.scan import Scan, TraitModel, lod
from causeqtl.triplets.rounds import FWER_LEVEL

SAME_LOCUS = 0.5  # two peaks with this r² are one locus
LINKED = 0.2  # a variant with less r² to a locus's lead is no part of it
MOST_PEAKS = 50
SAMPLES_PER_PEAK = 10
CONTENDERS = 4000  # held in memory between scans
_PLACE = re.compile(r"(.+):([\d,]+(?:\.\d*)?(?:e\+?\d+)?) ?(bp|kb|mb|cm)?", re.IGNORECASE)


@dataclass(frozen=True)
class Peak:
    lead: int  # among the prepared loci
    p_fwer: float
    lod: float  # that which p_fwer refers to


@dataclass(frozen=True)
class Genome:
    """The prepared loci, with where they lie."""

    prepared: Prepared

    @cached_property
    def _markers(self) -> pd.DataFrame:
        known = self.prepared.cohort.study.markers.reset_index(drop=True)
        return known.reindex(columns=["chromosome", "position"]).iloc[self.prepared.snp_rows]

    @cached_property
    def chromosomes(self) -> pd.Categorical:
        return pd.Categorical(self._markers["chromosome"])

    @cached_property
    def positions(self) -> Floats:
        return np.where(
            self.chromosomes.codes < 0, np.nan, self._markers["position"].to_numpy(float)
        )

    @cached_property
    def order(self) -> Indices:
        """Along the genome."""
        return np.lexsort((self.positions, self.chromosomes.codes))

    def beside(self, locus: int) -> Indices:
        """Those on its chromosome, or all without one, in order."""
        same = np.flatnonzero(self.chromosomes.codes == self.chromosomes.codes[locus])
        return same[np.argsort(self.positions[same], kind="stable")]

    def best_of(self, loci: Indices, lods: Floats) -> int:
        """Of equals, the middle one."""
        tied = loci[lods >= lods.max() - 1e-7]
        return int(tied[np.argsort(self.positions[tied], kind="stable")[(len(tied) - 1) // 2]])

    def linkage(self, model: TraitModel, lead: int, others: Indices) -> Floats:
        """The share of the lead's effect that each of the others can reproduce: r², for SNPs."""
        adjustment = model.adjustment(self.prepared.left_out(lead))
        (own,) = adjustment.bases(self.prepared.matrices(np.array([lead])))
        pattern = (
            own[0] if len(own) == 1 else own @ adjustment.unit(model.values[np.newaxis])[0] @ own
        )
        bases = adjustment.bases(self.prepared.matrices(others))
        return np.asarray(((bases @ pattern) ** 2).sum(axis=1) / max(pattern @ pattern, 1e-300))


def find_peaks(
    genome: Genome, model: TraitModel, first: Scan, rescan: Callable[[list[int]], Scan]
) -> list[Peak]:
    """Every signal that passes genome-wide, beyond those before it."""
    prepared, peaks, lods = genome.prepared, list[Peak](), first.lods
    most = model.design.freedom // (SAMPLES_PER_PEAK * prepared.cohort.study.loci.width)
    most, codes = min(max(most, 1), MOST_PEAKS), genome.chromosomes.codes

    def credited(loci: Indices, beyond: Floats) -> Floats:
        """A chromosome's first peak keeps its own LOD, unless earlier peaks explain most of it."""
        alone, taken = first.lods[loci], codes[[peak.lead for peak in peaks]]
        return np.where(
            ~np.isin(codes[loci], taken) & (beyond > alone / 2), np.maximum(alone, beyond), beyond
        )

    while first.p_fwer(lods.max()) <= FWER_LEVEL and len(peaks) < most:
        loci = np.sort(
            np.argsort(-lods, kind="stable")[: CONTENDERS // prepared.cohort.study.loci.width]
        )
        matrices, lods = prepared.matrices(loci), lods[loci]
        while (p_fwer := first.p_fwer(lods.max())) <= FWER_LEVEL and len(peaks) < most:
            peaks.append(Peak(genome.best_of(loci, lods), p_fwer, lods.max()))
            leads = [peak.lead for peak in peaks]
            lods = credited(loci, _lods_beyond(prepared, model, loci, matrices, leads))
        if len(loci) < len(first.lods):
            lods = credited(np.arange(len(codes)), rescan(leads).lods)
    return peaks


def _lods_beyond(
    prepared: Prepared, model: TraitModel, loci: Indices, matrices: Floats, leads: list[int]
) -> Floats:
    held, lods = prepared.matrices(np.array(leads)), np.zeros(len(loci))
    for stretch, left_out in prepared.stretches:
        if (own := (loci >= stretch.start) & (loci < stretch.stop)).any():
            adjustment = model.adjustment(left_out).holding(held)
            (trait,) = adjustment.unit(model.values[np.newaxis])
            squared = ((adjustment.bases(matrices[own]) @ trait) ** 2).sum(axis=1)
            lods[own] = lod(squared, len(trait))
    return lods


def distinct(genome: Genome, model: TraitModel, peaks: list[Peak]) -> list[Peak]:
    """Without the peaks that only refine an earlier one, as a flanking marker does."""
    kept: list[Peak] = []
    for peak in peaks:
        earlier = np.array([other.lead for other in kept])
        if not kept or genome.linkage(model, peak.lead, earlier).max() < SAME_LOCUS:
            kept.append(peak)
    return kept


def named_loci(genome: Genome, names: Sequence[str], reach: float) -> list[Indices]:
    """For each SNP or place that the user names, the loci that could lead there."""
    prepared, found = genome.prepared, []
    for name in names:
        if len(own := np.flatnonzero(prepared.snps == name)):
            found.append(own)
            continue
        dropped = prepared.cohort.dropped.table().query("kind == 'snp' and id == @name")
        if len(dropped):
            raise InputError(f"at names {name!r}, which was dropped: {dropped['reason'].iloc[0]}.")
        if not (place := _PLACE.fullmatch(name.strip())):
            raise InputError(
                f"at names {name!r}, which is no SNP of the study, nor a place such as 1:15200000."
            )
        found.append(_near(genome, name, place[1], place[2], place[3], reach))
    return found


def _near(
    genome: Genome, name: str, written: str, number: str, unit: str | None, reach: float
) -> Indices:
    chromosome = chromosome_names(pd.Series([written])).iloc[0]
    loci = np.flatnonzero((genome.chromosomes == chromosome) & ~np.isnan(genome.positions))
    if not len(loci):
        known = examples(genome.chromosomes.categories, 30) or "no positions: give `markers`"
        raise InputError(
            f"at names {name!r}, but no SNP lies on {written!r}. The study has {known}."
        )
    places, own = (
        genome.positions[loci],
        genome.prepared.cohort.study.markers["unit"].dropna().iloc[0],
    )
    place = float(number.replace(",", "")) * {"kb": 1e3, "mb": 1e6}.get((unit or "").lower(), 1)
    gaps, margin = np.abs(places - place), max(reach, np.diff(np.sort(places)).max(initial=0))
    if (unit and (unit.lower() == "cm") != (own == "cM")) or gaps.min() > margin:
        raise InputError(
            f"at names {name!r}, but that chromosome's SNPs run from {places.min():,.0f} to "
            f"{places.max():,.0f} {own}."
        )
    return loci[gaps <= max(gaps.min(), reach / 2)]
