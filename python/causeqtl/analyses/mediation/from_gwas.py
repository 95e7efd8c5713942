"""From a study and the summary statistics of a GWAS to one result."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl.analyses.mediation.result import MediationResult
from causeqtl.analyses.mediation.rows import paths
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.preparation import Prepared, prepare
from causeqtl.cohort.samples import Cohort
from causeqtl.cohort.selection import Selection
from causeqtl.cohort.without_samples import prepare_without_samples
from causeqtl.data.relatedness import KinshipSource, Relatedness
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.statistics import SummaryFile
from causeqtl.mapping.gwas.cautions import unseen_leads, with_cautions
from causeqtl.mapping.gwas.examining import examine_all
from causeqtl.mapping.gwas.harmonising import Gwas, harmonise
from causeqtl.mapping.gwas.markers import markers_of
from causeqtl.mapping.gwas.matching import SIGNIFICANT, Matcher, Matches, match
from causeqtl.mapping.gwas.regions import REGION, GwasLocus, Regions
from causeqtl.mapping.named import named_loci
from causeqtl.mapping.pool import GenePool
from causeqtl.mediation.kinds import MEDIATED
from causeqtl.results.folder import Run
from causeqtl.results.labels import study_tables
from causeqtl.results.layouts import frame
from causeqtl.results.locus_tables import (
    inflation,
    labelled,
    loci_columns,
    mapping_counts,
    scan_columns,
    with_variance_explained,
)
from causeqtl.results.regions import region_tables
from causeqtl.results.wording.checks import announce, record
from causeqtl.results.wording.gwas import matching_sentences
from causeqtl.stats.scan import PER_LOD

UNSEEN = "significant in the GWAS, but at no variant that the study has too"
# No GWAS is of fewer people. Some meta-analyses count their studies in a column called N.
FEWEST_PEOPLE = 100


def open_gwas(selection: Selection, settings: MediationSettings) -> SummaryFile:
    """Reads the GWAS's header, and records the file among the inputs."""
    if selection.study.loci.coding.by_founder:
        raise InputError("A GWAS needs the genotypes of SNPs, and these are founder haplotypes.")
    if not selection.study.layers and not selection.study.eqtl_sources:
        raise InputError(
            "A GWAS is judged by expression or eqtl_statistics, and the study has none."
        )
    name = None if settings.phenotype is None else str(settings.phenotype)
    file = SummaryFile(Source("gwas", settings.gwas), name)
    selection.provenance.add(file.source)
    return file


def map_gwas(
    selection: Selection, file: SummaryFile, settings: MediationSettings, run: Run, runtime: Runtime
) -> MediationResult:
    """Matches the GWAS to the study, finds its loci and judges their genes."""
    prepared, matches = _matched(selection, file, runtime)
    genome = prepared.genome
    cohort = prepared.cohort
    pool = _pool(prepared, settings.cis_window)
    gwas = harmonise(matches, genome, file.source)
    tops = matches.tops
    chromosome_codes = matches.chromosome_codes
    del matches  # it has a row for each variant
    announce(prepared)

    are_named = settings.at is not None
    with runtime.stage("Finding the loci"), one_blas_thread():
        regions = Regions(gwas, genome)
        loci = _loci(regions, pool, settings)
        regions.require_agreement(file.source.name)
    examined = examine_all(genome, pool, gwas, loci, are_named, runtime)

    dropped_ids = genome.id_array[list(regions.dropped)].tolist()
    cohort.dropped.add("snp", dropped_ids, list(regions.dropped.values()))
    if not are_named:
        cohort.dropped.add("locus", unseen_leads(tops, chromosome_codes, gwas, genome), UNSEEN)

    lods = gwas.z[gwas.known] ** 2 / PER_LOD
    columns = loci_columns(examined.loci)
    columns |= scan_columns(_known(genome, gwas), lods, _log_p_values)
    for name in ("loci", "credible_sets"):
        rows = cohort.study.snps.get_indexer(columns[name]["snp"])
        columns[name] |= gwas.as_published(genome.markers_at(rows))
    tables = labelled(cohort, {name: frame(table) for name, table in columns.items()})
    tables["loci"] = with_cautions(tables["loci"], loci, tops, chromosome_codes, gwas, genome)
    samples, size_remarks = _usual_size(gwas)
    has_variance = samples is not None and not file.has_log_odds
    sizes = gwas.sizes[[locus.lead for locus in loci]]
    tables["loci"] = with_variance_explained(tables["loci"], sizes if has_variance else np.nan)
    tables |= region_tables(cohort.study, tables["loci"], tables["curves"])
    node_name = f"{file.trait} (trait)" if file.trait in pool.ids else file.trait
    tables |= _network(cohort, node_name, tables) | study_tables(cohort)

    account = {
        "rows": file.rows,
        "used": len(lods),
        "samples": samples,
        "left_out": dict(gwas.left_out + Counter(regions.dropped.values())),
        "fst": gwas.fst,
        "layout": file.layout,
        "remarks": file.remarks + gwas.remarks + size_remarks,
        "log_odds": file.has_log_odds,
        "mediated": float(examined.kinds[MEDIATED].sum()),
        "has_ld": cohort.study.has_genotypes,
        "tissues": examined.tissues,
    }
    counts = _counts(prepared, pool, lods) | {"gwas": account}
    if cohort.study.eqtl_sources:
        counts["genes"] = tables["mediators"]["parent_gene"].nunique()
    run = run | record(prepared, counts)
    run["adjustments"] = matching_sentences(account) + run["adjustments"]
    return MediationResult(run, tables)


