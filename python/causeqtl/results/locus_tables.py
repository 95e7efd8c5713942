"""A mapped trait as the tables and counts of a result."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.preparation import Prepared
from causeqtl.cohort.samples import Cohort
from causeqtl.data.classes import MEASURES
from causeqtl.data.traits import Family
from causeqtl.mapping.dependence import DOMINANCE
from causeqtl.mapping.examining import ExaminedLocus
from causeqtl.mapping.figure_tables import thinned
from causeqtl.mapping.loci import MappedTrait
from causeqtl.mapping.pool import GenePool
from causeqtl.mediation.priors import CALL
from causeqtl.results import labels
from causeqtl.results.layouts import frame, layout, numbered, without_rows
from causeqtl.results.regions import region_tables
from causeqtl.stats.effects import GENE_COLUMNS
from causeqtl.stats.error_rates import passing_level

PROFILE_POINTS = 20_000
QUANTILES = 300  # the points of a QQ plot
_OF_LOCI = {
    "loci": layout(
        "locus:int snp:text chromosome:text position start end lod p_fwer effect standard_error "
        "variants:int candidates:int p_none lod_tested best_gene:text p_best shortlist:int "
        "unplaced:int local:bool targets:int p_same_cause"
    ),
    "genes": layout(
        "locus:int gene:text p_causal p_expression shortlisted:bool measured:bool layer:text "
        "p_layer p_shared shared_signals:int map_start map_end labelled_by:text protein_changes "
        "likeliest_changes:text"
    ),
    "variants": layout(
        "locus:int variant:text position gene:text labelled_by:text consequence:text "
        "protein_change:text changes_protein:bool lod probability"
    ),
    "mediators": layout(
        "locus:int gene:text layer:text local:bool probability verdict:text lod_eqtl "
        f"lod_conditional {' '.join(GENE_COLUMNS)} snp:text map_start map_end "
        "parent_gene:text p_nearest"
    ),
    "interactions": layout(
        "locus:int covariate:text group:text founder:text samples:int effect standard_error "
        "p_value differs:bool"
    ),
    "credible_sets": layout("locus:int snp:text position probability"),
    "curves": layout("locus:int gene:text snp:text position lod lod_alone"),
    "drops": layout("locus:int gene:text layer:text lod"),
    "gene_summary": layout(f"locus:int gene:text genotype:int n:int {MEASURES}"),
    "gene_data": layout("locus:int gene:text genotype:int expression phenotype"),
    "founder_effects": layout("locus:int gene:text founder:text effect standard_error"),
}
_OF_LAYERS = ["layer", "p_layer"]  # only a study of several has these
_OF_SEQUENCE = ["protein_changes", "likeliest_changes"]  # and only one with `variants` has these
_OF_SCAN = {
    "profile": layout("snp:text chromosome:text position lod"),
    "quantiles": layout("expected observed"),
}


LOCUS_LAYOUTS = _OF_LOCI | _OF_SCAN


def empty_tables() -> dict[str, pd.DataFrame]:
    """Gives the tables of a trait that was not scanned."""
    optional = ["labelled_by", *_OF_LAYERS, *_OF_SEQUENCE]
    return {
        name: frame(without_rows(columns)).drop(columns=optional, errors="ignore")
        for name, columns in LOCUS_LAYOUTS.items()
    }


def locus_tables(mapped: MappedTrait) -> dict[str, pd.DataFrame]:
    """Gives a trait's labelled tables."""
    tables = {name: frame(table) for name, table in locus_columns(mapped, PROFILE_POINTS).items()}
    cohort = mapped.scanned.prepared.cohort
    samples = np.nan if mapped.trait.family is Family.BINARY else len(cohort.rows)
    tables["loci"] = with_variance_explained(tables["loci"], samples)
    tables = labelled(cohort, tables)
    return tables | region_tables(cohort.study, tables["loci"], tables["curves"])


