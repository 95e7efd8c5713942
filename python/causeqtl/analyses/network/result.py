"""The result of `network`."""

from collections.abc import Callable, Iterator
from typing import ClassVar

import numpy as np
import pandas as pd

from causeqtl.analyses.network.methods import describe_methods
from causeqtl.analyses.network.settings import PROBABLE
from causeqtl.analyses.network.variables import strongest_first
from causeqtl.base.constants import NORMAL_QUANTILE
from causeqtl.base.errors import InputError, counted
from causeqtl.results.parts import OVERVIEW, Card, Findings, Illustration, Methods, TableSpec
from causeqtl.results.result import DROPPED, Plots, Result
from causeqtl.results.wording.cards import interval
from causeqtl.results.wording.genes import chance, gene_name
from causeqtl.results.wording.loci import location

HUBS_SHOWN = 5
HUBS_DRAWN = 3
TARGETS_LISTED = 8
FAIR_AGREEMENT = 0.5  # if the two halves of the chains share fewer edges, more chains are advised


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
        reported = counts.get("edges_of_either_half")
        if not reported:
            return ""
        share = counts["edges_of_both_halves"] / reported
        advice = " Use more chains." if share < FAIR_AGREEMENT else ""
        return (
            f"Two halves of the {counts['chains']} chains agree on {share:.0%} of the "
            f"{counted(reported, 'gene edge')} that either reports.{advice}"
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

    def _module_sizes(self) -> pd.Series:
        """Counts the targets of each unknown regulator, from the largest module down."""
        regulators = self.nodes.loc[self.nodes["kind"] == "unknown", "node"]
        return self.edges["source"].value_counts().reindex(regulators)

    def findings(self) -> Findings:
        gene_edges = self.edges.query("kind == 'gene'")
        eqtls = self.edges.query("kind == 'eqtl'")
        modules = self._module_sizes()
        hubs = self.hubs().index
        sentences = [
            f"Among {counted(self.run['counts']['genes'], 'gene')}, the network has "
            f"{counted(len(gene_edges), 'edge')} between genes, and "
            f"{counted(len(eqtls), 'eQTL')}."
        ]
        if len(gene_edges):
            sentences.append(f"The data direct {gene_edges['directed'].sum():,} of those edges.")
        if "probability" in self.edges and len(self.edges):
            sentences.append(f"Each has a probability of at least {PROBABLE}.")
        if len(modules):
            sentences.append(_modules_in_words(modules))
        if len(hubs):
            sentences.append("These genes have the most targets.")
        regulators = [*hubs, *modules.index[:HUBS_SHOWN]]
        cards = [self._card(number, node) for number, node in enumerate(regulators, 1)]
        return Findings(sentences, cards)

    def _card(self, number: int, gene: str) -> Card:
        """Presents one hub or unknown regulator, with its targets, its eQTLs and its regulators."""
        nodes = self.nodes.assign(gene=self.nodes["node"], snp=self.nodes["node"]).set_index("node")

        def name(node: str) -> str:
            row = next(nodes.loc[[node]].itertuples())
            return location(row, self.unit) if row.kind == "snp" else gene_name(row)

        edges = self.edges.query("directed")
        outgoing = strongest_first(edges[edges["source"] == gene])
        incoming = edges[edges["target"] == gene]
        from_snp = incoming["source"].map(nodes["kind"]) == "snp"
        eqtls = incoming.loc[from_snp, "source"]
        regulators = incoming.loc[~from_snp, "source"]
        facts = {
            "Its eQTLs": ", ".join(map(name, eqtls)) or "None found.",
            "Its regulators": ", ".join(map(name, regulators)) or "None found.",
        }
        rows = _target_rows(outgoing.head(TARGETS_LISTED), name)
        sentences = [f"It is placed upstream of {counted(len(outgoing), 'gene')}."]
        if nodes.loc[gene, "kind"] == "unknown":
            sentences.append("They vary together, but no measured gene is shown to be the cause.")
            return Card(f"hub{number}", name(gene), "undecided", sentences, facts, rows)
        if len(eqtls):
            return Card(f"hub{number}", name(gene), "found", sentences, facts, rows)
        sentences.append("No eQTL supports that, so it may only be the best marker of their cause.")
        return Card(f"hub{number}", name(gene), "undecided", sentences, facts, rows)

    def checks(self) -> dict[str, list[str]]:
        counts = self.run["counts"]
        network_checks = {}
        if self.agreement:
            network_checks["Agreement of chains"] = [self.agreement]
        if counts["factors"]:
            network_checks["Hidden factors"] = [f"Removed {counted(counts['factors'], 'factor')}."]
        if counts["unconverged_fits"]:
            network_checks["Convergence"] = [unconverged_warning(counts["unconverged_fits"])]
        return super().checks() | network_checks

    def illustrations(self) -> Iterator[Illustration]:
        from causeqtl.analyses.network.figures import MOST_DRAWN_WHOLE

        if len(self.nodes) <= MOST_DRAWN_WHOLE:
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
        return "\n".join([*self._network_lines(), "", *self._input_lines(), *self.account_lines()])

    def _network_lines(self) -> list[str]:
        """Says what was found, and how far it can be trusted."""
        gene_edges = self.edges.query("kind == 'gene'")
        eqtls = self.edges.query("kind == 'eqtl'")
        lines = [
            f"Regulatory network by {self.run['settings']['method']}: "
            f"{counted(len(gene_edges), 'gene → gene edge')} and {counted(len(eqtls), 'eQTL')}."
        ]
        undirected = (~gene_edges["directed"]).sum()
        if undirected:
            lines.append(f"The data cannot direct {undirected:,} of the gene edges.")
        if self.agreement:
            lines.append(self.agreement)
        for noun, edges in (("Genes", gene_edges), ("SNPs", eqtls)):
            targets = edges.query("directed")["source"].value_counts().head(HUBS_SHOWN)
            if (targets > 1).any():
                symbols = self.nodes.set_index("node").get("symbol", {})
                hubs = [f"{symbols.get(node) or node} ({count})" for node, count in targets.items()]
                lines.append(f"{noun} with the most targets: {', '.join(hubs)}")
        modules = self._module_sizes()
        if len(modules):
            lines.append(_modules_in_words(modules))
        if unconverged := self.run["counts"]["unconverged_fits"]:
            lines.append(unconverged_warning(unconverged))
        return lines

    def _input_lines(self) -> list[str]:
        """Says what was fitted, and what was done to it first."""
        counts = self.run["counts"]
        lines = [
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
        return lines


def _modules_in_words(sizes: pd.Series) -> str:
    modules = counted(len(sizes), "module")
    largest = counted(sizes.max(), "gene")
    return f"The regulator is unknown for {modules}, of up to {largest}."


def _target_rows(edges: pd.DataFrame, name: Callable[[str], str]) -> list[list[str]]:
    """Tabulates the edges from a hub, with the header first."""
    has_probabilities = "probability" in edges
    header = ["Target", "Change per unit"]
    if has_probabilities:
        header.append("Probability")
    rows = [header]
    for edge in edges.itertuples():
        margin = NORMAL_QUANTILE * getattr(edge, "standard_error", np.nan)
        if np.isnan(margin):
            change = f"{edge.weight:.3g}"
        else:
            change = interval(edge.weight, edge.weight - margin, edge.weight + margin)
        row = [name(edge.target), change]
        if has_probabilities:
            row.append(chance(edge.probability))
        rows.append(row)
    return rows


def unconverged_warning(fits: int) -> str:
    return (
        f"{counted(fits, 'fit')} did not converge, so some edges may be wrong. Nearly identical "
        "genes are the usual cause."
    )
