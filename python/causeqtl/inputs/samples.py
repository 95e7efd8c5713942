"""Matching samples across the inputs by ID."""

from collections.abc import Mapping
from itertools import product

import pandas as pd

from causeqtl.errors import InputError, counted, examples
from causeqtl.inputs.grid import Grid, check_labels, text_index
from causeqtl.limits import FEWEST_SAMPLES, check_count


def samples_in_rows(grids: Mapping[str, Grid], known: pd.Index | None = None) -> dict[str, Grid]:
    """Turns each table whichever way makes its rows agree with the others' samples."""
    if known is None:
        sides = [(grid.rows, grid.columns) for grid in list(grids.values())[:2]]
        known = max(product(*sides), key=lambda pair: _overlap(*pair))[0]
    turned = {}
    for role, grid in grids.items():
        across = _overlap(grid.columns, known) > _overlap(grid.rows, known)
        turned[role] = grid.transposed() if across else grid
        if grid.corner in known and grid.corner not in turned[role].rows:
            raise InputError(
                f"{grid.source} has no header: its first line starts with the sample "
                f"{grid.corner!r}. Add a line that names the columns."
            )
    return turned


def _overlap(first: pd.Index, second: pd.Index) -> float:
    smaller, larger = sorted((first, second), key=len)
    shared = int(larger.isin(smaller).sum())
    return shared / max(len(first) + len(second) - shared, 1)


def shared_samples(ids: Mapping[str, pd.Index], names: Mapping[str, str]) -> pd.Index:
    """The IDs in every input, sorted, so that no result depends on the order in the files."""
    shared: set[str] | None = None
    earlier: list[str] = []
    for role, samples in ids.items():
        if shared is not None and shared.isdisjoint(samples):
            raise InputError(
                f"{names[role]} shares no sample ID with the {', '.join(earlier)}. It has "
                f"{examples(samples, 3)}; they have {examples(sorted(shared), 3)}. Samples are "
                "matched by ID, so the IDs must be spelled alike."
            )
        shared = set(samples) if shared is None else shared.intersection(samples)
        earlier.append(role)
    for role, samples in ids.items():
        check_labels(names[role], "sample", samples)
        check_count(names[role], "samples", len(samples))
    matched = text_index(sorted(shared or ()))
    require_samples(len(matched), f"are in all of {', '.join(ids)}")
    return matched


def require_samples(count: int, condition: str, needed: int = FEWEST_SAMPLES) -> None:
    if count < needed:
        raise InputError(
            f"Too few samples: {counted(count, 'sample')} {condition}; {needed} are needed."
        )


def unmatched_samples(ids: Mapping[str, pd.Index], matched: pd.Index) -> dict[str, str]:
    """Why each of the other samples is left out."""
    others = sorted(set().union(*ids.values()).difference(matched))
    return {
        sample: "not in " + ", ".join(role for role, known in ids.items() if sample not in known)
        for sample in others
    }
