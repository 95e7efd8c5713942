"""The regional figure of a locus: its association, any genes' eQTLs, and a track of genes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.special import log_ndtr

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.render import style
from causeqtl.render.naming import Name, name_points
from causeqtl.render.track import ROW_HEIGHT, Track
from causeqtl.render.view import LocusView
from causeqtl.stats.scan import PER_LOD

CHANGES_NAMED = 3
_LEGEND_WIDTH = 1.5  # in inches
_ASSOCIATION_HEIGHT = 2.1
_EQTL_HEIGHT = 1.1
_POINTS_ALONG_A_LINE = 100
# The customary five classes of r², from the lowest, in colours that all readers tell apart.
_LD_COLOURS = (style.BLUE, style.SKY, "#009E73", style.ORANGE, style.VERMILION)
_LEAD_LOOK: dict[str, Any] = {"marker": "D", "mfc": "#7B3294", "mec": "white", "ms": 7, "ls": ""}
_CHANGE_LOOK: dict[str, Any] = {"marker": "v", "mfc": "none", "mec": "black", "mew": 0.6, "ls": ""}


class Region(NamedTuple):
    """A region is what this figure adds to the view of a locus."""

    lead_name: str
    track: pd.DataFrame  # rows of the table `gene_track`
    variants: pd.DataFrame  # the locus's rows of that table, the likeliest first
    named: Sequence[str]  # the genes whose eQTLs are drawn
    limits: tuple[float | None, float | None]  # as the user chose them
    as_p_values: bool


def draw_region(view: LocusView, region: Region) -> Figure:
    genes = _genes_to_draw(view.genes, region.track)
    limits = _limits(view, genes, region)
    width = style.stacked_width(_LEGEND_WIDTH)
    track = Track.packed(genes, region.named, limits, view.divisor, width)
    heights = [_ASSOCIATION_HEIGHT, *[_EQTL_HEIGHT] * len(region.named), ROW_HEIGHT * track.rows]
    figure, panels = style.stacked(heights, _LEGEND_WIDTH, view.title)
    above, *of_genes, below = panels
    above.set_xlim(limits)
    for axes in panels:
        view.shade_interval(axes)

    measure = "−log10 p" if region.as_p_values else "LOD"
    r2_by_marker = _r2_by_marker(view)
    points = _draw_association(above, view, region, r2_by_marker, "")
    held = ",\nother loci held fixed" if view.depends_on_other_loci else ""
    style.name_axes(above, "", f"{view.owner} {measure}{held}")
    labels = dict(
        zip(view.genes["gene"], map(style.gene_label, view.genes.itertuples()), strict=True)
    )
    for axes, gene in zip(of_genes, region.named, strict=True):
        _draw_association(axes, view, region, r2_by_marker, gene)
        style.name_axes(axes, "", measure)
        axes.set_title(f"The expression of {labels[gene]}", loc="left", y=1, pad=2, **style.SMALL)
    track.draw(below)
    style.name_axes(below, view.axis_name, "")

    levels = []
    if view.threshold is not None:
        levels = list(_heights(np.array([view.threshold]), region))
        above.axhline(levels[0], **style.THRESHOLD_LINE)
    changes = _draw_changes(above, view, region)
    above.set_ylim(0, 1.25 * max(above.dataLim.y1, *levels, 1))
    style.side_legend(
        above, _handles(view, genes, has_changes=region.variants["changes_protein"].any())
    )
    lead = Name(style.label(region.lead_name), *_lead_point(view, region, ""))
    names = [name for name in [lead, *changes[:CHANGES_NAMED]] if limits[0] <= name.x <= limits[1]]
    name_points(above, names, points, levels, reach=0.2)
    return figure


def _genes_to_draw(candidates: pd.DataFrame, track: pd.DataFrame) -> pd.DataFrame:
    """Joins the annotated genes and the candidates, whose places may be only estimates."""
    placed = candidates.dropna(subset="map_start")
    placed = placed.assign(start=placed["map_start"], end=placed["map_end"])
    others = placed[~placed["gene"].isin(track["gene"])].reindex(columns=list(track), fill_value="")
    genes = pd.concat([table for table in (track, others) if len(table)] or [track])
    # Results of format 2 have neither `p_causal` nor a shortlist.
    judged = candidates.set_index("gene").reindex(columns=["p_causal", "shortlisted"], fill_value=0)
    judged = judged.astype(float).reindex(genes["gene"], fill_value=0)
    return genes.assign(
        p_causal=judged["p_causal"].to_numpy(), shortlisted=judged["shortlisted"].to_numpy(bool)
    )


def _limits(view: LocusView, genes: pd.DataFrame, region: Region) -> tuple[float, float]:
    """Spans the curve, the interval and the genes that matter, unless the user chose an end."""
    shown = genes[genes["shortlisted"] | genes["gene"].isin(region.named)]
    middles = (shown["start"] + shown["end"]) / 2
    places = np.r_[view.curve()["position"], view.locus.start, view.locus.end, middles]
    margin = 0.02 * (np.nanmax(places) - np.nanmin(places)) or 1
    start, end = region.limits
    low = np.nanmin(places) - margin if start is None else start
    high = np.nanmax(places) + margin if end is None else end
    if low >= high:
        raise InputError(f"start must lie before end, in the markers' unit ({view.unit}).")
    return low / view.divisor, high / view.divisor


def _heights(lods: Any, region: Region) -> Floats:
    """Gives LODs as they are, or as the −log10 p of a test with one degree of freedom."""
    lods = np.asarray(lods, float)
    if not region.as_p_values:
        return np.asarray(lods)
    return np.asarray(-(np.log(2) + log_ndtr(-np.sqrt(lods * PER_LOD))) / np.log(10))


def _draw_association(
    axes: Axes, view: LocusView, region: Region, r2_by_marker: pd.Series, gene: str
) -> Floats:
    """Draws one curve's markers, coloured by their LD with the lead.

    Gives the points that names must keep clear of, as (points, 2).
    """
    curve = view.curve(gene)
    points = np.c_[curve["position"] / view.divisor, _heights(curve["lod"], region)]
    is_marker = (curve["snp"] != "").to_numpy()
    covered = points
    if view.is_joined and not region.as_p_values:
        axes.plot(points[:, 0], points[:, 1], color=style.GREY, linewidth=0.7, zorder=1)
        places = np.linspace(*axes.get_xlim(), _POINTS_ALONG_A_LINE)
        covered = np.r_[points, np.c_[places, np.interp(places, *points.T)]]
    r2 = r2_by_marker.reindex(curve["snp"]).to_numpy()
    classes = np.minimum(r2 * len(_LD_COLOURS) // 1, len(_LD_COLOURS) - 1)
    look: dict[str, Any] = {"marker": "o", "ms": 3 if len(curve) > 300 else 4.5, "mew": 0, "ls": ""}
    for rows, colour in [
        (np.isnan(classes), style.GREY),
        *((classes == number, colour) for number, colour in enumerate(_LD_COLOURS)),
    ]:
        if (rows & is_marker).any():
            axes.plot(*points[rows & is_marker].T, color=colour, **look)
    axes.plot(*_lead_point(view, region, gene), zorder=4, **_LEAD_LOOK)
    axes.set_ylim(0, 1.15 * max(points[:, 1].max(), 3))
    return np.asarray(covered)


def _r2_by_marker(view: LocusView) -> pd.Series:
    """Gives the r² of the trait's markers. Results of formats 2 and 3 have none."""
    markers = view.curve().loc[lambda curve: curve["snp"] != ""]
    return markers.set_index("snp").reindex(columns=["r2"])["r2"]


