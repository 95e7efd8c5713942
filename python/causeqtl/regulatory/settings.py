"""The settings of `network`, checked."""

from dataclasses import dataclass

from causeqtl import checks

# The methods, and the most genes that each takes.
MOST_GENES = {"likelihood": 100_000, "ial": 10_000, "sml": 5_000}


@dataclass
class Settings:
    method: str
    cis_window: float | None
    factors: int | str | None
    feedback: bool
    bootstraps: int
    alpha: float
    beta: float
    folds: int
    candidates: int
    as_published: bool
    max_missing: float
    min_maf: float
    seed: int

    def __post_init__(self) -> None:
        self.method = checks.choice("method", self.method, MOST_GENES)
        if self.cis_window is not None:
            self.cis_window = checks.number("cis_window", self.cis_window, 0)
        if self.factors is None:
            self.factors = "auto" if self.method == "likelihood" else 0
        if self.factors != "auto":
            typed = isinstance(self.factors, str) and self.factors.isdigit()  # on the command line
            count = int(self.factors) if typed else self.factors
            self.factors = checks.whole_number("factors, unless it is auto,", count, 0)
        self.feedback = checks.flag("feedback", self.feedback)
        self.bootstraps = checks.whole_number("bootstraps", self.bootstraps, 0, 10**6)
        self.alpha = checks.number("alpha", self.alpha, 0, 5)
        self.beta = checks.number("beta", self.beta, 0, 5)
        self.folds = checks.whole_number("folds", self.folds, 2, 100)
        self.candidates = checks.whole_number("candidates", self.candidates, 1, 1000)
        self.as_published = checks.flag("as_published", self.as_published)
        self.max_missing = checks.number("max_missing", self.max_missing, 0, 1)
        self.min_maf = checks.number("min_maf", self.min_maf, 0, 0.5)
        self.seed = checks.seed(self.seed)
