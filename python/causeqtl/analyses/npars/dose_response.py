"""The nPARS paper's phenotype: the area under each sample's log-dose response curve."""

import re
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError, examples
from causeqtl.base.settings import About, from_keywords, settings
from causeqtl.formats.readers import read_grid
from causeqtl.formats.sources import Source, TableLike
from causeqtl.formats.tables.grid import check_labels

_DOSE = re.compile(r"([^\d.-]*?)(\d*[.,]?\d+(?:[eE][-+]?\d+)?)(\D*)")


@settings
class Responses:
    responses: Annotated[TableLike, About("A row for each sample, and a column for each dose.")]
    doses: Annotated[
        Sequence[float] | None,
        About("One for each column. By default, the numbers in the columns' names."),
    ] = None


@from_keywords(Responses)
def dose_response_area(given: Responses) -> pd.Series:
    """Turns each sample's responses to several doses of a drug into one trait.

    That is the area under the curve of response against the natural logarithm of the dose, by the
    trapezoid rule. A missing response is filled from the sample's own straight line.

    Returns:
        The areas, by sample. One with fewer than two responses has none.

    Example:
        >>> responses = pd.DataFrame({"1 uM": [1.0, 1.0], "10 uM": [1.0, 0.0]}, ["a", "b"])
        >>> cq.dose_response_area(responses).round(2).to_dict()
        {'a': 2.3, 'b': 1.15}
    """
    source = Source("responses", given.responses)
    grid = read_grid(source)
    check_labels(source.name, "sample", grid.rows)
    amounts = _doses(grid.columns, given.doses, source.name)
    order = np.argsort(amounts)
    logs, values = np.log(amounts[order]), grid.only_numbers()[:, order]

    seen = ~np.isnan(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        count = seen.sum(axis=1, keepdims=True)
        centred = logs - (seen * logs).sum(axis=1, keepdims=True) / count
        slopes = np.nansum(centred * values, axis=1) / (seen * centred**2).sum(axis=1)
        line = np.nansum(values, axis=1, keepdims=True) / count + slopes[:, np.newaxis] * centred
    filled = np.where(seen, values, line)
    areas = ((filled[:, 1:] + filled[:, :-1]) / 2 * np.diff(logs)).sum(axis=1)
    return pd.Series(areas, index=grid.rows.rename("sample"), name="area")


def _doses(columns: pd.Index, given: Sequence[float] | None, source: str) -> Floats:
    names = list(columns) if given is None else checks.names(given)
    parts = [found for name in names if (found := _DOSE.fullmatch(name))]
    # Names such as dose1, dose2 number the doses; they do not give them.
    numbered = given is None and [part[2] for part in parts] == [
        str(i + 1) for i in range(len(parts))
    ]
    one_unit = len({(part[1], part[3]) for part in parts}) == 1
    if not len(parts) == len(names) == len(columns) or not one_unit or (numbered and parts[0][1]):
        raise InputError(
            f"{source} has the columns {examples(columns)}. Name each by its dose, in one unit, or "
            "give as many positive doses."
        )
    amounts = np.array([float(part[2].replace(",", ".")) for part in parts])
    if amounts.min() <= 0 or not 1 < len(amounts) == len(set(amounts)):
        raise InputError(
            f"{source}: a log-dose curve needs two or more distinct doses above zero, not "
            f"{examples(names, 12)}. Leave out the untreated control, and average replicates."
        )
    return amounts
