"""The plots of a HotspotResult."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from causeqtl.base.arrays import Floats
from causeqtl.base.text import short_probability
from causeqtl.render import style
from causeqtl.render.genome import along_genome, eqtl_map
from causeqtl.render.naming import Name, name_points
from causeqtl.results.result import Result

MOST_LABELLED = 12  # of the largest hotspots


def draw_targets(result: Result, best: pd.DataFrame, target_lod: float) -> Figure:
    """Draws the counts of targets along the genome, and names the `best` driver of the largest."""
    profile = result.tables["profile"]
    hotspots = result.tables["hotspots"]
    figure, (axes,) = style.panels(7.5, 3.4)
    rows = pd.concat([table[list(profile)] for table in (profile, hotspots) if len(table)])
    places, axis_name = along_genome(axes.xaxis, result.tables["chromosomes"], "snp", rows)
    profile_places = places[: len(profile)]
    hotspot_places = places[len(profile) :]

    axes.vlines(profile_places, 0, profile["targets"], style.BLUE, lw=0.6, rasterized=True)
    if len(hotspots):
        axes.scatter(
            hotspot_places, hotspots["targets"], 14, style.VERMILION, zorder=3, label="hotspot"
        )
        style.legend(figure)
    axes.set_ylim(0, 1.2 * max(rows["targets"].max(), 1))  # leaves room for the names
    style.name_axes(axes, axis_name, f"Distant genes at LOD {target_lod:g}")
    # The names stay above most of the bars, and beside the highest.
    clear_above = float(np.quantile(rows["targets"], 0.9))
    tops = np.c_[places, rows["targets"]][rows["targets"] > clear_above]
    bars = np.vstack([tops * [1, share] for share in (1, 0.7, 0.4)])
    names = _names(hotspots, hotspot_places, best)
    name_points(axes, names, bars, [clear_above / 2, clear_above], reach=0.3)
    return figure


def _names(hotspots: pd.DataFrame, places: Floats, drivers: pd.DataFrame) -> list[Name]:
    """Gives the largest hotspots their one of the `drivers`, or else their shortlist's length."""
    names = []
    for hotspot, place in zip(hotspots.head(MOST_LABELLED).itertuples(), places, strict=False):
        text = str(hotspot.hotspot)
        if hotspot.hotspot in drivers.index:
            name, p_causal = drivers.loc[hotspot.hotspot, ["name", "p_causal"]]
            text += f": {style.label(name)} {short_probability(p_causal)}"
        elif getattr(hotspot, "shortlist", 0) > 1:  # results of format 2 have none
            text += f": one of {hotspot.shortlist}"
        names.append(Name(text, place, hotspot.targets))
    return names


def draw_eqtls(result: Result) -> Figure:
    """Draws the position of each gene that has one against those of its eQTLs."""
    eqtls = result.tables["eqtls"].query("kind != 'unplaced'")
    genes = eqtls.assign(chromosome=eqtls["gene_chromosome"], position=eqtls["gene_position"])
    kinds = eqtls["kind"].map({"local": "cis", "distant": "trans"})
    return eqtl_map(result.tables["chromosomes"], eqtls, genes, kinds)
