"""What all figures share: colour-blind safe colours (Okabe and Ito's), and names as plain text."""

import io
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causeqtl.base.text import printable

BLUE = "#0072B2"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
SKY = "#56B4E9"
GREY = "#777777"
FONT_SIZE = 9
LONGEST_LABEL = 30  # in characters
MOST_VECTOR_POINTS = 3000  # more are drawn as pixels, to keep a vector file small
TRUETYPE = 42  # Matplotlib's own choice is Type 3
# Matplotlib would otherwise read a name between dollar signs as a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": FONT_SIZE}
SMALL: dict[str, Any] = PLAIN | {"fontsize": FONT_SIZE - 2}
THRESHOLD_LINE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 0.8}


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


def panels(width: float, height: float, count: int = 1) -> tuple[Figure, list[Axes]]:
    """Makes a figure of this size in inches, with `count` panels side by side."""
    figure = Plot(figsize=(width, height), dpi=200, layout="constrained")
    return figure, list(map(bare, figure.subplots(1, count, squeeze=False)[0]))


def bare(axes: Axes) -> Axes:
    """Removes the top and the right of a panel's frame."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=FONT_SIZE - 1)
    return axes


def name_axes(axes: Axes, x: str, y: str) -> None:
    axes.set_xlabel(x, **PLAIN)
    axes.set_ylabel(y, **PLAIN)


def point_size(point_count: int) -> int:
    """Gives the size of the points of a map, which are smaller where there are many."""
    return 20 if point_count < 300 else 6


def legend(figure: Figure, handles: list[Any] | None = None) -> None:
    handles = handles or figure.axes[0].get_legend_handles_labels()[0]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=FONT_SIZE - 1
    )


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
