"""The posterior method: each edge's probability, averaged over independent chains of networks."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.analyses.network.settings import ONE_WAY, PROBABLE, NetworkSettings
from causeqtl.analyses.network.variables import Found, LinearSystem
from causeqtl.base.arrays import Columns, Floats, Indices
from causeqtl.base.limits import require_memory
from causeqtl.data.genome_map import SAME_LOCUS
from causeqtl.execution.engine import Engine, NewJob
from causeqtl.execution.runtime import one_blas_thread
from causeqtl.results.workspace import Workspace

MOST_PARENTS = 16  # beyond a gene's given eQTLs
ALL_ROUNDS = 960  # of all chains together, by default
MANY_GENES = 3000
LISTED = 0.01  # the least probability of a candidate
_SUMS = ("weight", "square", "gain")
_STEP = 2.0**-24  # sums are whole numbers of these, so that their order cannot matter


@dataclass(frozen=True)
class Tally:
    """A tally sums over the finished chains, for each edge that any has visited."""

    chains: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    keys: Indices = field(default_factory=lambda: np.empty(0, np.int64))  # source * genes + target
    # The visits of the even and of the odd chains, and then _SUMS.
    sums: Indices = field(default_factory=lambda: np.empty((0, 2 + len(_SUMS)), np.int64))

    def with_chain(self, number: int, edges: Columns, genes: int) -> "Tally":
        own = edges["source"].astype(np.int64) * genes + edges["target"]
        ordered = np.sort(own)
        places = self.keys.searchsorted(ordered)
        new = np.append(self.keys, -1)[places] != ordered
        keys = np.insert(self.keys, places[new], ordered[new])
        sums, rows = np.insert(self.sums, places[new], 0, axis=0), keys.searchsorted(own)
        sums[rows, number % 2] += edges["visits"]
        sums[rows, 2:] += np.rint([edges[name] / _STEP for name in _SUMS]).T.astype(np.int64)
        return Tally(np.append(self.chains, number), keys, sums)


@dataclass
class Problem:
    """A problem is what all chains share."""

    arguments: tuple[Any, ...]

    @classmethod
    def of(cls, system: LinearSystem) -> "Problem":
        genes, samples = system.genes.values, system.free_samples
        given = system.eqtls or [[] for _ in genes]
        ranges = (system.snp_ranges * (system.eqtls is None)).tolist()
        sizes = samples, system.searched_snps, min(MOST_PARENTS, samples // 4)
        return cls((genes, system.snps.values, system.local.tolist(), given, ranges, *sizes))

    @cached_property
    def evidence(self) -> _core.NetworkEvidence:
        return _core.NetworkEvidence(*self.arguments)


def posterior(
    system: LinearSystem, settings: NetworkSettings, engine: Engine, workspace: Workspace
) -> Found:
    genes, saved = len(system.genes.ids), workspace.checkpoint("chains", Tally())
    # Large networks vary most between chains, and small ones are cheap to settle.
    usual = min(round(240 / genes ** (1 / 3)), 60) if genes <= MANY_GENES else 12
    count, rounds = (
        settings.chains or min(ALL_ROUNDS // usual // 2 * 2, 60),
        settings.rounds or usual,
    )
    left = np.setdiff1d(np.arange(count), saved.state.chains).tolist()
    size = engine.runtime.threads if engine.is_local else engine.runtime.asked_threads or 1
    batches = [left[first : first + size] for first in range(0, len(left), size)]
    tasks = ((batch, (batch, settings.seed, rounds)) for batch in batches)
    with engine.runtime.stage("Sampling networks") as stage:
        for batch, chains in engine.run(run_chains, Problem.of(system), tasks, stage, len(batches)):
            tally = saved.state
            for number, edges in zip(batch, chains, strict=True):
                tally = tally.with_chain(number, edges, genes)
            saved.update(tally)
    kept = (rounds - rounds // 2) * _core.SWEEPS_PER_ROUND
    found = _summarised(saved.state, kept, system)
    return replace(found, counts=found.counts | {"chains": count, "rounds": rounds})


def run_chains(
    problem: Problem, numbers: list[int], seed: int, rounds: int, new_job: NewJob
) -> list[Columns]:
    sequences = (np.random.SeedSequence([seed, number]) for number in numbers)
    seeds = [int(sequence.generate_state(1, np.uint64)[0]) for sequence in sequences]
    return _core.run_chains(problem.evidence, seeds, rounds, new_job())


def _summarised(tally: Tally, networks_per_chain: int, system: LinearSystem) -> Found:
    genes, visits = len(system.genes.ids), tally.sums[:, :2].sum(axis=1)
    halves = np.bincount(tally.chains % 2) * networks_per_chain
    source, target = np.divmod(tally.keys, genes)
    weight, square, gain = tally.sums[:, 2:].T * _STEP / visits
    pairs = pd.DataFrame(
        {
            "source": source - genes * (source >= genes),
            "target": target,
            "from_snp": source >= genes,
            "weight": weight,
            "standard_error": np.sqrt(np.maximum(square - weight**2, 0)),
            "gain": gain,
            "probability": visits / halves.sum(),
        }
    )
    among_genes = pairs[~pairs["from_snp"]]
    eqtls = _by_locus(pairs[pairs["from_snp"]], system.snps.values)
    edges = pd.concat([eqtls.assign(directed=True), _probable(among_genes)])
    first, second = (
        _probable(among_genes.assign(probability=tally.sums[source < genes, half] / halves[half]))
        for half in (0, 1)
    )
    candidates = among_genes[among_genes["probability"] > LISTED]
    return Found(
        {name: column.to_numpy() for name, column in edges.items()},
        candidates[["source", "target", "probability"]],
        {"edges_of_either_half": len(either := _joined(first, second))}
        | {"edges_of_both_halves": len(first) + len(second) - len(either)},
    )


def _probable(pairs: pd.DataFrame) -> pd.DataFrame:
    """Lists each probable pair once, its likelier way round."""
    ends = np.sort(pairs[["source", "target"]].to_numpy()).T
    keys = ends[0] << 32 | ends[1]
    hopeful = np.isin(keys, keys[pairs["probability"] > PROBABLE / 3])  # few are, of millions
    pairs, ends = pairs[hopeful], ends[:, hopeful]
    either_way = pairs["probability"].groupby(list(ends)).transform("sum").round(12).clip(upper=1)
    found = pairs.assign(low=ends[0], high=ends[1], either_way=either_way)[either_way >= PROBABLE]
    found = found.sort_values("probability", ascending=False, kind="stable")
    found = found.drop_duplicates(["low", "high"])
    directed = found["probability"] >= np.maximum(PROBABLE, ONE_WAY * found["either_way"])
    probability = found["probability"].where(directed, found["either_way"])
    return found[pairs.columns].assign(probability=probability, directed=directed)


def _joined(*tables: pd.DataFrame) -> set[frozenset[int]]:
    return {frozenset(ends) for table in tables for ends in table[["source", "target"]].to_numpy()}


def _by_locus(eqtls: pd.DataFrame, snps: Floats) -> pd.DataFrame:
    """SNPs in LD share an eQTL's probability, so the likeliest stands for them all."""
    eqtls = eqtls.sort_values(["target", "probability"], ascending=[True, False], kind="stable")
    sources, shares = eqtls["source"].to_numpy(), eqtls["probability"].to_numpy()
    totals = np.zeros(len(eqtls))
    with one_blas_thread():
        for rows in eqtls.groupby("target").indices.values():
            while shares[rows].sum() >= PROBABLE:
                linked = (snps[sources[rows]] @ snps[sources[rows[0]]] / snps.shape[1]) ** 2
                # SNPs that are parents together are separate eQTLs, however linked.
                same = linked >= SAME_LOCUS
                same &= np.cumsum(shares[rows] * same) - shares[rows] / 2 <= 1
                same[0] = True
                totals[rows[0]], rows = min(shares[rows[same]].sum(), 1), rows[~same]
    return eqtls.assign(probability=totals)[totals >= PROBABLE]


def check_size(samples: int, genes: int, snps: int, threads: int) -> None:
    require_memory(
        samples * (48 + 8 * threads) * (genes + snps) + (10 * samples + 8000) * genes * threads,
        f"A network of {genes:,} genes on {samples:,} samples, on {threads} threads",
        "Choose fewer genes or threads.",
    )
