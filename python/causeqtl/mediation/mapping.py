"""From a prepared trait to its loci and their mediators, as tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.placement import Placement
from causeqtl.cohort.preparation import Prepared
from causeqtl.data import positions
from causeqtl.data.traits import Family
from causeqtl.execution.checkpoint import Checkpoint
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.mediation.candidates import Context
from causeqtl.mediation.locus import CALL, Locus, examine, thinned
from causeqtl.results import labels
from causeqtl.stats.effects import GENE_COLUMNS
from causeqtl.stats.peaks import LINKED, Genome, Peak, distinct, find_peaks, named_loci
from causeqtl.stats.scan import Scan, ScannedBlocks, TraitModel, scan_trait
from causeqtl.triplets.rounds import FWER_LEVEL, passing_level

SHUFFLES = 1000
PROFILE_POINTS, QUANTILES = 20_000, 300
_LAYOUT: dict[str, dict[str, type]] = {
    "loci": {
        "locus": int,
        **dict.fromkeys(("snp", "chromosome"), object),
        **dict.fromkeys(
            ("position", "start", "end", "lod", "p_fwer", "effect", "standard_error"), float
        ),
        **dict.fromkeys(("variants", "candidates"), int),
        **dict.fromkeys(("p_none", "lod_tested"), float),
    },
    "mediators": {
        "locus": int,
        "gene": object,
        "local": bool,
        "probability": float,
        "verdict": object,
        **dict.fromkeys(("lod_eqtl", "lod_conditional", *GENE_COLUMNS), float),
        "snp": object,
        **dict.fromkeys(("map_start", "map_end"), float),
    },
    "credible_sets": {"locus": int, "snp": object, "position": float, "probability": float},
    "curves": {"locus": int, "gene": object, "snp": object, "position": float, "lod": float},
    "founder_effects": {
        "locus": int,
        "gene": object,
        "founder": object,
        "effect": float,
        "standard_error": float,
    },
    "profile": {"snp": object, "chromosome": object, "position": float, "lod": float},
    "quantiles": {"expected": float, "observed": float},
}


@dataclass(frozen=True)
class Mapped:
    tables: dict[str, pd.DataFrame]
    counts: dict[str, object]  # for run.json
    context: Context
    leads: list[int]

    def mediates(self, snps: Sequence[str], genes: Sequence[str]) -> Mask:
        """For each pair: whether the gene is called at a significant locus that holds the SNP."""
        found, loci = np.zeros(len(snps), dtype=bool), self.tables["loci"].set_index("locus")
        for row in self.tables["mediators"].query(f"probability > {CALL}").itertuples():
            pairs, locus = (
                np.flatnonzero(np.array(genes, dtype=object) == row.gene),
                loci.loc[row.locus],
            )
            if len(pairs) and locus["p_fwer"] <= FWER_LEVEL:
                genome, lead = self.context.genome, self.leads[row.locus - 1]
                own = np.array(
                    [np.argmax(genome.prepared.snps == snps[pair]) for pair in pairs.tolist()]
                )
                with one_blas_thread():
                    linked = genome.linkage(self.context.model, lead, own) >= LINKED
                found[pairs] |= linked & (
                    genome.chromosomes.codes[own] == genome.chromosomes.codes[lead]
                )
        return found


def empty_tables() -> dict[str, pd.DataFrame]:
    """For a trait that was not scanned."""
    return {name: stacked(layout, []) for name, layout in _LAYOUT.items()}


def map_trait(
    prepared: Prepared,
    trait: int,
    placement: Placement,
    engine: Engine,
    checkpoint: Callable[[str, ScannedBlocks, str], Checkpoint[ScannedBlocks]],
    *,
    shuffles: int,
    seed: int,
    at: Sequence[str] | None = None,
) -> Mapped:
    genome, model = Genome(prepared), TraitModel.of(prepared, trait, seed)
    named = None if at is None else named_loci(genome, at, placement.reach)

    def scan(leads: list[int]) -> Scan:
        saved = checkpoint(f"trait{len(leads)}", ScannedBlocks(), prepared.traits[trait].name)
        held = prepared.matrices(np.array(leads or [0]))[: len(leads)]
        return scan_trait(prepared, model, held, 0 if leads else shuffles, engine, saved)

    first = scan([])
    own = prepared.traits[trait]
    context = Context(
        genome,
        model,
        placement,
        first.lods,
        own.values[prepared.cohort.rows],
        own.family is Family.BINARY,
    )
    with one_blas_thread():
        significant = distinct(genome, model, find_peaks(genome, model, first, scan))
        leads = np.array([peak.lead for peak in significant], dtype=np.intp)
        if named is None:
            tasks = [(peak, leads[leads != peak.lead]) for peak in significant]
        else:
            tasks = [_named_peak(context, first, significant, loci) for loci in named]
        with engine.runtime.stage("Judging the genes") as stage:
            loci: list[Locus] = []
            for peak, others in tasks:
                stage.report(len(loci) / len(tasks))
                loci.append(examine(context, peak, others.tolist()))
    counts: dict[str, object] = {
        "cases": int(context.trait.sum()) if context.binary else None,
        "trait_shuffles": shuffles,
        "lod_threshold": passing_level(first.maxima),
        "highest_lod": float(first.lods.max()),
        "inflation": _inflation(context),
        "unit": positions.unit_of(prepared.cohort.study.markers),
        "reach": placement.reach if placement.places_any else None,
        "unplaced_genes": int(np.isnan(placement.starts).sum()),
    }
    return Mapped(_tables(context, loci), counts, context, [peak.lead for peak, _ in tasks])


def _named_peak(
    context: Context, scan: Scan, significant: list[Peak], loci: Indices
) -> tuple[Peak, Indices]:
    """Also the significant leads that are other loci."""
    lead = context.genome.best_of(loci, scan.lods[loci])
    lod = max([scan.lods[lead], *(peak.lod for peak in significant if peak.lead == lead)])
    leads = np.array([peak.lead for peak in significant], dtype=np.intp)
    if len(leads):
        leads = leads[context.genome.linkage(context.model, lead, leads) < LINKED]
    return Peak(lead, scan.p_fwer(lod), lod), leads


def _tables(context: Context, loci: list[Locus]) -> dict[str, pd.DataFrame]:
    genome, placement, prepared = context.genome, context.placement, context.genome.prepared
    genes = [
        locus.genes.assign(
            gene=prepared.genes[locus.genes.index],
            map_start=placement.starts[locus.genes.index],
            map_end=placement.ends[locus.genes.index],
        )
        for locus in loci
    ]
    order = np.lexsort((prepared.snp_rows, genome.positions, genome.chromosomes.codes))
    shown = order[thinned(context.lods[order], PROFILE_POINTS)]
    profile = {
        "snp": prepared.snps[shown],
        "chromosome": genome.chromosomes[shown],
        "position": genome.positions[shown],
        "lod": context.lods[shown],
    }
    parts = {
        "loci": [pd.DataFrame([locus.row]) for locus in loci],
        "mediators": genes,
        "credible_sets": [locus.credible_set for locus in loci],
        "curves": [locus.curves for locus in loci],
        "founder_effects": [locus.founders for locus in loci],
        "profile": [pd.DataFrame(profile)],
        "quantiles": [_quantiles(context)],
    }
    return _labelled(prepared, {name: stacked(_LAYOUT[name], own) for name, own in parts.items()})


def _p_values(context: Context, lods: Floats) -> tuple[Floats, int]:
    """By the F test; and the degrees of freedom of a locus."""
    from scipy.special import betainc

    cohort = context.genome.prepared.cohort
    terms, left = max(cohort.study.loci.width - 1, 1), 10 ** (-2 * lods / len(cohort.rows))
    return betainc(max(cohort.design.freedom - terms, 1) / 2, terms / 2, left), terms


def _inflation(context: Context) -> float:
    from scipy.special import chdtri

    median, terms = _p_values(context, np.asarray(np.median(context.lods)))
    return round(float(chdtri(terms, max(float(median), 1e-300)) / chdtri(terms, 0.5)), 6)


def _quantiles(context: Context) -> pd.DataFrame:
    """As -log10 p, evenly on that scale."""
    ranks = np.unique(np.geomspace(1, len(context.lods), QUANTILES).round().astype(int))
    chances = _p_values(context, np.sort(context.lods)[-ranks])[0]
    columns = {"expected": (ranks - 0.5) / len(context.lods), "observed": chances}
    return -np.log10(pd.DataFrame(columns).clip(lower=1e-300))


def stacked(layout: dict[str, type], parts: list[pd.DataFrame], key: str = "locus") -> pd.DataFrame:
    """With these columns. `key`, if it is one of them, numbers the parts."""
    numbered = [part.assign(**{key: number}) for number, part in enumerate(parts, 1) if len(part)]
    table = pd.concat(numbered, ignore_index=True) if numbered else pd.DataFrame()
    return table.reindex(columns=list(layout)).astype(layout)


def _labelled(prepared: Prepared, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    loci, mediators = tables["loci"], tables["mediators"]
    return tables | {
        "loci": loci.assign(**labels.snp_labels(prepared.cohort, list(loci["snp"]))),
        "mediators": labels.with_gene_labels(prepared.cohort, mediators),
    }
