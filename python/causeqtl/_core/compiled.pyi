from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from causeqtl.base.arrays import Calls, Columns, Floats, Indices, Mask, Rows, SnpLists

class Job:
    threads: int
    unconverged: int
    def __init__(
        self, threads: int, report: Callable[[float], object], most_sweeps: int
    ) -> None: ...

def openmp_places() -> list[int]: ...
def vector_paths() -> list[str]: ...
def use_vector_path(name: str) -> None: ...

# register_prepare.cpp

class ResponseTable:
    def __init__(self, responses: Floats) -> None: ...
    def strongest(
        self, loci: Floats, within: Indices, job: Job | None
    ) -> tuple[Floats, Indices]: ...
    def associate(
        self,
        loci: Floats,
        local: Indices,
        linked: Indices,
        levels: Sequence[float],
        job: Job | None,
    ) -> tuple[tuple[Floats, Indices], tuple[Floats, Indices], Indices]: ...

def count_calls(calls: Calls) -> NDArray[np.intc]: ...
def pack_calls(calls: Calls) -> NDArray[np.uint8]: ...
def rank_fractions(values: Floats, scores: Floats, job: Job) -> Floats: ...
def remove_covariates(values: Floats, design: tuple[Floats, Indices], job: Job) -> None: ...

# register_locus.cpp

def genotype_probabilities(
    prior: Floats, emissions: Floats, transitions: Floats, calls: Calls
) -> Floats: ...
def project(
    matrices: Floats,
    loci: Indices | None,
    samples: Indices | None,
    design: tuple[Floats, Indices],
    scales: Floats | None,
) -> tuple[Floats, Floats]: ...
def orthonormal_bases(
    matrices: NDArray[np.floating],
    floors: Floats,
    wanted: Indices | None,
    factors: Floats | None,
    held: Floats,
    rank: int,
) -> Floats: ...
def explained_at(
    matrices: NDArray[np.floating],
    floors: Floats,
    wanted: Indices | None,
    factors: Floats | None,
    held: Floats,
    rank: int,
    responses: Floats,
) -> Floats: ...
def explained(bases: Floats, responses: Floats) -> Floats: ...
def few_times_many(few: Floats, many: Floats) -> Floats: ...
def left_to_the_locus(
    trait_and_locus: Floats, features: Floats, trait_with_locus: Floats
) -> Floats: ...
def complete_cases(
    held: Floats,
    loci: Floats,
    responses: Sequence[Floats],
    design: tuple[Floats, Indices],
    scales: Floats | None,
) -> tuple[Floats, Indices]: ...
def slopes_with_errors(
    stacked: Floats, degrees_of_freedom: Indices, held: int, width: int, rank: int
) -> Floats: ...
def through_genes(
    stacked: Floats,
    degrees_of_freedom: Indices,
    held: int,
    width: int,
    rank: int,
    quantiles: Floats,
) -> Floats: ...
def ratio_intervals(
    numerator: Floats, denominator: Floats, covariances: Floats, quantile: float
) -> Floats: ...
def posterior_interval(places: Floats, lods: Floats, flattening: float) -> tuple[float, float]: ...
def credible_set(markers: Indices, lods: Floats) -> tuple[Indices, Floats]: ...

# register_mediation.cpp. Its arguments of type `object` are the records of causeqtl.mediation.

class Priors:
    def __init__(self, priors: object) -> None: ...

class MeasuredLocus:
    readings: list[Any]

