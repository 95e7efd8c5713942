"""The settings of `score`, `search` and `baseline`."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY
from typing import Annotated, ClassVar, Literal, TypeAlias

import pandas as pd

from causeqtl.base import checks
from causeqtl.base.errors import InputError
from causeqtl.base.settings import About, Seed, settings
from causeqtl.cohort.settings import Phenotype, TraitPreparation
from causeqtl.execution.settings import Running

Pairs: TypeAlias = pd.DataFrame | Iterable[Sequence[str]] | None
ImaginarySize = Annotated[
    float | None,
    About(
        "The prior's weight in samples. By default twice the number of configurations of the "
        "discrete nodes, and at most 18 under the prior npars.",
        0,
    ),
]
PhiPrior = Annotated[
    Literal["bottcher", "heckerman", "npars"],
    About("bottcher or heckerman, as in deal; or npars, which that analysis uses."),
]


@settings
class ScoreSettings:
    model: Annotated[
        str,
        About("A graph such as [L][E|L][D|E]. A discrete node cannot have a continuous parent."),
    ]
    imaginary_size: ImaginarySize = None
    phi_prior: PhiPrior = "bottcher"


@settings
class SearchSettings(Running):
    method: Annotated[
        Literal["exact", "greedy", "exhaustive"],
        About("exact (up to 20 columns), greedy (hill climbing; 64) or exhaustive (6)."),
    ] = "exact"
    _: KW_ONLY
    banned: Annotated[
        Pairs,
        About("Edges that may not be used: (source, target) pairs, or a table of two columns."),
    ] = None
    required: Annotated[Pairs, About("Edges that must be used.")] = None
    imaginary_size: ImaginarySize = None
    phi_prior: PhiPrior = "bottcher"
    restarts: Annotated[
        int,
        About(
            "How often hill climbing starts again, after random changes to its best graph.",
            0,
            10**6,
            methods=("greedy",),
        ),
    ] = 10
    max_nodes: Annotated[
        int | None, About("Stop when this many nodes have an edge.", 2, 64, methods=("greedy",))
    ] = None
    top: Annotated[int, About("How many graphs to report.", 1, 10**5, methods=("exhaustive",))] = (
        100
    )
    seed: Seed = 0


@settings
class BaselineSettings(TraitPreparation, Running):
    takes_dosages: ClassVar[bool] = False

    method: Annotated[
        str,
        About(
            "Exh (the best network by phi, of every two SNPs with every two genes), Greedy (hill "
            "climbing on all variables, with ten restarts) or GreedyE (which stops at five nodes)."
        ),
    ]
    phenotype: Phenotype = None
    _: KW_ONLY
    as_published: Annotated[bool, About("Prepare the data as the nPARS paper does.")] = True
    seed: Seed = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.method = checks.choice(
            "method", str(self.method).lower(), ("exh", "greedy", "greedye")
        )
        if self.cis_window is not None:
            raise InputError("The baselines pair every SNP with every gene, so take no cis_window.")
