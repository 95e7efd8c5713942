"""The figures of an nPARS result."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from causeqtl.analyses.npars.tables import FEWEST_SUMMARISED
from causeqtl.base import checks
from causeqtl.base.errors import InputError
from causeqtl.render import genome, style
from causeqtl.render.graphs import draw_network
from causeqtl.results.result import Plots, Result
from causeqtl.stats.error_rates import FWER_LEVEL, passing_level

GENES_NAMED = 8
_CLASSES = ((style.SKY, "o"), (style.ORANGE, "s"), ("#333333", "^"))


def triplet(result: Result, rank: int = 1) -> Figure:
    """Draws a triplet's values by genotype, before any transform or adjustment."""
    summary, rank = result.tables["triplet_summary"], checks.whole_number("rank", rank, 1)
    if rank not in (kept := summary["rank"].unique().tolist()):
        raise InputError(f"The result keeps the data of the triplets ranked {kept}, not {rank}.")
    row = result.tables["triplets"].iloc[rank - 1]
    gene, trait = style.label(row["gene"], row.get("symbol")), style.label(row["phenotype"])
    allele = row.get("counted_allele")
    copies = f"Copies of {style.label(allele)}" if allele else "Genotype"
    figure, (first, second, third) = style.panels(8, 2.9, 3)
    if (values := result.tables.get("triplet_data")) is None:
        _draw_summaries(first, second, third, summary[summary["rank"] == rank].dropna())
        copies += " (mean ± SD)"
    else:
        _draw_samples(first, second, third, values[values["rank"] == rank])
    for axes, name in ((first, gene), (second, trait)):
        axes.set(xticks=[0, 1, 2], xlim=(-0.5, 2.5))
        style.name_axes(axes, copies, name)
    style.name_axes(third, gene, trait)
    verdict = f"{row['structure']}, evidence {row['evidence']:.1f}"
    verdict += ", does not pass" * bool(row["p_fwer"] > FWER_LEVEL)
    figure.suptitle(f"{style.label(row['snp'])}, {gene} and {trait}: {verdict}", **style.PLAIN)
    return figure


def _draw_samples(first: Axes, second: Axes, third: Axes, values: pd.DataFrame) -> None:
    random = np.random.default_rng(0)
    for genotype, members in values.groupby("genotype"):
        colour, marker = _CLASSES[genotype]
        # As pixels, so that a vector file does not list the samples one by one.
        look: dict[str, Any] = {"s": 11, "c": colour, "marker": marker, "linewidths": 0}
        look |= {"alpha": 0.75, "rasterized": True}
        # In order of value: the order of the IDs could be read from the jitter.
        members = members.sort_values(["expression", "phenotype"])
        across = genotype + random.uniform(-0.22, 0.22, len(members))
        for axes, column in ((first, "expression"), (second, "phenotype")):
            axes.scatter(across, members[column], **look)
            if len(members) >= FEWEST_SUMMARISED:
                ends = genotype - 0.35, genotype + 0.35
                axes.hlines(members[column].mean(), *ends, color="black", linewidth=1.2)
        third.scatter(members["expression"], members["phenotype"], **look)


def _draw_summaries(first: Axes, second: Axes, third: Axes, summary: pd.DataFrame) -> None:
    turn = np.linspace(0, 2 * np.pi, 60)
    for row in summary.itertuples():
        colour, marker = _CLASSES[row.genotype]
        first.errorbar(
            row.genotype, row.expression_mean, row.expression_sd, color=colour, marker=marker
        )
        second.errorbar(
            row.genotype, row.phenotype_mean, row.phenotype_sd, color=colour, marker=marker
        )
        tilt = np.arccos(np.clip(row.correlation, -1, 1))
        third.plot(row.expression_mean, row.phenotype_mean, color=colour, marker=marker)
        third.plot(
            row.expression_mean + row.expression_sd * np.cos(turn),
            row.phenotype_mean + row.phenotype_sd * np.cos(turn + tilt),
            color=colour,
        )


def network(result: Result, network: int | str = 1) -> Figure:
    nodes, edges = result.drawn(network)
    networks = result.tables["networks"]
    own = networks if network == "consensus" else networks[networks["rank"] == network]
    failed = (
        result.run["counts"]["permutations"] and (own["triplets_passed"] < own["triplets"]).any()
    )
    figure = draw_network(nodes, edges)
    if failed:
        warning = "Built from triplets that did not all pass error control."
        figure.text(0.5, 1, warning, ha="center", va="top", color=style.VERMILION, **style.SMALL)
    return figure


