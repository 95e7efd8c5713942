"""The samples, covariates, genes and SNPs that one analysis uses."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causeqtl import _core, positions
from causeqtl.arrays import Floats, Indices, Mask
from causeqtl.dropped import closing_lines
from causeqtl.errors import InputError, counted
from causeqtl.inputs.genotypes.store import blocks
from causeqtl.inputs.samples import require_samples
from causeqtl.limits import FEWEST_SAMPLES, LARGEST_VALUE, require_table_memory
from causeqtl.runtime import Runtime
from causeqtl.study import Study

# A column is a combination of others if they leave less than this share of its length.
DEPENDENT = 1e-7


class Cohort:
    """A study's usable samples. Every filter here records what it removes in `dropped`."""

    def __init__(
        self,
        study: Study,
        runtime: Runtime,
        lacking: Mapping[str, Mask],
        families: pd.Series | None = None,
    ) -> None:
        self.study, self.runtime = study, runtime
        runtime.say(study.account())
        self.dropped = study.start_dropped()
        failures = dict(lacking)
        for name, column in study.covariates.items():
            failures[f"missing the covariate {name}"] = column.isna().to_numpy()
        self.rows = np.flatnonzero(self.dropped.filter("sample", study.samples, failures))
        self.samples = study.samples[self.rows]
        require_samples(len(self.rows), f"remain (dropped: {self.dropped.describe('sample')})")
        covariates = study.covariates.iloc[self.rows]
        # Each sample's family, numbered in order of appearance.
        self.families = None if families is None else pd.factorize(families.iloc[self.rows])[0]
        if self.families is not None:
            spare = len(self.rows) - self.families.max() - 1
            require_samples(spare, "remain beyond one a family (for distant relatives use kinship)")
            # The column that names the families is used, so it is not listed as dropped.
            own = [
                name
                for name in covariates
                if covariates[name].nunique() == self.families.max() + 1
                and (pd.factorize(covariates[name])[0] == self.families).all()
            ]
            covariates = covariates.drop(columns=own)
        self.basis = self._covariate_basis(covariates)
        require_samples(
            len(self.rows),
            f"must carry {len(self.basis) - 1} covariate terms",
            FEWEST_SAMPLES + len(self.basis) - 1,
        )

    def _covariate_basis(self, covariates: pd.DataFrame) -> Floats:
        """Orthonormal rows that span the intercept, the families and the covariates."""
        count = len(self.rows)
        basis = np.full((1, count), count**-0.5)
        if self.families is not None:
            sizes = np.bincount(self.families)
            require_table_memory("The families", len(sizes), count)
            basis = (self.families == np.arange(len(sizes))[:, np.newaxis]) / np.sqrt(sizes)[
                :, np.newaxis
            ]
        for name, column in covariates.items():
            if column.dtype == float:
                terms = column.to_numpy()[np.newaxis]
            elif column.nunique() > max(count - FEWEST_SAMPLES, count / 2):
                raise InputError(
                    f"Too few samples: the covariate {name!r} has {column.nunique():,} categories "
                    f"among {count:,} samples. Leave it out if it is an ID."
                )
            else:
                terms = pd.get_dummies(column, drop_first=True).to_numpy(dtype=float).T
            before = len(basis)
            for term in terms[varies(terms)]:
                basis = _extended(basis, term - term.mean())
            if len(basis) == before:
                reason = "determined by earlier covariates" if varies(terms).any() else "constant"
                self.dropped.add("covariate", [name], reason)
        return basis

    def residuals(self, values: Floats) -> Floats:
        """Each row less its fit on the covariates, over the samples where it is present."""
        residuals = np.array(values, order="C")
        _core.remove_covariates(residuals, self.basis, self.runtime.job())
        return residuals

    def explained_by_covariates(self, values: Floats) -> Mask:
        if len(self.basis) == 1:
            return np.zeros(len(values), dtype=bool)
        lowest = np.fmin.reduce(values, axis=1, keepdims=True)
        left = np.nansum(self.residuals(values - lowest) ** 2, axis=1)
        return np.asarray(left <= DEPENDENT**2 * np.nansum((values - lowest) ** 2, axis=1))

    def usable_genes(self, genes: Indices, max_missing: float) -> Indices:
        """Those of `genes` that pass the filters, in order of ID."""
        require_table_memory("The expression", len(genes), len(self.rows))
        values = self.study.expression_values[np.ix_(genes, self.rows)]
        failures = {
            f"missing in over {max_missing:g} of samples": np.isnan(values).mean(1) > max_missing,
            "constant": ~varies(values),
            "determined by the covariates": self.explained_by_covariates(values),
        }
        return self._kept("gene", self.study.gene_ids, genes, failures)

    def usable_snps(self, snps: Indices, max_missing: float, min_maf: float) -> Indices:
        """Those of `snps` that pass the filters, in order of ID."""
        store = self.study.genotype_store
        counts = np.concatenate(
            [
                _core.count_calls(store.calls(snps[block], self.rows))
                for block in blocks(len(snps), len(self.rows))
            ]
        )
        called = counts.sum(axis=1)
        minor = counts[:, 1] + 2 * np.minimum(counts[:, 0], counts[:, 2])
        missing = (len(self.rows) - called) / len(self.rows)
        failures = {
            f"missing in over {max_missing:g} of samples": missing > max_missing,
            "monomorphic": counts.max(axis=1) == called,
            f"minor allele frequency below {min_maf:g}": minor / np.maximum(2 * called, 1)
            < min_maf,
        }
        return self._kept("snp", self.study.snps, snps, failures)

    def placed_snps(self, snps: Indices) -> Indices:
        """Those of `snps` that have a position, in genome order."""
        unplaced = {"without a position": ~positions.is_placed(self.study.markers.iloc[snps])}
        kept = self._kept("snp", self.study.snps, snps, unplaced)
        return kept[positions.genome_order(self.study.markers.iloc[kept])]

    def announce(self, snps: int, genes: int) -> None:
        """Completes the study's account with what this analysis dropped."""
        own = self.dropped.table().iloc[len(self.study.dropped) :]
        sizes = f"{len(self.rows):,} samples, {counted(snps, 'SNP')} and {counted(genes, 'gene')}"
        self.runtime.say("\n".join([*closing_lines(own), f"Analysing {sizes}."]))

    def _kept(
        self, kind: str, ids: pd.Index, rows: Indices, failures: Mapping[str, Mask]
    ) -> Indices:
        kept = rows[self.dropped.filter(kind, ids[rows], failures)]
        if len(kept) == 0:
            noun = "SNP" if kind == "snp" else kind
            raise InputError(f"No {noun} is left to analyse: {self.dropped.describe(kind)}.")
        return kept[np.argsort(ids[kept].to_numpy(), kind="stable")]


def varies(values: Floats) -> Mask:
    """Whether each row differs by more than rounding."""
    highest, lowest = np.fmax.reduce(values, axis=1), np.fmin.reduce(values, axis=1)
    return np.asarray(highest - lowest > np.maximum(1e-14 * np.abs(highest), 1 / LARGEST_VALUE))


def _extended(basis: Floats, term: Floats) -> Floats:
    rest = term / np.linalg.norm(term)
    for _ in range(2):  # a second pass restores what rounding left of the first
        rest = rest - np.einsum("k,kn->n", np.einsum("kn,n->k", basis, rest), basis)
    length = np.linalg.norm(rest)
    return np.vstack([basis, rest / length]) if length > DEPENDENT else basis
