"""A trait's scan, and one locus with its genes. The tables are those of `mediate`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.base.text import short_probability
from causeqtl.render import style
from causeqtl.render.genome import along_genome
from causeqtl.render.naming import Name, name_points
from causeqtl.render.view import LocusView

Tables = Mapping[str, pd.DataFrame]
# The colour and the marker of the likeliest genes' curves.
_GENE_LOOKS = ((style.VERMILION, "D"), (style.BLUE, "s"), (style.ORANGE, "^"))
_LEGEND_WIDTH = 1.75  # at least, in inches
LOCI_NAMED = 40
GENES_NAMED = 5
LEAST_NAMED = 0.2  # of the likeliest gene's probability
LEAST_IN_VIEW = 0.005  # the probability from which the figure reaches to a gene
MOST_BARS = 8


def draw_profile(tables: Tables, counts: Mapping[str, Any], called: Sequence[Any]) -> Figure:
    """Draws the scan. `called` has for each locus the row of its gene, or None."""
    profile = tables["profile"]
    loci = tables["loci"]
    if profile.empty:
        raise InputError(
            "This result has no scan. It needs permutations, and at most 2,500 traits in a run."
        )
    figure, (axes,) = style.panels(7.5, 3)
    # Markers and loci are placed in one call, which also sets up the axis.
    parts = [table[list(profile)] for table in (profile, loci) if len(table)]
    rows = pd.concat(parts, ignore_index=True)
    places, axis_name = along_genome(axes.xaxis, tables["chromosomes"], "snp", rows)
    _draw_markers(axes, profile, places[: len(profile)])
    threshold = counts["lod_threshold"]
    if threshold is not None:
        axes.axhline(threshold, label="genome-wide 5% level", **style.THRESHOLD_LINE)
        style.legend(figure)
    axes.set_ylim(0, 1.15 * max(rows["lod"].max(), threshold or 1))
    style.name_axes(axes, axis_name, "LOD")
    names = [
        Name(f"{locus.locus}: {style.gene_label(gene)}" if gene else str(locus.locus), x, locus.lod)
        for locus, x, gene in zip(loci.itertuples(), places[len(profile) :], called, strict=True)
    ]
    levels = [] if threshold is None else [threshold]
    name_points(axes, names[:LOCI_NAMED], np.c_[places, rows["lod"]], levels)
    return figure


def _draw_markers(axes: Axes, profile: pd.DataFrame, places: Floats) -> None:
    """Draws each marker's LOD, in shades that alternate between chromosomes."""
    chromosome_starts = pd.Series(places).groupby(profile["chromosome"]).transform("min")
    shades = np.where(chromosome_starts.rank(method="dense") % 2, style.BLUE, style.SKY)
    is_dense = len(profile) > style.MOST_VECTOR_POINTS
    size = 3 if is_dense else 7
    axes.scatter(places, profile["lod"], size, shades, linewidths=0, rasterized=is_dense)


def draw_quantiles(tables: Tables) -> Figure:
    """Draws the QQ plot of the trait's scan."""
    quantiles = tables.get("quantiles")
    if quantiles is None or quantiles.empty:
        raise InputError("This result holds no quantiles of the trait's scan.")
    figure, (axes,) = style.panels(3.6, 3.2)
    diagonal = [0, quantiles["expected"].max()]
    axes.plot(diagonal, diagonal, color=style.GREY, linewidth=0.8)
    axes.scatter(quantiles["expected"], quantiles["observed"], 7, style.BLUE, linewidths=0)
    style.name_axes(axes, "Expected −log10 p", "Observed −log10 p")
    return figure


class Scanned(NamedTuple):
    """This is what a locus's figure says of the scan that found it."""

    profile: pd.DataFrame  # which carries the trait's curve on to either side
    lods: Sequence[float]  # as the card states them: the locus's, and perhaps that of its test
    held: str  # words what the second curve holds fixed


