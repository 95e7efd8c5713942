"""What the report says of triplets and their networks."""

from collections.abc import Iterator, Mapping

import pandas as pd

from causeqtl.analyses.npars.summary import error_control
from causeqtl.base.errors import counted
from causeqtl.results.folder import Run
from causeqtl.results.parts import CHECKS, Card, Illustration
from causeqtl.results.wording.genes import gene_name
from causeqtl.results.wording.loci import location
from causeqtl.stats.error_rates import FWER_LEVEL

TRIPLETS_LISTED = 25
NETWORKS_DRAWN = 3
_CARD_KEY = "triplets-found"
_ARROWS = {
    "causal": "SNP → gene → trait",
    "reactive": "SNP → trait → gene",
    "independent": "gene ← SNP → trait",
    "converge_phenotype": "SNP → trait ← gene",
    "converge_gene": "SNP → gene ← trait",
    "full": "all three linked",
}


def triplet_card(run: Run, triplets: pd.DataFrame, unit: str | None) -> Card:
    title = "Triplets of a SNP, a gene and the trait"
    if triplets.empty:
        kind = "of a selected structure " if run["counts"]["connected_triplets"] else ""
        return Card(_CARD_KEY, title, "none", [f"No triplet {kind}is connected."])
    passed = triplets[triplets["p_fwer"] <= FWER_LEVEL]
    facts = {"How sure": error_control(run, triplets)}
    if passed.empty:
        verdict = "No triplet of a SNP, a gene and the trait is shown to be more than chance."
        sentences = [verdict, "The table of triplets is therefore no list of findings."]
        return Card(_CARD_KEY, title, "failed", sentences, facts)
    # If every triplet in the table passes, so may others that were not selected.
    opening = "At least " if len(passed) == len(triplets) else "In all, "
    sentences = [
        f"{opening}{counted(len(passed), 'triplet')} of a SNP, a gene and the trait "
        f"{'is' if len(passed) == 1 else 'are'} connected beyond chance.",
        "That does not make the gene a mediator.",
    ]
    if len(passed) > TRIPLETS_LISTED:
        sentences.append(f"These are the first {TRIPLETS_LISTED}; the table has all.")
    rows = [
        [gene_name(row), location(row, unit), f"{row.p_fwer:.2g}", _ARROWS[row.structure]]
        for row in passed.head(TRIPLETS_LISTED).itertuples()
    ]
    header = ["Gene", "SNP", "Genome-wide p", "Best fit"]
    return Card(_CARD_KEY, title, "found", sentences, facts, [header, *rows])


def triplet_illustrations(run: Run, tables: Mapping[str, pd.DataFrame]) -> Iterator[Illustration]:
    """Lists the report's figures. What failed error control appears only along the genome."""
    triplets = tables["triplets"]
    networks = tables["networks"]
    if triplets.empty:
        return
    yield Illustration("The best triplets, at their SNPs.", "genome", place=_CARD_KEY)

    drawable = triplets[triplets["rank"].isin(tables["triplet_summary"]["rank"])]
    if run["counts"]["permutations"]:
        networks = networks[networks["triplets_passed"] == networks["triplets"]]
        drawable = drawable[drawable["p_fwer"] <= FWER_LEVEL]
        assurance = ", all of whose triplets pass"
        caution = ""
    else:
        assurance = ""
        caution = " It was not tested, and may be chance."
    for rank in networks["rank"][:NETWORKS_DRAWN]:
        yield Illustration(f"Network {rank}{assurance}.{caution}", "network", {"network": rank})
    best_mediators = drawable.loc[drawable["mediator"], "rank"].head(2)
    best_triplet = drawable["rank"].head(1)
    for rank in dict.fromkeys([*best_mediators, *best_triplet]):
        caption = f"Triplet {rank}: the values as given, by genotype.{caution}"
        yield Illustration(caption, "triplet", {"rank": rank})
    if len(tables["evidence_counts"]):
        caption = "Triplets: the evidence observed, against that in shuffled data."
        yield Illustration(caption, "shuffles", place=CHECKS)
