"""Open the inputs of a study, put their samples in rows, and check each on its own."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, replace
from typing import Annotated

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.checks import identifier
from causeqtl.base.errors import InputError, counted, examples
from causeqtl.base.limits import check_count
from causeqtl.base.settings import About, FilePath, Names, settings
from causeqtl.data.covariates import SEX_COLUMN, merge_spellings
from causeqtl.data.cross import CrossDesign
from causeqtl.data.layers import EXPRESSION, Measurements
from causeqtl.data.loci import Loci
from causeqtl.formats.annotating import annotated, annotation_records, gene_annotation
from causeqtl.formats.annotation.columns import (
    genetic_positions,
)
from causeqtl.formats.choices import chosen_columns, sample_names, translated, with_choices
from causeqtl.formats.crosses.design import is_male, is_reverse
from causeqtl.formats.crosses.qtl2 import design_role
from causeqtl.formats.genes import distinct_names, without_summaries
from causeqtl.formats.genotypes.haplotypes import Haplotypes
from causeqtl.formats.genotypes.several import SeveralFiles
from causeqtl.formats.genotypes.table import table_genotypes
from causeqtl.formats.layers import named_layers
from causeqtl.formats.readers import read_grid, read_records
from causeqtl.formats.samples.matching import (
    possible_samples,
    samples_in_rows,
    without_unused_repeats,
)
from causeqtl.formats.samples.roster import match_samples
from causeqtl.formats.sources import Provenance, Source, TableLike
from causeqtl.formats.tables.grid import (
    ANY_MISSING,
    Grid,
    check_labels,
    refuse_missing_codes,
    text_index,
)
from causeqtl.formats.tables.plink import PLINK_MISSING

_EXCEL_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)")
_COLUMN_KINDS = {"genotypes": "SNP", "phenotypes": "phenotype", "covariates": "covariate"}
_OF_SAMPLES = "phenotypes", "covariates"


@settings
class Inputs:
    genotypes: Annotated[
        TableLike | Sequence[FilePath] | Haplotypes,
        About(
            "PLINK files or VCF, or a list or pattern of them; a cross of R/qtl or qtl2; founder "
            "probabilities; or a table of counts, dosages or letters."
        ),
    ]
    expression: Annotated[
        TableLike | Mapping[str, TableLike] | Sequence[FilePath],
        About(
            "A number for each sample and gene. Several layers or tissues are a dictionary of such "
            "tables, or paths written as NAME=PATH."
        ),
    ]
    phenotypes: Annotated[TableLike | None, About("One or more traits.")] = None
    covariates: Annotated[
        TableLike | None, About("Numeric or categorical columns to adjust for.")
    ] = None
    markers: Annotated[
        TableLike | None, About("SNP annotation: ID first, then any of chromosome and position.")
    ] = None
    genes: Annotated[
        TableLike | None,
        About("Gene annotation: ID first, then any of chromosome, position and symbol."),
    ] = None
    _: KW_ONLY
    covariate_columns: Annotated[
        Names | None,
        About(
            "Which columns are the covariates: of the covariates if given, else of the phenotypes."
        ),
    ] = None
    sample_map: Annotated[
        TableLike | None,
        About(
            "Two columns that pair the genotypes' sample IDs with those of the other inputs. A "
            "genotype may have many samples, as a strain has many mice."
        ),
    ] = None
    read: Annotated[
        Names | None,
        About(
            "What cq.Table would say of an input, such as phenotypes.id_column=mouse or "
            "expression.sheet=liver. Part a list's items with +."
        ),
    ] = None
    merge_spellings: Annotated[
        bool,
        About("Take a covariate's categories that differ only as F and f do for the same one."),
    ] = True


class InputReader:
    """An InputReader opens all inputs of a study, and gives their values on its samples.

    The samples are matched as soon as it is made, before any file of genotypes is loaded.
    """

    def __init__(self, inputs: Inputs) -> None:
        layers = named_layers(inputs.expression)
        given = {"genotypes": inputs.genotypes} | layers
        given |= {
            role: getattr(inputs, role) for role in (*_OF_SAMPLES, "markers", "genes", "sample_map")
        }
        tables = with_choices(given, layers, inputs.read, inputs.covariate_columns)
        self._layers = list(layers)
        self._sources = {
            role: Source(EXPRESSION, own, role) if role in layers else Source(role, own)
            for role, own in tables.items()
        }
        if (cross := self._sources["genotypes"].cross) is not None:
            held = {"phenotypes": cross.phenotypes is not None, "markers": cross.markers.size}
            for role in (role for role in held if held[role] and role not in self._sources):
                self._sources[role] = Source(role, cross)
        self._merges_spellings = inputs.merge_spellings
        self._file = self._sources["genotypes"].genotype_file()
        pairs = self._sources.get("sample_map")
        genotyped = None if self._file is None else self._file.samples
        grids = _read_grids(self._sources, self._layers, genotyped, pairs)
        self.roster, self._grids = match_samples(grids)
        self.genotyped = grids["genotypes"].rows  # in their file's order
        if isinstance(self._file, SeveralFiles):
            lacking = dict.fromkeys(self._file.incomplete, "not in every file of genotypes")
            self.roster.unmatched.update(lacking)
        self._note_unused_covariates()

    def _note_unused_covariates(self) -> None:
        used = set(self._grids["covariates"].columns) if "covariates" in self._grids else set()
        for source in self._sources.values():
            listed = [] if source.cross is None else source.cross.other_covariates()
            if unused := [name for name in listed if name not in used]:
                source.notes.append(
                    f"did not adjust for the cross's {examples(unused, 20)}; to do so, give the "
                    "cross as the covariates too, and choose among them with covariate_columns"
                )
                used.update(unused)

    def _table(self, role: str, samples: pd.Index) -> Grid:
        """Return one input as (samples, columns), refusing bad column names and Excel's errors.

        Excel's errors stay in the phenotypes, where only the analysed column has to be valid.
        """
        grid = self._grids[role]
        labels = grid.columns.unique() if role in (*self._layers, "phenotypes") else grid.columns
        check_labels(grid.source, _COLUMN_KINDS.get(role, "gene"), labels)
        # A genotype's covariates hold for all of its samples, whereas its trait is one value.
        is_shared = role == "covariates"
        rows = self.roster.rows_in(grid.rows) if is_shared else grid.rows.get_indexer(samples)
        grid = grid.with_rows(rows, samples)
        for word in filter(_EXCEL_ERROR.fullmatch, grid.words if role != "phenotypes" else ()):
            if (cells := grid.cells_with(word)).any():
                raise InputError(
                    f"{grid.source}: {grid.place(cells)[1]} is Excel's error {word}. Correct it, "
                    "or write NA if it is missing."
                )
        return grid

    def loci(self) -> Loci:
        source, file = self._sources["genotypes"], self._file
        genotypes, distinct = self.roster.genotype_ids.factorize(sort=True)
        if file is None:
            loci = table_genotypes(self._table("genotypes", distinct), source.notes)
        else:
            loci = file.load(file.samples.get_indexer(distinct))
        check_count(source.name, "SNPs", len(loci.variants))
        return loci if distinct.equals(self.roster.genotype_ids) else loci.repeated(genotypes)

    def layers(self) -> tuple[dict[str, Measurements], pd.DataFrame]:
        """Return the layers by name, and the annotation of their features and of other genes."""
        layers, tables = {}, {}
        for name in self._layers:
            listed, notes = self._grids[name].rows, self._sources[name].notes
            samples = np.flatnonzero(self.roster.samples.isin(listed))
            grid = without_summaries(self._table(name, self.roster.samples[samples]), notes)
            check_count(grid.source, "genes", len(grid.columns))
            values = np.ascontiguousarray(grid.only_numbers().T)
            refuse_missing_codes(values, grid.source, "a gene")
            ids = distinct_names(grid.columns, notes)
            layers[name] = Measurements(name, ids, samples, values, listed)
            own = grid.annotation
            tables[name] = pd.DataFrame(index=grid.columns) if own is None else own
        ids = {name: layer.ids for name, layer in layers.items()}
        return layers, gene_annotation(tables, ids, self._sources.get("genes"))

    def phenotypes(self) -> Grid | None:
        """Return the phenotypes as (samples, traits), with PLINK's missing case status as NaN."""
        if "phenotypes" not in self._grids:
            return None
        grid = self._table("phenotypes", self.roster.samples)
        # In PLINK's case/control coding, 1 is a control, 2 a case, and both 0 and -9 missing.
        values, minus_nine = grid.numbers, grid.numbers == PLINK_MISSING
        coded = (minus_nine | np.isin(values, (0, 1, 2)) | np.isnan(values)).all(axis=0)
        coded &= grid.from_plink | (minus_nine.any(axis=0) & (values == 2).any(axis=0))
        unknown = coded & (minus_nine | ((values == 0) & (values == 2).any(axis=0)))
        if unknown.any():
            names = examples(grid.columns[unknown.any(axis=0)])
            source = self._sources.get("phenotypes", self._sources["genotypes"])
            source.notes.append(f"read {names} as PLINK's 1 and 2, with 0 or -9 missing")
        return replace(grid, numbers=np.where(unknown, np.nan, values))

    def covariates(self) -> pd.DataFrame:
        """Return the covariates as (samples, covariates), each column as floats or as text."""
        samples = self.roster.samples
        grid = self._table("covariates", samples) if "covariates" in self._grids else None
        table = _covariate_table(grid, samples)
        for name in filter(SEX_COLUMN.fullmatch, table.select_dtypes(float)):
            if set(table[name].dropna()) == {0, 1, 2}:
                table[name] = table[name].mask(table[name] == 0)
                self._sources["covariates"].notes.append(f"read {name} 0 as missing, as PLINK does")
        for name in table.select_dtypes(exclude=float) if self._merges_spellings else []:
            table[name], merged = merge_spellings(table[name])
            self._sources["covariates"].notes += [
                f"in {name}, took {examples(words)} for one category" for words in merged
            ]
        return table

    def _statements(self, role: str) -> list[pd.Series]:
        """List what the inputs say of the "sex" or the direction "pgm", the traits first."""
        genotypes, roster = self._sources["genotypes"], self.roster
        columns = [
            grid.with_rows(roster.rows_in(grid.rows), roster.samples).column_values(position)
            for grid in filter(None, (self._grids.get("phenotypes"), genotypes.traits))
            for position, name in enumerate(grid.columns)
            if design_role(name) == role
        ]
        own = self._grids["genotypes"].sex if self._file is None else self._file.sex
        others = [own if role == "sex" else None]
        others += [
            source.cross.stated().get(role) for source in self._sources.values() if source.cross
        ]
        columns += [self._by_sample(column) for column in others if column is not None]
        return [_sex_levels(column) for column in columns]

    def _by_sample(self, column: pd.Series) -> pd.Series:
        return column.reindex(self.roster.genotype_ids).set_axis(self.roster.samples)

    def _flags(self, role: str, read: Callable[[pd.Series], Mask | None]) -> Mask | None:
        """Read the last statement that tells samples apart: a cross's own, if it has one."""
        found = [read(column) for column in reversed(self._statements(role))]
        known = [flags for flags in found if flags is not None]
        return max(known, key=lambda flags: flags.any() and not flags.all(), default=None)

    def stated_sex(self) -> pd.DataFrame:
        """Return each sample's `sex` and cross direction `pgm`, where an input states them.

        The direction of an F2 decides the X genotypes of females only. So, as in R/qtl's null
        hypothesis for X, its males all get the first level.
        """
        stated = {
            role: columns[0] for role in ("sex", "pgm") if (columns := self._statements(role))
        }
        male = self._flags("sex", is_male) if "pgm" in stated else None
        if male is not None and self._grids["genotypes"].cross_kind not in ("risib", "ail"):
            stated["pgm"] = stated["pgm"].mask(male, min(stated["pgm"].dropna(), default=None))
        if "pgm" in stated and stated["pgm"].nunique() < 2:
            del stated["pgm"]
        return pd.DataFrame(stated, index=self.roster.samples)

    def cross(self, loci: Loci) -> CrossDesign | None:
        """Return the design of the cross, if the genotypes' format declares one."""
        grid, whole = self._grids["genotypes"], self._sources["genotypes"].cross
        if not grid.is_cross:
            return None
        male, reverse = self._flags("sex", is_male), self._flags("pgm", is_reverse)
        if whole is None:
            return CrossDesign(grid.cross_kind, male, reverse, loci.partial)
        partial = whole.partial_calls(loci.variants.index, self.roster.genotype_ids)
        if (generations := whole.generations()) is not None:
            generations = pd.to_numeric(self._by_sample(generations), "coerce").to_numpy(float)
        return CrossDesign(grid.cross_kind, male, reverse, partial, generations)

    def markers(self, loci: Loci) -> tuple[pd.DataFrame, Floats]:
        """Return the annotation of the SNPs, and their positions in centimorgans as (SNPs,)."""
        table, source = loci.variants, self._sources.get("markers")
        table = annotated(table, source, annotation_records(source)) if source else table
        centimorgans = genetic_positions(table)
        for cross in (source.cross for source in self._sources.values()):
            if cross is not None and "cM" in cross.markers:  # though `markers` is another table
                own = pd.to_numeric(cross.markers["cM"], "coerce").reindex(table.index)
                centimorgans = np.where(np.isnan(centimorgans), own.to_numpy(float), centimorgans)
        return table, centimorgans

    def provenance(self, loci: Loci) -> Provenance:
        """Record what was read. Call this last, when the readers have made all their notes."""
        read = Provenance()
        for source in self._sources.values():
            read.add(source)
        for role, grid in self._grids.items():
            width = len(loci.variants if role == "genotypes" else grid.columns)
            kind = _COLUMN_KINDS.get(role, "gene")
            size = f"{counted(len(grid.rows), 'sample')}, {counted(width, kind)}"
            if role == "genotypes" and loci.coding.by_founder:
                size = size.replace("SNP", "marker") + f", {loci.coding.width} founders"
            # The traits of an R/qtl cross come from the genotypes' file.
            read.inputs[role] = read.inputs.get(role, read.inputs["genotypes"]) | {"size": size}
        return read


