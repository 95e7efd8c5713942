"""Refuse summary statistics whose numbers are not what their roles say, and say what they are."""

import numpy as np

from causeqtl.base.errors import InputError
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.cells import Cells
from causeqtl.formats.summaries.columns import P_ROLES, call_with
from causeqtl.formats.summaries.strength import Agreement, Strengths

_FEWEST_COMPARED = 20  # a file with fewer comparisons is judged as though it had this many
# Most odds ratios lie in this range, and most effects of a variant nearer to 0.
_NEAR_ONE = (0.8, 1.25)
# The roles that a column may have in truth, by the role that it has.
_MISTAKEN_FOR = {
    "beta": ("odds_ratio",),
    "odds_ratio": ("beta",),
    "p": ("log10_p", "ln_p"),
    "log10_p": ("ln_p", "p"),
    "ln_p": ("log10_p", "p"),
}
_MEANINGS = {
    "beta": "effects or log odds",
    "odds_ratio": "odds ratios",
    "p": "plain p-values",
    "log10_p": "logarithms to base 10",
    "ln_p": "natural logarithms",
}


class Faults:
    """Faults checks the rows of one file, a batch at a time, and all of them at the end."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._compared = 0
        self._contradicted = 0
        self._worst_contradicted = -1
        self._worst_cells: Cells | None = None  # on which other roles are tried

    def check(self, cells: Cells, strengths: Strengths) -> None:
        fault = _impossible_values(cells)
        if fault is not None:
            raise self._refusal(fault, cells)
        agreement = Agreement.of(cells, strengths)
        self._compared += agreement.compared
        self._contradicted += agreement.contradicted
        if agreement.contradicted > self._worst_contradicted:
            self._worst_contradicted = agreement.contradicted
            self._worst_cells = cells

    def check_all(self) -> None:
        cells = self._worst_cells
        if cells is None or not _is_poor(Agreement(self._compared, self._contradicted)):
            return
        fault = f"{cells.source}: its tests do not fit the effects and their standard errors"
        raise self._refusal(fault, cells)

    def _refusal(self, fault: str, cells: Cells) -> InputError:
        """Follow a fault with each change of a role that would mend it."""
        if "values" in cells:  # a VCF's fields have no roles to change
            return InputError(f"{fault}.")
        remedies = []
        for role in filter(cells.__contains__, _MISTAKEN_FOR):
            for true_role in _MISTAKEN_FOR[role]:
                if _is_sound(cells.with_role(role, true_role)):
                    column = cells.names[role]
                    remedies.append(
                        f"If {column!r} holds {_MEANINGS[true_role]}, give it the role {true_role}:"
                        f"{call_with(self._source, {true_role: column})}"
                    )
        if _is_no_share(cells, "frequency"):
            unread = call_with(self._source, {"frequency": ""})
            remedies.append(f"If it holds no frequencies, leave it unread:{unread}")
        if not remedies and _impossible_values(cells) is None:
            tests = filter(cells.__contains__, (*P_ROLES, "chi_square", "z"))
            unread = call_with(self._source, dict.fromkeys(tests, ""))
            remedies.append(f"If those tests are of something else, leave them unread:{unread}")
        return InputError((f"{fault}. " + "\n".join(remedies)).rstrip())


def _is_sound(cells: Cells) -> bool:
    if _impossible_values(cells) is not None:
        return False
    return not _is_poor(Agreement.of(cells, Strengths.of(cells)))


def _is_poor(agreement: Agreement) -> bool:
    return 2 * agreement.contradicted > max(agreement.compared, _FEWEST_COMPARED)


def _is_no_share(cells: Cells, role: str) -> bool:
    return bool((np.abs(cells.numbers(role) - 0.5) > 0.5).any())


def _impossible_values(cells: Cells) -> str | None:
    """Describe a column whose values cannot be of its role, if there is one."""
    for role, what in (("frequency", "not between 0 and 1"), ("p", "no p-value")):
        if _is_no_share(cells, role):
            return cells.column_has(role, f"a value that is {what}")
    if (cells.numbers("odds_ratio") < 0).any():
        return cells.column_has("odds_ratio", "a negative value, which no odds ratio is")
    betas = cells.numbers("beta")
    is_near_one = (betas > _NEAR_ONE[0]) & (betas < _NEAR_ONE[1])
    if 2 * is_near_one.sum() > max(len(cells), _FEWEST_COMPARED) and not (betas < 0).any():
        return cells.column_has("beta", "only positive values, most of them near 1")
    return None
