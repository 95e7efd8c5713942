"""Open the inputs of a study, put their samples in rows, and check each on its own."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.errors import InputError, counted, examples
from causeqtl.base.limits import check_count
from causeqtl.data.cross import CrossDesign
from causeqtl.data.layers import EXPRESSION, Measurements
from causeqtl.data.loci import Loci
from causeqtl.formats.annotating import annotated, annotation_records, gene_annotation
from causeqtl.formats.annotation.columns import genetic_positions
from causeqtl.formats.choices import chosen_columns, sample_names, translated
from causeqtl.formats.consequences.opening import VariantInputs
from causeqtl.formats.covariates import covariate_table, merge_categories, zero_sex_as_missing
from causeqtl.formats.crosses.design import design_levels, is_male, is_reverse
from causeqtl.formats.crosses.qtl2 import design_role
from causeqtl.formats.genes import distinct_names, without_summaries
from causeqtl.formats.genotypes.several import SeveralFiles
from causeqtl.formats.genotypes.table import table_genotypes
from causeqtl.formats.readers import read_grid, read_records
from causeqtl.formats.samples.matching import (
    possible_samples,
    samples_in_rows,
    without_unused_repeats,
)
from causeqtl.formats.samples.roster import match_samples
from causeqtl.formats.settings import ChosenInputs
from causeqtl.formats.sources import Provenance, Source
from causeqtl.formats.tables.declared import Table
from causeqtl.formats.tables.grid import Grid, check_labels, refuse_missing_codes, text_index
from causeqtl.formats.tables.plink import PLINK_MISSING

_EXCEL_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)")
_COLUMN_KINDS = {"genotypes": "SNP", "phenotypes": "phenotype", "covariates": "covariate"}
_OF_SAMPLES = ("phenotypes", "covariates")


class InputReader:
    """An InputReader opens all inputs of a study, and gives their values on its samples.

    The samples are matched as soon as it is made, before any file of genotypes is loaded.
    """

    def __init__(self, chosen: ChosenInputs) -> None:
        self._layers = chosen.layers
        tables = dict(chosen.tables)
        self.variants = VariantInputs(tables.pop("variants")) if "variants" in tables else None
        self._sources = _locate_sources(tables, self._layers)
        self._merges_spellings = chosen.merges_spellings
        self._file = self._sources["genotypes"].genotype_file()
        file_samples = None if self._file is None else self._file.samples
        grids = _read_grids(self._sources, self._layers, file_samples)
        if not (self._layers or "phenotypes" in grids or chosen.eqtl_statistics):
            raise InputError("A study needs expression or phenotypes, beside its genotypes.")
        self.roster, self._grids = match_samples(grids)
        self.genotyped = grids["genotypes"].rows  # in their file's order
        if isinstance(self._file, SeveralFiles):
            lacking = dict.fromkeys(self._file.incomplete, "not in every file of genotypes")
            self.roster.unmatched.update(lacking)
        self._note_unused_covariates()

    def _note_unused_covariates(self) -> None:
        """Note, once each, the covariates that a cross has and the study does not adjust for."""
        accounted_for: set[str] = set()
        if "covariates" in self._grids:
            accounted_for.update(self._grids["covariates"].columns)
        for source in self._sources.values():
            if source.cross is None:
                continue
            unused = [name for name in source.cross.other_covariates() if name not in accounted_for]
            if unused:
                source.notes.append(
                    f"did not adjust for the cross's {examples(unused, 20)}; to do so, give the "
                    "cross as the covariates too, and choose among them with covariate_columns"
                )
                accounted_for.update(unused)

    def _table(self, role: str, samples: pd.Index) -> Grid:
        """Return one input as (samples, columns), refusing bad column names and Excel's errors.

        Excel's errors stay in the phenotypes, where only the analysed column has to be valid.
        """
        grid = self._grids[role]
        names_may_repeat = role in (*self._layers, "phenotypes")
        labels = grid.columns.unique() if names_may_repeat else grid.columns
        check_labels(grid.source, _COLUMN_KINDS.get(role, "gene"), labels)
        # A genotype's covariates hold for all of its samples, whereas its trait is one value.
        if role == "covariates":
            rows = self.roster.rows_in(grid.rows)
        else:
            rows = grid.rows.get_indexer(samples)
        grid = grid.with_rows(rows, samples)
        if role != "phenotypes":
            _refuse_excel_errors(grid)
        return grid

    def loci(self) -> Loci:
        """Load each genotype once, and give it to all the samples that share it."""
        source = self._sources["genotypes"]
        genotype_of_sample, distinct_ids = self.roster.genotype_ids.factorize(sort=True)
        if self._file is None:
            loci = table_genotypes(self._table("genotypes", distinct_ids), source.notes)
        else:
            loci = self._file.load(self._file.samples.get_indexer(distinct_ids))
        check_count(source.name, "SNPs", len(loci.variants))
        if distinct_ids.equals(self.roster.genotype_ids):
            return loci
        return loci.repeated(genotype_of_sample)

    def layers(self) -> tuple[dict[str, Measurements], pd.DataFrame]:
        """Return the layers by name, and the annotation of their features and of other genes."""
        layers = {}
        annotations = {}
        for name in self._layers:
            layers[name], annotations[name] = self._layer(name)
        ids = {name: layer.ids for name, layer in layers.items()}
        return layers, gene_annotation(annotations, ids, self._sources.get("genes"))

    def _layer(self, name: str) -> tuple[Measurements, pd.DataFrame]:
        """Return one layer's values, and whatever its file says of the features."""
        notes = self._sources[name].notes
        listed = self._grids[name].rows
        samples = np.flatnonzero(self.roster.samples.isin(listed))
        grid = without_summaries(self._table(name, self.roster.samples[samples]), notes)
        check_count(grid.source, "genes", len(grid.columns))
        values = np.ascontiguousarray(grid.only_numbers().T)
        refuse_missing_codes(values, grid.source, "a gene")
        ids = distinct_names(grid.columns, notes)
        annotation = grid.annotation
        if annotation is None:
            annotation = pd.DataFrame(index=grid.columns)
        return Measurements(name, ids, samples, values, listed), annotation

    def phenotypes(self) -> Grid | None:
        """Return the phenotypes as (samples, traits), with PLINK's missing case status as NaN."""
        if "phenotypes" not in self._grids:
            return None
        grid = self._table("phenotypes", self.roster.samples)
        unknown = _unknown_case_status(grid)
        if unknown.any():
            names = examples(grid.columns[unknown.any(axis=0)])
            source = self._sources.get("phenotypes", self._sources["genotypes"])
            source.notes.append(f"read {names} as PLINK's 1 and 2, with 0 or -9 missing")
        return replace(grid, numbers=np.where(unknown, np.nan, grid.numbers))

    def covariates(self) -> pd.DataFrame:
        """Return the covariates as (samples, covariates), each column as floats or as text."""
        if "covariates" not in self._grids:
            return pd.DataFrame(index=self.roster.samples)
        notes = self._sources["covariates"].notes
        table = covariate_table(self._table("covariates", self.roster.samples))
        zero_sex_as_missing(table, notes)
        if self._merges_spellings:
            merge_categories(table, notes)
        return table

    def _statements(self, role: str) -> list[pd.Series]:
        """List the columns, by sample, in which the inputs state the "sex" or the direction "pgm".

        Columns among the traits come first, then a file of genotypes, and then any cross.
        """
        statements = []
        for grid in (self._grids.get("phenotypes"), self._sources["genotypes"].traits):
            if grid is None:
                continue
            for position, name in enumerate(grid.columns):
                if design_role(name) == role:
                    aligned = grid.with_rows(self.roster.rows_in(grid.rows), self.roster.samples)
                    statements.append(aligned.column_values(position))
        sex = self._grids["genotypes"].sex if self._file is None else self._file.sex
        if role == "sex" and sex is not None:
            statements.append(self._by_sample(sex))
        for source in self._sources.values():
            stated = {} if source.cross is None else source.cross.stated()
            if role in stated:
                statements.append(self._by_sample(stated[role]))
        return [design_levels(column) for column in statements]

    def _by_sample(self, column: pd.Series) -> pd.Series:
        """Give each sample the value that a column has for its genotype."""
        return column.reindex(self.roster.genotype_ids).set_axis(self.roster.samples)

    def _flags(self, role: str, read: Callable[[pd.Series], Mask | None]) -> Mask | None:
        """Read the last statement of `role` that tells samples apart, or else the last of all.

        The last is that of a cross, if it makes one.
        """
        readings = [read(column) for column in reversed(self._statements(role))]
        readable = [flags for flags in readings if flags is not None]
        for flags in readable:
            if flags.any() and not flags.all():
                return flags
        return readable[0] if readable else None

    def stated_sex(self) -> pd.DataFrame:
        """Return each sample's `sex` and cross direction `pgm`, where an input states them.

        The direction of an F2 decides the X genotypes of females only. So, as in R/qtl's null
        hypothesis for X, its males all get the first level.
        """
        stated = {}
        sexes = self._statements("sex")
        if sexes:
            stated["sex"] = sexes[0]
        directions = self._statements("pgm")
        if directions:
            direction = directions[0]
            male = self._flags("sex", is_male)
            if male is not None and self._grids["genotypes"].cross_kind not in ("risib", "ail"):
                first_level = min(direction.dropna(), default=None)
                direction = direction.mask(male, first_level)
            if direction.nunique() >= 2:
                stated["pgm"] = direction
        return pd.DataFrame(stated, index=self.roster.samples)

    def cross(self, loci: Loci) -> CrossDesign | None:
        """Return the design of the cross, if the genotypes' format declares one."""
        grid = self._grids["genotypes"]
        if not grid.is_cross:
            return None
        male = self._flags("sex", is_male)
        reverse = self._flags("pgm", is_reverse)
        cross = self._sources["genotypes"].cross
        if cross is None:  # the genotypes are a table, such as R/qtl's csv
            return CrossDesign(grid.cross_kind, male, reverse, loci.partial)
        partial = cross.partial_calls(loci.variants.index, self.roster.genotype_ids)
        generations = cross.generations()
        if generations is not None:
            generations = pd.to_numeric(self._by_sample(generations), "coerce").to_numpy(float)
        return CrossDesign(grid.cross_kind, male, reverse, partial, generations)

    def markers(self, loci: Loci) -> tuple[pd.DataFrame, Floats]:
        """Return the annotation of the SNPs, and their positions in centimorgans as (SNPs,)."""
        table = loci.variants
        if "markers" in self._sources:
            markers = self._sources["markers"]
            table = annotated(table, markers, annotation_records(markers))
        centimorgans = genetic_positions(table)
        # A cross's genetic map fills the gaps, even if `markers` is another table.
        for source in self._sources.values():
            if source.cross is not None and "cM" in source.cross.markers:
                genetic_map = pd.to_numeric(source.cross.markers["cM"], "coerce")
                from_cross = genetic_map.reindex(table.index).to_numpy(float)
                centimorgans = np.where(np.isnan(centimorgans), from_cross, centimorgans)
        return table, centimorgans

    def provenance(self, loci: Loci) -> Provenance:
        """Record what was read. Call this last, when the readers have made all their notes."""
        provenance = Provenance()
        for source in self._sources.values():
            provenance.add(source)
        for role, grid in self._grids.items():
            size = f"{counted(len(grid.rows), 'sample')}, {_describe_columns(role, grid, loci)}"
            # The traits of an R/qtl cross come from the genotypes' file.
            record = provenance.inputs.get(role, provenance.inputs["genotypes"])
            provenance.inputs[role] = record | {"size": size}
        return provenance


