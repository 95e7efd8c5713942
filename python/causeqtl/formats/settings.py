"""Declare the inputs of a study, and say which of them go together."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, NamedTuple

from causeqtl.base.errors import InputError
from causeqtl.base.settings import About, FilePath, Names, settings
from causeqtl.data.layers import EQTL_STATISTICS
from causeqtl.formats.choices import with_choices
from causeqtl.formats.genotypes.haplotypes import Haplotypes
from causeqtl.formats.layers import named_layers
from causeqtl.formats.sources import TableLike
from causeqtl.formats.tables.declared import Table

_WITH_GENOTYPES = ("phenotypes", "covariates", "markers", "sample_map", "variants")


@settings
class Inputs:
    genotypes: Annotated[
        TableLike | Sequence[FilePath] | Haplotypes | None,
        About(
            "PLINK files or VCF, or a list or pattern of them; a cross of R/qtl or qtl2; founder "
            "probabilities; or a table of counts, dosages or letters. With eqtl_statistics and a "
            "GWAS they give only LD, and may be left out."
        ),
    ] = None
    expression: Annotated[
        TableLike | Mapping[str, TableLike] | Sequence[FilePath] | None,
        About(
            "A number for each sample and gene. Several layers or tissues are a dictionary of such "
            "tables, or paths written as NAME=PATH. `mediate` can do without."
        ),
    ] = None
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
    eqtl_statistics: Annotated[
        TableLike | Mapping[str, TableLike] | Sequence[FilePath] | None,
        About(
            "In place of expression, for `mediate`: all pairs of the eQTL Catalogue, "
            "GTEx, tensorQTL, QTLtools or Matrix eQTL. Several tissues are a dictionary, or paths "
            "written as NAME=PATH."
        ),
    ] = None
    variants: Annotated[
        TableLike | Sequence[TableLike] | None,
        About(
            "Sequence variants and their consequences, for `mediate`: a VCF or table of VEP, "
            "SnpEff or bcftools csq, a plain table, or qtl2's SQLite file. A list may add a VCF of "
            "the parents or founders."
        ),
    ] = None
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


class ChosenInputs(NamedTuple):
    """ChosenInputs pairs each input with its reading options, by its role or its layer's name."""

    tables: dict[str, Table]
    layers: list[str]  # those of the tables that are expression
    eqtl_statistics: dict[str, Table]
    merges_spellings: bool

    @classmethod
    def of(cls, inputs: Inputs) -> "ChosenInputs":
        _require_whole(inputs)
        layers = named_layers(inputs.expression)
        statistics = named_layers(inputs.eqtl_statistics, EQTL_STATISTICS)
        given = {} if inputs.genotypes is None else {"genotypes": inputs.genotypes}
        others = {role: getattr(inputs, role) for role in (*_WITH_GENOTYPES, "genes")}
        tables = with_choices(
            {**given, **layers, **statistics, **others},
            [*layers, *statistics],
            inputs.read,
            inputs.covariate_columns,
        )
        of_statistics = {name: tables.pop(name) for name in statistics}
        return cls(tables, list(layers), of_statistics, inputs.merge_spellings)


def _require_whole(inputs: Inputs) -> None:
    """Refuse inputs that make no study together."""
    if inputs.eqtl_statistics is None:
        if inputs.genotypes is None:
            raise InputError("A study needs genotypes (--genotypes), or else eqtl_statistics.")
        return
    if inputs.expression is not None:
        raise InputError("Give either expression or eqtl_statistics, not both.")
    if inputs.genes is None:
        raise InputError("eqtl_statistics needs `genes`: a GTF, or a table of the genes' places.")
    for name in (*_WITH_GENOTYPES, "covariate_columns"):
        if inputs.genotypes is None and getattr(inputs, name) is not None:
            raise InputError(f"A study without genotypes takes no {name}.")
