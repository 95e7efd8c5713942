"""Align genotypes, layers of expression, phenotypes and covariates by sample, and check them."""

import copy
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.arrays import Floats, Mask
from causeqtl.base.errors import InputError, counted, examples, suggestion
from causeqtl.base.settings import with_keywords
from causeqtl.data.covariates import describe_default
from causeqtl.data.dropped import Dropped, closing_lines
from causeqtl.data.layers import EQTL_STATISTICS, Measurements
from causeqtl.data.loci import AS_SNP, Loci
from causeqtl.data.sequence import SequenceVariants
from causeqtl.data.traits import Trait
from causeqtl.formats.annotating import gene_annotation
from causeqtl.formats.annotation.chromosomes import reconciled
from causeqtl.formats.annotation.columns import in_a_shared_unit
from causeqtl.formats.annotation.features import parent_genes
from causeqtl.formats.covariates import typed_columns
from causeqtl.formats.genotypes.hemizygous import with_one_copy_doubled
from causeqtl.formats.inputs import InputReader
from causeqtl.formats.samples.roster import Roster
from causeqtl.formats.settings import ChosenInputs, Inputs
from causeqtl.formats.sources import Provenance, Source
from causeqtl.formats.summaries.statistics import SummaryFile
from causeqtl.formats.tables.grid import text_index
from causeqtl.formats.traits import read_trait

# The account stays short, and quick, for a table of thousands of phenotypes.
_MOST_EXAMINED_TRAITS = 100
_MOST_LISTED_TRAITS = 10


