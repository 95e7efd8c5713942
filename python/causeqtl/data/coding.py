"""How a locus enters a regression: as which columns, and with how many degrees of freedom."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from causeqtl.base.arrays import Floats, Indices


@dataclass(frozen=True)
class Coding:
    """A coding names the columns of each locus. Its rank is how many are free, given a mean."""

    columns: tuple[str, ...]
    rank: int
    by_founder: bool = False

    @classmethod
    def of_founders(cls, names: Sequence[str]) -> "Coding":
        """Gives each founder a column. Their dosages add up to a constant, so one is not free."""
        return cls(tuple(names), len(names) - 1, by_founder=True)

    @classmethod
    def free(cls, width: int) -> "Coding":
        """Describes so many columns that nothing ties to each other."""
        return cls(("column",) * width, width)

    @property
    def width(self) -> int:
        return len(self.columns)


DOSAGE = Coding(("dosage",), 1)


@dataclass(frozen=True)
class Terms:
    """These terms go beyond a locus's dosage: dominance, and products with some covariates."""

    dominance: bool = False
    # By covariate, its centred (columns, samples of the study).
    modifiers: Mapping[str, Floats] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.dominance or bool(self.modifiers)

    def coding(self, additive: Coding) -> Coding:
        """Gives the coding of a locus that has these terms."""
        own = additive.columns + ("dominance",) * self.dominance
        names = [name for name, columns in self.modifiers.items() for _ in columns]
        products = tuple(f"{column} × {name}" for name in names for column in own)
        rank = (additive.rank + self.dominance) * (1 + len(names))
        return Coding(own + products, rank, additive.by_founder)

    def with_products(self, matrices: Floats, samples: Indices) -> Floats:
        """Appends to (loci, columns, these samples) their products with the covariates."""
        products = [
            matrices * own[samples] for columns in self.modifiers.values() for own in columns
        ]
        return np.concatenate([matrices, *products], axis=1)
