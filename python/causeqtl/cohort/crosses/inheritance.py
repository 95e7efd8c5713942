"""Which genotypes each sample can have on one chromosome, and which parent each allele is from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Calls, Floats, Indices
from causeqtl.cohort.checks.sex import SEX_CHROMOSOMES
from causeqtl.cohort.crosses.linkage import flipped, shares
from causeqtl.cohort.crosses.recognition import BACKCROSS, HAPLOID, SIBLING_MATED, Cross
from causeqtl.cohort.samples import Cohort
from causeqtl.data.covariates import SEX_COLUMN
from causeqtl.data.loci import MISSING_CALL
from causeqtl.stats.hidden_markov import NOT_TWO, NOT_ZERO, Chain

ON_X = [BACKCROSS, HAPLOID, Chain((1, 2))]  # females, males, and females of the reverse direction
RARE = 0.05  # a genotype with a smaller share of the calls is taken for errors
MOST_IMPOSSIBLE = 0.01  # of the calls; an F2's autosome of 80 cM would have three times as many


@dataclass(frozen=True)
class Inheritance:
    """An inheritance has a chromosome's calls recoded by parent, and each sample's chain."""

    calls: Calls  # (markers, samples)
    signs: Indices  # by marker: its own dosage is its offset, plus its sign times the recoded one
    offsets: Indices
    chains: list[Chain]
    members: Indices  # by sample: the number of its chain

    def standardised(self) -> Floats:
        """Scales the calls to variance 1 within each chain, with NaN for those that say nothing."""
        table = np.full((len(self.chains), NOT_TWO + 1), np.nan)
        for row, chain in zip(table, self.chains, strict=True):
            row[list(chain.dosages)] = np.linspace(-1, 1, chain.gametes + 1) * chain.gametes**0.5
        return np.asarray(table[self.members, self.calls])


def inheritance(cohort: Cohort, cross: Cross, name: str, calls: Calls) -> Inheritance:
    """Works out how the (markers, samples) of the chromosome with this name are inherited."""
    (zero, one, two), called = shares(calls)
    typed, chain, on_x = called >= np.median(called), cross.chain, name in SEX_CHROMOSOMES
    rarer, heterozygous = np.median(np.minimum(zero, two)[typed]), np.median(one[typed])
    lowest, highest = np.zeros(len(calls), np.intp), np.full(len(calls), 2)
    if two_calls := chain.dosages == BACKCROSS.dosages and rarer < RARE:
        lowest += np.where(two == zero, two.sum() > zero.sum(), two > zero)
        highest = lowest + 1
    flips = flipped(calls)
    signs, offsets = np.where(flips, -1, 1), np.where(flips, highest, lowest)
    if flips.any() or offsets.any():
        calls = _recoded(calls, signs, offsets)

    chains, members = [chain], np.zeros(calls.shape[1], np.intp)
    design = cohort.study.cross
    # Where no chromosome is called X, it shows by lacking a genotype or half its heterozygotes.
    like_x = chain.gametes == 1 or rarer < RARE or heterozygous < 3 / 8
    if chain == SIBLING_MATED and on_x and design and design.reverse is not None:
        # Two of a line's three founding X chromosomes are from its mother's strain.
        chains = [Chain(chain.dosages, 4, share) for share in (1 / 3, 2 / 3)]
        members = design.reverse[cohort.rows].astype(np.intp)
    elif chain.dosages != HAPLOID.dosages and not two_calls and (on_x or like_x):
        own, impossible = _chains_on_x(calls, _sexes(cohort))
        if chain.gametes == 1 or impossible <= MOST_IMPOSSIBLE * called.sum():
            chains, members = ON_X, own
    return Inheritance(calls, signs, offsets, chains, members)


def _recoded(calls: Calls, signs: Indices, offsets: Indices) -> Calls:
    table = np.empty((len(calls), NOT_TWO + 1), np.int8)
    recoded = (np.arange(3) - offsets[:, np.newaxis]) * signs[:, np.newaxis]
    table[:, :MISSING_CALL] = np.where(recoded < 0, MISSING_CALL, recoded)
    table[:, MISSING_CALL] = MISSING_CALL
    table[:, NOT_ZERO:] = np.where(
        signs[:, np.newaxis] > 0, [NOT_ZERO, NOT_TWO], [NOT_TWO, NOT_ZERO]
    )
    return np.take_along_axis(table, calls, axis=1)


def _chains_on_x(calls: Calls, groups: Indices) -> tuple[Indices, int]:
    """Gives each sample the chain that its calls allow, or among several, the one of its group.

    It also counts the calls that remain impossible.
    """
    absent = [3 - sum(chain.dosages) for chain in ON_X]
    impossible = pd.DataFrame(np.transpose([(calls == call).sum(axis=0) for call in absent]))
    unusual = (impossible > 0).groupby(groups).transform("mean")
    members = (impossible + unusual / 2).to_numpy().argmin(axis=1)
    return members, int(impossible.to_numpy().min(axis=1).sum())


def _sexes(cohort: Cohort) -> Indices:
    """Numbers the groups of samples that have one sex and direction, as far as those are known."""
    known = [
        column.to_numpy()
        for name, column in cohort.categories.items()
        if SEX_COLUMN.fullmatch(name) or name == "pgm"
    ]
    if design := cohort.study.cross:
        known += [own[cohort.rows] for own in (design.male, design.reverse) if own is not None]
    groups = np.zeros(len(cohort.rows), np.intp)
    for column in known:
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        groups = groups * len(levels) + codes
    return groups
