"""What the results that have loci and mediators share."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from causeqtl.results.result import Illustration, Plots, Result, TableSpec

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LOCI_DRAWN = 6
LOCUS_TABLES = {
    "loci": TableSpec("Each locus. p_none is the probability that no candidate gene mediates it."),
    "mediators": TableSpec(
        "Each candidate gene's probability of mediating, and its likeliest explanation. Distant "
        "genes are listed by their drop in LOD alone."
    ),
    **dict.fromkeys(("credible_sets", "curves", "founder_effects", "profile"), TableSpec()),
}


class LocusResult(Result):
    @property
    def loci(self) -> pd.DataFrame:
        return self.tables["loci"]

    @property
    def mediators(self) -> pd.DataFrame:
        return self.tables["mediators"]

    @property
    def profile(self) -> pd.DataFrame:
        return self.tables["profile"]

    def locus_plots(self) -> Plots:
        from causeqtl.render.loci import draw_founders, draw_locus, draw_profile

        def locus(result: Result, locus: int = 1) -> "Figure":
            run = result.run
            return draw_locus(result.tables, run["counts"], run["settings"]["phenotype"], locus)

        def founders(result: Result, locus: int = 1) -> "Figure":
            return draw_founders(result.tables, result.run["settings"]["phenotype"], locus)

        return {
            "profile": lambda result: draw_profile(result.tables, result.run["counts"]),
            "locus": locus,
            **({"founders": founders} if len(self.tables["founder_effects"]) else {}),
        }

    def locus_illustrations(self) -> Iterator[Illustration]:
        if len(self.profile):
            yield Illustration("The trait's association along the genome.", "profile")
        for locus in self.loci["locus"][:LOCI_DRAWN]:
            caption = f"Locus {locus}: association curves above; the candidate genes below."
            yield Illustration(caption, "locus", {"locus": locus})
            if (self.tables["founder_effects"].query("gene != ''")["locus"] == locus).any():
                caption = f"Locus {locus}: under mediation, the founders' effects lie on a line."
                yield Illustration(caption, "founders", {"locus": locus})
