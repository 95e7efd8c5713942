"""A layer is one kind of measurement, such as the transcripts or proteins of one tissue."""

from dataclasses import dataclass

import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask

EXPRESSION = "expression"  # the name of a study's only layer, unless it is given another
EQTL_STATISTICS = "eqtl_statistics"  # the same for a layer that is given as summary statistics


@dataclass(frozen=True)
class Measurements:
    """Measurements hold a layer's values as they were given, on the samples that have it."""

    name: str
    ids: pd.Index  # of its features
    samples: Indices  # among the study's, ascending
    values: Floats  # (features, those samples); NaN where missing
    listed: pd.Index  # the samples' IDs, in the order of their file

    def on(self, features: Indices, samples: Indices) -> Floats:
        """Copies the values of these features on these samples, which must all have the layer."""
        values = self.values.take(features, axis=0)
        columns = self.samples.searchsorted(samples)
        is_whole = len(columns) == len(self.samples) and (columns[1:] > columns[:-1]).all()
        return values if is_whole else values.take(columns, axis=1)


@dataclass(frozen=True)
class Layer:
    """A layer holds the transformed values of some features on the samples of an analysis."""

    ids: pd.Index
    rows: Indices  # where each feature stands in its input
    values: Floats  # (features, samples); NaN where missing
    tied: Floats  # the share of each feature that its commonest value takes up, if it was ranked

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, kept: Indices | Mask | slice) -> "Layer":
        return Layer(self.ids[kept], self.rows[kept], self.values[kept], self.tied[kept])
