"""The eQTL statistics of a cohort, and the files that each program would write of them."""

import numpy as np
import pandas as pd
from scipy.stats import t as student


def nominal(calls, expression, markers) -> pd.DataFrame:
    """Regresses each gene on each variant, in the columns of the eQTL Catalogue."""
    x, y = (table.to_numpy(float) - table.mean().to_numpy() for table in (calls, expression))
    people = len(x)
    varies = x.any(axis=0)
    x, markers = x[:, varies], markers.loc[calls.columns[varies]]
    squares = (x * x).sum(axis=0)
    betas = y.T @ x / squares
    errors = np.sqrt(((y * y).sum(axis=0)[:, None] / squares - betas**2) / (people - 2))
    variants = {
        "chromosome": markers["chromosome"],
        "position": markers["position"],
        "ref": markers["other_allele"],
        "alt": markers["counted_allele"],
        "ac": calls.sum()[varies],
        "rsid": markers.index,
    }
    genes = expression.columns.repeat(len(markers))
    table = pd.DataFrame({name: np.tile(column, y.shape[1]) for name, column in variants.items()})
    return table.assign(
        molecular_trait_id=genes,
        gene_id=genes,
        an=2 * people,
        beta=betas.ravel(),
        se=errors.ravel(),
        pvalue=2 * student.sf(np.abs(betas / errors).ravel(), people - 2),
    )


def as_gtex(table) -> pd.DataFrame:
    ids = "chr" + table["chromosome"] + "_" + table["position"].astype(str)
    columns = {
        "gene_id": table["gene_id"],
        "variant_id": ids + "_" + table["ref"] + "_" + table["alt"] + "_b38",
        "maf": 0.5 - np.abs(table["ac"] / table["an"] - 0.5),
        "pval_nominal": table["pvalue"],
        "slope": table["beta"],
        "slope_se": table["se"],
    }
    return pd.DataFrame(columns)


def as_tensorqtl(table) -> pd.DataFrame:
    gtex = as_gtex(table).rename(columns={"gene_id": "phenotype_id"})
    return gtex.drop(columns="maf").assign(af=table["ac"] / table["an"])


def as_qtltools(table) -> pd.DataFrame:
    """Version 1.3 writes these columns, without a header."""
    gene = [table["gene_id"], table["chromosome"], 1, 1, "+", 60, 0]
    variant = [table["rsid"], table["chromosome"], table["position"], table["position"]]
    return pd.DataFrame(dict(enumerate([*gene, *variant, table["pvalue"], 0.1, table["beta"], 0])))


def as_matrix_eqtl(table) -> pd.DataFrame:
    columns = {
        "SNP": table["rsid"],
        "gene": table["gene_id"],
        "beta": table["beta"],
        "t-stat": table["beta"] / table["se"],
        "p-value": table["pvalue"],
        "FDR": 0.5,
    }
    return pd.DataFrame(columns)
