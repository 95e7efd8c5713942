"""How often an interval holds a variant that was not typed."""

import numpy as np
import pandas as pd

from causeqtl.data.genome_map import LINKED
from causeqtl.mapping.intervals import locate
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.scan import Scan
from support.populations.population import standard
from support.prepared import genome_of


def coverage(population, typed, explained, loci=150):
    """Plants traits on untyped variants, and gives the intervals' coverage and median width."""
    random, places = np.random.default_rng(0), population.places
    calls = pd.DataFrame(population.calls, population.samples, places.index)
    genome = genome_of(calls.loc[:, typed], places[typed])
    adjustment, order = (
        Adjustment(genome.cohort.design),
        calls.index.get_indexer(genome.cohort.samples),
    )
    bases, held, widths = genome.bases(np.arange(len(genome)), adjustment), [], []
    for variant in random.choice(np.flatnonzero(~typed & (places["chromosome"] != "X")), loci):
        trait = standard(population.variants[order, variant]) * (explained / (1 - explained)) ** 0.5
        trait += random.normal(size=len(order))
        lods = Scan(adjustment.unit(trait[np.newaxis])).lods(bases)[:, 0]
        chromosome, position = places.iloc[variant]
        if lods[lead := lods.argmax()] > 4 and genome.map.chromosomes[lead] == chromosome:
            beside = genome.map.beside(lead)
            linked = beside[(bases[beside, 0] @ bases[lead, 0]) ** 2 >= LINKED]
            start, end = locate(genome, lead, linked, lods[linked]).span
            held.append(start <= position <= end)
            widths.append(end - start)
    return np.mean(held), np.median(widths)
