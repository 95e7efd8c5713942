"""The sizes that causeqtl accepts; docs/inputs.md lists them."""

import psutil

from causeqtl.base.errors import InputError

FEWEST_SAMPLES = 10
MOST = {"samples": 100_000, "genes": 1_000_000, "SNPs": 100_000_000}
# Squares of larger values, summed, would overflow.
LARGEST_VALUE = 1e100


def check_count(source: str, kind: str, count: int) -> None:
    if count > MOST[kind]:
        raise InputError(
            f"{source} has {count:,} {kind}; the limit is {MOST[kind]:,}. Analyse it in parts."
        )


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuses, before it is attempted, an allocation of `size` bytes that cannot fit."""
    if size > 1e8 and size > (available := psutil.virtual_memory().available):
        raise InputError(
            f"{what} needs about {size / 1e9:.1f} GB of memory, and {available / 1e9:.1f} GB is "
            f"free. {remedy}"
        )


def require_table_memory(source: str, rows: int, columns: int) -> None:
    """A table is held as doubles, and copied twice on its way into a Study."""
    check_count(source, "samples", min(rows, columns))
    require_memory(
        24 * rows * columns,
        f"{source}, at {rows:,} rows and {columns:,} columns,",
        "Use fewer genes; give genotypes as PLINK files or VCF, which stay on disk.",
    )
