"""The list of analyses, and the loading of what they saved."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from causeqtl.analyses.graphs.result import SearchResult
from causeqtl.analyses.hotspots.api import hotspots as find_hotspots
from causeqtl.analyses.hotspots.result import HotspotResult
from causeqtl.analyses.mediation.api import mediate
from causeqtl.analyses.mediation.gathering import of_saved_traits
from causeqtl.analyses.mediation.result import MediationResult
from causeqtl.analyses.mediation.study_result import StudyResult
from causeqtl.analyses.network.api import network as infer_network
from causeqtl.analyses.network.result import NetworkResult
from causeqtl.analyses.npars.api import npars as run_npars
from causeqtl.analyses.npars.result import NparsResult
from causeqtl.base.errors import InputError
from causeqtl.base.settings import FilePath
from causeqtl.results.folder import Run, read_folder, trait_folders, upgraded
from causeqtl.results.result import Result


class Analysis(NamedTuple):
    result: type[Result]
    command: Callable[..., Any] | None = None  # a function of a Study


ANALYSES = [
    Analysis(MediationResult, mediate),
    Analysis(NparsResult, run_npars),
    Analysis(NetworkResult, infer_network),
    Analysis(HotspotResult, find_hotspots),
    Analysis(SearchResult),
    Analysis(StudyResult),
]


def load(folder: FilePath) -> Result | Any:
    """Opens a result folder, from this or any earlier release.

    Returns:
        The result that `save`, `output=` or the command line wrote there. If that was a
        subfolder for each trait of `npars`, a dictionary of results.

    Example:
        >>> cq.network(cq.simulate("ial", genes=5).study).save("results")
        >>> type(cq.load("results")).__name__
        'NetworkResult'
    """
    folder = Path(folder).expanduser()
    parts = [load(trait_folder) for trait_folder in trait_folders(folder)]
    if not parts:
        result = restore(*read_folder(folder))
    elif all(isinstance(part, MediationResult) for part in parts):
        result = of_saved_traits(parts)
    else:
        return {part.run["settings"]["phenotype"]: part for part in parts}
    result.folder = folder
    return result


def restore(run: Run, tables: Mapping[str, pd.DataFrame]) -> Result:
    """Rebuilds the result of whichever analysis saved this record of a run and these tables."""
    for result_class, _ in ANALYSES:
        if result_class.analysis == run["analysis"]:
            return result_class(upgraded(run), tables)
    raise InputError(f"This version has no analysis {run['analysis']!r}; upgrade causeqtl.")
