"""A trait's scan, and one locus with its genes. The tables are those of `mediate`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.base.text import printable, short_probability
from causeqtl.data.positions import unit_name
from causeqtl.render import style
from causeqtl.render.genome import along_genome, position_divisor

Tables = Mapping[str, pd.DataFrame]
# The colour and the marker of the trait's curve, and of those of the likeliest genes.
_TRAIT_LOOK = ("black", "o")
_GENE_LOOKS = ((style.VERMILION, "D"), (style.BLUE, "s"), (style.ORANGE, "^"))
_MOST_JOINED = 120  # up to this many points are taken for a cross's markers, and joined by a line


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
    for locus, place, gene in zip(loci.itertuples(), places[len(profile) :], called, strict=True):
        text = f"{locus.locus}: {style.gene_label(gene)}" if gene else str(locus.locus)
        axes.annotate(
            text, (place, locus.lod), (0, 4), textcoords="offset points", ha="center", **style.PLAIN
        )
    threshold = counts["lod_threshold"]
    if threshold is not None:
        axes.axhline(threshold, label="genome-wide 5% level", **style.THRESHOLD_LINE)
        style.legend(figure)
    axes.set_ylim(0, 1.12 * max(rows["lod"].max(), threshold or 1))
    style.name_axes(axes, axis_name, "LOD")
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


def draw_locus(
    tables: Tables,
    genes: pd.DataFrame,
    counts: Mapping[str, Any],
    trait: str,
    locus: Any,
    where: str,
) -> Figure:
    """Draws association curves, and below them each candidate as high as its probability.

    `locus` is a row of the table `loci`, `genes` are its candidates, and `where` words its place.
    """
    curves = _rows_at(tables["curves"], locus.locus)
    # The trait's curve comes first, and has no gene's name.
    looks = dict(zip(curves["gene"].unique(), [_TRAIT_LOOK, *_GENE_LOOKS], strict=False))
    candidates = genes.assign(
        probability=genes.get("p_causal", genes["p_expression"]),
        label=style.node_labels(genes.rename(columns={"gene": "node"})),
        colour=[looks[gene][0] if gene in looks else style.GREY for gene in genes["gene"]],
    )
    labels = dict(zip(candidates["gene"], candidates["label"], strict=True))
    divisor = position_divisor(counts["unit"])
    locus_is_placed = not np.isnan(locus.position)
    genes_are_placed = locus_is_placed and genes["map_start"].notna().any()
    interactions = tables.get("interactions")
    has_interactions = interactions is not None and len(_rows_at(interactions, locus.locus)) > 0

    # The genes' curves get a panel in the middle, if any gene was measured.
    heights = (5, 4, 4) if len(looks) > 1 else (5, 4)
    figure = style.Plot(figsize=(7.5, 0.43 * sum(heights)), dpi=200, layout="constrained")
    *of_curves, below = map(style.bare, figure.subplots(len(heights), height_ratios=heights))
    above = of_curves[0]
    middle = of_curves[-1]
    if middle is not above:
        middle.sharex(above)
    if genes_are_placed:
        below.sharex(above)

    for gene, curve in curves.groupby("gene", sort=False):
        places = _curve_places(curve, divisor, locus_is_placed)
        colour, marker = looks[gene]
        look = _curve_look(colour, marker, joined=locus_is_placed and len(curve) <= _MOST_JOINED)
        if gene:
            middle.plot(places, curve["lod"], label=labels[gene].replace("\n", " "), **look)
            continue
        _draw_trait_curves(above, places, curve, look, trait, counts, has_interactions)
        lead_place = places[(curve["snp"] == locus.snp).argmax()]
        _mark_peak(above, locus, locus.position / divisor if locus_is_placed else lead_place)
    if locus_is_placed:
        for axes, name in zip(of_curves, ("95% interval", None), strict=False):
            axes.axvspan(
                locus.start / divisor, locus.end / divisor, color="#E4E4E4", zorder=0, label=name
            )
    for axes, name in zip(of_curves, ("The trait's LOD", "The genes' LODs"), strict=False):
        needs_axis_name = axes is middle and not locus_is_placed
        _finish_curves(axes, "Variants in LD with the lead" if needs_axis_name else "", name)

    measure = "Probability: the gene" if "p_causal" in genes else "Probability: mediates"
    if genes_are_placed:
        _draw_genes_in_place(below, candidates, divisor)
        chromosome = f"Chromosome {style.label(locus.chromosome)} ({unit_name(counts['unit'])})"
        style.name_axes(below, chromosome, measure)
    else:
        _draw_genes_as_bars(below, candidates.head(8))
        style.name_axes(below, "The likeliest genes", measure)
    _finish_probabilities(below, candidates["probability"])
    title = f"Locus {locus.locus} of {style.label(trait)}: {printable(where)}"
    figure.suptitle(title, **style.PLAIN)
    return figure


def _rows_at(table: pd.DataFrame, locus: int) -> pd.DataFrame:
    return table[table["locus"] == locus]


def _curve_places(curve: pd.DataFrame, divisor: float, has_positions: bool) -> Floats:
    """Places a curve's variants at their positions, or else evenly in their order."""
    if has_positions:
        return np.asarray(curve["position"].to_numpy() / divisor)
    return np.arange(len(curve), dtype=float)


