"""What the several preparations of one run did, in the words that each has for its own traits."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from causeqtl.base.errors import examples
from causeqtl.data.dropped import PLURALS

TRAITS_NAMED = 3
_NUMBER = re.compile(r"(?<!\w)\d[\d,.]*")


class Account(NamedTuple):
    """An account is some sentences that hold for some traits."""

    traits: Sequence[str]
    sentences: Sequence[str]


def for_any_trait(accounts: Iterable[Account], trait_count: int) -> list[str]:
    """Lists each sentence of these accounts, and says for which traits unless that is all.

    Sentences that differ only in their numbers stand once, with the numbers of the first.
    """
    by_form: dict[str, dict[str, str]] = {}  # and then by trait
    for account in accounts:
        for sentence in account.sentences:
            by_trait = by_form.setdefault(_NUMBER.sub("", sentence), {})
            by_trait |= dict.fromkeys(account.traits, sentence)
    return [_for_its_traits(by_trait, trait_count) for by_trait in by_form.values()]


def _for_its_traits(by_trait: Mapping[str, str], trait_count: int) -> str:
    first_trait, sentence = next(iter(by_trait.items()))
    if len(set(by_trait.values())) > 1:
        sentence += f" These are the numbers of {first_trait!r}; other traits' differ."
    if len(by_trait) < trait_count:
        return f"For {examples(by_trait, TRAITS_NAMED)}: {sentence}"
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