def _matched(selection: Selection, file: SummaryFile, runtime: Runtime) -> tuple[Prepared, Matches]:
    """Matches the GWAS to the study's SNPs. A study without genotypes gets the GWAS's own."""
    study = selection.study
    if study.has_genotypes:
        with runtime.stage("Reading the GWAS"):
            matches = match(file, study)
        if study.eqtl_sources:
            # The genotypes give only LD. Nothing is tested on them, so no kinship is needed.
            unrelated = Relatedness(None, None, KinshipSource.NONE)
            selection = replace(selection, relatedness=unrelated)
        (prepared,) = prepare(selection, [], runtime)
        return prepared, matches
    with runtime.stage("Reading the GWAS"):
        batches = list(file)
        study = study.with_markers(markers_of(batches, file.source.name))
        matches = Matcher(study.markers, file.source).matches(batches)
    prepared = prepare_without_samples(replace(selection, study=study), runtime)
    return prepared, replace(matches, left_out=file.left_out + matches.left_out)


def _pool(prepared: Prepared, window: float | None) -> GenePool:
    """Gives the genes, which compete from at least REGION away unless a `window` is given."""
    pool = GenePool.of(prepared, window)
    if window is not None:
        return pool
    reach = max(pool.surroundings.reach, REGION)
    return replace(pool, surroundings=replace(pool.surroundings, reach=reach))


def _loci(regions: Regions, pool: GenePool, settings: MediationSettings) -> list[GwasLocus]:
    """Takes the places that the user named, or else finds all that pass genome-wide."""
    if settings.at is None:
        return list(regions.significant())
    return [
        regions.named(named_loci(regions.genome, name, pool.placement.reach), name)
        for name in settings.at
    ]


def _usual_size(gwas: Gwas) -> tuple[int | None, list[str]]:
    """Gives the GWAS's number of people if it is known, and any remark on why it is not."""
    if not (gwas.sizes > 0).any():
        return None, []
    size = int(np.nanmedian(gwas.sizes))
    if size >= FEWEST_PEOPLE:
        return size, []
    remark = (
        f"Its sample sizes are about {size}, and may count studies and not people. They served "
        "only to compare variants, and no variance explained is given."
    )
    return None, [remark]


def _known(genome: Genome, gwas: Gwas) -> Genome:
    return genome.take(np.flatnonzero(gwas.known))


def _network(
    cohort: Cohort, node_name: str, tables: dict[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    loci = tables["loci"].assign(trait=node_name)
    mediators = tables["mediators"].assign(trait=node_name)
    network = paths(cohort, {node_name: node_name}, loci, mediators)
    return {name: table.drop(columns="trait") for name, table in network.items()}


def _counts(prepared: Prepared, pool: GenePool, lods: Floats) -> dict[str, object]:
    return mapping_counts(prepared, pool, shuffles=0) | {
        "snps": len(lods),
        "cases": None,
        "lod_threshold": SIGNIFICANT**2 / PER_LOD,
        "highest_lod": float(lods.max()),
        "inflation": inflation(float(_log_p_values(np.median(lods))), 1),
    }


def _log_p_values(lods: np.ndarray | np.floating) -> np.ndarray:
    from scipy.special import log_ndtr

    return np.asarray(np.log(2) + log_ndtr(-np.sqrt(lods * PER_LOD)))
