"""Networks, drawn in layers."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Patch
from matplotlib.path import Path

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.render import layout, style

MOST_NODES = 200  # more would make a figure several metres tall
_FILLS = {"snp": "#F7DFAA", "discrete": "#F7DFAA", "phenotype": "#A8E0D0", "unknown": "#E6E6E6"}
_GENE_FILL = "#CDE8F8"
_OUTLINE = "#333333"
# The colour and the dashes of an edge, by its sign.
_STROKES: dict[int, tuple[str, Any]] = {
    1: (style.BLUE, "-"),
    -1: (style.VERMILION, (0, (4, 1.5))),
    0: (style.GREY, "-"),
}
_SIGN_SYMBOLS = {1: "+", -1: "−", 0: ""}
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center", "zorder": 5}
# These three are in inches.
_MARGIN = 0.15
_FOOTER_HEIGHT = 0.55
_NARROWEST = 5.6


class _EdgeLabels(NamedTuple):
    texts: list[str]
    strengths: Floats  # from 0 to 1, shown as the width of the line
    meaning: str  # says below the figure what the texts are


def draw_network(
    nodes: pd.DataFrame, edges: pd.DataFrame, focus: str = "", note: str = ""
) -> Figure:
    """Draws a network. The node `focus` gets a thick outline, and `note` opens the footer."""
    if len(nodes) > MOST_NODES:
        raise InputError(
            f"This network has {len(nodes):,} nodes, and a figure has room for {MOST_NODES}. Open "
            'it in Cytoscape, after result.export("network.graphml").'
        )
    names = pd.Index(nodes["node"])
    sources = names.get_indexer(edges["source"]).tolist()
    targets = names.get_indexer(edges["target"]).tolist()
    pairs = list(zip(sources, targets, strict=True))
    node_texts = style.node_labels(nodes)
    node_halves = _half_sizes(node_texts, style.FONT_SIZE, padding=0.07)
    boxes = layout.place_nodes(list(nodes["kind"]), pairs, node_halves)
    curves = [
        layout.route(boxes, source, target, two_way=(target, source) in pairs)
        for source, target in pairs
    ]
    signs = _edge_signs(edges)
    labels = _edge_labels(edges, signs)
    label_halves = _half_sizes(labels.texts, style.FONT_SIZE - 2, padding=0.02)
    label_spots = layout.place_labels(boxes, curves, label_halves)

    drawn_points = np.vstack([boxes.centres - boxes.halves, boxes.centres + boxes.halves, *curves])
    figure, axes = _canvas(drawn_points)
    for curve, sign, strength, directed in zip(
        curves, signs, labels.strengths, edges["directed"], strict=True
    ):
        _draw_edge(axes, curve, sign, strength, directed)
    for spot, text, sign in zip(label_spots, labels.texts, signs, strict=True):
        if spot is not None and text:
            _draw_edge_label(axes, spot, text, sign)
    for centre, half, text, name, kind in zip(
        boxes.centres, boxes.halves, node_texts, names, nodes["kind"], strict=True
    ):
        _draw_node(axes, centre, half, text, kind, is_focus=name == focus)

    footnote = note + labels.meaning
    if not edges["directed"].all():
        footnote += " No head: the data cannot direct it."
    _draw_footer(figure, list(nodes["kind"].unique()), signs, footnote)
    return figure


def _half_sizes(texts: list[str], font_size: float, padding: float) -> Floats:
    """Gives half the width and half the height of each text's box, in inches."""
    sizes = np.zeros((len(texts), 2))
    for row, text in enumerate(texts):
        sizes[row, 0] = style.text_width(text, font_size)
        sizes[row, 1] = (text.count("\n") + 1) * font_size * 1.2 / style.POINTS_PER_INCH
    return sizes / 2 + padding


def _edge_signs(edges: pd.DataFrame) -> list[int]:
    """Gives 1 for an edge that raises its target, -1 for one that lowers it, and 0 if unknown."""
    for column in ("sign", "weight"):
        if column in edges:
            return [int(sign) for sign in np.sign(np.nan_to_num(edges[column]))]
    return [0] * len(edges)


