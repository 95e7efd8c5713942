"""A table of discrete and continuous columns, and its prior, as deal's score takes them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.base.errors import InputError
from causeqtl.base.limits import LARGEST_VALUE
from causeqtl.formats.tables.data_frames import without_r_missing

MOST_LEVELS = 1000


def with_text_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Checks that a table is a data frame, and gives its columns distinct names that are text."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"The table must be a data frame, not {type(table).__name__}.")
    table = without_r_missing(table).rename(columns=str)
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(f"The table has two columns called {name!r}; rename one.")
    return table


def is_discrete(column: pd.Series) -> bool:
    dtype = column.infer_objects().dtype
    return bool(pd.api.types.is_bool_dtype(dtype) or not pd.api.types.is_numeric_dtype(dtype))


@dataclass(frozen=True)
class MixedTable:
    """A mixed table holds complete rows as the core takes them, with the discrete nodes first."""

    nodes: list[str]
    levels: list[int]
    samples: int
    core: _core.MixedTable

    @classmethod
    def from_frame(cls, table: pd.DataFrame) -> "MixedTable":
        table = table.dropna()
        if len(table) < 2:
            raise InputError(f"The table has {len(table)} complete rows; at least 2 are needed.")
        discrete = [name for name in table.columns if is_discrete(table[name])]
        continuous = [name for name in table.columns if name not in discrete]
        factors = [pd.Categorical(table[name]) for name in discrete]
        levels = [len(factor.categories) for factor in factors]
        for name, count in zip(discrete, levels, strict=True):
            if count > MOST_LEVELS:
                raise InputError(
                    f"Column {name!r} has {count:,} levels; the limit is {MOST_LEVELS:,}. "
                    "Make it numeric or leave it out."
                )
        values = table[continuous].to_numpy(dtype=float).T
        for name, column in zip(continuous, values, strict=True):
            if np.abs(column).max() > LARGEST_VALUE:
                raise InputError(f"Column {name!r} has an infinite value; mark it as missing.")
            if np.ptp(column) < 1 / LARGEST_VALUE:
                raise InputError(f"Column {name!r} is constant on the complete rows; leave it out.")
        codes = np.array([factor.codes for factor in factors], dtype=np.intc)
        core = _core.MixedTable(codes.reshape(len(factors), len(table)), levels, values)
        return cls(discrete + continuous, levels, len(table), core)

    def is_discrete(self, node: str) -> bool:
        return self.nodes.index(node) < len(self.levels)

    def check_edge(self, source: str, target: str) -> None:
        if self.is_discrete(target) and not self.is_discrete(source):
            raise InputError(
                f"The discrete node {target!r} cannot have the continuous parent {source!r}."
            )

    def prior(self, imaginary_size: float | None, phi_prior: str) -> _core.Prior:
        """Gives the prior of the score, which weighs as much as `imaginary_size` samples."""
        configurations = math.prod(map(float, self.levels))
        if configurations > LARGEST_VALUE:
            raise InputError("The discrete columns have over 1e100 configurations; use fewer.")
        if imaginary_size is None and phi_prior == "npars":
            return _core.npars_prior(configurations)
        size = 2 * configurations if imaginary_size is None else imaginary_size
        # The scale must be positive, which it is if the size is above `least`.
        if phi_prior == "bottcher":
            scale = size - configurations
            least = configurations
        elif phi_prior == "heckerman":
            per_configuration = size / configurations
            scale = size * (per_configuration - 2) / (per_configuration + 1)
            least = 2 * configurations
        else:
            scale = size / 2
            least = 0
        if len(self.levels) == len(self.nodes):
            least = 0  # the scale concerns continuous nodes alone
        if size <= least:
            raise InputError(
                f"With phi_prior={phi_prior!r} and these columns, imaginary_size must be above "
                f"{least:g}; it is {size:g}."
            )
        return _core.Prior(size, scale)
