"""What the results that have loci and mediators share."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from causeqtl.base import checks
from causeqtl.base.errors import InputError, examples
from causeqtl.results.locus_tables import empty_tables
from causeqtl.results.parts import CHECKS, OVERVIEW, Findings, Illustration, TableSpec
from causeqtl.results.result import Plots, Result
from causeqtl.results.wording.cards import MOST_CARDS, locus_findings
from causeqtl.results.wording.genes import chance
from causeqtl.results.wording.loci import answer_at, peak_location

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LOCUS_TABLES = {
    "loci": TableSpec(
        "Each locus, with its likeliest gene. p_none is the probability that no measured "
        "expression carries it.",
        leading="locus chromosome position lod p_fwer best_gene p_best shortlist p_none",
    ),
    "genes": TableSpec(
        "Each candidate's probability of being the gene, and of being so through its expression.",
        "p_causal",
        leading="locus symbol gene p_causal p_expression p_shared shortlisted measured "
        "layer p_layer",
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
    **dict.fromkeys(
        ("credible_sets", "curves", "drops", "founder_effects", "profile", "quantiles"), TableSpec()
    ),
    "gene_summary": TableSpec(),
    "gene_data": TableSpec(personal="gene_summary"),
}
_OF_A_MEDIATOR = {
    "gene": ("gene_summary", "A mediator moves with the trait within each genotype too."),
    "drop": ("drops", "Holding a mediator fixed lowers the trait's LOD, as chance may for others."),
}


class LocusResult(Result):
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
    def interactions(self) -> pd.DataFrame:
        """Lists each locus's effects by group, where that was asked for or they differ."""
        return self.tables.get("interactions", empty_tables()["interactions"])

    @property
    def profile(self) -> pd.DataFrame:
        return self.tables["profile"]

    def locus_plots(self) -> Plots:
        from causeqtl.render.by_gene import draw_classes, draw_drops
        from causeqtl.render.loci import draw_founders, draw_locus, draw_profile, draw_quantiles
        from causeqtl.render.style import PLAIN, label

        def numbered(locus: int) -> int:
            if self.loci.empty:
                raise InputError("This result has no locus.")
            return checks.whole_number("locus", locus, 1, len(self.loci))

        def locus(result: Result, locus: int = 1) -> "Figure":
            row = next(self.loci[numbered(locus) - 1 :].itertuples())
            where = peak_location(row._replace(snp=label(row.snp)), self.run["counts"]["unit"])
            genes = answer_at(self.tables, self.run["counts"], row.locus).genes
            return draw_locus(self.tables, genes, self.run["counts"], trait, row, where)

        def kept(name: str, locus: int) -> pd.DataFrame:
            if (rows := self._rows_at(name, numbered(locus))).empty:
                raise InputError(
                    f"This result cannot draw that for locus {locus}. It needs a measured "
                    "candidate, and samples with both its expression and the trait. If there are "
                    "such, map this trait again, alone."
                )
            return rows

        def gene(result: Result, locus: int = 1, gene: str | None = None) -> "Figure":
            summary, row = kept("gene_summary", locus), self.loci.iloc[locus - 1]
            features = self._rows_at("mediators", locus)
            features = summary[["gene"]].drop_duplicates().merge(features)
            names = features.filter(["gene", "parent_gene", "symbol"])
            if gene is not None and (features := features[(names == gene).any(axis=1)]).empty:
                raise InputError(f"Locus {locus} keeps the values of {examples(names['gene'])}.")
            own, values = next(features.itertuples()), self._rows_at("gene_data", locus)
            allele = row.get("counted_allele")
            copies = f"Copies of {label(allele)}" if allele else "Genotype"
            figure = draw_classes(
                summary[summary["gene"] == own.gene],
                values[values["gene"] == own.gene],
                "High alleles" if len(self.tables["founder_effects"]) else copies,
                name := label(own.gene, getattr(own, "symbol", "")),
                label(trait),
            )
            sure = f"it mediates with probability {chance(own.probability)}"
            figure.suptitle(f"{name} at locus {locus} of {label(trait)}: {sure}", **PLAIN)
            return figure

        def drop(result: Result, locus: int = 1) -> "Figure":
            drops, features = kept("drops", locus), self._rows_at("mediators", locus)
            local = features.loc[features["local"], "gene"]
            figure = draw_drops(drops, self.tables["chromosomes"], local)
            figure.suptitle(f"Locus {locus} of {label(trait)}, beyond any other loci", **PLAIN)
            return figure

        def founders(result: Result, locus: int = 1) -> "Figure":
            return draw_founders(self.tables, trait, numbered(locus))

        trait = self.run["settings"]["phenotype"]

        def profile(result: Result) -> "Figure":
            counts = self.run["counts"]
            called = [answer_at(self.tables, counts, locus).called for locus in self.loci["locus"]]
            return draw_profile(self.tables, counts, called)

        return {
            "profile": profile,
            "locus": locus,
            "gene": gene,
            "drop": drop,
            "qq": lambda result: draw_quantiles(result.tables),
            **({"founders": founders} if len(self.tables["founder_effects"]) else {}),
        }

    def _rows_at(self, name: str, locus: int) -> pd.DataFrame:
        table = self.tables[name] if name in self.tables else empty_tables()[name]
        return table[table["locus"] == locus]

    def locus_findings(self) -> Findings:
        return locus_findings(self.tables, self.run["counts"], self.run["settings"]["phenotype"])

    def checks(self) -> dict[str, list[str]]:
        if (inflation := self.run["counts"].get("inflation")) is None:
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
            caption = (
                "How strongly each marker is associated with the trait (top) and with the "
                "likeliest genes (middle). Below: each candidate gene in its place."
            )
            yield Illustration(caption, "locus", {"locus": locus}, f"locus{locus}")
            if answer_at(self.tables, self.run["counts"], locus).mediator:
                for kind, (name, caption) in _OF_A_MEDIATOR.items():
                    if len(self._rows_at(name, locus)):
                        yield Illustration(caption, kind, {"locus": locus}, f"locus{locus}")
            if (self.tables["founder_effects"].query("gene != ''")["locus"] == locus).any():
                caption = "Under mediation, the founders' effects lie on a line."
                yield Illustration(caption, "founders", {"locus": locus}, f"locus{locus}")
        if len(self.tables.get("quantiles", ())):
            caption = "QQ plot of the trait's scan. Without any locus, it would follow the line."
            yield Illustration(caption, "qq", place=CHECKS)
