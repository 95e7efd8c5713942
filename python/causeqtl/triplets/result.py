"""The result of nPARS."""

from typing import ClassVar

import pandas as pd

from causeqtl.results.base import Result
from causeqtl.triplets.summary import summarise


class NparsResult(Result):
    """Ranked triplets and networks; docs/outputs.md describes each column."""

    analysis = "npars"
    plots: ClassVar[dict[str, str]] = Result.plots | {
        "triplet": "triplets.triplet",
        "genome": "genome.evidence",
        "shuffles": "triplets.shuffles",
        "eqtls": "genome.eqtl_map",
    }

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
        """The nodes and edges of the network of this rank, or of the "consensus"."""
        if network != "consensus" or self.networks.empty:
            return super().graph(network)
        nodes = self.nodes.drop(columns=["network", "support", "upstream"])
        return nodes.drop_duplicates("node", ignore_index=True), self.consensus

    def data(self, network: int = 1) -> pd.DataFrame:
        """The table that the network of this rank was scored on, with SNPs as categories."""
        nodes, _ = self.graph(network)
        values = self.tables["network_data"]
        table = values[values["network"] == network].pivot(
            index="sample", columns="node", values="value"
        )
        table = table[list(nodes["node"])].rename_axis(columns=None)
        for snp in nodes.loc[nodes["kind"] == "snp", "node"]:
            table[snp] = table[snp].astype(int).astype("category")
        return table

    def summary(self) -> str:
        return summarise(self.run, self.tables)
