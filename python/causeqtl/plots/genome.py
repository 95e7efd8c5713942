"""Figures along the genome."""

import re

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from causeqtl.arrays import Floats
from causeqtl.errors import InputError
from causeqtl.plots import style
from causeqtl.results.base import Result
from causeqtl.triplets.permutation import FWER_LEVEL, passing_level


def evidence(result: Result) -> Figure:
    """The selected triplets at their SNPs."""
    triplets = result.tables["triplets"]
    figure, (axes,) = style.panels(7.5, 3)
    places, name = _along(axes.xaxis, result, "snp", triplets)
    for rows, colour, marker, word in (
        (~triplets["mediator"], style.BLUE, "o", "selected triplet"),
        (triplets["mediator"], style.VERMILION, "D", "mediator"),
    ):
        if rows.any():
            axes.scatter(
                places[rows],
                triplets["evidence"][rows],
                14,
                colour,
                marker=marker,
                label=word,
                linewidths=0,
                alpha=0.8,
            )
    level = passing_level(result.tables["permutations"]["evidence"].to_numpy())
    if level is not None:
        axes.axhline(
            level, color="black", linestyle="--", linewidth=0.8, label=f"p_fwer = {FWER_LEVEL}"
        )
    axes.set_ylim(bottom=0)
    style.name_axes(axes, name, "Evidence (log Bayes factor)")
    style.legend(figure)
    return figure


def eqtl_map(result: Result) -> Figure:
    """Each gene's place against its SNP's: cis pairs on the diagonal, hotspots as columns."""
    if result.analysis == "npars":
        genes = snps = result.tables["triplets"].query("bf_snp_gene > 0")
        genes = genes.filter(like="gene").rename(columns=lambda name: name.removeprefix("gene_"))
        kinds = snps.get("cis_trans")
    else:
        eqtls, nodes = result.edges.query("kind == 'eqtl'"), result.nodes.set_index("node")
        snps, genes = (
            nodes.loc[eqtls[end]].rename_axis(role).reset_index()
            for end, role in (("source", "snp"), ("target", "gene"))
        )
        kinds = eqtls.get("cis_trans")
    if snps.empty:
        raise InputError("This result has no eQTL.")
    figure, (axes,) = style.panels(6, 6)
    x, x_name = _along(axes.xaxis, result, "snp", snps)
    y, y_name = _along(axes.yaxis, result, "gene", genes)
    kinds = np.full(len(x), "") if kinds is None else kinds.to_numpy()
    for kind, colour, marker in (
        ("", style.GREY, "o"),
        ("cis", style.BLUE, "o"),
        ("trans", style.VERMILION, "^"),
    ):
        if (rows := kinds == kind).any():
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


def _natural(name: str) -> list[tuple[bool, int, str]]:
    return [
        (not part.isdecimal(), int(part) if part.isdecimal() else 0, part)
        for part in re.findall(r"\d+|\D+", name)
    ]


def _along(axis: Axis, result: Result, kind: str, rows: pd.DataFrame) -> tuple[Floats, str]:
    """Sets up the axis. Returns the rows' places on it, and its name."""
    noun = "SNP" if kind == "snp" else "Gene"
    spans = result.tables["chromosomes"].query("kind == @kind").set_index("chromosome")
    if spans.empty:
        order = pd.Index(sorted(set(rows[kind]), key=_natural))
        axis.set_ticks([])
        return order.get_indexer(rows[kind]).astype(
            float
        ), f"{noun}s in order of name (no positions given)"
    lengths = (spans["end"] - spans["start"]).reindex(sorted(spans.index, key=_natural))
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
    axis.axes.set(**{f"{axis.axis_name}lim": (0, ends.iloc[-1])}, axisbelow=True)  # type: ignore[attr-defined]
    return places, f"{noun} position, by chromosome"
