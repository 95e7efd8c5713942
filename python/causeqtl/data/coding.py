"""How a locus enters a regression: as which columns, and with how many degrees of freedom."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from causeqtl.base.arrays import Floats, Indices


@dataclass(frozen=True)
class Coding:
    """A coding names the columns with which each locus enters a regression.

    Its rank is the number of degrees of freedom that they add to a model with an intercept.
    """

    columns: tuple[str, ...]
    rank: int
    by_founder: bool = False

    @classmethod
    def of_founders(cls, names: Sequence[str]) -> "Coding":
        """Gives each founder a column. Their dosages add up to a constant, so one is not free."""
        return cls(tuple(names), len(names) - 1, by_founder=True)

    @classmethod
    def free(cls, width: int) -> "Coding":
        """Makes a coding of `width` columns that are linearly independent."""
        return cls(("column",) * width, width)

    @property
    def width(self) -> int:
        return len(self.columns)


DOSAGE = Coding(("dosage",), 1)


@dataclass(frozen=True)
class Terms:
    """A locus may have terms beyond its dosage: dominance, and interactions with covariates."""

    dominance: bool = False
    # The centred columns of each interacting covariate, as (columns, samples of the study).
    modifiers: Mapping[str, Floats] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.dominance or bool(self.modifiers)

    def coding(self, additive: Coding) -> Coding:
        """Gives the coding of a locus that has these terms."""
        main_effects = additive.columns
        main_rank = additive.rank
        if self.dominance:
            main_effects += ("dominance",)
            main_rank += 1
        # A covariate with several columns is named once for each.
        covariates = [name for name, columns in self.modifiers.items() for _ in columns]
        products = tuple(f"{effect} × {name}" for name in covariates for effect in main_effects)
        rank = main_rank * (1 + len(covariates))
        return Coding(main_effects + products, rank, additive.by_founder)

    def with_products(self, matrices: Floats, samples: Indices) -> Floats:
        """Appends to genotypes, as (loci, columns, samples), their products with the covariates."""
        terms = [matrices]
        for columns in self.modifiers.values():
            terms += [matrices * column[samples] for column in columns]
        return np.concatenate(terms, axis=1)
