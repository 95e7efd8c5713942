"""Serve the calls of the R package, and convert values to and from the form that R reads.

Numbers cross as raw bytes and everything else as lists and dictionaries. That keeps names, types
and NA intact under every version of reticulate, whichever NumPy and pandas are installed.
"""

import dataclasses
import inspect
import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causeqtl.analyses import restore
from causeqtl.base import checks
from causeqtl.base.arrays import Indices
from causeqtl.base.errors import InputError
from causeqtl.formats.crosses.qtl2 import Cross, from_rqtl
from causeqtl.formats.genotypes.haplotypes import Haplotypes, from_qtl2
from causeqtl.formats.model_string import escape
from causeqtl.formats.tables.data_frames import has_automatic_index
from causeqtl.formats.tables.declared import Table
from causeqtl.results.result import Result
from causeqtl.study import Study

TAG = "causeqtl_type"  # the key under which a message says what kind of value it holds
Message = dict[str, Any]


def call(name: str, arguments: list[Any], keywords: Message, interactive: bool) -> Message:
    """Call a public function or, failing that, a method of the first argument.

    The answer holds the encoded value or an error message, and any warnings.
    """
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        try:
            arguments = decode(arguments)
            keywords = decode(keywords)
            function = _find(name, arguments)
            signature = inspect.signature(function)
            if "progress" in signature.parameters:
                keywords.setdefault("progress", interactive)
            try:
                signature.bind(*arguments, **keywords)
            except TypeError as error:
                raise InputError(f"{name}: {error}.") from None
            answer = {"value": encode(function(*arguments, **keywords))}
        except (InputError, OSError) as error:
            answer = {"error": str(error)}
    return answer | {"warnings": [str(warning.message) for warning in caught]}


def _find(name: str, arguments: list[Any]) -> Callable[..., Any]:
    """Give the function of this name. A method's owner is taken off the front of `arguments`."""
    if name == "escape":
        return lambda names: [escape(text) for text in checks.names(names)]
    if name == "picture":
        return _picture
    package = sys.modules["causeqtl"]  # loaded before any of its modules
    if name in package.__all__:
        return getattr(package, name)  # type: ignore[no-any-return]
    return _member(arguments.pop(0) if arguments else None, name)


def _picture(
    result: Result, size: list[float], file: str | None, kind: str | None, **options: Any
) -> Message | None:
    """Save a plot to `file`, or else give its pixels, to fit the width and height in `size`."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    from causeqtl.render.style import DOTS_PER_INCH, save

    figure = result.plot(kind, **options)
    if file is not None:
        save(figure, Path(file))
        return None
    dpi = int(np.clip((size / figure.get_size_inches()).min(), 20, 2 * DOTS_PER_INCH))
    figure.set_dpi(dpi)
    pixels, (width, _) = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    return {"width": width, "pixels": bytearray(pixels)}


def _member(owner: object, name: str) -> Callable[..., Any]:
    """Give a public method, or a function that returns a public attribute."""
    if name.startswith("_") or not hasattr(owner, name):
        raise InputError(f"causeqtl has no function or method called {name!r}.")
    member = getattr(owner, name)
    return member if inspect.ismethod(member) else lambda: member


def decode(value: Any) -> Any:
    """Convert a value that R sent into Python objects."""
    if isinstance(value, list | tuple):
        return [decode(element) for element in value]
    if not isinstance(value, dict):
        return value
    kind = value.get(TAG)
    if kind == "numbers":
        numbers = np.frombuffer(value["bytes"], dtype="<f8")
        return np.where(np.isnan(numbers), np.nan, numbers)  # R's NA is a signalling NaN
    if kind == "logical":
        return pd.array(decode(value["numbers"]), dtype="Float64").astype("boolean")
    if kind == "text":
        return np.array([*value["values"], None], dtype=object)[_codes(value)]
    if kind == "factor":
        return pd.Categorical.from_codes(_codes(value), pd.Index(value["values"], dtype=object))
    if kind == "table":
        return _decode_table(value)
    if kind in _OBJECTS:
        fields = {key: decode(field) for key, field in value.items() if key != TAG}
        return _OBJECTS[kind](**fields)
    if kind == "result":
        return restore(json.loads(value["run"]), _restored_tables(value))
    return {key: decode(entry) for key, entry in value.items()}


def _probabilities(chromosomes: dict[str, Message]) -> Haplotypes:
    arrays = {}
    for name, chromosome in chromosomes.items():
        axis_labels = chromosome["labels"]
        shape = [len(labels) for labels in axis_labels]
        probabilities = chromosome["values"].reshape(shape, order="F")
        arrays[name] = (probabilities, axis_labels)
    return from_qtl2(arrays)


def _cross2(sex: pd.DataFrame | None, **parts: Any) -> Cross:
    return Cross(sex=None if sex is None else sex.iloc[:, 0], **parts)


_OBJECTS: dict[object, Callable[..., object]] = {
    "probabilities": _probabilities,
    "cross2": _cross2,
    "cross": from_rqtl,
    "input": Table,
}


def _codes(value: Message) -> Indices:
    """Convert R's codes, which count from 1, into codes from 0, with -1 for NA."""
    return np.asarray(np.nan_to_num(decode(value["codes"]), nan=0) - 1, dtype=np.intp)


