"""What the model says of a locus's genes and of their features, as columns of tables."""

import numpy as np

from causeqtl.base.arrays import Columns, Floats, among, distinct
from causeqtl.cohort.genome import Genome
from causeqtl.cohort.placement import STRONG_LOD
from causeqtl.data.columns import joined, length, rows_of
from causeqtl.mapping.conditioning import contenders, feature_lods
from causeqtl.mapping.intervals import Location
from causeqtl.mapping.judging import JudgedLocus
from causeqtl.mapping.locus import Peak
from causeqtl.mapping.pool import GenePool
from causeqtl.mediation.expression import INNOCENT
from causeqtl.mediation.priors import CALL
from causeqtl.stats.effects import GENE_COLUMNS

DISTANT_GENES = 10  # of each layer
# A gene without an eQTL of its own is said to respond to the trait from this LOD, and from this
# correlation with the trait, in standard errors.
RESPONDING_LOD = 1
RESPONDING_Z = 3
POSSIBLE = "possible mediator"
NO_EQTL = INNOCENT[0]
_SHARES = slice(GENE_COLUMNS.index("share"), GENE_COLUMNS.index("share_high") + 1)
_OF_EQTL = slice(GENE_COLUMNS.index("eqtl_effect"), None)


def place_columns(genome: Genome, peak: Peak, location: Location) -> dict[str, object]:
    """Gives what the row of a locus says of its place."""
    start, end = location.span
    return {
        "snp": genome.id_array[peak.lead],
        "position": genome.map.positions[peak.lead],
        "p_fwer": peak.p_fwer,
        "start": start,
        "end": end,
        "variants": len(location.credible),
    }


def credible_table(genome: Genome, location: Location) -> Columns:
    return {
        "snp": genome.id_array[location.credible],
        "position": genome.map.positions[location.credible],
        "probability": location.probabilities,
    }


def gene_table(pool: GenePool, judged: JudgedLocus) -> Columns:
    """Lists every candidate, the likeliest first. `owner` numbers the genes of the pool."""
    rivals = judged.rivals
    judgement = judged.judgement
    genes = rivals.genes
    # A gene that no layer measures is at 0 in all, and gets the empty name that comes first.
    layer_names = np.array(["", *rivals.layer_names], object)
    p_by_layer = np.zeros((len(genes), len(layer_names)))
    cells = (rivals.candidates.feature_genes, rivals.feature_layers + 1)
    np.add.at(p_by_layer, cells, judgement.p_nearest)
    measured = rivals.candidates.feature_counts > 0
    has_expression = bool(pool.layers or rivals.layer_names)
    columns = {
        "owner": genes,
        "gene": pool.ids[genes],
        "labelled_by": pool.labelled_by[genes],
        "p_causal": judgement.p_causal,
        "p_expression": judgement.p_expression if has_expression else np.full(len(genes), np.nan),
        "shortlisted": judgement.shortlisted,
        "measured": measured,
        "layer": layer_names[p_by_layer.argmax(axis=1)],
        "p_layer": np.where(measured, p_by_layer.max(axis=1), np.nan),
        "p_shared": np.where(measured, judgement.p_shared, np.nan),
        "shared_signals": judgement.shared_signals,
        "map_start": pool.placement.starts[genes],
        "map_end": pool.placement.ends[genes],
    }
    return rows_of(columns, np.argsort(-judgement.p_causal.round(12), kind="stable"))


def best_of(genes: Columns) -> dict[str, object]:
    """Gives what the row of a locus says of its genes. Without expression, `p_none` is NaN."""
    return {
        "best_gene": next(iter(genes["gene"]), ""),
        "p_best": next(iter(genes["p_causal"]), np.nan),
        "shortlist": genes["shortlisted"].sum(),
        "candidates": genes["measured"].sum(),
        "unplaced": np.isnan(genes["map_start"]).sum(),
        "p_none": np.maximum(1 - genes["p_expression"].sum(), 0),
    }


def crowd_columns(judged: JudgedLocus) -> dict[str, object]:
    """Gives what the row of a locus says of its other targets."""
    p_same_cause = judged.p_same_cause if judged.targets else np.nan
    return {"targets": judged.targets, "p_same_cause": p_same_cause}


def mediator_table(genome: Genome, pool: GenePool, judged: JudgedLocus) -> Columns:
    """Lists the candidates' features, and then the distant ones that most lower the trait's LOD.

    `row` numbers the features of a layer, and `source` the layers. `feature` numbers those of
    the candidates. `owner` is the gene in the pool, and `variant` the one that best fits the
    feature.
    """
    verdicts = verdicts_of(judged)
    numbers = range(len(judged.rivals.layers))
    table = joined([_layer_rows(pool, judged, verdicts, number) for number in numbers])
    table["snp"] = genome.id_array[table["variant"]]
    return by_probability(table)


def by_probability(table: Columns) -> Columns:
    """Orders the rows of a table `mediators`, the likeliest first."""
    order = np.lexsort((table["lod_conditional"], -table["p_nearest"], -table["probability"]))
    return rows_of(table, order)


