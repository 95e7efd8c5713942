"""Genotypes, expression, phenotypes and covariates, aligned by sample ID and checked."""

import numpy as np
import pandas as pd

from causeqtl.arrays import Floats
from causeqtl.dropped import Dropped, closing_lines
from causeqtl.errors import InputError, counted, examples, suggestion
from causeqtl.inputs.annotation import overridden, read_annotation, with_named_sex_chromosomes
from causeqtl.inputs.genotypes.table import table_genotypes
from causeqtl.inputs.grid import Grid, check_labels, identifier, refuse_missing_codes, text_index
from causeqtl.inputs.samples import (
    near_matches,
    samples_in_rows,
    shared_samples,
    unmatched_samples,
)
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
        genotypes: PLINK files, VCF, an R/qtl cross, or a table of counts, dosages or letters.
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
        file = sources["genotypes"].genotype_file()
        grids = _read_grids(sources, None if file is None else file.samples)
        ids = {role: grid.rows for role, grid in grids.items()}
        self.samples = shared_samples(ids, {role: grid.source for role, grid in grids.items()})
        self._unmatched = unmatched_samples(ids, self.samples)
        for role, grid in grids.items():
            if role != "genotypes" or file is None:
                check_labels(grid.source, _COLUMN_KINDS[role], grid.columns)
            grids[role] = grid.take_rows(grid.rows.get_indexer(self.samples))

        self.genotype_store = (
            table_genotypes(grids["genotypes"], sources["genotypes"].notes)
            if file is None
            else file.load(file.samples.get_indexer(self.samples))
        )
        self.snps = self.genotype_store.variants.index
        self.gene_ids = grids["expression"].columns
        check_count(sources["genotypes"].name, "SNPs", len(self.snps))
        check_count(sources["expression"].name, "genes", len(self.gene_ids))
        if len(both := self.snps[self.snps.isin(self.gene_ids)]):
            raise InputError(
                f"The genotypes and the expression both have a column {examples(both, 3)}. "
                "A network needs distinct names: give the SNPs or the genes a prefix."
            )
        self.expression_values = np.ascontiguousarray(grids["expression"].only_numbers().T)
        if self.gene_ids[-1].casefold() in ("total", "grand total", "sum", "mean", "average"):
            raise InputError(
                f"{sources['expression'].name} ends with {self.gene_ids[-1]!r}, which looks like "
                "a summary of the genes. Remove it, or rename it if it is a gene."
            )
        refuse_missing_codes(self.expression_values, sources["expression"].name, "a gene")
        self._phenotypes = grids.get("phenotypes")
        self.covariates = _covariate_table(grids.get("covariates"), self.samples)

        described = grids["expression"].annotation
        self.genes = _annotated(
            pd.DataFrame(index=self.gene_ids) if described is None else described,
            sources.get("genes"),
        )
        self.markers = with_named_sex_chromosomes(
            _annotated(self.genotype_store.variants, sources.get("markers")), self.genes
        )
        self.inputs = {role: source.provenance() for role, source in sources.items()}
        noted = [f"{role}: {note}" for role, source in sources.items() for note in source.notes]
        self.notes = [*dict.fromkeys(noted), *near_matches(ids)]
        widths = {role: len(grid.columns) for role, grid in grids.items()}
        for role, width in (widths | {"genotypes": len(self.snps)}).items():
            size = f"{counted(len(ids[role]), 'sample')}, {counted(width, _COLUMN_KINDS[role])}"
            # The traits of an R/qtl cross come from the genotypes' file.
            self.inputs[role] = self.inputs.get(role, self.inputs["genotypes"]) | {"size": size}

    def account(self) -> str:
        """What was read, matched and dropped, in a few lines."""
        lines = [
            f"Read the {role} ({read['name']}): {read['size']}."
            for role, read in self.inputs.items()
            if "size" in read
        ]
        lines.append(f"Matched {counted(len(self.samples), 'sample')} by ID.")
        return "\n".join(lines + closing_lines(self.dropped, self.notes))

    @property
    def genotypes(self) -> pd.DataFrame:
        everything = np.arange(len(self.snps)), np.arange(len(self.samples))
        return pd.DataFrame(self.genotype_store.dosages(*everything).T, self.samples, self.snps)

    @property
    def expression(self) -> pd.DataFrame:
        values = self.expression_values.T
        return pd.DataFrame(values, index=self.samples, columns=self.gene_ids, copy=True)

    @property
    def phenotypes(self) -> pd.DataFrame:
        return _typed_columns(self._phenotypes, self.samples)

    @property
    def dropped(self) -> pd.DataFrame:
        """Unmatched samples and unusable SNPs. An analysis adds what its own filters remove."""
        return self.start_dropped().table()

    def start_dropped(self) -> Dropped:
        dropped = Dropped()
        dropped.add("sample", list(self._unmatched), list(self._unmatched.values()))
        for reason, snps in self.genotype_store.dropped.items():
            dropped.add("snp", snps, reason)
        return dropped

    def phenotype(self, name: object) -> tuple[str, Floats]:
        """The name and values of a column of the phenotypes or, failing that, of a gene."""
        grid = self._phenotypes
        traits = [] if grid is None else list(grid.columns)
        listed = f"The phenotypes are {examples(traits, 12)}." if traits else "No phenotypes given."
        if name is None and len(traits) != 1:
            raise InputError(f"Name the phenotype: a column of the phenotypes, or a gene. {listed}")
        name = traits[0] if name is None else identifier(name)
        if (self.snps == name).any():  # `in` would build a hash table of millions
            raise InputError(f"{name!r} is the name of a SNP; the phenotype needs another.")
        if grid is not None and name in traits:
            values = grid.take_columns(np.array([traits.index(name)])).only_numbers()[:, 0]
            refuse_missing_codes(values, grid.source, repr(name))
            return name, values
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


def _read_grids(sources: dict[str, Source], genotyped: pd.Index | None) -> dict[str, Grid]:
    """With samples in rows. A genotype file, which is loaded later, gives only its samples."""
    genotypes = sources["genotypes"]
    if genotyped is None:
        first = genotypes.grid()
    else:
        first = Grid(genotypes.name, genotyped, text_index([]), np.empty((len(genotyped), 0)))
    grids = samples_in_rows({"genotypes": first, "expression": sources["expression"].grid()})
    known = grids["genotypes"].rows
    if genotypes.traits is not None:
        grids["phenotypes"] = genotypes.traits
    roles = [role for role in ("phenotypes", "covariates") if role in sources]
    return grids | samples_in_rows({role: sources[role].grid(known) for role in roles}, known)


def _annotated(own: pd.DataFrame, source: Source | None) -> pd.DataFrame:
    if source is None:
        return own
    given = read_annotation(source.records(), own.index, source.name)
    if len(given) < len(own):
        source.notes.append(f"no row for {examples(own.index.difference(given.index), 3)}")
    return overridden(own, given)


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
    table = _typed_columns(grid, samples)
    for name, column in table.select_dtypes(float).items():
        refuse_missing_codes(column.to_numpy(), "The covariates", repr(name))
    return table


def require_study(study: object) -> Study:
    if not isinstance(study, Study):
        raise InputError(f"The first argument must be a Study, not {type(study).__name__}.")
    return study
