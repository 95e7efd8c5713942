"""The shuffles that give traits their genome-wide thresholds, and which traits can share them.

The highest LOD that chance gives depends on how a trait's residuals are distributed, and on how
alike relatives are, but not on which sample has which. So traits are put in classes by those, and
each class is shuffled once.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.kinship import WHOLE, Kinship
from causeqtl.cohort.preparation import Prepared
from causeqtl.stats.design import Design, unit_rows
from causeqtl.stats.error_rates import FWER_LEVEL, log_fitted_tail, p_fwer
from causeqtl.stats.large_deviations import tail_exponents
from causeqtl.stats.relatives.mixed_model import HERITABILITIES
from causeqtl.stats.shuffles import UNEQUAL, equalise_spreads, ranked_orders, shuffled_orders

# Residuals count as normal if their skewness and kurtosis are this near those of normal scores.
MOST_SKEWNESS = 0.3
MOST_EXCESS_KURTOSIS = 0.6
NORMAL_KURTOSIS = 3
# Normal traits share their shuffles whatever their heritability. In simulated outbred mice and
# diverse panels, the error rate of one threshold stayed within 0.043 to 0.055 from 0 to 0.95.
SHARED_HERITABILITY = 0.5
# In simulated sibships, the threshold of a mostly zero trait rose by about a tenth over the whole
# range of its liability's heritability. So a few steps of that tell its classes apart.
LIABILITY_STEPS = 2
FEW_STRATA = 3  # among so few, such as the sexes, it matters which has the widest spread
ANCHOR = FWER_LEVEL  # the tail is fitted to this share of the shuffles, those above the threshold
_TIE_BREAKING_SAMPLES = 8


@dataclass(frozen=True)
class Shuffles:
    """One class of traits shares these residuals, and the orders that shuffle them."""

    residuals: Floats  # by sample; free of the covariates, and ascending within each stratum
    strata: Indices  # each sample stays in its stratum
    heritability: float  # at which the loci are adjusted for the kinship
    liability_heritability: float  # how alike the shuffles keep relatives; at 0, not at all
    count: int
    seed: int

    def responses(self, design: Design, kinship: Kinship | None) -> Floats:
        """Draws the shuffles, as (shuffles, samples) of unit length, adjusted as a trait is.

        Whitening makes relatives uncorrelated, but only in a normal trait independent. In any other
        the extreme values still gather in some families, as rare alleles do. So its values are
        dealt in the order of a heritable normal liability, and each such shuffle is whitened.
        """
        random = np.random.default_rng(self.seed)
        if kinship is None or self.liability_heritability == 0:
            orders = shuffled_orders(random, self.strata, self.count)
            return unit_rows(design.projected(self.residuals[orders]))
        model = kinship.model(WHOLE)
        noise = random.standard_normal((self.count, len(self.strata)))
        liabilities = model.correlated(noise, self.liability_heritability)
        orders = ranked_orders(liabilities, self.strata)
        return unit_rows(model.decorrelated(design.projected(self.residuals[orders])))


@dataclass(frozen=True)
class Null:
    """A null is the distribution of a trait's highest LOD by chance."""

    maxima: Floats  # the highest LOD of each shuffle
    residuals: Floats | None = None  # the trait's, of unit length; None stands for normal ones

    def of_trait(self, genome: Genome, values: Floats) -> "Null":
        """Gives the null that suits a trait's samples, and the distribution of its values."""
        maxima = self.maxima
        if genome.wider is not None:  # the shuffles had more samples
            maxima = maxima * _chi_square_share(genome.wider) / _chi_square_share(genome)
        residuals = genome.cohort.adjustment.unit(values[np.newaxis])
        (is_normal,) = _have_normal_shape(residuals, len(values))
        return Null(maxima, None if is_normal else residuals[0])

    def p_extended(self, genome: Genome, lods: Floats) -> Floats:
        """Gives p_fwer, and beyond the highest shuffle extends it by a fitted tail.

        Without that, a few true loci among thousands of traits could not pass.
        """
        p_values = p_fwer(self.maxima, lods)
        beyond = lods > self.maxima.max(initial=0)
        if not len(self.maxima) or not beyond.any():
            return p_values
        anchor = np.quantile(self.maxima, [1 - ANCHOR], method="lower")
        highest = self.maxima[self.maxima >= anchor]
        rarities = self._rarities(genome, np.concatenate([anchor, highest, lods[beyond]]))
        shuffled_excesses, excesses = np.split(rarities[1:] - rarities[0], [len(highest)])
        p_at_anchor = p_fwer(self.maxima, anchor).item()
        log_p_values = log_fitted_tail(p_at_anchor, shuffled_excesses, excesses)
        p_values[beyond] = np.minimum(p_values[beyond], np.exp(log_p_values))
        return p_values

    def _rarities(self, genome: Genome, lods: Floats) -> Floats:
        """Gives -log p of high LODs over the whole genome by theory, up to a constant."""
        if self.residuals is None:
            # The chance that a genome's highest LOD exceeds t falls as t times that at one locus
            # (Lander and Botstein 1989).
            return np.asarray(-np.log(lods) - genome.log_p_values(lods))
        explained = 1 - 10 ** (-2 * lods / len(self.residuals))
        z_scores = np.sqrt(explained * genome.cohort.design.degrees_of_freedom)
        exponents = tail_exponents(self.residuals, genome.typical_columns, z_scores)
        # As in the tail of χ², each further column of a locus multiplies p by the exponent's root.
        return np.asarray(exponents - (genome.coding.rank - 1) / 2 * np.log1p(exponents))