def mixture_density(mixture: object, values: Floats, noise: float) -> Floats: ...
def fitted_weights(likelihoods: Floats) -> Floats: ...
def log_likelihoods(explained: Floats, degrees_of_freedom: int) -> Floats: ...
def log_locus_factor(
    explained: Floats, variants: int, degrees_of_freedom: int, rank: int, sds: Floats
) -> float: ...
def eqtl_likelihoods(
    explained: Floats, log_places: Floats, degrees_of_freedom: int, rank: int, sds: Floats
) -> Floats: ...
def denoised(
    trait: Floats,
    lead: Floats,
    factors_by_layer: Sequence[Floats],
    degrees_of_freedom: int,
    priors: Priors,
) -> Floats: ...
def log_places(distances: Floats, near: float, far: float, priors: Priors) -> Floats: ...
def by_position(
    candidates: object, log_likelihoods: Floats, priors: Priors
) -> tuple[Floats, Floats, float]: ...
def measure_loci(loci: Sequence[object], priors: Priors, job: Job) -> list[MeasuredLocus]: ...
def explain_loci(
    loci: Sequence[MeasuredLocus], priors: Priors, job: Job
) -> list[tuple[Floats, Floats, Indices, Indices, Floats, Floats, Floats]]: ...
def causes_alone(
    candidates: object, position: object, expression: object
) -> tuple[Floats, float]: ...
def beside_a_trait(
    alone: object, crowd: object, priors: Priors
) -> tuple[tuple[Floats, float], float]: ...
def agreed_causes(crowd: object, priors: Priors) -> tuple[Floats, float]: ...
def sharpened(causes: object, priors: Priors) -> tuple[Floats, float]: ...
def judge(
    candidates: object, position: object, expression: object, causes: object, p_locus: float
) -> dict[str, Any]: ...

# register_score.cpp

class MixedTable:
    def __init__(self, codes: NDArray[np.intc], levels: Sequence[int], values: Floats) -> None: ...

class Prior:
    size: float
    def __init__(self, size: float, scale: float) -> None: ...

def npars_prior(configurations: float) -> Prior: ...
def network_score(table: MixedTable, prior: Prior, parents: Sequence[Sequence[int]]) -> float: ...

# register_search.cpp

most_search_nodes: dict[str, int]

class Constraints:
    def __init__(self, allowed: Sequence[int], required: Sequence[int]) -> None: ...

class Edge:
    source: int
    target: int
    directed: bool

def list_edges(graph: Sequence[int], constraints: Constraints) -> list[Edge]: ...
def directed_edges(edges: Sequence[tuple[int, int]], is_snp: Sequence[bool]) -> Mask: ...
def exact_search(
    table: MixedTable, prior: Prior, constraints: Constraints, job: Job
) -> list[int]: ...
def hill_climb(
    table: MixedTable,
    prior: Prior,
    constraints: Constraints,
    restarts: int,
    most_connected: int,
    seed: int,
    job: Job,
) -> list[int]: ...
def enumerate_graphs(
    table: MixedTable, prior: Prior, constraints: Constraints, top: int, job: Job
) -> tuple[list[list[int]], int]: ...

# register_npars.cpp

most_network_nodes: int
structures: list[str]  # the columns of a triplet's `gains`
connected_structures: list[str]

class CallTable:
    @overload
    def __init__(self, calls: Calls) -> None: ...
    @overload
    def __init__(self, packed_file: object, snps: int, samples: int) -> None: ...
    def part(self, first: int, count: int) -> CallTable: ...
    def take(self, snps: Indices) -> Calls: ...

class NparsData:
    def __init__(
        self,
        calls: CallTable,
        residuals: Rows,
        unadjusted: Rows,
        design: tuple[Floats, Indices],
        windows: Indices,
        residuals_differ: bool = False,
    ) -> None: ...

class Ranking:
    def __init__(self, by_phi: bool, phi_lambda: float, clump: bool, proxy_r2: float) -> None: ...

class Reassembly:
    def __init__(
        self,
        ranking: Ranking,
        snp_edges: bool,
        top: int,
        networks_per_gene: int,
        max_nodes: int,
        intermediates_only: bool,
    ) -> None: ...

class Network:
    snps: list[int]
    genes: list[int]
    samples: int
    edges: list[Edge]
    score: float
    null_score: float
    node_support: list[float]
    upstream: list[bool]
    triplets: list[int]
    genes_are_intermediate: bool
    evidence: float
    support: float
    def phi(self, phi_lambda: float) -> float: ...

