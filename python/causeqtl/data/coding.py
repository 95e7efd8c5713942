"""How a locus enters a regression: as which columns, and with how many degrees of freedom."""

from collections.abc import Sequence
from dataclasses import dataclass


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

    @property
    def width(self) -> int:
        return len(self.columns)


DOSAGE = Coding(("dosage",), 1)
