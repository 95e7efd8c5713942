"""Match samples across the inputs by ID."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError, counted, examples
from causeqtl.base.limits import FEWEST_SAMPLES, check_count
from causeqtl.formats.tables.declared import how_to_say
from causeqtl.formats.tables.delimited import NUMBER
from causeqtl.formats.tables.grid import MISSING_SPELLINGS, Grid, check_labels, text_index
from causeqtl.formats.tables.identifiers import ID_COLUMN, are_whole

# Ways in which programs respell an ID, each with a function that undoes it.
_RESPELLINGS: dict[str, Callable[[str], str]] = {
    "letter case": str.casefold,
    "R's read.csv, which puts an X before a digit and turns - into a dot (check.names = FALSE "
    "stops it)": lambda name: re.sub(r"\W", ".", re.sub(r"^X(?=[\d.])", "", name)),
    "IDs saved as numbers, which lose their leading zeros": lambda name: (
        str(float(name)) if re.fullmatch(r"\d+(\.\d+)?([eE]\+?\d+)?", name) else name
    ),
    "PLINK's FID_IID on one side, and the IID alone on the other": lambda name: (
        name[len(name) // 2 + 1 :]
        if name == "_".join([name[: len(name) // 2]] * 2)
        else name.rpartition("_")[2]
    ),
    "punctuation or a version suffix": lambda name: re.sub(r"\.\d+$|[\W_]", "", name).casefold(),
}


def mismatch_cause(first: Collection[str], second: Collection[str]) -> str:
    """Return a sentence on how two sets of IDs may spell some samples differently, or ""."""
    ones, others = dict.fromkeys(first), dict.fromkeys(second)
    for cause, undo in _RESPELLINGS.items():
        # A spelling that merges the IDs of one side, as RIL.1 and RIL.2, explains nothing.
        counts = [Counter(map(undo, side)) for side in (ones, others)]
        plain = {undo(name): name for name in ones if name not in others}
        for name in (name for name in others if name not in ones):
            if undo(name) in plain and counts[0][undo(name)] == counts[1][undo(name)] == 1:
                return f" A likely cause, from {plain[undo(name)]!r} and {name!r}: {cause}."
    return ""


def near_matches(ids: Mapping[str, pd.Index]) -> list[str]:
    """Write a note for each input that seems to lose samples by spelling their IDs differently."""
    (first, reference), *others = ids.items()
    return [
        f"samples: some of the {role} do not match the {first}.{cause.removesuffix('.')}"
        for role, samples in others
        if (cause := mismatch_cause(samples.sort_values(), reference.sort_values()))
    ]


def samples_in_rows(grids: Mapping[str, Grid], known: pd.Index | None = None) -> dict[str, Grid]:
    """Transpose each table if its columns match the `known` samples better than its rows do.

    Without `known`, the samples are the labels on which the first two tables agree best.
    """
    if known is None:
        sides = [possible_samples(grid) for grid in list(grids.values())[:2]]
        known = max(product(*sides), key=lambda pair: _overlap(*pair))[0]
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
    own = None if grid.own_ids is None else grid.own_ids[kept]
    return replace(
        grid.take_rows(kept), own_ids=own, sex=None if grid.sex is None else grid.sex.iloc[kept]
    )


def possible_samples(grid: Grid) -> list[pd.Index]:
    """List the labels of each axis that may hold the samples."""
    return [grid.rows] if grid.samples_in_rows else [grid.rows, grid.columns]


def _check_header(grid: Grid, turned: Grid, known: pd.Index) -> None:
    names = grid.columns
    values = len(names) and grid.corner and not ID_COLUMN.fullmatch(grid.corner)
    values = values and all(
        NUMBER.fullmatch(name) or name.casefold() in MISSING_SPELLINGS for name in names
    )
    # Samples and genes may be numbered, but no two alike; traits hardly are.
    values = values and (names.has_duplicates or not are_whole(names) or len(names) < 3)
    if (grid.corner in known and grid.corner not in turned.rows) or (
        values and not known.isin(names).sum() > 2
    ):
        raise InputError(
            f"{grid.source} has no header: its first line starts with {grid.corner!r} and values. "
            "Add a line that names the columns."
        )


def _check_direction(role: str, grid: Grid, known: pd.Index) -> None:
    """Refuse a table whose numbered genes or SNPs could be mistaken for numbered samples."""
    matched = grid.rows[grid.rows.isin(known)]
    if grid.samples_in_rows or role in ("phenotypes", "covariates", "") or not are_whole(matched):
        return
    share, across = _overlap(grid.rows, known)[0], _overlap(grid.columns, known)
    # The other way may fit nearly as well; or far better, were its IDs spelled alike.
    is_tall = len(grid.columns) >= FEWEST_SAMPLES and len(grid.rows) > 5 * len(grid.columns)
    is_respelled = not across[0] and across[1] >= min(len(matched), len(grid.columns)) / 2
    if share and (across[0] > share / 2 or (share < 0.2 and is_tall) or is_respelled):
        raise InputError(
            f"{grid.source} could have its samples either way: {len(matched):,} of "
            f"{examples(grid.rows, 3)} match the other inputs, but they may be numbered genes or "
            f"SNPs, and the samples {examples(grid.columns, 3)}."
            f"{mismatch_cause(grid.columns, known) * (not across[0])} "
            f"Say which: {how_to_say(role, 'samples_in', 'columns')}"
        )


def losses(ids: Mapping[str, pd.Index], matched: pd.Index) -> list[str]:
    """Write a note for each input of which fewer than half of the samples are used."""
    return [
        f"{role}: only {used:,} of its {len(own):,} samples are matched in other inputs"
        for role, own in ids.items()
        if 2 * (used := own.isin(matched).sum()) < len(own)
    ]


def _overlap(first: pd.Index, second: pd.Index) -> tuple[float, int, float]:
    """Score the agreement of two sets of IDs, as a tuple that sorts the best match last.

    The score is the Jaccard index. If too few IDs match, IDs that differ only in spelling decide,
    so that the table is still turned the right way and the error message shows samples.
    """
    smaller, larger = sorted((first, second), key=len)
    shared = int(larger.isin(smaller).sum())
    share = shared / max(len(first) + len(second) - shared, 1)
    if shared >= FEWEST_SAMPLES:
        return share, 0, 0
    near = (
        set(map(undo, first[:500])) & set(map(undo, second[:500])) for undo in _RESPELLINGS.values()
    )
    return 0, max(shared, *map(len, near)), share


def shared_samples(ids: Mapping[str, pd.Index], names: Mapping[str, str]) -> pd.Index:
    """Return the IDs that two inputs share, sorted so that no result depends on their order."""
    (first, known), (second, samples) = ids.items()
    for role, own in ids.items():
        check_labels(names[role], "sample", own)
        check_count(names[role], "samples", len(own))
    if (matched := text_index(sorted(samples[samples.isin(known)]))).empty:
        raise InputError(
            f"{names[second]} shares no sample ID with the {first}. It has "
            f"{examples(samples, 3)}; they have {examples(sorted(known), 3)}. Samples are "
            "matched by ID, so spell them alike, or translate them with sample_map."
            + mismatch_cause(samples, sorted(known))
        )
    if len(matched) < FEWEST_SAMPLES:
        notes = near_matches(ids)
        causes = "".join(f", and {note.removeprefix('samples: ')}" for note in notes)
        sizes = "; ".join(f"{names[role]} has {len(own):,}" for role, own in ids.items())
        require_samples(len(matched), f"are in both inputs ({sizes}){causes}")
    return matched


def require_samples(count: int, condition: str, needed: int = FEWEST_SAMPLES) -> None:
    if count < needed:
        raise InputError(
            f"Too few samples: {counted(count, 'sample')} {condition}; {needed} are needed."
        )


def unmatched_samples(ids: Mapping[str, pd.Index], matched: pd.Index) -> dict[str, str]:
    """Map each sample that is not `matched` to a reason, which names the inputs that lack it."""
    others = sorted(set().union(*ids.values()).difference(matched))
    return {
        sample: "not in " + ", ".join(role for role, known in ids.items() if sample not in known)
        for sample in others
    }