def draw_locus(view: LocusView, scanned: Scanned | None = None) -> Figure:
    """Draws association curves, and below them each candidate as high as its probability."""
    genes = view.genes
    with_curves = view.curves.loc[view.curves["gene"] != "", "gene"].unique()
    looks = dict(zip(with_curves, _GENE_LOOKS, strict=False))
    candidates = genes.assign(
        probability=genes.get("p_causal", genes["p_expression"]),
        label=style.node_labels(genes.rename(columns={"gene": "node"})),
        colour=[looks[gene][0] if gene in looks else style.GREY for gene in genes["gene"]],
    )
    label_of_gene = dict(zip(candidates["gene"], candidates["label"], strict=True))
    labels = {gene: label_of_gene[gene].replace("\n", " ") for gene in looks}
    genes_are_placed = view.is_placed and genes["map_start"].notna().any()

    # The genes' curves get a panel in the middle, if any gene was measured.
    heights = [1.7, 1.25, 1.35] if looks else [1.7, 1.35]
    legend_names = [view.trait, *labels.values()]
    widest = max(style.text_width(name, style.SMALL["fontsize"]) for name in legend_names)
    apart = [] if genes_are_placed else [len(heights) - 1]
    figure, panels = style.stacked(heights, max(widest + 0.55, _LEGEND_WIDTH), view.title, apart)
    *of_curves, below = panels
    above = of_curves[0]
    middle = of_curves[-1]

    places = _curve_places(view)
    _draw_trait_curves(above, view, places, scanned)
    for rank, (gene, (colour, marker)) in enumerate(looks.items()):
        curve = view.curve(gene)
        look = _curve_look(view, colour, marker)
        look["zorder"] = 3 - rank / 10  # the likeliest lies on top
        middle.plot(places[curve.index], curve["lod"], label=labels[gene], **look)
    for axes, name in zip(of_curves, (f"{view.owner} LOD", "The genes' LODs"), strict=False):
        if view.is_placed:
            view.shade_interval(axes, "95% interval" if axes is above else None)
        style.side_legend(axes)
        axes.set_ylim(0, 1.08 * max(axes.get_ylim()[1], 1))
        style.name_axes(axes, "", name)

    measure = "Probability: the gene" if "p_causal" in genes else "Probability: mediates"
    p_none = _draw_p_none(below, candidates["probability"])
    if genes_are_placed:
        style.name_axes(below, view.axis_name, measure)
        _draw_genes_in_place(below, candidates, view.divisor, p_none)
    else:
        axis_name = view.axis_name if view.is_placed else "Variants in LD with the lead"
        middle.set_xlabel(axis_name, **style.PLAIN)
        style.name_axes(below, "The likeliest genes", measure)
        _draw_genes_as_bars(below, candidates)
    return figure


def _rows_at(table: pd.DataFrame, locus: int) -> pd.DataFrame:
    return table[table["locus"] == locus]


def _curve_places(view: LocusView) -> pd.Series:
    """Places the points of all curves at their positions, or else evenly in their order."""
    if view.is_placed:
        return view.curves["position"] / view.divisor
    snps = view.curve()["snp"]
    return view.curves["snp"].map(dict(zip(snps, range(len(snps)), strict=True)))


def _curve_look(view: LocusView, colour: str, marker: str) -> dict[str, Any]:
    return {
        "color": colour,
        "marker": marker,
        "markersize": 2,
        "linewidth": 1,
        "linestyle": "-" if view.is_joined else "",
        "rasterized": len(view.curve()) * (1 + len(_GENE_LOOKS)) > style.MOST_VECTOR_POINTS,
    }


def _draw_trait_curves(
    axes: Axes, view: LocusView, places: pd.Series, scanned: Scanned | None
) -> None:
    """Draws the scan that found the locus and, if it differs, the one by which it was judged."""
    curve = view.curve()
    places = places[curve.index]
    look = _curve_look(view, "black", "o")
    if scanned is None:
        axes.plot(places, curve["lod"], label=view.trait, **look)
        return
    lods_alone = curve.get("lod_alone")  # older results lack this column
    if lods_alone is not None:
        before, after = _flanks(view, scanned.profile)
        wider = np.r_[before["position"] / view.divisor, places, after["position"] / view.divisor]
        axes.plot(wider, np.r_[before["lod"], lods_alone, after["lod"]], label=view.trait, **look)
    if lods_alone is None or view.depends_on_other_loci:
        behind: dict[str, Any] = look | {"color": style.SKY, "zorder": 1.5}
        axes.plot(places, curve["lod"], label=scanned.held, **behind)
    if view.threshold is not None:
        axes.axhline(view.threshold, label="genome-wide threshold", **style.THRESHOLD_LINE)

    lead_place = places[curve["snp"] == view.locus.snp].max()
    peak = view.locus.position / view.divisor if view.is_placed else lead_place
    hollow: dict[str, Any] = {"color": "black", "fillstyle": "none", "ls": "", "markersize": 7}
    for lod, marker, name in zip(scanned.lods, "ox", ("the locus", "as tested"), strict=False):
        axes.plot(peak, lod, marker=marker, label=f"{name}: LOD {lod:.1f}", **hollow)


