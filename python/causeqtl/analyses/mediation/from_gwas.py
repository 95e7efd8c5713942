"""From a study and the summary statistics of a GWAS to one result."""

from collections import Counter

import numpy as np
import pandas as pd

from causeqtl.analyses.mediation.result import MediationResult
from causeqtl.analyses.mediation.rows import paths
from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.base.errors import InputError
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.preparation import prepare
from causeqtl.cohort.selection import Selection
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.statistics import SummaryFile
from causeqtl.mapping.gwas.examining import MHC, WeighedLocus
from causeqtl.mapping.gwas.harmonising import Gwas, harmonise
from causeqtl.mapping.gwas.matching import SIGNIFICANT, match
from causeqtl.mapping.gwas.regions import CORE, REGION, GwasLocus, Regions
from causeqtl.mapping.named import named_loci
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.trait import NullModel
from causeqtl.mediation.summaries import learnt_kinds
from causeqtl.results.folder import Run
from causeqtl.results.labels import study_tables
from causeqtl.results.layouts import frame
from causeqtl.results.locus_tables import (
    inflation,
    labelled,
    loci_columns,
    mapping_counts,
    scan_columns,
)
from causeqtl.results.wording.checks import announce, record
from causeqtl.results.wording.gwas import matching_sentences
from causeqtl.stats.scan import PER_LOD

UNSEEN = "significant in the GWAS, but at no variant that the study has too"


def open_gwas(selection: Selection, settings: MediationSettings) -> SummaryFile:
    """Reads the GWAS's header, and records the file among the inputs."""
    if selection.study.loci.coding.by_founder:
        raise InputError("A GWAS needs the genotypes of SNPs, and these are founder haplotypes.")
    name = None if settings.phenotype is None else str(settings.phenotype)
    file = SummaryFile(Source("gwas", settings.gwas), name)
    selection.provenance.add(file.source)
    return file


def map_gwas(
    selection: Selection, file: SummaryFile, settings: MediationSettings, run: Run, runtime: Runtime
) -> MediationResult:
    with runtime.stage("Reading the GWAS"):
        matches = match(file, selection.study)
    (prepared,) = prepare(selection, [], runtime)
    genome, cohort, pool = (
        prepared.genome,
        prepared.cohort,
        GenePool.of(prepared, settings.cis_window),
    )
    gwas, tops = harmonise(matches, genome, file.source.name), matches.tops
    del matches
    announce(prepared)
    with runtime.stage("Finding the loci"), one_blas_thread():
        regions = Regions(gwas, genome)
        named = [
            regions.named(named_loci(genome, name, pool.placement.reach), name)
            for name in settings.at or ()
        ]
        found = named or list(regions.significant())
        regions.require_agreement(file.source.name)
    nothing = np.zeros(len(cohort.rows))
    scanned = ScannedTrait(
        prepared, pool, NullModel.of(prepared, nothing), nothing, gwas.z**2 / PER_LOD
    )
    with runtime.stage("Judging the genes") as stage, one_blas_thread():
        weighed = []
        for locus in found:
            weighed.append(WeighedLocus.of(scanned, locus, bool(named)))
            stage.report(len(weighed) / len(found))
        kinds = learnt_kinds([own.weighed for own in weighed])
        loci = [own.examined(scanned, gwas, kinds) for own in weighed]

    cohort.dropped.add(
        "snp", genome.id_array[list(regions.dropped)].tolist(), list(regions.dropped.values())
    )
    cohort.dropped.add("locus", [] if named else _unseen(tops, gwas, genome), UNSEEN)
    shown, lods = genome.take(np.flatnonzero(gwas.known)), scanned.lods[gwas.known]
    columns = loci_columns(loci) | scan_columns(shown, lods, _log_p_values)
    tables = labelled(cohort, {name: frame(own) for name, own in columns.items()})
    tables["loci"] = _with_cautions(tables["loci"], found, tops, gwas, genome)
    name = f"{file.trait} (trait)" if file.trait in pool.ids else file.trait
    network = paths(
        cohort, {"": name}, tables["loci"].assign(trait=""), tables["mediators"].assign(trait="")
    )
    tables |= {key: own.drop(columns="trait") for key, own in network.items()} | study_tables(
        cohort
    )

    left_out = gwas.left_out + Counter(regions.dropped.values())
    account: dict[str, object] = {
        "rows": file.rows,
        "used": len(lods),
        "left_out": dict(left_out),
        "fst": gwas.fst,
    }
    account |= {
        "layout": file.layout,
        "log_odds": file.has_log_odds,
        "mediated": float(kinds[:-2].sum()),
    }
    counts = mapping_counts(prepared, pool, 0) | {
        "snps": len(lods),
        "cases": None,
        "lod_threshold": SIGNIFICANT**2 / PER_LOD,
        "highest_lod": float(lods.max()),
        "inflation": inflation(float(_log_p_values(np.median(lods))), 1),
        "gwas": account,
    }
    run = run | record(prepared, counts)
    run["adjustments"] = matching_sentences(account) + run["adjustments"]
    return MediationResult(run, tables)


def _log_p_values(lods: np.ndarray | np.floating) -> np.ndarray:
    from scipy.special import log_ndtr

    return np.asarray(np.log(2) + log_ndtr(-np.sqrt(lods * PER_LOD)))


def _names(tops: pd.DataFrame) -> list[str]:
    places = (
        tops["chromosome"].astype(str) + ":" + tops["position"].map("{:.0f}".format).astype(str)
    )
    return list(tops["id"].where(tops["id"].str.len() > 3, places))


def _unseen(tops: pd.DataFrame, gwas: Gwas, genome: Genome) -> list[str]:
    """Names the lead of each significant region of the GWAS in which the study shows nothing."""
    strong, rows = np.flatnonzero(np.abs(gwas.z) > SIGNIFICANT), list[int]()
    numbers = pd.Categorical(genome.cohort.study.markers["chromosome"]).codes[genome.rows[strong]]
    for _, own in tops.groupby("chromosome"):
        taken = genome.map.positions[strong[numbers == own["on_map"].iloc[0]]]
        for row, position in own["position"].items():
            if not (np.abs(taken - position) <= REGION).any():
                rows, taken = [*rows, row], np.append(taken, position)
    return _names(tops.loc[rows])


def _with_cautions(
    loci: pd.DataFrame, found: list[GwasLocus], tops: pd.DataFrame, gwas: Gwas, genome: Genome
) -> pd.DataFrame:
    """Counts each locus's signals, names a stronger variant that it lacks, and marks the MHC."""
    numbers, missing = pd.Categorical(genome.cohort.study.markers["chromosome"]).codes, []
    tops = tops[~tops["snp"].isin(genome.rows[gwas.known])]
    for locus in found:
        place = genome.map.positions[locus.lead]
        near = locus.variants[np.abs(genome.map.positions[locus.variants] - place) <= CORE]
        own = tops[
            (tops["on_map"] == numbers[genome.rows[locus.lead]])
            & ((tops["position"] - place).abs() <= CORE)
        ]
        own = own[own["z"] > np.nanmax(np.abs(gwas.z[near]))][: int(locus.is_first)]
        missing.append(next(iter(_names(own)), ""))
    chromosomes = set(genome.map.chromosomes.categories)
    is_mouse = {"19", "X"} <= chromosomes and "20" not in chromosomes
    return loci.assign(
        signals=np.array([len(locus.trait.focal) for locus in found], int),
        missing_lead=np.array(missing, object),
        mhc=(loci["chromosome"] == MHC[0]) & loci["position"].between(*MHC[1:]) & (not is_mouse),
    )
