"""The public function `hotspots`."""

from dataclasses import replace

from causeqtl.analyses.hotspots.fit import map_hotspots
from causeqtl.analyses.hotspots.result import HotspotResult
from causeqtl.analyses.hotspots.settings import HotspotSettings
from causeqtl.base.errors import InputError
from causeqtl.base.settings import with_keywords
from causeqtl.cohort.preparation import prepare
from causeqtl.cohort.selection import select
from causeqtl.data.positions import is_placed
from causeqtl.formats.gene_sets import read_gene_sets
from causeqtl.results.result import describe_run
from causeqtl.results.workspace import open_run
from causeqtl.study import Study


@with_keywords(HotspotSettings)
def hotspots(study: Study, settings: HotspotSettings) -> HotspotResult:
    """Maps every gene's eQTLs, finds the loci with many distant targets, and ranks their drivers.

    Returns:
        A HotspotResult, with the tables `hotspots`, `drivers`, `targets` and `eqtls`. With
        `gene_sets`, a table of that name says what each hotspot's targets have in common.

    Example:
        >>> result = cq.hotspots(cq.simulate("two_loci").study)
        >>> len(result.hotspots), "E25" in set(result.eqtls["gene"])
        (0, True)
    """
    if not (is_placed(study.markers).any() and is_placed(study.genes).any()):
        raise InputError(
            "hotspots tells local eQTLs from distant ones, so it needs chromosomes and positions, "
            "in `markers` and in `genes`."
        )
    selection = select(study, replace(settings, cis_window=None))  # every pair is scanned
    gene_sets = None
    if settings.gene_sets is not None:
        gene_sets = read_gene_sets(settings.gene_sets, selection.study.genes, selection.provenance)
    run = describe_run(HotspotResult, settings, selection.provenance)
    with open_run(settings, HotspotResult, {"": run}) as (engine, workspace):
        (prepared,) = prepare(selection, [], engine.runtime)
        result = map_hotspots(prepared, settings, gene_sets, run, engine, workspace)
        workspace.save(result)
    return result
