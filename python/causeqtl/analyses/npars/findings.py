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

TRIPLETS_LISTED, NETWORKS_DRAWN = 25, 3
_KEY = "triplets-found"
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
        kind = "of a selected structure " * bool(run["counts"]["connected_triplets"])
        return Card(_KEY, title, "none", [f"No triplet {kind}is connected."])
    passed = triplets[triplets["p_fwer"] <= FWER_LEVEL]
    facts = {"How sure": error_control(run, triplets)}
    if passed.empty:
        verdict = "No triplet of a SNP, a gene and the trait is shown to be more than chance."
        sentences = [verdict, "The table of triplets is therefore no list of findings."]
        return Card(_KEY, title, "failed", sentences, facts)
    count = "At least " * (len(passed) == len(triplets)) or "In all, "
    sentences = [
        f"{count}{counted(len(passed), 'triplet')} of a SNP, a gene and the trait "
        f"{'is' if len(passed) == 1 else 'are'} connected beyond chance.",
        "That does not make the gene a mediator.",
    ]
    if len(passed) > TRIPLETS_LISTED:
        sentences.append(f"These are the first {TRIPLETS_LISTED}; the table has all.")
    rows = [
        [gene_name(row), location(row, unit), f"{row.p_fwer:.2g}", _ARROWS[row.structure]]
        for row in passed.head(TRIPLETS_LISTED).itertuples()
    ]
    return Card(
        _KEY,
        title,
        "found",
        sentences,
        facts,
        [["Gene", "SNP", "Genome-wide p", "Best fit"], *rows],
    )


def triplet_illustrations(run: Run, tables: Mapping[str, pd.DataFrame]) -> Iterator[Illustration]:
    """Of what failed error control, only the overview along the genome is drawn."""
    triplets, networks = tables["triplets"], tables["networks"]
    if triplets.empty:
        return
    yield Illustration("The best triplets, at their SNPs.", "genome", place=_KEY)
    tested, passed = bool(run["counts"]["permutations"]), triplets["p_fwer"] <= FWER_LEVEL
    untested = " It was not tested, and may be chance." * (not tested)
    sound = networks[networks["triplets_passed"] == networks["triplets"]] if tested else networks
    for rank in sound["rank"][:NETWORKS_DRAWN]:
        caption = f"Network {rank}{', all of whose triplets pass' * tested}.{untested}"
        yield Illustration(caption, "network", {"network": rank})
    shown = triplets[
        (passed | (not tested)) & triplets["rank"].isin(tables["triplet_summary"]["rank"])
    ]
    for rank in dict.fromkeys([*shown["rank"][shown["mediator"]][:2], *shown["rank"][:1]]):
        caption = f"Triplet {rank}: the values as given, by genotype.{untested}"
        yield Illustration(caption, "triplet", {"rank": rank})
    if len(tables["evidence_counts"]):
        caption = "Triplets: the evidence observed, against that in shuffled data."
        yield Illustration(caption, "shuffles", place=CHECKS)
