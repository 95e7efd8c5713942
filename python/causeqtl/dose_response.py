"""The nPARS paper's phenotype: the area under each sample's log-dose response curve."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from causeqtl import checks
from causeqtl.arrays import Floats
from causeqtl.errors import InputError, examples
from causeqtl.inputs.grid import check_labels
from causeqtl.inputs.sources import Source, TableLike

_DOSE = re.compile(r"([^\d.-]*?)(\d*[.,]?\d+(?:[eE][-+]?\d+)?)(\D*)")


def dose_response_area(responses: TableLike, doses: Sequence[float] | None = None) -> pd.Series:
    """By the trapezoid rule over the natural logarithm of the dose.

    A missing response is filled from that sample's own straight line through its other responses.
    A sample with fewer than two has no area.

    Args:
        responses: A row for each sample, and a column for each dose.
        doses: One for each column. By default, the numbers in the columns' names.
    """
    source = Source("responses", responses)
    grid = source.grid()
    check_labels(source.name, "sample", grid.rows)
    amounts = _doses(grid.columns, doses, source.name)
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
