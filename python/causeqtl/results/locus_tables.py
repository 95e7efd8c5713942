"""A mapped trait as the tables and counts of a result."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.cohort.events import InLayer, NoLocalEqtls
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.preparation import Prepared
from causeqtl.cohort.samples import Cohort
from causeqtl.data.classes import MEASURES
from causeqtl.data.traits import Family
from causeqtl.mapping.dependence import DOMINANCE
from causeqtl.mapping.loci import MappedTrait
from causeqtl.mapping.locus import Locus, thinned
from causeqtl.mapping.pool import GenePool
from causeqtl.results import labels
from causeqtl.results.layouts import frame, layout, numbered, without_rows
from causeqtl.stats.effects import GENE_COLUMNS
from causeqtl.stats.error_rates import passing_level
from causeqtl.stats.scan import pointwise_p

PROFILE_POINTS, QUANTILES = 20_000, 300
_OF_LOCI = {
    "loci": layout(
        "locus:int snp:text chromosome:text position start end lod p_fwer effect standard_error "
        "variants:int candidates:int p_none lod_tested best_gene:text p_best shortlist:int "
        "unplaced:int local:bool"
    ),
    "genes": layout(
        "locus:int gene:text p_causal p_expression shortlisted:bool measured:bool layer:text "
        "p_layer p_shared shared_signals map_start map_end labelled_by:text"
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
_OF_SIGNALS = ["p_shared", "shared_signals"]  # only where no sample has both trait and genes
_OF_SCAN = {
    "profile": layout("snp:text chromosome:text position lod"),
    "quantiles": layout("expected observed"),
}


LOCUS_LAYOUTS = _OF_LOCI | _OF_SCAN


def empty_tables() -> dict[str, pd.DataFrame]:
    """Gives the tables of a trait that was not scanned."""
    tables = {name: frame(without_rows(columns)) for name, columns in LOCUS_LAYOUTS.items()}
    return {
        name: own.drop(columns=["labelled_by", *_OF_LAYERS, *_OF_SIGNALS], errors="ignore")
        for name, own in tables.items()
    }


def locus_tables(mapped: MappedTrait) -> dict[str, pd.DataFrame]:
    """Gives a trait's labelled tables."""
    tables = {name: frame(own) for name, own in locus_columns(mapped, PROFILE_POINTS).items()}
    return labelled(mapped.scanned.prepared.cohort, tables)


def locus_columns(mapped: MappedTrait, points: int) -> dict[str, Columns]:
    """Joins the loci's tables, and adds those of the scan with at most so many `points`."""
    prepared = mapped.scanned.prepared
    scan = scan_columns(
        prepared.genome, mapped.profile.lods, partial(_p_values, prepared.genome), points
    )
    return loci_columns(mapped.loci) | scan


def loci_columns(loci: Sequence[Locus]) -> dict[str, Columns]:
    return {
        name: numbered(own, [locus.tables.get(name, {}) for locus in loci])
        for name, own in _OF_LOCI.items()
    }


def scan_columns(
    genome: Genome, lods: Floats, p_values: Callable[[Floats], Floats], points: int = PROFILE_POINTS
) -> dict[str, Columns]:
    if not points:
        return {name: without_rows(own) for name, own in _OF_SCAN.items()}
    ranks = np.unique(np.geomspace(1, len(lods), min(QUANTILES, points // 4)).round().astype(int))
    quantiles = {"expected": (ranks - 0.5) / len(lods), "observed": p_values(np.sort(lods)[-ranks])}
    return {
        "profile": profile_columns(genome, "lod", lods, points),
        "quantiles": {name: -np.log10(own.clip(1e-300)) for name, own in quantiles.items()},
    }


def labelled(cohort: Cohort, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Adds what the annotation says of the loci's markers and genes."""
    if len(cohort.study.layer_names) == 1:
        tables = tables | {
            name: tables[name].drop(columns=_OF_LAYERS, errors="ignore")
            for name in ("genes", "mediators", "drops")
        }
    if tables["genes"]["shared_signals"].isna().all():
        tables = tables | {"genes": tables["genes"].drop(columns=_OF_SIGNALS)}
    return tables | {
        "loci": labels.with_snp_labels(cohort, tables["loci"]).assign(
            position=tables["loci"]["position"]  # the peak's, which may lie between markers
        ),
        "genes": labels.with_gene_labels(cohort, tables["genes"]),
        **{name: labels.with_gene_labels(cohort, tables[name]) for name in ("mediators", "drops")},
    }


def profile_columns(
    genome: Genome, name: str, heights: Floats | Indices, points: int = PROFILE_POINTS
) -> Columns:
    """Lists a value of each locus along the genome, thinned to what a plot can show."""
    where = genome.map
    shown = where.order[thinned(heights[where.order], points)]
    places = {
        "chromosome": where.chromosome_names[shown],
        "position": where.positions[shown],
    }
    return {"snp": genome.names(shown), **places, name: heights[shown]}


def locus_counts(mapped: MappedTrait) -> dict[str, object]:
    """Gives what run.json says of a trait's loci."""
    scanned, shuffles = mapped.scanned, len(mapped.profile.maxima)
    return {**scan_counts(mapped), **mapping_counts(scanned.prepared, scanned.pool, shuffles)}


def scan_counts(mapped: MappedTrait) -> dict[str, float | None]:
    """Gives the part of that which is the trait's own."""
    genome, profile, trait = mapped.scanned.prepared.genome, mapped.profile, mapped.trait
    median = float(_p_values(genome, np.median(profile.lods)))
    is_binary = trait.family is Family.BINARY
    return {
        "cases": int(trait.values[genome.cohort.rows].sum()) if is_binary else None,
        "lod_threshold": passing_level(profile.maxima),
        "highest_lod": float(profile.lods.max()),
        "inflation": inflation(median, genome.coding.rank),
    }


def inflation(median: float, rank: int) -> float:
    """Gives genomic control's λ, from the median p-value of tests of this rank."""
    from scipy.special import chdtri

    return round(float(chdtri(rank, max(median, 1e-300)) / chdtri(rank, 0.5)), 6)


def mapping_counts(prepared: Prepared, pool: GenePool, shuffles: int) -> dict[str, object]:
    """Gives the part that all traits of a preparation share."""
    terms = [DOMINANCE] * prepared.genome.terms.dominance + list(prepared.genome.terms.modifiers)
    return {"terms": terms, "trait_shuffles": shuffles, **pool_counts(prepared, pool)}


def pool_counts(prepared: Prepared, pool: GenePool) -> dict[str, object]:
    """Gives what run.json says of the genes that could compete."""
    placed, study = pool.placement.placed, prepared.cohort.study
    happened = [e.event if isinstance(e, InLayer) else e for e in prepared.cohort.events]
    return {
        "unit": pool.placement.unit,
        "reach": pool.placement.reach if placed.any() else None,
        "unplaced_genes": int((~placed & pool.measured).sum()),
        "unmeasured_genes": len(pool.ids) - study.parent_genes[: len(study.genes)].nunique(),
        "pairing_in_doubt": sum(isinstance(e, NoLocalEqtls) for e in happened) == len(pool.layers),
    }


def _p_values(genome: Genome, lods: Floats | np.floating) -> Floats:
    cohort = genome.cohort
    return pointwise_p(lods, len(cohort.rows), cohort.design.degrees_of_freedom, genome.coding.rank)