def with_variance_explained(
    loci: pd.DataFrame, samples: Floats | pd.Series | float
) -> pd.DataFrame:
    """Adds the share of variance that each LOD stands for, on so many samples.

    That is 1 − 10^(−2 LOD / n), as in R/qtl. `samples` is NaN for a binary trait, which has none.
    """
    shares = 1 - 10 ** (-2 * loci["lod"] / samples)
    return labels.inserted(loci, "standard_error", {"variance_explained": shares})


def locus_columns(mapped: MappedTrait, points: int) -> dict[str, Columns]:
    """Joins the loci's tables, and adds those of the scan with at most so many `points`."""
    genome = mapped.scanned.prepared.genome
    scan = scan_columns(genome, mapped.scanned.lods, genome.log_p_values, points)
    return loci_columns(mapped.loci) | scan


_OF_NO_LOCI = {name: numbered(columns, []) for name, columns in _OF_LOCI.items()}


def loci_columns(loci: Sequence[ExaminedLocus]) -> dict[str, Columns]:
    """Joins the loci's parts of each table, and numbers the loci from 1."""
    if not loci:  # as for most traits of a whole study
        return {name: dict(table) for name, table in _OF_NO_LOCI.items()}
    return {
        name: numbered(columns, [locus.tables.get(name, {}) for locus in loci])
        for name, columns in _OF_LOCI.items()
    }