def _curve_look(colour: str, marker: str, joined: bool) -> dict[str, Any]:
    return {
        "color": colour,
        "marker": marker,
        "markersize": 2.5,
        "linewidth": 1,
        "linestyle": "-" if joined else "",
    }


def _draw_trait_curves(
    axes: Axes,
    places: Floats,
    curve: pd.DataFrame,
    look: dict[str, Any],
    trait: str,
    counts: Mapping[str, Any],
    has_interactions: bool,
) -> None:
    """Draws the scan that found the locus and, if it differs, the one by which it was judged."""
    lods_alone = curve.get("lod_alone")  # older results lack this column
    if lods_alone is not None:
        name = f"{style.label(trait)} (score test)" if counts["cases"] else style.label(trait)
        axes.plot(places, lods_alone, label=name, **look)
    if lods_alone is None or not np.allclose(lods_alone, curve["lod"], rtol=0.02, atol=0.1):
        name = "all other loci held fixed"
        if has_interactions:
            name += ",\nand with any interactions"
        behind: dict[str, Any] = look | {"color": style.SKY, "zorder": 1.5}
        axes.plot(places, curve["lod"], label=name, **behind)
    if counts["lod_threshold"] is not None:
        axes.axhline(counts["lod_threshold"], label="genome-wide threshold", **style.THRESHOLD_LINE)


def _mark_peak(axes: Axes, locus: Any, place: float) -> None:
    """Marks the LODs that the locus's card gives."""
    lod = f"{locus.lod:.1f}"
    lod_tested = f"{getattr(locus, 'lod_tested', locus.lod):.1f}"
    look: dict[str, Any] = {"color": "black", "fillstyle": "none", "linestyle": "", "markersize": 7}
    axes.plot(place, locus.lod, marker="o", label=f"the locus: LOD {lod}", **look)
    if lod_tested != lod:
        axes.plot(place, locus.lod_tested, marker="x", label=f"as tested: LOD {lod_tested}", **look)


