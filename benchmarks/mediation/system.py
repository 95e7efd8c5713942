"""What `mediate` and `hotspots` say of whole transcriptomes, each drawn from one causal system.

python system.py [--seed S] [--systems N] [--threads N] [loci] [hotspots]
"""

import argparse
from collections.abc import Callable

import pandas as pd

import causeqtl as cq
from support.planted import scoring
from support.planted.system import System, draw_system, yeast_map
from support.timing import THREADS, show

SAMPLE_SIZES = (109, 200, 400)


def judge_loci(system: System, threads: int) -> pd.DataFrame:
    result = cq.mediate(system.study(), every="expression", threads=threads, progress=False)
    loci = scoring.judged_distant_loci(result.loci)
    true_genes = [
        system.true_genes(locus.trait, locus.chromosome, locus.position)
        for locus in loci.itertuples()
    ]
    return scoring.locus_outcomes(loci, result.genes, true_genes)


def judge_hotspots(system: System, threads: int) -> pd.DataFrame:
    result = cq.hotspots(system.study(), threads=threads, progress=False)
    return scoring.hotspot_outcomes(system, result.hotspots, result.targets, result.drivers)


def score_systems(
    judge: Callable[[System, int], pd.DataFrame],
    score: Callable[[pd.DataFrame], dict[str, float]],
    options: argparse.Namespace,
) -> list[dict[str, object]]:
    """Gives a row of scores for each system, and one for all."""
    genome = yeast_map()
    rows = []
    all_outcomes = []
    for number in range(options.systems):
        samples = SAMPLE_SIZES[number % len(SAMPLE_SIZES)]
        outcomes = judge(draw_system(genome, samples, [options.seed, number]), options.threads)
        rows.append({"system": number, "samples": samples, **score(outcomes)})
        # The systems have the same names for their genes, but a name is another cause in each.
        all_outcomes.append(outcomes.assign(main_gene=outcomes["main_gene"] + f" in {number}"))
    pooled = pd.concat(all_outcomes, ignore_index=True)
    return [*rows, {"system": "all", "samples": "", **score(pooled)}]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["loci", "hotspots"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--systems", type=int, default=6)
    parser.add_argument("--threads", type=int, default=THREADS)
    options = parser.parse_args()
    if "loci" in options.parts:
        show("Distant loci", score_systems(judge_loci, scoring.locus_scores, options))
    if "hotspots" in options.parts:
        show("Hotspots", score_systems(judge_hotspots, scoring.hotspot_scores, options))
