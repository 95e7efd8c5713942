"""The variants of a stretch of genome, and what each does to the genes there."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask


@dataclass(frozen=True)
class Consequences:
    """A consequence is the gravest thing that one variant does to one gene of the annotation."""

    variants: Indices  # among those of the stretch
    gene_ids: np.ndarray  # as the annotation names its rows
    terms: np.ndarray  # of the Sequence Ontology, such as missense_variant
    changes: np.ndarray  # of the protein, such as I791S, or empty if none is stated
    changes_protein: Mask  # as a missense, a frameshift or a broken splice site does
    breaks_protein: Mask  # of those, the ones that cut it short or lose its start


@dataclass(frozen=True)
class Stretch:
    """A stretch lists the variants that can segregate in a study, by position.

    Each alternative allele is a variant of its own.
    """

    ids: np.ndarray
    positions: Floats  # in base pairs
    # (variants, founders): 1 where a founder has the alternative allele, 0 where it has not, and ½
    # where that is unknown. A study without founders has one column of ones.
    splits: Floats
    consequences: Consequences


class SequenceVariants(Protocol):
    """The sequence variants of a study are read a stretch at a time."""

    def between(self, chromosome: object, start: float, end: float) -> Stretch:
        """Reads the variants in these base pairs of a chromosome, named as the markers name it."""
