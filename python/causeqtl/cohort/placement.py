"""Where the genes lie on the markers' map, and how far from a gene its eQTLs are in this study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.preparation import Prepared
from causeqtl.data import positions
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.scan import Adjustment, lod
from causeqtl.study import Study

STRONG_LOD = 5
FEWEST_EQTLS = 20  # to learn a distance from
NEIGHBOURS = 5  # the strong eQTLs that place a gene on another map
# An eQTL is e times less likely at each such distance from its gene. These are the most believed.
WIDEST_SCALE = {"bp": 2e5, "cM": 5.0}
SCALES_IN_REACH = 5
_GENES_AT_ONCE = 2000


@dataclass(frozen=True)
class Placement:
    """In the markers' unit; missing for a gene that cannot be placed."""

    chromosomes: np.ndarray
    starts: Floats
    ends: Floats
    scale: float

    @property
    def reach(self) -> float:
        return SCALES_IN_REACH * self.scale

    @property
    def places_any(self) -> bool:
        return not np.isnan(self.starts).all()

    def of(self, genes: Indices) -> "Placement":
        return Placement(self.chromosomes[genes], self.starts[genes], self.ends[genes], self.scale)

    def distances(self, genes: Indices, places: Floats) -> Floats:
        """By gene and place, on one chromosome."""
        before, after = (
            self.starts[genes, np.newaxis] - places,
            places - self.ends[genes, np.newaxis],
        )
        return np.asarray(np.maximum(np.maximum(before, after), 0))


def place_genes(prepared: Prepared, window: float | None) -> Placement:
    """`window` replaces the reach that would be learnt."""
    study, panel = prepared.cohort.study, prepared.cohort.panel
    genes, unit = study.genes.iloc[prepared.gene_rows], positions.unit_of(study.markers)
    if unit is None or not (placed := positions.is_placed(genes)).any():
        nowhere = np.full(len(genes), np.nan)
        return Placement(nowhere, nowhere, nowhere, WIDEST_SCALE.get(unit or "", 1.0))
    chromosomes = genes["chromosome"].to_numpy(dtype=object)
    starts, ends = (np.where(placed, side, np.nan) for side in positions.gene_spans(genes))
    peaks = _local_peaks(prepared, chromosomes) if len(panel.rows) else np.full(len(genes), np.nan)
    if converted := unit != positions.unit_of(genes) or unit not in WIDEST_SCALE:
        starts = ends = _on_the_map((starts + ends) / 2, chromosomes, peaks, study)

    gaps = np.maximum(np.maximum(starts - peaks, peaks - ends), 0)
    gaps, places = gaps[~np.isnan(gaps)], study.markers["position"]
    scale = WIDEST_SCALE.get(unit) or (places.max() - places.min()) / 20
    if window is not None:
        scale = window / SCALES_IN_REACH
    elif len(gaps) >= FEWEST_EQTLS:
        scale = np.clip(1.2 * np.median(gaps), scale / 50, scale * (2 if converted else 1))
    return Placement(chromosomes, starts, ends, max(float(scale), 1e-9))


def genes_on_the_map(prepared: Prepared) -> pd.DataFrame:
    """The study's gene annotation, with positions in the markers' unit if theirs is another."""
    study = prepared.cohort.study
    unit, own = positions.unit_of(study.markers), positions.unit_of(study.genes)
    if unit is None or own in (unit, None):
        return study.genes
    placement = place_genes(prepared, None)
    columns = {"chromosome": placement.chromosomes, "position": placement.starts, "unit": unit}
    return pd.DataFrame(columns, prepared.genes)


def _local_peaks(prepared: Prepared, chromosomes: np.ndarray) -> Floats:
    """The place of each gene's strong eQTL on its own chromosome, among the cohort's panel."""
    cohort, peaks = prepared.cohort, np.full(len(chromosomes), np.nan)
    markers = cohort.study.markers.iloc[cohort.panel.rows].reset_index(drop=True)
    adjustment = Adjustment(cohort.design, None, 0.0, np.empty((0, len(cohort.rows))))
    with one_blas_thread():
        for chromosome, rows in markers.groupby("chromosome", observed=True).indices.items():
            snps, genes = (
                adjustment.unit(cohort.panel.dosages[rows]),
                np.flatnonzero(chromosomes == chromosome),
            )
            places = markers["position"].to_numpy()[rows]
            for first in range(0, len(genes), _GENES_AT_ONCE):
                some = genes[first : first + _GENES_AT_ONCE]
                lods = lod((adjustment.unit(prepared.values[some]) @ snps.T) ** 2, len(cohort.rows))
                best = lods >= lods.max(axis=1, keepdims=True) - 1e-6
                middles = (best * places).sum(axis=1) / best.sum(axis=1)
                peaks[some] = np.where(lods.max(axis=1) > STRONG_LOD, middles, np.nan)
    return peaks


def _on_the_map(places: Floats, chromosomes: np.ndarray, peaks: Floats, study: Study) -> Floats:
    """Stretches each chromosome's genes over its markers, and shifts them as nearby eQTLs say."""
    markers, mapped = study.markers, np.full(len(places), np.nan)
    for chromosome, own in markers["position"].groupby(markers["chromosome"].array, observed=True):
        genes = np.flatnonzero((chromosomes == chromosome) & ~np.isnan(places))
        if not len(genes) or own.isna().all():
            continue
        last = study.genes["position"][study.genes["chromosome"] == chromosome].max()
        stretched = places[genes] / max(last, 1e-9) * own.max()
        anchors = np.flatnonzero(~np.isnan(peaks[genes]))
        anchors = anchors[np.argsort(stretched[anchors], kind="stable")]
        if len(anchors) >= NEIGHBOURS:
            shifts = pd.Series(peaks[genes][anchors] - stretched[anchors])
            smooth = shifts.rolling(NEIGHBOURS, min_periods=1, center=True).median()
            stretched = stretched + np.interp(stretched, stretched[anchors], smooth)
        mapped[genes] = stretched
    return mapped
