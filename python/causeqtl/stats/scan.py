"""The association of one trait with every locus, and with its shuffles, by blocked products."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from causeqtl.base.arrays import Floats, Indices
from causeqtl.base.limits import require_memory
from causeqtl.cohort.kinship import Kinship
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.loci import Values, as_matrices
from causeqtl.execution.checkpoint import Checkpoint
from causeqtl.execution.engine import Engine, NewJob
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.stats.design import Design, unit_rows
from causeqtl.stats.mixed_model import MixedModel
from causeqtl.stats.shuffles import shuffled_orders

VALUES_PER_TASK = 1 << 23
VALUES_PER_PRODUCT = 1 << 18  # stays in a processor's cache
_DEPENDENT = 1e-10  # a column is explained if this share of its squares is left


def lod(squared_correlation: Floats | float, samples: int) -> Floats:
    left = np.maximum(1 - squared_correlation, 1e-12)
    return np.asarray(-samples / 2 * np.log10(left)).round(9) + 0.0


@dataclass(frozen=True)
class Adjustment:
    """Takes the covariates, the kinship and any loci that are held fixed out of rows of samples."""

    design: Design
    model: MixedModel | None
    heritability: float
    held: Floats  # orthonormal rows, adjusted already

    @property
    def freedom(self) -> int:
        return self.design.freedom - len(self.held)

    def rows(self, values: Floats) -> Floats:
        """They must be complete."""
        rows = self.design.projected(values)
        if self.model is not None:
            rows = self.model.whitened(rows, self.heritability)
        return rows - rows @ self.held.T @ self.held if len(self.held) else rows

    def unit(self, values: Floats) -> Floats:
        """With unit length; zero where nothing is left."""
        return self.bases(values[:, np.newaxis])[:, 0]

    def bases(self, matrices: Floats) -> Floats:
        """Orthonormal columns for each locus, or zeros. A missing value counts as the mean."""
        count, width, samples = matrices.shape
        rows = mean_filled(matrices.reshape(-1, samples))
        floors = _DEPENDENT * np.einsum("in,in->i", rows, rows).reshape(count, width).sum(axis=1)
        adjusted = self.rows(rows).reshape(matrices.shape)
        if width == 1:
            squares = np.einsum("vcn,vcn->vc", adjusted, adjusted)
        else:
            squares, axes = np.linalg.eigh(adjusted @ adjusted.transpose(0, 2, 1))
            # Founders' dosages add up to a constant, so they have one dimension less than columns.
            squares, adjusted = squares[:, 1:], axes[:, :, 1:].transpose(0, 2, 1) @ adjusted
        usable = squares > floors[:, np.newaxis]
        adjusted *= (usable / np.sqrt(np.where(usable, squares, 1)))[..., np.newaxis]
        return adjusted

    def holding(self, matrices: Floats) -> "Adjustment":
        adjustment = self
        for matrix in matrices:
            (basis,) = adjustment.bases(matrix[np.newaxis])
            adjustment = replace(
                adjustment, held=np.vstack([adjustment.held, basis[basis.any(axis=1)]])
            )
        return adjustment


def mean_filled(rows: Floats) -> Floats:
    if not len(incomplete := np.flatnonzero(np.isnan(rows.sum(axis=1)))):
        return rows
    rows, part = rows.copy(), rows[incomplete]
    missing = np.isnan(part)
    part[missing] = 0
    means = part.sum(axis=1) / np.maximum(part.shape[1] - missing.sum(axis=1), 1)
    rows[incomplete] = part + missing * means[:, np.newaxis]
    return rows


@dataclass(frozen=True)
class TraitModel:
    """A trait with no locus in its model yet: all that a scan's tasks share."""

    values: Floats
    design: Design
    kinship: Kinship | None
    strata: Indices
    seed: int
    _shuffles: dict[int, Floats] = field(default_factory=dict)  # the last made

    @classmethod
    def of(cls, prepared: Prepared, trait: int, seed: int) -> "TraitModel":
        values = prepared.values[len(prepared.gene_rows) + trait]
        design = prepared.cohort.design
        return cls(values - values.mean(), design, prepared.kinship, prepared.strata, seed)

    def adjustment(self, left_out: int) -> Adjustment:
        nothing = np.empty((0, len(self.values)))
        if self.kinship is None:
            return Adjustment(self.design, None, 0.0, nothing)
        model, residual = (
            self.kinship.model(left_out),
            self.design.projected(self.values[np.newaxis]),
        )
        return Adjustment(self.design, model, model.heritability(residual[0]), nothing)

    def shuffles(self, left_out: int, count: int) -> Floats:
        """The trait's residuals in that many orders: the same orders on every chromosome."""
        if (rows := self._shuffles.get(left_out)) is None:
            residual = self.adjustment(left_out).rows(self.values[np.newaxis])[0]
            orders = shuffled_orders(np.random.default_rng(self.seed), self.strata, count)
            rows = unit_rows(self.design.projected(residual[orders]))
            self._shuffles.clear()
            self._shuffles[left_out] = rows
        return rows


