"""The plots of a HotspotResult."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from causeqtl.base.arrays import Floats
from causeqtl.render import style
from causeqtl.render.genome import along_genome, eqtl_map
from causeqtl.results.result import Result

# Only so many of the largest hotspots are labelled, since more labels would overlap.
MOST_LABELLED = 12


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
    _label_largest(axes, hotspots, hotspot_places, best)
    axes.set_ylim(0, 1.4 * max(rows["targets"].max(), 1))  # leaves room for the names
    style.name_axes(axes, axis_name, f"Distant genes at LOD {target_lod:g}")
    return figure


def _label_largest(
    axes: Axes, hotspots: pd.DataFrame, places: Floats, drivers: pd.DataFrame
) -> None:
    """Writes above a hotspot its one of the `drivers`, or else the length of its shortlist."""
    text_style = {"textcoords": "offset points", "ha": "center", "rotation": 90, **style.SMALL}
    largest = hotspots.head(MOST_LABELLED).to_dict("records")
    for hotspot, place in zip(largest, places[:MOST_LABELLED], strict=True):
        shortlist = hotspot.get("shortlist", 0)  # results of format 2 have none
        if hotspot["hotspot"] in drivers.index:
            name, p_causal = drivers.loc[hotspot["hotspot"], ["name", "p_causal"]]
            # No probability is rounded up to certainty.
            text = f"{style.label(name)} {min(p_causal, 0.99):.2f}"
        elif shortlist > 1:
            text = f"one of {shortlist}"
        else:
            continue
        axes.annotate(text, (place, hotspot["targets"]), (0, 5), **text_style)


def draw_eqtls(result: Result) -> Figure:
    """Draws the position of each gene that has one against those of its eQTLs."""
    eqtls = result.tables["eqtls"].query("kind != 'unplaced'")
    genes = eqtls.assign(chromosome=eqtls["gene_chromosome"], position=eqtls["gene_position"])
    kinds = eqtls["kind"].map({"local": "cis", "distant": "trans"})
    return eqtl_map(result.tables["chromosomes"], eqtls, genes, kinds)