def threshold(result: Result) -> float | None:
    """Gives the evidence above which a triplet passes."""
    exact = passing_level(result.tables["permutations"]["evidence"].to_numpy())
    level: float | None = result.run["counts"].get("evidence_threshold", exact)
    return level


def shuffles(result: Result) -> Figure:
    """Draws the observed evidence against that of the shuffles."""
    counts, maxima = result.tables["evidence_counts"], result.tables["permutations"]["evidence"]
    if counts.empty:
        raise InputError("This result has no permutation rounds.")
    figure, (left, right) = style.panels(8, 3, 2)
    for column, colour, dashes, word in (
        ("genes", style.BLUE, "-", "observed"),
        ("shuffled_genes", style.ORANGE, "--", "shuffled"),
    ):
        reached = counts[counts[column] > 0]
        marker = "." if len(reached) < 30 else ""
        left.plot(
            reached["evidence"],
            reached[column],
            color=colour,
            linestyle=dashes,
            marker=marker,
            label=word,
        )
    left.set_yscale("log")
    left.set_ylim(
        max(left.get_ylim()[0], 0.005), 2 * counts[["genes", "shuffled_genes"]].max(axis=None)
    )
    left.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    style.name_axes(left, "Evidence", "Genes that reach it")
    right.hist(maxima, bins=min(20, len(maxima) // 3 + 1), color=style.ORANGE)
    right.locator_params(axis="y", integer=True)
    right.axvline(counts["evidence"].max(), color=style.BLUE)
    handles = left.get_legend_handles_labels()[0]
    if (level := threshold(result)) is not None:
        handles.append(
            right.axvline(level, color="black", linestyle=":", label=f"p_fwer = {FWER_LEVEL}")
        )
    style.name_axes(right, "Highest evidence", "Permutation rounds")
    style.legend(figure, handles)
    return figure


def evidence(result: Result) -> Figure:
    """Draws the selected triplets at their SNPs."""
    triplets = result.tables["triplets"]
    figure, (axes,) = style.panels(7.5, 3)
    places, name = genome.along_genome(axes.xaxis, result.tables["chromosomes"], "snp", triplets)
    passed = triplets["p_fwer"] <= FWER_LEVEL
    rest = "does not pass" if result.run["counts"]["permutations"] else "not tested"
    for rows, fill, edge, marker, word in (
        (~passed & ~triplets["mediator"], "none", style.GREY, "o", rest),
        (passed & ~triplets["mediator"], style.BLUE, "none", "o", "passes"),
        (triplets["mediator"], style.VERMILION, "none", "D", "mediator"),
    ):
        if rows.any():
            look: dict[str, Any] = {"marker": marker, "edgecolors": edge, "linewidths": 0.5}
            axes.scatter(places[rows], triplets["evidence"][rows], 14, fill, label=word, **look)
    for row in triplets[passed].drop_duplicates("snp").head(GENES_NAMED).itertuples():
        spot, text = (
            (places[row.Index], row.evidence),
            style.label(row.gene, getattr(row, "symbol", "")),
        )
        texts = [own.xy for own in axes.texts if isinstance(own, Annotation)]
        width, height = np.ptp(axes.get_xlim()), triplets["evidence"].max()
        if all(abs(x - spot[0]) > width / 7 or abs(y - spot[1]) > height / 14 for x, y in texts):
            axes.annotate(
                text, spot, (4, 0), textcoords="offset points", va="center", **style.SMALL
            )
    level = threshold(result)
    if level is not None:
        axes.axhline(
            level, color="black", linestyle="--", linewidth=0.8, label=f"p_fwer = {FWER_LEVEL}"
        )
    axes.set_ylim(bottom=0)
    style.name_axes(axes, name, "Evidence (log Bayes factor)")
    style.legend(figure)
    return figure


def eqtls(result: Result) -> Figure:
    """Draws the selected triplets whose SNP is an eQTL of their gene."""
    snps = result.tables["triplets"].query("bf_snp_gene > 0")
    genes = snps.filter(like="gene").rename(columns=lambda name: name.removeprefix("gene_"))
    return genome.eqtl_map(result.tables["chromosomes"], snps, genes, snps.get("cis_trans"))


PLOTS: Plots = {
    "network": network,
    "triplet": triplet,
    "genome": evidence,
    "shuffles": shuffles,
    "eqtls": eqtls,
}
