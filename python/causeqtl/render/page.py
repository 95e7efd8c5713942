"""One HTML page that needs no network."""

import base64
import io
import math
import warnings
from collections.abc import Callable

import matplotlib
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

MOST_CELLS = 200_000  # of one table: about 1.6 MB


def render(**parts: object) -> str:
    """Fills templates/report.html, which escapes all text."""
    environment = Environment(
        loader=PackageLoader("causeqtl.render", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    return environment.get_template("report.html").render(**parts)


def image(draw: Callable[[], Figure]) -> str:
    """Draws SVG with real text, so that the browser's fonts show names in any script."""
    svg = io.BytesIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": "causeqtl"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        draw().savefig(svg, format="svg", metadata={"Date": None})
    return base64.b64encode(svg.getvalue()).decode()


def table(
    name: str, rows: pd.DataFrame, caption: str, strongest: str, leading: list[str]
) -> dict[str, object]:
    """Gives the template a table: its strongest rows first, and as many as fit on the page."""
    if strongest in rows:
        rows = rows.sort_values(strongest, ascending=False, kind="stable")
    rows = rows.loc[:, (rows.notna() & (rows != "")).any()]
    first_columns = [column for column in leading if column in rows]
    other_columns = [column for column in rows if column not in leading]
    rows = rows[first_columns + other_columns]
    if rows.size > MOST_CELLS and leading:  # more rows are worth more than the other columns
        rows = rows.filter(leading)
    shown = rows.head(MOST_CELLS // rows.shape[1])
    columns = [[_cell(value) for value in column.tolist()] for _, column in shown.items()]
    data = {"names": list(shown.columns), "columns": columns}
    return {"name": name, "about": caption, "total": len(rows), "shown": len(shown), "data": data}


def _cell(value: object) -> object:
    """Rounds a float for display. JSON has no NaN or infinity, so those become None."""
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return None
    if abs(value) < 100:
        return float(f"{value:.3g}")
    decimals = 1 if abs(value) < 1e4 else 0
    return round(value, decimals)
