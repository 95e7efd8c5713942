"""Names beside points, placed so that none covers another."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Transform
from textalloc import allocate

from causeqtl.base.arrays import Floats
from causeqtl.render import style

MOST_AVOIDED = 800  # of a panel's points, those nearest to the named ones


class Name(NamedTuple):
    text: str
    x: float
    y: float
    colour: str = "black"


class _DataCoordinates:
    """These are a panel's data coordinates, in the form in which Matplotlib takes a map's.

    Without such a transform, textalloc first draws the whole figure to learn its layout.
    """

    def _as_mpl_transform(self, axes: Axes) -> Transform:
        return axes.transData


def name_points(
    axes: Axes,
    names: Sequence[Name],
    avoided: Floats | None = None,
    lines: Sequence[float] = (),
    reach: float = 0.12,
) -> None:
    """Writes each name near its point, with a line to it. The first names get the best places.

    They keep clear of the `avoided` points, as (points, 2), and of horizontal `lines` at these
    heights. One that finds no room within `reach`, a share of the panel's width, is left out.
    Call this last: it fixes the layout.
    """
    if not names:
        return
    style.fix_layout(axes)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # or the lines would widen them
    named = np.array([(name.x, name.y) for name in names], float)
    obstacles = named if avoided is None else np.r_[named, _nearest(axes, avoided, named)]
    with redirect_stdout(io.StringIO()):  # textalloc prints if no name has room
        allocate(
            axes,
            named[:, 0],
            named[:, 1],
            [name.text for name in names],
            x_scatter=obstacles[:, 0],
            y_scatter=obstacles[:, 1],
            x_lines=[list(axes.get_xlim())] * len(lines),
            y_lines=[[height, height] for height in lines],
            textcolor=[name.colour for name in names],
            textsize=style.SMALL["fontsize"],
            margin=0.006,
            min_distance=0.008,
            max_distance=reach,
            linecolor=style.GREY,
            linewidth=0.4,
            draw_all=False,
            avoid_label_lines_overlap=True,
            va="bottom",
            transform=_DataCoordinates(),
            parse_math=False,
            usetex=False,
        )


def _nearest(axes: Axes, points: Floats, named: Floats) -> Floats:
    """Keeps the points that lie nearest to the named ones on the page."""
    points = points[~np.isnan(points).any(axis=1)]
    gaps = axes.transData.transform(points)[:, np.newaxis] - axes.transData.transform(named)
    distances = np.linalg.norm(gaps, axis=2).min(axis=1)
    return np.asarray(points[distances.argsort(kind="stable")[:MOST_AVOIDED]])
