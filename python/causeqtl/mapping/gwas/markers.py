"""The variants of a GWAS as the markers of a study that has no genotypes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from causeqtl.base.errors import InputError
from causeqtl.data.loci import GWAS_FREQUENCY
from causeqtl.formats.annotation.chromosomes import chromosome_names
from causeqtl.formats.summaries.statistics import Statistics
from causeqtl.mapping.gwas.matching import has_id

_IDENTITY = ["chromosome", "position", "counted_allele", "other_allele"]


def markers_of(batches: Sequence[Statistics], source: str) -> pd.DataFrame:
    """Lists each variant once, along the genome, with its effect allele as the counted one.

    A variant goes by its ID or, if it has none to itself, by its place and alleles.
    """

    def text(name: str) -> pa.ChunkedArray:
        return pa.chunked_array([getattr(batch, name) for batch in batches], pa.string())

    def categories(name: str) -> pd.Series:
        return text(name).dictionary_encode().to_pandas()

    markers = pd.DataFrame(
        {
            "chromosome": chromosome_names(categories("chromosomes")),
            "position": np.concatenate([batch.positions for batch in batches]),
            "counted_allele": categories("effect_alleles"),
            "other_allele": categories("other_alleles"),
            GWAS_FREQUENCY: np.concatenate([batch.frequencies for batch in batches]),
        }
    )
    has_result = np.concatenate([~np.isnan(batch.z) for batch in batches])
    is_described = markers[_IDENTITY].notna().all(axis=1) & (markers["other_allele"] != "")
    if not is_described.any():
        raise InputError(
            f"{source} must give each variant's chromosome, position and two alleles, since the "
            "study has no genotypes to supply them."
        )
    markers = markers[has_result & is_described].drop_duplicates(_IDENTITY)
    markers = markers.sort_values(_IDENTITY, key=_sortable)

    given_ids = text("ids").take(markers.index.to_numpy()).combine_chunks()
    ids = np.array(given_ids, object)
    needs_name = ~has_id(given_ids) | pd.Index(ids, dtype=object).duplicated(keep=False)
    ids[needs_name] = [
        f"{row.chromosome}:{row.position:.0f}:{row.other_allele}:{row.counted_allele}"
        for row in markers[needs_name].itertuples()
    ]
    return markers.set_axis(pd.Index(ids, dtype=object)).assign(unit="bp")


def _sortable(column: pd.Series) -> pd.Series:
    """Orders categories by their names, so that the order of the file's rows plays no part."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column
    return column.cat.reorder_categories(sorted(column.cat.categories))
