"""A trait's scan, and one locus with its genes. The tables are those of `mediate`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causeqtl.base.errors import InputError
from causeqtl.base.text import printable, short_probability
from causeqtl.data.positions import unit_name
from causeqtl.render import style
from causeqtl.render.genome import along_genome

Tables = Mapping[str, pd.DataFrame]
_GENE_LOOKS = ((style.VERMILION, "D"), (style.BLUE, "s"), (style.ORANGE, "^"))
_MOST_JOINED = 120  # fewer points are a cross's markers, and drawn as a line


def draw_profile(tables: Tables, counts: Mapping[str, Any], called: Sequence[Any]) -> Figure:
    """Draws the scan. `called` has for each locus the row of its gene, or None."""
    profile, loci = tables["profile"], tables["loci"]
    if profile.empty:
        raise InputError(
            "This result has no scan. It needs permutations, and at most 2,500 traits in a run."
        )
    figure, (axes,) = style.panels(7.5, 3)
    rows = pd.concat(
        [table[list(profile)] for table in (profile, loci) if len(table)], ignore_index=True
    )
    places, name = along_genome(axes.xaxis, tables["chromosomes"], "snp", rows)
    starts = pd.Series(places[: len(profile)]).groupby(profile["chromosome"]).transform("min")
    shades = np.where(starts.rank(method="dense") % 2, style.BLUE, style.SKY)
    many = len(profile) > 3000
    axes.scatter(
        places[: len(profile)],
        profile["lod"],
        3 if many else 7,
        shades,
        linewidths=0,
        rasterized=many,
    )
    for locus, x, gene in zip(loci.itertuples(), places[len(profile) :], called, strict=True):
        named = f": {style.label(gene.gene, getattr(gene, 'symbol', None))}" if gene else ""
        text = f"{locus.locus}{named}"
        axes.annotate(
            text, (x, locus.lod), (0, 4), textcoords="offset points", ha="center", **style.PLAIN
        )
    if (threshold := counts["lod_threshold"]) is not None:
        axes.axhline(
            threshold, color="black", linestyle="--", linewidth=0.8, label="genome-wide 5% level"
        )
        style.legend(figure)
    axes.set_ylim(0, 1.12 * max(rows["lod"].max(), threshold or 1))
    style.name_axes(axes, name, "LOD")
    return figure


def draw_quantiles(tables: Tables) -> Figure:
    if not len(quantiles := tables.get("quantiles", pd.DataFrame())):
        raise InputError("This result holds no quantiles of the trait's scan.")
    figure, (axes,) = style.panels(3.6, 3.2)
    ends = [0, quantiles["expected"].max()]
    axes.plot(ends, ends, color=style.GREY, linewidth=0.8)
    axes.scatter(quantiles["expected"], quantiles["observed"], 7, style.BLUE, linewidths=0)
    style.name_axes(axes, "Expected −log10 p", "Observed −log10 p")
    return figure


def draw_locus(
    tables: Tables, genes: pd.DataFrame, counts: Mapping[str, Any], trait: str, row: Any, where: str
) -> Figure:
    """Draws association curves, and below them each candidate as high as its probability."""
    locus, divisor = row.locus, 1e6 if counts["unit"] == "bp" else 1
    curves, placed = (
        tables["curves"][tables["curves"]["locus"] == locus],
        not np.isnan(row.position),
    )
    measure = "Probability: the gene" if "p_causal" in genes else "Probability: mediates"
    genes = genes.assign(probability=genes.get("p_causal", genes["p_expression"]))
    figure = style.Plot(figsize=(7.5, 5.6), dpi=200, layout="constrained")
    above, middle, below = map(style.bare, figure.subplots(3, height_ratios=(5, 4, 4)))
    for axes in (middle, below)[: 1 + bool(placed and genes["map_start"].notna().any())]:
        axes.sharex(above)
    names = dict(
        zip(genes["gene"], style.node_labels(genes.rename(columns={"gene": "node"})), strict=True)
    )

    colours = dict(zip(curves["gene"].unique(), [("black", "o"), *_GENE_LOOKS], strict=False))
    genes = genes.assign(colour=[colours.get(gene, [style.GREY])[0] for gene in genes["gene"]])
    for gene, curve in curves.groupby("gene", sort=False):
        x = curve["position"] / divisor if placed else pd.Series(np.arange(len(curve)))
        look: dict[str, Any] = {"markersize": 2.5, "linewidth": 1}
        look["color"], look["marker"] = colours[gene]
        look["linestyle"] = "-" if len(curve) <= _MOST_JOINED and placed else ""
        if gene:
            middle.plot(x, curve["lod"], label=names[gene].replace("\n", " "), **look)
        else:
            has_terms = (tables.get("interactions", curves[:0])["locus"] == locus).any()
            _trait_curves(above, curve.assign(x=x.to_numpy()), look, trait, counts, has_terms)
            lead = x.to_numpy()[(curve["snp"] == row.snp).argmax()]
            _peak(above, row, row.position / divisor if placed else lead)
    for axes in (above, middle):
        if placed:
            name = "95% interval" if axes is above else None
            axes.axvspan(
                row.start / divisor, row.end / divisor, color="#E4E4E4", zorder=0, label=name
            )
        if axes.lines:
            legend = axes.legend(
                frameon=False, fontsize=style.FONT_SIZE - 2, loc="upper left", bbox_to_anchor=(1, 1)
            )
            for text in legend.get_texts():
                text.set_parse_math(False)
        axes.set_ylim(0, 1.08 * max(axes.get_ylim()[1], 1))
    along = f"Chromosome {style.label(row.chromosome)} ({unit_name(counts['unit'])})"
    style.name_axes(above, "", "The trait's LOD")
    style.name_axes(middle, "" if placed else "Variants in LD with the lead", "The genes' LODs")

    if placed and genes["map_start"].notna().any():
        _genes_in_place(below, genes, names, divisor)
        style.name_axes(below, along, measure)
    else:
        best = genes.head(8)
        below.bar(range(len(best)), best["probability"], color=list(best["colour"]))
        below.set_xticks(range(len(best)), [names[gene] for gene in best["gene"]], **style.SMALL)
        style.name_axes(below, "The likeliest genes", measure)
    rest = 1 - genes["probability"].sum()
    below.axhline(rest, color=style.GREY, linestyle=":", linewidth=1)
    look = {"transform": below.get_yaxis_transform(), "va": "center", **style.SMALL}
    below.text(1.01, rest, f"none of them: {short_probability(rest)}", **look)
    top = max(genes["probability"].max(), rest, 0.1) if len(genes) else 1
    below.set_ylim(-0.04 * top, 1.2 * top)
    below.set_yticks([tick for tick in below.get_yticks() if 0 <= tick <= min(1.2 * top, 1)])
    figure.suptitle(f"Locus {locus} of {style.label(trait)}: {printable(where)}", **style.PLAIN)
    return figure


def _trait_curves(
    axes: Axes,
    curve: pd.DataFrame,
    look: dict[str, Any],
    trait: str,
    counts: Mapping[str, Any],
    has_terms: bool,
) -> None:
    """Draws the scan that found the locus and, if it differs, the one by which it was judged."""
    alone = curve.get("lod_alone")  # which older results lack
    if alone is not None:
        name = style.label(trait) + " (score test)" * bool(counts["cases"])
        axes.plot(curve["x"], alone, label=name, **look)
    if alone is None or not np.allclose(alone, curve["lod"], 0.02, 0.1):
        name = "all other loci held fixed" + ",\nand with any interactions" * bool(has_terms)
        behind: dict[str, Any] = look | {"color": style.SKY, "zorder": 1.5}
        axes.plot(curve["x"], curve["lod"], label=name, **behind)
    if (threshold := counts["lod_threshold"]) is not None:
        name = "genome-wide threshold"
        axes.axhline(threshold, color="black", linestyle="--", linewidth=0.8, label=name)


def _peak(axes: Axes, row: Any, x: float) -> None:
    """Marks the LODs that the locus's card gives."""
    own, tested = (f"{lod:.1f}" for lod in (row.lod, getattr(row, "lod_tested", row.lod)))
    look: dict[str, Any] = {"color": "black", "fillstyle": "none", "linestyle": "", "markersize": 7}
    axes.plot(x, row.lod, marker="o", label=f"the locus: LOD {own}", **look)
    if tested != own:
        axes.plot(x, row.lod_tested, marker="x", label=f"as tested: LOD {tested}", **look)