def scan_columns(
    genome: Genome,
    lods: Floats,
    log_p_values: Callable[[Floats], Floats],
    points: int = PROFILE_POINTS,
) -> dict[str, Columns]:
    """Gives the tables `profile` and `quantiles`. `log_p_values` takes LODs to natural logs."""
    if not points:
        return {name: without_rows(columns) for name, columns in _OF_SCAN.items()}
    ranks = np.unique(np.geomspace(1, len(lods), min(QUANTILES, points // 4)).round().astype(int))
    quantiles = {
        "expected": -np.log10((ranks - 0.5) / len(lods)),
        "observed": -log_p_values(np.sort(lods)[-ranks]) / np.log(10),
    }
    return {"profile": profile_columns(genome, "lod", lods, points), "quantiles": quantiles}


def labelled(cohort: Cohort, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Adds what the annotation says of the loci's markers and genes."""
    tables = dict(tables)
    if cohort.study.eqtl_sources:  # their features have no annotation but their genes'
        of_genes = dict(zip(tables["genes"]["gene"], tables["genes"]["labelled_by"], strict=True))
        labelled_by = tables["mediators"]["parent_gene"].map(of_genes)
        tables["mediators"] = tables["mediators"].assign(labelled_by=labelled_by)
    for name in ("genes", "mediators", "drops"):
        if len(cohort.study.layer_names) + len(cohort.study.eqtl_sources) < 2:
            tables[name] = tables[name].drop(columns=_OF_LAYERS, errors="ignore")
        tables[name] = labels.with_gene_labels(cohort, tables[name])
    peak_positions = tables["loci"]["position"]  # which may lie between the markers
    tables["loci"] = labels.with_snp_labels(cohort, tables["loci"]).assign(position=peak_positions)
    tables["loci"] = labels.with_base_pairs(cohort, tables["loci"])
    tables["loci"] = labels.with_best_symbol(tables["loci"], tables["genes"])
    if cohort.study.variants is None:
        tables["genes"] = tables["genes"].drop(columns=_OF_SEQUENCE)
    else:  # a locus without a position has no listed variants
        unknown = {"protein_changes": 0, "likeliest_changes": ""}
        tables["genes"] = tables["genes"].fillna(unknown).astype({"protein_changes": int})
    tables["variants"] = _labelled_variants(cohort, tables["variants"], tables["loci"])
    return tables


def _labelled_variants(cohort: Cohort, variants: pd.DataFrame, loci: pd.DataFrame) -> pd.DataFrame:
    """Gives each variant its locus's chromosome, and its gene's symbol."""
    keys = [name for name in ("trait", "locus") if name in variants]
    chromosomes = variants[keys].merge(loci[[*keys, "chromosome"]], "left")["chromosome"]
    variants = labels.with_gene_labels(cohort, variants)
    variants.insert(list(variants).index("position"), "chromosome", chromosomes.astype(object))
    return variants.drop(columns=["gene_chromosome", "gene_position"], errors="ignore")


def profile_columns(
    genome: Genome, name: str, heights: Floats | Indices, points: int = PROFILE_POINTS
) -> Columns:
    """Lists a value of each locus along the genome, thinned to what a plot can show."""
    along_genome = genome.map.order
    shown = along_genome[thinned(heights[along_genome], points)]
    return {
        "snp": genome.names(shown),
        "chromosome": genome.map.chromosome_names[shown],
        "position": genome.map.positions[shown],
        name: heights[shown],
    }


def locus_counts(mapped: MappedTrait) -> dict[str, object]:
    """Gives what run.json says of a trait's loci."""
    scanned = mapped.scanned
    shared_counts = mapping_counts(scanned.prepared, scanned.pool, len(mapped.null.maxima))
    return {**scan_counts(mapped), **shared_counts}


def scan_counts(mapped: MappedTrait) -> dict[str, float | None]:
    """Gives what run.json says of one trait's scan."""
    genome = mapped.scanned.prepared.genome
    lods = mapped.scanned.lods
    (log_median_p,) = genome.log_p_values(np.median(lods, keepdims=True))
    is_binary = mapped.trait.family is Family.BINARY
    return {
        "cases": int(mapped.trait.values[genome.cohort.rows].sum()) if is_binary else None,
        "lod_threshold": passing_level(mapped.null.maxima),
        "highest_lod": float(lods.max()),
        "inflation": inflation(log_median_p, genome.coding.rank),
    }


def inflation(log_median_p: float, rank: int) -> float:
    """Gives genomic control's λ, from the log of the median p-value of tests of this rank."""
    from scipy.special import chdtri

    median_chi_squared = chdtri(rank, np.exp(log_median_p))
    if np.isinf(median_chi_squared):  # so far out in the tail, χ² is close to -2 log p
        median_chi_squared = -2 * log_median_p
    return round(float(median_chi_squared / chdtri(rank, 0.5)), 6)


def mapping_counts(prepared: Prepared, pool: GenePool, shuffles: int) -> dict[str, object]:
    """Gives what run.json says of the mapping of all traits of one preparation."""
    terms = list(prepared.genome.terms.modifiers)
    if prepared.genome.terms.dominance:
        terms.insert(0, DOMINANCE)
    return {
        "terms": terms,
        "trait_shuffles": shuffles,
        "shared_samples": _shared_samples(prepared),
        **pool_counts(prepared, pool),
    }


def _shared_samples(prepared: Prepared) -> int:
    """Counts the samples that have both the trait and the layer that shares most with it."""
    if not prepared.traits:
        return 0
    rows = prepared.cohort.rows
    return max(
        (int(np.isin(layer.cohort.rows, rows).sum()) for layer in prepared.layers), default=0
    )


def pool_counts(prepared: Prepared, pool: GenePool) -> dict[str, object]:
    """Gives what run.json says of the genes that could compete."""
    study = prepared.cohort.study
    is_placed = pool.placement.placed
    log_pairing = max((features.log_pairing for features in pool.layers), default=0)
    return {
        "unit": pool.placement.unit,
        "reach": pool.surroundings.reach if is_placed.any() else None,
        "annotation_is_sparse": bool(pool.surroundings.unlisted_density > 0),
        "has_expression": bool(pool.layers or study.eqtl_sources),
        "eqtl_layers": len(study.eqtl_sources),
        "has_variants": study.variants is not None,
        "unplaced_genes": int((~is_placed & pool.measured).sum()),
        "unmeasured_genes": len(pool.ids) - study.parent_genes[: len(study.genes)].nunique(),
        "pools_targets": bool(pool.layers),  # which results of formats 1 to 3 did not
        "pairing_in_doubt": bool(log_pairing < np.log(1 - CALL)),
    }
