"""Samples with the same genotypes: one individual twice, twins, or replicates of an inbred line.

Duplicates differ only by scattered miscalls, whereas relatives differ in runs of linked markers.
Among few or linked markers distinct samples match too, so there must be more matches than chance
explains.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Calls, Floats, Indices, Mask
from causeqtl.cohort.panel import Panel, evenly, standardised
from causeqtl.data.loci import MISSING_CALL, as_calls, blocks

SCREENED_SNPS = 400
SCREENED_CORRELATION = 0.6
# Duplicates may differ at this share of what two typical samples do. Siblings are near 0.7.
USUAL_DIFFERENCE, MOST_DIFFERENCE = 0.2, 0.35
# Between those two, they may differ by as much as 3% of miscalls in each sample can give.
MISCALLED = 0.06
LEVEL = 0.001  # of each test against chance
LEVEL_AMONG_RELATIVES = 0.1  # of the test that differences are scattered
EXCESS = 2  # times the matches of chance, as those come in clusters
HIDDEN_LINKAGE = 3  # halves that seem unlinked may match so many times more often; 200 cM give 2
FEW_CHROMOSOMES = 4  # siblings share each with a probability near 0.01, so may share so many
RELATED = 0.85  # of the typical difference: halfway to that of siblings
UNLINKED = 0.15  # the correlation of two halves' differences; 200 cM of a backcross give 0.16
FEWEST_SNPS = 10  # to say what chance gives, without a map
_RANDOM_PAIRS = 2000


class _Pairs(NamedTuple):
    first: Indices
    second: Indices
    differences: Indices  # the SNPs at which they differ, as if all were called
    in_closer_half: Floats  # the same, as if the panel were twice the half in which they agree more

    def take(self, kept: Mask) -> "_Pairs":
        return _Pairs._make(column[kept] for column in self)


@dataclass(frozen=True)
class _Genotypes:
    calls: Calls  # (samples, SNPs), with linked SNPs side by side
    chromosomes: Indices
    first_half: Mask

    @classmethod
    def of(cls, panel: Panel) -> "_Genotypes":
        founders = pd.Series(panel.rows).groupby(panel.rows).cumcount().to_numpy()
        order = np.lexsort((founders, panel.chromosomes))
        calls = np.ascontiguousarray(as_calls(panel.dosages[order].astype(np.float32)).T)
        chromosomes = panel.chromosomes[order]
        starts = np.flatnonzero(np.diff(chromosomes.clip(0))) + 1
        middle = min(starts, key=lambda start: abs(2 * start - len(order)), default=len(order) / 2)
        return cls(calls, chromosomes, order < middle)

    @property
    def snps(self) -> int:
        return len(self.chromosomes)

    @property
    def chromosome_count(self) -> int:
        return len(np.unique(self.chromosomes[self.chromosomes >= 0]))

    def differ(self, first: Indices, second: Indices) -> Mask:
        """Marks where both samples of a pair are called, and differently, as (pairs, SNPs)."""
        one, other = self.calls[first], self.calls[second]
        return np.asarray((one != other) & (np.maximum(one, other) < MISSING_CALL))


def duplicate_sets(panel: Panel) -> list[Indices]:
    """Lists the sets of samples whose calls are too alike to be those of different individuals."""
    if len(panel.dosages) < 2 or not len(alike := _screened(panel)):
        return []
    genotypes = _Genotypes.of(panel)
    if len((pairs := _duplicate_pairs(genotypes, alike)).first):
        return _cliques(pairs)
    labels = pd.factorize(np.array([row.tobytes() for row in genotypes.calls], object))[0]
    sizes = np.bincount(labels)
    repeated = np.flatnonzero((sizes > 1) & _are_designed(sizes))
    return [np.flatnonzero(labels == label) for label in repeated]


def _screened(panel: Panel) -> Indices:
    """Lists the samples that correlate highly with another."""
    profiles = standardised(evenly(panel.dosages, SCREENED_SNPS)).T
    profiles = (profiles / (np.linalg.norm(profiles, axis=1, keepdims=True) + 1e-9)).astype("f4")
    alike = np.zeros(len(profiles), bool)
    for block in blocks(len(profiles), len(profiles)):
        high = np.triu(profiles[block] @ profiles[block.start :].T > SCREENED_CORRELATION, 1)
        alike[block] |= high.any(axis=1)
        alike[block.start :] |= high.any(axis=0)
    return np.flatnonzero(alike)


def _duplicate_pairs(genotypes: _Genotypes, alike: Indices) -> _Pairs:
    """Finds the pairs of duplicates among the samples that are `alike`."""
    from scipy.special import pdtrc

    chance, most, typical = _chance_pairs(genotypes)
    limits = np.arange(most + 1)
    beyond = _just_beyond(limits)
    close = _close_pairs(genotypes, alike if np.isfinite(chance[0]) else alike[:0], beyond[-1])

    def counts(pairs: _Pairs) -> Indices:
        return np.bincount(pairs.differences, minlength=len(chance))[: len(chance)].cumsum()

    def exceeds_chance(found: Indices) -> Mask:
        expected = chance[limits]
        # Three samples that match are three pairs, so Poisson's tail needs a stricter level.
        tails = pdtrc(np.maximum(found[limits] - 1, 0), np.minimum(expected, 1e18))
        unlikely = (expected < LEVEL) | (tails < LEVEL**2)
        return np.asarray(unlikely & (found[limits] > EXCESS * expected))

    nothing = close.take(np.zeros(len(close.first), bool))
    if not exceeds_chance(counts(close)).any():
        return nothing
    scattered = close.take(_are_scattered(genotypes, close, most))
    found, known = counts(scattered), np.where(np.isfinite(chance), chance, 0)
    # Relatives give ever more pairs as the limit rises. After duplicates there is a gap.
    next_in_line = found[beyond] - found[limits] - np.maximum(known[beyond] - known[limits], 0)
    gains = (found[limits] - known[limits] - np.maximum(next_in_line, 0)) * exceeds_chance(found)
    if gains.max() <= 0:
        return nothing
    pairs = scattered.take(scattered.differences <= gains.argmax())
    if genotypes.chromosome_count > FEW_CHROMOSOMES:
        return pairs
    # Siblings can share a whole chromosome. More of them then share a half, and much of the rest.
    halfway = close.in_closer_half <= pairs.differences.max()
    halfway &= close.differences > gains.argmax()
    rest = (2 * close.differences - close.in_closer_half)[halfway] / genotypes.snps
    related = len(rest) >= len(pairs.first) and rest.mean() < RELATED * typical
    return nothing if related else pairs


def _just_beyond(limits: Indices) -> Indices:
    return limits + limits // 2 + 1


class _Chance(NamedTuple):
    pairs: Floats  # of distinct samples with up to 0, 1, 2... scattered differences; inf if unknown
    most: int  # the differences that duplicates may have
    typical: float  # the share of SNPs at which two samples differ


def _chance_pairs(genotypes: _Genotypes) -> _Chance:
    """Learns from random pairs of samples how many would pass for duplicates by chance."""
    from scipy.special import bdtrik, betainc

    (count, snps), random = genotypes.calls.shape, np.random.default_rng(0)
    # Ordered by their calls, so that the pairs drawn do not depend on the samples' names.
    order = np.lexsort(evenly(genotypes.calls.T, 64))
    firsts = random.integers(count, size=_RANDOM_PAIRS)
    seconds = (firsts + random.integers(1, count, _RANDOM_PAIRS)) % count
    differ = genotypes.differ(order[firsts], order[seconds])
    low, typical = np.quantile(shares := differ.mean(axis=1), [0.16, 0.5])
    miscalls = np.ceil(bdtrik(1 - LEVEL, snps, MISCALLED)) / snps
    most = int(snps * np.clip(miscalls, USUAL_DIFFERENCE * typical, MOST_DIFFERENCE * typical))
    limits, pairs = np.arange(_just_beyond(np.array([most]))[0] + 1), count * (count - 1) / 2
    chance = np.full(len(limits), np.inf)
    if not 0 < typical < 1:
        return _Chance(chance, most, typical)

    parts = None
    if genotypes.chromosome_count > 1:
        # A SNP without a chromosome may be linked to any other.
        placed = genotypes.chromosomes >= 0
        differ, parts = differ[:, placed], genotypes.chromosomes[placed]
    elif snps >= FEWEST_SNPS:
        # As many independent SNPs would give the same spread. Haplotypes match far more often
        # than those do, so this counts only where it rules out chance.
        free = min(typical * (1 - typical) / max(typical - low, 1e-6) ** 2, snps)
        tried = limits[: most + 1] / snps
        rough = pairs * betainc(free * (1 - tried), free * tried + 1, 1 - typical)
        chance[: most + 1] = np.where(rough < LEVEL, rough, np.inf)
        unlike, half = differ[shares * snps > most], genotypes.first_half
        if not genotypes.chromosome_count and _are_unlinked(unlike[:, half], unlike[:, ~half]):
            parts = half.astype(np.intp)
        else:
            # Siblings share both of their haplotypes half as often as they share one.
            sharing = _share_a_haplotype(*genotypes.calls[order[np.array([firsts, seconds])]])
            chance += pairs / 2 * np.mean(sharing & (shares * snps > most))
    if parts is not None:
        few = _summed(differ, parts).take(limits, mode="clip")
        apart = _summed(_in_runs(differ), parts[1:]).take(_most_runs(limits, snps), mode="clip")
        expected = pairs * np.minimum(few, apart)
        if not genotypes.chromosome_count:  # the pairs drawn miss the rarest matches in a half
            expected = HIDDEN_LINKAGE * expected + 1
        chance = np.minimum(chance, expected)
    return _Chance(chance, most, typical)


def _share_a_haplotype(one: Calls, other: Calls) -> Mask:
    """Marks the (pairs, SNPs) that are opposite homozygotes far too seldom to be unrelated."""
    from scipy.special import pdtr

    opposite = ((one + other == 2) & (one != other)).sum(axis=1)
    usual = np.median(opposite)
    return np.asarray((opposite <= MISCALLED * usual) & (pdtr(opposite, usual) < LEVEL**2))


def _are_unlinked(one: Mask, other: Mask) -> bool:
    """Says whether pairs that differ more in one set of (pairs, SNPs) do not in the other."""
    (first, shared), (_, second) = np.cov(one.sum(axis=1), other.sum(axis=1))
    return bool(shared < UNLINKED * np.sqrt(first * second))


def _summed(marks: Mask, parts: Indices) -> Floats:
    """Gives the probability of up to 0, 1, 2... of (pairs, SNPs) marks, if parts are unlinked."""
    density = np.ones(1)
    for part in np.unique(parts):
        density = np.convolve(density, np.bincount(marks[:, parts == part].sum(axis=1)))
        density /= len(marks)
    return density.cumsum()


def _in_runs(differ: Mask) -> Mask:
    return differ[:, 1:] & differ[:, :-1]


def _most_runs(differences: Indices, snps: int) -> Indices:
    """Gives the most neighbours that so many differences have, if they fall at random."""
    from scipy.special import pdtrik

    expected = np.maximum(differences * (differences - 1) / snps, 1e-9)
    return np.asarray(np.ceil(pdtrik(1 - LEVEL, expected)), np.intp)


def _are_scattered(genotypes: _Genotypes, pairs: _Pairs, most: int) -> Mask:
    """Marks the pairs whose differences are neither neighbours nor crowded, beyond chance."""
    parts, most_runs = [], _most_runs(np.arange(pairs.differences.max() + 1), genotypes.snps)
    for block in blocks(len(pairs.first), genotypes.snps):
        differ = genotypes.differ(pairs.first[block], pairs.second[block])
        parts.append(_evenness(differ) * (_in_runs(differ).sum(1) <= most_runs[differ.sum(1)]))
    p_values = np.concatenate(parts)
    # Where most close pairs are plainly relatives, a doubtful pair is likelier to be so too.
    close = p_values[(pairs.differences > 1) & (pairs.differences <= most)]
    return p_values > (LEVEL_AMONG_RELATIVES if 2 * (close <= LEVEL).sum() > len(close) else LEVEL)


def _evenness(differ: Mask) -> Floats:
    """Gives the p-value that each of (pairs, SNPs) has its marks at random, and not in clusters.

    The gaps between random marks on a circle are exponential, which Bartlett's test checks.
    """
    from scipy.special import chdtrc

    (pairs, places), snps = np.nonzero(differ), differ.shape[1]
    counts = differ.sum(axis=1)
    gaps, lasts = np.diff(places, append=0), counts.cumsum()[counts > 0] - 1
    gaps[lasts] = snps - places[lasts] + places[lasts + 1 - counts[counts > 0]]
    unevenness = -2 * np.bincount(pairs, np.log(gaps * counts[pairs] / snps), len(differ))
    unevenness = unevenness / (1 + (counts + 1) / (6 * np.maximum(counts, 1)))
    return np.asarray(chdtrc(np.maximum(counts - 1, 1), np.maximum(unevenness, 0)))


def _close_pairs(genotypes: _Genotypes, samples: Indices, most: int) -> _Pairs:
    """Lists the pairs of these samples with at most so many differences, in all or in a half."""
    snps, calls = genotypes.snps, genotypes.calls[samples]
    halves = calls[:, genotypes.first_half], calls[:, ~genotypes.first_half]
    called = [(half < MISSING_CALL).astype("f4") for half in halves]
    coded = [np.hstack([half == call for call in range(3)]).astype("f4") for half in halves]
    found = [(samples[:0], samples[:0], samples[:0], np.empty(0))]
    for block in blocks(len(samples), max(len(samples), 1)):
        shared, same = (
            np.array([own[block] @ own[block.start :].T for own in kind])
            for kind in (called, coded)
        )
        both = shared.sum(axis=0)
        whole = np.rint(snps * (1 - same.sum(axis=0) / np.maximum(both, 1)))
        closer = snps * (1 - same / np.maximum(shared, 1)).min(axis=0)
        enough = both > np.clip(100, snps / 4, snps / 2)
        near = whole if genotypes.chromosome_count > FEW_CHROMOSOMES else closer
        rows, columns = places = np.nonzero(np.triu(enough & (near <= most), 1))
        ends = samples[block.start + rows], samples[block.start + columns]
        found.append((*ends, whole[places].astype(np.intp), closer[places]))
    return _Pairs(*map(np.concatenate, zip(*found, strict=True)))


def _cliques(pairs: _Pairs) -> list[Indices]:
    """Joins sets while most pairs between them are duplicates, so that none is chained."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    samples, ends = np.unique(np.r_[pairs.first, pairs.second], return_inverse=True)
    distances = np.ones((len(samples), len(samples)))
    distances[tuple(ends.reshape(2, -1))] = 1e-9 * pairs.differences  # the closest join first
    tree = linkage(squareform(distances, checks=False), "average")
    labels = fcluster(tree, 0.499, "distance")
    sets = [samples[labels == label] for label in np.flatnonzero(np.bincount(labels) > 1)]
    return sorted(sets, key=min)


def _are_designed(sizes: Indices) -> bool:
    """Says whether too many sets of identical samples have one size to have matched by chance.

    By chance sizes are a mixture of Poisson counts, in which a size above 1 has at most
    1 / (1 + 2√(2/3)) of the sets that it and its two neighbours have.
    """
    from scipy.special import bdtrc

    sets = np.bincount(sizes, minlength=sizes.max() + 2)
    own, around = sets[2:-1], sets[1:-2] + sets[2:-1] + sets[3:]
    p_values = bdtrc(own[own > 0] - 1, around[own > 0], 1 / (1 + 2 * np.sqrt(2 / 3)))
    return bool((p_values * len(p_values) < LEVEL).any())
