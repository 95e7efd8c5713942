"""The result of `search`."""

from typing import ClassVar

import pandas as pd

from causeqtl.base.errors import counted
from causeqtl.base.references import DEAL
from causeqtl.results.parts import Methods, TableSpec
from causeqtl.results.result import DROPPED, EDGES, Result


class SearchResult(Result):
    """This result holds the graphs that `search` found, best first."""

    analysis = "search"
    table_specs: ClassVar[dict[str, TableSpec]] = {
        "edges": EDGES,
        "networks": TableSpec("Each graph in deal's notation, with its score."),
        "dropped": DROPPED,
        "nodes": TableSpec(),
    }

    @property
    def title(self) -> str:
        return "Bayesian network"

    @property
    def networks(self) -> pd.DataFrame:
        return self.tables["networks"]

    @property
    def model(self) -> str:
        return str(self.networks["model"][0])

    @property
    def score(self) -> float:
        return float(self.networks["score"][0])

    def summary(self) -> str:
        counts = self.run["counts"]
        among = f" of {counted(counts['graphs'], 'graph')}" if "graphs" in counts else ""
        lines = [
            f"The best{among} by {self.run['settings']['method']} search, on "
            f"{counts['samples']:,} samples, scores {self.score:.4f}:",
            self.model,
        ]
        return "\n".join(lines + self.account_lines())

    def methods(self) -> Methods:
        sentence = (
            "A conditional Gaussian Bayesian network [1] was fitted to "
            f"{self.run['counts']['samples']} samples by {self.run['settings']['method']} search, "
            f"with causeqtl {self.run['package_version']}."
        )
        return Methods([sentence], [DEAL])