def _layer_rows(pool: GenePool, judged: JudgedLocus, verdicts: np.ndarray, number: int) -> Columns:
    lead = judged.locus.lead
    judgement = judged.judgement
    layer = judged.rivals.layers[number]
    features = judged.rivals.features_in(number)
    local_rows = judged.rivals.feature_rows[features]
    local_count = len(local_rows)

    is_distant = layer.usable.copy()
    is_distant[local_rows] = False
    tried_rows = np.concatenate([local_rows, contenders(layer, lead, is_distant)])
    lods, _, conditional_lods = feature_lods(layer, lead, tried_rows)
    lowest_distant = np.argsort(conditional_lods[local_count:], kind="stable")[:DISTANT_GENES]
    kept = np.concatenate([np.arange(local_count), local_count + lowest_distant])
    rows = tried_rows[kept]
    genes = layer.features.genes[rows]

    verdicts = verdicts[features]
    responds = np.abs(judgement.expression.z_scores[features]) >= RESPONDING_Z
    responds &= lods[:local_count] >= RESPONDING_LOD
    verdicts[responds & (verdicts == NO_EQTL)] = "responds to the trait"
    # The model also counts a gene as having no eQTL of its own if the locus changes it from afar.
    is_changed = lods[:local_count] >= STRONG_LOD
    verdicts[is_changed & (verdicts == NO_EQTL)] = "target of the locus"

    def padded(of_local: np.ndarray, of_distant: object) -> np.ndarray:
        column = np.empty(len(rows), of_local.dtype)
        column[:local_count] = of_local
        column[local_count:] = of_distant
        return column

    return {
        "row": rows,
        "source": np.full(len(rows), number),
        "feature": padded(features, -1),
        "owner": genes,
        "variant": padded(judged.locus.variants[judgement.expression.variants[features]], lead),
        "gene": layer.features.ids[rows],
        "layer": np.full(len(rows), layer.features.name, object),
        "parent_gene": pool.ids[genes],
        "local": kept < local_count,
        "probability": padded(judgement.p_mediates[features], np.nan),
        "p_nearest": padded(judgement.p_nearest[features], np.nan),
        "verdict": padded(verdicts, "distant"),
        "lod_eqtl": lods[kept],
        "lod_conditional": conditional_lods[kept],
        "map_start": pool.placement.starts[genes],
        "map_end": pool.placement.ends[genes],
    }


def verdicts_of(judged: JudgedLocus) -> np.ndarray:
    """Names the likeliest explanation of each feature's expression."""
    p_mediates = judged.judgement.p_mediates
    p_innocent = judged.judgement.expression.innocence * (1 - p_mediates[:, np.newaxis])
    likeliest = np.column_stack([p_mediates, p_innocent]).argmax(axis=1)
    verdicts = np.array([POSSIBLE, *INNOCENT], dtype=object)[likeliest]
    # A link of a chain that is measured poorly, or lies far from the trait, is no bystander.
    genes = judged.rivals.candidates.feature_genes
    is_of_a_mediator = among(genes, np.sort(genes[verdicts == POSSIBLE]))
    verdicts[is_of_a_mediator & (verdicts != POSSIBLE) & (verdicts != NO_EQTL)] = "same gene"
    verdicts[p_mediates > CALL] = "mediator"
    return np.asarray(verdicts)


def gene_effects(judged: JudgedLocus, mediators: Columns, trait: Floats | None) -> Columns:
    """Gives GENE_COLUMNS for the rows of `mediators`, with effects on a trait as it was given.

    Only the effect of a feature's eQTL needs no samples that have the trait.
    """
    effects = np.full((length(mediators), len(GENE_COLUMNS)), np.nan)
    for number, layer in enumerate(judged.rivals.layers):
        rows = np.flatnonzero(mediators["source"] == number)
        if not len(rows):
            continue
        variants, variant_of_row = distinct(mediators["variant"][rows])
        expression = layer.features.as_given(mediators["row"][rows])
        if layer.overlap is not None and trait is not None:
            side = layer.overlap.side
            effects[rows] = side.estimator.through_genes(
                side.genome.matrices(variants)[variant_of_row],
                expression.take(layer.overlap.in_layer, axis=1),
                trait[layer.overlap.in_trait],
            )
        # An eQTL's effect is that of a dosage alone, on all of the layer's samples.
        side = layer.whole.additive
        has_that_effect = layer.all_have_the_trait and not layer.whole.genome.terms
        if side.genome.coding.width == 1 and not has_that_effect:
            genotypes = side.genome.matrices(variants)[variant_of_row]
            no_trait = np.zeros(expression.shape[1])
            without_trait = side.estimator.through_genes(genotypes, expression, no_trait)
            effects[rows, _OF_EQTL] = without_trait[:, _OF_EQTL]
    effects[:, _SHARES] = effects[:, _SHARES].clip(0, 1)  # a ratio of estimates can be any number
    return dict(zip(GENE_COLUMNS, effects.T, strict=True))


def nearest_features(genes: Columns, mediators: Columns) -> Columns:
    """Gives for each measured one of the genes, in their order, the row of its nearest feature."""
    local_rows = np.flatnonzero(mediators["local"])
    owners, first_rows = np.unique(mediators["owner"][local_rows], return_index=True)
    measured_genes = genes["owner"][genes["measured"]]
    return rows_of(mediators, local_rows[first_rows[owners.searchsorted(measured_genes)]])
