"""These real traits have a proven gene: they are the distant targets of yeast's hotspots."""

from functools import cache

import pandas as pd

import causeqtl as cq
from support.paths import data_folder
from support.planted.routes import outcome

FILES = {"glucose": "expression", "ethanol": "expression_ethanol"}


def proven_genes() -> pd.DataFrame:
    return pd.read_csv(data_folder() / "yeast_smith2008" / "proven_genes.csv")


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
