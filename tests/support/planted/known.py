"""Real traits of two crosses without expression, whose gene is known from the literature."""

import numpy as np
import pandas as pd

import causeqtl as cq
from support.paths import data_folder
from support.planted.routes import outcome

YEAST = "yeast_bloom2013"
MOUSE = "mouse_bxd"
YEAST_GTF = "Saccharomyces_cerevisiae.R64-1-1.81.gtf.gz"
YEAST_VARIANTS = "BYxRM.vep.txt.gz"


def known_loci(name: str) -> pd.DataFrame:
    """Of the mouse traits that have one gene, the first stands for all."""
    known = pd.read_csv(data_folder() / name / "known_genes.csv")
    return known.drop_duplicates("gene") if name == MOUSE else known


def cross(name: str, genes: str = "genes_all.csv.gz", variants=None, expression=None) -> cq.Study:
    folder = data_folder() / name
    return cq.Study(
        folder / "genotypes.csv.gz",
        expression,
        folder / "phenotypes.csv.gz",
        markers=folder / "markers.csv.gz",
        genes=folder / genes,
        variants=variants and folder / variants,
    )


def panel(study: cq.Study, count: int, seed: int) -> pd.DataFrame:
    """Makes up the expression of some genes, of which half have a local eQTL."""
    random = np.random.default_rng(seed)
    genotypes = study.genotypes
    markers = study.markers
    genes = study.annotation[study.annotation["chromosome"].isin(markers["chromosome"])]
    values = {}
    for name, gene in genes.sample(count, random_state=seed).iterrows():
        gaps = (markers["position"] - gene["position"]).abs()
        dosages = genotypes[gaps[markers["chromosome"] == gene["chromosome"]].idxmin()]
        effect = random.choice([0, random.normal(0, 0.5)])
        values[name] = effect * dosages.fillna(1) + random.normal(size=len(dosages))
    return pd.DataFrame(values)


def known_outcomes(study: cq.Study, known: pd.DataFrame, **options) -> pd.DataFrame:
    """Judges each trait at its known locus, and says what became of the known gene."""
    rows = []
    for row in known.itertuples():
        genes = cq.mediate(study, row.trait, at=row.marker, progress=False, **options).genes
        scored = outcome(genes, row.gene.split("|"))
        p_known = genes["p_causal"][genes["gene"].isin(row.gene.split("|"))].sum()
        rows.append({"trait": row.trait, "gene": row.symbol[:12], "p_known": p_known, **scored})
    return pd.DataFrame(rows)


def known_scores(outcomes: pd.DataFrame) -> dict[str, float]:
    is_called = outcomes["p_best"] > 0.8
    return {
        "loci": len(outcomes),
        "first": outcomes["first"].sum(),
        "listed": outcomes["listed"].sum(),
        "shortlist": outcomes["shortlist"].median(),
        "right calls": (is_called & outcomes["first"]).sum(),
        "false calls": (is_called & ~outcomes["first"]).sum(),
    }
