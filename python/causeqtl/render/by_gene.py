"""What one gene does at a locus: its values by genotype, and the trait's LOD without it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from causeqtl.data.classes import FEWEST_SUMMARISED
from causeqtl.render import style
from causeqtl.render.genome import along_genome
from causeqtl.render.naming import Name, name_points

DROPS_NAMED = 3  # the most genes that a plot of drops names
_LEGEND_WIDTH = 1.35  # in inches
_SLOPE_REACH = 2  # a slope is drawn so many SDs to each side of its genotype's mean
_GENOTYPE_LOOKS = ((style.SKY, "o"), (style.ORANGE, "s"), ("#333333", "^"))  # colour and marker
_OUTLINED = [withStroke(linewidth=2.8, foreground="white")]  # so that a line shows among its points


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
    figure, (left, middle, right) = style.panels(8, 3.2, 3)
    panels = _ClassPanels(gene=left, trait=middle, joint=right)
    summary = summary[summary["n"] >= FEWEST_SUMMARISED]
    if values is None or values.empty:
        _draw_summaries(panels, summary)
        genotype_name += " (mean ± SD)"
    else:
        _draw_samples(panels, values)
    for axes, name in ((panels.gene, gene), (panels.trait, trait)):
        axes.set(xticks=[0, 1, 2], xlim=(-0.5, 2.5))
        style.name_axes(axes, genotype_name, name)
    style.name_axes(panels.joint, gene, trait)
    if handles := _draw_slopes(panels.joint, summary):
        style.legend(figure, handles)
    return figure


def _draw_slopes(axes: Axes, summary: pd.DataFrame) -> list[Line2D]:
    """Draws the trait's regression on the gene within each genotype, and that of their means."""
    lines = []
    for row in summary[summary["expression_sd"] > 0].itertuples():
        colour, _ = _GENOTYPE_LOOKS[row.genotype]
        slope = row.correlation * row.phenotype_sd / row.expression_sd
        steps = _SLOPE_REACH * row.expression_sd * np.array([-1, 1])
        name = f"slope within {row.genotype}: {_two_digits(slope)}"
        x = row.expression_mean + steps
        y = row.phenotype_mean + slope * steps
        lines += axes.plot(x, y, color=colour, linewidth=1.6, label=name, path_effects=_OUTLINED)
    means = summary["expression_mean"]
    if means.nunique() > 1:
        weights = np.sqrt(summary["n"])
        fit = np.polynomial.Polynomial.fit(means, summary["phenotype_mean"], 1, w=weights)
        ends = np.array([means.min(), means.max()])
        name = f"between genotypes: {_two_digits(fit.deriv()(0))}"
        lines += axes.plot(ends, fit(ends), color=style.VERMILION, linestyle="--", label=name)
    return lines


def _two_digits(slope: float) -> str:
    """Rounds a slope, and writes one in the hundreds or thousands without an exponent."""
    return f"{float(f'{slope:.2g}'):g}".replace("-", "−")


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
            linewidth=0.6,
        )


def draw_drops(
    drops: pd.DataFrame, spans: pd.DataFrame, candidates: pd.Series, title: str
) -> Figure:
    """Draws each gene at its place, as high as the trait's LOD stays with that gene held fixed."""
    layers = list(drops.groupby("layer", sort=False)) if "layer" in drops else [("", drops)]
    apart = range(1, len(layers))
    figure, panels = style.stacked([2.1] * len(layers), _LEGEND_WIDTH, title, apart)
    for axes, (layer, layer_drops) in zip(panels, layers, strict=True):
        _draw_layer_drops(axes, layer_drops, spans, candidates)
        if layer:
            axes.text(1.02, 0, style.label(layer), transform=axes.transAxes, **style.SMALL)
    style.side_legend(panels[0])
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
    groups = [
        style.Points(~is_candidate, "genes elsewhere", style.GREY),
        style.Points(is_candidate, "candidates", style.VERMILION, "D"),
    ]
    style.scatter(axes, places, lods, groups)
    axes.axhline(full_lod, label="no gene held", **style.THRESHOLD_LINE)
    axes.set_ylim(bottom=-0.04 * max(full_lod, 1))
    style.name_axes(axes, axis_name, "LOD with the gene held fixed")
    # The first genes have the lowest LODs.
    lowest = zip(genes.head(DROPS_NAMED).itertuples(), places, strict=False)
    names = [Name(style.gene_label(gene), place, gene.lod) for gene, place in lowest]
    name_points(axes, names, np.c_[places, lods], [full_lod])
