"""Genotypes, expression, phenotypes and covariates, aligned by sample ID and checked."""

import numpy as np
import pandas as pd

from causeqtl.arrays import Floats
from causeqtl.dropped import Dropped
from causeqtl.errors import InputError, counted, examples, suggestion
from causeqtl.inputs.annotation import no_annotation, read_annotation
from causeqtl.inputs.genotypes import Genotypes
from causeqtl.inputs.grid import Grid, check_labels, identifier
from causeqtl.inputs.samples import samples_in_rows, shared_samples, unmatched_samples
from causeqtl.inputs.sources import Source, TableLike
from causeqtl.limits import check_count

_COLUMN_KINDS = {
    "genotypes": "SNP",
    "expression": "gene",
    "phenotypes": "phenotype",
    "covariates": "covariate",
}


class Study:
    """The data of one study, on the samples that all of its inputs share.

    Each input is a data frame with sample IDs as its index, or a path; see docs/inputs.md.

    Args:
        genotypes: Allele counts 0, 1, 2, dosages between, or missing.
        expression: A number for each sample and gene.
        phenotypes: One or more traits.
        covariates: Numeric or categorical columns to adjust for.
        markers: SNP annotation: ID first, then any of chromosome and position.
        genes: Gene annotation: ID first, then any of chromosome, position and symbol.
    """

    def __init__(
        self,
        genotypes: TableLike,
        expression: TableLike,
        phenotypes: "TableLike | None" = None,
        covariates: "TableLike | None" = None,
        markers: "TableLike | None" = None,
        genes: "TableLike | None" = None,
    ) -> None:
        optional = {
            "phenotypes": phenotypes,
            "covariates": covariates,
            "markers": markers,
            "genes": genes,
        }
        sources = {
            "genotypes": Source("genotypes", genotypes),
            "expression": Source("expression", expression),
            **{role: Source(role, given) for role, given in optional.items() if given is not None},
        }
        grids = samples_in_rows(
            {role: source.grid() for role, source in sources.items() if role in _COLUMN_KINDS}
        )
        ids = {role: grid.rows for role, grid in grids.items()}
        self.samples = shared_samples(ids, {role: sources[role].name for role in ids})
        self._unmatched = unmatched_samples(ids, self.samples)
        for role, grid in grids.items():
            check_labels(grid.source, _COLUMN_KINDS[role], grid.columns)
            grids[role] = grid.take_rows(grid.rows.get_indexer(self.samples))

        self.genotype_store = Genotypes.from_grid(grids["genotypes"])
        self.snps = self.genotype_store.snps
        self.gene_ids = grids["expression"].columns
        check_count(sources["genotypes"].name, "SNPs", len(self.snps))
        check_count(sources["expression"].name, "genes", len(self.gene_ids))
        if len(both := self.gene_ids[self.gene_ids.isin(self.snps)]):
            raise InputError(
                f"The genotypes and the expression both have a column {examples(both, 3)}. "
                "A network needs distinct names: give the SNPs or the genes a prefix."
            )
        self.expression_values = np.ascontiguousarray(grids["expression"].only_numbers().T)
        self._phenotypes = grids.get("phenotypes")
        self.covariates = _covariate_table(grids.get("covariates"), self.samples)
        self.markers, self.genes = (
            read_annotation(sources[role], labels) if role in sources else no_annotation(labels)
            for role, labels in (("markers", self.snps), ("genes", self.gene_ids))
        )
        self.inputs = {role: source.provenance() for role, source in sources.items()}
        self.notes = [
            f"{role}: {note}" for role, source in sources.items() for note in source.notes
        ]

    @property
    def genotypes(self) -> pd.DataFrame:
        dosages = self.genotype_store.dosages(slice(None), np.arange(len(self.samples)))
        return pd.DataFrame(dosages.T, index=self.samples, columns=self.snps)

    @property
    def expression(self) -> pd.DataFrame:
        values = self.expression_values.T
        return pd.DataFrame(values, index=self.samples, columns=self.gene_ids, copy=True)

    @property
    def phenotypes(self) -> pd.DataFrame:
        return _typed_columns(self._phenotypes, self.samples)

    @property
    def dropped(self) -> pd.DataFrame:
        """The samples that some input lacks. An analysis adds what its own filters remove."""
        return self.start_dropped().table()

    def start_dropped(self) -> Dropped:
        dropped = Dropped()
        dropped.add("sample", list(self._unmatched), list(self._unmatched.values()))
        return dropped

    def phenotype(self, name: str | None) -> tuple[str, Floats]:
        """The name and values of a column of the phenotypes or, failing that, of a gene."""
        grid = self._phenotypes
        traits = [] if grid is None else list(grid.columns)
        listed = f"The phenotypes are {examples(traits, 12)}." if traits else "No phenotypes given."
        if name is None and len(traits) != 1:
            raise InputError(f"Name the phenotype: a column of the phenotypes, or a gene. {listed}")
        name = traits[0] if name is None else identifier(name)
        if name in self.snps:
            raise InputError(f"{name!r} is the name of a SNP; the phenotype needs another.")
        if grid is not None and name in traits:
            return name, grid.take_columns(np.array([traits.index(name)])).only_numbers()[:, 0]
        if name in self.gene_ids:
            return name, self.expression_values[self.gene_ids.get_loc(name)]
        raise InputError(
            f"No phenotype or gene is called {name!r}."
            f"{suggestion(name, [*traits, *self.gene_ids])} {listed}"
        )

    def __repr__(self) -> str:
        sizes = {
            "sample": len(self.samples),
            "SNP": len(self.snps),
            "gene": len(self.gene_ids),
            "phenotype": 0 if self._phenotypes is None else len(self._phenotypes.columns),
            "covariate": self.covariates.shape[1],
        }
        return f"Study of {', '.join(counted(count, noun) for noun, count in sizes.items())}"


def _typed_columns(grid: Grid | None, samples: pd.Index) -> pd.DataFrame:
    if grid is None:
        return pd.DataFrame(index=samples)
    return pd.DataFrame({name: grid.column_values(i) for i, name in enumerate(grid.columns)})


def _covariate_table(grid: Grid | None, samples: pd.Index) -> pd.DataFrame:
    if grid is not None and grid.word_codes is not None:
        # One stray word must not turn ages or doses into dozens of categories.
        measured = [
            name not in grid.categorical and (len(np.unique(seen)) > 10 or (seen % 1).any())
            for name, column in zip(grid.columns, grid.numbers.T, strict=True)
            for seen in [column[np.isfinite(column)]]
        ]
        grid.take_columns(np.flatnonzero(measured)).only_numbers()
    return _typed_columns(grid, samples)


def require_study(study: object) -> Study:
    if not isinstance(study, Study):
        raise InputError(f"The first argument must be a Study, not {type(study).__name__}.")
    return study