def _flanks(view: LocusView, profile: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Gives the scan before and after the trait's curve, up to an interval's width beyond it."""
    locus = view.locus
    reach = locus.end - locus.start
    is_near = profile["position"].between(locus.start - reach, locus.end + reach)
    near = profile[is_near & (profile["chromosome"] == locus.chromosome)]
    drawn = view.curve()["position"]
    return near[near["position"] < drawn.min()], near[near["position"] > drawn.max()]


def _draw_genes_in_place(
    axes: Axes, candidates: pd.DataFrame, divisor: float, p_none: float
) -> None:
    backwards = candidates.dropna(subset="map_start")[::-1]  # so that the likeliest lie on top
    starts = backwards["map_start"] / divisor
    ends = backwards["map_end"] / divisor
    centres = (starts + ends) / 2
    heights = backwards["probability"]
    colours = list(backwards["colour"])
    # A long gene that is not in question should not widen the figure.
    in_question = np.r_[axes.get_xlim(), centres[heights >= LEAST_IN_VIEW]]
    margin = 0.01 * np.ptp(in_question)
    low = in_question.min() - margin
    high = in_question.max() + margin
    axes.set_xlim(low, high)
    axes.vlines(centres, 0, heights, colours, linewidth=0.6)
    axes.hlines(heights, starts, ends, colours, linewidth=3)
    axes.scatter(centres, heights, 7, colours, marker="s", linewidths=0)

    names = []
    for rank, gene in enumerate(candidates.head(GENES_NAMED).itertuples()):
        if rank and gene.probability < LEAST_NAMED * candidates["probability"].max():
            break
        text = f"{gene.label} {short_probability(gene.probability)}"
        colour = "black" if gene.colour == style.GREY else gene.colour
        place = (gene.map_start + gene.map_end) / 2 / divisor
        if np.isnan(place):  # it may be anywhere, so its name stands at the panel's edge
            text += " (no position)"
            place = high - 0.01 * (high - low)
        names.append(Name(text, place, gene.probability, colour))
    # Points along the genes and their stems keep the names off those.
    shares = np.linspace(0, 1, 9)[:, np.newaxis]
    along_stems = np.broadcast_arrays(centres, shares * heights.to_numpy())
    along_genes = np.broadcast_arrays(
        starts.to_numpy() + shares * (ends - starts).to_numpy(), heights
    )
    name_points(axes, names, np.hstack([along_stems, along_genes]).reshape(2, -1).T, [p_none])


def _draw_genes_as_bars(axes: Axes, candidates: pd.DataFrame) -> None:
    """Draws as many of the likeliest as have room for their names."""
    labels = candidates["label"].head(MOST_BARS)
    widest = max((style.text_width(text, style.SMALL["fontsize"]) for text in labels), default=1)
    room = axes.bbox.width / axes.figure.dpi
    shown = candidates.head(min(MOST_BARS, int(0.85 * room / widest)))
    places = range(len(shown))
    axes.bar(places, shown["probability"], color=list(shown["colour"]))
    axes.set_xticks(places, list(shown["label"]), **style.SMALL)


def _draw_p_none(axes: Axes, probabilities: pd.Series) -> float:
    """Marks the probability that no candidate is the gene, and sets the panel's range."""
    p_none = float(1 - probabilities.sum())
    axes.axhline(p_none, color=style.GREY, linestyle=":", linewidth=1)
    axes.text(
        1.01,
        p_none,
        f"none of them: {short_probability(p_none)}",
        transform=axes.get_yaxis_transform(),
        va="center",
        **style.SMALL,
    )
    highest = max(probabilities.max(), p_none, 0.04) if len(probabilities) else 1
    axes.set_ylim(-0.04 * highest, 1.25 * highest)
    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= min(1.25 * highest, 1)])
    return p_none


def draw_founders(tables: Tables, trait: str, locus: int) -> Figure:
    """Draws the trait's founder effects against those of each of the likeliest genes."""
    effects = _rows_at(tables["founder_effects"], locus)
    features = _rows_at(tables["mediators"], locus)
    genes = features[features["gene"].isin(effects["gene"])].drop_duplicates("gene")
    if genes.empty:
        raise InputError(f"Locus {locus} has no candidate gene.")
    on_trait = effects[effects["gene"] == ""]
    figure, panels = style.panels(2.7 * len(genes), 3, len(genes))
    names_by_panel = []
    for axes, gene in zip(panels, genes.itertuples(), strict=True):
        on_gene = effects[effects["gene"] == gene.gene]
        names_by_panel.append(_draw_founder_effects(axes, on_gene, on_trait))
        name = style.gene_label(gene)
        axes.set_title(f"{name}: probability {short_probability(gene.probability)}", **style.PLAIN)
        style.name_axes(axes, f"Effect on {name}", f"Effect on {style.label(trait)} (± SE)")
    for axes, names in zip(panels, names_by_panel, strict=True):
        name_points(axes, names)
    return figure


def _draw_founder_effects(axes: Axes, on_gene: pd.DataFrame, on_trait: pd.DataFrame) -> list[Name]:
    """Draws a point for each founder, and gives their names."""
    axes.errorbar(
        on_gene["effect"].to_numpy(),
        on_trait["effect"].to_numpy(),
        yerr=on_trait["standard_error"].to_numpy(),
        xerr=on_gene["standard_error"].to_numpy(),
        fmt="o",
        color=style.BLUE,
        ecolor=style.SKY,
        markersize=4,
        linewidth=0.6,
    )
    founders = map(style.label, on_trait["founder"])
    return list(map(Name, founders, on_gene["effect"], on_trait["effect"]))
