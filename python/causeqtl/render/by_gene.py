"""What one gene does at a locus: its values by genotype, and the trait's LOD without it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causeqtl.base.arrays import Floats
from causeqtl.data.classes import FEWEST_SUMMARISED
from causeqtl.render import style
from causeqtl.render.genome import along_genome

DROPS_NAMED = 3  # the most genes that a plot of drops names
_GENOTYPE_LOOKS = ((style.SKY, "o"), (style.ORANGE, "s"), ("#333333", "^"))  # colour and marker


class _ClassPanels(NamedTuple):
    gene: Axes  # the gene against the genotype
    trait: Axes  # the trait against the genotype
    joint: Axes  # the trait against the gene


def genotype_axis_name(counted_allele: str | None) -> str:
    return f"Copies of {style.label(counted_allele)}" if counted_allele else "Genotype"


def draw_classes(
    summary: pd.DataFrame, values: pd.DataFrame | None, genotype_name: str, gene: str, trait: str
) -> Figure:
    """Draws a gene and a trait by genotype: their `values`, or without those their `summary`."""
    figure, (left, middle, right) = style.panels(8, 2.9, 3)
    panels = _ClassPanels(gene=left, trait=middle, joint=right)
    if values is None or values.empty:
        _draw_summaries(panels, summary[summary["n"] >= FEWEST_SUMMARISED])
        genotype_name += " (mean ± SD)"
    else:
        _draw_samples(panels, values)
    for axes, name in ((panels.gene, gene), (panels.trait, trait)):
        axes.set(xticks=[0, 1, 2], xlim=(-0.5, 2.5))
        style.name_axes(axes, genotype_name, name)
    style.name_axes(panels.joint, gene, trait)
    return figure


def _draw_samples(panels: _ClassPanels, values: pd.DataFrame) -> None:
    random = np.random.default_rng(0)
    for genotype, unsorted in values.groupby("genotype"):
        colour, marker = _GENOTYPE_LOOKS[genotype]
        look: dict[str, Any] = {
            "s": 11,
            "c": colour,
            "marker": marker,
            "linewidths": 0,
            "alpha": 0.75,
            "rasterized": True,  # so that a vector file does not list the samples one by one
        }
        # Sorted by value, since the order of the IDs could otherwise be read from the jitter.
        samples = unsorted.sort_values(["expression", "phenotype"])
        jittered = genotype + random.uniform(-0.22, 0.22, len(samples))
        for axes, column in ((panels.gene, "expression"), (panels.trait, "phenotype")):
            axes.scatter(jittered, samples[column], **look)
            if len(samples) >= FEWEST_SUMMARISED:
                mean = samples[column].mean()
                axes.hlines(mean, genotype - 0.35, genotype + 0.35, color="black", linewidth=1.2)
        panels.joint.scatter(samples["expression"], samples["phenotype"], **look)


def _draw_summaries(panels: _ClassPanels, summary: pd.DataFrame) -> None:
    """Draws each genotype's means, with bars of one SD and, jointly, an ellipse of one SD."""
    angles = np.linspace(0, 2 * np.pi, 60)
    for row in summary.itertuples():
        colour, marker = _GENOTYPE_LOOKS[row.genotype]
        panels.gene.errorbar(
            row.genotype, row.expression_mean, row.expression_sd, color=colour, marker=marker
        )
        panels.trait.errorbar(
            row.genotype, row.phenotype_mean, row.phenotype_sd, color=colour, marker=marker
        )
        panels.joint.plot(row.expression_mean, row.phenotype_mean, color=colour, marker=marker)
        # Two cosines this far out of phase trace the ellipse of this correlation.
        phase = np.arccos(np.clip(row.correlation, -1, 1))
        panels.joint.plot(
            row.expression_mean + row.expression_sd * np.cos(angles),
            row.phenotype_mean + row.phenotype_sd * np.cos(angles + phase),
            color=colour,
        )


def draw_drops(drops: pd.DataFrame, spans: pd.DataFrame, candidates: pd.Series) -> Figure:
    """Draws each gene at its place, as high as the trait's LOD stays with that gene held fixed."""
    layers = list(drops.groupby("layer", sort=False)) if "layer" in drops else [("", drops)]
    figure = style.Plot(figsize=(7.5, 0.9 + 2.3 * len(layers)), dpi=200, layout="constrained")
    panels = figure.subplots(len(layers), squeeze=False)[:, 0]
    for axes, (layer, layer_drops) in zip(panels, layers, strict=True):
        _draw_layer_drops(style.bare(axes), layer_drops, spans, candidates)
        axes.set_title(style.label(layer), loc="left", **style.PLAIN)
    style.legend(figure)
    return figure


def _draw_layer_drops(
    axes: Axes, drops: pd.DataFrame, spans: pd.DataFrame, candidates: pd.Series
) -> None:
    # The row without a gene has the trait's LOD with no gene held fixed.
    full_lod = drops.loc[drops["gene"] == "", "lod"].item()
    genes = drops[drops["gene"] != ""]
    positions = genes.reindex(columns=["gene", "gene_chromosome", "gene_position"])
    positions = positions.set_axis(["gene", "chromosome", "position"], axis=1)
    places, axis_name = along_genome(axes.xaxis, spans, "gene", positions)
    lods = genes["lod"].to_numpy()
    is_candidate = genes["gene"].isin(candidates).to_numpy()
    for rows, size, colour, name in (
        (~is_candidate, 5, style.GREY, "genes elsewhere"),
        (is_candidate, 12, style.VERMILION, "candidates"),
    ):
        axes.scatter(places[rows], lods[rows], size, colour, linewidths=0, label=name)
    axes.axhline(full_lod, label="no gene held", **style.THRESHOLD_LINE)
    _name_largest_drops(axes, genes, places, full_lod)
    axes.set_ylim(bottom=-0.04 * max(full_lod, 1))
    style.name_axes(axes, axis_name, "LOD with the gene held fixed")


def _name_largest_drops(axes: Axes, genes: pd.DataFrame, places: Floats, full_lod: float) -> None:
    """Names the first genes, which have the lowest LODs, unless a name would cover another."""
    width = np.ptp(axes.get_xlim())
    named: list[tuple[float, float]] = []
    for place, gene in zip(places, genes.head(DROPS_NAMED).itertuples(), strict=False):
        is_clear = all(
            abs(place - named_place) > width / 8 or gene.lod - named_lod > full_lod / 15
            for named_place, named_lod in named
        )
        if is_clear:
            axes.annotate(
                style.gene_label(gene),
                (place, gene.lod),
                xytext=(4, -2),
                textcoords="offset points",
                **style.SMALL,
            )
            named.append((place, gene.lod))
