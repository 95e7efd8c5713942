"""The result of `mediate` for several traits."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from causeqtl.analyses.mediation import overview
from causeqtl.analyses.mediation.result import MediationResult, mediation_methods
from causeqtl.base.arrays import Indices
from causeqtl.base.errors import InputError, counted
from causeqtl.data.dropped import closing_lines
from causeqtl.results.folder import Run
from causeqtl.results.loci import LOCUS_TABLES, locus_caption
from causeqtl.results.parts import OVERVIEW, Findings, Illustration, Methods, TableSpec
from causeqtl.results.region_plot import REGION_CAPTION
from causeqtl.results.regions import track_of
from causeqtl.results.result import DROPPED, Plots, Result
from causeqtl.results.wording.cards import MOST_CARDS, locus_card
from causeqtl.results.wording.checks import study_checks
from causeqtl.results.wording.genes import annotation_advice
from causeqtl.results.wording.loci import LOCI_SHOWN, describe_locus, loci_not_shown, study_size
from causeqtl.results.wording.preparations import Account, dropped_for_some, for_any_trait

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OF_A_TRAIT = ("cases", "lod_threshold", "highest_lod", "inflation")  # counts, in the table `traits`
_OF_THE_STUDY = ("traits", "shared", "dropped", "chromosomes")
CODINGS_SHOWN = 10  # the most traits of which a summary says how their levels were read


class _Finding(NamedTuple):
    locus: Any  # a row of the study's table `loci`
    result: MediationResult  # of its trait


class StudyResult(Result, Mapping[str, MediationResult]):
    """This result has the tables of all traits, and gives each one's own by its name."""

    analysis = "mediation_study"
    table_specs: ClassVar[dict[str, TableSpec]] = {
        **dict.fromkeys(
            ["loci", "groups", "group_genes", "shared", "genes", "traits"], TableSpec()
        ),
        **{name: replace(spec, in_report=False) for name, spec in LOCUS_TABLES.items()},
        "loci": TableSpec(
            "Each trait's loci. q_value is the false discovery rate over all traits, for local "
            "and distant loci apart.",
            "lod",
            leading="trait locus chromosome position lod q_value variance_explained local "
            "best_symbol best_gene p_best shortlist",
        ),
        "groups": TableSpec(
            "Each locus that traits share. Where p_chance is above 0.05, chance alone could have "
            "gathered them."
        ),
        "group_genes": TableSpec(
            "Each candidate's probability of being the gene, pooled over a group's loci.",
            "p_causal",
            leading="group symbol gene p_causal shortlisted",
        ),
        "shared": TableSpec("Groups of loci whose places the data cannot tell apart."),
        "genes": replace(
            LOCUS_TABLES["genes"],
            leading="trait locus symbol gene p_causal p_expression shortlisted layer",
        ),
        "variants": replace(
            LOCUS_TABLES["variants"], leading=f"trait {LOCUS_TABLES['variants'].leading}"
        ),
        "traits": TableSpec(
            "Every trait that was mapped.", leading="trait symbol samples loci highest_lod"
        ),
        "dropped": DROPPED,
        **dict.fromkeys(("nodes", "edges", "chromosomes"), TableSpec()),
    }
    caution = MediationResult.caution

    def __getattr__(self, name: str) -> pd.DataFrame:
        """Gives a table, such as `loci`, `genes`, `mediators`, `groups` or `traits`."""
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
        return MediationResult(self._run_of(row), self._tables_of(trait, row["preparation"]))

    def _tables_of(self, trait: str, preparation: int) -> dict[str, pd.DataFrame]:
        tables = {
            name: self.tables[name].iloc[rows_by_trait.get(trait, [])].drop(columns="trait")
            for name, rows_by_trait in self._rows.items()
            if name not in _OF_THE_STUDY
        }
        tables["loci"] = tables["loci"].drop(columns="q_value")
        dropped = self.dropped
        concerns_trait = (
            (dropped["kind"] != "trait")
            & dropped["preparation"].isin([0, preparation])
            & dropped["trait"].isin(["", trait])
        )
        tables["dropped"] = dropped.loc[concerns_trait, ["kind", "id", "reason"]]
        tables["chromosomes"] = self.tables["chromosomes"]
        if "gene_track" in self.tables:  # which folders of format 3 lack
            tables["gene_track"] = track_of(self.gene_track, tables["loci"], tables["curves"])
        return tables

    def _run_of(self, row: Mapping[str, Any]) -> Run:
        """Gives the run.json of one trait, from its row in the table `traits`."""
        run = {key: value for key, value in self.run.items() if key != "preparations"}
        run |= self.run["preparations"][row["preparation"] - 1]
        counts = run["counts"] | {
            key: None if np.isnan(row[key]) else row[key] for key in OF_A_TRAIT
        }
        gaps = []
        if row["samples"] < counts["samples"]:  # a feature that shares its layer's preparation
            gaps = [f"Of {counts['samples']:,} samples, {row['samples']:,} have the trait."]
            counts["samples"] = row["samples"]
            counts["shared_samples"] = min(counts["shared_samples"], row["samples"])
        if counts["cases"] is not None:
            counts["cases"] = int(counts["cases"])
        if counts["genes"]:  # of the study's own layers
            counts["genes"] -= int((self.dropped["trait"] == row["trait"]).sum())
        eqtls = [row["eqtls"]] if row.get("eqtls") else []
        coding = [row["coding"]] if row["coding"] else []
        return run | {
            "analysis": MediationResult.analysis,
            "settings": run["settings"] | {"phenotype": row["trait"]},
            "counts": counts,
            "adjustments": coding + gaps + eqtls + run["adjustments"],
        }

    @cached_property
    def _rows(self) -> dict[str, dict[Any, Indices]]:
        """Gives each trait's rows, by table and then by trait."""
        return {
            name: table.groupby("trait", sort=False).indices
            for name, table in self.tables.items()
            if "trait" in table
        }

    @property
    def title(self) -> str:
        return f"Genes behind {counted(len(self), 'trait')}"

    def summary(self) -> str:
        counts = self.run["counts"]
        lines = [self.title, "", " ".join(overview.opening(self.tables))]
        shown = self._best[:LOCI_SHOWN]
        for locus, result in shown:
            lines += describe_locus(locus, result.tables, result.run["counts"])
        if shown:
            lines += loci_not_shown(len(self.loci) - len(shown))
        lines += overview.group_lines(self.tables, counts) + annotation_advice(counts)
        return "\n".join([*lines, "", study_size(counts, self._samples), *self.account_lines()])

    def account_lines(self) -> list[str]:
        dropped = closing_lines(self._dropped_for_all, self.run["notes"])
        return [*self._run_for_all["adjustments"], *dropped, *dropped_for_some(self.dropped)]

    def checks(self) -> dict[str, list[str]]:
        checks = study_checks(self._run_for_all, self._dropped_for_all, self._samples)
        if lines := dropped_for_some(self.dropped):
            checks["Left out for some traits"] = lines
        return checks

    @property
    def _dropped_for_all(self) -> pd.DataFrame:
        return self.dropped[(self.dropped["preparation"] == 0) & (self.dropped["trait"] == "")]

    @cached_property
    def _run_for_all(self) -> Run:
        """Gives the run with everything that was done for any trait."""
        codings = self.traits.loc[self.traits["coding"] != "", "coding"].tolist()
        if len(codings) > CODINGS_SHOWN:
            more = len(codings) - CODINGS_SHOWN
            codings[CODINGS_SHOWN:] = [f"The table `traits` has the coding of {more:,} more."]
        with_eqtls = self.traits.reindex(columns=["trait", "eqtls"], fill_value="").query(
            "eqtls != ''"
        )
        of_eqtls = [Account([row.trait], [row.eqtls]) for row in with_eqtls.itertuples()]
        adjustments = for_any_trait(of_eqtls + self._accounts("adjustments"), len(self))
        relatedness = for_any_trait(self._accounts("relatedness"), len(self))
        return self.run | {"adjustments": codings + adjustments, "relatedness": relatedness}

    def _accounts(self, key: str) -> list[Account]:
        """Gives what each preparation says under this key of run.json."""
        return [
            Account(traits.tolist(), self.run["preparations"][number - 1][key])
            for number, traits in self.traits.groupby("preparation")["trait"]
        ]

    @property
    def _samples(self) -> str:
        """Words the traits' numbers of samples."""
        fewest = self.traits["samples"].min()
        most = self.traits["samples"].max()
        return f"{most:,}" if fewest == most else f"{fewest:,}–{most:,}"

    def graph(self, network: int | str = 1) -> tuple[pd.DataFrame, pd.DataFrame]:
        nodes, edges = super().graph(network)
        edges = edges.drop(columns="trait").drop_duplicates(["source", "target"], ignore_index=True)
        nodes = nodes.drop(columns="trait")
        nodes = nodes[nodes["node"].isin([*edges["source"], *edges["target"]])]
        return nodes.drop_duplicates("node", ignore_index=True), edges

    @property
    def plots(self) -> Plots:
        from causeqtl.render.traits import draw_trait_map

        def of_a_trait(kind: str, result: Result, trait: str, **options: Any) -> "Figure":
            if trait not in self:
                raise InputError(f"This result has no trait {trait!r}.")
            # A report draws the traits of its cards, whose results are made already.
            made = {locus.trait: result for locus, result in self._best}
            return (made.get(trait) or self[trait]).plot(kind, **options)

        of_all_traits = super().plots["network"]

        def plot_network(result: Result, network: int = 1, trait: str | None = None) -> "Figure":
            if trait is None:
                return of_all_traits(result, network)
            return of_a_trait("network", result, trait, network=network)

        kinds = "profile", "locus", "region", "gene", "drop", "qq", "founders"
        return {
            "map": lambda result: draw_trait_map(result.tables),
            **{kind: partial(of_a_trait, kind) for kind in kinds},
            "network": plot_network,
        }

    @cached_property
    def _best(self) -> list[_Finding]:
        """Lists the loci that get a card."""
        best = overview.best_findings(self.loci).head(MOST_CARDS)
        return [_Finding(locus, self[locus.trait]) for locus in best.itertuples()]

    def findings(self) -> Findings:
        cards = []
        for number, (locus, result) in enumerate(self._best):
            card = locus_card(locus, result.tables, result.run["counts"], locus.trait)
            title = f"{locus.trait}. {card.title}"
            cards.append(replace(card, key=f"finding{number}", title=title))
        shown = ""
        if 0 < len(cards) < len(self.loci):
            shown = f"The best {len(cards)} have cards; the table has all."
        group_cards = overview.group_cards(self.tables, self.run["counts"])
        sentences = [*overview.opening(self.tables), *annotation_advice(self.run["counts"]), shown]
        return Findings(sentences, [*group_cards, *cards])

    def illustrations(self) -> Iterator[Illustration]:
        if len(self.loci):
            caption = (
                "Each point is a locus of one trait. A column of points is a locus that many share."
            )
            yield Illustration(caption, "map", place=OVERVIEW)
        for number, (locus, result) in enumerate(self._best):
            card_key = f"finding{number}"
            options = {"trait": locus.trait, "locus": locus.locus}
            if result.has_region(locus.locus):
                curves = result.tables["curves"]
                genes = curves.loc[curves["locus"] == locus.locus, "gene"].unique()
                options["genes"] = list(genes[1:2])  # the first curve is the trait's
                yield Illustration(REGION_CAPTION, "region", options, card_key)
            else:
                yield Illustration(locus_caption(self.run["counts"]), "locus", options, card_key)

    def methods(self) -> Methods:
        sentences = [
            "False discovery rates over all traits are Benjamini and Hochberg's, from the loci's "
            "genome-wide p-values, with any local loci as a list of their own."
        ]
        if len(self.tables.get("groups", ())):
            sentences.append(
                "Loci that traits share were tested against correlated false positives by Markov's "
                "inequality, and against the overlap of unrelated loci by a Poisson tail."
            )
        if self.traits["cases"].notna().any():
            sentences.append(
                "Binary traits were scanned by the score test, and their effects are log odds."
            )
        traits = counted(len(self), "trait")
        return mediation_methods(self._run_for_all, traits, self._samples, *sentences)
