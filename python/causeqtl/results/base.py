"""What the results of all analyses share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from causeqtl import checks
from causeqtl.errors import InputError
from causeqtl.model_string import format_model, require_acyclic
from causeqtl.results.folder import Run, read_folder, write_folder
from causeqtl.results.tsv import plain

VERSION = version("causeqtl")


class Result(ABC):
    """Named tables, and in `run` the settings, inputs and counts behind them."""

    analysis: ClassVar[str]

    def __init__(self, run: Run, tables: Mapping[str, pd.DataFrame]) -> None:
        self.run = run
        self.tables = {name: plain(table) for name, table in tables.items()}

    @property
    def nodes(self) -> pd.DataFrame:
        return self.tables["nodes"]

    @property
    def edges(self) -> pd.DataFrame:
        return self.tables["edges"]

    @property
    def dropped(self) -> pd.DataFrame:
        return self.tables["dropped"]

    def save(self, folder: str | os.PathLike[str], force: bool = False) -> None:
        """Writes one TSV a table, and run.json. Another run is replaced only with `force`."""
        write_folder(Path(folder).expanduser(), self.run, self.tables, force)

    def graph(self, network: int = 1) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The nodes (`node`, `kind`, …) and the edges of the network of this rank."""
        if "networks" not in self.tables:
            checks.whole_number("network", network, 1, 1)
            return self.nodes, self.edges
        if self.tables["networks"].empty:
            raise InputError("This result has no network.")
        rank = checks.whole_number("network", network, 1, len(self.tables["networks"]))
        nodes, edges = (
            table[table["network"] == rank].drop(columns="network").reset_index(drop=True)
            for table in (self.nodes, self.edges)
        )
        return nodes, edges

    def model_string(self, network: int = 1) -> str:
        """The network as deal and bnlearn write it, which they can only if it has no cycle."""
        nodes, edges = self.graph(network)
        parents: dict[str, list[str]] = {node: [] for node in nodes["node"]}
        for edge in edges.itertuples():
            parents[edge.target].append(edge.source)
        require_acyclic(parents, "This network")
        return format_model(parents)

    @abstractmethod
    def summary(self) -> str:
        """What was found, in words."""

    def __repr__(self) -> str:
        return self.summary()


def load(folder: str | os.PathLike[str]) -> Result:
    """The result that `save`, or the command line, wrote to `folder`."""
    return restore(*read_folder(Path(folder).expanduser()))


def restore(run: Run, tables: Mapping[str, pd.DataFrame]) -> Result:
    kinds = {kind.analysis: kind for kind in Result.__subclasses__()}
    if run["analysis"] not in kinds:
        raise InputError(f"This version has no analysis {run['analysis']!r}; upgrade causeqtl.")
    return kinds[run["analysis"]](run, tables)


def describe_run(
    analysis: str,
    settings: Mapping[str, Any],
    seed: int,
    inputs: Mapping[str, Any],
    notes: Iterable[str] = (),
) -> Run:
    return {
        "analysis": analysis,
        "package_version": VERSION,
        "settings": dict(settings),
        "seed": seed,
        "inputs": dict(inputs),
        "notes": list(notes),
    }
