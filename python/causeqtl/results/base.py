"""What the results of all analyses share."""

import html
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from causeqtl import checks
from causeqtl.errors import InputError
from causeqtl.model_string import format_model, require_acyclic
from causeqtl.results.folder import REPORT, Run, read_folder, write_folder, written_whole
from causeqtl.results.tsv import plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VERSION = version("causeqtl")


class Result(ABC):
    """Named tables, and in `run` the settings, inputs and counts behind them."""

    analysis: ClassVar[str]
    # For each kind of plot, its module in causeqtl.plots and its function.
    plots: ClassVar[dict[str, str]] = {"network": "graphs.network"}

    def __init__(self, run: Run, tables: Mapping[str, pd.DataFrame]) -> None:
        self.run = run
        self.folder: Path | None = None  # where it was last saved, or loaded from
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
        folder = Path(folder).expanduser()
        had_report = (folder / REPORT).exists()
        write_folder(folder, self.run, self.tables, force)
        self.folder = folder
        if had_report:
            self.report(folder / REPORT)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes one self-contained HTML page."""
        from causeqtl.report.page import render

        page = render(self)
        with written_whole(Path(path).expanduser()) as partial:
            partial.write_text(page, encoding="utf-8")

    def plot(self, kind: str = "network", **options: Any) -> "Figure":
        """A Matplotlib figure; docs/outputs.md lists the kinds and their options."""
        module, function = self.plots[checks.choice("kind", kind, self.plots)].split(".")
        figure: Figure = getattr(import_module(f"causeqtl.plots.{module}"), function)(
            self, **options
        )
        return figure

    def to_networkx(self, network: int | str = 1) -> Any:
        """A DiGraph with the tables' columns as attributes, `directed` among them."""
        from causeqtl.results.graph_files import to_networkx

        return to_networkx(*self.graph(network))

    def export(self, path: str | os.PathLike[str], network: int | str = 1) -> None:
        """Writes the network as GraphML (.graphml), which Cytoscape opens, or DOT (.dot)."""
        from causeqtl.results.graph_files import write_graph

        write_graph(self.to_networkx(network), Path(path).expanduser())

    def graph(self, network: int | str = 1) -> tuple[pd.DataFrame, pd.DataFrame]:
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

    def _repr_html_(self) -> str:
        name = "triplets" if "triplets" in self.tables else "edges"
        table = self.tables[name].head(10).to_html(index=False, float_format="{:.3g}".format)
        # The classes keep Jupyter from reading names between dollar signs as formulas.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><pre>{html.escape(self.summary())}</pre>'
            f"<p>The first {name}, of {len(self.tables[name]):,}:</p>{table}</div>"
        )


def load(folder: str | os.PathLike[str]) -> Result:
    """The result that `save`, or the command line, wrote to `folder`."""
    result = restore(*read_folder(Path(folder).expanduser()))
    result.folder = Path(folder).expanduser()
    return result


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
