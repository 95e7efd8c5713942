"""The sentences of a methods paragraph that describe the shared preparation."""

from causeqtl.results.folder import Run


def preparation_sentences(run: Run) -> list[str]:
    ranked = run["settings"].get("transform") == "rank_normal" or run["counts"].get("ranked")
    return ["Measurements were rank-normalised." * bool(ranked), *run["adjustments"]]
