"""Our scores beside deal's."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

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


class _Comparison(NamedTuple):
    """One graph with both of its scores: a row of a Validation's table."""

    what: str
    model: str
    causeqtl: float
    deal: float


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
    table = pd.DataFrame(rows, columns=list(_Comparison._fields))
    return Validation(table.assign(difference=table["causeqtl"] - table["deal"]))


def _triplet_rows(study: cq.Study) -> Iterator[_Comparison]:
    snp = study.genotypes["L1"].astype("category")
    gene = study.expression["E1"]
    table = study.phenotypes.assign(L=snp, E=gene)
    priors: dict[Literal["bottcher", "heckerman"], int | None] = {"bottcher": None, "heckerman": 20}
    for prior, size in priors.items():
        scores_in_deal = deal_scores(table, TRIPLET_MODELS, size, prior)
        for model, deal_score in zip(TRIPLET_MODELS, scores_in_deal, strict=True):
            our_score = cq.score(table, model, size, prior)
            yield _Comparison(f"triplet, {prior} prior", model, our_score, deal_score)


def _network_rows(result: cq.NparsResult, top: int) -> Iterator[_Comparison]:
    for network in result.networks.head(top).itertuples():
        (deal_score,) = deal_scores(result.data(network.rank), [network.model])
        yield _Comparison(f"network {network.rank}", network.model, network.score, deal_score)
