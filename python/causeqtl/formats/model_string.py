"""Read and write directed graphs in the notation of deal and bnlearn: `[L][E|L][D|E:L]`.

Characters that the notation reserves are percent-encoded, so any name survives.
"""

import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from causeqtl.base.errors import InputError, examples, suggestion

_RESERVED = re.compile(r"[%:|\[\]]")


def escape(name: str) -> str:
    return _RESERVED.sub(lambda match: f"%{ord(match[0]):02X}", name)


def format_model(parents: Mapping[str, Sequence[str]]) -> str:
    brackets = []
    for node, sources in parents.items():
        family = escape(node)
        if sources:
            family += "|" + ":".join(map(escape, sources))
        brackets.append(f"[{family}]")
    return "".join(brackets)


def parse_model(model: str, columns: Sequence[str]) -> dict[str, list[str]]:
    """Map each node of a model string to its parents. Every node must be one of `columns`."""
    if not isinstance(model, str) or not re.fullmatch(r"(\s*\[[^\[\]]+\])+\s*", model):
        raise InputError(f"The model {model!r} is not of the form '[L][E|L][D|E:L]'.")
    known = {name: name for name in columns} | {escape(name): name for name in columns}

    def column(written: str) -> str:
        if written not in known:
            raise InputError(
                f"The model names {written!r}, which is not a column of the table."
                f"{suggestion(written, map(escape, columns))} In a name, write : as %3A, "
                "| as %7C, [ as %5B and ] as %5D."
            )
        return known[written]

    parents: dict[str, list[str]] = {}
    for family in re.findall(r"\[([^\]]+)\]", model):
        written, _, sources = family.partition("|")
        node = column(written)
        if node in parents:
            raise InputError(f"The model lists {written!r} twice; give each node one bracket.")
        listed = map(column, sources.split(":")) if sources else ()
        parents[node] = list(dict.fromkeys(listed))

    unlisted = sorted({source for sources in parents.values() for source in sources} - set(parents))
    if unlisted:
        raise InputError(f"The model has no bracket for {examples(unlisted)}; add one for each.")
    require_acyclic(parents, "The model")
    return parents


def require_acyclic(parents: Mapping[str, Sequence[str]], subject: str) -> None:
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        raise InputError(f"{subject} has a cycle: {' → '.join(error.args[1])}.") from None
