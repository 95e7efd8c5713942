"""The loci of many traits along the genome."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causeqtl.base.arrays import Floats
from causeqtl.base.errors import InputError
from causeqtl.render import style
from causeqtl.render.genome import along_genome
from causeqtl.stats.error_rates import FDR_LEVEL

MOST_NAMED = 60  # with more traits, the axis does not name them


def draw_trait_map(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """Draws a row for each trait with a locus. Features stand at their own place in the genome."""
    loci = tables["loci"]
    if loci.empty:
        raise InputError("This result has no locus.")
    trait_count = loci["trait"].nunique()
    height = 1.6 + 0.13 * trait_count if trait_count <= MOST_NAMED else 6.5
    figure, (axes,) = style.panels(7.5, height)
    locus_places, genome_name = along_genome(axes.xaxis, tables["chromosomes"], "snp", loci)
    trait_places, traits_name = _along_traits(axes, tables)

    fails = (loci["q_value"] > FDR_LEVEL).to_numpy()
    local = loci["local"].to_numpy() & ~fails if "local" in loci else np.zeros(len(loci), bool)
    groups = [
        style.Points(fails, f"q above {FDR_LEVEL:g}", style.GREY, is_hollow=True),
        style.Points(local, "local", style.BLUE),
        style.Points(~fails & ~local, "distant" if local.any() else "locus", style.VERMILION, "^"),
    ]
    style.scatter(axes, locus_places, trait_places, groups)
    style.name_axes(axes, genome_name, traits_name)
    style.legend(figure)
    return figure


def _along_traits(axes: Axes, tables: Mapping[str, pd.DataFrame]) -> tuple[Floats, str]:
    """Sets up the vertical axis. Returns the height of each locus's trait, and the axis's name."""
    trait_of_locus = tables["loci"]["trait"]
    trait_numbers, names = pd.factorize(trait_of_locus)
    heights = -1.0 * trait_numbers
    if len(names) <= MOST_NAMED:
        axes.set_yticks(-np.arange(len(names)), list(map(style.label, names)), **style.SMALL)
        axes.set_ylim(0.4 - len(names), 0.6)
        return heights, ""
    traits = tables["traits"].set_index("trait")
    if "gene_position" in traits and traits["gene_position"].notna().mean() > 0.5:
        places = traits.loc[trait_of_locus, ["gene_chromosome", "gene_position"]]
        places = places.set_axis(["chromosome", "position"], axis=1).assign(gene=places.index)
        return along_genome(axes.yaxis, tables["chromosomes"], "gene", places)
    axes.set_yticks([])
    return heights, f"The {len(names):,} traits with a locus"
