"""Which gene is behind a locus or a hotspot, and by which route, in words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from causeqtl.base.errors import counted
from causeqtl.base.limits import FEWEST_SAMPLES
from causeqtl.base.text import short_probability
from causeqtl.cohort.checks.copies import IS_TRAIT
from causeqtl.mediation.priors import CALL, SHORTLIST
from causeqtl.results.wording.gwas import has_tissues

SHORTLIST_NAMED = 8  # the most genes that a sentence names
GENES_LISTED = 6  # the most genes in a card's table
CHANGES_NAMED = 3  # the most changes of proteins that a sentence names
WORTH_NAMING = 0.1  # the least probability at which an undecided mediator is named
_COLUMN_TITLES = {
    "p_causal": "Is the gene",
    "p_shared": "Shares a variant",
    "p_expression": "Through its expression",
}


def gene_name(row: Any) -> str:
    """Names the gene of a table's row by its symbol and its ID, or by the ID alone."""
    symbol = getattr(row, "symbol", "")
    return f"{symbol} ({row.gene})" if symbol and symbol != row.gene else str(row.gene)


def short_name(row: Any) -> str:
    return str(getattr(row, "symbol", "") or row.gene)


def has_expression(counts: Mapping[str, Any]) -> bool:
    return bool(counts.get("has_expression", True))  # results of formats 1 to 3 always had some


def chance(probability: float) -> str:
    """Writes a probability for a sentence, such as "0.42" or "over 0.99"."""
    return short_probability(probability).replace("<", "under ").replace(">", "over ")


