"""A trait: its values, and the family of models that suits them."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from causeqtl.base.arrays import Floats


class Family(Enum):
    QUANTITATIVE = "quantitative"
    BINARY = "binary"


@dataclass(frozen=True)
class Trait:
    name: str
    values: Floats  # on the study's samples; NaN where missing
    family: Family
    label: str  # in the tables; a gene has this ID only if it is the trait

    @classmethod
    def of(cls, name: str, values: Floats, label: str) -> "Trait":
        two_valued = len(np.unique(values[~np.isnan(values)])) == 2
        return cls(name, values, Family.BINARY if two_valued else Family.QUANTITATIVE, label)
