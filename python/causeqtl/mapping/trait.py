"""The model of one trait that has no locus in it yet."""

from dataclasses import dataclass, field

import numpy as np

from causeqtl.base.arrays import Floats
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.coding import DOSAGE
from causeqtl.stats.adjustment import Adjustment, Projected
from causeqtl.stats.scan import Scan


@dataclass
class NullModel:
    """A null model explains a trait by the covariates and the kinship alone."""

    values: Floats  # by sample; transformed and centred
    genome: Genome
    _adjustments: dict[int, Adjustment] = field(default_factory=dict)  # by the part left out
    _last_projection: tuple[Floats | None, Projected] | None = None  # the axes, and the trait

    @classmethod
    def of(cls, prepared: Prepared, values: Floats) -> "NullModel":
        return cls(values - values.mean(), prepared.genome)

    @property
    def plain(self) -> Adjustment:
        """Gives the adjustment for the covariates and the weights, without the kinship."""
        return self.genome.cohort.adjustment

    def adjustment(self, left_out: int) -> Adjustment:
        """Fits the trait's heritability under the kinship that lacks this part of the genome."""
        if left_out not in self._adjustments:
            self._adjustments[left_out] = self.genome.fitted(left_out, self.values[np.newaxis])
        return self._adjustments[left_out]

    def scan(self, adjustment: Adjustment) -> Scan:
        """Gives the scan of the trait under one of its adjustments, which may hold loci fixed."""
        # Rotating the trait is the costly step, and a locus asks for the same axes many times.
        if self._last_projection is None or self._last_projection[0] is not adjustment.axes:
            as_one_locus = self.values[np.newaxis, np.newaxis]
            self._last_projection = adjustment.axes, adjustment.projected(as_one_locus)
        _, projected = self._last_projection
        return Scan(adjustment.bases_of(projected, DOSAGE)[0])
