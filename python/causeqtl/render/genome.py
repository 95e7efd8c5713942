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
    snp_places, snp_axis_name = along_genome(axes.xaxis, spans, "snp", snps)
    gene_places, gene_axis_name = along_genome(axes.yaxis, spans, "gene", genes)
    kind_of_pair = np.full(len(snps), "") if kinds is None else kinds.to_numpy()
    groups = [
        style.Points(kind_of_pair == "", "eQTL", style.GREY),
        style.Points(kind_of_pair == "cis", "cis", style.BLUE),
        style.Points(kind_of_pair == "trans", "trans", style.VERMILION, "^"),
    ]
    style.scatter(axes, snp_places, gene_places, groups)
    style.name_axes(axes, snp_axis_name, gene_axis_name)
    style.legend(figure)
    return figure


def along_genome(
    axis: Axis, spans: pd.DataFrame, kind: str, rows: pd.DataFrame
) -> tuple[Floats, str]:
    """Sets up an axis for rows of the kind "snp" or "gene". Returns their places and its name."""
    noun = "SNP" if kind == "snp" else "Gene"
    spans = spans[spans["kind"] == kind].set_index("chromosome")
    if spans.empty:
        return _in_order_of_name(axis, rows[kind]), f"{noun}s in order of name (no positions given)"
    if len(spans) == 1 and rows["position"].notna().all():
        unit = spans["unit"].iloc[0] if "unit" in spans else ""
        name = f"{noun} position on chromosome {style.label(spans.index[0])} ({unit_name(unit)})"
        return _on_one_chromosome(axis, spans.iloc[0], unit, rows), name
    return _by_chromosome(axis, spans, rows), f"{noun} position, by chromosome"


def position_divisor(unit: str | None) -> float:
    """Gives what positions are divided by on an axis, which shows base pairs as megabases."""
    return 1e6 if unit == "bp" else 1


def _in_order_of_name(axis: Axis, names: pd.Series) -> Floats:
    ordered = pd.Index(sorted(set(names), key=natural_order))
    axis.set_ticks([])
    return np.asarray(ordered.get_indexer(names), dtype=float)


def _on_one_chromosome(axis: Axis, span: pd.Series, unit: str, rows: pd.DataFrame) -> Floats:
    divisor = position_divisor(unit)
    margin = max(span["end"] - span["start"], 1) / 100
    _limit(axis, (span["start"] - margin) / divisor, (span["end"] + margin) / divisor)
    return np.asarray(rows["position"].to_numpy(float) / divisor)


def _by_chromosome(axis: Axis, spans: pd.DataFrame, rows: pd.DataFrame) -> Floats:
    """Lays the chromosomes end to end. Rows without a position stand in a last one, called "?"."""
    lengths = (spans["end"] - spans["start"]).reindex(sorted(spans.index, key=natural_order))
    genome_length = max(lengths.sum(), 1)
    widths = lengths + 0.01 * genome_length  # with a margin, half on either side
    offsets = widths.cumsum() - widths + 0.005 * genome_length - spans["start"]
    places: Floats = (rows["position"] + rows["chromosome"].map(offsets)).to_numpy(dtype=float)
    unplaced = np.isnan(places)
    if unplaced.any():
        places = np.where(unplaced, widths.sum() + 0.02 * genome_length, places)
        widths["?"] = 0.04 * genome_length
    _mark_chromosomes(axis, widths, genome_length)
    return places


def _mark_chromosomes(axis: Axis, widths: pd.Series, genome_length: float) -> None:
    """Draws the borders between chromosomes, and those of their names that would not touch."""
    ends = widths.cumsum()
    tick_places = []
    tick_names = []
    last_tick = -np.inf
    for name, middle in (ends - widths / 2).items():
        room_for_name = 0.013 * (len(name) + 0.3) * genome_length
        if middle - last_tick > room_for_name:
            tick_places.append(middle)
            tick_names.append(style.label(name))
            last_tick = middle
    axis.set_ticks(tick_places, tick_names, **style.SMALL)
    axis.set_ticks(ends.to_numpy(), minor=True)
    axis.set_tick_params(which="both", length=0)
    axis.grid(which="minor", color="#DDDDDD", linewidth=0.5)
    _limit(axis, 0, ends.iloc[-1])


def _limit(axis: Axis, low: float, high: float) -> None:
    axis.axes.set(**{f"{axis.axis_name}lim": (low, high)}, axisbelow=True)  # type: ignore[attr-defined]
