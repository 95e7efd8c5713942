"""The result of `mediate` for several traits."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from causeqtl.analyses.mediation import overview
from causeqtl.analyses.mediation.result import MediationResult, mediation_methods
from causeqtl.base.arrays import Indices
from causeqtl.base.errors import InputError, counted
from causeqtl.data.dropped import closing_lines
from causeqtl.results.loci import LOCUS_TABLES
from causeqtl.results.parts import OVERVIEW, Findings, Illustration, Methods, TableSpec
from causeqtl.results.result import DROPPED, Plots, Result
from causeqtl.results.wording.cards import MOST_CARDS, locus_card
from causeqtl.results.wording.checks import study_checks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OF_A_TRAIT = ("cases", "lod_threshold", "highest_lod", "inflation")  # counts, in the table `traits`
_OF_THE_STUDY = ("traits", "shared", "dropped", "chromosomes")


class StudyResult(Result, Mapping[str, MediationResult]):
    """This result has the tables of all traits, and gives each one's own by its name."""

    analysis = "mediation_study"
    table_specs: ClassVar[dict[str, TableSpec]] = {
        **dict.fromkeys(["loci", "shared", "genes", "traits", *LOCUS_TABLES], TableSpec()),
        "loci": TableSpec(
            "Each trait's loci. q_value is the false discovery rate over all traits.",
            "lod",
            leading="trait locus chromosome position lod q_value local best_gene p_best shortlist",
        ),
        "shared": TableSpec("Groups of loci whose places the data cannot tell apart."),
        "genes": replace(
            LOCUS_TABLES["genes"],
            leading="trait locus symbol gene p_causal p_expression shortlisted layer",
        ),
        "traits": TableSpec(
            "Every trait that was mapped.", leading="trait symbol samples loci highest_lod"
        ),
        "gene_data": LOCUS_TABLES["gene_data"],
        "dropped": DROPPED,
        **dict.fromkeys(("nodes", "edges", "chromosomes"), TableSpec()),
    }
    caution = MediationResult.caution

    def __getattr__(self, name: str) -> pd.DataFrame:
        """Gives a table, such as `loci`, `genes`, `mediators`, `shared` or `traits`."""
        if name not in vars(self).get("tables", ()):
            raise AttributeError(f"This result has no table {name!r}.")
        return self.tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(list(self.traits["trait"]))

    def __len__(self) -> int:
        return len(self.traits)

    def __contains__(self, trait: object) -> bool:
        return trait in self._rows["traits"]

    def __getitem__(self, trait: str) -> MediationResult:
        (row,) = self.traits.iloc[self._rows["traits"][trait]].to_dict("records")
        tables = {
            name: self.tables[name].iloc[rows.get(trait, [])].drop(columns="trait")
            for name, rows in self._rows.items()
            if name not in _OF_THE_STUDY
        }
        tables["loci"] = tables["loci"].drop(columns="q_value")
        dropped = self.dropped[self.dropped["kind"] != "trait"]
        own = dropped["preparation"].isin([0, row["preparation"]]) & dropped["trait"].isin(
            ["", trait]
        )
        tables["dropped"] = dropped.loc[own, ["kind", "id", "reason"]]
        tables["chromosomes"] = self.tables["chromosomes"]

        run = {key: value for key, value in self.run.items() if key != "preparations"}
        run |= self.run["preparations"][row["preparation"] - 1]
        counts = run["counts"] | {
            key: None if np.isnan(row[key]) else row[key] for key in OF_A_TRAIT
        }
        counts["cases"] = counts["cases"] and int(counts["cases"])
        counts["genes"] -= int((dropped["trait"] == trait).sum())
        run |= {
            "analysis": MediationResult.analysis,
            "settings": run["settings"] | {"phenotype": trait},
            "counts": counts,
            "adjustments": [row["coding"]] * bool(row["coding"]) + run["adjustments"],
        }
        return MediationResult(run, tables)

    @cached_property
    def _rows(self) -> dict[str, dict[Any, Indices]]:
        return {
            name: table.groupby("trait", sort=False).indices
            for name, table in self.tables.items()
            if "trait" in table
        }

    @property
    def title(self) -> str:
        return f"Genes behind {counted(len(self), 'trait')}"

    def summary(self) -> str:
        lines = overview.summary_lines(self.tables, self.run["counts"])
        return "\n".join([self.title, "", *lines, "", *self.account_lines()])

    def account_lines(self) -> list[str]:
        dropped = closing_lines(self._dropped_for_all, self.run["notes"])
        return [*self.run["adjustments"], *dropped, *self._differences()]

    def checks(self) -> dict[str, list[str]]:
        checks = study_checks(self.run, self._dropped_for_all)
        return checks | ({"Each trait": lines} if (lines := self._differences()) else {})

    @property
    def _dropped_for_all(self) -> pd.DataFrame:
        return self.dropped[(self.dropped["preparation"] == 0) & (self.dropped["trait"] == "")]

    def _differences(self) -> list[str]:
        if len(self.run["preparations"]) == 1:
            return []
        sizes = "–".join(
            dict.fromkeys(f"{own:,}" for own in self.traits["samples"].agg(["min", "max"]))
        )
        return [
            f"The traits have {sizes} samples, and were prepared in "
            f"{len(self.run['preparations']):,} groups. Each one's result says what else "
            "was done for it."
        ]

    def graph(self, network: int | str = 1) -> tuple[pd.DataFrame, pd.DataFrame]:
        nodes, edges = (table.drop(columns="trait") for table in super().graph(network))
        edges = edges.drop_duplicates(["source", "target"], ignore_index=True)
        nodes = nodes[nodes["node"].isin([*edges["source"], *edges["target"]])]
        return nodes.drop_duplicates("node", ignore_index=True), edges

    @property
    def plots(self) -> Plots:
        from causeqtl.render.traits import draw_trait_map

        def of_a_trait(kind: str, result: Result, trait: str, **options: Any) -> "Figure":
            if trait not in self:
                raise InputError(f"This result has no trait {trait!r}.")
            return self[trait].plot(kind, **options)

        kinds = "profile", "locus", "gene", "drop", "qq", "founders"
        return {
            "map": lambda result: draw_trait_map(result.tables),
            **{kind: partial(of_a_trait, kind) for kind in kinds},
            **super().plots,
        }

    @cached_property
    def _best(self) -> list[tuple[str, int]]:
        best = overview.best_findings(self.loci).head(MOST_CARDS)
        return list(zip(best["trait"], best["locus"], strict=True))

    def findings(self) -> Findings:
        cards = []
        for number, (trait, locus) in enumerate(self._best):
            own = self[trait]
            row = next(own.loci[locus - 1 :].itertuples())
            card = locus_card(row, own.tables, own.run["counts"], trait)
            cards.append(replace(card, key=f"finding{number}", title=f"{trait}. {card.title}"))
        shown = f"The best {len(cards)} have cards; the table has all." * (
            len(self.loci) > len(cards) > 0
        )
        return Findings([*overview.opening(self.tables), shown], cards)

    def illustrations(self) -> Iterator[Illustration]:
        if len(self.loci):
            caption = (
                "Each point is a locus of one trait. A column of points is a locus that many share."
            )
            yield Illustration(caption, "map", place=OVERVIEW)
        for number, (trait, locus) in enumerate(self._best):
            caption = "The LODs of the trait and of the likeliest genes. Below: the candidates."
            yield Illustration(
                caption, "locus", {"trait": trait, "locus": locus}, f"finding{number}"
            )

    def methods(self) -> Methods:
        return mediation_methods(
            self.run,
            counted(len(self), "trait"),
            "False discovery rates over all traits are Benjamini and Hochberg's, from the loci's "
            "genome-wide p-values.",
            "Binary traits were scanned by the score test, and their effects are log odds."
            * bool(self.traits["cases"].notna().any()),
        )