def best_keys(data: NparsData, ranking: Ranking, job: Job) -> Floats: ...
def triplets_above(data: NparsData, lowest: float, phi_lambda: float, job: Job) -> Columns: ...
def select_triplets(
    data: NparsData,
    best: Floats,
    ranking: Ranking,
    structures: Sequence[str],
    top: int,
    job: Job,
) -> Columns: ...
def reassemble(
    data: NparsData,
    triplets: Sequence[tuple[int, int]],
    passed: Sequence[bool],
    options: Reassembly,
    job: Job,
) -> list[Network]: ...
def best_of_all_fives(data: NparsData, options: Reassembly, job: Job) -> Network | None: ...
def bootstrap_edges(
    data: NparsData,
    networks: Sequence[Network],
    snp_edges: bool,
    units: Sequence[Sequence[int]],
    count: int,
    seed: int,
    job: Job,
) -> tuple[NDArray[np.intc], NDArray[np.intc]]: ...

class Scanner:
    def __init__(self, genes: Floats, windows: Indices, job: Job) -> None: ...
    def best_evidence(
        self, calls: CallTable, traits: Floats, count_every: int, job: Job
    ) -> tuple[Floats, Indices]: ...

def assign_loci(data: NparsData, snps: Sequence[int], r2: float) -> list[int]: ...
def scored_columns(
    data: NparsData, snps: Sequence[int], genes: Sequence[int]
) -> list[list[float]]: ...
def screen_bounds(data: NparsData, job: Job) -> tuple[NDArray[Any], ...]: ...

# register_regression.cpp

class Splits:
    def __init__(self, genes: Floats, snps: Floats, folds: Sequence[int], job: Job) -> None: ...

def lasso_path(
    splits: Splits,
    fold: int,
    gene: int,
    snps: Sequence[int],
    weights: Floats,
    penalties: Floats,
    job: Job,
) -> list[list[float]]: ...
def ridge(
    splits: Splits,
    fold: int,
    gene: int,
    unpenalised: Sequence[int],
    on_genes: float,
    on_snps: float | None,
    job: Job,
) -> tuple[list[float], float]: ...
def elastic_net(
    splits: Splits, fold: int, gene: int, on_genes: float, on_snps: float, job: Job
) -> tuple[list[float], float]: ...
def sml_sweeps(
    splits: Splits,
    eqtls: SnpLists,
    start: Floats,
    variances: Floats,
    penalty: float,
    sweeps: int,
    job: Job,
) -> list[list[list[float]]]: ...

# register_regulatory.cpp

class Share:
    def __init__(self, part: int, parts: int) -> None: ...

def candidate_eqtls(
    splits: Splits, ranges: Sequence[Sequence[int]], most: int, share: Share, job: Job
) -> SnpLists: ...
def first_to_enter(splits: Splits, candidates: SnpLists, job: Job) -> SnpLists: ...
def iterative_adaptive_lasso(
    splits: Splits, eqtls: SnpLists, alpha: float, beta: float, share: Share, job: Job
) -> Columns: ...
def sparse_maximum_likelihood(
    splits: Splits, eqtls: SnpLists, gene_scales: Sequence[float], job: Job
) -> Columns: ...

class Effort:
    rough: Effort
    acyclic: Effort
    with_loops: Effort

def search_likelihood(
    genes: Floats,
    snps: Floats,
    given: SnpLists,
    ranges: Sequence[Sequence[int]],
    samples: float,
    penalty: float,
    promising_gain: float,
    most_parents: int,
    effort: Effort,
    start: Sequence[Sequence[int]],
    job: Job,
) -> Columns: ...
def reversal_losses(
    genes: Floats,
    snps: Floats,
    sources: Sequence[int],
    targets: Sequence[int],
    samples: float,
    penalty: float,
    job: Job,
) -> Floats: ...

# register_posterior.cpp

SWEEPS_PER_ROUND: int

class NetworkEvidence:
    def __init__(
        self,
        genes: Floats,
        snps: Floats,
        local: Sequence[int],
        given: SnpLists,
        ranges: Sequence[Sequence[int]],
        samples: float,
        searched_snps: float,
        most_parents: int,
    ) -> None: ...

def run_chains(
    evidence: NetworkEvidence, seeds: Sequence[int], rounds: int, job: Job
) -> list[Columns]: ...