def _decode_table(value: Message) -> pd.DataFrame:
    """Rebuild a data frame from R.

    Its numeric columns arrive as one block of (columns, rows), so that a wide table costs no more
    than a long one.
    """
    row_count = int(value["size"])
    names = value["names"]
    others = {int(column["position"]) - 1: decode(column["values"]) for column in value["others"]}
    numeric_positions = [position for position in range(len(names)) if position not in others]
    block = decode(value["block"]).reshape(len(numeric_positions), row_count).T
    numeric_part = pd.DataFrame(block, columns=numeric_positions)
    other_part = pd.DataFrame(others, index=range(row_count))
    parts = [part for part in (numeric_part, other_part) if part.shape[1]]
    table = pd.concat(parts, axis=1) if parts else numeric_part
    table = table.sort_index(axis=1).set_axis(names, axis=1)
    return table if value["rows"] is None else table.set_axis(value["rows"])


def _restored_tables(value: Message) -> dict[str, pd.DataFrame]:
    """Give a result's tables their integer and Boolean columns back."""
    types = json.loads(value["types"])
    tables = decode(value["tables"])
    return {name: tables[name].astype(columns) for name, columns in types.items()}


def encode(value: Any) -> Any:
    """Convert a Python value into the lists, dictionaries and bytes that R reads."""
    if isinstance(value, Result):
        return _encode_result(value)
    if isinstance(value, Study):
        return {TAG: "study", "object": value, "text": repr(value)}
    if isinstance(value, pd.Series):
        value = value.to_frame()
    if isinstance(value, pd.DataFrame):
        return {
            TAG: "table",
            "names": list(map(str, value.columns)),
            "size": len(value),
            "rows": None if has_automatic_index(value) else list(map(str, value.index)),
            "columns": [_encode_column(column) for _, column in value.items()],
        }
    if dataclasses.is_dataclass(value):
        public = [name for name in dir(value) if not name.startswith("_")]
        members = {name: getattr(value, name) for name in public}
        value = {name: member for name, member in members.items() if not callable(member)}
    if isinstance(value, dict):
        return {key: encode(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | pd.Index):
        return [encode(element) for element in value]
    # R's integers have 32 bits.
    return float(value) if type(value) is int and abs(value) >= 2**31 else value


def _encode_column(column: pd.Series) -> Message:
    mode = {"f": "double", "i": "integer", "u": "integer", "b": "logical"}.get(column.dtype.kind)
    if mode:
        return {TAG: "numbers", "mode": mode, "bytes": bytearray(column.to_numpy("<f8").tobytes())}
    categories = pd.Categorical(column)
    # R's codes count from 1, and a missing value is NA.
    codes = pd.Series(categories.codes + 1.0).replace(0.0, np.nan)
    return {
        TAG: "factor" if isinstance(column.dtype, pd.CategoricalDtype) else "text",
        "values": list(map(str, categories.categories)),
        "codes": _encode_column(codes),
    }


def _encode_result(result: Result) -> Message:
    members: Message = {**result.tables, "run": result.run, **result.extras()}
    types = {
        name: {column: dtype.str for column, dtype in table.dtypes.items() if dtype.kind in "ib"}
        for name, table in result.tables.items()
    }
    return {
        TAG: "result",
        "members": encode(members),
        "attributes": {
            "class": [f"causeqtl_{result.analysis}", "causeqtl_result"],
            "summary": result.summary(),
            "run": json.dumps(result.run),
            "types": json.dumps(types),
            "tables": list(result.tables),
        },
    }
