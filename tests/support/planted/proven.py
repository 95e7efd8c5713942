"""These real traits have a proven gene: they are the distant targets of yeast's hotspots."""

from functools import cache

import pandas as pd

import causeqtl as cq
from support.paths import data_folder
from support.planted.routes import outcome

FILES = {"glucose": "expression", "ethanol": "expression_ethanol"}
# A locus is taken for a proven gene's if its peak is within so many bases of the gene's start.
NEAR = 50_000
NEAR_DIG1 = 20_000  # another hotspot lies beside it


def proven_genes() -> pd.DataFrame:
    return pd.read_csv(data_folder() / "yeast_smith2008" / "proven_genes.csv")


def proven_ids() -> dict[str, list[str]]:
    """Gives the IDs of each proven gene by its symbol. Only the mating type has several."""
    return {row.symbol: row.gene.split("|") for row in proven_genes().itertuples()}


def loci_near(loci: pd.DataFrame, symbol: str) -> pd.DataFrame:
    """Keeps the rows of a result's `loci` that lie at this proven gene."""
    spans = pd.read_csv(data_folder() / "yeast_smith2008" / "genes_all.csv.gz", index_col=0)
    span = spans.loc[proven_ids()[symbol][0]]
    reach = NEAR_DIG1 if symbol == "DIG1" else NEAR
    on_chromosome = loci["chromosome"].astype(str) == str(span["chr"])
    return loci[on_chromosome & ((loci["position"] - span["start"]).abs() < reach)]


def proven_near(loci: pd.DataFrame) -> list[list[str]]:
    """Gives for each locus the IDs of the proven gene that it lies at, or an empty list."""
    ids_by_row = {}
    for symbol, ids in proven_ids().items():
        ids_by_row |= dict.fromkeys(loci_near(loci, symbol).index, ids)
    return [ids_by_row.get(row, []) for row in loci.index]


@cache
def yeast_in(condition: str) -> cq.Study:
    names = "genotypes", FILES[condition], "markers", "genes_all"
    genotypes, expression, markers, genes = (
        data_folder() / "yeast_smith2008" / f"{name}.csv.gz" for name in names
    )
    return cq.Study(genotypes, expression, markers=markers, genes=genes)


def judged(row: dict[str, object]) -> dict[str, object]:
    """Takes a row of `proven_genes`, and adds what `mediate` makes of it."""
    options = {"at": row["marker"], "permutations": 0, "threads": 1, "progress": False}
    result = cq.mediate(yeast_in(row["condition"]), row["trait"], **options)
    return row | outcome(result.genes, row["gene"].split("|"))