@dataclass(frozen=True)
class Scan:
    lods: Floats  # of each locus
    maxima: Floats  # of each shuffle, over all loci

    def p_fwer(self, level: float) -> float:
        """The chance that some locus would reach this LOD if none acted."""
        shuffles = len(self.maxima)
        return (1 + int((self.maxima >= level).sum())) / (1 + shuffles) if shuffles else math.nan


@dataclass(frozen=True)
class ScannedBlocks:
    scans: dict[int, Scan] = field(default_factory=dict)


def scan_trait(
    prepared: Prepared,
    model: TraitModel,
    held: Floats,
    shuffles: int,
    engine: Engine,
    saved: Checkpoint[ScannedBlocks],
) -> Scan:
    """Beyond the `held` loci, which come as matrices."""
    samples = len(model.values)
    require_memory(
        40 * samples * shuffles, f"Shuffling {shuffles:,} times", "Use fewer permutations."
    )
    blocks = prepared.blocks(max(VALUES_PER_TASK // (samples * held.shape[1]), 1))
    left = [number for number in range(len(blocks)) if number not in saved.state.scans]

    def arguments(number: int) -> tuple[object, ...]:
        loci, left_out = blocks[number]
        return prepared.stored(slice(loci.start, loci.stop)), left_out, held, shuffles

    with engine.runtime.stage(
        "Scanning for further loci" if len(held) else "Scanning the trait"
    ) as stage:
        work = ((number, arguments(number)) for number in left)
        for number, scan in engine.run(scan_block, model, work, stage, len(left)):
            scans = saved.state.scans | {number: scan}
            saved.update(ScannedBlocks(scans), at_once=len(scans) == len(blocks))
    return _joined([saved.state.scans[number] for number in range(len(blocks))])


def scan_block(
    model: TraitModel, values: Values, left_out: int, held: Floats, shuffles: int, new_job: NewJob
) -> Scan:
    samples = len(model.values)
    size = max(VALUES_PER_PRODUCT // values[0].size, 32)

    def scan_part(first: int) -> Scan:
        bases = adjustment.bases(as_matrices(values[first : first + size]))
        observed = (np.einsum("vcn,n->vc", bases, trait) ** 2).sum(axis=1)
        # Single precision finds each shuffle's best locus, and double precision scores it.
        rough = quick @ bases.reshape(-1, samples).astype(np.float32).T
        np.square(rough, out=rough)
        best = (
            rough.reshape(shuffles, *bases.shape[:2]).sum(axis=2) if bases.shape[1] > 1 else rough
        ).argmax(axis=1)
        highest = (np.einsum("scn,sn->sc", bases[best], shuffled) ** 2).sum(axis=1)
        return Scan(lod(observed, samples), lod(highest, samples))

    with one_blas_thread(), ThreadPoolExecutor(new_job().threads) as pool:
        adjustment = model.adjustment(left_out).holding(held)
        (trait,) = adjustment.unit(model.values[np.newaxis])
        shuffled = model.shuffles(left_out, shuffles) if shuffles else np.empty((0, samples))
        quick = shuffled.astype(np.float32)
        return _joined(list(pool.map(scan_part, range(0, len(values), size))))


def _joined(scans: list[Scan]) -> Scan:
    lods = np.concatenate([scan.lods for scan in scans])
    return Scan(lods, np.max([scan.maxima for scan in scans], axis=0))
