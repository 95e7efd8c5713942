"""One locus, judged: what the model says of its genes, with their effects, as tables."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.cohort.preparation import Prepared
from causeqtl.mediation.candidates import Context, Surroundings, surroundings
from causeqtl.mediation.model import EXPLANATIONS, Region, judge
from causeqtl.stats.effects import GENE_COLUMNS, Estimator
from causeqtl.stats.peaks import Genome, Peak
from causeqtl.stats.scan import lod

CALL = 0.8  # a gene is called the mediator above this probability
DISTANT_GENES = 10
CURVES, CURVE_POINTS = 3, 400


@dataclass(frozen=True)
class Locus:
    row: dict[str, object]
    credible_set: pd.DataFrame
    genes: pd.DataFrame
    curves: pd.DataFrame
    founders: pd.DataFrame


def examine(context: Context, peak: Peak, others: list[int]) -> Locus:
    """With the `others`, the leads of further loci, held fixed."""
    genome, prepared = context.genome, context.genome.prepared
    lead, *held = prepared.matrices(np.array([peak.lead, *others]))
    fixed = np.reshape(held, (-1, *lead.shape))
    plain = context.model.adjustment(prepared.left_out(peak.lead))
    around = surroundings(context, peak.lead, plain.holding(fixed))
    judgement = judge(around.region, around.candidates)
    estimator = Estimator(prepared.cohort, plain, fixed, context.trait, context.binary)
    scale = estimator.per_linear_unit(lead)

    table = gene_table(around, judgement.explanations, peak.lead)
    shared = np.full(len(table), peak.lead)
    shared[: len(around.candidates.rows)] = around.variants[judgement.shared_variants]
    expression = prepared.cohort.study.expression_values
    effects = [
        estimator.of_gene(matrix, expression[row, prepared.cohort.rows], scale)
        for matrix, row in zip(
            prepared.matrices(shared), prepared.gene_rows[table.index], strict=True
        )
    ]
    table = table.join(pd.DataFrame(effects, table.index, GENE_COLUMNS)).assign(
        snp=prepared.snps[shared]
    )
    table = table.sort_values(
        ["local", "probability", "lod_conditional"], ascending=[False, False, True]
    )

    places = pd.Series(genome.positions[around.credible])
    row = {
        "snp": prepared.snps[peak.lead],
        "start": places.min(),
        "end": places.max(),
        "variants": len(places),
        "lod": context.lods[peak.lead],
        "p_fwer": peak.p_fwer,
        **estimator.of_locus(lead),
        "candidates": len(around.candidates.rows),
        "p_none": judgement.p_none,
    }
    # A binary trait's own LOD is the logistic one, which the scan's only approximates.
    row["lod_tested"] = row["lod"] if np.isclose(peak.lod, context.lods[peak.lead]) else peak.lod
    members = {
        "snp": prepared.snps[around.credible],
        "position": places,
        "probability": around.chances,
    }
    best = table.index[table["local"]][:CURVES].to_numpy()
    return Locus(
        row,
        pd.DataFrame(members),
        table,
        _curves(genome, around.variants, around.region, best),
        _founder_effects(prepared, estimator, lead, best),
    )


def gene_table(around: Surroundings, explanations: Floats, lead: int) -> pd.DataFrame:
    """By gene row: the candidates, and then the distant genes that most lower the trait's LOD."""
    region, candidates = around.region, around.candidates
    samples, basis = len(region.trait), region.variants[np.searchsorted(around.variants, lead)]
    of_genes, of_trait, shared = (
        region.genes @ basis.T,
        basis @ region.trait,
        region.genes @ region.trait,
    )
    eqtl = (of_genes**2).sum(axis=1)
    with_both = of_trait @ of_trait + (shared - of_genes @ of_trait) ** 2 / np.maximum(
        1 - eqtl, 1e-12
    )
    conditional = lod(
        np.maximum(with_both - shared**2, 0) / np.maximum(1 - shared**2, 1e-12), samples
    )
    distant = np.setdiff1d(np.arange(len(eqtl)), candidates.rows)
    distant = distant[np.argsort(conditional[distant], kind="stable")[:DISTANT_GENES]]

    verdicts = np.array(EXPLANATIONS, dtype=object)[explanations.argmax(axis=1)]
    verdicts[(verdicts == "mediator") & (explanations[:, 0] <= CALL)] = "possible mediator"
    rows = np.r_[candidates.rows, distant]
    columns = {
        "local": np.arange(len(rows)) < len(candidates.rows),
        "probability": np.r_[explanations[:, 0], np.full(len(distant), np.nan)],
        "verdict": [*verdicts, *["distant"] * len(distant)],
        "lod_eqtl": lod(eqtl[rows], samples),
        "lod_conditional": conditional[rows],
    }
    return pd.DataFrame(columns, rows)


def _founder_effects(
    prepared: Prepared, estimator: Estimator, lead: Floats, genes: Indices
) -> pd.DataFrame:
    """On the trait (whose gene is empty) and on some genes."""
    study, parts = prepared.cohort.study, []
    expression = prepared.cohort.expression(prepared.gene_rows[genes])
    for name, values in zip(["", *prepared.genes[genes]], [None, *expression], strict=True):
        if study.loci.founders:
            effects, errors = estimator.of_columns(lead, values)
            columns = {"founder": study.loci.founders, "effect": effects, "standard_error": errors}
            parts.append(pd.DataFrame(columns).assign(gene=name))
    return pd.concat(parts) if parts else pd.DataFrame()


def _curves(genome: Genome, variants: Indices, region: Region, genes: Indices) -> pd.DataFrame:
    """The LOD of the trait (whose gene is empty) and of some genes, across the region."""
    prepared = genome.prepared
    order = np.lexsort((prepared.snp_rows[variants], genome.positions[variants]))
    rows = np.vstack([region.trait, region.genes[genes]])
    lods = lod(((region.variants @ rows.T) ** 2).sum(axis=1).T, len(region.trait))[:, order]
    kept = np.unique([thinned(curve, CURVE_POINTS // len(rows)) for curve in lods])
    shown = variants[order][kept]
    columns = {
        "gene": np.repeat(["", *prepared.genes[genes]], len(kept)),
        "snp": np.tile(prepared.snps[shown], len(rows)),
        "position": np.tile(genome.positions[shown], len(rows)),
        "lod": lods[:, kept].ravel(),
    }
    return pd.DataFrame(columns)


def thinned(lods: Floats, most: int) -> Indices:
    """The highest of each of `most` equal runs."""
    if len(lods) <= most:
        return np.arange(len(lods))
    edges = np.arange(most + 1) * len(lods) // most
    return np.array([start + lods[start:end].argmax() for start, end in pairwise(edges)])