def _read_grids(
    sources: dict[str, Source], layers: list[str], genotyped: pd.Index | None, pairs: Source | None
) -> dict[str, Grid]:
    """Read each input as (samples, columns), by role.

    A file of genotypes is loaded later, so its Grid has the samples `genotyped` and no columns.
    """
    genotypes = sources["genotypes"]
    if genotyped is None:
        first = read_grid(genotypes)
    else:
        nothing = np.empty((len(genotyped), 0))
        first = Grid(genotypes.name, genotyped, text_index([]), nothing, samples_in_rows=True)
    sides = possible_samples(first)
    names = {} if pairs is None else sample_names(read_records(pairs), sides, pairs)

    def read(role: str, known: pd.Index) -> Grid:
        grid = read_grid(sources[role], known.append(text_index(list(names))))
        own = sources[role]
        return translated(grid, names, known, own.role, own.notes) if names else grid

    either = sides[0].append(sides[1:]).unique()
    grids = samples_in_rows({"genotypes": first, layers[0]: read(layers[0], either)})
    known = grids["genotypes"].rows
    if genotypes.traits is not None:
        grids["phenotypes"] = genotypes.traits
    roles = [role for role in (*layers[1:], *_OF_SAMPLES) if role in sources]
    grids |= samples_in_rows({role: read(role, known) for role in roles}, known)
    others = text_index(
        [name for role, grid in grids.items() if role != "genotypes" for name in grid.rows]
    )
    for role in list(grids)[genotyped is not None :]:
        grids[role] = without_unused_repeats(grids[role], others if role == "genotypes" else known)
    return {
        role: chosen_columns(grid, sources[role].choices) if role in sources else grid
        for role, grid in grids.items()
    }


