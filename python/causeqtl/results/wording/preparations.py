"""What the several preparations of one run did, in the words that each has for its own traits."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from causeqtl.base.errors import examples
from causeqtl.data.dropped import PLURALS

TRAITS_NAMED = 3
_NUMBER = re.compile(r"(?<!\w)\d[\d,.]*")


def for_any_trait(
    key: str, preparations: Sequence[Mapping[str, Any]], traits: pd.DataFrame
) -> list[str]:
    """Lists each sentence that some preparation has under `key`, and says for which traits.

    Sentences that differ only in their numbers stand once, with the numbers of the first.
    """
    lines_by_form: dict[str, dict[int, str]] = {}  # and then by the preparation's number
    for number, preparation in enumerate(preparations, 1):
        for line in preparation[key]:
            lines_by_form.setdefault(_NUMBER.sub("", line), {}).setdefault(number, line)
    return [_for_its_traits(lines, traits) for lines in lines_by_form.values()]


def _for_its_traits(lines: Mapping[int, str], traits: pd.DataFrame) -> str:
    """Gives the first of some sentences of one form, which `lines` has by preparation."""
    names = traits.loc[traits["preparation"].isin(list(lines)), "trait"]
    sentence = next(iter(lines.values()))
    if len(set(lines.values())) > 1:
        owner = traits.loc[traits["preparation"] == next(iter(lines)), "trait"].iloc[0]
        sentence += f" These are the numbers of {owner!r}; other traits' differ."
    if len(names) < len(traits):
        return f"For {examples(names, TRAITS_NAMED)}: {sentence}"
    return sentence


def dropped_for_some(dropped: pd.DataFrame) -> list[str]:
    """Says what a run of several traits left out for some of them, and how much at most."""
    rows = dropped[(dropped["preparation"] != 0) | (dropped["trait"] != "")]
    counts = rows.groupby(["kind", "reason", "preparation", "trait"], sort=False).size()
    most = counts.groupby(["kind", "reason"], sort=False).max()
    lines = []
    for kind, plural in PLURALS.items():
        reasons = [f"up to {count:,} {reason}" for reason, count in most.get(kind, {}).items()]
        if reasons:
            lines.append(f"Dropped {plural}, for some traits: {'; '.join(reasons)}.")
    return lines
