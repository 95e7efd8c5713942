"""Gathers a result's words, figures and tables, and fills the template."""

import base64
import io
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from causeqtl.dropped import closing_lines
from causeqtl.plots.graphs import MOST_NODES
from causeqtl.results.base import Result

MOST_CELLS = 160_000  # of one table: about 1.3 MB
NETWORKS_DRAWN = 3
# Tables of samples' own values are left out: the page is made to be passed on.
_TABLES = {
    "triplets": "Each SNP, gene and phenotype, by the evidence for its weakest link.",
    "networks": "adj_r2 and f_pvalue are computed after selection: they describe, and do not test.",
    "network_triplets": "The triplets that each network was built from, and whether they passed.",
    "edges": "Where directed is false, the data fit either direction equally well.",
    "consensus": "All networks merged. conflict marks edges that they direct both ways.",
    "dropped": "Everything that was left out, and why.",
}


def render(result: Result) -> str:
    environment = Environment(
        loader=PackageLoader("causeqtl.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    return environment.get_template("report.html").render(
        run=result.run,
        summary=result.summary(),
        dropped=closing_lines(result.dropped, result.run["notes"]),
        figures=[
            (caption, _image(result, kind, options)) for caption, kind, options in _figures(result)
        ],
        tables=[_table(name, result.tables[name]) for name in _TABLES if name in result.tables],
    )


def _figures(result: Result) -> Iterator[tuple[str, str, dict[str, Any]]]:
    tables = result.tables
    if result.analysis == "network":
        whole = len(result.nodes) <= MOST_NODES
        yield "The network." if whole else "Around the gene with the most edges.", "network", {}
        if (result.edges["kind"] == "eqtl").any():
            yield "The eQTLs. A column of points is a hotspot.", "eqtls", {}
        return
    for rank in tables["networks"]["rank"][:NETWORKS_DRAWN]:
        yield f"Network {rank}.", "network", {"network": rank}
    if result.analysis != "npars" or tables["triplets"].empty:
        return
    triplets = tables["triplets"]
    for rank in dict.fromkeys([*triplets["rank"][triplets["mediator"]][:2], 1]):
        yield f"Triplet {rank}: the values as given, with medians.", "triplet", {"rank": rank}
    yield "The selected triplets, at their SNPs.", "genome", {}
    if len(tables["evidence_counts"]):
        yield "Observed against shuffled evidence; a round is three scans.", "shuffles", {}
    if "gene_position" in triplets and (triplets["bf_snp_gene"] > 0).any():
        yield "The selected triplets whose SNP is an eQTL of their gene.", "eqtls", {}


def _image(result: Result, kind: str, options: dict[str, Any]) -> str:
    """SVG with real text, so that the browser's fonts show names in any script."""
    image, settings = io.BytesIO(), {"svg.fonttype": "none", "svg.hashsalt": "causeqtl"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        result.plot(kind, **options).savefig(image, format="svg", metadata={"Date": None})
    return base64.b64encode(image.getvalue()).decode()


def _table(name: str, table: pd.DataFrame) -> dict[str, object]:
    if "gain" in table:  # so that a cut leaves the strongest
        table = table.sort_values("gain", ascending=False, kind="stable")
    shown = table.head(MOST_CELLS // table.shape[1])
    columns = [[_cell(value) for value in column.tolist()] for _, column in shown.items()]
    data = {"names": list(shown.columns), "columns": columns}
    return {
        "name": name,
        "about": _TABLES[name],
        "total": len(table),
        "shown": len(shown),
        "data": data,
    }


def _cell(value: object) -> object:
    if not isinstance(value, float):
        return value
    if not abs(value) < float("inf"):
        return None
    return round(value) if abs(value) >= 1e4 else float(f"{value:.4g}")
