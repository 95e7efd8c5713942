"""The figures of an nPARS result."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from causeqtl.base import checks
from causeqtl.base.errors import InputError
from causeqtl.render import genome, style
from causeqtl.render.by_gene import draw_classes
from causeqtl.render.graphs import draw_network
from causeqtl.results.result import Plots, Result
from causeqtl.stats.error_rates import FWER_LEVEL, passing_level

GENES_NAMED = 8


def triplet(result: Result, rank: int = 1) -> Figure:
    """Draws a triplet's values by genotype, before any transform or adjustment."""
    summary, rank = result.tables["triplet_summary"], checks.whole_number("rank", rank, 1)
    if rank not in (kept := summary["rank"].unique().tolist()):
        raise InputError(f"The result keeps the data of the triplets ranked {kept}, not {rank}.")
    row = result.tables["triplets"].iloc[rank - 1]
    gene, trait = style.label(row["gene"], row.get("symbol")), style.label(row["phenotype"])
    allele = row.get("counted_allele")
    copies = f"Copies of {style.label(allele)}" if allele else "Genotype"
    values = result.tables.get("triplet_data")
    values = None if values is None else values[values["rank"] == rank]
    figure = draw_classes(summary[summary["rank"] == rank], values, copies, gene, trait)
    verdict = f"{row['structure']}, evidence {row['evidence']:.1f}"
    verdict += ", does not pass" * bool(row["p_fwer"] > FWER_LEVEL)
    figure.suptitle(f"{style.label(row['snp'])}, {gene} and {trait}: {verdict}", **style.PLAIN)
    return figure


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
