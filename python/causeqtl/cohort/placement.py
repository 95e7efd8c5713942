"""Where the genes lie on the markers' map, and how far from a gene its eQTLs are in this study."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.preparation import Prepared
from causeqtl.data import positions
from causeqtl.data.genome_map import GenomeMap
from causeqtl.data.loci import blocks
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.scan import Scan
from causeqtl.study import Study

STRONG_LOD = 5
FEWEST_EQTLS = 20  # to learn a distance from
NEIGHBOURS = 5  # the strong eQTLs that place a gene on another map
# The most that is believed of a placement's scale. Five times these are the customary cis windows.
WIDEST_SCALE = {"bp": 2e5, "cM": 5.0}
SCALES_IN_REACH = 5
FAR = {"bp": 5e6, "cM": 50.0}  # nearer than this, a signal may be an echo of the gene's local eQTL


@dataclass(frozen=True)
class Placement(positions.Spans):
    """A placement has the genes' spans in the markers' unit, and says what is near or distant."""

    scale: float  # an eQTL is e times less likely at each such distance from its gene
    unit: str | None

    @property
    def reach(self) -> float:
        """Gives the distance within which a locus is local to a gene."""
        return SCALES_IN_REACH * self.scale

    @property
    def far(self) -> float:
        """Gives the distance beyond which a locus is distant from a gene."""
        return max(FAR.get(self.unit or "", np.inf), self.reach)

    def take(self, genes: Indices) -> "Placement":
        spans = self.chromosomes[genes], self.starts[genes], self.ends[genes]
        return Placement(*spans, self.scale, self.unit)

    def joined(self, genes: Indices) -> "Placement":
        """Gives each gene the span of its entries. `genes` numbers them as they first appear."""
        if genes.max(initial=-1) + 1 == len(genes):
            return self
        table = pd.DataFrame(
            {
                "on": pd.Series(self.chromosomes).where(self.placed),
                "start": self.starts,
                "end": self.ends,
            }
        )
        spans = table.groupby(genes).agg({"on": "first", "start": "min", "end": "max"})
        ends = spans["start"].to_numpy(), spans["end"].to_numpy()
        return Placement(spans["on"].to_numpy(object), *ends, self.scale, self.unit)


def place_genes(prepared: Prepared, window: float | None, rows: Indices | None = None) -> Placement:
    """Puts the genes on the markers' map, and learns their reach unless a `window` gives it.

    They are the prepared genes, or these `rows` of the annotation, which must start with those.
    """
    study, unit = prepared.cohort.study, positions.unit_of(prepared.cohort.study.markers)
    genes = study.annotation.iloc[prepared.genes.rows if rows is None else rows]
    if unit is None or not (own := positions.Spans.of(genes)).placed.any():
        nowhere = np.full(len(genes), np.nan)
        return Placement(nowhere, nowhere, nowhere, WIDEST_SCALE.get(unit or "", 1.0), unit)
    peaks = _local_peaks(prepared, own.chromosomes)
    if converted := unit != positions.unit_of(genes) or unit not in WIDEST_SCALE:
        mapped = _on_the_map((own.starts + own.ends) / 2, own.chromosomes, peaks, study)
        own = positions.Spans(own.chromosomes, mapped, mapped)

    gaps, places = own.distances(peaks)[own.placed & ~np.isnan(peaks)], study.markers["position"]
    scale = WIDEST_SCALE.get(unit) or (places.max() - places.min()) / 20
    if window is not None:
        scale = window / SCALES_IN_REACH
    elif len(gaps) >= FEWEST_EQTLS:
        scale = np.clip(1.2 * np.median(gaps), scale / 50, scale * (2 if converted else 1))
    return Placement(own.chromosomes, own.starts, own.ends, max(float(scale), 1e-9), unit)


def genes_on_the_map(prepared: Prepared) -> pd.DataFrame:
    """Gives the gene annotation, with positions in the markers' unit if theirs is another."""
    study = prepared.cohort.study
    unit, own = positions.unit_of(study.markers), positions.unit_of(study.genes)
    if unit is None or own in (unit, None):
        return study.genes
    placement = place_genes(prepared, None)
    columns = {"chromosome": placement.chromosomes, "position": placement.starts, "unit": unit}
    return pd.DataFrame(columns, prepared.genes.ids)


def _local_peaks(prepared: Prepared, chromosomes: np.ndarray) -> Floats:
    """Finds each gene's strong eQTL on its own chromosome, in the panel; NaN if it has none."""
    cohort, peaks = prepared.cohort, np.full(len(chromosomes), np.nan)
    panel, adjustment = (
        GenomeMap.of(cohort.study.markers, cohort.panel.rows),
        cohort.adjustment,
    )
    with one_blas_thread():
        for chromosome, rows in panel.by_chromosome().items():
            snps = adjustment.unit(cohort.panel.dosages[rows])[:, np.newaxis]
            genes = np.flatnonzero(chromosomes[: len(prepared.genes)] == chromosome)
            for some in (genes[block] for block in blocks(len(genes), max(snps.shape))):
                lods = Scan(adjustment.unit(prepared.genes.values[some])).lods(snps)
                best = lods >= lods.max(axis=0) - 1e-6
                middles = panel.positions[rows] @ best / best.sum(axis=0)
                peaks[some] = np.where(lods.max(axis=0) > STRONG_LOD, middles, np.nan)
    return peaks


def _on_the_map(places: Floats, chromosomes: np.ndarray, peaks: Floats, study: Study) -> Floats:
    """Stretches each chromosome's genes over its markers, and shifts them as nearby eQTLs say."""
    markers, mapped = study.markers, np.full(len(places), np.nan)
    for chromosome, own in markers["position"].groupby(markers["chromosome"].array, observed=True):
        genes = np.flatnonzero((chromosomes == chromosome) & ~np.isnan(places))
        if not len(genes) or own.isna().all():
            continue
        last = study.annotation["position"][study.annotation["chromosome"] == chromosome].max()
        stretched = places[genes] / max(last, 1e-9) * own.max()
        anchors = np.flatnonzero(~np.isnan(peaks[genes]))
        anchors = anchors[np.argsort(stretched[anchors], kind="stable")]
        if len(anchors) >= NEIGHBOURS:
            shifts = pd.Series(peaks[genes][anchors] - stretched[anchors])
            smooth = shifts.rolling(NEIGHBOURS, min_periods=1, center=True).median()
            stretched = stretched + np.interp(stretched, stretched[anchors], smooth)
        mapped[genes] = stretched
    return mapped
