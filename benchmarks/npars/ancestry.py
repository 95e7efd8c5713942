"""How often a triplet's structure is right when a covariate follows the genotype."""

import numpy as np

import causeqtl as cq
from causeqtl.simulation.truth import labelled

RUNS = 200


def ancestry_is_right(seed: int) -> bool:
    """A SNP acts on a gene and the trait separately; its frequency differs between two groups."""
    random = np.random.default_rng(seed)
    group = np.arange(1000)[:, None] % 2
    calls = random.binomial(2, 0.2 + 0.6 * group)
    gene, trait = (calls + group + random.normal(size=(1000, 1)) for _ in range(2))
    study = cq.Study(*map(labelled, (calls, gene, trait, group), "LEDC"))
    return list(cq.scan(study, progress=False)["structure"]) == ["independent"]


if __name__ == "__main__":
    right = np.mean([ancestry_is_right(seed) for seed in range(1000, 1000 + RUNS)])
    print(f"Ancestry as a covariate: the right structure in {right:.1%} of {RUNS} studies")
