"""Name the layers of a study's expression."""

import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, examples
from causeqtl.data.layers import EXPRESSION

_OTHER_INPUTS = (
    "genotypes",
    "phenotypes",
    "covariates",
    "markers",
    "genes",
    "sample_map",
    "variants",
    "gwas",
)


def named_layers(given: object, role: str = EXPRESSION) -> dict[str, object]:
    """Return each layer's table by its name. One table alone is called after its `role`.

    A list has paths, each written as NAME=PATH or else named after its file.
    """
    if given is None:
        return {}
    if isinstance(given, Mapping):
        pairs = [(identifier(name), table) for name, table in given.items()]
    elif isinstance(given, list | tuple):
        pairs = [_named_path(path) for path in given]
    elif isinstance(given, str) and "=" in given and not os.path.lexists(given):
        pairs = [_named_path(given)]
    else:
        return {role: given}
    names = pd.Index([name for name, _ in pairs])
    if not pairs or names.has_duplicates or names.isin(["", *_OTHER_INPUTS]).any():
        raise InputError(
            f"Each layer of the {role} needs a name of its own, such as rna or liver, that is "
            f"not that of another input; they are called {examples(names) or 'nothing'}."
        )
    return dict(pairs)


def _named_path(written: object) -> tuple[str, object]:
    """Split NAME=PATH, or else name a path after its file."""
    if not isinstance(written, str | os.PathLike):
        raise InputError("Name the layers of the expression, as in {'rna': …, 'protein': …}.")
    name, equals, path = os.fspath(written).partition("=")
    if equals and not os.path.lexists(written):
        return name, path
    return Path(written).name.partition(".")[0], written
