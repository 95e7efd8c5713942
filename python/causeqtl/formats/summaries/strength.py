"""Take a variant's strength, its absolute z-score, from the most precise thing that was written.

That is the program's own test, unless it has fewer digits than the effect over its error, and
agrees with that as far as those digits go. The sign is the effect's.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.constants import NORMAL_QUANTILE
from causeqtl.formats.summaries.cells import Cells

# A test contradicts its effect if their z-scores differ by this factor. The t distribution, genomic
# control and the saddlepoint approximation stay within it, for most variants.
CONTRADICTING_FACTOR = 1.5
_LARGEST_COMPARED_Z = 8  # beyond it, a p-value may have met a floor
_SMALLEST_PARSED_P = 1e-300  # below it a float may underflow, so the logarithm comes from the text
_SMALLEST_FLOAT = np.finfo(float).smallest_subnormal
# An effect that is rounded to 0 has no sign. Up to this z-score, a z of 0 is then near enough.
_LARGEST_UNSIGNED_Z = 1
_MOST_DIGITS = 6  # that are told apart. A number with more is as good as exact.
# The number of zeros at the end of each whole number below 10 ** _MOST_DIGITS.
_FINAL_ZEROS = np.zeros(10**_MOST_DIGITS, np.int8)
for _power in range(1, _MOST_DIGITS + 1):
    _FINAL_ZEROS[:: 10**_power] = _power


class Rounded(NamedTuple):
    """Rounded holds numbers, NaN where unknown, and how far rounding may have moved each."""

    values: Floats
    margins: Floats

    @classmethod
    def as_written(cls, values: Floats) -> "Rounded":
        """Give each number half a unit of its last digit that is not 0, and give 0 no margin."""
        sizes = np.abs(values)
        has_digits = (sizes > _SMALLEST_PARSED_P) & (sizes < np.inf)
        sizes = np.where(has_digits, sizes, 1)
        units = 10 ** (np.floor(np.log10(sizes)) - _MOST_DIGITS)
        later_digits = np.rint(sizes / units).astype(np.int64) % 10**_MOST_DIGITS
        half_units = 0.5 * 10.0 ** np.arange(_MOST_DIGITS + 1)
        margins = units * half_units[_FINAL_ZEROS[later_digits]]
        return cls(values, np.where(has_digits, margins, 0))

    def sharpened_by(self, other: "Rounded") -> "Rounded":
        """Take the other's numbers where these lack one, or round the same one more coarsely."""
        agrees = np.abs(self.values - other.values) <= self.margins + other.margins
        return self.replaced(
            np.isnan(self.values) | (agrees & (other.margins < self.margins)), other
        )

    def replaced(self, where: Mask, other: "Rounded") -> "Rounded":
        values = np.where(where, other.values, self.values)
        return Rounded(values, np.where(where, other.margins, self.margins))

    def over(self, divisors: "Rounded") -> "Rounded":
        """Divide the sizes of these numbers by those of the divisors that are above 0."""
        is_positive = (divisors.values > 0) & (divisors.values < np.inf)
        positive = np.where(is_positive, divisors.values, np.nan)
        ratios = np.abs(self.values) / positive
        least_divisors = np.maximum(positive - divisors.margins, 0)
        largest = (np.abs(self.values) + self.margins) / least_divisors
        return Rounded(ratios, np.where(self.values == 0, np.inf, largest - ratios))

    def take(self, rows: Mask) -> "Rounded":
        return Rounded(self.values[rows], self.margins[rows])


