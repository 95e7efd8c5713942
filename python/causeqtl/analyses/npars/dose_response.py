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

_DOSE = re.compile(r"(?P<prefix>[^\d.-]*?)(?P<amount>\d*[.,]?\d+(?:[eE][-+]?\d+)?)(?P<unit>\D*)")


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
    log_doses = np.log(amounts[order])
    responses = _filled_from_lines(grid.only_numbers()[:, order], log_doses)
    areas = ((responses[:, 1:] + responses[:, :-1]) / 2 * np.diff(log_doses)).sum(axis=1)
    return pd.Series(areas, index=grid.rows.rename("sample"), name="area")


def _filled_from_lines(responses: Floats, log_doses: Floats) -> Floats:
    """Fills each sample's missing responses from its least-squares line on the log dose."""
    observed = ~np.isnan(responses)
    # A sample with fewer than two responses has no line: it gets 0 / 0, and so stays missing.
    with np.errstate(invalid="ignore", divide="ignore"):
        counts = observed.sum(axis=1, keepdims=True)
        mean_log_doses = np.where(observed, log_doses, 0).sum(axis=1, keepdims=True) / counts
        mean_responses = np.nansum(responses, axis=1, keepdims=True) / counts
        centred = log_doses - mean_log_doses
        squares = np.where(observed, centred**2, 0).sum(axis=1, keepdims=True)
        slopes = np.nansum(centred * responses, axis=1, keepdims=True) / squares
        lines = mean_responses + slopes * centred
    return np.where(observed, responses, lines)


def _doses(columns: pd.Index, given: Sequence[float] | None, source: str) -> Floats:
    """Reads the dose of each column from those `given`, or else from the column's name."""
    names = list(columns) if given is None else checks.names(given)
    matches = [match for name in names if (match := _DOSE.fullmatch(name))]
    one_for_each_column = len(matches) == len(names) == len(columns)
    one_unit = len({(match["prefix"], match["unit"]) for match in matches}) == 1
    if not one_for_each_column or not one_unit or (given is None and _are_numbered(matches)):
        raise InputError(
            f"{source} has the columns {examples(columns)}. Name each by its dose, in one unit, or "
            "give as many positive doses."
        )
    amounts = np.array([float(match["amount"].replace(",", ".")) for match in matches])
    if amounts.min() <= 0 or len(amounts) < 2 or len(set(amounts)) < len(amounts):
        raise InputError(
            f"{source}: a log-dose curve needs two or more distinct doses above zero, not "
            f"{examples(names, 12)}. Leave out the untreated control, and average replicates."
        )
    return amounts


def _are_numbered(matches: Sequence[re.Match[str]]) -> bool:
    """Recognises names such as dose1, dose2, which number the doses and do not give them."""
    return all(
        match["prefix"] and match["amount"] == str(number)
        for number, match in enumerate(matches, 1)
    )
