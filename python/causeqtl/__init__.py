"""Causal SNP → gene → phenotype networks from genotypes, gene expression and a trait."""

from causeqtl.analyses import load
from causeqtl.analyses.graphs.api import score, search
from causeqtl.analyses.graphs.baselines import baseline
from causeqtl.analyses.graphs.result import SearchResult
from causeqtl.analyses.hotspots.api import hotspots
from causeqtl.analyses.hotspots.result import HotspotResult
from causeqtl.analyses.mediation.api import mediate
from causeqtl.analyses.mediation.result import MediationResult
from causeqtl.analyses.mediation.study_result import StudyResult
from causeqtl.analyses.network.api import network
from causeqtl.analyses.network.result import NetworkResult
from causeqtl.analyses.npars.api import npars, scan
from causeqtl.analyses.npars.dose_response import dose_response_area
from causeqtl.analyses.npars.export import export_triplets
from causeqtl.analyses.npars.result import NparsResult
from causeqtl.base.errors import InputError
from causeqtl.base.version import VERSION
from causeqtl.formats.genotypes.haplotypes import Haplotypes
from causeqtl.formats.tables.declared import Table
from causeqtl.results.result import Result
from causeqtl.simulation.api import simulate
from causeqtl.simulation.truth import Simulation
from causeqtl.study import Study

__version__ = VERSION
__all__ = [
    "Haplotypes",
    "HotspotResult",
    "InputError",
    "MediationResult",
    "NetworkResult",
    "NparsResult",
    "Result",
    "SearchResult",
    "Simulation",
    "Study",
    "StudyResult",
    "Table",
    "baseline",
    "dose_response_area",
    "export_triplets",
    "hotspots",
    "load",
    "mediate",
    "network",
    "npars",
    "scan",
    "score",
    "search",
    "simulate",
]
