"""Read the part of a file of eQTL statistics that lies at some loci."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from causeqtl.base.arrays import Columns, Indices
from causeqtl.base.errors import InputError
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.statistics import Statistics, SummaryFile, Wanted

# By chance 90% of z-scores are below this size. A file is not complete if, of at least so many
# rows, a smaller share is. The share is low, since one strong eQTL lifts all that are linked to it.
_SMALL_Z = 1.645
_FEWEST_ROWS = 10
_LEAST_SMALL = 0.02


@dataclass(frozen=True)
class EqtlRows:
    """EqtlRows holds tests of features against variants, and lists each of those once."""

    tests: Columns  # `feature` and `variant`, as numbers, and `z`, `effect` and `error`
    features: list[str]
    genes: list[str]  # of each feature, as the file names it, or ""
    variants: list[Statistics]  # in batches. Each has a z-score of 1, to show how it gets turned.

    @property
    def has_alleles(self) -> bool:
        """Say whether most variants have their effect allele named."""
        named = [np.asarray(pc.not_equal(batch.effect_alleles, "")) for batch in self.variants]
        return bool(np.concatenate(named).mean() > 0.5)


def read_eqtls(file: SummaryFile, wanted: Wanted) -> EqtlRows | None:
    """Keep the wanted rows, if there are any. A file that has only significant ones is refused."""
    feature_numbers: dict[str, int] = {}
    variant_numbers: dict[str, int] = {}
    genes: list[str] = []
    variants = []
    pieces: dict[str, list[np.ndarray]] = defaultdict(list)  # of each column of the tests
    for batch in file.batches(wanted):
        batch = batch.take(np.flatnonzero(~np.isnan(batch.z)))
        if not len(batch.z):
            continue
        feature_of_row, first_rows = _numbered(batch.features, feature_numbers)
        genes += batch.genes.take(first_rows).to_pylist()
        variant_of_row, first_rows = _numbered(_variant_keys(batch), variant_numbers)
        count = len(first_rows)
        unit_tests = {"z": np.ones(count), "is_bound": np.zeros(count, bool)}
        variants.append(batch.take(first_rows)._replace(**unit_tests))
        pieces["feature"].append(feature_of_row)
        pieces["variant"].append(variant_of_row)
        pieces["z"].append(batch.z.astype(np.float32))
        pieces["effect"].append(batch.effects.astype(np.float32))
        pieces["error"].append(batch.errors.astype(np.float32))
    if not variants:
        return None
    # A column at a time, so that the table is never held twice.
    tests = {name: np.concatenate(pieces.pop(name)) for name in list(pieces)}
    _require_complete(tests["z"], file.source)
    return EqtlRows(tests, list(feature_numbers), genes, variants)


def _variant_keys(batch: Statistics) -> pa.Array:
    """Tell variants apart by place and alleles, since one may be repeated under several IDs."""
    positions = pa.array(np.nan_to_num(batch.positions).astype(np.int64)).cast(pa.string())
    is_described = ~np.isnan(batch.positions) & np.asarray(pc.not_equal(batch.other_alleles, ""))
    ids = pc.if_else(is_described, "", batch.ids)
    parts = (batch.chromosomes, positions, batch.effect_alleles, batch.other_alleles, ids)
    return pc.binary_join_element_wise(*parts, " ")


def _numbered(keys: pa.Array, numbers: dict[str, int]) -> tuple[np.ndarray, Indices]:
    """Number the keys, adding new ones to `numbers`. Also return the first row of each new one."""
    encoded = pc.dictionary_encode(keys)
    known_count = len(numbers)
    distinct = encoded.dictionary.to_pylist()
    of_distinct = np.array([numbers.setdefault(key, len(numbers)) for key in distinct], np.int32)
    indices = np.asarray(encoded.indices)
    _, first_rows = np.unique(indices, return_index=True)
    return of_distinct[indices], first_rows[of_distinct >= known_count]


def _require_complete(z: np.ndarray, source: Source) -> None:
    small_count = np.count_nonzero(np.abs(z) < _SMALL_Z)
    if len(z) >= _FEWEST_ROWS and small_count < _LEAST_SMALL * len(z):
        raise InputError(
            f"{source.name} seems to hold only significant pairs: of its {len(z):,} rows at the "
            f"loci, {small_count:,} have p above 0.1. Give all pairs that were tested, such as "
            "GTEx's allpairs, or a nominal pass with a threshold of 1."
        )
