"""What all figures share: colour-blind safe colours (Okabe and Ito's), and names as plain text."""

import io
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causeqtl.base.text import printable

BLUE, ORANGE, VERMILION, SKY, GREY = (
    "#0072B2",
    "#E69F00",
    "#D55E00",
    "#56B4E9",
    "#777777",
)
FONT_SIZE = 9
LONGEST_LABEL = 30
TRUETYPE = 42  # Matplotlib's own choice is Type 3
# Matplotlib would otherwise read a name between dollar signs as a formula.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False, "fontsize": FONT_SIZE}
SMALL: dict[str, Any] = PLAIN | {"fontsize": FONT_SIZE - 2}


class Plot(Figure):
    """A Plot is a Figure that Jupyter shows without pyplot, and whose fonts journals accept."""

    def savefig(self, fname: Any, **options: Any) -> None:
        # PdfPages embeds its fonts later, so it must keep the user's kind throughout.
        is_whole = not hasattr(fname, "get_pagecount")
        with rc_context({"pdf.fonttype": TRUETYPE, "ps.fonttype": TRUETYPE} if is_whole else {}):
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=110)
        return image.getvalue()


def panels(width: float, height: float, count: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Plot(figsize=(width, height), dpi=200, layout="constrained")
    return figure, list(map(bare, figure.subplots(1, count, squeeze=False)[0]))


def bare(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=FONT_SIZE - 1)
    return axes


def name_axes(axes: Axes, x: str, y: str) -> None:
    axes.set_xlabel(x, **PLAIN)
    axes.set_ylabel(y, **PLAIN)


def legend(figure: Figure, handles: list[Any] | None = None) -> None:
    handles = handles or figure.axes[0].get_legend_handles_labels()[0]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=FONT_SIZE - 1
    )


def label(name: str, symbol: object = "") -> str:
    text = printable(" ".join(str(symbol or name).split()))
    half = LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"


def node_labels(nodes: pd.DataFrame) -> list[str]:
    """Symbols where known; with the ID too where two genes share one, and a SNP's place."""
    names, symbols = nodes["node"], nodes.get("symbol", nodes["node"])
    shared = symbols.duplicated(keep=False) & (symbols != "")
    below = names.where(shared, nodes.get("place", ""))
    return [
        "\n".join([label(name, symbol), *[label(more)] * bool(more)])
        for name, symbol, more in zip(names, symbols, below, strict=True)
    ]
