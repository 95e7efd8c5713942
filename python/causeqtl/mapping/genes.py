"""What the model says of a locus's genes and of their features, as columns of tables."""

import numpy as np

from causeqtl.base.arrays import Columns, Floats, Indices, Mask, lowest
from causeqtl.data.columns import joined, rows_of
from causeqtl.data.loci import blocks
from causeqtl.mapping.fine_mapping import FineMapping
from causeqtl.mapping.pool import GenePool, adjusted
from causeqtl.mapping.scanned import ScannedTrait
from causeqtl.mapping.sides import LayerSides
from causeqtl.mediation.model import INNOCENT
from causeqtl.mediation.priors import CALL
from causeqtl.stats.design import row_products
from causeqtl.stats.scan import Scan, lod

DISTANT_GENES = 10  # of each layer
CONTENDERS = 100  # for those, by a rough drop in LOD
# A gene without an eQTL of its own is said to respond from this LOD, and this z in standard errors.
RESPONDING_LOD, RESPONDING_Z = 1, 3
POSSIBLE = "possible mediator"
# Of a larger layer, a plot of drops in LOD has the lowest, and so many spread evenly over the rest.
LOWEST_DROPS, OTHER_DROPS = 500, 2000


def gene_table(pool: GenePool, found: FineMapping) -> Columns:
    """Lists every candidate, the likeliest first. `owner` numbers the genes of the pool."""
    genes, judgement = found.rivals.genes, found.judgement
    by_layer = np.zeros((len(genes), len(found.layers)))
    np.add.at(
        by_layer, (found.rivals.candidates.owners, found.rivals.features[0]), judgement.p_nearest
    )
    names = np.array([layer.features.name for layer in found.layers], object)
    measured = np.bincount(found.rivals.candidates.owners, minlength=len(genes)) > 0
    columns = {
        "owner": genes,
        "gene": pool.ids[genes],
        "labelled_by": pool.labelled_by[genes],
        "p_causal": judgement.p_causal,
        "p_expression": judgement.p_expression,
        "shortlisted": judgement.shortlisted,
        "measured": measured,
        "layer": np.where(measured, names[by_layer.argmax(axis=1)], ""),
        "p_layer": np.where(measured, by_layer.max(axis=1), np.nan),
        "map_start": pool.placement.starts[genes],
        "map_end": pool.placement.ends[genes],
    }
    if judgement.p_shared is not None and judgement.shared_signals is not None:
        columns |= {"p_shared": judgement.p_shared, "shared_signals": judgement.shared_signals}
    return rows_of(columns, np.argsort(-judgement.p_causal.round(12), kind="stable"))


def best_of(genes: Columns) -> dict[str, object]:
    """Gives what the row of a locus says of its table of genes."""
    return {
        "best_gene": next(iter(genes["gene"]), ""),
        "p_best": next(iter(genes["p_causal"]), np.nan),
        "shortlist": genes["shortlisted"].sum(),
        "candidates": genes["measured"].sum(),
        "unplaced": np.isnan(genes["map_start"]).sum(),
        "p_none": max(1 - genes["p_expression"].sum(), 0),
    }


def mediator_table(scanned: ScannedTrait, found: FineMapping) -> Columns:
    """Lists the candidates' features, and then the distant ones that most lower the trait's LOD.

    `row` numbers the features of a layer, and `source` the layers. `owner` is the gene in the pool,
    and `variant` the one that best fits the feature.
    """
    parts = [_of_layer(scanned, found, number) for number in range(len(found.layers))]
    table = joined(parts)
    return rows_of(
        table, np.lexsort((table["lod_conditional"], -table["p_nearest"], -table["probability"]))
    )


def _of_layer(scanned: ScannedTrait, found: FineMapping, number: int) -> Columns:
    pool, judgement, layer = scanned.pool, found.judgement, found.layers[number]
    own, trait = found.rivals.features[0] == number, scanned.model.values
    local, others = found.rivals.features[1, own], layer.usable.copy()
    others[local] = False
    rows = np.r_[local, _contenders(layer, trait, found.lead, others)]
    lods, conditional = _lods(layer, trait, found.lead, rows)
    distant = len(local) + np.argsort(conditional[len(local) :], kind="stable")[:DISTANT_GENES]
    kept = np.r_[: len(local), distant]

    def padded(values: np.ndarray, rest: object) -> np.ndarray:
        return np.concatenate([values, np.full(len(distant), rest, values.dtype)])

    verdicts, genes = _verdicts(found)[own], layer.features.genes[rows[kept]]
    responds = np.abs(judgement.correlations[own]) >= RESPONDING_Z
    responds &= lods[: len(local)] >= RESPONDING_LOD
    verdicts[responds & (verdicts == "no eQTL")] = "responds to the trait"
    return {
        "row": rows[kept],
        "source": np.full(len(kept), number),
        "owner": genes,
        "variant": padded(found.variants[judgement.variants[own]], found.lead),
        "gene": layer.features.ids[rows[kept]],
        "layer": np.full(len(kept), layer.features.name, object),
        "parent_gene": pool.ids[genes],
        "local": kept < len(local),
        "probability": padded(judgement.p_mediates[own], np.nan),
        "p_nearest": padded(judgement.p_nearest[own], np.nan),
        "verdict": padded(verdicts, "distant"),
        "lod_eqtl": lods[kept],
        "lod_conditional": conditional[kept],
        "map_start": pool.placement.starts[genes],
        "map_end": pool.placement.ends[genes],
    }


