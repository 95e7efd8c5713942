"""Open the files that were given as a study's `variants`, and fit them to the study."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from causeqtl.base import checks
from causeqtl.base.errors import InputError, counted, reading
from causeqtl.data import positions
from causeqtl.data.coding import Coding
from causeqtl.formats.annotation.chromosomes import as_named_in
from causeqtl.formats.consequences import sqlite, strains
from causeqtl.formats.consequences.alleles import Lineages, Regions, VariantFile
from causeqtl.formats.consequences.checks import Examination, check_coverage, check_joining
from causeqtl.formats.consequences.genes import GeneIndex
from causeqtl.formats.consequences.rows import ROLES
from causeqtl.formats.consequences.stretches import MatchedFile, StudyVariants
from causeqtl.formats.consequences.tables import TableVariants
from causeqtl.formats.consequences.vcf import VcfVariants
from causeqtl.formats.genotypes.vcf_structure import opened
from causeqtl.formats.sources import Provenance, Source
from causeqtl.formats.tables.declared import Table

_HEAD_BYTES = 1 << 16


class VariantInputs:
    """VariantInputs find the files of `variants`, which are read once the study's own are."""

    def __init__(self, given: Table) -> None:
        items = given.path if isinstance(given.path, list | tuple) else [given.path]
        if not items:
            raise InputError("The list of variants is empty.")
        for_all: dict[str, Any] = given.choices
        self._sources = []
        for item in items:
            table = item if isinstance(item, Table) else Table(item)
            self._sources.append(Source("variants", replace(table, **for_all)))
        tables = [source.choices for source in self._sources]
        named = [checks.names(table.columns) for table in tables if table.columns is not None]
        self._named = list(dict.fromkeys(name for names in named for name in names))
        self._roles = {role: name for table in tables for role, name in table.stated_roles.items()}
        self._name = self._sources[0].name if len(items) == 1 else "The list of variants"

    def read(
        self,
        markers: pd.DataFrame,
        annotation: pd.DataFrame,
        coding: Coding,
        samples: pd.Index,
        provenance: Provenance,
    ) -> StudyVariants:
        """Read and check the files, and add them and their notes to the `provenance`."""
        _require_base_pairs(markers, annotation)
        founders = list(coding.columns) if coding.by_founder else []
        self._check_roles(founders)
        named = [*self._named, *(self._roles.get(name, name) for name in founders)]
        files = [_variant_file(source, named, len(founders)) for source in self._sources]
        notes: list[str] = []
        lineages = self._lineages(files, founders, samples, markers, notes)
        wanted = {strain for lineage in lineages for strain in lineage}
        has_calls = [not wanted.isdisjoint(file.strains) for file in files]
        for source, file, gives_calls in zip(self._sources, files, has_calls, strict=True):
            if not (file.has_consequences or gives_calls):
                raise _without_consequences(source.name)
        if not (founders or any(file.has_consequences for file in files)):
            raise _without_consequences(self._name)

        matched = _matched([file.regions(lineages) for file in files], markers)
        genes = GeneIndex(annotation)
        with_calls = [file for file, gives in zip(matched, has_calls, strict=True) if gives]
        examinations = [
            Examination(file, source.name, genes, markers)
            for file, source in zip(matched, self._sources, strict=True)
        ]
        check_coverage(examinations, markers, self._name, notes)
        for number, examination in enumerate(examinations):
            file_notes = self._sources[number].notes
            examination.check(file_notes)
            if with_calls and not has_calls[number]:
                check_joining(examination, with_calls, file_notes)
        if not (founders or any(examination.names_genes for examination in examinations)):
            raise _without_consequences(self._name)
        self._record(examinations, notes, provenance)
        return StudyVariants(matched, genes, len(lineages), coding.by_founder)

    def _check_roles(self, founders: Sequence[str]) -> None:
        unknown = [role for role in self._roles if role not in (*ROLES, *founders)]
        if unknown:
            raise InputError(
                f"The variants have no role {unknown[0]!r}. The roles are "
                f"{', '.join([*ROLES, *founders])}."
            )

    def _lineages(
        self,
        files: Sequence[VariantFile],
        founders: Sequence[str],
        samples: pd.Index,
        markers: pd.DataFrame,
        notes: list[str],
    ) -> Lineages:
        names = list(dict.fromkeys(strain for file in files for strain in file.strains))
        if not founders:
            return strains.of_parents(self._named, names, samples, markers, self._name, notes)
        if self._named:
            names = strains.among(self._named, names, self._name)
        return strains.of_founders(founders, names, self._roles, self._name, notes)

    def _record(
        self, examinations: Sequence[Examination], notes: list[str], provenance: Provenance
    ) -> None:
        for number, (source, examination) in enumerate(
            zip(self._sources, examinations, strict=True)
        ):
            is_alone = len(self._sources) == 1
            title = "variants" if is_alone else f"variants, part {number + 1}"
            is_indexed = examination.file.regions.is_indexed
            if is_indexed:
                contents = "by its index, a locus at a time"
            else:
                contents = counted(examination.allele_count, "allele")
                if examination.names_genes:
                    contents += f", {examination.changing_count:,} of which change a protein"
            provenance.inputs[title] = source.provenance(is_indexed) | {"contents": contents}
            provenance.notes += [f"{title}: {note}" for note in dict.fromkeys(source.notes)]
        provenance.notes += [f"variants: {note}" for note in notes]


def _require_base_pairs(markers: pd.DataFrame, annotation: pd.DataFrame) -> None:
    for role, table in {"genes": annotation, "markers": markers}.items():
        unit = positions.unit_of(table)
        if unit != "bp":
            have = {None: "have no positions", "cM": "are in cM"}.get(unit, "have no stated unit")
            raise InputError(
                f"`variants` needs the markers and the genes in base pairs, but the {role} {have}. "
                f"Give `{role}` with a chromosome, and a column called bp or Mb."
            )


def _without_consequences(source: str) -> InputError:
    return InputError(
        f"{source} gives no consequence of a variant for a gene. Annotate the variants with VEP, "
        "SnpEff or bcftools csq, and give that file too; a table needs columns called gene and "
        "consequence."
    )


def _variant_file(source: Source, named: Sequence[str], founder_count: int) -> VariantFile:
    """Open a file by what it starts with, since VEP gives its output any name."""
    if source.path is not None and source.cross is None:
        with reading(source.name), opened(source.path) as stream:
            head = stream.read(_HEAD_BYTES)
        if head.startswith(sqlite.SIGNATURE):
            roles = source.choices.stated_roles
            return sqlite.SqliteVariants(source.path, source.name, roles, named, founder_count)
        if head.startswith(b"BCF\2") or b"##fileformat=VCF" in head:
            return VcfVariants(source.path, source.name)
    return TableVariants(source, named, founder_count)


def _matched(files: Sequence[Regions], markers: pd.DataFrame) -> list[MatchedFile]:
    """Give each file the markers' names for its chromosomes."""
    all_names = [name for file in files for name in file.chromosomes]
    # A file of one chromosome, X, does not show whether that is a numeral; the others do.
    by_all = as_named_in(markers, all_names)
    typed = set(markers["chromosome"].dropna().unique())
    matched = []
    for file in files:
        written_as: dict[str, list[str]] = {}
        for written, name in as_named_in(markers, file.chromosomes).items():
            written_as.setdefault(name if name in typed else by_all[written], []).append(written)
        matched.append(MatchedFile(file, written_as))
    return matched
