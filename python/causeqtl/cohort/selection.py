"""A study, with the side inputs that an analysis was given: read and checked before any work."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causeqtl.base import checks
from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError, examples, suggestion
from causeqtl.cohort.settings import Judging, LocusTerms, Preparation
from causeqtl.data import positions
from causeqtl.data.covariates import (
    SEX_COLUMN,
    as_categories,
    has_cheap_categories,
    may_be_codes,
    merge_spellings,
)
from causeqtl.data.relatedness import KinshipSource, Relatedness
from causeqtl.data.traits import Trait
from causeqtl.formats.lists import chosen, read_gene_weights
from causeqtl.formats.samples.relatives import read_families, read_kinship
from causeqtl.formats.sources import Provenance
from causeqtl.study import Study, require_study


@dataclass(frozen=True)
class Selection:
    """A selection is what the user asked for: rows of genes and SNPs, covariates and relatives."""

    study: Study
    settings: Preparation
    genes: Indices
    snps: Indices
    covariates: pd.DataFrame  # floats, or text for categories
    undecided: tuple[str, ...]  # covariates of whole numbers, which may prove to be categories
    interactions: tuple[str, ...]  # covariates that may change a locus's effect
    relatedness: Relatedness
    gene_weights: Floats  # for each gene of the study's annotation
    provenance: Provenance

    def only(self, layer: str) -> "Selection":
        """Keeps one of the study's layers, and the chosen genes that it has."""
        study = self.study.only(layer)
        if study is self.study:
            return self
        genes = np.flatnonzero(study.gene_ids.isin(self.study.gene_ids[self.genes]))
        annotation_rows = self.study.annotation.index.get_indexer(study.annotation.index)
        weights = self.gene_weights[annotation_rows]
        return replace(self, study=study, genes=genes, gene_weights=weights)

    def samples_for(self, trait: Trait) -> Mask:
        """Marks the samples on which a trait is prepared, which are those that have it.

        But each feature of a layer may lack other samples, and thousands could not each have a
        preparation. So one that is complete enough to serve as a gene shares its layer's.
        """
        is_known = ~np.isnan(trait.values)
        if trait.feature is None or not self.settings.takes_layers:
            return is_known
        layer_name, _ = trait.feature
        of_layer = self.study.layers[layer_name].samples
        if (~is_known[of_layer]).mean() <= self.settings.max_missing:
            is_known[of_layer] = True
        return is_known


def select(study: Study, settings: Preparation) -> Selection:
    """Reads what the settings choose of the study or add to it, and refuses what does not fit."""
    require_study(study)
    provenance = Provenance(dict(study.inputs), list(study.notes))
    if settings.layer is not None:
        study = study.only(settings.layer)
    _require_suitable(study, settings)

    genes = chosen("genes", settings.genes, study.gene_ids)
    snps = chosen("SNPs", settings.snps, study.snps)
    if settings.genes is not None:
        provenance.add_names("chosen genes", study.gene_ids[genes])
    if settings.snps is not None:
        provenance.add_names("chosen SNPs", study.snps[snps])

    relatedness = _relatedness(study, settings, provenance)
    interacting = _interacting(study, settings)
    covariates, undecided = _typed_covariates(study.covariates.assign(**interacting), settings)
    given_weights = settings.gene_weights if isinstance(settings, Judging) else None
    return Selection(
        study=study,
        settings=settings,
        genes=genes,
        snps=snps,
        covariates=covariates,
        undecided=undecided,
        interactions=tuple(interacting),
        relatedness=relatedness,
        gene_weights=read_gene_weights(given_weights, study.annotation, provenance),
        provenance=provenance,
    )


def _require_suitable(study: Study, settings: Preparation) -> None:
    """Refuses a study whose layers, genotypes or positions this analysis cannot take."""
    if study.eqtl_sources:
        _require_suitable_for_statistics(study, settings)
    if not study.layers and settings.needs_expression:
        raise InputError(
            "This analysis needs expression, and the study has none. cq.mediate (causeqtl "
            "mediate) can name genes without it."
        )
    if settings.layer is None and len(study.layer_names) > 1 and not settings.takes_layers:
        raise InputError(
            f"The study has the layers {examples(study.layers, 20)}, and this analysis takes one. "
            "Choose it with layer= (--layer)."
        )
    if study.loci.coding.by_founder and not settings.takes_founders:
        raise InputError(
            "This analysis needs SNPs, and the genotypes are founder haplotypes. Use cq.mediate "
            "(causeqtl mediate), which takes the founders as one locus; or give SNP genotypes, as "
            "qtl2's genoprob_to_snpprob makes them. Founder columns must not be passed as SNPs."
        )
    if settings.cis_window is not None:
        positions.require_shared_unit(study.markers, study.genes)


