"""The truth that comes with a planted causal system is the truth of its data."""

import numpy as np
import pandas as pd

from support.planted.system import draw_system, small_map


def test_a_large_sample_shows_the_stated_effects_and_true_genes():
    # The markers lie on the genes' variants, which are as good as unlinked.
    genome = small_map(spacing=1_000_000)
    system = draw_system(genome, samples=20_000, seed=0)
    dosages = system.genotypes - system.genotypes.mean()
    coefficients = np.linalg.lstsq(dosages, system.expression, rcond=None)[0]
    slopes = pd.DataFrame(coefficients.T, system.expression.columns, genome.genes.index)
    np.testing.assert_allclose(slopes, system.effects.loc[slopes.index], atol=0.08)

    distant_slopes = slopes.abs().stack().drop([(gene, gene) for gene in slopes.index])
    strong = distant_slopes[distant_slopes > 0.2]
    assert len(strong) >= 10
    for trait, gene in strong.index:
        chromosome = genome.genes.loc[gene, "chr"]
        assert system.true_genes(trait, chromosome, genome.gene_middles[gene]) == [gene]
