"""The rows that each trait adds to the tables of a study, and their labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Columns
from causeqtl.cohort.checks.traits import check_coding
from causeqtl.cohort.samples import Cohort
from causeqtl.data.columns import joined, length, one_row
from causeqtl.mapping.loci import MappedTrait
from causeqtl.mapping.locus import CURVE_POINTS
from causeqtl.mapping.together.nulls import Null
from causeqtl.results import labels
from causeqtl.results.layouts import frame, from_rows, layout
from causeqtl.results.locus_tables import (
    LOCUS_LAYOUTS,
    PROFILE_POINTS,
    labelled,
    locus_columns,
    scan_counts,
)
from causeqtl.results.wording.checks import sentence

Rows = dict[str, Columns]  # by table; each has a column `trait`
TABLES = [*LOCUS_LAYOUTS, "traits", "dropped"]
MOST_PROFILE_ROWS = 500_000  # of a study: about 25 MB
FEWEST_PROFILE_POINTS = 200  # with fewer, a plot of the genome would mislead
MOST_CURVES = 1000  # traits whose loci get all of their CURVE_POINTS


class Detail(NamedTuple):
    """This is how many points each trait keeps for its figures."""

    profile_points: int
    curve_points: int

    @classmethod
    def for_traits(cls, count: int) -> "Detail":
        points = min(MOST_PROFILE_ROWS // count, PROFILE_POINTS)
        curves = CURVE_POINTS if count <= MOST_CURVES else CURVE_POINTS // 5
        return cls(points if points >= FEWEST_PROFILE_POINTS else 0, curves)


def trait_rows(mapped: MappedTrait, detail: Detail, null: Null | None = None) -> Rows:
    """Gives a trait's rows. Its loci have `p_extended` too, by which they get their q-values."""
    prepared, trait, unusable = mapped.scanned.prepared, mapped.trait, mapped.scanned.unusable
    tables = locus_columns(mapped, detail.profile_points)
    loci = tables["loci"]
    loci["p_extended"] = loci["p_fwer"]
    if null is not None:
        tested = np.array([locus.peak.lod for locus in mapped.loci])
        loci["p_extended"] = null.p_extended(prepared.genome, tested)
    counts = {name: np.nan if own is None else own for name, own in scan_counts(mapped).items()}
    tables["traits"] = one_row(
        {
            "label": trait.label,
            "feature": trait.feature[1] if trait.feature else "",
            "samples": len(prepared.cohort.rows),
            "loci": len(mapped.loci),
            **{name: float(own) for name, own in counts.items()},
            "coding": " ".join(map(sentence, check_coding(trait, prepared.cohort))),
        }
    )
    tables["dropped"] = {
        "kind": np.full(len(unusable), "gene", object),
        "id": np.array([own.id for own in unusable], object),
        "reason": np.array([own.reason for own in unusable], object),
    }
    name = np.array([trait.name], object)
    return {key: {"trait": name.repeat(length(own))} | own for key, own in tables.items()}


def joined_rows(parts: Sequence[Rows]) -> Rows:
    return {name: joined([part[name] for part in parts]) for name in TABLES}


def labelled_rows(cohort: Cohort, rows: Rows) -> dict[str, pd.DataFrame]:
    """Turns the rows of some traits of one cohort into tables."""
    tables = labelled(cohort, {name: frame(own) for name, own in rows.items()})
    traits = tables["traits"]
    places = labels.gene_labels(cohort, list(traits.pop("feature")))
    for name in places if places.notna().any(axis=None) else ():
        traits[name if name == "symbol" else f"gene_{name}"] = places[name]
    return tables


def paths(
    cohort: Cohort, names: dict[str, str], loci: pd.DataFrame, mediators: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Joins each locus to its trait: through any of the called `mediators`, or else directly.

    It takes those of one cohort's traits, with the `names` of their nodes.
    """
    called = {
        (row.trait, row.locus): row
        for row in mediators[mediators["trait"].isin(names)][::-1].itertuples()
    }
    kinds, edges = dict.fromkeys(names.items(), "phenotype"), []
    for locus in loci[loci["trait"].isin(names)].itertuples():
        trait, name = locus.trait, names[locus.trait]
        kinds[trait, locus.snp] = "snp"
        if gene := called.get((trait, locus.locus)):
            kinds.setdefault((trait, gene.gene), "gene")
            own = gene.eqtl_effect if gene.snp == locus.snp else locus.effect / gene.effect
            edges += [(trait, locus.snp, gene.gene, own), (trait, gene.gene, name, gene.effect)]
        else:
            edges.append((trait, locus.snp, name, locus.effect))
    table = from_rows(layout("trait:text source:text target:text weight"), edges)
    nodes = from_rows(
        layout("trait:text node:text kind:text"), [(*key, own) for key, own in kinds.items()]
    )
    return {
        "nodes": labels.with_node_labels(cohort, nodes),
        "edges": table.drop_duplicates(["trait", "source", "target"]).assign(directed=True),
    }
