"""The loci of many traits along the genome."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from causeqtl.base.errors import InputError
from causeqtl.render import style
from causeqtl.render.genome import along_genome
from causeqtl.stats.error_rates import FDR_LEVEL

MOST_NAMED = 40


def draw_trait_map(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """Draws a row for each trait with a locus. Features stand at their own place in the genome."""
    loci, spans, traits = tables["loci"], tables["chromosomes"], tables["traits"].set_index("trait")
    if loci.empty:
        raise InputError("This result has no locus.")
    rows, names = pd.factorize(loci["trait"])
    figure, (axes,) = style.panels(7.5, min(1.6 + 0.16 * len(names), 6.5))
    x, x_name = along_genome(axes.xaxis, spans, "snp", loci)
    y, y_name = -1.0 * rows, f"The {len(names):,} traits with a locus"
    if len(names) <= MOST_NAMED:
        axes.set_yticks(-np.arange(len(names)), list(map(style.label, names)), **style.SMALL)
        axes.set_ylim(0.4 - len(names), 0.6)
        y_name = ""
    elif "gene_position" in traits and traits["gene_position"].notna().mean() > 0.5:
        places = traits.loc[loci["trait"], ["gene_chromosome", "gene_position"]]
        places = places.set_axis(["chromosome", "position"], axis=1).assign(gene=places.index)
        y, y_name = along_genome(axes.yaxis, spans, "gene", places)
    else:
        axes.set_yticks([])

    fails = (loci["q_value"] > FDR_LEVEL).to_numpy()
    local = loci["local"].to_numpy() & ~fails if "local" in loci else np.zeros(len(loci), bool)
    for own, name, colour, marker in (
        (fails, f"q above {FDR_LEVEL:g}", style.GREY, "x"),
        (local, "local", style.BLUE, "o"),
        (~fails & ~local, "distant" if local.any() else "locus", style.VERMILION, "^"),
    ):
        if own.any():
            look: dict[str, Any] = {
                "marker": marker,
                "linewidths": 0.6 * (marker == "x"),
                "label": name,
            }
            size, many = 20 if len(x) < 300 else 6, len(x) > 3000
            axes.scatter(x[own], y[own], size, colour, rasterized=many, **look)
    style.name_axes(axes, x_name, y_name)
    style.legend(figure)
    return figure
