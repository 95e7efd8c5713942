"""The error raised for bad input, and helpers for wording it."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from itertools import islice
from typing import Any


class InputError(ValueError):
    """Data or settings are at fault. The message names the input, the place and the remedy."""


@contextmanager
def reading(source: str) -> Iterator[None]:
    """Turns whatever another library's reader raises for a damaged file into an InputError."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        detail = " ".join(str(error).split())
        raise InputError(f"{source} is truncated, damaged or unreadable: {detail}") from None


def optional_library(module: str, subject: str) -> Any:
    """Imports a module, or says that `subject` needs it and how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        name = module.partition(".")[0]
        message = f"{subject} needs {name} ({error}). Install it with: pip install {name}"
        raise InputError(message) from None


def examples(items: Collection[object], most: int = 5) -> str:
    """Quotes the first few items, and counts the rest."""
    shown = ", ".join(repr(str(example)[:60]) for example in islice(items, most))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(name: str, known: Iterable[str]) -> str:
    """Offers the nearest known name in a sentence, or gives an empty string."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.75)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
