"""Match samples across the inputs by ID."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, counted, examples
from causeqtl.base.limits import FEWEST_SAMPLES, check_count
from causeqtl.formats.tables.declared import how_to_say
from causeqtl.formats.tables.delimited import NUMBER
from causeqtl.formats.tables.grid import MISSING_SPELLINGS, Grid, check_labels, text_index
from causeqtl.formats.tables.identifiers import ID_COLUMN, are_whole

_MOST_RESPELLED = 500  # so many IDs of each side are enough to show that their spelling differs


def _undo_read_csv(name: str) -> str:
    without_prefix = re.sub(r"^X(?=[\d.])", "", name)
    return re.sub(r"\W", ".", without_prefix)


def _as_number(name: str) -> str:
    return str(float(name)) if re.fullmatch(r"\d+(\.\d+)?([eE]\+?\d+)?", name) else name


def _without_family(name: str) -> str:
    """Take the IID from FID_IID. If the two are equal, they may hold underscores themselves."""
    half = name[: len(name) // 2]
    return half if name == f"{half}_{half}" else name.rpartition("_")[2]


def _without_punctuation(name: str) -> str:
    return re.sub(r"\.\d+$|[\W_]", "", name).casefold()


# Ways in which programs respell an ID, each with a function that undoes it.
_RESPELLINGS: dict[str, Callable[[str], str]] = {
    "letter case": str.casefold,
    "R's read.csv, which puts an X before a digit and turns - into a dot (check.names = FALSE "
    "stops it)": _undo_read_csv,
    "IDs saved as numbers, which lose their leading zeros": _as_number,
    "PLINK's FID_IID on one side, and the IID alone on the other": _without_family,
    "punctuation or a version suffix": _without_punctuation,
}


def mismatch_cause(first: Collection[str], second: Collection[str]) -> str:
    """Return a sentence on how two sets of IDs may spell some samples differently, or ""."""
    first_ids = dict.fromkeys(first)
    second_ids = dict.fromkeys(second)
    only_in_first = [name for name in first_ids if name not in second_ids]
    only_in_second = [name for name in second_ids if name not in first_ids]
    for cause, undo in _RESPELLINGS.items():
        first_counts = Counter(map(undo, first_ids))
        second_counts = Counter(map(undo, second_ids))
        partners = {undo(name): name for name in only_in_first}
        for name in only_in_second:
            plain = undo(name)
            # A spelling that merges the IDs of one side, as RIL.1 and RIL.2, explains nothing.
            if plain in partners and first_counts[plain] == second_counts[plain] == 1:
                return f" A likely cause, from {partners[plain]!r} and {name!r}: {cause}."
    return ""


def near_matches(ids: Mapping[str, pd.Index]) -> list[str]:
    """Write a note for each input that seems to lose samples by spelling their IDs differently.

    Each input is compared with the first.
    """
    first_role, *other_roles = ids
    notes = []
    for role in other_roles:
        cause = mismatch_cause(ids[role].sort_values(), ids[first_role].sort_values())
        if cause:
            notes.append(
                f"samples: some of the {role} do not match the {first_role}."
                + cause.removesuffix(".")
            )
    return notes


def samples_in_rows(grids: Mapping[str, Grid], known: pd.Index | None = None) -> dict[str, Grid]:
    """Transpose each table if its columns match the `known` samples better than its rows do.

    Without `known`, the samples are the labels on which the first two tables agree best.
    """
    if known is None:
        first, second = list(grids.values())[:2]
        pairs = product(possible_samples(first), possible_samples(second))
        known, _ = max(pairs, key=lambda pair: _overlap(pair[0], pair[1]))
    turned = {}
    for role, grid in grids.items():
        overlaps = [_overlap(side, known) for side in possible_samples(grid)]
        turned[role] = grid.transposed() if max(overlaps) > overlaps[0] else grid
        _check_header(grid, turned[role], known)
        _check_direction(role, turned[role], known)
    return turned


def without_unused_repeats(grid: Grid, known: pd.Index) -> Grid:
    """Keep one row of each repeated ID that is not `known`, such as a plate's control."""
    kept = np.flatnonzero(~grid.rows.duplicated() | grid.rows.isin(known))
    original_ids = None if grid.own_ids is None else grid.own_ids[kept]
    sex = None if grid.sex is None else grid.sex.iloc[kept]
    return replace(grid.take_rows(kept), own_ids=original_ids, sex=sex)


def possible_samples(grid: Grid) -> list[pd.Index]:
    """List the labels of each axis that may hold the samples."""
    return [grid.rows] if grid.samples_in_rows else [grid.rows, grid.columns]


def _check_header(grid: Grid, turned: Grid, known: pd.Index) -> None:
    """Refuse a table whose first line is a row of data, and not a header."""
    starts_with_a_sample = grid.corner in known and grid.corner not in turned.rows
    if starts_with_a_sample or (_header_has_values(grid) and known.isin(grid.columns).sum() <= 2):
        raise InputError(
            f"{grid.source} has no header: its first line starts with {grid.corner!r} and values. "
            "Add a line that names the columns."
        )


