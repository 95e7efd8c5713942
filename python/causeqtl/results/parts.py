"""What an analysis declares for its report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

# The parts of the page in which a figure can stand.
OVERVIEW = "overview"
CHECKS = "checks"
DETAILS = "details"


@dataclass(frozen=True)
class TableSpec:
    """A spec describes one of an analysis's tables. Those with a caption are for people to read."""

    caption: str = ""
    strongest: str = ""  # the column that decides which rows a report keeps, if it must cut
    personal: str = ""  # if it has rows for individuals, the shareable table that goes with it
    leading: str = ""  # the columns that people read, which the report shows first
    in_report: bool = True  # or else only in the workbook


@dataclass(frozen=True)
class Illustration:
    """An illustration is a figure of the report: a kind of plot, with its options."""

    caption: str
    kind: str
    options: Mapping[str, Any] = field(default_factory=dict)
    place: str = DETAILS  # a part of the page, or a card's key


@dataclass(frozen=True)
class Card:
    """A card presents one finding."""

    key: str
    title: str
    standing: Literal["found", "none", "undecided", "failed"]
    sentences: Sequence[str]
    facts: Mapping[str, str] = field(default_factory=dict)
    rows: Sequence[Sequence[str]] = ()  # a short table, its header first


@dataclass(frozen=True)
class Findings:
    sentences: list[str]
    cards: list[Card] = field(default_factory=list)


@dataclass(frozen=True)
class Methods:
    sentences: list[str]  # empty ones are left out
    references: list[str]  # numbered from 1