def drop_table(scanned: ScannedTrait, found: FineMapping) -> Columns:
    """Lists the trait's LOD with no feature held fixed, as the empty gene, and then with each."""
    parts, trait = [], scanned.model.values
    for number, layer in enumerate(found.layers):
        if (side := layer.shared) and len(rows := np.flatnonzero(layer.usable)):
            pieces = blocks(len(rows), len(trait))
            lods = np.concatenate([_lods(layer, trait, found.lead, rows[own])[1] for own in pieces])
            order, ranks = np.argsort(lods.round(9), kind="stable"), np.arange(len(rows))
            is_kept = (ranks < LOWEST_DROPS) | (ranks % -(-len(rows) // OTHER_DROPS) == 0)
            local = found.rivals.features[1, found.rivals.features[0] == number]
            order = order[is_kept | np.isin(rows[order], local)]
            unit = side.adjustment.unit(trait[np.newaxis, layer.in_trait])
            own = {
                "gene": np.array(["", *layer.features.ids[rows[order]]], object),
                "lod": np.r_[Scan(unit).lods(side.bases([found.lead]))[0], lods[order]],
            }
            parts.append(own | {"layer": np.full(len(order) + 1, layer.features.name, object)})
    return joined(parts) if parts else {}


def _verdicts(found: FineMapping) -> np.ndarray:
    mediates = found.judgement.p_mediates
    shares = np.c_[mediates, found.judgement.innocence * (1 - mediates[:, np.newaxis])]
    verdicts = np.array([POSSIBLE, *INNOCENT], dtype=object)[shares.argmax(axis=1)]
    # A link of a chain that is measured poorly, or lies far from the trait, is no bystander.
    of_a_mediator = np.isin(
        found.rivals.candidates.owners, found.rivals.candidates.owners[verdicts == POSSIBLE]
    )
    verdicts[of_a_mediator & (verdicts != POSSIBLE) & (verdicts != "no eQTL")] = "same gene"
    verdicts[mediates > CALL] = "mediator"
    return np.asarray(verdicts)


def _contenders(layer: LayerSides, trait: Floats, lead: int, among: Mask) -> Indices:
    """Lists the features that may most lower the trait's LOD, without adjusting all of them."""
    if (side := layer.shared) is None:
        return np.empty(0, np.intp)
    genes, rows = layer.features.profiles.scanned, np.flatnonzero(among)
    both = np.vstack([side.adjustment.unit(trait[np.newaxis, layer.in_trait]), *side.bases([lead])])
    padded = np.zeros((len(both), genes.shape[1]))
    padded[:, layer.in_layer] = side.adjustment.on_samples(both) * np.sqrt(
        genes.shape[1] / both.shape[1]
    )
    left = _left_to_the_locus(row_products(padded, genes).T, both[1:] @ both[0])
    return np.sort(rows[lowest(left[rows], CONTENDERS)])


def _lods(layer: LayerSides, trait: Floats, lead: int, rows: Indices) -> tuple[Floats, Floats]:
    """Gives these features' LODs at a lead, and the trait's with each of them held fixed.

    They are those of the scan's transform. The second is on the samples that have both.
    """
    prepared = layer.features.prepared
    residuals = prepared.cohort.residuals(prepared.genes.values[rows])
    genes = adjusted(residuals, layer.own.adjustment)
    lods = Scan(genes).lods(layer.own.bases([lead]))[0]
    if (side := layer.shared) is None:
        return lods, np.full(len(lods), np.nan)
    if side is not layer.own:
        genes = adjusted(residuals[:, layer.in_layer], side.adjustment)
    both = np.vstack([side.adjustment.unit(trait[np.newaxis, layer.in_trait]), *side.bases([lead])])
    return lods, lod(_left_to_the_locus(genes @ both.T, both[1:] @ both[0]), both.shape[1])


def _left_to_the_locus(correlations: Floats, of_trait: Floats) -> Floats:
    """Gives the share of a trait that a locus explains beyond each gene.

    The genes' `correlations` are with the trait, and then with each column of the locus.
    """
    shared, of_genes = correlations[:, 0], correlations[:, 1:]
    beyond = (shared - of_genes @ of_trait) ** 2 / np.maximum(1 - (of_genes**2).sum(axis=1), 1e-12)
    left = np.maximum(of_trait @ of_trait + beyond - shared**2, 0)
    return np.asarray(left / np.maximum(1 - shared**2, 1e-12))


def nearest_features(genes: Columns, mediators: Columns) -> Columns:
    """Gives for each measured one of the genes, in their order, the row of its nearest feature."""
    local = np.flatnonzero(mediators["local"])
    owners, firsts = np.unique(mediators["owner"][local], return_index=True)
    return rows_of(mediators, local[firsts[owners.searchsorted(genes["owner"][genes["measured"]])]])