def _chi_square_share(genome: Genome) -> float:
    """Gives the share of a LOD that follows χ² among so few samples (Bartlett 1938)."""
    spare = genome.cohort.design.degrees_of_freedom - genome.coding.rank / 2 - 1
    return max(spare, 1) / len(genome.cohort.rows)


class _Class(NamedTuple):
    """Traits that agree in all of these fields share their shuffles."""

    is_normal: bool  # the other fields tell apart the traits that are not
    kurtosis_step: int = 0  # in doublings of a normal distribution's
    spread_step: int = 0  # of the widest stratum, in half doublings of the variance; 0 if equal
    widest_stratum: int = 0
    liability_step: int = 0  # of the liability's heritability, from 0 to LIABILITY_STEPS
    phenotype: int = -1  # the number of the one phenotype in the class, if it is kept apart


def share_shuffles(
    prepared: Prepared, heritabilities: Floats, count: int, seed: int
) -> tuple[list[Shuffles], Indices]:
    """Gives the shuffles of each class of the prepared traits, and each trait's class.

    Traits with normal residuals take shuffles of normal scores, and any other phenotype is shuffled
    itself. So neither depends on the other traits of the run. A layer can have thousands of
    features that are not normal, and each class of those takes its most typical member's shuffles.
    """
    # A gap is shuffled as a zero, which leaves a trait as many telling values as it has.
    completed = prepared.cohort.completed(prepared.phenotypes.values)
    residuals = prepared.cohort.adjustment.unit(completed)
    known_counts = (~np.isnan(prepared.phenotypes.values)).sum(axis=1)
    are_normal = _have_normal_shape(residuals, known_counts)
    whitened = _whitened(prepared.genome, completed, heritabilities)
    of_liabilities = _liability_heritabilities(residuals, heritabilities)
    members_by_class: dict[_Class, list[int]] = {}
    classes = _classes(residuals, are_normal, whitened, prepared.strata, of_liabilities)
    for number, key in enumerate(classes):
        is_kept_apart = not key.is_normal and prepared.traits[number].feature is None
        its_class = key._replace(phenotype=number) if is_kept_apart else key
        members_by_class.setdefault(its_class, []).append(number)

    shuffles: list[Shuffles] = []
    class_of_trait = np.empty(len(residuals), np.intp)
    for key, members in sorted(members_by_class.items()):
        class_of_trait[members] = len(shuffles)
        if key.is_normal:
            shuffled = _normal_scores(len(prepared.strata))
            strata = np.zeros_like(prepared.strata)  # they do not differ, so they need not be kept
            heritability = 0.0 if prepared.genome.kinship is None else SHARED_HERITABILITY
            of_liability = 0.0  # the scores stand for a normal trait that is whitened already
        else:
            typical = members[_most_typical(residuals[members])]
            shuffled = _sorted_within(residuals[typical], prepared.strata)
            strata = prepared.strata
            heritability = float(heritabilities[typical])
            of_liability = float(of_liabilities[typical])
        shuffles.append(Shuffles(shuffled, strata, heritability, of_liability, count, seed))
    return shuffles, class_of_trait


def _whitened(genome: Genome, values: Floats, heritabilities: Floats) -> Floats:
    """Gives the traits' residuals under the whole genome's kinship, each of unit length."""
    whitened = np.empty_like(values)
    for heritability in np.unique(heritabilities).tolist():
        traits = heritabilities == heritability
        adjustment = genome.at_heritability(WHOLE, heritability)
        whitened[traits] = adjustment.on_samples(adjustment.unit(values[traits]))
    return whitened


def _liability_heritabilities(residuals: Floats, heritabilities: Floats) -> Floats:
    """Gives the heritability of a normal liability that would rank the samples as each trait does.

    A trait keeps the share r² of it, for its correlation r with its normal scores. For a binary
    trait that is the formula of Dempster and Lerner (1950).
    """
    scores = _normal_scores(residuals.shape[1])
    kept_shares = (np.sort(residuals, axis=1) * scores).sum(axis=1) ** 2
    of_liabilities = np.zeros_like(heritabilities)  # where the residuals are all zero
    np.divide(heritabilities, kept_shares, out=of_liabilities, where=kept_shares > 0)
    return np.asarray(np.minimum(of_liabilities, HERITABILITIES[-1]))


