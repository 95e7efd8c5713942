"""Networks, drawn in layers."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Patch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from causeqtl.base.arrays import Floats
from causeqtl.render import layout, style

_FILLS = {"snp": "#F7DFAA", "discrete": "#F7DFAA", "phenotype": "#A8E0D0"}
_GENE_FILL = "#CDE8F8"
_STROKES: dict[int, tuple[str, Any]] = {
    1: (style.BLUE, "-"),
    -1: (style.VERMILION, (0, (4, 1.5))),
    0: (style.GREY, "-"),
}
_MARGIN, _FOOTER, _NARROWEST = 0.15, 0.55, 5.6


def _half_sizes(texts: list[str], size: float, padding: float) -> Floats:
    sizes = np.zeros((len(texts), 2))
    for row, text in zip(sizes, texts, strict=True):
        lines, font = text.split("\n"), FontProperties(size=size)
        widths = (
            text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines
        )
        row[:] = 1.03 * max(widths) / 72, len(lines) * size * 1.2 / 72
    return sizes / 2 + padding


def _edge_marks(edges: pd.DataFrame) -> tuple[list[int], list[str], Floats, str]:
    """Gives each edge's sign, label and strength from 0 to 1, and what the labels mean."""
    signs = (
        np.sign(np.nan_to_num(edges.get("sign", edges.get("weight", np.zeros(len(edges))))))
        .astype(int)
        .tolist()
    )
    marks = [{1: "+", -1: "−", 0: ""}[sign] for sign in signs]
    if "bootstrap" in edges and edges["bootstrap"].notna().any():
        shares = np.where(edges["directed"], edges["bootstrap_directed"], edges["bootstrap"])
        texts = [f"in {share:.0%}" for share in shares]
        return signs, texts, shares, "Labels: the share of resamples with that edge; not an effect."
    if "probability" in edges:
        texts = [f"P {min(chance, 0.99):.2f}" for chance in edges["probability"]]
        return signs, texts, edges["probability"].to_numpy(), "Labels: each edge's probability."
    middling = np.full(len(edges), 0.5)
    if "weight" in edges:
        texts = [
            f"{mark}{abs(weight):.2g}" * bool(mark)
            for mark, weight in zip(marks, edges["weight"], strict=True)
        ]
        return signs, texts, middling, "Labels: weights."
    if "conflict" in edges:
        texts = [f"{edge.networks}{' conflict' * edge.conflict}" for edge in edges.itertuples()]
        return signs, texts, middling, "Labels: how many networks have the edge."
    return signs, marks, middling, ""


def draw_network(
    nodes: pd.DataFrame, edges: pd.DataFrame, focus: str = "", note: str = ""
) -> Figure:
    names, labels = pd.Index(nodes["node"]), style.node_labels(nodes)
    ends = (names.get_indexer(edges[end]).tolist() for end in ("source", "target"))
    pairs = list(zip(*ends, strict=True))
    boxes = layout.place_nodes(
        list(nodes["kind"]), pairs, _half_sizes(labels, style.FONT_SIZE, 0.07)
    )
    curves = [layout.route(boxes, a, b, (b, a) in pairs) for a, b in pairs]
    signs, texts, strengths, meaning = _edge_marks(edges)
    spots = layout.place_labels(boxes, curves, _half_sizes(texts, style.FONT_SIZE - 2, 0.02))

    figure, axes = _canvas(
        np.vstack([boxes.centres - boxes.halves, boxes.centres + boxes.halves, *curves])
    )
    for curve, sign, strength, directed in zip(
        curves, signs, strengths, edges["directed"], strict=True
    ):
        colour, dashes = _STROKES[sign]
        axes.plot(
            *curve[: -2 if directed else None].T,
            color=colour,
            linestyle=dashes,
            linewidth=0.5 + 1.3 * strength,
        )
        if directed:
            axes.add_patch(
                FancyArrowPatch(
                    path=Path(curve[[-4, -1]]),
                    arrowstyle="-|>",
                    mutation_scale=12,
                    color=colour,
                    linewidth=0.5,
                )
            )
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
    centred: dict[str, Any] = {"ha": "center", "va": "center", "zorder": 5}
    for spot, text, sign in zip(spots, texts, signs, strict=True):
        if spot is not None and text:
            axes.text(
                spot[0],
                spot[1],
                text,
                color=_STROKES[sign][0],
                bbox=backing,
                **centred,
                **style.SMALL,
            )
    for centre, half, text, name, kind in zip(
        boxes.centres, boxes.halves, labels, names, nodes["kind"], strict=True
    ):
        shape = "square,pad=0" if kind in ("snp", "discrete") else "round,pad=0,rounding_size=0.12"
        look: dict[str, Any] = {
            "facecolor": _FILLS.get(kind, _GENE_FILL),
            "linewidth": 2 if name == focus else 0.7,
        }
        axes.add_patch(
            FancyBboxPatch(
                centre - half,
                2 * half[0],
                2 * half[1],
                boxstyle=shape,
                edgecolor="#333333",
                zorder=4,
                **look,
            )
        )
        axes.text(centre[0], centre[1], text, **centred, **style.PLAIN)

    handles: list[Patch | Line2D] = [
        Patch(
            facecolor=_FILLS.get(kind, _GENE_FILL),
            edgecolor="#333333",
            label={"snp": "SNP"}.get(kind, kind),
        )
        for kind in nodes["kind"].unique()
    ]
    for sign, word in ((1, "raises"), (-1, "lowers")):
        if sign in signs:
            handles.append(
                Line2D([], [], color=_STROKES[sign][0], linestyle=_STROKES[sign][1], label=word)
            )
    small, inch = style.FONT_SIZE - 2, 1 / figure.get_figheight()
    figure.legend(
        handles=handles,
        loc="lower center",
        bbox_to_anchor=(0.5, 0.18 * inch),
        ncols=5,
        frameon=False,
        fontsize=small,
    )
    open_edges = " No head: the data cannot direct it." * (not edges["directed"].all())
    figure.text(
        0.5, 0.08 * inch, note + meaning + open_edges, ha="center", fontsize=small, color="#444444"
    )
    return figure


def _canvas(points: Floats) -> tuple[Figure, Axes]:
    """Makes axes whose unit is the inch, so that text has the size the layout allowed for."""
    low, high = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    spare = max(_NARROWEST - (high - low)[0], 0) / 2
    low, high = low - [spare, _FOOTER], high + np.array([spare, 0])
    figure = style.Plot(figsize=tuple(high - low), dpi=200)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    return figure, axes
