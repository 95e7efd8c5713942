"""Checks on single values. R passes numbers as floats, and a vector of one as a scalar."""

import math
from collections.abc import Collection, Iterable
from numbers import Real

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError


def whole_number(name: str, value: object, lowest: int, highest: float = math.inf) -> int:
    if isinstance(value, Real) and not isinstance(value, bool):
        checked = float(value)
        if checked.is_integer() and lowest <= checked <= highest:
            return int(checked)
    raise InputError(f"{name} must be a whole number {span(lowest, highest)}, not {value!r}.")


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def choice(name: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(options)}; not {value!r}.")
    return value


def names(value: object) -> list[str]:
    """Gives one ID, or several, as a list of text."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [identifier(name) for name in value]
    return [identifier(value)]


def identifier(value: object) -> str:
    """Writes an ID as text. Spreadsheets and R turn the ID 12 into 12.0."""
    if type(value) is str:
        return value.strip()
    if isinstance(value, float | np.floating):
        if np.isnan(value):
            return ""
        return str(int(value)) if value.is_integer() else str(value)
    return "" if value is None or value is pd.NA else str(value).strip()


def span(lowest: float, highest: float) -> str:
    return f"of at least {lowest:,}" if highest == math.inf else f"from {lowest:,} to {highest:,}"
