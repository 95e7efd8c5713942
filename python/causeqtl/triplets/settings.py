"""The settings of nPARS, and the two presets that they default to."""

from dataclasses import dataclass
from typing import Any

from causeqtl import _core, checks
from causeqtl.errors import InputError, suggestion

STRUCTURES = tuple(_core.connected_structures)
PROXY_R2 = 0.5
MOST_REASSEMBLED = 1000

DEFAULTS = {
    "transform": "rank_normal",
    "structures": [name for name in STRUCTURES if name != "converge_gene"],
    "rank_by": "evidence",
    "phi_lambda": 0.5,
    "clump": True,
    "snp_edges": False,
    "networks_per_gene": 3,
    "max_missing": 0.3,
    "min_maf": 0.05,
    "cis_window": None,
    "max_nodes": 5,
    "intermediates_only": False,
}
AS_PUBLISHED = DEFAULTS | {
    "transform": "none",
    "structures": list(STRUCTURES),
    "rank_by": "phi",
    "clump": False,
    "snp_edges": True,
    "networks_per_gene": 0,
    "min_maf": 0.1,
}


@dataclass(frozen=True)
class Settings:
    as_published: bool
    transform: str
    structures: list[str]
    rank_by: str
    phi_lambda: float
    clump: bool
    snp_edges: bool
    networks_per_gene: int
    max_missing: float
    min_maf: float
    cis_window: float | None
    max_nodes: int
    intermediates_only: bool

    @classmethod
    def resolve(cls, as_published: bool, **given: Any) -> "Settings":
        """Whatever is None, or not given, comes from the preset."""
        for name in given.keys() - DEFAULTS.keys():
            raise InputError(f"There is no setting called {name!r}.{suggestion(name, DEFAULTS)}")
        preset = AS_PUBLISHED if checks.flag("as_published", as_published) else DEFAULTS
        chosen = preset | {name: value for name, value in given.items() if value is not None}
        structures = {
            checks.choice("Each of structures", name, STRUCTURES)
            for name in checks.names(chosen["structures"])
        }
        if not structures:
            raise InputError(f"structures must name at least one of {', '.join(STRUCTURES)}.")
        window = chosen["cis_window"]
        return cls(
            bool(as_published),
            checks.choice("transform", chosen["transform"], ("rank_normal", "none")),
            [name for name in STRUCTURES if name in structures],
            checks.choice("rank_by", chosen["rank_by"], ("evidence", "phi")),
            checks.number("phi_lambda", chosen["phi_lambda"], 0, 1),
            checks.flag("clump", chosen["clump"]),
            checks.flag("snp_edges", chosen["snp_edges"]),
            checks.whole_number("networks_per_gene", chosen["networks_per_gene"], 0, 10**6),
            checks.number("max_missing", chosen["max_missing"], 0, 1),
            checks.number("min_maf", chosen["min_maf"], 0, 0.5),
            None if window is None else checks.number("cis_window", window, 0),
            checks.whole_number("max_nodes", chosen["max_nodes"], 5, _core.most_network_nodes),
            checks.flag("intermediates_only", chosen["intermediates_only"]),
        )

    def ranking(self) -> _core.Ranking:
        return _core.Ranking(self.rank_by == "phi", self.phi_lambda, self.clump, PROXY_R2)

    def reassembly(self, top: int) -> _core.Reassembly:
        return _core.Reassembly(
            self.ranking(),
            self.snp_edges,
            top,
            self.networks_per_gene or top,
            self.max_nodes,
            self.intermediates_only,
        )
