"""What a declared cross says of its design, beyond the dosages."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask


def _no_entries() -> Indices:
    return np.empty(0, np.intp)


@dataclass(frozen=True)
class PartialCalls:
    """A partial call, at a dominant marker, only rules out one homozygote.

    Each array has one entry for each such call, in the order of the markers. Among the dosages,
    these calls are missing.
    """

    markers: Indices = field(default_factory=_no_entries)  # rows of the study's SNPs
    samples: Indices = field(default_factory=_no_entries)  # positions among the study's samples
    excluded: Indices = field(default_factory=_no_entries)  # the dosage: 0 is "not AA", 2 "not BB"

    @classmethod
    def of(cls, not_zero: Mask, not_two: Mask) -> "PartialCalls":
        """Lists the calls that two masks of (markers, samples) mark."""
        markers, samples = np.nonzero(not_zero | not_two)
        excluded = np.where(not_two[markers, samples], 2, 0).astype(np.intp)
        return cls(markers, samples, excluded)

    def repeated(self, genotypes: Indices) -> "PartialCalls":
        """Copies the calls to samples that share genotypes, as the mice of a strain do.

        `genotypes` gives, for each new sample, the position of its genotype among the present ones.
        """
        calls = pd.DataFrame(vars(self)).rename(columns={"samples": "genotype"})
        samples = pd.DataFrame({"genotype": genotypes, "samples": np.arange(len(genotypes))})
        joined = calls.merge(samples).sort_values(["markers", "samples"])
        return PartialCalls(
            markers=joined["markers"].to_numpy(np.intp),
            samples=joined["samples"].to_numpy(np.intp),
            excluded=joined["excluded"].to_numpy(np.intp),
        )


@dataclass(frozen=True)
class CrossDesign:
    """A CrossDesign holds what a hidden Markov model needs to know of a cross of two parents.

    `male`, `reverse` and `generations` are (samples,), or None if no input states them. As in
    R/qtl, a sample of unknown sex is female, unless all the others are male; and one of unknown
    direction is forward, unless all the others are reverse.

    A dosage counts the alleles of the second parent, B. Inbred and haploid lines have 0 or 2. On X:

    - a male has 0 (AY) or 2 (BY), in either direction;
    - a female of a backcross, or of a forward F2, (AxB)x(AxB), has 0 (AA) or 1 (AB);
    - a female of a reverse F2, (BxA)x(BxA), has 1 (AB) or 2 (BB).

    A csv file does not say which parent is A, so there B is the allele that is later in the
    alphabet. With other letters than A and B, the dosages may thus be 2 minus those above. Calls
    that the design rules out, such as a heterozygous male, are handed on as they were written.
    """

    kind: str | None  # qtl2's crosstype, such as f2, bc or riself; None if the file does not say
    male: Mask | None = None
    reverse: Mask | None = None  # from qtl2's cross_info, or R/qtl's pgm
    partial: PartialCalls = field(default_factory=PartialCalls)
    generations: Floats | None = None  # of an advanced intercross