def _finish_curves(axes: Axes, x_name: str, y_name: str) -> None:
    """Gives a panel of curves its legend, its range and its names."""
    if axes.lines:
        legend = axes.legend(
            frameon=False, fontsize=style.FONT_SIZE - 2, loc="upper left", bbox_to_anchor=(1, 1)
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    axes.set_ylim(0, 1.08 * max(axes.get_ylim()[1], 1))
    style.name_axes(axes, x_name, y_name)


def _draw_genes_in_place(axes: Axes, candidates: pd.DataFrame, divisor: float) -> None:
    for rank, gene in enumerate(candidates.itertuples()):
        start = gene.map_start / divisor
        end = gene.map_end / divisor
        centre = (start + end) / 2
        is_leading = rank < len(_GENE_LOOKS)
        if not np.isnan(start):
            axes.plot(
                [start, end],
                [gene.probability, gene.probability],
                color=gene.colour,
                linewidth=3,
                marker="|",
                markersize=4,
                zorder=4 if is_leading else 3,
            )
            axes.vlines(centre, 0, gene.probability, color=gene.colour, linewidth=0.6)
        if rank == 0 or (is_leading and gene.probability >= 0.1):
            _name_gene(axes, gene, centre)


def _name_gene(axes: Axes, gene: Any, centre: float) -> None:
    coordinates: Any = "data"
    name = gene.label
    place = centre
    if np.isnan(gene.map_start):  # it may be anywhere, so its name stands at the panel's edge
        coordinates = axes.get_yaxis_transform()
        name += " (no position)"
        place = 0.93
    axes.annotate(
        f"{name} {short_probability(gene.probability)}",
        (place, gene.probability),
        xytext=(0, 4),
        xycoords=coordinates,
        textcoords="offset points",
        ha="center",
        color="black" if gene.colour == style.GREY else gene.colour,
        **style.SMALL,
    )


def _draw_genes_as_bars(axes: Axes, candidates: pd.DataFrame) -> None:
    places = range(len(candidates))
    axes.bar(places, candidates["probability"], color=list(candidates["colour"]))
    axes.set_xticks(places, list(candidates["label"]), **style.SMALL)


def _finish_probabilities(axes: Axes, probabilities: pd.Series) -> None:
    """Marks the probability that no candidate is the gene, and sets the panel's range."""
    p_none = 1 - probabilities.sum()
    axes.axhline(p_none, color=style.GREY, linestyle=":", linewidth=1)
    axes.text(
        1.01,
        p_none,
        f"none of them: {short_probability(p_none)}",
        transform=axes.get_yaxis_transform(),
        va="center",
        **style.SMALL,
    )
    highest = max(probabilities.max(), p_none, 0.1) if len(probabilities) else 1
    axes.set_ylim(-0.04 * highest, 1.2 * highest)
    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= min(1.2 * highest, 1)])


def draw_founders(tables: Tables, trait: str, locus: int) -> Figure:
    """Draws the trait's founder effects against those of each of the likeliest genes."""
    effects = _rows_at(tables["founder_effects"], locus)
    features = _rows_at(tables["mediators"], locus)
    genes = features[features["gene"].isin(effects["gene"])].drop_duplicates("gene")
    if genes.empty:
        raise InputError(f"Locus {locus} has no candidate gene.")
    on_trait = effects[effects["gene"] == ""]
    figure, panels = style.panels(2.7 * len(genes), 3, len(genes))
    for axes, gene in zip(panels, genes.itertuples(), strict=True):
        _draw_founder_effects(axes, effects[effects["gene"] == gene.gene], on_trait)
        name = style.gene_label(gene)
        axes.set_title(f"{name}: probability {short_probability(gene.probability)}", **style.PLAIN)
        style.name_axes(axes, f"Effect on {name}", f"Effect on {style.label(trait)} (± SE)")
    return figure


def _draw_founder_effects(axes: Axes, on_gene: pd.DataFrame, on_trait: pd.DataFrame) -> None:
    axes.errorbar(
        on_gene["effect"].to_numpy(),
        on_trait["effect"].to_numpy(),
        yerr=on_trait["standard_error"].to_numpy(),
        xerr=on_gene["standard_error"].to_numpy(),
        fmt="o",
        color=style.BLUE,
        markersize=4,
        linewidth=0.6,
    )
    spots = zip(on_gene["effect"], on_trait["effect"], strict=True)
    for founder, spot in zip(on_trait["founder"], spots, strict=True):
        axes.annotate(style.label(founder), spot, (4, 3), textcoords="offset points", **style.SMALL)
