"""Causal SNP → gene → phenotype networks from genotypes, gene expression and a trait."""

from causeqtl.dose_response import dose_response_area
from causeqtl.errors import InputError
from causeqtl.regulatory.driver import network
from causeqtl.regulatory.result import NetworkResult
from causeqtl.results.base import VERSION, Result, load
from causeqtl.scoring import score
from causeqtl.searching import SearchResult, search
from causeqtl.simulation.driver import simulate
from causeqtl.simulation.truth import Simulation
from causeqtl.study import Study
from causeqtl.triplets.baselines import baseline
from causeqtl.triplets.driver import npars, scan
from causeqtl.triplets.export import export_triplets
from causeqtl.triplets.result import NparsResult

__version__ = VERSION
__all__ = [
    "InputError",
    "NetworkResult",
    "NparsResult",
    "Result",
    "SearchResult",
    "Simulation",
    "Study",
    "baseline",
    "dose_response_area",
    "export_triplets",
    "load",
    "network",
    "npars",
    "scan",
    "score",
    "search",
    "simulate",
]
