"""The result of nPARS."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import pandas as pd

from causeqtl.analyses.npars.findings import triplet_card, triplet_illustrations
from causeqtl.analyses.npars.methods import describe_methods
from causeqtl.analyses.npars.summary import summarise
from causeqtl.analyses.npars.tables import summarise_values
from causeqtl.base.errors import InputError
from causeqtl.results.folder import Run
from causeqtl.results.loci import LOCUS_TABLES, LocusResult
from causeqtl.results.locus_tables import empty_tables
from causeqtl.results.parts import Findings, Illustration, Methods, TableSpec
from causeqtl.results.result import DROPPED, EDGES, NO_ROWS, Plots, Result


class NparsResult(LocusResult):
    """An nPARS result holds ranked triplets and networks; docs/outputs.md has the columns."""

    analysis = "npars"
    table_specs: ClassVar[dict[str, TableSpec]] = {
        "triplets": TableSpec(
            "Each SNP, gene and phenotype, by the evidence for its weakest link. "
            "Only those with p_fwer ≤ 0.05 pass.",
            leading="rank snp gene symbol chromosome position p_fwer q_value structure evidence",
        ),
        **LOCUS_TABLES,
        "networks": TableSpec(
            "adj_r2 and f_pvalue are computed after selection: they describe, and do not test.",
            leading="rank triplets_passed triplets support",
        ),
        "network_triplets": TableSpec(
            "The triplets that each network was built from, and whether they passed."
        ),
        "edges": EDGES,
        "consensus": TableSpec(
            "All networks merged. conflict marks edges that they direct both ways."
        ),
        "dropped": DROPPED,
        "nodes": TableSpec(),
        "triplet_summary": TableSpec(),
        "posteriors": TableSpec(),
        "permutations": TableSpec(),
        "evidence_counts": TableSpec(),
        "chromosomes": TableSpec(),
        "network_data": TableSpec(personal="nodes"),
        "triplet_data": TableSpec(personal="triplet_summary"),
    }
    caution = (
        f"{Result.caution} The error rates say that a triplet's three nodes are connected, not how."
    )

    def __init__(self, run: Run, tables: Mapping[str, pd.DataFrame]) -> None:
        # A result may lack these tables, as those of older formats do.
        if "triplet_summary" not in tables:
            tables = {**tables, "triplet_summary": summarise_values(tables["triplet_data"])}
        if "loci" not in tables:
            tables = {**tables, **empty_tables()}
        super().__init__(run, tables)

    @property
    def triplets(self) -> pd.DataFrame:
        return self.tables["triplets"]

    @property
    def networks(self) -> pd.DataFrame:
        return self.tables["networks"]

    @property
    def posteriors(self) -> pd.DataFrame:
        return self.tables["posteriors"]

    @property
    def consensus(self) -> pd.DataFrame:
        return self.tables["consensus"]

    def graph(self, network: int | str = 1) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Gives the nodes and edges of the network of this rank, or of the "consensus"."""
        if network != "consensus" or self.networks.empty:
            return super().graph(network)
        nodes = self.nodes.drop(columns=["network", "support", "upstream"])
        return nodes.drop_duplicates("node", ignore_index=True), self.consensus

    def data(self, network: int = 1) -> pd.DataFrame:
        """Gives the table that the network of this rank was scored on, with SNPs as categories."""
        nodes, _ = self.graph(network)
        values = self.tables.get("network_data")
        if values is None:
            raise InputError(NO_ROWS)
        table = values[values["network"] == network].pivot(
            index="sample", columns="node", values="value"
        )
        table = table[list(nodes["node"])].rename_axis(columns=None)
        for snp in nodes.loc[nodes["kind"] == "snp", "node"]:
            table[snp] = table[snp].astype(int).astype("category")
        return table

    def summary(self) -> str:
        return summarise(self.run, self.tables)

    @property
    def title(self) -> str:
        return f"SNP → gene → {self.run['settings']['phenotype']}"

    @property
    def plots(self) -> Plots:
        from causeqtl.analyses.npars.figures import PLOTS

        return {**PLOTS, **self.locus_plots()}

    def findings(self) -> Findings:
        judged = "lod_threshold" in self.run["counts"]
        loci = self.locus_findings() if judged else Findings(["The trait's loci were not judged."])
        card = triplet_card(self.run, self.triplets, self.unit)
        return Findings([*loci.sentences, card.sentences[0]], [*loci.cards, card])

    def illustrations(self) -> Iterator[Illustration]:
        yield from self.locus_illustrations()
        yield from triplet_illustrations(self.run, self.tables)

    def methods(self) -> Methods:
        return describe_methods(self.run)

    def extras(self) -> dict[str, Any]:
        if "network_data" not in self.tables:
            return {}
        return {"data": [self.data(rank) for rank in self.networks["rank"]]}