def _lead_point(view: LocusView, region: Region, gene: str) -> tuple[float, float]:
    """Gives the point of a curve at the peak, or NaN if its gene was not tested there."""
    curve = view.curve(gene)
    is_lead = (curve["position"] == view.locus.position) & curve["snp"].isin([view.locus.snp, ""])
    return view.locus.position / view.divisor, float(_heights(curve["lod"][is_lead].max(), region))


def _draw_changes(axes: Axes, view: LocusView, region: Region) -> list[Name]:
    """Marks the listed variants that change a protein. Gives the names of the shortlist's."""
    changes = region.variants[region.variants["changes_protein"]].drop_duplicates("variant")
    if changes.empty:
        return []
    places = changes["position"] / view.divisor
    heights = _heights(changes["lod"], region)
    axes.plot(places, heights, zorder=3, **_CHANGE_LOOK)
    shortlist = set(view.genes.loc[view.genes["shortlisted"], "gene"])
    return [
        Name(f"{style.gene_label(row)} {style.label(row.protein_change)}".strip(), place, height)
        for row, place, height in zip(changes.itertuples(), places, heights, strict=True)
        if row.gene in shortlist
    ]


def _handles(view: LocusView, genes: pd.DataFrame, has_changes: bool) -> list[Any]:
    """Lists the entries of the legend."""
    handles: list[Any] = [Line2D([], [], label="the lead", **_LEAD_LOOK)]
    if _r2_by_marker(view).notna().any():
        for number, colour in reversed(list(enumerate(_LD_COLOURS))):
            name = f"r² {number / len(_LD_COLOURS):.1f}–{(number + 1) / len(_LD_COLOURS):.1f}"
            handles.append(Line2D([], [], color=colour, marker="o", ms=4, ls="", label=name))
    if has_changes:
        handles.append(Line2D([], [], label="changes a protein", **_CHANGE_LOOK))
    if view.threshold is not None:
        handles.append(Line2D([], [], label="genome-wide level", **style.THRESHOLD_LINE))
    handles.append(Patch(color=style.PALE, label="95% interval"))
    if genes["shortlisted"].any():
        handles.append(Line2D([], [], color=style.VERMILION, lw=4, label="shortlisted gene"))
    return handles
