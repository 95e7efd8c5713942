"""A prepared study as deal's score takes it: hard calls, and quantitative traits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causeqtl import _core
from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.errors import InputError
from causeqtl.base.files import TemporaryFile
from causeqtl.data import positions
from causeqtl.data.loci import blocks
from causeqtl.data.traits import Family, Trait
from causeqtl.stats.preparation import Prepared

MOST_CALLS_IN_MEMORY = 1 << 25


@dataclass(frozen=True)
class TripletData:
    prepared: Prepared
    calls: _core.CallTable
    values: Floats  # the genes and then the traits, without kinship
    residuals: Floats  # the same without the covariates
    windows: Indices  # each gene's range of SNPs; empty for all
    trait: int = 0  # the one that `phenotype` and `core` refer to

    @property
    def phenotype(self) -> Trait:
        return self.prepared.traits[self.trait]

    @cached_property
    def core(self) -> _core.NparsData:
        count = len(self.prepared.genes)
        residuals, values = (
            (rows[:count], rows[count + self.trait, np.newaxis])
            for rows in (self.residuals, self.values)
        )
        design = self.prepared.cohort.design
        return _core.NparsData(self.calls, residuals, values, design, self.windows)

    @property
    def triplets(self) -> int:
        """How many there are to scan."""
        everything = len(self.prepared.snps) * len(self.prepared.genes)
        return int(np.diff(self.windows).sum()) or everything


def triplet_data(prepared: Prepared, cis_window: float | None) -> TripletData:
    cohort = prepared.cohort
    for trait in prepared.traits:
        if Trait.of(trait.name, trait.values[cohort.rows]).family is not Family.QUANTITATIVE:
            low, high = np.unique(trait.values[cohort.rows])
            raise InputError(
                f"The phenotype {trait.name!r} has only two values, {low:g} and {high:g}. The "
                "model is Gaussian and cannot analyse a binary trait; use a quantitative one."
            )
    windows = np.empty((0, 2), dtype=np.intp)
    if cis_window is not None:
        prepared, windows = _within_windows(prepared, cis_window)
    prepared.announce()

    with cohort.runtime.stage("Preparing"):
        values, residuals = prepared.values, cohort.residuals(prepared.values)
        if prepared.kinship is not None:
            # Trait by trait, so that no trait's digits depend on the others.
            parts = np.split(residuals, range(len(prepared.genes), len(residuals)))
            whitened = cohort.residuals(np.vstack([*map(prepared.kinship.decorrelated, parts)]))
            values, residuals = values - residuals + whitened, whitened
        return TripletData(prepared, _call_table(prepared), values, residuals, windows)


def _call_table(prepared: Prepared) -> _core.CallTable:
    loci, snps, samples = prepared.cohort.study.loci, prepared.snp_rows, prepared.cohort.rows
    if len(snps) * len(samples) <= MOST_CALLS_IN_MEMORY:
        return _core.CallTable(loci.calls(snps, samples))
    file = TemporaryFile()
    for block in blocks(len(snps), len(samples)):
        file.append(_core.pack_calls(loci.calls(snps[block], samples)).tobytes())
    return _core.CallTable(file, len(snps), len(samples))


def _within_windows(prepared: Prepared, window: float) -> tuple[Prepared, Indices]:
    """With only the genes that are near a SNP; and each one's range of SNPs."""
    study = prepared.cohort.study
    genes = study.genes.iloc[prepared.gene_rows]
    windows = positions.cis_ranges(study.markers.iloc[prepared.snp_rows], genes, window)
    failures = {
        "without a position": ~positions.is_placed(genes),
        "no SNP in the cis window": windows[:, 0] == windows[:, 1],
    }
    kept = prepared.cohort.dropped.filter("gene", genes.index, failures)
    if not kept.any():
        raise InputError(f"No gene has a SNP within cis_window={window:g}.")
    return prepared.with_genes(kept), windows[kept]
