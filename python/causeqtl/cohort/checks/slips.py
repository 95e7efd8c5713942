"""Slips of rows: the wrong pairings that pasting a column of IDs beside a table would give."""

import re
from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError, counted
from causeqtl.cohort.checks.local_eqtls import NOISE, Eqtls, LocalScan
from causeqtl.study import Study

LONGEST_SLIP = 3  # rows
# Another pairing fits far better if it has TIMES as much evidence, and MARGIN more orders of
# magnitude. Chance gives that margin to under one pairing in a million.
TIMES = 3
MARGIN = 6
# A slip in part of a file must raise the log likelihood by this much, and no sample gives over a
# tenth of that. Chance does so in one of e²⁰ tries.
PARTIAL_SLIP = 20
REMEDY = (
    "Correct the sample IDs, or pair them with sample_map. If they are right, "
    "check_mix_ups=False skips this check."
)


class Slip(NamedTuple):
    """A slip is another pairing of the layer's samples, with the mistake that would cause it."""

    partners: Indices  # the expression's sample for each of the genotypes'
    order: Indices  # of the samples, along which it happened
    cause: str

    def refusal(self, study: Study, example: int, extent: str = "") -> InputError:
        ids = profiled_ids(study)
        return InputError(
            "The samples are mixed up: the local eQTLs show that another pairing of expression and "
            f"genotypes fits far better{extent}. {self.cause} For example, the expression called "
            f"{ids[self.partners[example]]!r} fits the genotypes of {ids[example]!r}. {REMEDY}"
        )


def profiled_ids(study: Study) -> pd.Index:
    """Gives the IDs of the samples that have the study's layer."""
    return study.samples[study.layer.samples]


def refuse_slips(study: Study, scan: LocalScan, slips: list[Slip]) -> None:
    """Refuses the study if a slip of rows explains the expression far better than the IDs do."""
    as_given = np.arange(len(study.layer.samples))
    pairings = np.array([as_given, *(slip.partners for slip in slips)])
    evidence = scan.evidence(pairings)
    best = int(evidence.argmax())
    if best == 0:
        return
    rival_evidence = evidence[0]
    # Batches in one file's order and ancestry in the other's would show on every chromosome.
    if len(scan.chromosomes) > 1:
        (on_wrong_chromosomes,) = scan.evidence(pairings[[best]], elsewhere=True)
        rival_evidence = max(rival_evidence, on_wrong_chromosomes / 2)
    if evidence[best] > TIMES * rival_evidence + MARGIN:
        slip = slips[best - 1]
        moved = np.flatnonzero(slip.partners != as_given)
        raise slip.refusal(study, moved[len(moved) // 2])


def refuse_partial_slips(study: Study, eqtls: Eqtls, slips: list[Slip], genotypes: Indices) -> None:
    """Refuses the study if a slip fits far better along some rows, as after one that was lost.

    `genotypes` numbers the layer's samples, with one number for replicates.
    """
    ids = profiled_ids(study)
    explained = (eqtls.predicted**2).sum(axis=1, keepdims=True)
    variances = np.maximum(1 - explained, NOISE) / len(ids)
    weighted = eqtls.predicted / variances

    def log_likelihoods(partners: Indices) -> Floats:
        """Gives the log likelihood ratio, against no eQTLs, of each partner's expression."""
        beyond_halfway = eqtls.values[:, partners] - eqtls.predicted / 2
        return np.asarray((weighted * beyond_halfway * eqtls.measured[:, partners]).sum(axis=0))

    # A slip must explain a sample's expression better than its stated genotypes do, and better than
    # no eQTLs do, since a treatment may have removed those.
    without_slip = np.maximum(log_likelihoods(np.arange(len(ids))), 0)
    most_per_sample = PARTIAL_SLIP / 10
    running_gains = np.zeros((len(slips), len(ids) + 1))
    for number, slip in enumerate(slips):
        gains = log_likelihoods(slip.partners) - without_slip[slip.partners]
        gains = gains.clip(-most_per_sample, most_per_sample)
        # Replicates resemble each other, so all that move between the same two lines count as one.
        moves = genotypes * (genotypes.max() + 1) + genotypes[slip.partners]
        _, move_numbers, move_counts = np.unique(moves, return_inverse=True, return_counts=True)
        gains /= move_counts[move_numbers]
        running_gains[number, 1:] = gains[slip.order].cumsum()

    # The best stretch of rows that ends at each row starts where the running sum was lowest.
    stretch_gains = running_gains - np.minimum.accumulate(running_gains, axis=1)
    if stretch_gains.max() > PARTIAL_SLIP:
        best, end = divmod(int(stretch_gains.argmax()), len(ids) + 1)
        start = running_gains[best, :end].argmin()
        slipped = slips[best].order[start:end]
        extent = f", from about {ids[slipped[0]]!r} to {ids[slipped[-1]]!r}"
        raise slips[best].refusal(study, slipped[len(slipped) // 2], extent)


def distinct_slips(study: Study) -> list[Slip]:
    """Lists each pairing that a slip could give once, except the pairing that the IDs give."""
    by_pairing: dict[bytes, Slip] = {}
    for slip in _slips(study):
        by_pairing.setdefault(slip.partners.tobytes(), slip)
    as_given = np.arange(len(study.layer.samples))
    by_pairing.pop(as_given.tobytes(), None)
    return list(by_pairing.values())


def _slips(study: Study) -> Iterator[Slip]:
    """Yields the slips in which IDs are shifted, reversed, or taken from another order."""
    orders = _sample_orders(study)
    for name, order in orders.items():
        ranks = np.argsort(order)
        for rows in range(1, LONGEST_SLIP + 1):
            cause = f"The IDs are off by {counted(rows, 'row')}, in the order of {name}."
            yield Slip(np.roll(order, rows)[ranks], order, cause)
            yield Slip(np.roll(order, -rows)[ranks], order, cause)
        yield Slip(order[::-1][ranks], order, f"The IDs are reversed, in the order of {name}.")
    for of_values, of_ids in permutations(orders, 2):
        cause = f"Values in the order of {of_values} were given IDs in the order of {of_ids}."
        partners = orders[of_ids][np.argsort(orders[of_values])]
        yield Slip(partners, orders[of_values], cause)


def _sample_orders(study: Study) -> dict[str, Indices]:
    """Gives the orders in which a table may have had the layer's samples, by their description."""

    def as_listed(listed_ids: pd.Index) -> Indices:
        return np.argsort(study.roster.rows_in(listed_ids)[study.layer.samples], kind="stable")

    ids = profiled_ids(study)
    zero_padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(30), name) for name in ids]
    return {
        "the expression's file": as_listed(study.layer.listed),
        "the genotypes' file": as_listed(study.genotyped),
        "the IDs sorted as numbers": np.argsort(zero_padded, kind="stable"),
        "the IDs sorted as text": np.argsort(ids.to_numpy(str), kind="stable"),
    }