def _edge_labels(edges: pd.DataFrame, signs: list[int]) -> _EdgeLabels:
    """Labels the edges with the most telling of the columns that their table has."""
    if "bootstrap" in edges and edges["bootstrap"].notna().any():
        shares = np.where(edges["directed"], edges["bootstrap_directed"], edges["bootstrap"])
        # An edge of an unknown regulator has no share.
        texts = ["" if np.isnan(share) else f"in {share:.0%}" for share in shares]
        meaning = "Labels: the share of resamples with that edge; not an effect."
        return _EdgeLabels(texts, np.nan_to_num(shares), meaning)
    if "probability" in edges:
        probabilities = edges["probability"].to_numpy()
        texts = [f"P {min(probability, 0.99):.2f}" for probability in probabilities]
        return _EdgeLabels(texts, probabilities, "Labels: each edge's probability.")
    middling = np.full(len(edges), 0.5)
    if "weight" in edges:
        texts = [
            f"{_SIGN_SYMBOLS[sign]}{abs(weight):.2g}" if sign else ""
            for sign, weight in zip(signs, edges["weight"], strict=True)
        ]
        return _EdgeLabels(texts, middling, "Labels: weights." if any(texts) else "")
    if "conflict" in edges:
        texts = [
            f"{edge.networks} conflict" if edge.conflict else str(edge.networks)
            for edge in edges.itertuples()
        ]
        return _EdgeLabels(texts, middling, "Labels: how many networks have the edge.")
    return _EdgeLabels([_SIGN_SYMBOLS[sign] for sign in signs], middling, "")


def _draw_edge(axes: Axes, curve: Floats, sign: int, strength: float, directed: bool) -> None:
    colour, dashes = _STROKES[sign]
    line = curve[:-2] if directed else curve  # it stops short of the arrow's tip
    axes.plot(
        line[:, 0], line[:, 1], color=colour, linestyle=dashes, linewidth=0.5 + 1.3 * strength
    )
    if directed:
        head = FancyArrowPatch(
            path=Path(curve[[-4, -1]]),
            arrowstyle="-|>",
            mutation_scale=12,
            color=colour,
            linewidth=0.5,
        )
        axes.add_patch(head)


def _draw_edge_label(axes: Axes, spot: Floats, text: str, sign: int) -> None:
    colour, _ = _STROKES[sign]
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
    axes.text(spot[0], spot[1], text, color=colour, bbox=backing, **_CENTRED, **style.SMALL)


def _draw_node(
    axes: Axes, centre: Floats, half: Floats, text: str, kind: str, is_focus: bool
) -> None:
    left, bottom = centre - half
    box = FancyBboxPatch(
        (left, bottom),
        width=2 * half[0],
        height=2 * half[1],
        boxstyle="square,pad=0"
        if kind in ("snp", "discrete")
        else "round,pad=0,rounding_size=0.12",
        facecolor=_FILLS.get(kind, _GENE_FILL),
        edgecolor=_OUTLINE,
        linewidth=2 if is_focus else 0.7,
        zorder=4,
    )
    axes.add_patch(box)
    axes.text(centre[0], centre[1], text, **_CENTRED, **style.PLAIN)


def _draw_footer(figure: Figure, kinds: list[str], signs: list[int], footnote: str) -> None:
    """Draws a legend of the kinds of node and the signs that occur, and a footnote below it."""
    handles: list[Patch | Line2D] = []
    for kind in kinds:
        name = "SNP" if kind == "snp" else kind
        handles.append(
            Patch(facecolor=_FILLS.get(kind, _GENE_FILL), edgecolor=_OUTLINE, label=name)
        )
    for sign, word in ((1, "raises"), (-1, "lowers")):
        if sign in signs:
            colour, dashes = _STROKES[sign]
            handles.append(Line2D([], [], color=colour, linestyle=dashes, label=word))
    font_size = style.FONT_SIZE - 2
    inch = 1 / figure.get_figheight()  # as a share of the figure's height
    figure.legend(
        handles=handles,
        loc="lower center",
        bbox_to_anchor=(0.5, 0.18 * inch),
        ncols=5,
        frameon=False,
        fontsize=font_size,
    )
    figure.text(0.5, 0.08 * inch, footnote, ha="center", fontsize=font_size, color="#444444")


def _canvas(points: Floats) -> tuple[Figure, Axes]:
    """Makes axes whose unit is the inch, so that text has the size the layout allowed for."""
    low = points.min(axis=0) - _MARGIN
    high = points.max(axis=0) + _MARGIN
    widening = max(_NARROWEST - (high[0] - low[0]), 0) / 2
    low -= [widening, _FOOTER_HEIGHT]
    high += [widening, 0]
    figure = style.Plot(figsize=tuple(high - low), dpi=200)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    return figure, axes