class Study:
    """A Study holds the data of one study, on the samples that have a genotype.

    Every analysis takes a Study. Each input is a data frame with sample IDs as its index, or a
    path; docs/inputs.md lists the formats. `account()` says what was read, matched and dropped.

    Example:
        >>> simulated = cq.simulate("two_path", samples=100)
        >>> cq.Study(simulated.genotypes, simulated.expression, simulated.phenotypes)
        Study of 100 samples, 40 SNPs, 40 genes, 1 phenotype, 0 covariates
    """

    @with_keywords(Inputs)
    def __init__(self, inputs: Inputs) -> None:
        """Read the inputs, and match their samples by ID."""
        chosen = ChosenInputs.of(inputs)
        # Only their headers are read now. Which rows are needed depends on the trait's loci.
        eqtl_files = [
            SummaryFile(Source(EQTL_STATISTICS, table, name), None)
            for name, table in chosen.eqtl_statistics.items()
        ]
        self.eqtl_sources = [file.source for file in eqtl_files]
        if inputs.genotypes is None:
            provenance = self._read_genes(Source("genes", chosen.tables["genes"]))
        else:
            provenance = self._read_samples(InputReader(chosen))
        for file in eqtl_files:
            provenance.add(file.source, file.is_indexed)
        self.inputs = provenance.inputs
        self.notes = provenance.notes

    def _read_samples(self, reader: InputReader) -> Provenance:
        """Read a study that has genotypes."""
        self.roster = reader.roster
        self.genotyped = reader.genotyped
        self.samples = self.roster.samples
        self.loci = reader.loci()
        self.layers, genes = reader.layers()
        self.layer_names = list(self.layers)  # those that are analysed
        self._phenotypes = reader.phenotypes()
        self.covariates = reader.covariates()
        self.stated_sex = reader.stated_sex()
        self.cross = reader.cross(self.loci)
        markers, self.centimorgans = reader.markers(self.loci)

        notes = list(self.roster.notes)
        markers, genes = in_a_shared_unit(markers, genes)
        self.markers, self.annotation = reconciled(markers, genes, notes)
        if self.cross is None:  # a cross's design says how X is coded
            statements = [self.covariates, self.stated_sex]
            self.loci = with_one_copy_doubled(self.loci, self.markers, statements, notes)
        # The annotation lists the measured features first, and then the genes that no layer has.
        feature_ids = [layer.ids for layer in self.layers.values()]
        feature_count = self.annotation.index[:0].append(feature_ids).nunique()
        self.genes = self.annotation.iloc[:feature_count]
        self.gene_ids = self.genes.index
        self.snps = self.loci.variants.index
        self._rename_snps_called_as_genes(notes)

        provenance = reader.provenance(self.loci)
        self.variants: SequenceVariants | None = None
        if reader.variants is not None:
            self.variants = reader.variants.read(
                self.markers, self.annotation, self.loci.coding, self.genotyped, provenance
            )
        provenance.notes += notes
        return provenance

    def _read_genes(self, source: Source) -> Provenance:
        """Read a study of summary statistics alone. It has no samples, and no SNPs yet."""
        self.samples = self.genotyped = self.snps = text_index([])
        self.roster = Roster(self.samples, self.samples, {}, [])
        self.layers = {}
        self.layer_names = []
        self._phenotypes = self.cross = self.variants = None
        self.covariates = self.stated_sex = self.markers = pd.DataFrame(index=self.samples)
        self.loci = Loci.without_samples(self.markers)
        self.centimorgans = np.empty(0)
        self.annotation = gene_annotation({}, {}, source)
        self.genes = self.annotation.iloc[:0]
        self.gene_ids = self.genes.index
        provenance = Provenance()
        provenance.add(source)
        return provenance

    def with_markers(self, markers: pd.DataFrame) -> "Study":
        """Give a study without genotypes these SNPs."""
        study = copy.copy(self)
        study.markers, study.annotation = reconciled(markers, self.annotation, [])
        study.snps = markers.index
        study.loci = Loci.without_samples(study.markers)
        study.centimorgans = np.full(len(markers), np.nan)
        return study

    @property
    def has_genotypes(self) -> bool:
        return len(self.samples) > 0

    def _rename_snps_called_as_genes(self, notes: list[str]) -> None:
        """Add a suffix to each SNP that has a gene's name, since a network needs distinct names."""
        clashing = self.snps.isin(self.gene_ids)
        if not clashing.any():
            return
        notes.append(
            f"genotypes: added{AS_SNP} to {examples(self.snps[clashing], 3)}, the names of genes"
        )
        self.snps = self.snps.where(~clashing, self.snps + AS_SNP)
        self.markers = self.markers.set_axis(self.snps)
        self.loci = replace(self.loci, variants=self.loci.variants.set_axis(self.snps))

    def only(self, layer: str) -> "Study":
        """Return the study with one layer to analyse, whose features lead the annotation."""
        if layer not in self.layers:
            present = examples(self.layers, 20) or "no expression"
            raise InputError(f"layer is {layer!r}, but the study has {present}.")
        if self.layer_names == [layer]:
            return self
        feature_ids = self.layers[layer].ids
        feature_rows = self.annotation.index.get_indexer(feature_ids)
        other_rows = np.flatnonzero(~self.annotation.index.isin(feature_ids))
        rows = np.concatenate([feature_rows, other_rows])
        study = copy.copy(self)
        study.layer_names = [layer]
        study.annotation = self.annotation.iloc[rows]
        study.genes = study.annotation.iloc[: len(feature_ids)]
        study.gene_ids = feature_ids
        study.parent_genes = self.parent_genes[rows]
        return study

    @property
    def layer(self) -> Measurements:
        """Return the one layer that is analysed."""
        (name,) = self.layer_names
        return self.layers[name]

    def with_layers(self) -> Mask:
        """Mark the samples that have any of the layers that are analysed.

        With eQTL statistics all are marked, since each helps to give the LD.
        """
        is_profiled = np.full(len(self.samples), bool(self.eqtl_sources))
        for name in self.layer_names:
            is_profiled[self.layers[name].samples] = True
        return is_profiled

    @cached_property
    def parent_genes(self) -> pd.Index:
        """Name the gene of each row of the annotation, which several features may share."""
        return parent_genes(self.annotation)

    def account(self) -> str:
        """Describe what was read, matched and dropped, and the coding of covariates and traits."""
        text = self.reading()
        binary_traits = self._describe_binary_traits()
        if binary_traits:
            text += f"\nBinary traits: {'; '.join(binary_traits[:_MOST_LISTED_TRAITS])}."
        uses = [describe_default(name, column) for name, column in self.covariates.items()]
        if uses:
            text += f"\nCovariates, by default: {'; '.join(uses)}."
        return text

    def _describe_binary_traits(self) -> list[str]:
        descriptions = []
        for name in self.trait_names[:_MOST_EXAMINED_TRAITS]:
            with suppress(InputError):  # a column that is no trait is refused if it is analysed
                levels = self.trait(name).levels
                if levels:
                    descriptions.append(f"{name}, whose case is {levels[1]!r}")
        return descriptions

    def reading(self) -> str:
        """Describe what was read, matched and dropped."""
        lines = [
            f"Read the {role} ({record['name']}): {extent}."
            for role, record in self.inputs.items()
            if (extent := record.get("size") or record.get("contents"))
        ]
        genotype_count = self.roster.genotype_ids.nunique()
        shared = f", of {genotype_count:,} genotypes" if genotype_count < len(self.samples) else ""
        if self.has_genotypes:
            lines.append(f"Matched {counted(len(self.samples), 'sample')} by ID{shared}.")
        if self.eqtl_sources:
            files = examples([source.label for source in self.eqtl_sources])
            lines.append(f"The eQTL statistics ({files}) will be read at the trait's loci.")
        return "\n".join(lines + closing_lines(self.dropped, self.notes))

    @property
    def genotypes(self) -> pd.DataFrame:
        coding = self.loci.coding
        columns = self.snps
        if coding.by_founder:
            columns = pd.MultiIndex.from_product([self.snps, coding.columns])
        dosages = self.loci.dosages(np.arange(len(self.snps)), np.arange(len(self.samples)))
        return pd.DataFrame(dosages.T, self.samples, columns)

    @property
    def expression(self) -> Any:
        """Return a copy of the expression as (its samples, genes); of layers, a dictionary."""
        if not self.layers:
            return pd.DataFrame(index=self.samples)
        tables = {
            name: pd.DataFrame(layer.values.T, self.samples[layer.samples], layer.ids, copy=True)
            for name, layer in self.layers.items()
        }
        return tables if len(self.layer_names) > 1 else tables[self.layer.name]

    @property
    def phenotypes(self) -> pd.DataFrame:
        """Return the phenotypes as (samples, traits)."""
        if self._phenotypes is None:
            return pd.DataFrame(index=self.samples)
        return typed_columns(self._phenotypes)

    @property
    def dropped(self) -> pd.DataFrame:
        """List unmatched samples and unusable SNPs. An analysis adds what its filters remove."""
        return self.start_dropped().table()

    def start_dropped(self) -> Dropped:
        dropped = Dropped()
        dropped.add("sample", list(self.roster.unmatched), list(self.roster.unmatched.values()))
        for reason, snps in self.loci.dropped.items():
            dropped.add("snp", snps, reason)
        return dropped

    def phenotype(self, name: object = None) -> tuple[str, Floats]:
        """Return a trait's name, and its values as the analyses read them, of shape (samples,)."""
        trait = self.trait(name)
        return trait.name, trait.values

    def traits(self, names: object, case: str | None = None) -> list[Trait]:
        """Return the traits for one name or a list of names. None stands for the only phenotype."""
        if not pd.api.types.is_list_like(names):
            return [self.trait(names, case)]
        listed = checks.names(names)
        if not listed:
            raise InputError("The list of phenotypes is empty.")
        return [self.trait(name, case) for name in dict.fromkeys(listed)]

    def trait(self, name: object, case: str | None = None) -> Trait:
        """Return a column of the phenotypes or, failing that, a gene's expression as a trait.

        A feature that several layers have is named as LAYER:ID. `case` names the level of a
        binary trait that counts as a case.
        """
        traits = self.trait_names
        listed = f"The phenotypes are {examples(traits, 12)}." if traits else "No phenotypes given."
        if name is None and len(traits) != 1:
            raise InputError(f"Name the phenotype: a column of the phenotypes, or a gene. {listed}")
        name = traits[0] if name is None else checks.identifier(name)
        if (self.snps == name).any():  # `in` would build a hash table of millions
            raise InputError(f"{name!r} is the name of a SNP; the phenotype needs another.")
        features = self._features_called(name)
        if traits.count(name) > 1:
            raise InputError(
                f"The phenotypes have several columns {name!r}. Rename the one to analyse."
            )
        if self._phenotypes is not None and name in traits:
            column = self._phenotypes.take_columns(np.array([traits.index(name)]))
            return self._beside_namesakes(read_trait(column, case), features)
        if len(features) > 1:
            names = examples([":".join(feature) for feature in features])
            raise InputError(f"Several layers have {name!r}. Name one: {names}.")
        if not features:
            raise InputError(
                f"No phenotype or gene is called {name!r}."
                f"{suggestion(name, [*traits, *self.gene_ids])} {listed}"
            )
        layer, feature = features[0]
        return self.feature(layer, feature, name, case)

    def _beside_namesakes(self, trait: Trait, namesakes: list[tuple[str, str]]) -> Trait:
        """Link a phenotype to the feature that has its name and values, or else label it apart."""
        if not namesakes:
            return trait
        for layer, feature in namesakes:
            if np.allclose(self._values(layer, feature), trait.values, atol=0, equal_nan=True):
                return replace(trait, feature=(layer, feature))
        # Plasma CRP is not its transcript, and a network's nodes need distinct names.
        return replace(trait, label=f"{trait.name} (trait)")

    @property
    def trait_names(self) -> list[str]:
        return [] if self._phenotypes is None else self._phenotypes.columns.tolist()

    def feature(self, layer: str, feature: str, name: str, case: str | None = None) -> Trait:
        """Return one feature of a layer as a trait of this name."""
        return replace(Trait.of(name, self._values(layer, feature), case), feature=(layer, feature))

    def _features_called(self, name: str) -> list[tuple[str, str]]:
        """List the layer and the ID of each feature that has this name, alone or as LAYER:ID."""
        features = []
        for layer, measurements in self.layers.items():
            spellings = dict.fromkeys([name, name.removeprefix(f"{layer}:")])
            features += [(layer, feature) for feature in spellings if feature in measurements.ids]
        return features

    def _values(self, layer: str, feature: str) -> Floats:
        """Return a feature's values on all of the study's samples, with NaN where it has none."""
        measurements = self.layers[layer]
        values = np.full(len(self.samples), np.nan)
        values[measurements.samples] = measurements.values[measurements.ids.get_loc(feature)]
        return values

    def __repr__(self) -> str:
        genes = counted(len(self.gene_ids), "gene")
        if len(self.layer_names) > 1:
            genes += f" in {len(self.layer_names)} layers"
        elif self.eqtl_sources:
            layers = counted(len(self.eqtl_sources), "layer")
            genes = f"{counted(len(self.annotation), 'gene')} with {layers} of eQTL statistics"
        elif not self.layers:
            genes = f"{counted(len(self.annotation), 'gene')} without expression"
        if not self.has_genotypes:
            return f"Study of {genes}"
        parts = [
            counted(len(self.samples), "sample"),
            counted(len(self.snps), "SNP"),
            genes,
            counted(len(self.trait_names), "phenotype"),
            counted(self.covariates.shape[1], "covariate"),
        ]
        return f"Study of {', '.join(parts)}"


def require_study(study: object) -> Study:
    if not isinstance(study, Study):
        raise InputError(f"The first argument must be a Study, not {type(study).__name__}.")
    return study
