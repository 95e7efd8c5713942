"""Results as R objects: the same that the R package returns."""

import os
from pathlib import Path
from typing import Any

import causeqtl as cq
from causeqtl.interop import encode
from causeqtl_r.session import r_function, robjects


def to_r(value: Any) -> Any:
    """Hands a result, or one table, to R code that runs in this process through rpy2.

    Returns:
        A list of data frames, as the R package gives; or one data frame.

    Example:
        >>> list(causeqtl_r.to_r(pd.DataFrame({"lod": [3.5]})).names)
        ['lod']
    """
    return r_function("transport", "from_python")(_message(encode(value)))


def write_rds(result: cq.Result, path: str | os.PathLike[str]) -> None:
    """Writes a result to a file that R's `readRDS` opens with no package and no Python.

    Returns:
        Nothing.

    Example:
        >>> causeqtl_r.write_rds(cq.network(cq.simulate("ial", genes=5).study), "network.rds")
    """
    robjects().r["saveRDS"](to_r(result), str(Path(path).expanduser()))


def _message(value: Any) -> Any:
    """Converts lists and dictionaries into the R objects that reticulate would make of them."""
    r = robjects()
    if isinstance(value, dict):
        entries = r.r["list"](*map(_message, value.values()))
        return r.r["setNames"](entries, r.StrVector(list(value)))
    if isinstance(value, list):
        is_text = len(value) > 0 and all(isinstance(element, str) for element in value)
        return r.StrVector(value) if is_text else r.r["list"](*map(_message, value))
    if isinstance(value, bytearray):
        return r.vectors.ByteVector(bytes(value))
    if isinstance(value, cq.Study):
        raise cq.InputError("A study lives in Python; convert its tables instead.")
    return r.NULL if value is None else r.r["c"](value)
