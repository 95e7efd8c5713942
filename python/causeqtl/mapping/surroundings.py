"""What the annotation says of where a cause may lie: near which genes, and near none that it lists.

It rests on the genes' places and kinds, so it is the same however many of them were measured.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats
from causeqtl.cohort.placement import Placement
from causeqtl.data.positions import Spans, unit_of
from causeqtl.mediation.position import Scales
from causeqtl.mediation.priors import PRIORS

# A gene's near variants fall off over the space between genes, but at most as human eQTLs do.
WIDEST_NEAR = {"bp": 25e3}
# Its far ones fall off so many times more slowly, and count up to so many times that distance.
# Among people that makes the customary 500 kb.
FAR_OVER_NEAR = 5
FAR_SCALES_IN_REACH = 4
# The median gap between genes is at most about 50 kb, as in mammals and wheat, or 0.5 cM, as in
# yeast. A list counts as complete up to twice that, as one of the genes that a tissue expresses.
WIDEST_GAP = {"bp": 120e3, "cM": 1.0}
# A species's longest chromosome has between so many genes: yeast's has 800, and wheat's 8,000.
FEWEST_GENES = 250
MOST_GENES = 10_000
# In animals and fungi the median gap is under two lengths of a gene, and this is twice that too.
LENGTHS_IN_A_GAP = 4

# Biotypes as Ensembl, GENCODE and RefSeq name them. A polymorphic pseudogene is intact in some.
_CODING = re.compile(r"protein.?coding.*|mrna|gene|(ig|tr)_._gene|._(segment|region)|polymorphic.*")
_DOUBTFUL = re.compile(r".*pseudo.*|tec|artifact|transposable_element.*")


@dataclass(frozen=True)
class Surroundings:
    """The surroundings of genes are in the markers' unit. Arrays have an entry for each gene."""

    scales: Scales
    reach: float  # a gene is a candidate within this distance of a locus's interval
    unlisted_density: float  # the genes that the annotation must lack, in each unit of the map
    plausibilities: Floats  # by biotype; 1 for a gene that codes for a protein
    product_sizes: Floats  # by coding length, with a mean of 1

    @classmethod
    def of(
        cls, genes: pd.DataFrame, markers: pd.DataFrame, placement: Placement, window: float | None
    ) -> "Surroundings":
        """Takes one row of annotation for each gene, and the reach `window` if it is given."""
        plausibilities = _plausibilities(genes)
        sizes = _product_sizes(genes, plausibilities)
        if not placement.placed.any():
            scales = Scales(placement.scale, placement.scale)
            return cls(scales, placement.reach, 0, plausibilities, sizes)

        unit = unit_of(genes) or ""
        last_gene = float(genes["position"].max())
        last_marker = float(markers["position"].max())
        longest = last_gene if placement.is_converted else max(last_gene, last_marker)
        longest = max(longest, placement.scale)
        complete_gap = _complete_gap(genes[plausibilities == 1], unit, longest)
        gap, space = _median_gaps(genes[plausibilities == 1])
        # Were genes scattered at random, their density would be ln 2 over their median gap.
        unlisted_density = np.log(2) * max(1 / complete_gap - 1 / gap, 0)

        if placement.is_converted:  # the genes' places on the map are no surer than their eQTLs
            scales = Scales(placement.scale, placement.scale)
            unlisted_density *= last_gene / max(last_marker, placement.scale)
            return cls(scales, placement.reach, unlisted_density, plausibilities, sizes)

        widest = min(complete_gap, WIDEST_NEAR.get(unit, longest / FEWEST_GENES))
        near = min(max(space, longest / MOST_GENES), widest)
        near = max(near, placement.error)  # a cause seems as far off as the eQTLs do
        far = FAR_OVER_NEAR * near
        if window is None:
            window = max(FAR_SCALES_IN_REACH * far, placement.reach if placement.is_learnt else 0)
        else:
            far = max(window, placement.scale) / FAR_SCALES_IN_REACH
        return cls(Scales(min(near, far), far), window, unlisted_density, plausibilities, sizes)


def _complete_gap(genes: pd.DataFrame, unit: str, longest: float) -> float:
    """Gives the widest median gap of a whole genome. Short genes on short chromosomes narrow it."""
    widest = WIDEST_GAP.get(unit, np.inf)
    spans = Spans.of(genes)
    lengths = (spans.ends - spans.starts)[spans.ends > spans.starts]
    if not len(lengths):
        return widest
    return min(widest, max(longest / FEWEST_GENES, LENGTHS_IN_A_GAP * float(np.median(lengths))))


def _median_gaps(genes: pd.DataFrame) -> tuple[float, float]:
    """Gives the median distance to a gene's start from its neighbour's start, and from its end.

    Both are infinite if no gene has a neighbour.
    """
    spans = Spans.of(genes)
    table = pd.DataFrame(
        {"chromosome": spans.chromosomes, "start": spans.starts, "end": spans.ends}
    )
    table = table.dropna().sort_values(["start", "end"]).drop_duplicates(["chromosome", "start"])
    previous = table.groupby("chromosome")[["start", "end"]].shift().dropna()
    if previous.empty:
        return np.inf, np.inf
    starts = table["start"][previous.index]
    return (starts - previous["start"]).median(), (starts - previous["end"]).median()


def _plausibilities(genes: pd.DataFrame) -> Floats:
    """Weighs each gene by its biotype. One that has none is taken to code for a protein."""
    if "biotype" not in genes:
        return np.ones(len(genes))
    biotypes = genes["biotype"].astype(object)
    by_biotype = {biotype: _plausibility(biotype.lower()) for biotype in biotypes.dropna().unique()}
    return np.asarray(biotypes.map(by_biotype).astype(float).fillna(1))


def _plausibility(biotype: str) -> float:
    if _CODING.fullmatch(biotype):
        return 1.0
    return PRIORS.pseudogene if _DOUBTFUL.fullmatch(biotype) else PRIORS.non_coding


def _product_sizes(genes: pd.DataFrame, plausibilities: Floats) -> Floats:
    """Weighs each gene's product by its coding length, since a longer one has more to change."""
    lengths = genes.reindex(columns=["coding_length"])["coding_length"].to_numpy(float)
    codes = lengths > 0
    if not codes.any():
        return np.ones(len(genes))
    relative_lengths = lengths / np.average(lengths[codes], weights=plausibilities[codes])
    by_length = PRIORS.whatever_the_length + (1 - PRIORS.whatever_the_length) * relative_lengths
    return np.where(codes, by_length, 1)
