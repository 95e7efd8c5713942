"""A track of genes with their exons and names, packed into rows."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from causeqtl.base.text import short_probability
from causeqtl.render import style

MOST_ROWS = 7  # with names; genes without room there share one more row
MOST_NAMED = 120
ROW_HEIGHT = 0.25  # in inches, like the next two
_GAP = 0.08  # between neighbours in a row
_THINNEST = 0.008  # of an exon
LEAST_STATED = 0.05  # a name has the gene's probability from this one
_OTHER_COLOUR = "#999999"


class _Gene(NamedTuple):
    """A gene as it is drawn. Its places are in the unit of the axis."""

    start: float
    end: float
    exons: list[tuple[float, float]]
    colour: str
    row: int
    name: str  # empty if there is no room for it
    name_place: float


@dataclass(frozen=True)
class Track:
    """A track is laid out before its figure is made, since its rows decide the figure's height."""

    genes: list[_Gene]
    units_per_inch: float

    @classmethod
    def packed(
        cls,
        genes: pd.DataFrame,
        named: Collection[str],
        limits: tuple[float, float],
        divisor: float,
        width: float,
    ) -> "Track":
        """Lays out genes on an axis with these `limits`, which is so many inches wide.

        `genes` is a table `gene_track` with `p_causal` and `shortlisted`. Those that the user
        `named` get the first places, then the likeliest, and then the longest.
        """
        low, high = limits
        units_per_inch = (high - low) / width
        genes = genes.assign(start=genes["start"] / divisor, end=genes["end"] / divisor)
        genes = genes[(genes["end"] >= low) & (genes["start"] <= high)]
        lengths = genes["end"] - genes["start"]
        order = np.lexsort((-lengths, -genes["p_causal"], ~genes["gene"].isin(named)))

        rows: list[list[tuple[float, float]]] = []  # the stretches that are taken
        placed = []
        for rank, gene in enumerate(genes.iloc[order].itertuples()):
            start = max(gene.start, low)
            end = min(gene.end, high)
            name = _name(gene) if rank < MOST_NAMED else ""
            half = units_per_inch * (style.text_width(name, style.SMALL["fontsize"]) + _GAP) / 2
            name_place = min(max((start + end) / 2, low + half), high - half)
            taken = (min(start, name_place - half), max(end, name_place + half))
            row = _take_room(rows, taken) if name else MOST_ROWS
            placed.append(
                _Gene(
                    start=gene.start,
                    end=gene.end,
                    exons=_exons(gene, divisor),
                    colour=_colour(gene),
                    row=row,
                    name=name if row < MOST_ROWS else "",
                    name_place=name_place,
                )
            )
        # The row without names moves up to the last one with any.
        return cls([gene._replace(row=min(gene.row, len(rows))) for gene in placed], units_per_inch)

    @property
    def rows(self) -> int:
        return 1 + max((gene.row for gene in self.genes), default=0)

    def draw(self, axes: Axes) -> None:
        boxes = []
        colours = []
        for gene in reversed(self.genes):  # so that the likeliest lie on top
            middle = gene.row + 0.74
            boxes.append(self._box(gene.start, gene.end, middle, 0.018))
            boxes += [self._box(start, end, middle, 0.13) for start, end in gene.exons]
            colours += [gene.colour] * (1 + len(gene.exons))
        axes.add_collection(PolyCollection(boxes, facecolors=colours, linewidths=0), autolim=False)
        for gene in self.genes:
            if gene.name:
                colour = "#555555" if gene.colour == _OTHER_COLOUR else gene.colour
                spot = (gene.name_place, gene.row + 0.5)
                axes.text(*spot, gene.name, color=colour, ha="center", **style.SMALL)
        unnamed = sum(not gene.name for gene in self.genes)
        if unnamed or not self.genes:
            note = f"and {unnamed:,} more" if unnamed else "no gene is listed"
            along_rows = axes.get_yaxis_transform()
            axes.text(
                1.01, self.rows - 0.26, note, va="center", transform=along_rows, **style.SMALL
            )
        axes.set_ylim(self.rows + 0.1, -0.1)
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)

    def _box(
        self, start: float, end: float, middle: float, half: float
    ) -> list[tuple[float, float]]:
        end = max(end, start + _THINNEST * self.units_per_inch)
        top = middle - half
        bottom = middle + half
        return [(start, top), (end, top), (end, bottom), (start, bottom)]


def _take_room(rows: list[list[tuple[float, float]]], stretch: tuple[float, float]) -> int:
    """Puts a stretch into the first row that has room, and gives its number, or else MOST_ROWS."""
    start, end = stretch
    for number in range(MOST_ROWS):
        if number == len(rows):
            rows.append([])
        if all(end < other_start or start > other_end for other_start, other_end in rows[number]):
            rows[number].append(stretch)
            return number
    return MOST_ROWS


def _name(gene: Any) -> str:
    name = style.gene_label(gene)
    if gene.p_causal >= LEAST_STATED:
        name += f" {short_probability(gene.p_causal)}"
    return {"+": f"{name}→", "-": f"←{name}"}.get(gene.strand, name)


def _colour(gene: Any) -> str:
    return style.VERMILION if gene.shortlisted else _OTHER_COLOUR


def _exons(gene: Any, divisor: float) -> list[tuple[float, float]]:
    """Gives a gene's exons. Where they are not known, the whole gene is drawn as one."""
    if not gene.exons:
        return [(gene.start, gene.end)]
    stretches = (exon.split("-") for exon in gene.exons.split(","))
    return [(int(start) / divisor, int(end) / divisor) for start, end in stretches]