def _sex_levels(column: pd.Series) -> pd.Series:
    text = column.astype(object).map(identifier)
    unknown = {"-9", "u", *ANY_MISSING}
    unknown |= {"0"} if (text == "2").any() else set()  # PLINK's codes are 1 and 2; R/qtl's 0 and 1
    return merge_spellings(text.mask(text.str.casefold().isin(unknown)).astype(object))[0]


def typed_columns(grid: Grid | None, samples: pd.Index) -> pd.DataFrame:
    """Convert a Grid of (samples, columns) to a data frame whose columns are floats or text."""
    if grid is None:
        return pd.DataFrame(index=samples)
    names = distinct_names(grid.columns, [])
    return pd.DataFrame({name: grid.column_values(i) for i, name in enumerate(names)})


def _covariate_table(grid: Grid | None, samples: pd.Index) -> pd.DataFrame:
    if grid is not None and grid.word_codes is not None:
        # One stray word must not turn ages or doses into dozens of categories.
        measured = [
            name not in grid.categorical and (len(np.unique(seen)) > 10 or (seen % 1).any())
            for name, column in zip(grid.columns, grid.numbers.T, strict=True)
            for seen in [column[np.isfinite(column)]]
        ]
        grid.take_columns(np.flatnonzero(measured)).only_numbers()
    table = typed_columns(grid, samples)
    for name, column in table.select_dtypes(float).items():
        refuse_missing_codes(column.to_numpy(), "The covariates", repr(name))
    return table
