"""The rows that each trait adds to the tables of a study, and their labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Columns
from causeqtl.cohort.checks.traits import check_coding
from causeqtl.cohort.samples import Cohort
from causeqtl.data.columns import joined, length, one_row
from causeqtl.mapping.examining import Kept
from causeqtl.mapping.figure_tables import points_for_each
from causeqtl.mapping.loci import MappedTrait
from causeqtl.mediation.priors import CALL
from causeqtl.results import labels
from causeqtl.results.layouts import frame, from_rows, layout
from causeqtl.results.locus_tables import (
    LOCUS_LAYOUTS,
    PROFILE_POINTS,
    labelled,
    locus_columns,
    scan_counts,
    with_variance_explained,
)
from causeqtl.results.wording.checks import sentence
from causeqtl.results.wording.gwas import tissue_sentence

Rows = dict[str, Columns]  # by table; each has a column `trait`
TABLES = [*LOCUS_LAYOUTS, "traits", "dropped"]
MOST_PROFILE_ROWS = 500_000  # of a study: about 25 MB
FEWEST_PROFILE_POINTS = 200  # with fewer, a plot of the genome would mislead
MOST_IN_FULL = 30  # traits that get every figure, and whose steps are reported one by one


class Detail(NamedTuple):
    """The detail of a run is how much each trait keeps for its figures. It changes no finding."""

    profile_points: int
    curve_points: int
    is_full: bool

    @classmethod
    def for_traits(cls, count: int) -> "Detail":
        profile_points = min(MOST_PROFILE_ROWS // count, PROFILE_POINTS)
        if profile_points < FEWEST_PROFILE_POINTS:
            profile_points = 0
        curve_points = points_for_each(count)
        return cls(profile_points, curve_points, is_full=count <= MOST_IN_FULL)

    @property
    def kept(self) -> Kept:
        return Kept(self.curve_points, every_gene=self.is_full)


def trait_rows(mapped: MappedTrait, profile_points: int) -> Rows:
    """Gives a trait's rows. Its loci have `p_extended` too, by which they get their q-values."""
    tables = locus_columns(mapped, profile_points)
    tested_lods = np.array([locus.peak.lod for locus in mapped.loci])
    genome = mapped.scanned.prepared.genome
    tables["loci"]["p_extended"] = mapped.null.p_extended(genome, tested_lods)
    tables["traits"] = _summary_row(mapped)
    unusable = [(feature.id, feature.reason) for feature in mapped.scanned.unusable]
    unusable += mapped.published.left_out.items()
    tables["dropped"] = {
        "kind": np.full(len(unusable), "gene", object),
        "id": np.array([feature for feature, _ in unusable], object),
        "reason": np.array([reason for _, reason in unusable], object),
    }
    trait_name = np.array([mapped.trait.name], object)
    return {
        name: {"trait": trait_name.repeat(length(table))} | table for name, table in tables.items()
    }


def _summary_row(mapped: MappedTrait) -> Columns:
    trait = mapped.trait
    cohort = mapped.scanned.prepared.cohort
    counts = {
        name: np.nan if count is None else float(count)
        for name, count in scan_counts(mapped).items()
    }
    of_eqtls = {}
    if cohort.study.eqtl_sources:
        of_eqtls["eqtls"] = " ".join(map(tissue_sentence, mapped.published.accounts))
    return one_row(
        {
            "label": trait.label,
            "feature": trait.feature[1] if trait.feature else "",
            "samples": len(cohort.rows),
            "loci": len(mapped.loci),
            **counts,
            "coding": " ".join(map(sentence, check_coding(trait, cohort))),
            **of_eqtls,
        }
    )


def joined_rows(parts: Sequence[Rows]) -> Rows:
    return {name: joined([part[name] for part in parts]) for name in TABLES}


def labelled_rows(cohort: Cohort, rows: Rows) -> dict[str, pd.DataFrame]:
    """Turns the rows of some traits of one cohort into tables."""
    tables = labelled(cohort, {name: frame(table) for name, table in rows.items()})
    traits = tables["traits"]
    samples = traits["samples"].where(traits["cases"].isna()).set_axis(traits["trait"])
    tables["loci"] = with_variance_explained(tables["loci"], tables["loci"]["trait"].map(samples))
    gene_labels = labels.gene_labels(cohort, list(traits.pop("feature")))
    if gene_labels.notna().any(axis=None):
        for name in gene_labels:
            traits[name if name == "symbol" else f"gene_{name}"] = gene_labels[name]
    return tables


def paths(
    cohort: Cohort, names: dict[str, str], loci: pd.DataFrame, mediators: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Joins each locus to its trait: through its first called mediator, or else directly.

    It takes the traits of one cohort, which `names` lists with the names of their nodes.
    """
    called = mediators[mediators["trait"].isin(names) & (mediators["probability"] > CALL)]
    first_called = called.drop_duplicates(["trait", "locus"])
    mediator_by_locus = {(row.trait, row.locus): row for row in first_called.itertuples()}
    kinds = dict.fromkeys(names.items(), "phenotype")  # by trait and node
    edge_rows = []
    for locus in loci[loci["trait"].isin(names)].itertuples():
        trait = locus.trait
        kinds[trait, locus.snp] = "snp"
        mediator = mediator_by_locus.get((trait, locus.locus))
        if mediator is None:
            edge_rows.append((trait, locus.snp, names[trait], locus.effect))
            continue
        kinds.setdefault((trait, mediator.gene), "gene")
        is_at_lead = mediator.snp == locus.snp
        effect_on_gene = mediator.eqtl_effect if is_at_lead else locus.effect / mediator.effect
        edge_rows.append((trait, locus.snp, mediator.gene, effect_on_gene))
        edge_rows.append((trait, mediator.gene, names[trait], mediator.effect))
    edges = from_rows(layout("trait:text source:text target:text weight"), edge_rows)
    node_rows = [(trait, node, kind) for (trait, node), kind in kinds.items()]
    nodes = from_rows(layout("trait:text node:text kind:text"), node_rows)
    return {
        "nodes": labels.with_node_labels(cohort, nodes),
        "edges": edges.drop_duplicates(["trait", "source", "target"]).assign(directed=True),
    }
