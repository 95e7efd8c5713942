"""The methods paragraph of a regulatory network."""

from causeqtl.analyses.network.settings import PROBABLE
from causeqtl.base.references import IAL, SML
from causeqtl.results.folder import Run
from causeqtl.results.parts import Methods
from causeqtl.results.wording.checks import preparation_sentences


def describe_methods(run: Run) -> Methods:
    settings = run["settings"]
    counts = run["counts"]
    sentences = [
        f"We fitted each of {counts['genes']} genes as a linear function of other genes and of "
        f"{counts['snps']} SNPs, on {counts['samples']} samples, with causeqtl "
        f"{run['package_version']}.",
        _how_edges_were_chosen(run),
    ]
    if counts["eqtls_given"]:
        sentences.append("The eQTLs were given.")
    if settings["cis_window"] is not None:
        sentences.append(f"eQTLs were sought within {settings['cis_window']} of each gene.")
    sentences += preparation_sentences(run)
    if counts["factors"]:
        sentences.append(
            f"We removed {counts['factors']} hidden factors, estimated from the residuals."
        )
    if counts["imputed_genotypes"] or counts["imputed_expression"]:
        sentences.append(
            "Missing values were replaced by their variable's mean, given the covariates."
        )
    if refits := settings["bootstraps"]:
        sentences.append(f"Stability is the share of {refits} bootstrap refits that have the edge.")
    return Methods(sentences, [IAL if settings["method"] == "ial" else SML])


def _how_edges_were_chosen(run: Run) -> str:
    settings = run["settings"]
    if settings["method"] == "posterior":
        return (
            "Each edge's probability is its share of the acyclic structural equation models [1] "
            f"visited by {run['counts'].get('chains')} independent Markov chains, in which a "
            "regulator's activity may differ from its mRNA level, and a module of genes may have "
            "an unmeasured regulator. We report edges with a "
            f"probability of at least {PROBABLE}."
        )
    if settings["method"] == "likelihood":
        loops = ", with feedback loops allowed" if settings["feedback"] else ""
        return (
            "The network, a structural equation model as in [1], was chosen by a local search of "
            f"its penalised likelihood{loops}."
        )
    is_ial = settings["method"] == "ial"
    method = "the iterative adaptive lasso" if is_ial else "sparse maximum likelihood"
    return f"Edges were chosen by {method} [1], with {settings['folds']}-fold cross-validation."