def _require_suitable_for_statistics(study: Study, settings: Preparation) -> None:
    if not study.has_genotypes and getattr(settings, "gwas", None) is None:
        raise InputError(
            "A study without genotypes serves only for a GWAS: cq.mediate(study, gwas=…) "
            "(causeqtl mediate --gwas FILE)."
        )
    if study.loci.coding.by_founder:
        raise InputError("eqtl_statistics need the genotypes of SNPs, not founder haplotypes.")
    if settings.genes is not None:
        raise InputError("With eqtl_statistics, all genes compete: leave out genes=.")


def _relatedness(study: Study, settings: Preparation, provenance: Provenance) -> Relatedness:
    """Reads any families and kinship matrix, and says where the kinship is to come from."""
    families = None
    if settings.families is not None:
        columns = dict(study.phenotypes.items()) | dict(study.covariates.items())
        families = read_families(settings.families, study.roster, columns, provenance)

    # A table cannot be compared with a keyword.
    keyword = settings.kinship if isinstance(settings.kinship, bool | str) else None
    if keyword in (True, "genotypes"):
        provenance.inputs["kinship"] = {"name": "computed from the genotypes"}
        return Relatedness(families, None, KinshipSource.GENOTYPES)
    if keyword in (False, "none"):
        provenance.inputs["kinship"] = {"name": "none"}
        return Relatedness(families, None, KinshipSource.NONE)
    if settings.kinship is not None and not isinstance(settings.kinship, bool):
        matrix = read_kinship(settings.kinship, study.roster, study.genotyped, provenance)
        return Relatedness(families, matrix, KinshipSource.GIVEN)
    return Relatedness(families, None, KinshipSource.IF_STRUCTURED)


def _interacting(study: Study, settings: Preparation) -> dict[str, pd.Series]:
    """Finds each interacting covariate: among the covariates, the phenotypes or the stated sex."""
    if not isinstance(settings, LocusTerms):
        return {}
    if settings.dominance and study.loci.coding.by_founder:
        raise InputError(
            "dominance needs SNPs or a cross of two parents: the founders' dosages do not say "
            "which two founders a sample has."
        )
    if settings.interactions is None:
        return {}
    columns = dict(study.phenotypes.items())
    columns |= dict(study.stated_sex.items())
    columns |= dict(study.covariates.items())
    interacting = {}
    for asked in checks.names(settings.interactions):
        spellings = [asked]
        if SEX_COLUMN.fullmatch(asked):
            spellings = [*filter(SEX_COLUMN.fullmatch, study.covariates), "sex"]
        matches = [spelling for spelling in spellings if spelling in columns]
        if not matches:
            raise InputError(
                f"interactions names {asked!r}, which is no column of the covariates or "
                f"phenotypes.{suggestion(asked, columns)}"
            )
        name = matches[0]
        column = columns[name]
        if name not in study.covariates and column.dtype != float:
            column = merge_spellings(column)[0]
        interacting[name] = column
    return interacting


def _typed_covariates(
    covariates: pd.DataFrame, settings: Preparation
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Turns whole numbers that may be codes into categories, where that costs few terms.

    It also names the other covariates that may be codes, which the data must decide.
    """
    numeric = list(settings.numeric_covariates or [])
    for name in numeric:
        if name != "all" and name not in covariates.select_dtypes(float):
            raise InputError(
                f"numeric_covariates names {name!r}, which is no covariate that holds numbers."
                f"{suggestion(name, covariates.columns.drop(name, errors='ignore'))}"
            )
    categorical = {}
    undecided = []
    for name, column in covariates.items():
        if "all" in numeric or name in numeric or not may_be_codes(column):
            continue
        if has_cheap_categories(column):
            categorical[name] = as_categories(column)
        else:
            undecided.append(name)
    return covariates.assign(**categorical), tuple(undecided)
