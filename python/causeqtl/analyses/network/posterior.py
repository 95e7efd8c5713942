"""The posterior method: each edge's probability, averaged over independent chains of networks."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.analyses.network import unknown
from causeqtl.analyses.network.settings import ONE_WAY, PROBABLE, NetworkSettings
from causeqtl.analyses.network.variables import FittedNetwork, LinearSystem
from causeqtl.base.arrays import Columns, Floats, Indices, SnpLists
from causeqtl.base.limits import require_memory
from causeqtl.data.genome_map import SAME_LOCUS
from causeqtl.execution.engine import Engine, NewJob
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.results.workspace import Workspace

MOST_PARENTS = 16  # beyond a gene's given eQTLs
ALL_ROUNDS = 960  # of all chains together, by default
MANY_GENES = 3000  # a network of more genes gets the shortest chains
LISTED = 0.01  # the least probability of a candidate
_SUMS = ("weight", "square", "gain")
_STEP = 2.0**-24  # sums are whole numbers of these, so that their order cannot matter


@dataclass(frozen=True)
class Tally:
    """A tally sums over the finished chains, for each edge that any has visited."""

    # The numbers of the finished chains.
    chains: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    # The edges as source × nodes + target, in ascending order. The nodes are the genes, the SNPs,
    # and for each gene the unknown regulator that it may stand in for.
    keys: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    # For each edge, the visits of the even and of the odd chains, and then _SUMS.
    sums: Indices = field(default_factory=lambda: np.empty((0, 2 + len(_SUMS)), np.int64))

    def with_chain(self, number: int, edges: Columns, nodes: int) -> "Tally":
        """Adds the edges that one more chain has visited."""
        chain_keys = edges["source"].astype(np.int64) * nodes + edges["target"]
        ordered = np.sort(chain_keys)
        places = self.keys.searchsorted(ordered)
        is_new = np.append(self.keys, -1)[places] != ordered
        keys = np.insert(self.keys, places[is_new], ordered[is_new])
        sums = np.insert(self.sums, places[is_new], 0, axis=0)
        rows = keys.searchsorted(chain_keys)
        sums[rows, number % 2] += edges["visits"]
        sums[rows, 2:] += np.rint([edges[name] / _STEP for name in _SUMS]).T.astype(np.int64)
        return Tally(np.append(self.chains, number), keys, sums)


@dataclass
class Problem:
    """The part of a linear system that all chains share, in a form that can be sent to workers."""

    genes: Floats
    snps: Floats
    local_variants: Indices
    given_eqtls: SnpLists
    searched_ranges: Indices
    free_samples: int
    searched_snps: int

    @classmethod
    def of(cls, system: LinearSystem) -> "Problem":
        return cls(
            genes=system.genes.values,
            snps=system.snps.values,
            local_variants=system.local,
            given_eqtls=system.given_eqtls,
            searched_ranges=system.searched_ranges,
            free_samples=system.free_samples,
            searched_snps=system.searched_snps,
        )

    @cached_property
    def evidence(self) -> _core.NetworkEvidence:
        most_parents = min(MOST_PARENTS, self.free_samples // 4)
        return _core.NetworkEvidence(
            self.genes,
            self.snps,
            self.local_variants.tolist(),
            self.given_eqtls,
            self.searched_ranges.tolist(),
            self.free_samples,
            self.searched_snps,
            most_parents,
        )


def posterior(
    system: LinearSystem, settings: NetworkSettings, engine: Engine, workspace: Workspace
) -> FittedNetwork:
    """Runs the chains that no checkpoint holds yet, and gives the probable edges of them all."""
    genes = len(system.genes.ids)
    saved = workspace.checkpoint("chains", Tally())
    rounds = settings.rounds or _usual_rounds(genes)
    chain_count = settings.chains or _usual_chains(genes)
    unfinished = np.setdiff1d(np.arange(chain_count), saved.state.chains).tolist()
    batches = _batches(unfinished, engine)
    tasks = ((batch, (batch, settings.seed, rounds)) for batch in batches)
    with engine.runtime.stage("Sampling networks") as stage:
        for batch, chains in engine.run(run_chains, Problem.of(system), tasks, stage, len(batches)):
            tally = saved.state
            for number, edges in zip(batch, chains, strict=True):
                tally = tally.with_chain(number, edges, system.first_unknown + genes)
            saved.update(tally)
    counted_rounds = rounds - rounds // 2  # the first half is burn-in
    fitted = _summarised(saved.state, counted_rounds * _core.SWEEPS_PER_ROUND, system)
    return replace(fitted, counts=fitted.counts | {"chains": chain_count, "rounds": rounds})


def _usual_rounds(genes: int) -> int:
    """Large networks vary most between chains, so they get more chains, and shorter ones."""
    if genes > MANY_GENES:
        return 12
    return min(round(float(240 / genes ** (1 / 3))), 60)


def _usual_chains(genes: int) -> int:
    """Divides ALL_ROUNDS among an even number of chains, whose two halves can be compared."""
    pairs = ALL_ROUNDS // _usual_rounds(genes) // 2
    return min(2 * pairs, 60)


def _batches(chains: list[int], engine: Engine) -> list[list[int]]:
    """Divides the chains into tasks, with one chain for each thread that a task has."""
    threads = engine.runtime.threads if engine.is_local else engine.runtime.asked_threads
    size = threads or 1
    return [chains[first : first + size] for first in range(0, len(chains), size)]


def run_chains(
    problem: Problem, numbers: list[int], seed: int, rounds: int, new_job: NewJob
) -> list[Columns]:
    """Runs the chains with these numbers, and gives the edges that each has visited."""
    sequences = [np.random.SeedSequence([seed, number]) for number in numbers]
    seeds = [int(sequence.generate_state(1, np.uint64)[0]) for sequence in sequences]
    return _core.run_chains(problem.evidence, seeds, rounds, new_job())


def _summarised(tally: Tally, networks_per_chain: int, system: LinearSystem) -> FittedNetwork:
    """Gives the probable edges and the candidates, and counts how far the chains agree."""
    networks_by_half = np.bincount(tally.chains % 2) * networks_per_chain
    genes = len(system.genes.ids)
    visited = _visited_edges(tally, networks_by_half.sum(), system.first_unknown + genes)
    joins_genes = ((visited["source"] < genes) & (visited["target"] < genes)).to_numpy()
    has_unknown = visited[["source", "target"]].max(axis=1) >= system.first_unknown
    among_genes = visited[joins_genes].assign(from_snp=False)
    eqtls = _by_locus(visited[~joins_genes & ~has_unknown], system)
    eqtls = eqtls.assign(source=eqtls["source"] - genes, from_snp=True)
    edges = pd.concat([eqtls.assign(directed=True), _probable(among_genes)])
    candidates = among_genes[among_genes["probability"] > LISTED]

    def pairs_of_half(half: int) -> set[frozenset[int]]:
        probabilities = tally.sums[joins_genes, half] / networks_by_half[half]
        probable = _probable(among_genes.assign(probability=probabilities))
        return {frozenset(ends) for ends in probable[["source", "target"]].to_numpy()}

    of_even_chains = pairs_of_half(0)
    of_odd_chains = pairs_of_half(1)
    return FittedNetwork(
        edges={name: column.to_numpy() for name, column in edges.items()},
        candidates=candidates[["source", "target", "probability"]],
        unknown_edges=_probable_of_unknown(visited[has_unknown], system),
        counts={
            "edges_of_either_half": len(of_even_chains | of_odd_chains),
            "edges_of_both_halves": len(of_even_chains & of_odd_chains),
        },
    )


def _probable_of_unknown(visited: pd.DataFrame, system: LinearSystem) -> pd.DataFrame:
    """Lists the probable edges from and to unknown regulators."""
    genes = len(system.genes.ids)
    edges = unknown.merged_across_chains(visited, genes, system.first_unknown)
    from_snp = edges["source"].between(genes, system.first_unknown, inclusive="left")
    qtls = _by_locus(edges[from_snp], system).assign(directed=True)
    probable = pd.concat([qtls, _probable(edges[~from_snp])])
    return unknown.numbered_by_size(probable, system.first_unknown)


def _visited_edges(tally: Tally, networks: int, nodes: int) -> pd.DataFrame:
    """Lists the tally's edges, with their means over those of the `networks` that have them."""
    visits = tally.sums[:, :2].sum(axis=1)
    source, target = np.divmod(tally.keys, nodes)
    weight, square, gain = tally.sums[:, 2:].T * _STEP / visits
    return pd.DataFrame(
        {
            "source": source,
            "target": target,
            "weight": weight,
            "standard_error": np.sqrt(np.maximum(square - weight**2, 0)),
            "gain": gain,
            "probability": visits / networks,
        }
    )


