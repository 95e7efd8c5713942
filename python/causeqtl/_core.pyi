from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causeqtl.arrays import Calls, Floats, Mask

has_openmp: bool

class Job:
    def __init__(self, threads: int, report: Callable[[float], object], /) -> None: ...

def vector_paths() -> list[str]: ...

# register_prepare.cpp

def count_calls(calls: Calls, /) -> NDArray[np.intc]: ...
def rank_fractions(values: Floats, job: Job, /) -> None: ...
def remove_covariates(values: Floats, basis: Floats, job: Job, /) -> None: ...

# register_score.cpp

class MixedTable:
    def __init__(
        self, codes: NDArray[np.intc], levels: Sequence[int], values: Floats, /
    ) -> None: ...

class Prior:
    size: float
    def __init__(self, size: float, scale: float, /) -> None: ...

def npars_prior(configurations: float, /) -> Prior: ...
def network_score(
    table: MixedTable, prior: Prior, parents: Sequence[Sequence[int]], /
) -> float: ...
def directed_edges(edges: Sequence[tuple[int, int]], is_snp: Sequence[bool], /) -> Mask: ...

# register_npars.cpp

class NparsData:
    def __init__(
        self, calls: Calls, residuals: Floats, unadjusted: Floats, basis: Floats, /
    ) -> None: ...

class Ranking:
    def __init__(
        self, by_phi: bool, phi_lambda: float, clump: bool, proxy_r2: float, /
    ) -> None: ...

class Reassembly:
    def __init__(
        self, ranking: Ranking, snp_edges: bool, top: int, networks_per_gene: int, /
    ) -> None: ...

class Edge:
    source: int
    target: int
    directed: bool

class Network:
    snps: list[int]
    genes: list[int]
    samples: int
    edges: list[Edge]
    score: float
    null_score: float
    node_support: list[float]
    upstream: list[bool]
    evidence: float
    support: float
    def phi(self, phi_lambda: float, /) -> float: ...

def scan_genes(data: NparsData, ranking: Ranking, path: str, job: Job, /) -> tuple[Floats, int]: ...
def select_triplets(
    data: NparsData,
    best: Floats,
    ranking: Ranking,
    structures: int,
    top: int,
    path: str,
    job: Job,
    /,
) -> dict[str, NDArray[Any]]: ...
def reassemble(
    data: NparsData, triplets: Sequence[tuple[int, int]], options: Reassembly, job: Job, /
) -> list[Network]: ...
def assign_loci(data: NparsData, snps: Sequence[int], r2: float, /) -> list[int]: ...
def scored_columns(
    data: NparsData, snps: Sequence[int], genes: Sequence[int], /
) -> list[list[float]]: ...
def screen_bounds(data: NparsData, path: str, job: Job, /) -> tuple[NDArray[Any], ...]: ...