class Strengths(NamedTuple):
    """Strengths holds what the rows say of their variants' absolute z-scores, and their effects."""

    by_p: Rounded  # infinite where p is 0
    by_statistic: Rounded  # from a stated χ² or z, or else from the effect over its error
    effects: Rounded
    errors: Rounded
    signs: Floats  # 0 if the effect is rounded to that

    @classmethod
    @np.errstate(divide="ignore", invalid="ignore", over="ignore")  # such rows end as NaN
    def of(cls, cells: Cells) -> "Strengths":
        effects = _effects(cells)
        errors = _errors(cells)
        signs = np.sign(effects.values)
        signs_of_z = np.sign(cells.numbers("z"))
        lacks_sign = np.isnan(signs) | ((signs == 0) & ~np.isnan(signs_of_z))
        return cls(
            by_p=_by_p(cells),
            by_statistic=_by_stated_statistic(cells).sharpened_by(effects.over(errors)),
            effects=effects,
            errors=errors,
            signs=np.where(lacks_sign, signs_of_z, signs),
        )

    def take(self, rows: Mask) -> "Strengths":
        return Strengths(
            by_p=self.by_p.take(rows),
            by_statistic=self.by_statistic.take(rows),
            effects=self.effects.take(rows),
            errors=self.errors.take(rows),
            signs=self.signs[rows],
        )

    @np.errstate(divide="ignore", invalid="ignore")
    def z_scores(self, limit: float, is_floor: bool) -> "ZScores":
        """Return the z-scores, given the strongest that any p-value of the GWAS has, its `limit`.

        A p-value of 0 says only that a variant is beyond the limit, and so does one at a floor.
        """
        is_cut_off = (self.by_p.values == np.inf) | (is_floor & (self.by_p.values == limit))
        statistics = self.by_statistic
        is_bound = is_cut_off & np.isnan(statistics.values)
        # A statistic is raised to the limit if only its rounding puts it below.
        may_be_at_limit = np.abs(statistics.values - limit) <= statistics.margins
        may_be_at_limit &= statistics.values > 0
        raised = np.where(may_be_at_limit, np.maximum(statistics.values, limit), statistics.values)
        cut_off = Rounded(np.where(is_bound, limit or np.nan, raised), statistics.margins)
        sizes = self.by_p.sharpened_by(statistics).replaced(is_cut_off, cut_off)

        has_no_sign = (self.signs == 0) & (sizes.values > _LARGEST_UNSIGNED_Z)
        z = np.where(has_no_sign, np.nan, self.signs * sizes.values)
        z[np.isinf(z)] = np.nan
        implied_errors = self.effects.over(sizes)
        has_effect = implied_errors.values > 0
        errors = self.errors.replaced(has_effect, self.errors.sharpened_by(implied_errors))
        effects = np.where(np.isnan(self.effects.values), z * errors.values, self.effects.values)
        return ZScores(z, effects, errors.values, is_bound)


class ZScores(NamedTuple):
    z: Floats
    effects: Floats  # as written, which need not be z times the error
    errors: Floats  # the standard errors of the effects
    is_bound: Mask  # the true z is further from 0, and the true error smaller by as much


class Agreement(NamedTuple):
    """An Agreement counts the rows whose test was compared with their effect over its error."""

    compared: int = 0
    contradicted: int = 0

    @classmethod
    @np.errstate(divide="ignore", invalid="ignore", over="ignore")
    def of(cls, cells: Cells, strengths: Strengths) -> "Agreement":
        by_p = strengths.by_p
        tests = by_p.replaced(np.isnan(by_p.values), _by_stated_statistic(cells))
        ratios = strengths.effects.over(strengths.errors)
        # The ratio of two z-scores near 0 says little, so one of them must exceed 1.
        is_away_from_zero = np.maximum(tests.values, ratios.values) > 1
        is_compared = is_away_from_zero & (tests.values < _LARGEST_COMPARED_Z)
        is_contradicted = _is_far_above(tests, ratios) | _is_far_above(ratios, tests)
        return cls(int(is_compared.sum()), int((is_compared & is_contradicted).sum()))


def _is_far_above(sizes: Rounded, others: Rounded) -> Mask:
    least = sizes.values - np.minimum(sizes.margins, sizes.values / 2)
    return np.asarray(least > CONTRADICTING_FACTOR * (others.values + others.margins))


def _written(cells: Cells, role: str) -> Rounded:
    numbers = cells.numbers(role)
    return Rounded.as_written(numbers) if role in cells else Rounded(numbers, numbers)


def _logarithms(numbers: Rounded) -> Rounded:
    return Rounded(np.log(numbers.values), -np.log1p(-numbers.margins / numbers.values))


def _effects(cells: Cells) -> Rounded:
    effects = _written(cells, "beta")
    if "odds_ratio" in cells:
        log_odds = _logarithms(_written(cells, "odds_ratio"))
        effects = effects.replaced(np.isnan(effects.values), log_odds)
    return Rounded(np.where(np.isinf(effects.values), np.nan, effects.values), effects.margins)


def _errors(cells: Cells) -> Rounded:
    """Return the standard errors, or else those that the 95% confidence intervals imply."""
    errors = _written(cells, "standard_error")
    errors = Rounded(np.where(errors.values > 0, errors.values, np.nan), errors.margins)
    if "ci_lower" not in cells:
        return errors
    lower = _written(cells, "ci_lower")
    upper = _written(cells, "ci_upper")
    odds_ratios = cells.numbers("odds_ratio")
    is_of_odds = (lower.values - odds_ratios) * (upper.values - odds_ratios) <= 0
    lower = lower.replaced(is_of_odds, _logarithms(lower))
    upper = upper.replaced(is_of_odds, _logarithms(upper))
    widths = np.abs(upper.values - lower.values)
    margins = lower.margins + upper.margins
    implied = Rounded(widths / (2 * NORMAL_QUANTILE), margins / (2 * NORMAL_QUANTILE))
    return errors.replaced(np.isnan(errors.values), implied)


