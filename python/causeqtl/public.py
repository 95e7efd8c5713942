"""The functions and classes that `causeqtl` offers under its own name."""

from causeqtl.analyses import load as load
from causeqtl.analyses.graphs.api import score as score
from causeqtl.analyses.graphs.api import search as search
from causeqtl.analyses.graphs.baselines import baseline as baseline
from causeqtl.analyses.graphs.result import SearchResult as SearchResult
from causeqtl.analyses.hotspots.api import hotspots as hotspots
from causeqtl.analyses.hotspots.result import HotspotResult as HotspotResult
from causeqtl.analyses.mediation.api import mediate as mediate
from causeqtl.analyses.mediation.result import MediationResult as MediationResult
from causeqtl.analyses.mediation.study_result import StudyResult as StudyResult
from causeqtl.analyses.network.api import network as network
from causeqtl.analyses.network.result import NetworkResult as NetworkResult
from causeqtl.analyses.npars.api import npars as npars
from causeqtl.analyses.npars.api import scan as scan
from causeqtl.analyses.npars.dose_response import dose_response_area as dose_response_area
from causeqtl.analyses.npars.export import export_triplets as export_triplets
from causeqtl.analyses.npars.result import NparsResult as NparsResult
from causeqtl.base.errors import InputError as InputError
from causeqtl.formats.genotypes.haplotypes import Haplotypes as Haplotypes
from causeqtl.formats.tables.declared import Table as Table
from causeqtl.papers.api import reproduce as reproduce
from causeqtl.results.result import Result as Result
from causeqtl.simulation.api import simulate as simulate
from causeqtl.simulation.truth import Simulation as Simulation
from causeqtl.study import Study as Study
