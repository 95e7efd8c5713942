"""Causal SNP → gene → phenotype networks from genotypes, gene expression and a trait."""

# ruff: noqa: F405
from importlib import import_module
from typing import TYPE_CHECKING

from causeqtl.base.version import VERSION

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
    "reproduce",
    "scan",
    "score",
    "search",
    "simulate",
]

if TYPE_CHECKING:
    from causeqtl.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """Imports the analyses at their first use, so that the command's help need not wait."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("causeqtl.public"), name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *__all__])
