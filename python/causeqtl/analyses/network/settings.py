"""The settings of `network`."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal

from causeqtl.base.errors import InputError
from causeqtl.base.settings import About, Seed, settings
from causeqtl.execution.settings import Distributed
from causeqtl.formats.sources import TableLike
from causeqtl.results.settings import Saving
from causeqtl.stats.settings import Preparation, Transform

MOST_GENES = {"likelihood": 100_000, "ial": 10_000, "sml": 5_000}
_IAL, _PAPERS = ("ial",), ("ial", "sml")


@settings
class NetworkSettings(Preparation, Saving, Distributed):
    method: Annotated[Literal["likelihood", "ial", "sml"], About("likelihood, ial or sml.")] = (
        "likelihood"
    )
    eqtls: Annotated[
        TableLike | None,
        About(
            "Known eQTLs: a table with the columns snp and gene. By default they are searched for.",
            recorded=False,
        ),
    ] = None
    _: KW_ONLY
    factors: Annotated[
        int | Literal["auto"] | None,
        About(
            "How many hidden factors to estimate and remove, or auto. By default auto for "
            "likelihood, and 0 for the others.",
            0,
        ),
    ] = None
    feedback: Annotated[bool, About("Look for feedback loops.", methods=("likelihood",))] = True
    bootstraps: Annotated[
        int, About("Resamples, for the stability of each edge. Each is a whole fit.", 0, 10**6)
    ] = 0
    alpha: Annotated[
        float, About("The exponent of the genes' adaptive weights.", 0, 5, methods=_IAL)
    ] = 1.0
    beta: Annotated[
        float, About("The exponent of the eQTLs' adaptive weights.", 0, 5, methods=_IAL)
    ] = 1.0
    folds: Annotated[int, About("For cross-validation.", 2, 100, methods=_PAPERS)] = 5
    candidates: Annotated[
        int, About("How many SNPs of a gene the first step keeps.", 1, 1000, methods=_PAPERS)
    ] = 5
    as_published: Annotated[
        bool,
        About(
            "Use the paper's choices for every setting not given. In SML, all genes then have one "
            "noise variance.",
            methods=_PAPERS,
        ),
    ] = False
    transform: Transform = "none"
    min_maf: Annotated[
        float, About("Leave SNPs with a rarer minor allele out of the search for eQTLs.", 0, 0.5)
    ] = 0.05
    seed: Seed = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.factors is None:
            self.factors = "auto" if self.method == "likelihood" else 0
        if self.cis_window is not None and self.eqtls is not None:
            raise InputError("cis_window limits the search for eQTLs; give it or eqtls, not both.")
