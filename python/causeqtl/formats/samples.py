"""Matching samples across the inputs by ID."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import product

import pandas as pd

from causeqtl.base.errors import InputError, counted, examples
from causeqtl.base.limits import FEWEST_SAMPLES, check_count
from causeqtl.formats.grid import Grid, check_labels, text_index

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
    """A sentence on why two sets of IDs may be the same ones, or nothing."""
    for cause, undo in _RESPELLINGS.items():
        plain = {undo(name): name for name in first}
        for name in second:
            if undo(name) in plain:
                return f" A likely cause, from {plain[undo(name)]!r} and {name!r}: {cause}."
    return ""


def near_matches(ids: Mapping[str, pd.Index]) -> list[str]:
    """Notes on samples that are lost only because two inputs spell them differently."""
    (first, reference), *others = ids.items()
    return [
        f"samples: some of the {role} do not match the {first}.{cause.removesuffix('.')}"
        for role, samples in others
        if (cause := mismatch_cause(samples.difference(reference), reference.difference(samples)))
    ]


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


def _overlap(first: pd.Index, second: pd.Index) -> tuple[float, int, float]:
    """Where too few IDs match, near matches turn the table, so that the message shows samples."""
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
    """The IDs in every input, sorted, so that no result depends on the order in the files."""
    shared: set[str] | None = None
    earlier: list[str] = []
    for role, samples in ids.items():
        if shared is not None and shared.isdisjoint(samples):
            raise InputError(
                f"{names[role]} shares no sample ID with the {', '.join(earlier)}. It has "
                f"{examples(samples, 3)}; they have {examples(sorted(shared), 3)}. Samples are "
                "matched by ID, so the IDs must be spelled alike."
                + mismatch_cause(samples, sorted(shared))
            )
        shared = set(samples) if shared is None else shared.intersection(samples)
        earlier.append(role)
    for role, samples in ids.items():
        check_labels(names[role], "sample", samples)
        check_count(names[role], "samples", len(samples))
    matched = text_index(sorted(shared or ()))
    causes = "".join(f", and {note.removeprefix('samples: ')}" for note in near_matches(ids)[:1])
    sizes = "; ".join(f"{names[role]} has {len(samples):,}" for role, samples in ids.items())
    require_samples(len(matched), f"are in every input ({sizes}){causes}")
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
