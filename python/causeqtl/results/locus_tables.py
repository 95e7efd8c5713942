"""A mapped trait as the tables and counts of a result."""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.events import InLayer, NoLocalEqtls
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.traits import Family
from causeqtl.mapping.dependence import DOMINANCE
from causeqtl.mapping.loci import MappedTrait
from causeqtl.mapping.locus import thinned
from causeqtl.mapping.pool import GenePool
from causeqtl.results import labels
from causeqtl.results.layouts import layout, stacked
from causeqtl.stats.effects import GENE_COLUMNS
from causeqtl.stats.error_rates import passing_level

PROFILE_POINTS, QUANTILES = 20_000, 300
_OF_LOCI = {
    "loci": layout(
        "locus:int snp:text chromosome:text position start end lod p_fwer effect standard_error "
        "variants:int candidates:int p_none lod_tested best_gene:text p_best shortlist:int "
        "unplaced:int"
    ),
    "genes": layout(
        "locus:int gene:text p_causal p_expression shortlisted:bool measured:bool layer:text "
        "p_layer map_start map_end labelled_by:text"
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
    "curves": layout("locus:int gene:text snp:text position lod"),
    "founder_effects": layout("locus:int gene:text founder:text effect standard_error"),
}
_OF_LAYERS = ["layer", "p_layer"]  # only a study of several has these
_OF_SCAN = {
    "profile": layout("snp:text chromosome:text position lod"),
    "quantiles": layout("expected observed"),
}


def empty_tables() -> dict[str, pd.DataFrame]:
    """Gives the tables of a trait that was not scanned."""
    tables = {name: stacked(columns, []) for name, columns in (_OF_LOCI | _OF_SCAN).items()}
    return {
        name: own.drop(columns=["labelled_by", *_OF_LAYERS], errors="ignore")
        for name, own in tables.items()
    }


def locus_tables(mapped: MappedTrait) -> dict[str, pd.DataFrame]:
    """Joins the loci's tables, labels them, and adds those of the scan."""
    genome, lods = mapped.scanned.prepared.genome, mapped.profile.lods
    tables = {
        name: stacked(own, [locus.tables[name] for locus in mapped.loci])
        for name, own in _OF_LOCI.items()
    }
    if len(genome.cohort.study.layer_names) == 1:
        tables = {
            name: own.drop(columns=_OF_LAYERS, errors="ignore") for name, own in tables.items()
        }
    ranks = np.unique(np.geomspace(1, len(lods), QUANTILES).round().astype(int))
    quantiles = {
        "expected": (ranks - 0.5) / len(lods),
        "observed": _p_values(genome, np.sort(lods)[-ranks]),
    }
    return tables | {
        "loci": labels.with_snp_labels(genome.cohort, tables["loci"]).assign(
            position=tables["loci"]["position"]  # the peak's, which may lie between markers
        ),
        "genes": labels.with_gene_labels(genome.cohort, tables["genes"]),
        "mediators": labels.with_gene_labels(genome.cohort, tables["mediators"]),
        "profile": profile_table(genome, "lod", lods),
        "quantiles": -np.log10(pd.DataFrame(quantiles).clip(lower=1e-300)),
    }


def profile_table(genome: Genome, name: str, heights: Floats | Indices) -> pd.DataFrame:
    """Lists a value of each locus along the genome, thinned to what a plot can show."""
    where = genome.map
    shown = where.order[thinned(heights[where.order], PROFILE_POINTS)]
    places = {
        "chromosome": np.asarray(where.chromosomes[shown], object),
        "position": where.positions[shown],
    }
    return pd.DataFrame({"snp": genome.names(shown), **places, name: heights[shown]})


def locus_counts(mapped: MappedTrait) -> dict[str, object]:
    """Gives what run.json says of a trait's scan."""
    from scipy.special import chdtri

    genome, profile, trait = mapped.scanned.prepared.genome, mapped.profile, mapped.trait
    median = max(float(_p_values(genome, np.median(profile.lods))), 1e-300)
    inflation = chdtri(genome.coding.rank, median) / chdtri(genome.coding.rank, 0.5)
    return {
        "cases": int(trait.values[genome.cohort.rows].sum())
        if trait.family is Family.BINARY
        else None,
        "terms": [DOMINANCE] * genome.terms.dominance + list(genome.terms.modifiers),
        "trait_shuffles": len(profile.maxima),
        "lod_threshold": passing_level(profile.maxima),
        "highest_lod": float(profile.lods.max()),
        "inflation": round(float(inflation), 6),
        **pool_counts(mapped.scanned.prepared, mapped.scanned.pool),
    }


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
    """Gives the p-values of LODs by the F test."""
    from scipy.special import betainc

    spare, rank = genome.cohort.design.degrees_of_freedom, genome.coding.rank
    left = 10 ** (-2 * lods / len(genome.cohort.rows))
    return np.asarray(betainc(max(spare - rank, 1) / 2, rank / 2, left))
