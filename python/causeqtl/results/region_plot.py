"""The plot `region`, for any result whose loci have curves and candidates."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from causeqtl.base import checks
from causeqtl.base.errors import InputError, examples, suggestion
from causeqtl.base.settings import Names
from causeqtl.results.layouts import frame, without_rows
from causeqtl.results.regions import GENE_TRACK
from causeqtl.results.result import Result
from causeqtl.results.wording.gwas import lead_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from causeqtl.render.view import LocusView

REGION_CAPTION = "The region, over its genes. A number after a gene is its probability."
MOST_EQTL_PANELS = 12


def plot_region(
    result: Result,
    view: "LocusView",
    variants: pd.DataFrame,
    genes: Names,
    limits: tuple[float | None, float | None],
) -> "Figure":
    """Draws a locus with its listed `variants`, and with the eQTLs of the named `genes`."""
    from causeqtl.render.region import Region, draw_region

    if not view.is_placed:
        raise InputError("This locus has no position, so it has no region.")
    if not all(limit is None or isinstance(limit, int | float) for limit in limits):
        raise InputError(f"start and end must be numbers, in the markers' unit ({view.unit}).")
    with_curves = view.genes[view.genes["gene"].isin(view.curves["gene"])]
    named = list(dict.fromkeys(row_called(name, with_curves).gene for name in checks.names(genes)))
    if len(named) > MOST_EQTL_PANELS:
        raise InputError(f"A region has room for the eQTLs of {MOST_EQTL_PANELS} genes.")
    # Folders of formats 2 and 3 have no track, and then the candidates are drawn alone.
    track = result.tables.get("gene_track", frame(without_rows(GENE_TRACK)))
    region = Region(
        lead_name=lead_name(view.locus),
        track=track[track["chromosome"] == view.locus.chromosome],
        variants=variants,
        named=named,
        limits=limits,
        as_p_values="gwas" in result.run["counts"],
    )
    return draw_region(view, region)


def row_called(name: str, kept: pd.DataFrame) -> Any:
    """Finds a gene by its ID or its symbol, among the rows of those that a figure can show."""
    names = kept.filter(["gene", "parent_gene", "symbol"])
    matching = kept[(names == str(name)).any(axis=1)]
    if len(matching):
        return next(matching.itertuples())
    shown = names.get("symbol", names["gene"]).mask(lambda symbols: symbols == "", names["gene"])
    raise InputError(
        f"This locus keeps the values of {examples(shown) or 'no gene'}, and not of {name!r}."
        f"{suggestion(str(name), shown)} They are kept for every measured candidate; but in a "
        "run of many traits only for the likeliest, so map this trait alone."
    )
