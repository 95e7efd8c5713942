"""Genes whose positions come from another genome build than the eQTL statistics.

A feature is tested within a window that reaches equally far to each side of its gene. So on one
build, the windows that end among the variants reach as far to the right as those that start there
reach to the left. On two, one side gains what the other loses.
"""

import numpy as np
import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.cohort.placement import Placement
from causeqtl.mapping.gwas.tissues import Tissue

# A gap of so many base pairs without a tested variant parts two stretches.
WIDEST_GAP = 50_000
# A window ends inside a stretch if other features were tested at so many variants beyond it.
VARIANTS_BEYOND = 20
# A window lies around either end of its gene, so the middle of a longer gene would mislead.
LONGEST_GENE = 100_000
# A stretch can tell if it has so many genes, some on each side, whose median deviation is small.
FEWEST_GENES = 3
WIDEST_DEVIATION = 25_000
# The mean of its two sides must also be a customary window, or else one is off for another cause.
CUSTOMARY_WINDOWS = np.array([100_000, 250_000, 500_000, 1_000_000, 2_000_000])
# A smaller shift is within what the lengths of genes can cause.
LEAST_SHIFT = 100_000


def require_one_build(tissue: Tissue, genes: Placement, source: str) -> None:
    """Refuses genes that lie off the middles of their windows, in most stretches that can tell."""
    shifts = [_shift(ends) for _, ends in _window_ends(tissue, genes).groupby("stretch")]
    sizes = np.abs([shift for shift in shifts if shift is not None])
    if len(sizes) and np.median(sizes) > LEAST_SHIFT:
        raise InputError(
            f"{source} and `genes` seem to be on different genome builds: the genes lie about "
            f"{np.median(sizes) / 1e6:.1f} Mb from the middles of the windows in which they were "
            "tested. Give `genes` on the build of the variants."
        )


def _window_ends(tissue: Tissue, genes: Placement) -> pd.DataFrame:
    """Lists the ends of windows inside stretches, with their `reach` from the middles of genes."""
    genome_map = tissue.genome.map
    loci = genome_map.order[tissue.variants.known[genome_map.order]]
    positions = genome_map.positions[loci]
    is_apart = (np.diff(positions) > WIDEST_GAP) | (np.diff(genome_map.chromosomes.codes[loci]) > 0)
    stretches = np.r_[0, is_apart.cumsum()]
    rank_of_locus = np.zeros(len(tissue.genome), np.int32)
    rank_of_locus[loci] = np.arange(len(loci))
    ranks = rank_of_locus[tissue.tests["locus"]]

    features = np.flatnonzero(np.diff(tissue.starts))
    their_genes = tissue.genes[features]
    spans = genes.take(their_genes)
    is_short = (their_genes >= 0) & (spans.ends - spans.starts <= LONGEST_GENE)
    sides = []
    for side, outermost in ((-1, np.minimum), (1, np.maximum)):
        ends = outermost.reduceat(ranks, tissue.starts[features])
        beyond = ends + side * VARIANTS_BEYOND
        is_inside = np.r_[stretches, -1][beyond.clip(-1, len(loci))] == stretches[ends]
        is_with_gene = spans.chromosomes == genome_map.chromosome_names[loci[ends]]
        columns = {
            "stretch": stretches[ends],
            "side": side,
            "gene": their_genes,
            "reach": side * (positions[ends] - (spans.starts + spans.ends) / 2),
        }
        sides.append(pd.DataFrame(columns)[is_short & is_inside & is_with_gene])
    return pd.concat(sides).drop_duplicates(["side", "gene"])


def _shift(ends: pd.DataFrame) -> float | None:
    """Gives how far one stretch's windows lie to the right of their genes, if it can tell."""
    by_side = ends.groupby("side")["reach"]
    deviations = (ends["reach"] - by_side.transform("median")).abs()
    if by_side.ngroups < 2 or len(ends) < FEWEST_GENES or deviations.median() > WIDEST_DEVIATION:
        return None
    to_the_left, to_the_right = by_side.median()
    window = (to_the_left + to_the_right) / 2
    if np.abs(window - CUSTOMARY_WINDOWS).min() > LONGEST_GENE / 2:
        return None
    return float(to_the_right - window)