def _probable(edges: pd.DataFrame) -> pd.DataFrame:
    """Lists each probable pair of genes once, its likelier way round.

    A pair whose direction is uncertain is not `directed`, and has the probability of both ways.
    """
    low, high = np.sort(edges[["source", "target"]].to_numpy()).T
    pair_keys = low << 32 | high  # the same for both ways round
    # Only a few of the millions of edges can belong to a probable pair, so those are picked first.
    hopeful = np.isin(pair_keys, pair_keys[edges["probability"] > PROBABLE / 3])
    pairs = edges[hopeful].assign(pair=pair_keys[hopeful])
    either_way = pairs.groupby("pair")["probability"].transform("sum").round(12).clip(upper=1)
    probable = pairs.assign(either_way=either_way)[either_way >= PROBABLE]
    probable = probable.sort_values("probability", ascending=False, kind="stable")
    probable = probable.drop_duplicates("pair")
    directed = probable["probability"] >= np.maximum(PROBABLE, ONE_WAY * probable["either_way"])
    probability = probable["probability"].where(directed, probable["either_way"])
    return probable[edges.columns].assign(probability=probability, directed=directed)


def _by_locus(eqtls: pd.DataFrame, system: LinearSystem) -> pd.DataFrame:
    """Lists the probable eQTLs, each by its likeliest SNP, with the probability of all in LD."""
    eqtls = eqtls.sort_values(["target", "probability"], ascending=[True, False], kind="stable")
    snps = system.snps.values
    sources = eqtls["source"].to_numpy() - len(system.genes.ids)
    shares = eqtls["probability"].to_numpy()
    totals = np.zeros(len(eqtls))
    with one_blas_thread():
        for rows in eqtls.groupby("target").indices.values():
            while shares[rows].sum() >= PROBABLE:
                lead = rows[0]
                r_squared = (snps[sources[rows]] @ snps[sources[lead]] / snps.shape[1]) ** 2
                same_locus = r_squared >= SAME_LOCUS
                # SNPs that are parents together are separate eQTLs, however linked. That shows
                # in probabilities which add up to more than 1.
                running_total = np.cumsum(np.where(same_locus, shares[rows], 0))
                same_locus &= running_total - shares[rows] / 2 <= 1
                same_locus[0] = True
                totals[lead] = min(shares[rows[same_locus]].sum(), 1)
                rows = rows[~same_locus]
    return eqtls.assign(probability=totals)[totals >= PROBABLE]


def check_size(samples: int, genes: int, snps: int, threads: int) -> None:
    require_memory(
        samples * (48 + 8 * threads) * (genes + snps) + (10 * samples + 8000) * genes * threads,
        f"A network of {genes:,} genes on {samples:,} samples, on {threads} threads",
        "Choose fewer genes or threads.",
    )
