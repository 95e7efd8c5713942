"""Writes api.md from the docstrings and the declared settings: python docs/make_api.py"""

import inspect
import re
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

import causeqtl as cq
from causeqtl.base.settings import declared

ORDER = "Study Table Haplotypes mediate npars scan export_triplets hotspots network load simulate"
SHARED_BY = 3  # a setting that so many functions have is listed once
Row = tuple[str, str, str]


def settings_of(member: Any) -> list[Row]:
    kind = getattr(member.__init__ if inspect.isclass(member) else member, "settings", None)
    return [
        (
            name,
            "needed"
            if own.parameter.default is own.parameter.empty
            else f"`{own.parameter.default!r}`",
            own.help,
        )
        for name, own in (declared(kind) if kind else {}).items()
    ]


def table(rows: list[Row]) -> str:
    lines = [f"| `{name}` | {default} | {text} |" for name, default, text in rows]
    return "\n".join(["| keyword | default | meaning |", "|---|---|---|", *lines]) * bool(rows)


def section(name: str, shared: list[Row]) -> str:
    member = getattr(cq, name)
    prose, *parts = re.split(r"\n\n(Args|Returns|Example):\n", inspect.getdoc(member) or "")
    parts_by_name = dict(zip(parts[::2], map(textwrap.dedent, parts[1::2]), strict=True))
    rows, blocks = settings_of(member), [f"## `cq.{name}`", prose]
    if "Returns" in parts_by_name:
        blocks.append(f"**Returns:** {parts_by_name['Returns']}")
    if rows:
        blocks.append(table([row for row in rows if row not in shared]))
    elif "Args" in parts_by_name:
        blocks.append(re.sub(r"(?m)^(\w+):", r"- `\1`:", parts_by_name["Args"]))
    if common := [f"`{row[0]}`" for row in rows if row in shared]:
        blocks.append(f"It also takes the [shared keywords](#shared-keywords) {', '.join(common)}.")
    if "Example" in parts_by_name:
        blocks.append(f"```pycon\n{parts_by_name['Example']}\n```")
    return "\n\n".join(filter(None, blocks))


def page() -> str:
    functions = [name for name in cq.__all__ if inspect.isfunction(getattr(cq, name))]
    names = list(dict.fromkeys([*ORDER.split(), *functions]))
    counts = Counter(row for name in names for row in settings_of(getattr(cq, name)))
    shared = [row for row, count in counts.items() if count >= SHARED_BY]
    methods = [
        f"| `{name}` | {inspect.getdoc(member).splitlines()[0]} |"  # type: ignore[union-attr]
        for name in ("summary", "plot", "report", "save", "export", "to_networkx", "model_string")
        for member in [getattr(cq.Result, name)]
    ]
    blocks = [
        "# Every function and keyword",
        "Made from the docstrings by `docs/make_api.py`. On the command line, `max_missing` is "
        "`--max-missing`; in R, `cq.mediate` is `cq_mediate`.",
        *(section(name, shared) for name in names),
        "## Shared keywords",
        table(shared),
        "## Methods of every result",
        "\n".join(["| method | what it does |", "|---|---|", *methods]),
    ]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