def _header_has_values(grid: Grid) -> bool:
    """Say whether a table's column names look like measurements."""
    names = grid.columns
    if not len(names) or not grid.corner or ID_COLUMN.fullmatch(grid.corner):
        return False
    if not all(NUMBER.fullmatch(name) or name.casefold() in MISSING_SPELLINGS for name in names):
        return False
    # Samples and genes may be numbered, but no two alike; traits hardly are.
    return names.has_duplicates or not are_whole(names) or len(names) < 3


def _check_direction(role: str, grid: Grid, known: pd.Index) -> None:
    """Refuse a table whose numbered genes or SNPs could be mistaken for numbered samples."""
    matched = grid.rows[grid.rows.isin(known)]
    if grid.samples_in_rows or role in ("phenotypes", "covariates", "") or not are_whole(matched):
        return
    row_share = _overlap(grid.rows, known).share
    if not row_share:
        return
    across = _overlap(grid.columns, known)
    fits_nearly_as_well = across.share > row_share / 2
    is_tall = len(grid.columns) >= FEWEST_SAMPLES and len(grid.rows) > 5 * len(grid.columns)
    has_mostly_unmatched_rows = is_tall and row_share < 0.2
    would_fit_if_respelled = (
        not across.share and across.near_matches >= min(len(matched), len(grid.columns)) / 2
    )
    if fits_nearly_as_well or has_mostly_unmatched_rows or would_fit_if_respelled:
        cause = "" if across.share else mismatch_cause(grid.columns, known)
        raise InputError(
            f"{grid.source} could have its samples either way: {len(matched):,} of "
            f"{examples(grid.rows, 3)} match the other inputs, but they may be numbered genes or "
            f"SNPs, and the samples {examples(grid.columns, 3)}.{cause} "
            f"Say which: {how_to_say(role, 'samples_in', 'columns')}"
        )


def losses(ids: Mapping[str, pd.Index], matched: pd.Index) -> list[str]:
    """Write a note for each input of which fewer than half of the samples are used."""
    notes = []
    for role, samples in ids.items():
        used = samples.isin(matched).sum()
        if 2 * used < len(samples):
            notes.append(
                f"{role}: only {used:,} of its {len(samples):,} samples are matched in other inputs"
            )
    return notes


class _Overlap(NamedTuple):
    """An _Overlap scores the agreement of two sets of IDs. A better match compares as greater.

    If too few IDs match, those that differ only in spelling decide, so that a table is still turned
    the right way and the error message shows samples.
    """

    share: float  # the Jaccard index; 0 if too few IDs match for a study
    near_matches: int = 0  # in that case, how many match under the best respelling
    small_share: float = 0  # in that case, the Jaccard index


def _overlap(first: pd.Index, second: pd.Index) -> _Overlap:
    smaller, larger = sorted((first, second), key=len)
    shared = int(larger.isin(smaller).sum())
    jaccard = shared / max(len(first) + len(second) - shared, 1)
    if shared >= FEWEST_SAMPLES:
        return _Overlap(jaccard)
    most_shared = shared
    for undo in _RESPELLINGS.values():
        first_plain = set(map(undo, first[:_MOST_RESPELLED]))
        second_plain = set(map(undo, second[:_MOST_RESPELLED]))
        most_shared = max(most_shared, len(first_plain & second_plain))
    return _Overlap(0, most_shared, jaccard)


def shared_samples(ids: Mapping[str, pd.Index], names: Mapping[str, str]) -> pd.Index:
    """Return the IDs that two inputs share, sorted so that no result depends on their order.

    By role, `ids` has the samples of the two inputs, and `names` what messages call them.
    """
    for role, labels in ids.items():
        check_labels(names[role], "sample", labels)
        check_count(names[role], "samples", len(labels))
    first_role, second_role = ids
    known = ids[first_role]
    samples = ids[second_role]
    matched = text_index(sorted(samples[samples.isin(known)]))
    if matched.empty:
        raise InputError(
            f"{names[second_role]} shares no sample ID with the {first_role}. It has "
            f"{examples(samples, 3)}; they have {examples(sorted(known), 3)}. Samples are "
            "matched by ID, so spell them alike, or translate them with sample_map."
            + mismatch_cause(samples, sorted(known))
        )
    if len(matched) < FEWEST_SAMPLES:
        causes = "".join(f", and {note.removeprefix('samples: ')}" for note in near_matches(ids))
        sizes = "; ".join(f"{names[role]} has {len(labels):,}" for role, labels in ids.items())
        require_samples(len(matched), f"are in both inputs ({sizes}){causes}")
    return matched


def require_samples(count: int, condition: str, needed: int = FEWEST_SAMPLES) -> None:
    if count < needed:
        raise InputError(
            f"Too few samples: {counted(count, 'sample')} {condition}; {needed} are needed."
        )


def unmatched_samples(ids: Mapping[str, pd.Index], matched: pd.Index) -> dict[str, str]:
    """Map each sample that is not `matched` to a reason, which names the inputs that lack it."""
    reasons = {}
    for sample in sorted(set().union(*ids.values()).difference(matched)):
        lacking = [role for role, known in ids.items() if sample not in known]
        reasons[sample] = f"not in {', '.join(lacking)}"
    return reasons