def _by_stated_statistic(cells: Cells) -> Rounded:
    stated_z = _written(cells, "z")
    sizes = Rounded(np.abs(stated_z.values), stated_z.margins)
    if "chi_square" not in cells:
        return sizes
    squares = _written(cells, "chi_square")
    roots = np.sqrt(squares.values)
    return Rounded(roots, roots - np.sqrt(squares.values - squares.margins)).sharpened_by(sizes)


def _by_p(cells: Cells) -> Rounded:
    """Return the absolute z-scores of the two-sided p-values, from any of their columns."""
    from scipy.special import ndtri_exp

    log_p = _log_p(cells) if "p" in cells else _written(cells, "p")
    for role, log_of_base in (("ln_p", 1.0), ("log10_p", np.log(10))):
        if role in cells:
            written = _written(cells, role)
            natural = Rounded(-np.abs(written.values) * log_of_base, written.margins * log_of_base)
            log_p = natural.sharpened_by(log_p)
    log_tails = log_p.values - np.log(2)
    sizes = -ndtri_exp(log_tails)
    # A z-score moves with log p by the ratio of the normal tail to its density.
    log_densities = -(sizes**2 + np.log(2 * np.pi)) / 2
    return Rounded(sizes, log_p.margins * np.exp(log_tails - log_densities))


def _log_p(cells: Cells) -> Rounded:
    """Return the natural logarithms of the p-values, even of those that would underflow."""
    p_values = cells.numbers("p")
    log_p, margins = _logarithms(Rounded.as_written(p_values))
    tiny = np.flatnonzero(p_values <= _SMALLEST_PARSED_P)
    margins[tiny] = _SMALLEST_FLOAT / p_values[tiny]
    if not pa.types.is_string(cells.batch["p"].type) or not len(tiny):
        return Rounded(log_p, margins)
    for row, cell in zip(tiny, cells.batch["p"].take(tiny).to_pylist(), strict=True):
        mantissa, _, exponent = cell.lower().replace(",", ".").replace("−", "-").partition("e")
        if exponent and "<" not in mantissa:
            written = _logarithms(Rounded.as_written(np.array(float(mantissa))))
            log_p[row] = written.values + float(exponent) * np.log(10)
            margins[row] = written.margins
    return Rounded(log_p, margins)


# Of -log10 p at the least positive numbers: of a double's 1 - p, a float, and a subnormal float.
_MACHINE_FLOORS = (15.654, 15.955, 37.930, 44.854)
_SUBNORMAL_DOUBLES = (307, 324)  # the range of -log10 p in which a double loses its digits
_HIGHEST_ROUND_FLOOR = 15  # of -log10 p: a weaker power of ten is taken to be exact
# Variants in full LD may share a p-value. Their effects then differ by less than this factor.
_SPREAD_OF_TWINS = 1.05


def is_a_floor(limit: float, tied: list[Strengths]) -> bool:
    """Say whether the smallest p-value of a GWAS stands for any smaller one.

    `limit` is its z-score, and `tied` has the rows that share it. It is a floor if those differ in
    strength, or if it is a customary floor that their statistics do not bear out.
    """
    from scipy.special import log_ndtr

    statistics = _joined([rows.by_statistic for rows in tied])
    has_statistics = not np.isnan(statistics.values).all()
    sizes = statistics if has_statistics else _joined([rows.effects for rows in tied])
    sizes = sizes.take(~np.isnan(sizes.values))
    highest = np.max(np.abs(sizes.values) - sizes.margins, initial=0)
    lowest = np.min(np.abs(sizes.values) + sizes.margins, initial=np.inf)
    if highest > _SPREAD_OF_TWINS * lowest:
        return True
    is_borne_out = has_statistics and highest <= limit < CONTRADICTING_FACTOR * lowest
    exponent = -(log_ndtr(-limit) + np.log(2)) / np.log(10)
    is_round = np.isclose(exponent, np.rint(exponent), 1e-9) and exponent > _HIGHEST_ROUND_FLOOR
    is_subnormal = _SUBNORMAL_DOUBLES[0] < exponent < _SUBNORMAL_DOUBLES[1]
    is_of_machine = np.isclose(exponent, _MACHINE_FLOORS, 0, 0.01).any()
    return bool((is_round or is_subnormal or is_of_machine) and not is_borne_out)


def _joined(parts: list[Rounded]) -> Rounded:
    values = np.concatenate([part.values for part in parts])
    return Rounded(values, np.concatenate([part.margins for part in parts]))
