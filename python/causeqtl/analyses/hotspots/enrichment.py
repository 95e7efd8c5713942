"""What a hotspot's targets have in common: the gene sets that hold more of them than by chance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causeqtl.results.layouts import from_rows, layout
from causeqtl.stats.error_rates import FDR_LEVEL
from causeqtl.study import Study

FEWEST_MEMBERS = 5  # a smaller set could seldom pass, and would only add to the number of tests
_GENE_SETS = layout(
    "hotspot:int gene_set:text description:text measured:int targets:int expected p_value q_value "
    "genes:text"
)


@dataclass(frozen=True)
class GeneSets:
    """Gene sets are tested against the genes that could have been targets, each counted once."""

    genes: pd.DataFrame  # by feature: its `gene`, and the `label` by which that is listed
    members: pd.DataFrame  # a row for each `gene_set` and `gene`, with the set's `description`

    @classmethod
    def among(cls, gene_sets: pd.DataFrame, features: pd.Index, study: Study) -> "GeneSets":
        """Narrows the sets, as `read_gene_sets` gives them, to the genes of these features."""
        rows = study.annotation.index.get_indexer(features)
        parents = pd.Series(study.parent_genes[rows], features, dtype=object)
        symbols = study.annotation.iloc[rows].get("symbol", parents)
        genes = pd.DataFrame({"gene": parents, "label": symbols.where(symbols.notna(), parents)})
        members = gene_sets.join(genes, on="feature", how="inner")
        members = members.drop_duplicates(["gene_set", "gene"])
        sizes = members.groupby("gene_set")["gene"].transform("size")
        return cls(genes, members[sizes >= FEWEST_MEMBERS])

    @property
    def counts(self) -> dict[str, int]:
        """Gives what run.json says of the tests."""
        return {"sets": self.members["gene_set"].nunique(), "genes": self.genes["gene"].nunique()}

    def enriched(self, targets: pd.DataFrame) -> pd.DataFrame:
        """Lists the sets that pass the false discovery rate at each hotspot, the best first."""
        sets = self.members.groupby("gene_set").agg(
            description=("description", "first"), measured=("gene", "size")
        )
        parts = [
            self._passing(sets, features).assign(hotspot=hotspot)
            for hotspot, features in targets.groupby("hotspot")["gene"]
        ]
        with_rows = [part for part in parts if len(part)]
        if not with_rows:
            return from_rows(_GENE_SETS, [])
        return pd.concat(with_rows, ignore_index=True)[list(_GENE_SETS)].astype(_GENE_SETS)

    def _passing(self, sets: pd.DataFrame, features: pd.Series) -> pd.DataFrame:
        """Tests every set among one hotspot's targets, by the hypergeometric distribution."""
        from scipy.stats import false_discovery_control, hypergeom

        target_genes = self.genes.loc[features, "gene"].unique()
        gene_count = self.genes["gene"].nunique()
        hits = self.members[self.members["gene"].isin(target_genes)]
        overlaps = hits["gene_set"].value_counts().reindex(sets.index, fill_value=0)
        p_values = hypergeom.sf(overlaps - 1, gene_count, sets["measured"], len(target_genes))
        tested = sets.assign(
            targets=overlaps,
            expected=sets["measured"] * len(target_genes) / gene_count,
            p_value=p_values,
            q_value=false_discovery_control(np.clip(p_values, 0, 1)),
        )
        passing = tested[tested["q_value"] <= FDR_LEVEL].sort_values("p_value", kind="stable")
        named_hits = hits[hits["gene_set"].isin(passing.index)].sort_values("label")
        names = named_hits.groupby("gene_set")["label"].agg(", ".join)
        return passing.assign(genes=names.reindex(passing.index)).reset_index()