def _genes_in_place(
    axes: Axes, genes: pd.DataFrame, names: Mapping[str, str], divisor: float
) -> None:
    for rank, gene in enumerate(genes.itertuples()):
        colour, start, end = gene.colour, gene.map_start / divisor, gene.map_end / divisor
        spot, coordinates = ((start + end) / 2, gene.probability), "data"
        if np.isnan(start):  # at the edge, since it may be anywhere
            spot, coordinates = (0.93, gene.probability), axes.get_yaxis_transform()  # type: ignore[assignment]
        else:
            axes.plot(
                [start, end],
                [gene.probability] * 2,
                color=colour,
                linewidth=3,
                marker="|",
                markersize=4,
                zorder=3 + (rank < 3),
            )
            axes.vlines(spot[0], 0, gene.probability, color=colour, linewidth=0.6)
        if rank == 0 or (rank < len(_GENE_LOOKS) and gene.probability >= 0.1):
            unplaced = " (no position)" * bool(np.isnan(start))
            text = f"{names[gene.gene]}{unplaced} {short_probability(gene.probability)}"
            axes.annotate(
                text,
                spot,
                (0, 4),
                coordinates,
                "offset points",
                ha="center",
                color="black" if colour == style.GREY else colour,
                **style.SMALL,
            )


def draw_founders(tables: Tables, trait: str, locus: int) -> Figure:
    """Draws the trait's founder effects against those of each of the likeliest genes."""
    effects, genes = (
        tables[name][tables[name]["locus"] == locus] for name in ("founder_effects", "mediators")
    )
    own, genes = (
        effects[effects["gene"] == ""],
        genes[genes["gene"].isin(effects["gene"])].drop_duplicates("gene"),
    )
    if genes.empty:
        raise InputError(f"Locus {locus} has no candidate gene.")
    figure, panels = style.panels(2.7 * len(genes), 3, len(genes))
    for axes, gene in zip(panels, genes.itertuples(), strict=True):
        other = effects[effects["gene"] == gene.gene]
        x, y, errors = (
            other["effect"].to_numpy(),
            own["effect"].to_numpy(),
            own["standard_error"].to_numpy(),
        )
        axes.errorbar(
            x,
            y,
            errors,
            other["standard_error"].to_numpy(),
            "o",
            color=style.BLUE,
            markersize=4,
            linewidth=0.6,
        )
        for founder, spot in zip(own["founder"], zip(x, y, strict=True), strict=True):
            axes.annotate(
                style.label(founder), spot, (4, 3), textcoords="offset points", **style.SMALL
            )
        name = style.label(gene.gene, getattr(gene, "symbol", ""))
        axes.set_title(f"{name}: probability {short_probability(gene.probability)}", **style.PLAIN)
        style.name_axes(axes, f"Effect on {name}", f"Effect on {style.label(trait)} (± SE)")
    return figure
