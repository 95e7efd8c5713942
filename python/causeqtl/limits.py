"""The sizes that causeqtl accepts; docs/inputs.md lists them."""

from causeqtl.errors import InputError

FEWEST_SAMPLES = 10
MOST = {"samples": 100_000, "genes": 1_000_000, "SNPs": 100_000_000}
# Squares of larger values, summed, would overflow.
LARGEST_VALUE = 1e100


def check_count(source: str, kind: str, count: int) -> None:
    if count > MOST[kind]:
        raise InputError(
            f"{source} has {count:,} {kind}; the limit is {MOST[kind]:,}. Analyse it in parts."
        )
