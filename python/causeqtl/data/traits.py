"""A trait: its values, and the family of models that suits them."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, examples


class Family(Enum):
    QUANTITATIVE = "quantitative"
    BINARY = "binary"


@dataclass(frozen=True)
class Trait:
    """A trait is a phenotype, or a gene's expression, whose loci are to be mapped."""

    name: str
    values: Floats  # on the study's samples; NaN where missing
    label: str  # its name in the tables, which differs from the ID of every other gene
    levels: tuple[str, ...] = ()  # of a binary trait: what its 0 and its 1, the case, stand for
    feature: tuple[str, str] | None = None  # its layer and its ID, if it is a gene's expression

    @property
    def family(self) -> Family:
        return Family.BINARY if self.levels else Family.QUANTITATIVE

    @classmethod
    def of(cls, name: str, values: Floats, case: str | None = None) -> "Trait":
        """Makes a trait. With two values it is binary, and by default the higher is the case."""
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) != 2:
            if case is not None:
                raise InputError(
                    f"case is for a trait with two levels; {name!r} has {len(distinct):,}."
                )
            return cls(name, values, name)
        coded = np.where(np.isnan(values), np.nan, values == distinct[1])
        return cls.binary(name, coded, tuple(map(identifier, distinct)), case)

    @classmethod
    def binary(
        cls, name: str, values: Floats, levels: tuple[str, ...], case: str | None
    ) -> "Trait":
        """Makes a trait of 0 and 1, which are swapped if `case` names the first level."""
        folded = [level.casefold() for level in levels]
        if case is not None and case.casefold() not in folded:
            raise InputError(f"case is {case!r}, but {name!r} has the levels {examples(levels)}.")
        if case is not None and case.casefold() == folded[0]:
            return cls(name, 1 - values, name, levels[::-1])
        return cls(name, values, name, levels)
