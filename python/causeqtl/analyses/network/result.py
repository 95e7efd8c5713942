"""The result of `network`."""

from collections.abc import Iterator
from typing import ClassVar

import pandas as pd

from causeqtl.analyses.network.methods import describe_methods
from causeqtl.base.errors import InputError, counted
from causeqtl.results.result import DROPPED, Illustration, Methods, Plots, Result, TableSpec

HUBS_SHOWN = 5
FAIR_AGREEMENT = 0.5


class NetworkResult(Result):
    """A SNP-gene regulatory network; docs/outputs.md describes each column."""

    analysis = "network"
    table_specs: ClassVar[dict[str, TableSpec]] = {
        "edges": TableSpec(
            "Where directed is false, the data do not say which gene regulates which.", "gain"
        ),
        "candidates": TableSpec(),
        "dropped": DROPPED,
        "nodes": TableSpec(),
        "chromosomes": TableSpec(),
    }

    @property
    def candidates(self) -> pd.DataFrame:
        """Every `source` and `target` gene with a `probability` above 0.01."""
        if "candidates" not in self.tables:
            raise InputError("Only method='posterior' gives probabilities.")
        return self.tables["candidates"]

    @property
    def agreement(self) -> str:
        """How far independent chains found the same edges, as a sentence. Empty without chains."""
        counts = self.run["counts"]
        if not (either := counts.get("edges_of_either_half")):
            return ""
        share: float = counts["edges_of_both_halves"] / either
        return (
            f"Two halves of the {counts['chains']} chains agree on {share:.0%} of the "
            f"{counted(either, 'gene edge')} that either reports."
            + " Use more chains."
            * (share < FAIR_AGREEMENT)
        )

    @property
    def title(self) -> str:
        return "Regulatory network"

    @property
    def plots(self) -> Plots:
        from causeqtl.analyses.network.figures import PLOTS

        return PLOTS

    def illustrations(self) -> Iterator[Illustration]:
        from causeqtl.analyses.network.figures import MOST_NODES

        whole = len(self.nodes) <= MOST_NODES
        caption = "The network." if whole else "Around the gene with the most edges."
        yield Illustration(caption, "network")
        if (self.edges["kind"] == "eqtl").any():
            yield Illustration("The eQTLs. A column of points is a hotspot.", "eqtls")

    def methods(self) -> Methods:
        return describe_methods(self.run)

    def summary(self) -> str:
        counts, edges = self.run["counts"], self.edges
        by_kind = {kind: edges[edges["kind"] == kind] for kind in ("gene", "eqtl")}
        lines = [
            f"Regulatory network by {self.run['settings']['method']}: "
            f"{counted(len(by_kind['gene']), 'gene → gene edge')} and "
            f"{counted(len(by_kind['eqtl']), 'eQTL')}."
        ]
        if undirected := (~edges["directed"]).sum():
            lines.append(f"The data cannot direct {undirected:,} of the gene edges.")
        lines += [self.agreement] * bool(self.agreement)
        for kind, noun in (("gene", "Genes"), ("eqtl", "SNPs")):
            targets = by_kind[kind].query("directed")["source"].value_counts().head(HUBS_SHOWN)
            if (targets > 1).any():
                hubs = ", ".join(f"{name} ({count})" for name, count in targets.items())
                lines.append(f"{noun} with the most targets: {hubs}")
        if counts["unconverged_fits"]:
            lines.append(unconverged_warning(counts["unconverged_fits"]))
        lines += [
            "",
            f"Fitted {counted(counts['genes'], 'gene')} and {counted(counts['snps'], 'SNP')} on "
            f"{counts['samples']:,} samples.",
        ]
        if counts.get("ranked"):
            lines.append("Expression was rank-normalised.")
        if counts["factors"]:
            lines.append(f"Removed {counted(counts['factors'], 'hidden factor')}.")
        if counts["imputed_genotypes"] or counts["imputed_expression"]:
            lines.append(
                f"Imputed by the mean: {counted(counts['imputed_genotypes'], 'genotype')} and "
                f"{counted(counts['imputed_expression'], 'expression value')}."
            )
        if counts["eqtls_usable"] < counts["eqtls_given"]:
            lines.append(
                f"Used {counts['eqtls_usable']:,} of the {counts['eqtls_given']:,} eQTLs given; "
                "the others have a SNP or gene that was dropped or not chosen."
            )
        if lacking := counts["genes_without_candidates"]:
            lines.append(f"No position, or no SNP in the cis window: {counted(lacking, 'gene')}.")
        return "\n".join(lines + self.account_lines())


def unconverged_warning(fits: int) -> str:
    return (
        f"{counted(fits, 'fit')} did not converge, so some edges may be wrong. Nearly identical "
        "genes are the usual cause."
    )
