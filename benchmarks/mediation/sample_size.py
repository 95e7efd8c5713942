"""How many samples a call takes: a mediator in a simulated F2, from the scan to the shortlist."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np
import pandas as pd

import causeqtl as cq
from support.breeding import f2
from support.planted.mediators import standard
from support.timing import THREADS, show

SAMPLES, LOCI, REPLICATES = (100, 200, 400, 800), (0.05, 0.15), 50
EQTL, RELIABILITY = 0.4, 0.7
CHROMOSOMES, MARKERS, SPACING, GENES, FACTORS = 5, 50, 2, 1000, 5


def trial(samples: int, locus: float, seed: int) -> dict[str, object]:
    """Every gene has a local eQTL and hidden factors, of which one confounds the trait."""
    random = np.random.default_rng([samples, seed])
    calls, at = f2(random, samples, CHROMOSOMES, MARKERS, SPACING), np.arange(GENES) // 4
    x, hidden, gene = (
        standard(calls),
        random.normal(size=(samples, FACTORS)),
        random.integers(GENES),
    )
    own = standard(
        hidden @ random.normal(0, 0.3, (FACTORS, GENES)) + random.normal(size=x[:, at].shape)
    )
    genes = own + x[:, at] * random.laplace(0, 0.15, GENES)
    genes[:, gene] = EQTL**0.5 * x[:, at[gene]] + (1 - EQTL) ** 0.5 * own[:, gene]
    noise = 0.5 * hidden[:, 0] + 0.75**0.5 * random.normal(size=samples)
    trait = (locus / EQTL) ** 0.5 * genes[:, gene] + (1 - locus / EQTL) ** 0.5 * noise
    genes[:, gene] += random.normal(0, ((1 - EQTL) * (1 / RELIABILITY - 1)) ** 0.5, samples)

    ids, (chromosomes, steps) = [f"S{i}" for i in range(samples)], np.divmod(at[::4], MARKERS)
    markers = pd.DataFrame({"chr": chromosomes + 1, "cM": SPACING * steps}).rename("m{}".format)
    placed = markers.iloc[at].reset_index(drop=True).rename("g{}".format)
    frames = pd.DataFrame(calls, ids, markers.index), pd.DataFrame(genes, ids, placed.index)
    study = cq.Study(*frames, pd.Series(trait, ids, name="D"), None, markers, placed)
    found = cq.mediate(study, threads=1, progress=False).genes.query(f"gene == 'g{gene}'")
    outcome = {"found": len(found) > 0, "called": (found["p_expression"] > 0.8).any()}
    return {"locus": locus, "samples": samples, "listed": found["shortlisted"].any()} | outcome


if __name__ == "__main__":
    with ProcessPoolExecutor(THREADS) as pool:
        cases = zip(*product(SAMPLES, LOCI, range(REPLICATES)), strict=True)
        trials = pd.DataFrame(pool.map(trial, *cases))
    show(f"{REPLICATES} studies a row", trials.groupby(["locus", "samples"]).mean().reset_index())
