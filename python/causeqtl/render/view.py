"""One locus as its figures take it, whether it is a trait's, a GWAS's or a hotspot's."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from causeqtl.data.positions import unit_name
from causeqtl.render import style
from causeqtl.render.genome import position_divisor

MOST_JOINED = 120  # up to this many points are taken for a cross's markers, and joined by a line


@dataclass(frozen=True)
class LocusView:
    """A view holds a locus's rows of a result's tables, and the words for them."""

    title: str
    trait: str  # labels the curve that has no gene
    locus: Any  # a row with `snp`, `chromosome`, `position`, `start` and `end`
    unit: str | None
    curves: pd.DataFrame
    genes: pd.DataFrame  # the candidates, the likeliest first
    threshold: float | None = None  # genome-wide, as a LOD
    owner: str = "The trait's"  # of the LODs in the curve that has no gene

    @property
    def is_placed(self) -> bool:
        return bool(pd.notna(self.locus.position))

    @property
    def is_joined(self) -> bool:
        """Says whether a line joins the points, as befits a cross."""
        snps = self.curve()["snp"]
        has_points_between_markers = bool((snps == "").any())
        return self.is_placed and (len(snps) <= MOST_JOINED or has_points_between_markers)

    @property
    def depends_on_other_loci(self) -> bool:
        """Says whether holding the trait's other loci fixed changed its curve enough to show."""
        curve = self.curve()
        lods_alone = curve.get("lod_alone", curve["lod"])  # a hotspot has no such column
        return not np.allclose(lods_alone, curve["lod"], rtol=0.02, atol=0.1)

    @property
    def divisor(self) -> float:
        return position_divisor(self.unit)

    @property
    def axis_name(self) -> str:
        return f"Chromosome {style.label(self.locus.chromosome)} ({unit_name(self.unit)})"

    def curve(self, gene: str = "") -> pd.DataFrame:
        return self.curves[self.curves["gene"] == gene]

    def shade_interval(self, axes: Axes, name: str | None = None) -> None:
        start = self.locus.start / self.divisor
        end = self.locus.end / self.divisor
        axes.axvspan(start, end, color=style.PALE, linewidth=0, zorder=0, label=name)