def _classes(
    residuals: Floats,
    have_normal_shape: Mask,
    whitened: Floats,
    strata: Indices,
    liability_heritabilities: Floats,
) -> list[_Class]:
    """Classes the traits by their residuals, which are (traits, samples) of unit length."""
    kurtoses = _moments(residuals, 4)
    spread_steps, widest_strata = _unequal_spreads(residuals, strata)
    strata_differ = (spread_steps != 0) | _have_unequal_means(whitened, strata)
    are_normal = have_normal_shape & ~strata_differ
    classes = []
    for trait, is_normal in enumerate(are_normal):
        if is_normal:
            classes.append(_Class(is_normal=True))
        else:
            # No distribution has a kurtosis below 1, but residuals that are all zero would.
            kurtosis_step = round(np.log2(max(kurtoses[trait], 1) / NORMAL_KURTOSIS))
            its_class = _Class(
                is_normal=False,
                kurtosis_step=kurtosis_step,
                spread_step=int(spread_steps[trait]),
                widest_stratum=int(widest_strata[trait]),
                liability_step=round(LIABILITY_STEPS * liability_heritabilities[trait]),
            )
            classes.append(its_class)
    return classes


def _have_normal_shape(residuals: Floats, known_counts: Indices | int) -> Mask:
    """Marks the rows whose skewness and kurtosis are near those of normal scores.

    Only so many values of each count. The others are zeros.
    """
    samples = residuals.shape[1]
    known_shares = known_counts / samples
    excess_kurtoses = _moments(residuals, 4) * known_shares - _kurtosis_of_scores(samples)
    is_symmetric = np.abs(_moments(residuals, 3)) * np.sqrt(known_shares) <= MOST_SKEWNESS
    return np.asarray(is_symmetric & (np.abs(excess_kurtoses) <= MOST_EXCESS_KURTOSIS))


def _moments(rows: Floats, power: int) -> Floats:
    """Gives a standardised moment of centred (rows, samples) of unit length."""
    products = rows.copy()
    for _ in range(power - 1):  # far quicker than NumPy's general power
        products *= rows
    return np.asarray(products.sum(axis=1) * rows.shape[1] ** (power / 2 - 1))


@cache
def _kurtosis_of_scores(samples: int) -> float:
    return float(_moments(_normal_scores(samples)[np.newaxis], 4)[0])


def _normal_scores(samples: int) -> Floats:
    from scipy.special import ndtri

    return unit_rows(ndtri((np.arange(samples) + 0.5) / samples))


def _sums_by_stratum(rows: Floats, strata: Indices) -> Floats:
    is_member = strata[:, np.newaxis] == np.arange(strata.max() + 1)
    return np.asarray(rows @ is_member)


def _unequal_spreads(residuals: Floats, strata: Indices) -> tuple[Indices, Indices]:
    """Gives each trait its `spread_step` and `widest_stratum`: zeros, unless its strata differ."""
    spread_steps = np.zeros(len(residuals), np.intp)
    widest_strata = np.zeros(len(residuals), np.intp)
    sizes = np.bincount(strata)
    if len(sizes) == 1:
        return spread_steps, widest_strata
    unequal = equalise_spreads(residuals.copy(), strata)
    variances = _sums_by_stratum(residuals[unequal] ** 2, strata) * len(strata) / sizes
    spread_steps[unequal] = np.ceil(2 * np.log2(variances.max(axis=1)))
    if len(sizes) <= FEW_STRATA:
        widest_strata[unequal] = variances.argmax(axis=1)
    return spread_steps, widest_strata


def _have_unequal_means(residuals: Floats, strata: Indices) -> Mask:
    """Marks the traits whose strata differ in their means, as ancestry groups may."""
    from scipy.special import chdtrc

    sizes = np.bincount(strata)
    if len(sizes) == 1:
        return np.zeros(len(residuals), bool)
    share_between = (_sums_by_stratum(residuals, strata) ** 2 / sizes).sum(axis=1)
    return np.asarray(chdtrc(len(sizes) - 1, len(strata) * share_between) < UNEQUAL)


def _most_typical(residuals: Floats) -> int:
    """Picks the row with the median kurtosis. Values break ties, so that names play no part."""
    tie_breakers = residuals[:, :_TIE_BREAKING_SAMPLES].T
    order = np.lexsort(np.vstack([tie_breakers, _moments(residuals, 4)]).round(9))
    return int(order[len(order) // 2])


def _sorted_within(residuals: Floats, strata: Indices) -> Floats:
    """Sorts the values within each stratum, so that like traits have nearly the same shuffles."""
    in_order = np.empty_like(residuals)
    in_order[np.argsort(strata, kind="stable")] = residuals[np.lexsort((residuals, strata))]
    return in_order
