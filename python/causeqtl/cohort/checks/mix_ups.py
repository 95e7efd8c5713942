"""Expression that belongs to another sample's genotypes.

Strong local eQTLs predict a sample's expression from its genotypes, so a few wrong pairs stand out.
If most pairs are wrong there is no eQTL to learn from; but a slip of rows, once undone, brings the
eQTLs back.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError, counted, examples
from causeqtl.cohort import events
from causeqtl.cohort.events import Event
from causeqtl.cohort.panel import RAREST, evenly
from causeqtl.data import positions
from causeqtl.data.genome_map import GenomeMap
from causeqtl.data.layers import Layer
from causeqtl.data.loci import CALLS_PER_BLOCK, as_matrices
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import Design, unit_rows
from causeqtl.stats.scan import Scan
from causeqtl.study import Study

# These bound the work.
MOST_GENES, GENES_FOR_SLIPS, MOST_EQTLS = 1000, 250, 200
SPREAD_MARKERS, MOST_NEIGHBOURS = 600, 16
LONGEST_SLIP = 3  # rows

LEVEL = 0.001  # that an eQTL is false; and that a study loses a sample by chance
STRONG = 0.1  # the share of a gene's variance below which its eQTL says little about one sample
FEWEST_LOCI = 6  # independent ones, so that no miscall or crossover can condemn a sample
NOISE = 0.2  # at least this share of each gene's variance counts as noise, so that none decides
MOST_DROPPED = 0.2  # of the samples; with more, the rest cannot be trusted either
# Another pairing fits far better with so many more orders of magnitude of evidence, and this many
# times as much. Chance gives that margin to under one pairing in a million.
MARGIN, TIMES = 6, 3
# A slip in part of a file must raise the log likelihood by this much, and no sample gives over a
# tenth of that. Chance does so in one of e²⁰ tries.
PARTIAL_SLIP = 20
# Real studies of this size have local eQTLs for several times this share of their genes.
ENOUGH_GENES, ENOUGH_SAMPLES, FEW_EQTLS = 200, 60, 0.02
_REMEDY = (
    "Correct the sample IDs, or pair them with sample_map. If they are right, "
    "check_mix_ups=False skips this check."
)


class _Chromosome(NamedTuple):
    genes: Indices  # those that lie on it
    bases: Floats  # of its markers, as (markers, rank, samples)
    called: Mask  # (markers, samples)


@dataclass(frozen=True)
class _LocalScan:
    """A local scan tests each of some (genes, samples) on its own chromosome."""

    values: Floats  # centred, of unit length, and 0 where missing
    measured: Mask
    chromosomes: list[_Chromosome]

    def p_values(self, explained: Floats, chromosome: _Chromosome) -> Floats:
        """Gives the Bonferroni p-values of the shares that genes' best markers explain."""
        from scipy.special import betainc

        markers, rank, samples = chromosome.bases.shape
        tails = betainc(max(samples - 1 - rank, 1) / 2, rank / 2, np.clip(1 - explained, 0, 1))
        return np.asarray(np.maximum(markers * tails, 1e-300))

    def evidence(self, pairings: Indices, elsewhere: bool = False) -> Floats:
        """Sums over chromosomes the evidence of the best eQTL, for each of (pairings, samples).

        It counts the orders of magnitude by which a p-value is below 0.01. Only one gene a
        chromosome counts, since genes are correlated. `elsewhere` tries the wrong chromosomes.
        """
        total, count = np.zeros(len(pairings)), len(self.chromosomes)
        for number, own in enumerate(self.chromosomes):
            genes = own.genes[: -(-len(own.genes) * GENES_FOR_SLIPS // len(self.values))]
            where = self.chromosomes[(number + elsewhere) % count]
            responses = self.values[genes][:, pairings].reshape(-1, pairings.shape[1])
            best = Scan(responses).best(where.bases).explained.reshape(len(genes), -1).max(axis=0)
            total += np.maximum(-np.log10(len(genes) * self.p_values(best, where)) - 2, 0)
        return total


class _Eqtls(NamedTuple):
    """Each array is (eQTLs, samples), with the strongest first."""

    values: Floats
    predicted: Floats  # from the genotypes
    measured: Mask
    called: Mask


class _Slip(NamedTuple):
    partners: Indices  # the expression's sample for each of the genotypes'
    order: Indices  # of the samples, along which it happened
    cause: str

    def refusal(self, study: Study, sample: int, extent: str = "") -> InputError:
        return InputError(
            "The samples are mixed up: the local eQTLs show that another pairing of expression and "
            f"genotypes fits far better{extent}. {self.cause} For example, the expression called "
            f"{_samples(study)[self.partners[sample]]!r} fits the genotypes of "
            f"{_samples(study)[sample]!r}. {_REMEDY}"
        )


def find_mix_ups(study: Study, genes: Layer) -> tuple[Mask, list[Event]]:
    """Marks the samples whose expression does not match their genotypes, or refuses the study.

    `genes` are rank-normal, on all of the layer's samples, with the most variable first.
    """
    nobody = np.zeros(len(_samples(study)), bool)
    if (scan := _local_scan(study, genes)) is None:
        return nobody, []
    eqtls, p_values = _strong_eqtls(scan)
    wrong, slips = _mismatched(eqtls), _distinct_slips(study)
    if wrong is None or wrong.mean() > MOST_DROPPED / 2:
        _refuse_slips(study, scan, slips)
    if wrong is None:
        large = len(p_values) >= ENOUGH_GENES and len(nobody) >= ENOUGH_SAMPLES
        found = int((p_values < LEVEL).sum())
        absent = large and found < FEW_EQTLS * len(p_values) and p_values.min() > 10.0**-MARGIN
        return nobody, [events.NoLocalEqtls(len(p_values), found)] * bool(absent)
    _refuse_partial_slips(study, eqtls, slips)
    if wrong.mean() > MOST_DROPPED:
        raise InputError(
            f"The samples are mixed up: by {len(eqtls.values)} strong local eQTLs, the expression "
            f"of {wrong.sum():,} of {len(wrong):,} does not match their genotypes, such as "
            f"{examples(_samples(study)[wrong])}. {_REMEDY}"
        )
    return wrong, [events.MixUpsDropped(int(wrong.sum()), len(eqtls.values))] * bool(wrong.any())


def _samples(study: Study) -> pd.Index:
    return study.samples[study.layer.samples]


def _local_scan(study: Study, genes: Layer) -> _LocalScan | None:
    """Reads markers spread over the genome and, on a denser map, those beside the genes."""
    spans = positions.Spans.of(study.genes.iloc[genes.rows])
    genome = GenomeMap.of(study.markers, np.arange(len(study.snps)))
    by_chromosome, coding = genome.by_chromosome(), study.loci.coding
    on_the_map = spans.placed & pd.Index(spans.chromosomes).isin(by_chromosome)
    if not len(chosen := np.flatnonzero(on_the_map)[:MOST_GENES]):
        return None
    samples, chromosomes = study.layer.samples, []
    adjustment = Adjustment(Design.of_means(len(samples)))
    room = CALLS_PER_BLOCK // (len(chosen) * len(samples) * coding.width)
    neighbours = int(np.clip(room, 2, MOST_NEIGHBOURS))
    for name, loci in by_chromosome.items():
        if not len(own := np.flatnonzero(spans.chromosomes[chosen] == name)):
            continue
        places = evenly(np.arange(len(loci)), -(-SPREAD_MARKERS // len(by_chromosome)))
        if len(places) < len(loci) / 4 and genome.unit == positions.unit_of(study.genes):
            nearest = genome.positions[loci].searchsorted(spans.starts[chosen[own]])
            around = nearest[:, np.newaxis] + np.arange(neighbours) - neighbours // 2
            places = np.union1d(places, around.clip(0, len(loci) - 1))
        matrices = as_matrices(study.loci.stored(np.sort(loci[places]), samples))
        called = ~np.isnan(matrices[:, 0])
        commonest = np.nansum(matrices, axis=2).max(axis=1) / np.maximum(2 * called.sum(axis=1), 1)
        if (common := np.abs(commonest - 0.5) <= 0.5 - RAREST).any():
            bases = adjustment.bases(matrices[common], coding)
            chromosomes.append(_Chromosome(own, bases, called[common]))
    values = genes.values[chosen]
    scan = _LocalScan(adjustment.unit(values), ~np.isnan(values), chromosomes)
    return scan if chromosomes else None


def _strong_eqtls(scan: _LocalScan) -> tuple[_Eqtls, Floats]:
    """Gives the strongest local eQTLs, and the p-value of every gene's best."""
    parts, p_values = [], []
    for own in scan.chromosomes:
        shares, markers = Scan(scan.values[own.genes]).best(own.bases)
        p_values.append(scan.p_values(shares, own))
        strong = (p_values[-1] < LEVEL) & (shares > STRONG)
        genes, bases = own.genes[strong], own.bases[markers[strong]]
        slopes = np.einsum("gcn,gn->gc", bases, scan.values[genes])
        predicted = np.einsum("gc,gcn->gn", slopes, bases)
        parts.append(
            (scan.values[genes], predicted, scan.measured[genes], own.called[markers[strong]])
        )
    found = _Eqtls(*map(np.concatenate, zip(*parts, strict=True)))
    best = np.argsort(-(found.predicted**2).sum(axis=1), kind="stable")[:MOST_EQTLS]
    return _Eqtls._make(part[best] for part in found), np.concatenate(p_values)


def _mismatched(eqtls: _Eqtls) -> Mask | None:
    """Marks the samples that lack what their genotypes predict; None if the eQTLs cannot tell."""
    from scipy.special import ndtri, stdtrit

    directions = unit_rows(eqtls.predicted)
    loci = len(directions) ** 2 / max(((directions @ directions.T) ** 2).sum(), 1)
    if loci < FEWEST_LOCI:
        return None
    known, samples = eqtls.measured & eqtls.called, directions.shape[1]
    trusted = np.ones(samples, bool)
    for _ in range(3):  # wrong pairs weaken the eQTLs, so these are fitted again without them
        used = known & trusted
        slopes = (eqtls.values * directions * used).sum(axis=1, keepdims=True)
        slopes /= np.maximum((directions**2 * used).sum(axis=1, keepdims=True), 1e-12)
        residuals = (eqtls.values - slopes * directions) * known
        variances = (residuals**2 * used).sum(axis=1) / np.maximum(used.sum(axis=1), 1)
        scales = np.sqrt(np.maximum(variances, NOISE / samples))[:, np.newaxis]
        expected, residuals = slopes * directions * known / scales, residuals / scales
        shortfalls = -(expected * residuals).sum(axis=0)
        # Its variance is taken from the other samples' residuals, as the genes are correlated.
        squares = (expected * (residuals[:, trusted] @ residuals[:, trusted].T @ expected)).sum(0)
        spreads = np.sqrt(np.maximum(squares - trusted * shortfalls**2, 1e-12) / trusted.sum())
        lacks_half = 2 * shortfalls > (expected**2).sum(axis=0)
        trusted = ~(lacks_half & (shortfalls > 2 * spreads))
        if trusted.all() or not trusted.any():
            break

    wrong = shortfalls > -ndtri(LEVEL / samples) * spreads
    if wrong.sum() == 1:  # among few loci, crossovers between markers can make one stand out
        wrong = shortfalls > -stdtrit(2 * loci, LEVEL / samples) * spreads
    predicted, observed = slopes * directions / scales, eqtls.values / scales
    for sample in np.flatnonzero(wrong):
        own = known[:, sample]
        distances = ((observed[own, sample, np.newaxis] - predicted[own]) ** 2).sum(axis=0)
        # A noisy sample still fits its own genotypes best. A sibling's predict about half.
        gain = distances.min() / distances[sample]
        wrong[sample] = gain < (1 if lacks_half[sample] else 2 / 3)
    return np.asarray(wrong)


def _refuse_slips(study: Study, scan: _LocalScan, slips: list[_Slip]) -> None:
    """Refuses the study if a slip of rows explains the expression far better than the IDs do."""
    tried = np.array([np.arange(len(_samples(study))), *(slip.partners for slip in slips)])
    evidence = scan.evidence(tried)
    best = int(evidence.argmax())
    rival = evidence[0]
    # Batches in one file's order and ancestry in the other's would show on every chromosome.
    if best and len(scan.chromosomes) > 1:
        rival = max(rival, scan.evidence(tried[[best]], elsewhere=True)[0] / 2)
    if evidence[best] > TIMES * rival + MARGIN:
        moved = np.flatnonzero(tried[best] != tried[0])
        raise slips[best - 1].refusal(study, moved[len(moved) // 2])


def _refuse_partial_slips(study: Study, eqtls: _Eqtls, slips: list[_Slip]) -> None:
    """Refuses the study if a slip fits far better along some rows, as after one that was lost."""
    samples = len(_samples(study))
    variances = np.maximum(1 - (eqtls.predicted**2).sum(axis=1, keepdims=True), NOISE) / samples
    weighted = eqtls.predicted / variances

    def log_likelihoods(partners: Indices) -> Floats:
        gains = eqtls.values[:, partners] - eqtls.predicted / 2
        return np.asarray((weighted * gains * eqtls.measured[:, partners]).sum(axis=0))

    given, most = log_likelihoods(np.arange(samples)), PARTIAL_SLIP / 10
    sums = np.zeros((len(slips), samples + 1))
    for own, slip in zip(sums, slips, strict=True):
        own[1:] = np.clip(log_likelihoods(slip.partners) - given, -most, most)[slip.order].cumsum()
    rises = sums - np.minimum.accumulate(sums, axis=1)
    if rises.max() > PARTIAL_SLIP:
        best, end = divmod(int(rises.argmax()), samples + 1)
        rows = slips[best].order[sums[best, :end].argmin() : end]
        extent = f", from about {_samples(study)[rows[0]]!r} to {_samples(study)[rows[-1]]!r}"
        raise slips[best].refusal(study, rows[len(rows) // 2], extent)


def _distinct_slips(study: Study) -> list[_Slip]:
    distinct: dict[bytes, _Slip] = {}
    for slip in _slips(study):
        distinct.setdefault(slip.partners.tobytes(), slip)
    distinct.pop(np.arange(len(_samples(study))).tobytes(), None)
    return list(distinct.values())


def _slips(study: Study) -> Iterator[_Slip]:
    """Yields the pairings that pasting a column of IDs beside the wrong rows would give."""

    def as_listed(ids: pd.Index) -> Indices:
        return np.argsort(study.roster.rows_in(ids)[study.layer.samples], kind="stable")

    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(30), name) for name in _samples(study)]
    orders = {
        "the expression's file": as_listed(study.layer.listed),
        "the genotypes' file": as_listed(study.genotyped),
        "the IDs sorted as numbers": np.argsort(padded, kind="stable"),
        "the IDs sorted as text": np.argsort(_samples(study).to_numpy(str), kind="stable"),
    }
    for name, order in orders.items():
        places = np.argsort(order)
        for rows in range(1, LONGEST_SLIP + 1):
            cause = f"The IDs are off by {counted(rows, 'row')}, in the order of {name}."
            yield from (
                _Slip(np.roll(order, shift)[places], order, cause) for shift in (rows, -rows)
            )
        yield _Slip(order[::-1][places], order, f"The IDs are reversed, in the order of {name}.")
    for (name, order), (other, labels) in permutations(orders.items(), 2):
        cause = f"Values in the order of {name} were given IDs in the order of {other}."
        yield _Slip(labels[np.argsort(order)], order, cause)
