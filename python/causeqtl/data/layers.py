"""One kind of measurement, such as expression or the traits, as an analysis holds it."""

from dataclasses import dataclass

import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class Layer:
    """A layer holds the transformed values of some features on the samples of an analysis."""

    ids: pd.Index
    rows: Indices  # where each feature stands in its input
    values: Floats  # (features, samples); NaN where missing
    tied: Floats  # the share of each feature that its commonest value takes up, if it was ranked

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, kept: Indices | Mask) -> "Layer":
        return Layer(self.ids[kept], self.rows[kept], self.values[kept], self.tied[kept])
