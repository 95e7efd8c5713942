"""Which genotypes each sample can have on one chromosome, and which parent each allele is from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Calls, Floats, Indices
from causeqtl.cohort.checks.sex import SEX_CHROMOSOMES
from causeqtl.cohort.crosses.linkage import flipped, genotype_shares
from causeqtl.cohort.crosses.recognition import BACKCROSS, HAPLOID, SIBLING_MATED, Cross
from causeqtl.cohort.samples import Cohort
from causeqtl.data.covariates import SEX_COLUMN
from causeqtl.data.loci import MISSING_CALL
from causeqtl.stats.hidden_markov import NOT_TWO, NOT_ZERO, Chain

ON_X = [BACKCROSS, HAPLOID, Chain((1, 2))]  # females, males, and females of the reverse direction
RARE = 0.05  # a genotype with a smaller share of the calls is taken for errors
# The share of the calls that X's chains may leave impossible. An F2's autosome of 80 cM would have
# three times as many.
MOST_IMPOSSIBLE = 0.01


@dataclass(frozen=True)
class Inheritance:
    """An inheritance has a chromosome's calls recoded by parent, and each sample's chain.

    A marker's dosage in the input is its offset, plus its sign times the recoded call.
    """

    calls: Calls  # (markers, samples)
    signs: Indices  # by marker
    offsets: Indices  # by marker
    chains: list[Chain]
    members: Indices  # by sample: the number of its chain

    def standardised(self) -> Floats:
        """Scales the calls to variance 1 within each chain, with NaN for those that say nothing."""
        scores = np.full((len(self.chains), NOT_TWO + 1), np.nan)  # (chains, possible calls)
        for number, chain in enumerate(self.chains):
            spaced = np.linspace(-1, 1, chain.gametes + 1)
            scores[number, list(chain.dosages)] = spaced * chain.gametes**0.5
        return np.asarray(scores[self.members, self.calls])


def inheritance(cohort: Cohort, cross: Cross, name: str, calls: Calls) -> Inheritance:
    """Works out how the (markers, samples) of the chromosome with this name are inherited."""
    chain = cross.chain
    shares = genotype_shares(calls)
    well_typed = shares.called >= np.median(shares.called)
    lacks_a_homozygote = np.median(shares.rarer_homozygote[well_typed]) < RARE
    lacks_heterozygotes = np.median(shares.one[well_typed]) < 3 / 8  # halfway from ½ to X's ¼
    has_two_calls = chain.dosages == BACKCROSS.dosages and lacks_a_homozygote

    lowest_calls = np.zeros(len(calls), np.intp)
    highest_calls = np.full(len(calls), 2)
    if has_two_calls:
        # A backcross's marker is written as 0 and 1, or as 1 and 2. A tie follows the chromosome.
        mostly_twos = shares.two.sum() > shares.zero.sum()
        lowest_calls += np.where(shares.two == shares.zero, mostly_twos, shares.two > shares.zero)
        highest_calls = lowest_calls + 1
    flips = flipped(calls)
    signs = np.where(flips, -1, 1)
    offsets = np.where(flips, highest_calls, lowest_calls)
    if flips.any() or offsets.any():
        calls = _recoded(calls, signs, offsets)

    chains = [chain]
    members = np.zeros(calls.shape[1], np.intp)
    design = cohort.study.cross
    is_x = name in SEX_CHROMOSOMES
    # Where no chromosome is called X, it shows by lacking a genotype or half its heterozygotes.
    may_be_x = is_x or chain.gametes == 1 or lacks_a_homozygote or lacks_heterozygotes
    if chain == SIBLING_MATED and is_x and design and design.reverse is not None:
        # Two of a line's three founding X chromosomes are from its mother's strain.
        chains = [Chain(chain.dosages, expansion=4, share=share) for share in (1 / 3, 2 / 3)]
        members = design.reverse[cohort.rows].astype(np.intp)
    elif chain.dosages != HAPLOID.dosages and not has_two_calls and may_be_x:
        members_on_x, impossible_calls = _chains_on_x(calls, _sex_groups(cohort))
        if chain.gametes == 1 or impossible_calls <= MOST_IMPOSSIBLE * shares.called.sum():
            chains = ON_X
            members = members_on_x
    return Inheritance(calls, signs, offsets, chains, members)


def _recoded(calls: Calls, signs: Indices, offsets: Indices) -> Calls:
    """Makes all markers count one parent's allele. A call that would be negative is missing."""
    new_calls = np.empty((len(calls), NOT_TWO + 1), np.int8)  # (markers, possible calls)
    dosages = (np.arange(3) - offsets[:, np.newaxis]) * signs[:, np.newaxis]
    new_calls[:, :MISSING_CALL] = np.where(dosages < 0, MISSING_CALL, dosages)
    new_calls[:, MISSING_CALL] = MISSING_CALL
    new_calls[:, NOT_ZERO] = np.where(signs > 0, NOT_ZERO, NOT_TWO)
    new_calls[:, NOT_TWO] = np.where(signs > 0, NOT_TWO, NOT_ZERO)
    return np.take_along_axis(new_calls, calls, axis=1)


def _chains_on_x(calls: Calls, groups: Indices) -> tuple[Indices, int]:
    """Gives each sample the chain that its calls allow, or among several, the one of its group.

    It also counts the calls that remain impossible.
    """
    absent_calls = [3 - sum(chain.dosages) for chain in ON_X]  # each has two of 0, 1 and 2
    counts = np.transpose([(calls == call).sum(axis=0) for call in absent_calls])
    impossible = pd.DataFrame(counts)  # (samples, chains)
    ruled_out_in_group = (impossible > 0).groupby(groups).transform("mean")
    # The group adds less than one call, so it only breaks ties.
    members = (impossible + ruled_out_in_group / 2).to_numpy().argmin(axis=1)
    return members, int(counts.min(axis=1).sum())


def _sex_groups(cohort: Cohort) -> Indices:
    """Numbers the groups of samples that have one sex and direction, as far as those are known."""
    columns = [
        column.to_numpy()
        for name, column in cohort.categories.items()
        if SEX_COLUMN.fullmatch(name) or name == "pgm"
    ]
    design = cohort.study.cross
    if design:
        stated = (design.male, design.reverse)
        columns += [column[cohort.rows] for column in stated if column is not None]
    groups = np.zeros(len(cohort.rows), np.intp)
    for column in columns:
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        groups = groups * len(levels) + codes
    return groups
