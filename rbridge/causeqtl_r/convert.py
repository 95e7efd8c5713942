"""Results as R objects: the same that the R package returns."""

import os
from pathlib import Path
from typing import Any

import numpy as np

import causeqtl as cq
from causeqtl.interop import TAG, encode
from causeqtl_r.session import robjects


def to_r(value: Any) -> Any:
    """A result as a list of data frames, or a single table as a data frame."""
    return _build(encode(value))


def write_rds(result: cq.Result, path: str | os.PathLike[str]) -> None:
    """Writes a file that R's `readRDS` opens with no package and no Python."""
    robjects().r["saveRDS"](to_r(result), str(Path(path).expanduser()))


def _build(value: Any) -> Any:
    r = robjects()
    if isinstance(value, list):
        if value and all(isinstance(item, str) for item in value):
            return r.StrVector(value)
        return _list(value)
    if not isinstance(value, dict):
        return r.NULL if value is None else r.r["c"](value)
    kind = value.get(TAG)
    if kind is None:
        return r.r["setNames"](_list(value.values()), r.StrVector(list(value)))
    if kind == "numbers":
        numbers = r.FloatVector(np.frombuffer(value["bytes"], "<f8").tolist())
        missing_as_na = r.r["replace"](numbers, r.r["is.nan"](numbers), r.NA_Real)
        return r.r["as.vector"](missing_as_na, value["mode"])
    if kind in ("text", "factor"):
        labels, codes = r.StrVector(value["values"]), _build(value["codes"])
        text = r.r["["](labels, codes)
        return text if kind == "text" else r.r["factor"](text, labels)
    if kind == "table":
        rows = value["rows"]
        attributes = {
            "names": r.StrVector(value["names"]),
            "class": "data.frame",
            "row.names": r.StrVector(rows) if rows else r.r[".set_row_names"](value["size"]),
        }
        return r.r["structure"](_list(value["columns"]), **attributes)
    if kind == "result":
        attributes = {name: _build(item) for name, item in value["attributes"].items()}
        return r.r["structure"](_build(value["members"]), **attributes)
    raise cq.InputError(f"A {kind} lives in Python; convert its tables instead.")


def _list(items: Any) -> Any:
    return robjects().r["list"](*map(_build, items))
