"""The settings of `network`."""

from dataclasses import KW_ONLY
from typing import Annotated, Literal

from causeqtl.base.errors import InputError
from causeqtl.base.settings import About, Seed, settings
from causeqtl.cohort.settings import Preparation
from causeqtl.formats.sources import TableLike
from causeqtl.results.settings import Saving

MOST_GENES = {"posterior": 100_000, "likelihood": 100_000, "ial": 10_000, "sml": 5_000}
PROBABLE = 0.6  # the least probability of an edge that the posterior method reports
ONE_WAY = 0.75  # an edge is directed if one direction has this share of its probability

# The methods that a setting applies to.
_IAL = ("ial",)
_PAPERS = ("ial", "sml")
_POSTERIOR = ("posterior",)


@settings
class NetworkSettings(Preparation, Saving):
    method: Annotated[
        Literal["posterior", "likelihood", "ial", "sml"],
        About(
            "posterior gives each edge a probability. likelihood gives one best network, which may "
            "have feedback loops. ial and sml are the published methods."
        ),
    ] = "posterior"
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
            "posterior and likelihood, and 0 for the others.",
            0,
        ),
    ] = None
    chains: Annotated[
        int | None,
        About(
            "Independent chains. More give steadier probabilities. By default 16 to 60.",
            2,
            10_000,
            methods=_POSTERIOR,
        ),
    ] = None
    rounds: Annotated[
        int | None,
        About(
            "The length of a chain, of which the first half is not counted. By default 12 to 60.",
            2,
            10_000,
            methods=_POSTERIOR,
        ),
    ] = None
    feedback: Annotated[
        bool | None, About("Look for feedback loops. By default likelihood does. posterior cannot.")
    ] = None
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
    transform: Annotated[
        Literal["auto", "rank_normal", "none"],
        About(
            "Of genes: rank_normal replaces values by the normal quantiles of their ranks; none "
            "leaves them; auto ranks them if any gene has an outlier.",
            published="none",
        ),
    ] = "auto"  # type: ignore[assignment]
    min_maf: Annotated[
        float, About("Leave SNPs with a rarer minor allele out of the search for eQTLs.", 0, 0.5)
    ] = 0.05
    seed: Seed = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.factors is None:
            self.factors = 0 if self.method in _PAPERS else "auto"
        if self.feedback is None:
            self.feedback = self.method != "posterior"
        elif self.method != "likelihood" and self.feedback != (self.method in _PAPERS):
            raise InputError(f"feedback is for method likelihood; {self.method} would ignore it.")
        if self.cis_window is not None and self.eqtls is not None:
            raise InputError("cis_window limits the search for eQTLs; give it or eqtls, not both.")
