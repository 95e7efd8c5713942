"""The plots of a HotspotResult."""

import pandas as pd
from matplotlib.figure import Figure

from causeqtl.render import style
from causeqtl.render.genome import along_genome, eqtl_map
from causeqtl.results.result import Result

MOST_NAMED = 12  # the largest; more names would overlap


def draw_targets(result: Result, best: pd.DataFrame, target_lod: float) -> Figure:
    """Draws the counts of targets along the genome, and names the `best` driver of the largest."""
    profile, hotspots = result.tables["profile"], result.tables["hotspots"]
    figure, (axes,) = style.panels(7.5, 3.4)
    rows = pd.concat([table[list(profile)] for table in (profile, hotspots) if len(table)])
    places, name = along_genome(axes.xaxis, result.tables["chromosomes"], "snp", rows)
    axes.vlines(places[: len(profile)], 0, profile["targets"], style.BLUE, lw=0.6, rasterized=True)
    if len(peaks := places[len(profile) :]):
        axes.scatter(peaks, hotspots["targets"], 14, style.VERMILION, zorder=3, label="hotspot")
        style.legend(figure)
    for row, x in zip(hotspots.itertuples(), peaks, strict=True):
        if row.hotspot in best.index[:MOST_NAMED]:
            driver, chance = best.loc[row.hotspot, ["name", "p_causal"]]
            text = f"{style.label(driver)} {min(chance, 0.99):.2f}"
            look = {"textcoords": "offset points", "ha": "center", "rotation": 90, **style.SMALL}
            axes.annotate(text, (x, row.targets), (0, 5), **look)
    axes.set_ylim(0, 1.4 * max(rows["targets"].max(), 1))
    style.name_axes(axes, name, f"Distant genes at LOD {target_lod:g}")
    return figure


def draw_eqtls(result: Result) -> Figure:
    eqtls = result.tables["eqtls"].query("kind != 'unplaced'")
    genes = eqtls.assign(chromosome=eqtls["gene_chromosome"], position=eqtls["gene_position"])
    kinds = eqtls["kind"].map({"local": "cis", "distant": "trans"})
    return eqtl_map(result.tables["chromosomes"], eqtls, genes, kinds)
