"""Align genotypes, expression, phenotypes and covariates by sample ID, and check them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError, counted, examples, suggestion
from causeqtl.base.settings import with_keywords
from causeqtl.data.covariates import describe_default
from causeqtl.data.dropped import Dropped, closing_lines
from causeqtl.data.loci import AS_SNP
from causeqtl.data.traits import Trait
from causeqtl.formats.annotation.chromosomes import reconciled
from causeqtl.formats.annotation.columns import in_a_shared_unit
from causeqtl.formats.inputs import InputReader, Inputs, typed_columns
from causeqtl.formats.samples import matching
from causeqtl.formats.traits import read_trait


class Study:
    """A Study holds the data of one study, on the samples that all of its inputs share.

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
        ids = reader.sample_ids
        self.samples = matching.shared_samples(ids, reader.names)
        self._unmatched = matching.unmatched_samples(ids, self.samples)
        self._unmatched |= dict.fromkeys(reader.incomplete, "not in every file of genotypes")
        self.genotyped = ids["genotypes"]  # in their file's order
        self.profiled = ids["expression"]  # likewise
        self.loci = reader.loci(self.samples)
        self.expression_values, genes = reader.expression(self.samples)
        self._phenotypes = reader.phenotypes(self.samples)
        self.covariates = reader.covariates(self.samples)
        self.stated_sex = reader.stated_sex(self.samples)
        notes = matching.near_matches(ids) + matching.losses(ids, self.samples)
        self.cross = reader.cross(self.loci, self.samples)
        markers, self.centimorgans = reader.markers(self.loci)
        placed = in_a_shared_unit(markers, genes)
        # The annotation goes on with the genes that were not measured.
        self.markers, self.annotation = reconciled(placed[0], placed[1], notes)
        self.genes = self.annotation.iloc[: len(self.expression_values)]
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
        lines.append(f"Matched {counted(len(self.samples), 'sample')} by ID.")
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
    def expression(self) -> pd.DataFrame:
        """Return a copy of the expression as (samples, genes)."""
        values = self.expression_values.T
        return pd.DataFrame(values, index=self.samples, columns=self.gene_ids, copy=True)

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
        dropped.add("sample", list(self._unmatched), list(self._unmatched.values()))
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

        `case` names the level of a binary trait that counts as a case.
        """
        grid = self._phenotypes
        traits = [] if grid is None else list(grid.columns)
        listed = f"The phenotypes are {examples(traits, 12)}." if traits else "No phenotypes given."
        if name is None and len(traits) != 1:
            raise InputError(f"Name the phenotype: a column of the phenotypes, or a gene. {listed}")
        name = traits[0] if name is None else checks.identifier(name)
        if (self.snps == name).any():  # `in` would build a hash table of millions
            raise InputError(f"{name!r} is the name of a SNP; the phenotype needs another.")
        if grid is not None and name in traits:
            trait = read_trait(grid.take_columns(np.array([traits.index(name)])), case)
            # Plasma CRP is not its transcript, and a network's nodes need distinct names.
            namesakes = self.expression_values[self.gene_ids == name]
            differs = not np.allclose(namesakes, trait.values, atol=0, equal_nan=True)
            return replace(trait, label=f"{name} (trait)") if differs else trait
        if name in self.gene_ids:
            return Trait.of(name, self.expression_values[self.gene_ids.get_loc(name)], case)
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


def require_study(study: object) -> Study:
    if not isinstance(study, Study):
        raise InputError(f"The first argument must be a Study, not {type(study).__name__}.")
    return study
