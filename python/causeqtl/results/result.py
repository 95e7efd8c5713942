"""What the results of all analyses share."""

import html
import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

import pandas as pd

from causeqtl.base import checks
from causeqtl.base.errors import InputError
from causeqtl.base.files import written_whole
from causeqtl.base.settings import recorded
from causeqtl.base.version import VERSION
from causeqtl.data.dropped import closing_lines
from causeqtl.data.positions import place_in_words
from causeqtl.formats.model_string import format_model, require_acyclic
from causeqtl.formats.sources import Provenance
from causeqtl.results.folder import REPORT, Run, earlier_run, is_same_run, locked, write_folder
from causeqtl.results.parts import Findings, Illustration, Methods, TableSpec
from causeqtl.results.tsv import plain
from causeqtl.results.wording.checks import study_checks
from causeqtl.results.workbook import Sheet, is_workbook, write_workbook

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Plots = Mapping[str, Callable[..., "Figure"]]


EDGES = TableSpec("Where directed is false, the data fit either direction equally well.", "gain")
DROPPED = TableSpec("Everything that was left out, and why. Samples are not named here.")
NO_ROWS = (
    "This result was saved without its rows for individuals. To get them, repeat the run with "
    "keep_data=True (--keep-data)."
)


class Result(ABC):
    """A result holds named `tables`, and in `run` the settings, inputs and counts.

    Printing it gives the summary. It can plot itself, write a report, and be saved and loaded.
    """

    analysis: ClassVar[str]  # its name in run.json
    table_specs: ClassVar[Mapping[str, TableSpec]] = {}  # the main table comes first
    caution: ClassVar[str] = (
        "An arrow is the best fit of a model, not an experiment. Measurement error and unmeasured "
        "causes can reverse one or create one, and a SNP stands for its whole locus."
    )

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

    def save(
        self, folder: str | os.PathLike[str], force: bool = False, keep_data: bool = False
    ) -> None:
        """Writes one TSV a table, and run.json. Another run is replaced only with `force`.

        Rows for individuals are written only with `keep_data`, and only you can then read them.
        Saving a run over itself never removes those that are there.

        A name that ends in .xlsx gets one workbook instead, with the tables that people read.
        """
        folder = Path(folder).expanduser()
        force = checks.flag("force", force)
        if is_workbook(folder):
            self._save_workbook(folder, force, checks.flag("keep_data", keep_data))
            return
        with locked(folder):
            earlier = earlier_run(folder)
            saved_with_rows = is_same_run(earlier, self.run) and earlier.get("keep_data", True)
            if checks.flag("keep_data", keep_data) or saved_with_rows:
                tables = self.tables
                private = self._private_table_names()
            else:
                tables = self._shareable()
                private = []
            had_report = (folder / REPORT).exists()
            write_folder(folder, self.run, tables, private, force)
            self.folder = folder
            if had_report:
                self.report(folder / REPORT)

    def _save_workbook(self, path: Path, force: bool, keep_data: bool) -> None:
        if keep_data:
            raise InputError("A workbook holds no rows for individuals; save a folder for those.")
        if path.exists() and not force:
            raise InputError(f"{path} exists. Choose a new name, or use --force (force=True).")
        tables = self._shareable()
        sheets = [
            Sheet(name, spec.caption, tables[name]) for name, spec in self._captioned().items()
        ]
        write_workbook(path, self.title, sheets, self.methods())

    def _captioned(self) -> dict[str, TableSpec]:
        """Gives the specs of the tables that people read, as far as those have any rows."""
        return {
            name: spec
            for name, spec in self.table_specs.items()
            if spec.caption and len(self.tables.get(name, ()))
        }

    def _private_table_names(self) -> list[str]:
        """Names the tables that say something of individuals, and refuses if any is missing."""
        personal = [name for name, spec in self.table_specs.items() if spec.personal in self.tables]
        if not set(personal) <= self.tables.keys():
            raise InputError(f"Saving would lose, or lack, the rows for individuals. {NO_ROWS}")
        return [*personal, "dropped"]

    def _shareable(self) -> dict[str, pd.DataFrame]:
        """Gives the tables without anything on an individual; dropped samples are not named."""
        personal = {name for name, spec in self.table_specs.items() if spec.personal}
        tables = {name: table for name, table in self.tables.items() if name not in personal}
        ids = self.dropped["id"].mask(self.dropped["kind"] == "sample", "")
        return tables | {"dropped": self.dropped.assign(id=ids)}

    def account_lines(self) -> list[str]:
        """Says what was adjusted, dropped and passed over."""
        return [*self.run["adjustments"], *closing_lines(self.dropped, self.run["notes"])]

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes one self-contained HTML page."""
        from causeqtl.render import page

        tables = self._shareable()
        figures: dict[str, list[tuple[str, str]]] = {}
        for illustration in self.illustrations():
            image = page.image(partial(self.plot, illustration.kind, **illustration.options))
            figures.setdefault(illustration.place, []).append((illustration.caption, image))
        shown_tables = [
            page.table(name, tables[name], spec.caption, spec.strongest, spec.leading.split())
            for name, spec in self._captioned().items()
            if spec.in_report
        ]
        text = page.render(
            title=self.title,
            run=self.run,
            findings=self.findings(),
            caution=self.caution,
            checks=self.checks(),
            figures=figures,
            tables=shown_tables,
            summary=self.summary(),
            methods=self.methods(),
        )
        with written_whole(Path(path).expanduser()) as unfinished:
            unfinished.write_text(text, encoding="utf-8")

    def plot(self, kind: str | None = None, **options: Any) -> "Figure":
        """Draws a Matplotlib figure; docs/outputs.md lists the kinds and their options."""
        plots = self.plots
        kind = next(iter(plots)) if kind is None else checks.choice("kind", kind, plots)
        try:
            inspect.signature(plots[kind]).bind(self, **options)
        except TypeError as error:
            raise InputError(f"The plot {kind!r}: {error}.") from None
        return plots[kind](self, **options)

    def to_networkx(self, network: int | str = 1) -> Any:
        """Gives a DiGraph with the tables' columns as attributes, `directed` among them."""
        from causeqtl.results.graph_files import to_networkx

        nodes, edges = self.graph(network)
        return to_networkx(nodes, edges)

    def export(self, path: str | os.PathLike[str], network: int | str = 1) -> None:
        """Writes the network as GraphML (.graphml), which Cytoscape opens, or DOT (.dot)."""
        from causeqtl.results.graph_files import write_graph

        write_graph(self.to_networkx(network), Path(path).expanduser())

    def graph(self, network: int | str = 1) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Gives the nodes (`node`, `kind`, …) and the edges of the network of this rank."""
        if "networks" not in self.tables:
            checks.whole_number("network", network, 1, 1)
            return self.nodes, self.edges
        if self.tables["networks"].empty:
            raise InputError("This result has no network.")
        rank = checks.whole_number("network", network, 1, len(self.tables["networks"]))
        return _rows_of_network(self.nodes, rank), _rows_of_network(self.edges, rank)

    def drawn(self, network: int | str = 1) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Gives the graph, with each SNP's `place` in words."""
        nodes, edges = self.graph(network)
        places = [
            place_in_words(node, self.unit) if node.kind == "snp" else ""
            for node in nodes.itertuples()
        ]
        return nodes.assign(place=places), edges

    @property
    def unit(self) -> str | None:
        """Gives the unit of the SNPs' positions: bp or cM, if known."""
        spans = self.tables.get("chromosomes", pd.DataFrame())
        if "unit" in spans:
            units = spans.loc[spans["kind"] == "snp", "unit"]
            if len(units):
                return cast(str, units.iloc[0])
        return cast(str | None, self.run.get("counts", {}).get("unit"))

    def model_string(self, network: int = 1) -> str:
        """Writes the network in deal's and bnlearn's notation, which allows no cycle."""
        nodes, edges = self.graph(network)
        parents: dict[str, list[str]] = {node: [] for node in nodes["node"]}
        for edge in edges.itertuples():
            parents[edge.target].append(edge.source)
        require_acyclic(parents, "This network")
        return format_model(parents)

    @abstractmethod
    def summary(self) -> str:
        """Says in words what was found."""

    @property
    def title(self) -> str:
        return self.analysis

    @property
    def plots(self) -> Plots:
        """Gives the function for each kind of plot, the default first. It loads Matplotlib."""
        from causeqtl.render.graphs import draw_network

        def plot_network(result: Result, network: int | str = 1) -> "Figure":
            nodes, edges = result.drawn(network)
            return draw_network(nodes, edges)

        return {"network": plot_network}

    def findings(self) -> Findings:
        """Gives what the report opens with."""
        return Findings(self.summary().splitlines()[:1])

    def checks(self) -> dict[str, list[str]]:
        """Answers what a referee would ask, by heading."""
        return study_checks(self.run, self.dropped)

    def illustrations(self) -> Iterator[Illustration]:
        """Lists the figures of the report."""
        if "networks" not in self.tables:
            return
        for rank in self.tables["networks"]["rank"][:3]:
            yield Illustration(f"Network {rank}.", "network", {"network": rank})

    def methods(self) -> Methods:
        """Says what was done, in words that can go into a paper."""
        return Methods([], [])

    def extras(self) -> dict[str, Any]:
        """Gives what R gets besides the tables and `run`."""
        return {}

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        name = next(name for name in [*self.table_specs, *self.tables] if name in self.tables)
        table = self.tables[name].head(10).to_html(index=False, float_format="{:.3g}".format)
        # The classes keep Jupyter from reading names between dollar signs as formulas.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><pre>{html.escape(self.summary())}</pre>'
            f"<p>The first {name}, of {len(self.tables[name]):,}:</p>{table}</div>"
        )


def _rows_of_network(table: pd.DataFrame, rank: int) -> pd.DataFrame:
    return table[table["network"] == rank].drop(columns="network").reset_index(drop=True)


def describe_run(kind: type[Result], settings: Any, read: Provenance, **resolved: object) -> Run:
    """Starts run.json. `resolved` replaces settings whose value depends on the data."""
    return {
        "analysis": kind.analysis,
        "package_version": VERSION,
        "settings": recorded(settings) | resolved,
        "seed": settings.seed,
        "inputs": dict(read.inputs),
        "notes": list(read.notes),
        "adjustments": [],
        "relatedness": [],
    }
