"""What a figure of a locus needs beyond its curves: LD with the lead, and the genes around it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.cohort.panel import evenly
from causeqtl.data.loci import blocks
from causeqtl.data.positions import Spans, unit_of
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.results.layouts import frame, layout, without_rows
from causeqtl.stats.adjustment import mean_filled
from causeqtl.study import Study

Tables = Mapping[str, pd.DataFrame]
MOST_SAMPLES = 2000  # for LD; the standard error of r² is then under 0.02
GENE_TRACK = layout("gene:text symbol:text chromosome:text start end strand:text exons:text")
_KEYS = ["trait", "locus", "hotspot"]  # the columns that can tell the loci of a table apart


def region_tables(
    study: Study, loci: pd.DataFrame, curves: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Gives the table `gene_track`, and `curves` with each marker's r² with its locus's lead."""
    locus_rows, of_trait = _trait_curves(loci, curves)
    leads = loci["snp"].to_numpy()[locus_rows]
    r2 = np.full(len(curves), np.nan)
    r2[of_trait] = _linkage(study, leads, curves["snp"].to_numpy()[of_trait])
    track = _annotated_genes(study, _surroundings(loci, curves))
    return {"curves": curves.assign(r2=r2), "gene_track": track}


def track_of(track: pd.DataFrame, loci: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    """Keeps those genes of a table `gene_track` that lie around these loci."""
    genes = Spans(*(track[name].to_numpy() for name in ("chromosome", "start", "end")))
    return track[_overlapping(genes, _surroundings(loci, curves))]


def _trait_curves(loci: pd.DataFrame, curves: pd.DataFrame) -> tuple[Indices, Indices]:
    """Finds the points of the traits' curves. Gives each one's row in `loci`, and in `curves`."""
    rows = np.flatnonzero(curves["gene"].to_numpy() == "")
    keys = [key for key in _KEYS if key in curves]
    numbered = loci[keys].assign(row=np.arange(len(loci)))
    return curves.iloc[rows][keys].merge(numbered, "left")["row"].to_numpy(np.intp), rows


def _linkage(study: Study, leads: np.ndarray, snps: np.ndarray) -> Floats:
    """Gives the r² of pairs of markers in the study's genotypes, or NaN where it has no meaning.

    That is without genotypes, among founders, and for a point between markers, which has no name.
    """
    r2 = np.full(len(snps), np.nan)
    is_marker = snps != ""
    if not study.has_genotypes or study.loci.coding.by_founder or not is_marker.any():
        return r2
    codes, names = pd.factorize(np.r_[leads[is_marker], snps[is_marker]])
    # Narrowing first spares a hash table of what may be millions of markers.
    named_rows = np.flatnonzero(study.snps.isin(names))
    lead_rows, snp_rows = np.split(named_rows[study.snps[named_rows].get_indexer(names)][codes], 2)
    # Many loci of a study have the same lead.
    pairs, pair_numbers = np.unique(lead_rows * len(study.snps) + snp_rows, return_inverse=True)

    samples = evenly(np.arange(len(study.samples)), MOST_SAMPLES)
    correlations = np.empty(len(pairs))
    for block in blocks(len(pairs), len(samples)):
        correlations[block] = _correlations(
            study, *np.divmod(pairs[block], len(study.snps)), samples
        )
    # The first rounding keeps the last bit from deciding the second.
    r2[is_marker] = (correlations**2).round(9).round(4)[pair_numbers]
    return r2


def _correlations(study: Study, leads: Indices, snps: Indices, samples: Indices) -> Floats:
    """Correlates pairs of the study's SNPs, among which there are few distinct leads."""
    rows, members = np.unique(np.r_[leads, snps], return_inverse=True)
    lead_members, snp_members = np.split(members, 2)
    distinct_leads, lead_numbers = np.unique(lead_members, return_inverse=True)
    dosages = mean_filled(study.loci.dosages(rows, samples))
    dosages -= dosages.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ms,ms->m", dosages, dosages))
    with one_blas_thread():
        products = (dosages @ dosages[distinct_leads].T)[snp_members, lead_numbers]
    return np.asarray(products / np.maximum(lengths[snp_members] * lengths[lead_members], 1e-12))


def _surroundings(loci: pd.DataFrame, curves: pd.DataFrame) -> Spans:
    """Gives the stretch that each locus's curve and interval cover, with half of that each side."""
    locus_rows, of_trait = _trait_curves(loci, curves)
    positions = curves["position"].to_numpy()[of_trait]
    starts = loci["start"].to_numpy(float, copy=True)
    ends = loci["end"].to_numpy(float, copy=True)
    np.fmin.at(starts, locus_rows, positions)
    np.fmax.at(ends, locus_rows, positions)
    margins = (ends - starts) / 2
    return Spans(loci["chromosome"].to_numpy(object), starts - margins, ends + margins)


def _overlapping(genes: Spans, stretches: Spans) -> Mask:
    """Marks the genes that overlap any of the stretches."""
    overlaps = np.zeros(len(genes.starts), bool)
    for chromosome in set(stretches.chromosomes[stretches.placed]):
        on_it = np.flatnonzero(stretches.on(chromosome))
        by_start = on_it[stretches.starts[on_it].argsort()]
        furthest_ends = np.r_[-np.inf, np.maximum.accumulate(stretches.ends[by_start])]
        here = genes.on(chromosome)
        begun = stretches.starts[by_start].searchsorted(genes.ends[here], "right")
        overlaps[here] = furthest_ends[begun] >= genes.starts[here]
    return overlaps


def _annotated_genes(study: Study, stretches: Spans) -> pd.DataFrame:
    """Lists the genes in these stretches, if the annotation is in the markers' unit."""
    unit = unit_of(study.annotation)
    if unit is None or unit != unit_of(study.markers):
        return frame(without_rows(GENE_TRACK))
    spans = Spans.of(study.annotation)
    rows = _overlapping(spans, stretches)
    features = study.annotation[rows].reindex(columns=list(GENE_TRACK)).astype(object)
    features = features.assign(
        gene=study.parent_genes[rows], start=spans.starts[rows], end=spans.ends[rows]
    )
    rules = dict.fromkeys(list(GENE_TRACK)[1:], "first") | {"start": "min", "end": "max"}
    genes = features.groupby("gene", as_index=False).agg(rules).astype(GENE_TRACK)
    return genes.sort_values(["chromosome", "start", "gene"], ignore_index=True)
