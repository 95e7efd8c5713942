"""The sentences of a methods paragraph that describe the shared preparation."""

from causeqtl.results.folder import Run

DEAL = (
    "Bøttcher and Dethlefsen (2003). deal: a package for learning Bayesian networks. Journal of "
    "Statistical Software 8."
)


def preparation_sentences(run: Run) -> list[str]:
    settings, terms = run["settings"], run["counts"]["covariate_terms"]
    families = ", family included" * ("families" in run["inputs"])
    return [
        "Measurements were rank-normalised." * (settings.get("transform") == "rank_normal"),
        f"We adjusted for {terms} covariate terms{families}." * bool(terms),
        "Kinship was removed with a mixed model." * ("kinship" in run["inputs"]),
    ]
