"""Our scores beside deal's."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import pandas as pd

import causeqtl as cq
from causeqtl.base import checks
from causeqtl_r.deal import deal_scores

TOLERANCE = 1e-8
TRIPLET_MODELS = (
    "[L][E][D]",
    "[L][E|L][D]",
    "[L][E][D|L]",
    "[L][E|D][D]",
    "[L][E][D|E]",
    "[L][E|D][D|L]",
    "[L][E][D|L:E]",
    "[L][E|L][D|L]",
    "[L][E|L:D][D]",
    "[L][E|L][D|E]",
    "[L][E|L:D][D|L]",
    "[L][E|L][D|L:E]",
)

Row = tuple[str, str, float, float]


@dataclass(frozen=True, repr=False)
class Validation:
    table: pd.DataFrame  # what, model, causeqtl, deal, difference

    @property
    def largest_difference(self) -> float:
        return float(self.table["difference"].abs().max(skipna=False))

    @property
    def passed(self) -> bool:
        # deal updates sample by sample, so its own rounding grows with the score.
        allowed = (self.table["deal"].abs() * 1e-11).clip(lower=TOLERANCE)
        return bool((self.table["difference"].abs() <= allowed).all())

    def __repr__(self) -> str:
        return (
            f"Scored {len(self.table)} graphs in causeqtl and in deal. The largest difference is "
            f"{self.largest_difference:.2e}: {'they agree' if self.passed else 'THEY DISAGREE'}."
        )


def validate(
    result: cq.Result | str | os.PathLike[str] | None = None, top: int = 20, seed: int = 0
) -> Validation:
    """Scores graphs again in deal: the `top` networks of an nPARS result, or simulated ones.

    Returns:
        A Validation, with both scores in its `table`, and whether they agree in `passed`.

    Example:
        >>> causeqtl_r.validate(top=1).passed
        True
    """
    top = checks.whole_number("top", top, 1)
    if result is None:
        study = cq.simulate("two_path", 150, seed=seed).study
        rows = [*_triplet_rows(study), *_network_rows(cq.npars(study, progress=False), top)]
    else:
        loaded = result if isinstance(result, cq.Result) else cq.load(result)
        if not isinstance(loaded, cq.NparsResult) or loaded.networks.empty:
            raise cq.InputError("There is nothing to validate: this result has no nPARS network.")
        rows = list(_network_rows(loaded, top))
    table = pd.DataFrame(rows, columns=["what", "model", "causeqtl", "deal"])
    return Validation(table.assign(difference=table["causeqtl"] - table["deal"]))


def _triplet_rows(study: cq.Study) -> Iterator[Row]:
    snp, gene = study.genotypes["L1"].astype("category"), study.expression["E1"]
    table = study.phenotypes.assign(L=snp, E=gene)
    priors: dict[Literal["bottcher", "heckerman"], int | None] = {"bottcher": None, "heckerman": 20}
    for prior, size in priors.items():
        theirs = deal_scores(table, TRIPLET_MODELS, size, prior)
        for model, score in zip(TRIPLET_MODELS, theirs, strict=True):
            yield f"triplet, {prior} prior", model, cq.score(table, model, size, prior), score


def _network_rows(result: cq.NparsResult, top: int) -> Iterator[Row]:
    for network in result.networks.head(top).itertuples():
        (theirs,) = deal_scores(result.data(network.rank), [network.model])
        yield f"network {network.rank}", network.model, network.score, theirs
