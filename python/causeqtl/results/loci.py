"""What the results that have loci and mediators share."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from causeqtl.base import checks
from causeqtl.base.errors import InputError
from causeqtl.base.settings import Names
from causeqtl.base.text import printable
from causeqtl.results.locus_tables import empty_tables
from causeqtl.results.parts import CHECKS, OVERVIEW, Findings, Illustration, TableSpec
from causeqtl.results.region_plot import REGION_CAPTION, plot_region, row_called
from causeqtl.results.result import Plots, Result
from causeqtl.results.wording.cards import MOST_CARDS, locus_findings
from causeqtl.results.wording.genes import chance, has_expression
from causeqtl.results.wording.loci import answer_at, peak_location, stated_lods

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causeqtl.render.view import LocusView

LOCUS_TABLES = {
    "loci": TableSpec(
        "Each locus, with its likeliest gene. Any p_none is the probability that nothing which "
        "was measured mediates it.",
        leading="locus chromosome position gwas_id gwas_p lod p_fwer variance_explained "
        "best_symbol best_gene p_best shortlist p_none",
    ),
    "genes": TableSpec(
        "Each candidate's probability of being the gene, with the evidence that the study has.",
        "p_causal",
        leading="locus symbol gene p_causal p_expression p_shared shortlisted measured "
        "layer p_layer protein_changes likeliest_changes",
    ),
    "variants": TableSpec(
        "The likeliest of the listed sequence variants, and what each does to a gene.",
        "probability",
        leading="locus variant position symbol gene consequence protein_change lod probability",
    ),
    "mediators": TableSpec(
        "Each measured candidate's probability of mediating, and its likeliest explanation. "
        "Distant genes are listed by their drop in LOD alone.",
        leading="locus symbol gene layer probability verdict effect effect_low effect_high",
    ),
    "interactions": TableSpec(
        "A locus's effect in each group. p_value tests whether the groups differ, or whether "
        "heterozygotes depart from the mean of the homozygotes.",
        leading="locus covariate group samples effect standard_error p_value",
    ),
    "credible_sets": TableSpec(
        "The fewest markers that hold the acting variant, or the nearest to it, with probability "
        "0.95.",
        in_report=False,
    ),
    "curves": TableSpec(),
    "gene_track": TableSpec(),
    "drops": TableSpec(),
    "founder_effects": TableSpec(
        "Each founder's effect on the trait, whose gene is empty, and on the likeliest genes.",
        in_report=False,
    ),
    "profile": TableSpec(),
    "quantiles": TableSpec(),
    "gene_summary": TableSpec(),
    "gene_data": TableSpec(personal="gene_summary"),
}


def locus_caption(counts: Mapping[str, Any]) -> str:
    genes = " and with the likeliest genes (middle)" if has_expression(counts) else ""
    return (
        f"How strongly each marker is associated with the trait (top){genes}. Below: each "
        "candidate gene in its place."
    )


class LocusResult(Result):
    """A result with the tables, plots and findings of a trait's loci."""

    @property
    def loci(self) -> pd.DataFrame:
        return self.tables["loci"]

    @property
    def genes(self) -> pd.DataFrame:
        """Lists each locus's candidates, measured or not, with their probabilities."""
        if "genes" not in self.tables:
            raise InputError(
                "This result was saved before genes were judged by any route; repeat the run."
            )
        return self.tables["genes"]

    @property
    def mediators(self) -> pd.DataFrame:
        return self.tables["mediators"]

    @property
    def variants(self) -> pd.DataFrame:
        """Lists each locus's likeliest sequence variants, if the study was given `variants`."""
        return self.tables.get("variants", empty_tables()["variants"])

    @property
    def interactions(self) -> pd.DataFrame:
        """Lists each locus's effects by group, where that was asked for or they differ."""
        return self.tables.get("interactions", empty_tables()["interactions"])

    @property
    def profile(self) -> pd.DataFrame:
        return self.tables["profile"]

    def locus_plots(self) -> Plots:
        plots: dict[str, Callable[..., Figure]] = {
            "profile": LocusResult._plot_profile,
            "locus": LocusResult._plot_locus,
            "gene": LocusResult._plot_gene,
            "drop": LocusResult._plot_drops,
            "qq": LocusResult._plot_quantiles,
        }
        if self.run["counts"].get("unit"):
            plots["region"] = LocusResult._plot_region
        if self._has_founders:
            plots["founders"] = LocusResult._plot_founders
        return plots

    # Each plot imports what draws it, so that Matplotlib loads only when it is needed.

    def _plot_profile(self) -> "Figure":
        from causeqtl.render.loci import draw_profile

        counts = self.run["counts"]
        called = [answer_at(self.tables, counts, locus).called for locus in self.loci["locus"]]
        return draw_profile(self.tables, counts, called)

    def _plot_quantiles(self) -> "Figure":
        from causeqtl.render.loci import draw_quantiles

        return draw_quantiles(self.tables)

    def _view(self, locus: int) -> "LocusView":
        from causeqtl.render.style import label
        from causeqtl.render.view import LocusView

        counts = self.run["counts"]
        row = next(self.loci[self._checked_locus(locus) - 1 :].itertuples())
        trait = label(self._trait_name)
        where = peak_location(row._replace(snp=label(row.snp)), counts["unit"])
        return LocusView(
            title=printable(f"Locus {row.locus} of {trait}: {where}"),
            trait=f"{trait} (score test)" if counts["cases"] else trait,
            locus=row,
            unit=counts["unit"],
            curves=self._rows_at("curves", row.locus),
            genes=answer_at(self.tables, counts, row.locus).genes,
            threshold=counts["lod_threshold"],
        )

    def _plot_locus(self, locus: int = 1) -> "Figure":
        from causeqtl.render.loci import Scanned, draw_locus

        view = self._view(locus)
        held = "all other loci held fixed"
        if len(self._rows_at("interactions", view.locus.locus)):
            held += ",\nwith any interactions"
        return draw_locus(view, Scanned(self.profile, stated_lods(view.locus), held))

    def _plot_region(
        self,
        locus: int = 1,
        genes: Names = (),
        start: float | None = None,
        end: float | None = None,
    ) -> "Figure":
        view = self._view(locus)
        variants = self._rows_at("variants", view.locus.locus)
        return plot_region(self, view, variants, genes, (start, end))

    def _plot_gene(self, locus: int = 1, gene: str | None = None) -> "Figure":
        from causeqtl.render.by_gene import draw_classes, genotype_axis_name
        from causeqtl.render.style import PLAIN, gene_label, label

        locus = self._checked_locus(locus)
        summary = self._rows_to_draw("gene_summary", locus)
        counted_allele = self.loci.iloc[locus - 1].get("counted_allele")
        feature = self._feature_to_draw(summary, locus, gene)
        values = self._rows_at("gene_data", locus)
        feature_name = gene_label(feature)
        trait_name = label(self._trait_name)
        figure = draw_classes(
            summary[summary["gene"] == feature.gene],
            values[values["gene"] == feature.gene],
            "High alleles" if self._has_founders else genotype_axis_name(counted_allele),
            feature_name,
            trait_name,
        )
        verdict = f"it mediates with probability {chance(feature.probability)}"
        figure.suptitle(f"{feature_name} at locus {locus} of {trait_name}: {verdict}", **PLAIN)
        return figure

    def _feature_to_draw(self, summary: pd.DataFrame, locus: int, gene: str | None) -> Any:
        """Gives the row in `mediators` of the named gene, or else of the likeliest."""
        features = self._rows_at("mediators", locus)
        features = features[features["gene"].isin(summary["gene"])]
        if gene is not None:
            return row_called(gene, features)
        owners = features.get("parent_gene", features["gene"])
        ranked = pd.Index(answer_at(self.tables, self.run["counts"], locus).genes["gene"])
        return next(features.iloc[[ranked.get_indexer(owners).argmin()]].itertuples())

    def _plot_drops(self, locus: int = 1) -> "Figure":
        from causeqtl.render.by_gene import draw_drops
        from causeqtl.render.style import label

        locus = self._checked_locus(locus)
        drops = self._rows_to_draw("drops", locus)
        features = self._rows_at("mediators", locus)
        candidates = features.loc[features["local"], "gene"]
        title = f"Locus {locus} of {label(self._trait_name)}, beyond any other loci"
        return draw_drops(drops, self.tables["chromosomes"], candidates, title)

    def _plot_founders(self, locus: int = 1) -> "Figure":
        from causeqtl.render.loci import draw_founders

        return draw_founders(self.tables, self._trait_name, self._checked_locus(locus))

    @property
    def _trait_name(self) -> str:
        return cast(str, self.run["settings"]["phenotype"])

    @property
    def _has_founders(self) -> bool:
        return len(self.tables["founder_effects"]) > 0

    def _checked_locus(self, locus: int) -> int:
        if self.loci.empty:
            raise InputError("This result has no locus.")
        return checks.whole_number("locus", locus, 1, len(self.loci))

    def _rows_to_draw(self, name: str, locus: int) -> pd.DataFrame:
        """Gives a table's rows at a locus, or says why there are none."""
        rows = self._rows_at(name, locus)
        if rows.empty:
            raise InputError(
                f"This result cannot draw that for locus {locus}. It needs a measured "
                "candidate, and samples with both its expression and the trait. If there are "
                "such, map this trait again, alone."
            )
        return rows

    def _rows_at(self, name: str, locus: int) -> pd.DataFrame:
        table = self.tables[name] if name in self.tables else empty_tables()[name]
        return table[table["locus"] == locus]

    def locus_findings(self) -> Findings:
        return locus_findings(self.tables, self.run["counts"], self._trait_name)

    def checks(self) -> dict[str, list[str]]:
        inflation = self.run["counts"].get("inflation")
        if inflation is None:
            return super().checks()
        return super().checks() | {
            "Inflation": [
                f"The trait's median test is {inflation:.2f} times that of chance (λ).",
                "Hidden structure raises that above 1. So do real loci where LD is long, as in a "
                "cross; with few independent markers, it is also noisy.",
            ]
        }

    def locus_illustrations(self) -> Iterator[Illustration]:
        if len(self.profile):
            caption = "The trait's association with each marker. Loci are numbered."
            yield Illustration(caption, "profile", place=OVERVIEW)
        for locus in self.loci["locus"][:MOST_CARDS]:
            yield from self._illustrations_on_card(locus)
        if len(self.tables.get("quantiles", ())):
            caption = "QQ plot of the trait's scan. Without any locus, it would follow the line."
            yield Illustration(caption, "qq", place=CHECKS)

    def has_region(self, locus: int) -> bool:
        """Says whether a locus has a place, without which it has no plot `region`."""
        return bool(self.run["counts"]["unit"]) and pd.notna(self.loci["position"][locus - 1])

    def _illustrations_on_card(self, locus: int) -> Iterator[Illustration]:
        card_key = f"locus{locus}"
        options = {"locus": locus}
        yield Illustration(locus_caption(self.run["counts"]), "locus", options, card_key)
        if self.has_region(locus):
            yield Illustration(REGION_CAPTION, "region", options, card_key)
        if answer_at(self.tables, self.run["counts"], locus).mediator:
            if len(self._rows_at("gene_summary", locus)):
                caption = "A mediator's slope within each genotype is like that between them."
                yield Illustration(caption, "gene", options, card_key)
            if len(self._rows_at("drops", locus)):
                caption = (
                    "Holding a mediator fixed lowers the trait's LOD, as chance may for others."
                )
                yield Illustration(caption, "drop", options, card_key)
        if (self._rows_at("founder_effects", locus)["gene"] != "").any():
            caption = "Under mediation, the founders' effects lie on a line."
            yield Illustration(caption, "founders", options, card_key)
