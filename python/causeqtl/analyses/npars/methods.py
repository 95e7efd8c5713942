"""The methods paragraph of an nPARS result."""

from collections.abc import Mapping
from typing import Any

from causeqtl.base.references import DEAL, NPARS, PERMUTATIONS
from causeqtl.results.folder import Run
from causeqtl.results.parts import Methods
from causeqtl.results.wording.checks import preparation_sentences
from causeqtl.results.wording.loci import method_sentences


def describe_methods(run: Run) -> Methods:
    settings = run["settings"]
    counts = run["counts"]
    references = [NPARS, DEAL]
    near = "" if settings["cis_window"] is None else f" within {settings['cis_window']} of it"
    sentences = [
        f"We used nPARS [1], as implemented in causeqtl {run['package_version']}, on "
        f"{counts['samples']} samples, {counts['snps']} SNPs (minor allele frequency at least "
        f"{settings['min_maf']}) and {counts['genes']} genes.",
        *preparation_sentences(run),
        f"Each triplet of a SNP, a gene{near} and {settings['phenotype']} was scored on its "
        "complete samples as a conditional Gaussian Bayesian network [2].",
        _ranking_sentence(settings),
        _search_sentence(settings),
    ]
    if counts["permutations"]:
        sentences.append(
            f"Family-wise error rates and q-values come from {counts['permutations']} permutation "
            "rounds, each of which shuffled the phenotype, the genotypes and the expression in "
            "turn."
        )
    if counts.get("error_rates") == "fitted":
        sentences.append(
            "Each block of SNPs was shuffled afresh, and the rates were read from an exponential "
            "tail fitted to the genes' highest shuffled evidence."
        )
    if counts.get("shuffled_one_in", 1) > 1:
        sentences.append(
            f"Each block was scanned with one in {counts['shuffled_one_in']} of the genes in turn, "
            "and the counts were scaled to all triplets."
        )
    if "lod_threshold" in counts:
        references.append(PERMUTATIONS)
        sentences += method_sentences(counts, cited=len(references))
    if settings["bootstraps"]:
        sentences.append(
            f"Edge support is the share of {settings['bootstraps']} bootstrap resamples whose best "
            "graph on the same nodes has the edge."
        )
    return Methods(sentences, references)


def _ranking_sentence(settings: Mapping[str, Any]) -> str:
    if settings["rank_by"] == "phi":
        criterion = f"φ with λ = {settings['phi_lambda']}"
    else:
        criterion = "the log Bayes factor of their weakest link"
    clumping = ", after clumping SNPs in LD" if settings["clump"] else ""
    return f"Triplets were ranked by {criterion}{clumping}."


def _search_sentence(settings: Mapping[str, Any]) -> str:
    search = f"Every pair of the best {settings['k1']} was fitted by exact search"
    if settings["max_nodes"] > 5:  # a pair of triplets has up to five nodes
        search += f", and the best networks were grown to at most {settings['max_nodes']} nodes"
    return f"{search}."
