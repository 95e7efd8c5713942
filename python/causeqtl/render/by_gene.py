"""What one gene does at a locus: its values by genotype, and the trait's LOD without it."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causeqtl.data.classes import FEWEST_SUMMARISED
from causeqtl.render import style
from causeqtl.render.genome import along_genome

DROPS_NAMED = 3
_CLASSES = ((style.SKY, "o"), (style.ORANGE, "s"), ("#333333", "^"))


def draw_classes(
    summary: pd.DataFrame, values: pd.DataFrame | None, copies: str, gene: str, trait: str
) -> Figure:
    """Draws a gene and a trait by genotype: their `values`, or without those their `summary`."""
    figure, (first, second, third) = style.panels(8, 2.9, 3)
    if values is None or values.empty:
        _draw_summaries(first, second, third, summary[summary["n"] >= FEWEST_SUMMARISED])
        copies += " (mean ± SD)"
    else:
        _draw_samples(first, second, third, values)
    for axes, name in ((first, gene), (second, trait)):
        axes.set(xticks=[0, 1, 2], xlim=(-0.5, 2.5))
        style.name_axes(axes, copies, name)
    style.name_axes(third, gene, trait)
    return figure


def _draw_samples(first: Axes, second: Axes, third: Axes, values: pd.DataFrame) -> None:
    random = np.random.default_rng(0)
    for genotype, members in values.groupby("genotype"):
        colour, marker = _CLASSES[genotype]
        # As pixels, so that a vector file does not list the samples one by one.
        look: dict[str, Any] = {"s": 11, "c": colour, "marker": marker, "linewidths": 0}
        look |= {"alpha": 0.75, "rasterized": True}
        # In order of value: the order of the IDs could be read from the jitter.
        members = members.sort_values(["expression", "phenotype"])
        across = genotype + random.uniform(-0.22, 0.22, len(members))
        for axes, column in ((first, "expression"), (second, "phenotype")):
            axes.scatter(across, members[column], **look)
            if len(members) >= FEWEST_SUMMARISED:
                ends = genotype - 0.35, genotype + 0.35
                axes.hlines(members[column].mean(), *ends, color="black", linewidth=1.2)
        third.scatter(members["expression"], members["phenotype"], **look)


def _draw_summaries(first: Axes, second: Axes, third: Axes, summary: pd.DataFrame) -> None:
    turn = np.linspace(0, 2 * np.pi, 60)
    for row in summary.itertuples():
        colour, marker = _CLASSES[row.genotype]
        first.errorbar(
            row.genotype, row.expression_mean, row.expression_sd, color=colour, marker=marker
        )
        second.errorbar(
            row.genotype, row.phenotype_mean, row.phenotype_sd, color=colour, marker=marker
        )
        tilt = np.arccos(np.clip(row.correlation, -1, 1))
        third.plot(row.expression_mean, row.phenotype_mean, color=colour, marker=marker)
        third.plot(
            row.expression_mean + row.expression_sd * np.cos(turn),
            row.phenotype_mean + row.phenotype_sd * np.cos(turn + tilt),
            color=colour,
        )


def draw_drops(drops: pd.DataFrame, spans: pd.DataFrame, candidates: pd.Series) -> Figure:
    """Draws each gene at its place, as high as the trait's LOD stays with that gene held fixed."""
    layers = list(drops.groupby(drops.get("layer", np.zeros(len(drops))), sort=False))
    figure = style.Plot(figsize=(7.5, 0.9 + 2.3 * len(layers)), dpi=200, layout="constrained")
    panels = figure.subplots(len(layers), squeeze=False)[:, 0]
    for axes, (layer, own) in zip(map(style.bare, panels), layers, strict=True):
        alone, genes = own.loc[own["gene"] == "", "lod"].item(), own[own["gene"] != ""]
        places = genes.reindex(columns=["gene", "gene_chromosome", "gene_position"])
        places = places.set_axis(["gene", "chromosome", "position"], axis=1)
        x, along = along_genome(axes.xaxis, spans, "gene", places)
        lods, is_near = genes["lod"].to_numpy(), genes["gene"].isin(candidates).to_numpy()
        for rows, size, colour, name in (
            (~is_near, 5, style.GREY, "genes elsewhere"),
            (is_near, 12, style.VERMILION, "candidates"),
        ):
            axes.scatter(x[rows], lods[rows], size, colour, linewidths=0, label=name)
        axes.axhline(alone, color="black", linestyle="--", linewidth=0.8, label="no gene held")
        taken, width = list[tuple[float, float]](), np.ptp(axes.get_xlim())
        for spot, gene in zip(x, genes.head(DROPS_NAMED).itertuples(), strict=False):
            apart = [abs(spot - u) > width / 8 or gene.lod - v > alone / 15 for u, v in taken]
            if all(apart):
                name = style.label(gene.gene, getattr(gene, "symbol", ""))
                axes.annotate(
                    name, (spot, gene.lod), (4, -2), "data", "offset points", **style.SMALL
                )
                taken.append((spot, gene.lod))
        axes.set_ylim(bottom=-0.04 * max(alone, 1))
        style.name_axes(axes, along, "LOD with the gene held fixed")
        axes.set_title(style.label(layer) if "layer" in own else "", loc="left", **style.PLAIN)
    style.legend(figure)
    return figure
