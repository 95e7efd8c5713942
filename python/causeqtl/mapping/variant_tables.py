"""What the model says of a locus's listed sequence variants, as columns of tables."""

import numpy as np

from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.data.columns import joined, rows_of
from causeqtl.mapping.judging import JudgedLocus
from causeqtl.mapping.pool import GenePool
from causeqtl.mapping.sequence import ListedVariants
from causeqtl.mediation.position import EXPRESSION, PRODUCT

VARIANTS_LISTED = 100  # of those that change a protein, and as many others
CHANGES_NAMED = 3  # for each gene
# A gene is taken to have at least so many variants, listed or not, as it has between yeast strains.
FEWEST_VARIANTS = 10


def variant_tables(
    pool: GenePool, judged: JudgedLocus, genes: Columns, lods: Floats, most: int = VARIANTS_LISTED
) -> dict[str, Columns]:
    """Lists the likeliest variants, and adds each gene's protein changes to the table `genes`.

    The `lods` are the trait's, at the locus's variants.
    """
    listed = judged.rivals.listed
    if listed is None:
        return {}
    changes = _changes(pool, listed, judged)
    others = _other_variants(listed, judged, changes)
    rows = joined([_likeliest(changes, most), _likeliest(others, most)])
    rows = _likeliest(rows, 2 * most)

    stretch = listed.stretch
    variants = rows["variant"]
    consequences = rows["consequence"]

    def of_consequences(texts: np.ndarray) -> np.ndarray:
        return np.append(texts.astype(object), "")[consequences]  # -1 stands for none

    table = {
        "variant": stretch.ids[variants].astype(object),
        "position": stretch.positions[variants],
        "gene": of_consequences(pool.ids[listed.genes]),
        "labelled_by": of_consequences(pool.labelled_by[listed.genes]),
        "consequence": of_consequences(stretch.consequences.terms),
        "protein_change": of_consequences(stretch.consequences.changes),
        "changes_protein": np.append(stretch.consequences.changes_protein, False)[consequences],
        "lod": _lods(listed, lods)[variants],
        "probability": rows["probability"],
    }
    return {"variants": table, "genes": genes | _protein_change_columns(listed, changes, genes)}


def _changes(pool: GenePool, listed: ListedVariants, judged: JudgedLocus) -> Columns:
    """Shares out each candidate's probability of acting by its product among its changes."""
    rivals = judged.rivals
    candidates = rivals.candidates
    changes = listed.protein_changes(pool, rivals.genes)
    shares = changes.shares_of_product(candidates.log_places[PRODUCT], judged.locus.log_likelihoods)
    consequences = listed.changing(rivals.genes)
    return {
        "variant": listed.stretch.consequences.variants[consequences],
        "consequence": consequences,
        "probability": judged.judgement.p_product[changes.genes] * shares,
    }


def _other_variants(listed: ListedVariants, judged: JudgedLocus, changes: Columns) -> Columns:
    """Shares out the rest by likelihood, among the other variants, listed or not."""
    log_likelihoods = judged.locus.log_likelihoods
    of_markers = np.exp(log_likelihoods - log_likelihoods.max())
    variants = np.setdiff1d(np.arange(len(listed.flanks)), changes["variant"])
    flanks = listed.flanks[variants]
    likelihoods = (listed.shares[variants] * of_markers[flanks]).sum(axis=1)
    is_listed = np.zeros(len(of_markers), bool)
    is_listed[listed.flanks[listed.nearness == 1]] = True
    total = likelihoods.sum() + of_markers[~is_listed].sum()
    by_variant = np.exp(judged.rivals.candidates.log_places[EXPRESSION]).sum(axis=0)
    total = max(total, FEWEST_VARIANTS * by_variant @ of_markers)
    rest = max(judged.judgement.p_real - changes["probability"].sum(), 0)

    first_consequences = np.full(len(listed.flanks), -1)
    of_variants = listed.stretch.consequences.variants
    with_consequence, first = np.unique(of_variants, return_index=True)
    first_consequences[with_consequence] = first
    return {
        "variant": variants,
        "consequence": first_consequences[variants],
        "probability": rest * likelihoods / total if total > 0 else likelihoods,
    }


def _likeliest(rows: Columns, most: int) -> Columns:
    log_probabilities = np.log(np.maximum(rows["probability"], np.finfo(float).tiny))
    return rows_of(rows, np.argsort(-log_probabilities.round(9), kind="stable")[:most])


def _lods(listed: ListedVariants, lods: Floats) -> Floats:
    """Gives each variant the LOD of its split of the founders, or else that of its place."""
    if listed.split_lods is not None:
        return listed.split_lods
    return np.asarray((listed.nearness * np.nan_to_num(lods)[listed.flanks]).sum(axis=1))


def _protein_change_columns(listed: ListedVariants, changes: Columns, genes: Columns) -> Columns:
    """Counts each gene's protein changes, and names the likeliest few."""
    stretch = listed.stretch
    ranked = _likeliest(changes, len(changes["variant"]))
    by_gene: dict[int, list[str]] = {}
    consequences: Indices = ranked["consequence"]
    for consequence, variant in zip(consequences, ranked["variant"], strict=True):
        name = stretch.consequences.changes[consequence] or stretch.ids[variant]
        by_gene.setdefault(int(listed.genes[consequence]), []).append(str(name))
    names = [by_gene.get(gene, []) for gene in genes["owner"].tolist()]
    return {
        "protein_changes": np.array([len(of_gene) for of_gene in names], np.intp),
        "likeliest_changes": np.array([", ".join(n[:CHANGES_NAMED]) for n in names], object),
    }