@dataclass(frozen=True)
class Answer:
    """An answer words the candidates of one locus, which come the likeliest first.

    Results of formats 1 and 2 have no `p_causal`, and get only what is said of expression.
    """

    genes: pd.DataFrame  # with `p_expression`, and as a rule `p_causal`, `shortlisted`, `measured`
    dropped: pd.DataFrame
    counts: Mapping[str, Any]
    variants: pd.DataFrame | None = None  # the likeliest first
    mediators: pd.DataFrame | None = None  # the genes' features

    @property
    def _has_p_causal(self) -> bool:
        return "p_causal" in self.genes

    @property
    def called(self) -> Any:
        """Gives the row of the gene that is called, by whatever route, or None."""
        column = "p_causal" if self._has_p_causal else "p_expression"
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
        if not self._has_p_causal:
            return []
        best = next(self.genes.itertuples())
        opening = "The gene is" if self.called else "Undecided. The likeliest gene is"
        lines = [f"{opening} {gene_name(best)}, with probability {chance(best.p_causal)}."]
        shortlist = self.genes[self.genes["shortlisted"]]
        if len(shortlist) > 1:
            lines.append(self._shortlist_sentence(shortlist))
        p_any_candidate = self.genes["p_causal"].sum()
        if p_any_candidate < SHORTLIST:
            p_none = chance(1 - p_any_candidate)
            lines.append(f"With probability {p_none} it is none of the candidates.")
        return lines

    def _shortlist_sentence(self, shortlist: pd.DataFrame) -> str:
        entries = [
            f"{short_name(gene)} {short_probability(gene.p_causal)}"
            for gene in shortlist.head(SHORTLIST_NAMED).itertuples()
        ]
        if len(shortlist) > SHORTLIST_NAMED:
            entries.append(f"and {len(shortlist) - SHORTLIST_NAMED} more")
        return f"Shortlist of {len(shortlist)}, among {len(self.genes):,}: {', '.join(entries)}."

    def protein_changes(self) -> list[str]:
        """Names the likeliest of the listed variants that change a shortlisted gene's protein."""
        if self.variants is None or not self.counts.get("has_variants") or self.genes.empty:
            return []
        shortlist = self.genes.loc[self.genes["shortlisted"], "gene"]
        is_named = self.variants["changes_protein"] & self.variants["gene"].isin(shortlist)
        names = [
            f"{short_name(row)} {row.protein_change or f'({row.consequence}, {row.variant})'} "
            f"{short_probability(row.probability)}"
            for row in self.variants[is_named].head(CHANGES_NAMED).itertuples()
        ]
        if not names:
            return ["No listed variant that fits the trait changes a shortlisted protein."]
        return [f"The likeliest changes of a protein: {', '.join(names)}."]

    def how(self) -> list[str]:
        """Says whether the locus acts through expression, and what could not be looked at."""
        if not has_expression(self.counts):
            return []
        if mediator := self.mediator:
            return self._mediation_sentences(mediator)
        left_out = self._left_out()
        if shared_variant := self._one_shared_variant():
            return shared_variant + left_out
        if self.counts.get("pairing_in_doubt"):
            doubt = "Its route is undecided: without local eQTLs, the samples may be mismatched."
            return [doubt, *left_out]
        if left_out:
            return ["Its route is undecided.", *left_out]
        if self.genes.empty:
            return []
        if has_tissues(self.counts) and not self.genes["measured"].any():
            return ["The eQTL statistics cover no candidate here, so position alone decided."]

        p_expression = self.genes["p_expression"].sum()
        if p_expression < 1 - CALL:
            return [
                f"The measured expression carries it with probability {chance(p_expression)}. Look "
                "for a changed protein, a gene that was not measured, or another tissue."
            ]
        carries = f"the measured expression carries it with probability {chance(p_expression)}"
        best = next(self.genes.nlargest(1, "p_expression").itertuples())
        if best.p_expression >= WORTH_NAMING:
            carries += f" ({short_name(best)} {best.p_expression:.2f})"
        return [f"Its route is undecided: {carries}."]

    def _mediation_sentences(self, mediator: Any) -> list[str]:
        lines = [
            f"{gene_name(mediator)} mediates it: its expression carries the effect, with "
            f"probability {chance(mediator.p_expression)}."
        ]
        shared_signals = getattr(mediator, "shared_signals", 0)
        if shared_signals > 1:
            lines.append(f"Its {shared_signals:.0f} eQTLs move the trait in one ratio.")
        return lines + self._nearest_layer(mediator)

    def _one_shared_variant(self) -> list[str]:
        """Names the genes whose expression shares one variant with the trait.

        That is worth saying where too few samples have both to show a slope. Results of format 3
        have `p_shared` only then, and no count of those samples.
        """
        if "p_shared" not in self.genes or self.counts.get("shared_samples", 0) >= FEWEST_SAMPLES:
            return []
        sharing = self.genes[self.genes["p_shared"] > 0.5].nlargest(3, "p_expression")
        if sharing.empty or sharing["shared_signals"].iloc[0] > 1:
            return []
        names = ", ".join(
            f"{short_name(gene)} (probability {chance(gene.p_shared)})"
            for gene in sharing.itertuples()
        )
        return [
            f"The trait shares a variant with the expression of {names}. From one shared variant, "
            "these data cannot tell mediation from a direct effect.",
            *(line for gene in sharing.itertuples() for line in self._best_statistics(gene)),
        ]

    def _best_statistics(self, gene: Any) -> list[str]:
        """Says which of a gene's eQTL statistics fit its signal best, if the study has such."""
        if not has_tissues(self.counts):
            return []
        return self._best_tissue(gene) + self._best_feature(gene)

    def _best_feature(self, gene: Any) -> list[str]:
        """Names the best of a gene's features, such as its introns, in its best tissue."""
        if self.mediators is None:
            return []
        features = self.mediators[self.mediators["parent_gene"] == gene.gene]
        if "layer" in features:
            features = features[features["layer"] == gene.layer]
        if len(features) < 2:
            return []
        best = next(features.nlargest(1, "p_nearest").itertuples())
        return [
            f"Of the {len(features)} features of {short_name(gene)}, {best.gene} fits best, with "
            f"probability {chance(best.p_nearest)}."
        ]

    def _best_tissue(self, gene: Any) -> list[str]:
        """Says which of several files of eQTL statistics fits a gene's signal best."""
        if "layer" not in self.genes:
            return []
        tried = self.counts["eqtl_layers"]
        opening = "" if gene.p_layer > CALL else "Its tissue is undecided. "
        return [
            f"{opening}For {short_name(gene)}, {gene.layer} fits best of the {tried} tried, with "
            f"probability {chance(gene.p_layer)}."
        ]

    def _nearest_layer(self, gene: Any) -> list[str]:
        """Says which of several layers lies nearest to the trait."""
        if "layer" not in self.genes or has_tissues(self.counts):
            return self._best_statistics(gene)
        opening = (
            "Nearest to the trait is"
            if gene.p_layer > CALL
            else "Which layer is nearest to the trait is undecided; the likeliest is"
        )
        return [f"{opening} its {gene.layer}, with probability {chance(gene.p_layer)}."]

    def _left_out(self) -> list[str]:
        """Names the shortlisted genes whose expression was given, but could not be used."""
        if not self._has_p_causal:
            return []
        reasons = self.dropped.query("kind == 'gene'")
        reasons = reasons[~reasons["reason"].str.startswith(IS_TRAIT)]
        shortlist = self.genes[self.genes["shortlisted"]]
        left_out = shortlist.merge(reasons, left_on="gene", right_on="id")
        return [
            f"The expression of {gene_name(gene)} was left out: {gene.reason}."
            for gene in left_out.head(3).itertuples()
        ]

    def unplaced(self) -> list[str]:
        """Counts the candidates without a position, in a study where others have one."""
        if "map_start" not in self.genes or self.counts["reach"] is None:
            return []
        count = int(self.genes["map_start"].isna().sum())
        return [f"Candidates without a position: {count}."] if count else []

    def rows(self) -> list[list[str]]:
        """Tabulates the likeliest candidates, below a header."""
        if self.genes.empty:
            return []
        columns = [name for name in _COLUMN_TITLES if name in self.genes]
        if not has_expression(self.counts):
            columns = ["p_causal"]
        has_changes = "protein_changes" in self.genes
        heading = f"The likeliest of {counted(len(self.genes), 'candidate')}"
        rows = [[heading, *(_COLUMN_TITLES[name] for name in columns)]]
        if has_changes:
            rows[0].append("Changes of its protein")
        for gene in self.genes.head(GENES_LISTED).itertuples():
            cells = [chance(getattr(gene, name)) for name in columns]
            if not getattr(gene, "measured", True):
                # Only the first probability, that of being the gene, needs no expression.
                cells[1:] = ["not measured"] * (len(cells) - 1)
            if has_changes:
                cells.append(_changes_in_words(gene))
            rows.append([gene_name(gene), *cells])
        return rows


