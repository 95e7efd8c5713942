"""Figures of the evidence for triplets."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from causeqtl import checks
from causeqtl.errors import InputError
from causeqtl.plots import style
from causeqtl.results.base import Result
from causeqtl.triplets.permutation import FWER_LEVEL, passing_level

_CLASSES = ((style.SKY, "o"), (style.ORANGE, "s"), ("#333333", "^"))


def triplet(result: Result, rank: int = 1) -> Figure:
    """The values as given, before any transform or adjustment, by genotype."""
    values, rank = result.tables["triplet_data"], checks.whole_number("rank", rank, 1)
    if rank not in (kept := values["rank"].unique().tolist()):
        raise InputError(f"The result keeps the data of the triplets ranked {kept}, not {rank}.")
    values, row = values[values["rank"] == rank], result.tables["triplets"].iloc[rank - 1]
    gene, trait = style.label(row["gene"], row.get("symbol")), style.label(row["phenotype"])
    copies = f"Copies of {style.label(row.get('counted_allele') or 'the counted allele')}"
    figure, (first, second, third) = style.panels(8, 2.9, 3)
    random = np.random.default_rng(0)
    for genotype, members in values.groupby("genotype"):
        colour, marker = _CLASSES[genotype]
        # As pixels, so that a vector file does not list the samples one by one.
        look: dict[str, Any] = {
            "s": 11,
            "c": colour,
            "marker": marker,
            "linewidths": 0,
            "alpha": 0.75,
            "rasterized": True,
        }
        across = genotype + random.uniform(-0.22, 0.22, len(members))
        for axes, column in ((first, "expression"), (second, "phenotype")):
            axes.scatter(across, members[column], **look)
            axes.hlines(
                members[column].median(),
                genotype - 0.35,
                genotype + 0.35,
                color="black",
                linewidth=1.2,
            )
        third.scatter(members["expression"], members["phenotype"], **look)
    for axes, name in ((first, gene), (second, trait)):
        axes.set(xticks=[0, 1, 2], xlim=(-0.5, 2.5))
        style.name_axes(axes, copies, name)
    style.name_axes(third, gene, trait)
    verdict = f"{row['structure']}, evidence {row['evidence']:.1f}"
    figure.suptitle(f"{style.label(row['snp'])}, {gene} and {trait}: {verdict}", **style.PLAIN)
    return figure


def shuffles(result: Result) -> Figure:
    """Observed against shuffled evidence."""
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
    left.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    style.name_axes(left, "Evidence", "Genes that reach it")
    right.hist(maxima, bins=min(20, len(maxima) // 3 + 1), color=style.ORANGE)
    right.locator_params(axis="y", integer=True)
    right.axvline(counts["evidence"].max(), color=style.BLUE)
    handles = left.get_legend_handles_labels()[0]
    if (level := passing_level(maxima.to_numpy())) is not None:
        handles.append(
            right.axvline(level, color="black", linestyle=":", label=f"p_fwer = {FWER_LEVEL}")
        )
    style.name_axes(right, "Highest evidence", "Permutation rounds")
    style.legend(figure, handles)
    return figure
