"""Where the genes lie on the markers' map, and how far from a gene its eQTLs are in this study."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.checks.builds import refuse_another_build
from causeqtl.cohort.preparation import Prepared
from causeqtl.data import positions
from causeqtl.data.genome_map import GenomeMap
from causeqtl.data.loci import blocks
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.scan import Scan
from causeqtl.study import Study

STRONG_LOD = 5  # of an eQTL that shows where its gene lies
FEWEST_EQTLS = 20  # to learn from them how far an eQTL lies from its gene
NEIGHBOURS = 5  # the strong eQTLs that place a gene on another map
# The largest scale that a placement may learn. Five times these are the customary cis windows.
WIDEST_SCALE = {"bp": 2e5, "cM": 5.0}
SCALES_IN_REACH = 5
FAR = {"bp": 5e6, "cM": 50.0}  # nearer than this, a signal may be an echo of the gene's local eQTL


@dataclass(frozen=True)
class Placement(positions.Spans):
    """A placement has the genes' spans in the markers' unit, and says what is near or distant."""

    scale: float  # an eQTL is e times less likely at each such distance from its gene
    unit: str | None
    is_learnt: bool = False  # the scale, from this study's eQTLs
    is_converted: bool = False  # the genes were given in another unit
    # Three in four strong eQTLs lie further than this from their gene. On a true map it is small.
    error: float = 0

    @property
    def reach(self) -> float:
        """Gives the distance within which a locus is local to a gene."""
        return SCALES_IN_REACH * self.scale

    @property
    def far(self) -> float:
        """Gives the distance beyond which a locus is distant from a gene."""
        return max(FAR.get(self.unit or "", np.inf), self.reach)

    def along(self, chromosome: object) -> Indices:
        """Lists the genes of a chromosome, in their order along it."""
        return self._by_chromosome.get(chromosome, np.empty(0, np.intp))

    @cached_property
    def _by_chromosome(self) -> dict[object, Indices]:
        placed = np.flatnonzero(self.placed)
        placed = placed[np.argsort(self.starts[placed], kind="stable")]
        places = pd.Series(placed).groupby(self.chromosomes[placed], sort=False).indices
        return {chromosome: placed[its_places] for chromosome, its_places in places.items()}

    def take(self, genes: Indices) -> "Placement":
        return replace(
            self,
            chromosomes=self.chromosomes[genes],
            starts=self.starts[genes],
            ends=self.ends[genes],
        )

    def joined(self, genes: Indices) -> "Placement":
        """Gives each gene one span that covers all of its entries.

        `genes` has each entry's gene, numbered in order of first appearance.
        """
        if genes.max(initial=-1) + 1 == len(genes):
            return self
        entries = pd.DataFrame(
            {
                "chromosome": pd.Series(self.chromosomes).where(self.placed),
                "start": self.starts,
                "end": self.ends,
            }
        )
        spans = entries.groupby(genes).agg({"chromosome": "first", "start": "min", "end": "max"})
        return replace(
            self,
            chromosomes=spans["chromosome"].to_numpy(object),
            starts=spans["start"].to_numpy(),
            ends=spans["end"].to_numpy(),
        )


def place_genes(prepared: Prepared, window: float | None, rows: Indices | None = None) -> Placement:
    """Puts the genes on the markers' map, and learns their reach unless a `window` gives it.

    They are the prepared genes, or these `rows` of the annotation, which must start with those.
    """
    study = prepared.cohort.study
    unit = positions.unit_of(study.markers)
    genes = study.annotation.iloc[prepared.genes.rows if rows is None else rows]
    if unit is None:
        return _unplaced(len(genes), unit)
    spans = positions.Spans.of(genes)
    if not spans.placed.any():
        return _unplaced(len(genes), unit)

    peaks = _local_peaks(prepared, spans.chromosomes)
    is_converted = unit != positions.unit_of(genes) or unit not in WIDEST_SCALE
    if is_converted:
        middles = (spans.starts + spans.ends) / 2
        mapped = _on_the_map(middles, spans.chromosomes, peaks, study)
        spans = positions.Spans(spans.chromosomes, mapped, mapped)
    else:
        harmless = WIDEST_SCALE[unit] if window is None else window
        refuse_another_build(spans, peaks, study.markers, harmless)

    distances = spans.distances(peaks)[spans.placed & ~np.isnan(peaks)]
    is_learnt = window is None and len(distances) >= FEWEST_EQTLS
    scale = _widest_scale(study, unit) if window is None else window / SCALES_IN_REACH
    error = 0.0
    if is_learnt:
        scale = _learned_scale(distances, scale, is_converted)
        error = min(float(np.quantile(distances, 0.25)), scale)
    scale = max(float(scale), 1e-9)
    return Placement(
        spans.chromosomes, spans.starts, spans.ends, scale, unit, is_learnt, is_converted, error
    )


def _unplaced(gene_count: int, unit: str | None) -> Placement:
    nowhere = np.full(gene_count, np.nan)
    return Placement(nowhere, nowhere, nowhere, WIDEST_SCALE.get(unit or "", 1.0), unit)


def _widest_scale(study: Study, unit: str) -> float:
    """Gives the customary scale of a known unit, or else a twentieth of the markers' range."""
    if unit in WIDEST_SCALE:
        return WIDEST_SCALE[unit]
    marker_positions = study.markers["position"]
    return float((marker_positions.max() - marker_positions.min()) / 20)


