"""The sentences of a methods paragraph that describe the shared preparation."""

from causeqtl.results.folder import Run

DEAL = (
    "Bøttcher and Dethlefsen (2003). deal: a package for learning Bayesian networks. Journal of "
    "Statistical Software 8."
)


def preparation_sentences(run: Run) -> list[str]:
    ranked = "Measurements were rank-normalised." * (
        run["settings"].get("transform") == "rank_normal"
    )
    return [ranked, *run["adjustments"]]