def _locate_sources(tables: Mapping[str, Table], layers: list[str]) -> dict[str, Source]:
    """Make a Source of each input, by its role or, for a layer, by its name.

    A cross that is given as the genotypes also serves as the phenotypes and markers, by default.
    """
    sources = {}
    for role, table in tables.items():
        sources[role] = Source(EXPRESSION, table, role) if role in layers else Source(role, table)
    cross = sources["genotypes"].cross
    if cross is not None:
        if cross.phenotypes is not None and "phenotypes" not in sources:
            sources["phenotypes"] = Source("phenotypes", cross)
        if cross.markers.size and "markers" not in sources:
            sources["markers"] = Source("markers", cross)
    return sources


def _read_grids(
    sources: dict[str, Source], layers: list[str], file_samples: pd.Index | None
) -> dict[str, Grid]:
    """Read each input as (samples, columns), by role.

    A file of genotypes is loaded later, so its Grid has the `file_samples` and no columns.
    """
    genotypes = sources["genotypes"]
    if file_samples is None:
        genotype_grid = read_grid(genotypes)
    else:
        no_values = np.empty((len(file_samples), 0))
        genotype_grid = Grid(
            genotypes.name, file_samples, text_index([]), no_values, samples_in_rows=True
        )
    sides = possible_samples(genotype_grid)
    sample_map: dict[str, str] = {}
    if "sample_map" in sources:
        sample_map = sample_names(read_records(sources["sample_map"]), sides, sources["sample_map"])

    # The genotypes and the first other table settle, between them, which labels are the samples.
    possible_ids = sides[0].append(sides[1:]).unique()
    roles = [role for role in (*layers, *_OF_SAMPLES) if role in sources]
    grids = {"genotypes": genotype_grid}
    for role in roles[:1]:
        grids[role] = _read_translated(sources[role], possible_ids, sample_map)
        grids = samples_in_rows(grids)
    genotyped = grids["genotypes"].rows
    if genotypes.traits is not None:
        grids.setdefault("phenotypes", genotypes.traits)
    others = {role: _read_translated(sources[role], genotyped, sample_map) for role in roles[1:]}
    grids |= samples_in_rows(others, genotyped)

    measured: list[str] = []
    for role, grid in grids.items():
        if role != "genotypes":
            measured.extend(grid.rows)
            grids[role] = without_unused_repeats(grid, genotyped)
    if file_samples is None:
        grids["genotypes"] = without_unused_repeats(grids["genotypes"], text_index(measured))
    for role, grid in grids.items():
        if role in sources:
            grids[role] = chosen_columns(grid, sources[role].choices)
    return grids


