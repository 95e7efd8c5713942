"""The methods paragraph of a regulatory network."""

from causeqtl.analyses.network.settings import PROBABLE
from causeqtl.base.references import IAL, SML
from causeqtl.results.folder import Run
from causeqtl.results.parts import Methods
from causeqtl.results.wording.checks import preparation_sentences


def describe_methods(run: Run) -> Methods:
    settings, counts = run["settings"], run["counts"]
    validated = f"with {settings['folds']}-fold cross-validation."
    chosen = {
        "posterior": "Each edge's probability is its share of the acyclic structural equation "
        "models [1] visited by "
        f"{counts.get('chains')} independent Markov chains, in which a regulator's activity may "
        "differ from its mRNA level. We report edges with a probability of at "
        f"least {PROBABLE}.",
        "likelihood": "The network, a structural equation model as in [1], was chosen by a local "
        "search of its penalised likelihood"
        f"{', with feedback loops allowed' * settings['feedback']}.",
        "ial": f"Edges were chosen by the iterative adaptive lasso [1], {validated}",
        "sml": f"Edges were chosen by sparse maximum likelihood [1], {validated}",
    }
    window, factors, refits = settings["cis_window"], counts["factors"], settings["bootstraps"]
    sentences = [
        f"We fitted each of {counts['genes']} genes as a linear function of other genes and of "
        f"{counts['snps']} SNPs, on {counts['samples']} samples, with causeqtl "
        f"{run['package_version']}.",
        chosen[settings["method"]],
        "The eQTLs were given." * bool(counts["eqtls_given"]),
        f"eQTLs were sought within {window} of each gene." * (window is not None),
        *preparation_sentences(run),
        f"We removed {factors} hidden factors, estimated from the residuals." * bool(factors),
        "Missing values were replaced by their variable's mean, given the covariates."
        * bool(counts["imputed_genotypes"] or counts["imputed_expression"]),
        f"Stability is the share of {refits} bootstrap refits that have the edge." * bool(refits),
    ]
    return Methods(sentences, [IAL if settings["method"] == "ial" else SML])
