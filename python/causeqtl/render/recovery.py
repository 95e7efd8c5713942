"""How much of planted networks several methods recover, as the papers' figures show it."""

from collections.abc import Sequence
from itertools import product

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causeqtl.render import style

# The colour, the marker and its size. Where methods tie, each shows around the next.
_METHOD_LOOKS = (("black", "o", 5), (style.VERMILION, "s", 3), (style.SKY, "^", 2.5))
_WIDTH = 9  # in inches, like the next two
_ROW_HEIGHT = 1.15
_MARGINS = 1.1


def draw_recovery(
    recovery: pd.DataFrame, rows: str, columns: str, measures: Sequence[str]
) -> Figure:
    """Draws each measure against the samples, in a grid of the factors `rows` and `columns`."""
    row_levels = recovery[rows].unique()
    column_heads = list(product(measures, recovery[columns].unique()))
    height = _MARGINS + _ROW_HEIGHT * len(row_levels)
    figure = style.Plot(figsize=(_WIDTH, height), dpi=200, layout="constrained")
    grid = figure.subplots(
        len(row_levels), len(column_heads), sharex=True, sharey=True, squeeze=False
    )
    for row_level, panels in zip(row_levels, grid, strict=True):
        panels[0].set_ylabel(f"{rows}: {row_level}", **style.PLAIN)
        for (measure, column_level), axes in zip(column_heads, panels, strict=True):
            in_panel = (recovery[rows] == row_level) & (recovery[columns] == column_level)
            _draw_methods(style.bare(axes), recovery[in_panel], measure)
    for (measure, level), top, bottom in zip(column_heads, grid[0], grid[-1], strict=True):
        top.set_title(f"{measure}\n{columns.replace('_', ' ')}: {level:g}", **style.PLAIN)
        bottom.set_xlabel("Samples", **style.PLAIN)
    style.legend(figure)
    return figure


def _draw_methods(axes: Axes, recovery: pd.DataFrame, measure: str) -> None:
    methods = recovery.groupby("method", sort=False)
    for (method, points), (colour, marker, size) in zip(methods, _METHOD_LOOKS, strict=True):
        x = points["samples"]
        axes.plot(x, points[measure], color=colour, marker=marker, ms=size, lw=0.9, label=method)
    axes.set_ylim(-0.06, 1.06)
    axes.set_yticks([0, 0.5, 1])
    axes.margins(x=0.1)
    axes.set_xticks(sorted({recovery["samples"].min(), recovery["samples"].max()}))
