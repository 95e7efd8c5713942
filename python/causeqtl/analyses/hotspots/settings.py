"""The settings of `hotspots`."""

from dataclasses import KW_ONLY
from typing import Annotated, ClassVar

from causeqtl.base.settings import About, FilePath, Seed, settings
from causeqtl.cohort.settings import Judging, Preparation
from causeqtl.results.settings import Saving


@settings
class HotspotSettings(Judging, Preparation, Saving):
    takes_founders: ClassVar[bool] = True
    takes_weights: ClassVar[bool] = True
    maps_traits: ClassVar[bool] = True

    _: KW_ONLY
    permutations: Annotated[
        int, About("Shuffles of the genotypes, for q_value and p_fwer. Each is a scan.", 99, 10_000)
    ] = 200
    cis_window: Annotated[
        float | None,
        About(
            "A local eQTL lies this near its gene, and a driver this near its hotspot, in base "
            "pairs (or cM). By default it is learnt from the study's own eQTLs.",
            0,
        ),
    ] = None
    hidden_factors: Annotated[
        bool,
        About("Where hidden factors matter, also scan the genes with those held fixed."),
    ] = True
    gene_sets: Annotated[
        FilePath | None,
        About(
            "A GMT file of gene sets, such as GO terms, to test among each hotspot's targets.",
            recorded=False,
        ),
    ] = None
    seed: Seed = 0