def _changes_in_words(gene: Any) -> str:
    unnamed = gene.protein_changes - len(gene.likeliest_changes.split(", "))
    if unnamed > 0:
        return f"{gene.likeliest_changes} and {unnamed:,} more"
    return gene.likeliest_changes or "none listed"


def annotation_advice(counts: Mapping[str, Any]) -> list[str]:
    """Says how more annotation would sharpen the answer."""
    if counts["reach"] is None and not has_expression(counts):
        return ["No gene was judged: give the genes and their positions in `genes`."]
    if counts["reach"] is None:
        return [
            "Any gene could be a candidate: positions of SNPs and genes would sharpen the answer."
        ]
    advice = []
    if counts.get("annotation_is_sparse"):
        advice.append(
            "The genes lie too far apart to be all that there are, so much of each locus goes to "
            "those that are not listed. List them all in `genes`."
        )
    elif counts.get("unmeasured_genes") == 0:
        advice.append("Only measured genes competed. If others exist, list them all in `genes`.")
    if counts["unplaced_genes"]:
        advice.append(
            f"{counted(counts['unplaced_genes'], 'gene')} without a position competed only where a "
            "locus changes their expression."
        )
    return advice


def model_sentences(counts: Mapping[str, Any], near: str) -> list[str]:
    """Describes for a methods paragraph how the genes that lie `near` a locus were compared."""
    if "unmeasured_genes" not in counts:
        return [f"Genes {near} competed to mediate it in a Bayesian model, with calls at {CALL}."]
    competed = f"All annotated genes {near} competed in a Bayesian model"
    sentences = [f"{competed}, by the trait's likelihood where their variants would lie."]
    if has_tissues(counts):
        sentences = [
            f"{competed}: by whether their eQTLs fall on the trait's signals and move it in one "
            "ratio, or else by their position."
        ]
    elif has_expression(counts):
        sentences = [
            f"{competed}, each through its expression or its product. The genes elsewhere set the "
            "confounding to be expected."
        ]
    if counts.get("has_variants"):
        sentences.append("A gene's product was weighed by the variants that change its protein.")
    if counts.get("pools_targets"):
        sentences.append("The evidence of each locus's distant targets was pooled.")
    sentences.append(
        f"A gene was called above {CALL}, and a shortlist is the fewest that hold {SHORTLIST}."
    )
    return sentences
