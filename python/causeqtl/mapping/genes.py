"""What the model says of a locus's genes and of their features, as tables."""

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices
from causeqtl.mapping.fine_mapping import FineMapping, ScannedTrait
from causeqtl.mapping.pool import GenePool, adjusted
from causeqtl.mapping.sides import LayerSides
from causeqtl.mediation.model import INNOCENT
from causeqtl.mediation.priors import CALL
from causeqtl.stats.scan import Scan, lod

DISTANT_GENES = 10  # of each layer
# A gene without an eQTL of its own is said to respond from this LOD, and this z in standard errors.
RESPONDING_LOD, RESPONDING_Z = 1, 3
POSSIBLE = "possible mediator"


def gene_table(pool: GenePool, found: FineMapping) -> pd.DataFrame:
    """Lists every candidate, the likeliest first. The index numbers the genes of the pool."""
    genes, judgement = found.genes, found.judgement
    by_layer = np.zeros((len(genes), len(pool.layers)))
    np.add.at(by_layer, (found.owners, found.feature_layers), judgement.p_nearest)
    names = np.array([layer.prepared.cohort.study.layer.name for layer in pool.layers], object)
    columns = {
        "gene": pool.ids[genes],
        "labelled_by": pool.labelled_by[genes],
        "p_causal": judgement.p_causal,
        "p_expression": judgement.p_expression,
        "shortlisted": judgement.shortlisted,
        "measured": pool.measured[genes],
        "layer": np.where(pool.measured[genes], names[by_layer.argmax(axis=1)], ""),
        "p_layer": np.where(pool.measured[genes], by_layer.max(axis=1), np.nan),
        "map_start": pool.placement.starts[genes],
        "map_end": pool.placement.ends[genes],
    }
    return pd.DataFrame(columns, genes).iloc[
        np.argsort(-judgement.p_causal.round(12), kind="stable")
    ]


def best_of(genes: pd.DataFrame) -> dict[str, object]:
    """Gives what the row of a locus says of its table of genes."""
    return {
        "best_gene": next(iter(genes["gene"]), ""),
        "p_best": genes["p_causal"].max(),
        "shortlist": genes["shortlisted"].sum(),
        "candidates": genes["measured"].sum(),
        "unplaced": genes["map_start"].isna().sum(),
        "p_none": max(1 - genes["p_expression"].sum(), 0),
    }


def mediator_table(scanned: ScannedTrait, found: FineMapping) -> pd.DataFrame:
    """Lists the candidates' features, and then the distant ones that most lower the trait's LOD.

    The index numbers the features of a layer, and `source` the layers. `owner` is the gene in the
    pool, and `snp` the variant that best fits the feature.
    """
    pool, judgement, lead, tables = scanned.pool, found.judgement, found.lead, []
    mediates = judgement.p_mediates
    shares = np.c_[mediates, judgement.innocence * (1 - mediates[:, np.newaxis])]
    verdicts = np.array([POSSIBLE, *INNOCENT], dtype=object)[shares.argmax(axis=1)]
    # A link of a chain that is measured poorly, or lies far from the trait, is no bystander.
    of_a_mediator = np.isin(found.owners, found.owners[verdicts == POSSIBLE])
    verdicts[of_a_mediator & ~np.isin(verdicts, (POSSIBLE, "no eQTL"))] = "same gene"
    verdicts[mediates > CALL] = "mediator"
    judged = {
        "probability": mediates,
        "p_nearest": judgement.p_nearest,
        "verdict": verdicts,
        "snp": found.variants[judgement.variants],
        "responds": np.abs(judgement.correlations) >= RESPONDING_Z,
    }
    for number, layer in enumerate(found.layers):
        own, features = found.feature_layers == number, layer.features
        local, (lods, conditional) = (
            found.feature_rows[own],
            _lods(layer, scanned.model.values, lead),
        )
        distant = np.setdiff1d(np.arange(len(lods)), local)
        distant = distant[
            np.argsort(conditional[distant], kind="stable")[: DISTANT_GENES * bool(layer.shared)]
        ]
        rows = np.r_[local, distant]
        table = pd.DataFrame({name: column[own] for name, column in judged.items()}, local)
        responds = table.pop("responds") & (lods[local] >= RESPONDING_LOD)
        table.loc[responds & (table["verdict"] == "no eQTL"), "verdict"] = "responds to the trait"
        genes = features.genes[rows]
        tables.append(
            table.reindex(rows).assign(
                gene=features.prepared.genes.ids[rows],
                layer=features.prepared.cohort.study.layer.name,
                source=number,
                owner=genes,
                parent_gene=pool.ids[genes],
                local=np.isin(rows, local),
                lod_eqtl=lods[rows],
                lod_conditional=conditional[rows],
                map_start=pool.placement.starts[genes],
                map_end=pool.placement.ends[genes],
            )
        )
    table = pd.concat(tables).fillna({"verdict": "distant", "snp": lead}).astype({"snp": np.intp})
    return table.iloc[
        np.lexsort((table["lod_conditional"], -table["p_nearest"], -table["probability"]))
    ]


def _lods(layer: LayerSides, trait: Floats, lead: int) -> tuple[Floats, Floats]:
    """Gives each feature's LOD at a lead, and the trait's with that feature held fixed.

    They are those of the scan's transform. The second is on the samples that have both.
    """
    prepared = layer.features.prepared
    residuals = prepared.cohort.residuals(prepared.genes.values)
    genes = adjusted(residuals, layer.own.adjustment)
    lods = Scan(genes).lods(layer.own.bases([lead]))[0]
    if (side := layer.shared) is None:
        return lods, np.full(len(lods), np.nan)
    if side is not layer.own:
        genes = adjusted(residuals[:, layer.in_layer], side.adjustment)
    (trait,), (basis,) = side.adjustment.unit(trait[np.newaxis, layer.in_trait]), side.bases([lead])
    of_genes, of_trait, shared = genes @ basis.T, basis @ trait, genes @ trait
    beyond = (shared - of_genes @ of_trait) ** 2 / np.maximum(1 - (of_genes**2).sum(axis=1), 1e-12)
    left = np.maximum(of_trait @ of_trait + beyond - shared**2, 0)
    return lods, lod(left / np.maximum(1 - shared**2, 1e-12), len(trait))


def nearest_features(genes: pd.DataFrame, mediators: pd.DataFrame) -> pd.DataFrame:
    """Gives for each measured one of the genes, in their order, the row of its nearest feature."""
    nearest = mediators[mediators["local"]].drop_duplicates("owner")
    order: Indices = pd.Index(nearest["owner"]).get_indexer(genes.index[genes["measured"]])
    return nearest.iloc[order]
