"""Figures along the genome. `spans` is a result's table `chromosomes`."""

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.base.text import natural_order
from causeqtl.data.positions import unit_name
from causeqtl.render import style


def eqtl_map(
    spans: pd.DataFrame, snps: pd.DataFrame, genes: pd.DataFrame, kinds: pd.Series | None
) -> Figure:
    """Draws each gene's place against its SNP's: cis pairs on the diagonal, hotspots as columns."""
    if snps.empty:
        raise InputError("This result has no eQTL.")
    figure, (axes,) = style.panels(6, 6)
    x, x_name = along_genome(axes.xaxis, spans, "snp", snps)
    y, y_name = along_genome(axes.yaxis, spans, "gene", genes)
    marks = np.full(len(x), "") if kinds is None else kinds.to_numpy()
    for kind, colour, marker in (
        ("", style.GREY, "o"),
        ("cis", style.BLUE, "o"),
        ("trans", style.VERMILION, "^"),
    ):
        if (rows := marks == kind).any():
            size = 20 if len(x) < 300 else 6
            axes.scatter(
                x[rows],
                y[rows],
                size,
                colour,
                marker=marker,
                label=kind or "eQTL",
                linewidths=0,
                rasterized=len(x) > 3000,
            )
    style.name_axes(axes, x_name, y_name)
    style.legend(figure)
    return figure


def along_genome(
    axis: Axis, spans: pd.DataFrame, kind: str, rows: pd.DataFrame
) -> tuple[Floats, str]:
    """Sets up the axis. Returns the rows' places on it, and its name."""
    noun = "SNP" if kind == "snp" else "Gene"
    spans = spans.query("kind == @kind").set_index("chromosome")
    if spans.empty:
        order = pd.Index(sorted(set(rows[kind]), key=natural_order))
        axis.set_ticks([])
        return order.get_indexer(rows[kind]).astype(
            float
        ), f"{noun}s in order of name (no positions given)"
    if len(spans) == 1 and rows["position"].notna().all():
        unit, (low, high) = (
            spans.get("unit", pd.Series([""])).iloc[0],
            spans[["start", "end"]].iloc[0],
        )
        divisor, margin = 1e6 if unit == "bp" else 1, max(high - low, 1) / 100
        _limit(axis, (low - margin) / divisor, (high + margin) / divisor)
        name = f"{noun} position on chromosome {style.label(spans.index[0])} ({unit_name(unit)})"
        return rows["position"].to_numpy(float) / divisor, name
    lengths = (spans["end"] - spans["start"]).reindex(sorted(spans.index, key=natural_order))
    total = max(lengths.sum(), 1)
    lengths += 0.01 * total
    offsets = lengths.cumsum() - lengths + 0.005 * total - spans["start"]
    places = (rows["position"] + rows["chromosome"].map(offsets)).to_numpy(dtype=float)
    if (unplaced := np.isnan(places)).any():
        places = np.where(unplaced, lengths.sum() + 0.02 * total, places)
        lengths["?"] = 0.04 * total
    ends = lengths.cumsum()
    named, last = [], -np.inf
    for name, middle in (ends - lengths / 2).items():  # names that would touch are left out
        if middle - last > 0.013 * (len(name) + 0.3) * total:
            named.append((middle, style.label(name)))
            last = middle
    axis.set_ticks(
        [middle for middle, _ in named],
        [name for _, name in named],
        **style.SMALL,
    )
    axis.set_ticks(ends.to_numpy(), minor=True)
    axis.set_tick_params(which="both", length=0)
    axis.grid(which="minor", color="#DDDDDD", linewidth=0.5)
    _limit(axis, 0, ends.iloc[-1])
    return places, f"{noun} position, by chromosome"


def _limit(axis: Axis, low: float, high: float) -> None:
    axis.axes.set(**{f"{axis.axis_name}lim": (low, high)}, axisbelow=True)  # type: ignore[attr-defined]
