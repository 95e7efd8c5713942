"""The report of any result: findings, checks, tables and methods, on one page."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from causeqtl.base.errors import counted
from causeqtl.data.dropped import closing_lines, describe_dropped
from causeqtl.results.folder import Run

if TYPE_CHECKING:
    from causeqtl.results.result import Result


def report_page(result: "Result", tables: Mapping[str, pd.DataFrame]) -> str:
    """`tables` are the result's, without anything on an individual."""
    from causeqtl.render import page

    figures: dict[str, list[tuple[str, str]]] = {}
    for shown in result.illustrations():
        image = page.image(partial(result.plot, shown.kind, **shown.options))
        figures.setdefault(shown.place, []).append((shown.caption, image))
    return page.render(
        title=result.title,
        run=result.run,
        findings=result.findings(),
        caution=result.caution,
        checks=result.checks(),
        figures=figures,
        tables=[
            page.table(name, tables[name], spec.caption, spec.strongest, spec.leading.split())
            for name, spec in result.table_specs.items()
            if spec.caption and len(tables.get(name, ()))
        ],
        summary=result.summary(),
        methods=result.methods(),
    )


def study_checks(run: Run, dropped: pd.DataFrame) -> dict[str, list[str]]:
    """What a referee asks of any study, by heading."""
    sizes = [
        f"{read['size'].partition(' ')[0]} in the {role}"
        for role, read in run["inputs"].items()
        if "size" in read
    ]
    lost, checks = describe_dropped(dropped, "sample"), {}
    if sizes:
        checks["Samples matched"] = [
            f"{counted(run['counts']['samples'], 'sample')} were matched by ID and analysed, of "
            f"{', '.join(sizes)}.",
            f"Left out: {lost}." if lost else "None was left out.",
        ]
    related = [line for line in run["adjustments"] if "mixed model" in line or "families" in line]
    if not related and "drop_duplicates" in run["settings"]:  # since then, it has been sought
        sought = run["inputs"].get("kinship", {}).get("name") != "none"
        related = ["None was found in the genotypes." if sought else "This was not checked."]
    checks["Ancestry and relatives"] = related
    checks["Adjustments"] = [line for line in run["adjustments"] if line not in related]
    checks["Left out, and noted"] = closing_lines(dropped.query("kind != 'sample'"), run["notes"])
    return {heading: lines for heading, lines in checks.items() if lines}
