"""Who is related to whom, as the user states it."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Mask


class KinshipSource(Enum):
    NONE = auto()
    GIVEN = auto()
    GENOTYPES = auto()
    IF_STRUCTURED = auto()  # from the genotypes, if they show structure


@dataclass(frozen=True)
class Relatedness:
    """Relatedness holds the samples' families and kinship, with NaN for any not listed."""

    families: pd.Series | None
    kinship: Floats | None
    source: KinshipSource

    def lacking(self) -> dict[str, Mask]:
        """Marks the samples whose relatedness is not stated, under the reason to drop them."""
        masks = {}
        if self.families is not None:
            masks["without a family"] = self.families.isna().to_numpy()
        if self.kinship is not None:
            masks["not in the kinship matrix"] = np.isnan(self.kinship.diagonal())
        return masks
