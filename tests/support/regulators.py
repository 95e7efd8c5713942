"""Make up a study in which one regulator's mRNA is a poor measure of its activity."""

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl.simulation.truth import labelled

REGULATOR = "E1"


def one_regulator(seed, target_noise, coding=0.0, unmeasured=0.0, samples=300):
    """Returns a study in which E1 regulates every other gene, and no other gene regulates any.

    E1's activity is its mRNA, plus `coding` for each allele of its local SNP, plus a part with
    standard deviation `unmeasured`. `target_noise` holds each target's standard deviation about
    that activity. Gene Ei and SNP Li share a chromosome of their own; only E1 has an eQTL.
    """
    random, genes = np.random.default_rng(seed), 1 + len(target_noise)
    calls = random.binomial(2, 0.5, (samples, genes))
    mrna = 0.5 * calls[:, 0] + random.normal(size=samples)
    activity = mrna + coding * calls[:, 0] + random.normal(0, unmeasured, samples)
    targets = activity[:, None] + random.normal(0, target_noise, (samples, genes - 1))
    genotypes, expression = labelled(calls, "L"), labelled(np.c_[mrna, targets], "E")
    places = pd.DataFrame({"chr": np.arange(genes) + 1, "bp": 1_000_000})
    return cq.Study(
        genotypes,
        expression,
        markers=places.set_axis(genotypes.columns),
        genes=places.set_axis(expression.columns),
    )
