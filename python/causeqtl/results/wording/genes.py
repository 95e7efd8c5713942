"""Which gene is behind a locus or a hotspot, and by which route, in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from causeqtl.base.errors import counted
from causeqtl.base.text import short_probability
from causeqtl.cohort.checks.copies import IS_TRAIT
from causeqtl.mediation.priors import CALL, SHORTLIST

SHORTLIST_NAMED, GENES_LISTED = 8, 6
WORTH_NAMING = 0.1


def gene_name(row: Any) -> str:
    symbol = getattr(row, "symbol", "")
    return f"{symbol} ({row.gene})" if symbol and symbol != row.gene else str(row.gene)


def short_name(row: Any) -> str:
    return str(getattr(row, "symbol", "") or row.gene)


def chance(probability: float) -> str:
    return short_probability(probability).replace("<", "under ").replace(">", "over ")


@dataclass(frozen=True)
class Answer:
    """An answer words the candidates of one locus, which come the likeliest first.

    Results of formats 1 and 2 have no `p_causal`, and get only what is said of expression.
    """

    genes: pd.DataFrame  # with `p_expression`, and as a rule `p_causal`, `shortlisted`, `measured`
    dropped: pd.DataFrame
    counts: Mapping[str, Any]

    @property
    def _is_by_any_route(self) -> bool:
        return "p_causal" in self.genes

    @property
    def called(self) -> Any:
        """Gives the row of the gene that is called, by whatever route, or None."""
        column = "p_causal" if self._is_by_any_route else "p_expression"
        return next(self.genes[self.genes[column] > CALL].itertuples(), None)

    @property
    def mediator(self) -> Any:
        """Gives the row of the gene that is called through its expression, or None."""
        return next(self.genes[self.genes["p_expression"] > CALL].itertuples(), None)

    @property
    def standing(self) -> Literal["found", "undecided"]:
        return "found" if self.called else "undecided"

    def which(self) -> list[str]:
        """Names the likeliest gene, and the shortlist."""
        if self.genes.empty:
            return ["No gene of the study or its annotation is a candidate here."]
        if not self._is_by_any_route:
            return []
        best, listed = next(self.genes.itertuples()), self.genes[self.genes["shortlisted"]]
        opening = "The gene is" if self.called else "Undecided. The likeliest gene is"
        lines = [f"{opening} {gene_name(best)}, with probability {chance(best.p_causal)}."]
        if len(listed) > 1:
            named = [
                f"{short_name(g)} {short_probability(g.p_causal)}"
                for g in listed.head(SHORTLIST_NAMED).itertuples()
            ]
            more = f", and {len(listed) - len(named)} more" * (len(listed) > len(named))
            lines.append(
                f"Shortlist of {len(listed)}, among {len(self.genes):,}: {', '.join(named)}{more}."
            )
        if (held := self.genes["p_causal"].sum()) < SHORTLIST:
            lines.append(f"With probability {chance(1 - held)} it is none of the candidates.")
        return lines

    def how(self) -> list[str]:
        """Says whether the locus acts through expression, and what could not be looked at."""
        if gene := self.mediator:
            sure = f"with probability {chance(gene.p_expression)}"
            carries = f"{gene_name(gene)} mediates it: its expression carries the effect, {sure}."
            several = getattr(gene, "shared_signals", 0)
            ratio = [f"Its {several:.0f} eQTLs move the trait in one ratio."] * (several > 1)
            return [carries, *ratio, *self._nearest(gene)]
        total, left_out = self.genes["p_expression"].sum(), self._left_out()
        if self.counts.get("pairing_in_doubt"):
            return ["Its route is undecided: without local eQTLs, the samples may be mismatched."]
        if shared := self._one_shared_variant():
            return shared + left_out
        if left_out:
            return ["Its route is undecided.", *left_out]
        if total < 1 - CALL:
            return [
                f"The measured expression carries it with probability {chance(total)}. Look for a "
                "changed protein, a gene that was not measured, or another tissue."
            ] * bool(len(self.genes))
        best = next(self.genes.nlargest(1, "p_expression").itertuples())
        most = f" ({short_name(best)} {best.p_expression:.2f})" * (
            best.p_expression >= WORTH_NAMING
        )
        carried = f"the measured expression carries it with probability {chance(total)}"
        return [f"Its route is undecided: {carried}{most}."]

    def _one_shared_variant(self) -> list[str]:
        """Names the genes that share a variant with a trait which no sample with genes has."""
        if "p_shared" not in self.genes:
            return []
        sharing = self.genes[self.genes["p_shared"] > 0.5].nlargest(3, "p_expression")
        if sharing.empty or sharing["shared_signals"].iloc[0] > 1:
            return []
        names = ", ".join(
            f"{short_name(own)} (probability {chance(own.p_shared)})"
            for own in sharing.itertuples()
        )
        return [
            f"The trait shares a variant with the expression of {names}. From one shared variant, "
            "these data cannot tell mediation from a direct effect."
        ]

    def _nearest(self, gene: Any) -> list[str]:
        """Says which of several layers lies nearest to the trait."""
        if "layer" not in self.genes:
            return []
        opening = (
            "Nearest to the trait is"
            if gene.p_layer > CALL
            else "Which layer is nearest to the trait is undecided; the likeliest is"
        )
        return [f"{opening} its {gene.layer}, with probability {chance(gene.p_layer)}."]

    def _left_out(self) -> list[str]:
        """Names the shortlisted genes whose expression was given, but could not be used."""
        if not self._is_by_any_route:
            return []
        reasons = self.dropped.query("kind == 'gene'")
        reasons = reasons[~reasons["reason"].str.startswith(IS_TRAIT)]
        listed = self.genes[self.genes["shortlisted"]].merge(reasons, left_on="gene", right_on="id")
        return [
            f"The expression of {gene_name(g)} was left out: {g.reason}."
            for g in listed.head(3).itertuples()
        ]

    def unplaced(self) -> list[str]:
        """Counts the candidates without a position, in a study where others have one."""
        if "map_start" not in self.genes or self.counts["reach"] is None:
            return []
        count = int(self.genes["map_start"].isna().sum())
        return [f"Candidates without a position: {count}."] * bool(count)

    def rows(self) -> list[list[str]]:
        """Tabulates the likeliest candidates, below a header."""
        heading = f"The likeliest of {counted(len(self.genes), 'candidate')}"
        columns = {
            "p_causal": "Is the gene",
            "p_shared": "Shares a variant",
            "p_expression": "Through its expression",
        }
        columns = {name: title for name, title in columns.items() if name in self.genes}
        rows = [
            [gene_name(row), *(chance(getattr(row, name)) for name in columns)]
            for row in self.genes.head(GENES_LISTED).itertuples()
        ]
        for cells, measured in zip(rows, self.genes.get("measured", ()), strict=False):
            cells[2:] = cells[2:] if measured else ["not measured"] * len(cells[2:])
        return [[heading, *columns.values()], *rows] if rows else []


def annotation_advice(counts: Mapping[str, Any]) -> list[str]:
    """Says how more annotation would sharpen the answer."""
    if counts["reach"] is None:
        return [
            "Any gene could be a candidate: positions of SNPs and genes would sharpen the answer."
        ]
    only_measured = "Only measured genes competed. If others exist, list them all in `genes`."
    unplaced = (
        f"{counted(counts['unplaced_genes'], 'gene')} without a position competed only where a "
        "locus changes their expression."
    )
    return [only_measured] * (counts.get("unmeasured_genes") == 0) + [unplaced] * bool(
        counts["unplaced_genes"]
    )


def model_sentences(counts: Mapping[str, Any], near: str) -> list[str]:
    """Describes for a methods paragraph how the genes that lie `near` a locus were compared."""
    if "unmeasured_genes" not in counts:
        return [f"Genes {near} competed to mediate it in a Bayesian model, with calls at {CALL}."]
    return [
        f"All annotated genes {near} competed in a Bayesian model, each through its expression or "
        "its product. The genes elsewhere set the confounding to be expected.",
        f"A gene was called above {CALL}, and a shortlist is the fewest that hold {SHORTLIST}.",
    ]