def _read_translated(source: Source, genotyped: pd.Index, sample_map: Mapping[str, str]) -> Grid:
    """Read an input, and give its samples the genotypes' IDs if there is a sample map."""
    grid = read_grid(source, genotyped.append(text_index(list(sample_map))))
    if not sample_map:
        return grid
    return translated(grid, sample_map, genotyped, source.role, source.notes)


def _refuse_excel_errors(grid: Grid) -> None:
    for word in filter(_EXCEL_ERROR.fullmatch, grid.words):
        cells = grid.cells_with(word)
        if cells.any():
            _, place = grid.place(cells)
            raise InputError(
                f"{grid.source}: {place} is Excel's error {word}. Correct it, "
                "or write NA if it is missing."
            )


def _unknown_case_status(phenotypes: Grid) -> Mask:
    """Mark, in (samples, traits), the cells that are missing by PLINK's case/control coding.

    In that coding 1 is a control, 2 is a case, and both 0 and -9 are missing.
    """
    values = phenotypes.numbers
    minus_nine = values == PLINK_MISSING
    has_twos = (values == 2).any(axis=0)
    fits_coding = (minus_nine | np.isin(values, (0, 1, 2)) | np.isnan(values)).all(axis=0)
    is_coded = fits_coding & (phenotypes.from_plink | (minus_nine.any(axis=0) & has_twos))
    # In a column without any 2, the levels are 0 and 1.
    return np.asarray(is_coded & (minus_nine | ((values == 0) & has_twos)))


def _describe_columns(role: str, grid: Grid, loci: Loci) -> str:
    """Say how many SNPs, genes or other columns an input has."""
    if role != "genotypes":
        return counted(len(grid.columns), _COLUMN_KINDS.get(role, "gene"))
    if loci.coding.by_founder:
        return f"{counted(len(loci.variants), 'marker')}, {loci.coding.width} founders"
    return counted(len(loci.variants), "SNP")
