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
from causeqtl.data.layers import Measurements
from causeqtl.data.loci import AS_SNP
from causeqtl.data.traits import Trait
from causeqtl.formats.annotation.chromosomes import reconciled
from causeqtl.formats.annotation.columns import in_a_shared_unit
from causeqtl.formats.annotation.features import parent_genes
from causeqtl.formats.inputs import InputReader, Inputs, typed_columns
from causeqtl.formats.traits import read_trait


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
        reader = InputReader(inputs)
        self.roster, self.genotyped = reader.roster, reader.genotyped
        self.samples, notes = self.roster.samples, list(self.roster.notes)
        self.loci = reader.loci()
        self.layers, genes = reader.layers()
        self.layer_names = list(self.layers)  # those that are analysed
        self._phenotypes = reader.phenotypes()
        self.covariates = reader.covariates()
        self.stated_sex = reader.stated_sex()
        self.cross = reader.cross(self.loci)
        markers, self.centimorgans = reader.markers(self.loci)
        placed = in_a_shared_unit(markers, genes)
        # The annotation goes on with the genes that were not measured.
        self.markers, self.annotation = reconciled(placed[0], placed[1], notes)
        first, *others = (layer.ids for layer in self.layers.values())
        self.genes = self.annotation.iloc[: first.append(others).nunique()]
        self.snps, self.gene_ids = self.loci.variants.index, self.genes.index
        if (both := self.snps.isin(self.gene_ids)).any():  # a network needs distinct names
            notes.append(
                f"genotypes: added{AS_SNP} to {examples(self.snps[both], 3)}, the names of genes"
            )
            self.snps = self.snps.where(~both, self.snps + AS_SNP)
            self.markers = self.markers.set_axis(self.snps)
            self.loci = replace(self.loci, variants=self.loci.variants.set_axis(self.snps))
        read = reader.provenance(self.loci)
        self.inputs, self.notes = read.inputs, read.notes + notes

    def only(self, layer: str) -> "Study":
        """Return the study with one layer to analyse, whose features lead the annotation."""
        if layer not in self.layers:
            raise InputError(f"layer is {layer!r}, but the study has {examples(self.layers, 20)}.")
        if self.layer_names == [layer]:
            return self
        study, ids = copy.copy(self), self.layers[layer].ids
        rows = np.r_[
            self.annotation.index.get_indexer(ids), np.flatnonzero(~self.annotation.index.isin(ids))
        ]
        study.layer_names, study.annotation = [layer], self.annotation.iloc[rows]
        study.genes, study.gene_ids = study.annotation.iloc[: len(ids)], ids
        vars(study)["parent_genes"] = self.parent_genes[rows]
        return study

    @property
    def layer(self) -> Measurements:
        """Return the one layer that is analysed."""
        (name,) = self.layer_names
        return self.layers[name]

    def with_layers(self) -> Mask:
        """Mark the samples that have any of the layers that are analysed."""
        samples = [self.layers[name].samples for name in self.layer_names]
        return np.isin(np.arange(len(self.samples)), np.concatenate(samples))

    @cached_property
    def parent_genes(self) -> pd.Index:
        """Name the gene of each row of the annotation, which several features may share."""
        return parent_genes(self.annotation)

    def account(self) -> str:
        """Describe what was read, matched and dropped, and the coding of covariates and traits."""
        uses = [describe_default(name, own) for name, own in self.covariates.items()]
        covariates = f"\nCovariates, by default: {'; '.join(uses)}." * bool(uses)
        return self.reading() + self._binary_traits() + covariates

    def _binary_traits(self) -> str:
        cases = []
        for name in [] if self._phenotypes is None else self._phenotypes.columns[:100]:
            with suppress(InputError):  # a column that is no trait is refused if it is analysed
                if levels := self.trait(name).levels:
                    cases.append(f"{name}, whose case is {levels[1]!r}")
        return f"\nBinary traits: {'; '.join(cases[:10])}." * bool(cases)

    def reading(self) -> str:
        """Describe what was read, matched and dropped."""
        lines = [
            f"Read the {role} ({read['name']}): {read['size']}."
            for role, read in self.inputs.items()
            if "size" in read
        ]
        genotypes = self.roster.genotype_ids.nunique()
        shared = f", of {genotypes:,} genotypes" * (genotypes < len(self.samples))
        lines.append(f"Matched {counted(len(self.samples), 'sample')} by ID{shared}.")
        return "\n".join(lines + closing_lines(self.dropped, self.notes))

    @property
    def genotypes(self) -> pd.DataFrame:
        everything = np.arange(len(self.snps)), np.arange(len(self.samples))
        coding = self.loci.coding
        columns = (
            pd.MultiIndex.from_product([self.snps, coding.columns])
            if coding.by_founder
            else self.snps
        )
        return pd.DataFrame(self.loci.dosages(*everything).T, self.samples, columns)

    @property
    def expression(self) -> Any:
        """Return a copy of the expression as (its samples, genes); of layers, a dictionary."""
        tables = {
            name: pd.DataFrame(own.values.T, self.samples[own.samples], own.ids, copy=True)
            for name, own in self.layers.items()
        }
        return tables if len(self.layer_names) > 1 else tables[self.layer.name]

    @property
    def phenotypes(self) -> pd.DataFrame:
        """Return the phenotypes as (samples, traits)."""
        return typed_columns(self._phenotypes, self.samples)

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
        if not (listed := checks.names(names)):
            raise InputError("The list of phenotypes is empty.")
        return [self.trait(name, case) for name in dict.fromkeys(listed)]

    def trait(self, name: object, case: str | None = None) -> Trait:
        """Return a column of the phenotypes or, failing that, a gene's expression as a trait.

        A feature that several layers have is named as LAYER:ID. `case` names the level of a
        binary trait that counts as a case.
        """
        grid = self._phenotypes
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
        if grid is not None and name in traits:
            trait = read_trait(grid.take_columns(np.array([traits.index(name)])), case)
            for feature in features:
                if np.allclose(self._values(*feature), trait.values, atol=0, equal_nan=True):
                    return replace(trait, feature=feature)
            # Plasma CRP is not its transcript, and a network's nodes need distinct names.
            return replace(trait, label=f"{name} (trait)") if features else trait
        if len(features) > 1:
            names = examples([":".join(feature) for feature in features])
            raise InputError(f"Several layers have {name!r}. Name one: {names}.")
        for feature in features:
            return self.feature(*feature, name, case)
        raise InputError(
            f"No phenotype or gene is called {name!r}."
            f"{suggestion(name, [*traits, *self.gene_ids])} {listed}"
        )

    @property
    def trait_names(self) -> list[str]:
        return [] if self._phenotypes is None else self._phenotypes.columns.tolist()

    def feature(self, layer: str, feature: str, name: str, case: str | None = None) -> Trait:
        """Return one feature of a layer as a trait of this name."""
        return replace(Trait.of(name, self._values(layer, feature), case), feature=(layer, feature))

    def _features_called(self, name: str) -> list[tuple[str, str]]:
        """List the layer and the ID of each feature that has this name, alone or as LAYER:ID."""
        return [
            (layer, own)
            for layer, measured in self.layers.items()
            for own in dict.fromkeys((name, name.removeprefix(f"{layer}:")))
            if own in measured.ids
        ]

    def _values(self, layer: str, feature: str) -> Floats:
        values, own = np.full(len(self.samples), np.nan), self.layers[layer]
        values[own.samples] = own.values[own.ids.get_loc(feature)]
        return values

    def __repr__(self) -> str:
        sizes = {
            "sample": len(self.samples),
            "SNP": len(self.snps),
            "gene": len(self.gene_ids),
            "phenotype": 0 if self._phenotypes is None else len(self._phenotypes.columns),
            "covariate": self.covariates.shape[1],
        }
        parts = [counted(count, noun) for noun, count in sizes.items()]
        parts[2] += f" in {len(self.layer_names)} layers" * (len(self.layer_names) > 1)
        return f"Study of {', '.join(parts)}"


def require_study(study: object) -> Study:
    if not isinstance(study, Study):
        raise InputError(f"The first argument must be a Study, not {type(study).__name__}.")
    return study