def _learned_scale(distances: Floats, widest: float, is_converted: bool) -> float:
    """Estimates the scale from the distances between genes and their strong local eQTLs."""
    upper_limit = 2 * widest if is_converted else widest  # converted positions have errors too
    return float(np.clip(1.2 * np.median(distances), widest / 50, upper_limit))


def genes_on_the_map(prepared: Prepared) -> pd.DataFrame:
    """Gives the gene annotation, with positions in the markers' unit if theirs is another."""
    study = prepared.cohort.study
    marker_unit = positions.unit_of(study.markers)
    gene_unit = positions.unit_of(study.genes)
    if marker_unit is None or gene_unit in (marker_unit, None):
        return study.genes
    placement = place_genes(prepared, None)
    return pd.DataFrame(
        {"chromosome": placement.chromosomes, "position": placement.starts, "unit": marker_unit},
        prepared.genes.ids,
    )


def _local_peaks(prepared: Prepared, chromosomes: np.ndarray) -> Floats:
    """Gives the position of each gene's strong eQTL on its chromosome, or NaN if it has none.

    Only the SNPs of the cohort's panel are scanned.
    """
    peaks = np.full(len(chromosomes), np.nan)
    if not len(prepared.genes):
        return peaks
    cohort = prepared.cohort
    adjustment = cohort.adjustment
    panel_map = GenomeMap.of(cohort.study.markers, cohort.panel.rows)
    with one_blas_thread():
        for chromosome, rows in panel_map.by_chromosome().items():
            snps = adjustment.unit(cohort.panel.dosages[rows])[:, np.newaxis]
            genes = np.flatnonzero(chromosomes[: len(prepared.genes)] == chromosome)
            for block in blocks(len(genes), max(snps.shape)):
                expression = adjustment.unit(prepared.genes.values[genes[block]])
                lods = Scan(expression).lods(snps)
                best_lods = lods.max(axis=0)
                is_best = lods >= best_lods - 1e-6  # a peak lies amid the SNPs that tie for it
                middles = panel_map.positions[rows] @ is_best / is_best.sum(axis=0)
                peaks[genes[block]] = np.where(best_lods > STRONG_LOD, middles, np.nan)
    return peaks


def _on_the_map(places: Floats, chromosomes: np.ndarray, peaks: Floats, study: Study) -> Floats:
    """Converts the genes' `places` to the markers' unit.

    Each chromosome's genes are stretched over its markers, and then shifted towards their eQTLs.
    """
    markers = study.markers
    annotation = study.annotation
    mapped = np.full(len(places), np.nan)
    by_chromosome = markers["position"].groupby(markers["chromosome"].array, observed=True)
    for chromosome, marker_positions in by_chromosome:
        genes = np.flatnonzero((chromosomes == chromosome) & ~np.isnan(places))
        if not len(genes) or marker_positions.isna().all():
            continue
        last_gene = annotation["position"][annotation["chromosome"] == chromosome].max()
        stretched = places[genes] / max(last_gene, 1e-9) * marker_positions.max()
        mapped[genes] = _shifted_to_peaks(stretched, peaks[genes])
    return mapped


def _shifted_to_peaks(places: Floats, peaks: Floats) -> Floats:
    """Shifts one chromosome's genes by the running median of the distances to their eQTLs."""
    anchors = np.flatnonzero(~np.isnan(peaks))
    if len(anchors) < NEIGHBOURS:
        return places
    anchors = anchors[np.argsort(places[anchors], kind="stable")]
    shifts = pd.Series(peaks[anchors] - places[anchors])
    smoothed = shifts.rolling(NEIGHBOURS, min_periods=1, center=True).median()
    return np.asarray(places + np.interp(places, places[anchors], smoothed))
