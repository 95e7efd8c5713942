"""The figures of an nPARS result."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from causeqtl.base import checks
from causeqtl.base.errors import InputError
from causeqtl.render import genome, style
from causeqtl.render.by_gene import draw_classes, genotype_axis_name
from causeqtl.render.graphs import draw_network
from causeqtl.render.naming import Name, name_points
from causeqtl.results.result import Plots, Result
from causeqtl.stats.error_rates import FWER_LEVEL, passing_level

GENES_NAMED = 8  # the most genes that the plot along the genome names


def triplet(result: Result, rank: int = 1) -> Figure:
    """Draws a triplet's values by genotype, before any transform or adjustment."""
    summary = result.tables["triplet_summary"]
    rank = checks.whole_number("rank", rank, 1)
    kept = summary["rank"].unique().tolist()
    if rank not in kept:
        raise InputError(f"The result keeps the data of the triplets ranked {kept}, not {rank}.")
    row = result.tables["triplets"].iloc[rank - 1]
    gene = style.label(row["gene"], row.get("symbol"))
    trait = style.label(row["phenotype"])
    genotype_name = genotype_axis_name(row.get("counted_allele"))
    values = result.tables.get("triplet_data")
    if values is not None:
        values = values[values["rank"] == rank]
    figure = draw_classes(summary[summary["rank"] == rank], values, genotype_name, gene, trait)
    verdict = f"{row['structure']}, evidence {row['evidence']:.1f}"
    if row["p_fwer"] > FWER_LEVEL:
        verdict += ", does not pass"
    figure.suptitle(f"{style.label(row['snp'])}, {gene} and {trait}: {verdict}", **style.PLAIN)
    return figure


def network(result: Result, network: int | str = 1) -> Figure:
    """Draws the network of this rank, or the "consensus", with a warning if a triplet failed."""
    nodes, edges = result.drawn(network)
    figure = draw_network(nodes, edges)
    networks = result.tables["networks"]
    shown = networks if network == "consensus" else networks[networks["rank"] == network]
    if (
        result.run["counts"]["permutations"]
        and (shown["triplets_passed"] < shown["triplets"]).any()
    ):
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
    counts = result.tables["evidence_counts"]
    if counts.empty:
        raise InputError("This result has no permutation rounds.")
    figure, (left, right) = style.panels(8, 3, 2)
    _draw_gene_counts(left, counts)
    handles = left.get_legend_handles_labels()[0]

    maxima = result.tables["permutations"]["evidence"]
    right.hist(maxima, bins=min(20, len(maxima) // 3 + 1), color=style.ORANGE)
    right.locator_params(axis="y", integer=True)
    right.axvline(counts["evidence"].max(), color=style.BLUE)
    level = threshold(result)
    if level is not None:
        line = right.axvline(level, color="black", linestyle=":", label=f"p_fwer = {FWER_LEVEL}")
        handles.append(line)
    style.name_axes(right, "Highest evidence", "Permutation rounds")
    style.legend(figure, handles)
    return figure


def _draw_gene_counts(axes: Axes, counts: pd.DataFrame) -> None:
    """Draws how many genes reach each level of evidence, as observed and when shuffled."""
    for column, colour, dashes, name in (
        ("genes", style.BLUE, "-", "observed"),
        ("shuffled_genes", style.ORANGE, "--", "shuffled"),
    ):
        reached = counts[counts[column] > 0]
        axes.plot(
            reached["evidence"],
            reached[column],
            color=colour,
            linestyle=dashes,
            marker="." if len(reached) < 30 else "",
            label=name,
        )
    axes.set_yscale("log")
    highest_count = counts[["genes", "shuffled_genes"]].max(axis=None)
    axes.set_ylim(max(axes.get_ylim()[0], 0.005), 2 * highest_count)
    axes.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    style.name_axes(axes, "Evidence", "Genes that reach it")


def evidence(result: Result) -> Figure:
    """Draws the selected triplets at their SNPs."""
    triplets = result.tables["triplets"]
    figure, (axes,) = style.panels(7.5, 3)
    spans = result.tables["chromosomes"]
    places, axis_name = genome.along_genome(axes.xaxis, spans, "snp", triplets)
    heights = triplets["evidence"].to_numpy()
    passed = (triplets["p_fwer"] <= FWER_LEVEL).to_numpy()
    is_mediator = triplets["mediator"].to_numpy()
    name_of_others = "does not pass" if result.run["counts"]["permutations"] else "not tested"
    groups = [
        style.Points(~passed & ~is_mediator, name_of_others, style.GREY, is_hollow=True),
        style.Points(passed & ~is_mediator, "passes", style.BLUE),
        style.Points(is_mediator, "mediator", style.VERMILION, "D"),
    ]
    style.scatter(axes, places, heights, groups)
    level = threshold(result)
    if level is not None:
        axes.axhline(level, label=f"p_fwer = {FWER_LEVEL}", **style.THRESHOLD_LINE)
    axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
    style.name_axes(axes, axis_name, "Evidence (log Bayes factor)")
    style.legend(figure)
    best_of_each_snp = triplets[passed].drop_duplicates("snp").head(GENES_NAMED)
    names = [
        Name(style.gene_label(row), places[row.Index], row.evidence)
        for row in best_of_each_snp.itertuples()
    ]
    name_points(axes, names, np.c_[places, heights], [] if level is None else [level])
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
