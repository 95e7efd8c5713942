"""Checks on keyword arguments. R passes numbers as floats, and a vector of one as a scalar."""

import math
from collections.abc import Collection, Iterable
from numbers import Real

import numpy as np

from causeqtl.errors import InputError
from causeqtl.inputs.grid import identifier


def number(name: str, value: object, lowest: float, highest: float = math.inf) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        checked = float(value)
        if math.isfinite(checked) and lowest <= checked <= highest:
            return checked
    raise InputError(f"{name} must be a number {_span(lowest, highest)}, not {value!r}.")


def whole_number(name: str, value: object, lowest: int, highest: float = math.inf) -> int:
    if isinstance(value, Real) and not isinstance(value, bool):
        checked = float(value)
        if checked.is_integer() and lowest <= checked <= highest:
            return value if isinstance(value, int) else int(checked)
    raise InputError(f"{name} must be a whole number {_span(lowest, highest)}, not {value!r}.")


def seed(value: object) -> int:
    return whole_number("seed", value, 0, 2**53)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def choice(name: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(options)}; not {value!r}.")
    return value


def names(value: object) -> list[str]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [identifier(item) for item in value]
    return [identifier(value)]


def _span(lowest: float, highest: float) -> str:
    return f"of at least {lowest:,}" if highest == math.inf else f"from {lowest:,} to {highest:,}"
