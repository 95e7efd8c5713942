"""The result of `network`."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
import pandas as pd

from causeqtl.analyses.network.methods import describe_methods
from causeqtl.analyses.network.settings import PROBABLE
from causeqtl.analyses.network.variables import strongest_first
from causeqtl.base.errors import InputError, counted
from causeqtl.results.parts import OVERVIEW, Card, Findings, Illustration, Methods, TableSpec
from causeqtl.results.result import DROPPED, Plots, Result
from causeqtl.results.wording.cards import interval
from causeqtl.results.wording.genes import chance, gene_name
from causeqtl.results.wording.loci import location

HUBS_SHOWN, HUBS_DRAWN, TARGETS_LISTED = 5, 3, 8
FAIR_AGREEMENT = 0.5


class NetworkResult(Result):
    """This result holds a SNP-gene regulatory network; docs/outputs.md describes each column."""

    analysis = "network"
    table_specs: ClassVar[dict[str, TableSpec]] = {
        "edges": TableSpec(
            "Where directed is false, the data do not say which gene regulates which.",
            "gain",
            leading="source target source_symbol target_symbol kind probability directed weight",
        ),
        "candidates": TableSpec(),
        "dropped": DROPPED,
        "nodes": TableSpec(),
        "chromosomes": TableSpec(),
    }

    @property
    def candidates(self) -> pd.DataFrame:
        """Lists every `source` and `target` gene with a `probability` above 0.01."""
        if "candidates" not in self.tables:
            raise InputError("Only method='posterior' gives probabilities.")
        return self.tables["candidates"]

    @property
    def agreement(self) -> str:
        """Says how far independent chains found the same edges, or nothing without chains."""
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

    def hubs(self) -> pd.Series:
        """Counts each gene's targets by directed edges, and gives those with the most."""
        edges = self.edges.query("kind == 'gene' and directed")
        targets = edges["source"].value_counts().sort_index()
        return targets[targets > 1].sort_values(ascending=False, kind="stable").head(HUBS_SHOWN)

    def findings(self) -> Findings:
        edges = self.edges.query("kind == 'gene'")
        sentences = [
            f"Among {counted(self.run['counts']['genes'], 'gene')}, the network has "
            f"{counted(len(edges), 'edge')} between genes, and "
            f"{counted(len(self.edges) - len(edges), 'eQTL')}.",
            f"The data direct {edges['directed'].sum():,} of those edges." * bool(len(edges)),
            f"Each has a probability of at least {PROBABLE}."
            * ("probability" in edges and len(self.edges) > 0),
            "These genes have the most targets." * bool(len(self.hubs())),
        ]
        return Findings(sentences, [self._card(*hub) for hub in enumerate(self.hubs().index, 1)])

    def _card(self, number: int, gene: str) -> Card:
        nodes = self.nodes.assign(gene=self.nodes["node"], snp=self.nodes["node"]).set_index("node")

        def name(node: str) -> str:
            row = next(nodes.loc[[node]].itertuples())
            return location(row, self.unit) if row.kind == "snp" else gene_name(row)

        edges = self.edges.query("directed")
        targets, sources = (edges[edges[end] == gene] for end in ("source", "target"))
        targets = strongest_first(targets)
        rows = [["Target", "Change per unit", "Probability"][: 2 + ("probability" in edges)]]
        for edge in targets.head(TARGETS_LISTED).itertuples():
            margin = 1.96 * getattr(edge, "standard_error", np.nan)
            size = interval(edge.weight, edge.weight - margin, edge.weight + margin)
            size = f"{edge.weight:.3g}" if np.isnan(margin) else size
            rows.append(
                [name(edge.target), size, chance(getattr(edge, "probability", 0))][: len(rows[0])]
            )
        facts = {
            heading: ", ".join(map(name, own["source"])) or "None found."
            for heading, own in (
                ("Its eQTLs", sources.query("kind == 'eqtl'")),
                ("Its regulators", sources.query("kind == 'gene'")),
            )
        }
        sentences = [f"It is placed upstream of {counted(len(targets), 'gene')}."]
        if (sources["kind"] == "eqtl").any():
            return Card(f"hub{number}", name(gene), "found", sentences, facts, rows)
        sentences.append("No eQTL supports that, so it may only be the best marker of their cause.")
        return Card(f"hub{number}", name(gene), "undecided", sentences, facts, rows)

    def checks(self) -> dict[str, list[str]]:
        counts = self.run["counts"]
        own = {
            "Agreement of chains": self.agreement,
            "Hidden factors": f"Removed {counted(counts['factors'], 'factor')}."
            * bool(counts["factors"]),
            "Convergence": unconverged_warning(counts["unconverged_fits"])
            * bool(counts["unconverged_fits"]),
        }
        return super().checks() | {heading: [text] for heading, text in own.items() if text}

    def illustrations(self) -> Iterator[Illustration]:
        from causeqtl.analyses.network.figures import MOST_NODES

        if len(self.nodes) <= MOST_NODES:
            yield Illustration("The network.", "network", place=OVERVIEW)
        else:
            for number, gene in enumerate(self.hubs().index[:HUBS_DRAWN], 1):
                options = {"gene": gene, "max_nodes": 12}
                yield Illustration("Its neighbours.", "neighbourhood", options, f"hub{number}")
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
                symbols = self.nodes.set_index("node").get("symbol", {})
                hubs = ", ".join(f"{symbols.get(n) or n} ({count})" for n, count in targets.items())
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
