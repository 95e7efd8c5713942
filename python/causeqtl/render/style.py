"""What all figures share: colour-blind safe colours (Okabe and Ito's), and names as plain text."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.errors import InputError
from causeqtl.base.text import printable

BLUE = "#0072B2"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
SKY = "#56B4E9"
GREY = "#777777"
PALE = "#ECECEC"
FONT_SIZE = 9
POINTS_PER_INCH = 72
DOTS_PER_INCH = 300  # as journals ask
LONGEST_LABEL = 30  # in characters
MOST_VECTOR_POINTS = 3000  # more are drawn as pixels, to keep a vector file small
TRUETYPE = 42  # Matplotlib's own choice is Type 3
# Matplotlib would otherwise read a name between dollar signs as a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": FONT_SIZE}
SMALL: dict[str, Any] = PLAIN | {"fontsize": FONT_SIZE - 2}
THRESHOLD_LINE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 0.8}
# A figure of stacked panels has these sizes, in inches.
_STACK_WIDTH = 7.5
_LEFT_MARGIN = 0.8
_TOP_MARGIN = 0.35
_BOTTOM_MARGIN = 0.5
_PANEL_GAP = 0.22


class Plot(Figure):
    """A Plot is a Figure that Jupyter shows without pyplot, and whose fonts journals accept."""

    def savefig(self, fname: Any, **options: Any) -> None:
        # PdfPages embeds its fonts later, so it must keep the user's kind throughout.
        is_pdf_pages = hasattr(fname, "get_pagecount")
        with rc_context(
            {} if is_pdf_pages else {"pdf.fonttype": TRUETYPE, "ps.fonttype": TRUETYPE}
        ):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def save(figure: Figure, path: Path) -> None:
    """Writes a figure in the format that the file's suffix names."""
    try:
        figure.savefig(path.expanduser(), dpi=DOTS_PER_INCH)
    except ValueError as error:  # the suffix names no known format
        raise InputError(str(error)) from None


def panels(width: float, height: float, count: int = 1) -> tuple[Figure, list[Axes]]:
    """Makes a figure of this size in inches, with `count` panels side by side."""
    figure = Plot(figsize=(width, height), dpi=200, layout="constrained")
    return figure, list(map(bare, figure.subplots(1, count, squeeze=False)[0]))


def stacked(
    heights: Sequence[float], right_margin: float, title: str, apart: Sequence[int] = ()
) -> tuple[Figure, list[Axes]]:
    """Makes panels of these heights in inches, one below the other, on one horizontal axis.

    Those numbered in `apart` start an axis of their own. A report has dozens of such figures, so
    their margins are fixed: fitting them to the text would take as long as all else.
    """
    gaps = [_BOTTOM_MARGIN if number in apart else _PANEL_GAP for number in range(1, len(heights))]
    height = _TOP_MARGIN + sum(heights) + sum(gaps) + _BOTTOM_MARGIN
    figure = Plot(figsize=(_STACK_WIDTH, height), dpi=200)
    figure.suptitle(title, y=1 - 0.08 / height, **PLAIN)
    left = _LEFT_MARGIN / _STACK_WIDTH
    width = stacked_width(right_margin) / _STACK_WIDTH
    top = height - _TOP_MARGIN
    stack: list[Axes] = []
    for number, (panel_height, gap) in enumerate(zip(heights, [*gaps, 0], strict=True)):
        shared = stack[-1] if stack and number not in apart else None
        box = (left, (top - panel_height) / height, width, panel_height / height)
        stack.append(bare(figure.add_axes(box, sharex=shared)))
        stack[-1].locator_params(axis="y", nbins=4)
        stack[-1].ticklabel_format(useOffset=False, style="plain")
        if shared is not None:
            shared.tick_params(labelbottom=False)
        top -= panel_height + gap
    return figure, stack


def stacked_width(right_margin: float) -> float:
    """Gives the width of the panels of `stacked`, in inches."""
    return _STACK_WIDTH - _LEFT_MARGIN - right_margin


def fix_layout(axes: Axes) -> None:
    """Gives a figure's panels their final places, so that text can be fitted into them."""
    figure: Any = axes.figure
    if (engine := figure.get_layout_engine()) is not None:
        engine.execute(figure)
        figure.set_layout_engine(None)


def text_width(text: str, font_size: float) -> float:
    """Gives the width of a text's longest line in inches, with a little to spare."""
    font = FontProperties(size=font_size)
    widths = [
        text_to_path.get_text_width_height_descent(line, font, False)[0]
        for line in text.splitlines()
    ]
    return float(1.03 * max(widths, default=0) / POINTS_PER_INCH)


def bare(axes: Axes) -> Axes:
    """Removes the top and the right of a panel's frame."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=FONT_SIZE - 1)
    return axes


def name_axes(axes: Axes, x: str, y: str) -> None:
    axes.set_xlabel(x, **PLAIN)
    axes.set_ylabel(y, **PLAIN)


class Points(NamedTuple):
    """Some of a panel's points have one look, and one name in the legend."""

    rows: Mask
    name: str
    colour: str
    marker: str = "o"
    is_hollow: bool = False


def scatter(axes: Axes, x: Floats, y: Floats, groups: Iterable[Points]) -> None:
    """Draws the groups that have any points. Those are smaller where there are many."""
    for group in groups:
        if group.rows.any():
            axes.scatter(
                x[group.rows],
                y[group.rows],
                s=16 if len(x) < 300 else 6,
                marker=group.marker,
                facecolors="none" if group.is_hollow else group.colour,
                edgecolors=group.colour,
                linewidths=0.5 if group.is_hollow else 0,
                label=group.name,
                rasterized=len(x) > MOST_VECTOR_POINTS,
            )


def legend(figure: Figure, handles: list[Any] | None = None) -> None:
    handles = handles or figure.axes[0].get_legend_handles_labels()[0]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=FONT_SIZE - 1
    )


def side_legend(axes: Axes, handles: list[Any] | None = None) -> None:
    """Puts a legend to the right of a panel."""
    handles = handles or axes.get_legend_handles_labels()[0]
    box = axes.legend(
        handles=handles,
        frameon=False,
        fontsize=SMALL["fontsize"],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        borderpad=0,
    )
    for text in box.get_texts():
        text.set_parse_math(False)


def label(name: str, symbol: object = "") -> str:
    """Gives the symbol, or else the name, on one line, and without its middle if it is long."""
    text = printable(" ".join(str(symbol or name).split()))
    half = LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"


def gene_label(row: Any) -> str:
    """Labels the gene of a table's row, by its symbol if the table has one."""
    return label(row.gene, getattr(row, "symbol", ""))


def node_labels(nodes: pd.DataFrame) -> list[str]:
    """Labels nodes by their symbols, where those are known.

    A second line has the ID where two genes share a symbol, and the place of a SNP.
    """
    names = nodes["node"]
    symbols = nodes.get("symbol", names)
    symbol_is_shared = symbols.duplicated(keep=False) & (symbols != "")
    second_lines = names.where(symbol_is_shared, nodes.get("place", ""))
    labels = []
    for name, symbol, second_line in zip(names, symbols, second_lines, strict=True):
        text = label(name, symbol)
        if second_line:
            text += "\n" + label(second_line)
        labels.append(text)
    return labels
