"""A study, with the side inputs that an analysis was given: read and checked before any work."""

from dataclasses import dataclass

from causeqtl.base.arrays import Indices
from causeqtl.data import positions
from causeqtl.data.relatedness import Relatedness
from causeqtl.formats.lists import chosen
from causeqtl.formats.relatives import read_families, read_kinship
from causeqtl.formats.sources import Provenance
from causeqtl.stats.settings import Preparation
from causeqtl.study import Study, require_study


@dataclass(frozen=True)
class Selection:
    study: Study
    settings: Preparation
    genes: Indices
    snps: Indices
    relatedness: Relatedness
    computes_kinship: bool
    provenance: Provenance


def select(study: Study, settings: Preparation) -> Selection:
    read = Provenance(dict(require_study(study).inputs), list(study.notes))
    if settings.cis_window is not None:
        positions.require_shared_unit(study.markers, study.genes)
    genes = chosen("genes", settings.genes, study.gene_ids)
    snps = chosen("SNPs", settings.snps, study.snps)
    if settings.genes is not None:
        read.add_names("chosen genes", study.gene_ids[genes])
    if settings.snps is not None:
        read.add_names("chosen SNPs", study.snps[snps])

    families = kinship = None
    if settings.families is not None:
        columns = dict(study.phenotypes.items()) | dict(study.covariates.items())
        families = read_families(settings.families, study.samples, columns, read)
    given = settings.kinship
    computes = given is True or (isinstance(given, str) and given == "genotypes")
    if computes:
        read.inputs["kinship"] = {"name": "computed from the genotypes"}
    elif given is not None and not isinstance(given, bool):
        kinship = read_kinship(given, study.samples, read)
    return Selection(study, settings, genes, snps, Relatedness(families, kinship), computes, read)
