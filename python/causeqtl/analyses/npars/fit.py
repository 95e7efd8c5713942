"""The steps of nPARS, for traits that share their scans."""

import warnings
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.analyses.npars import networks, tables
from causeqtl.analyses.npars.result import NparsResult
from causeqtl.analyses.npars.scanning import Scans
from causeqtl.analyses.npars.settings import NparsSettings, ScanSettings, Selecting
from causeqtl.base.arrays import Columns, Indices, Mask
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.columns import joined, rows_of
from causeqtl.data.genome_map import LINKED, SAME_LOCUS
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import Runtime, one_blas_thread
from causeqtl.mapping.loci import SHUFFLES, MappedTrait, map_trait
from causeqtl.mapping.pool import GenePool
from causeqtl.mediation.priors import CALL
from causeqtl.results.folder import Run
from causeqtl.results.labels import study_tables
from causeqtl.results.locus_tables import empty_tables, locus_counts, locus_tables
from causeqtl.results.wording.checks import announce, record
from causeqtl.results.workspace import Workspace
from causeqtl.stats.error_rates import FWER_LEVEL
from causeqtl.triplets.data import TripletData, triplet_data


@dataclass(frozen=True)
class Selected:
    """This is a table of triplets, in a form that a checkpoint can hold."""

    names: np.ndarray
    columns: dict[int, np.ndarray]

    @classmethod
    def of(cls, table: Columns) -> "Selected":
        return cls(np.array(list(table)), dict(enumerate(table.values())))

    def table(self) -> Columns:
        return dict(zip(self.names.tolist(), self.columns.values(), strict=True))


@dataclass(frozen=True)
class Selection:
    parts: dict[int, Selected] = field(default_factory=dict)  # by stretch, then trait


def select_triplets(
    prepared: Prepared,
    settings: ScanSettings | NparsSettings,
    top: int,
    engine: Engine,
    workspace: Workspace,
) -> "Fit":
    """Scans every triplet, and selects each trait's best."""
    data = triplet_data(prepared, settings, settings.seed)
    announce(data.prepared)
    scans = Scans(data, settings, settings.permutations, engine, workspace)
    numbers = range(len(prepared.traits))
    keys, stretches = scans.scan().keys, data.prepared.genome.stretches
    choice = settings.ranking(), list(settings.structures), top
    saved = workspace.checkpoint("selection", Selection(), prepared.traits[0].name)
    with engine.runtime.stage("Selecting") as stage:
        for number, stretch in enumerate(stretches):
            places = {trait: number * len(numbers) + trait for trait in numbers}
            left = [trait for trait in numbers if places[trait] not in saved.state.parts]
            for trait, core in zip(left, data.cores(stretch, left), strict=True):
                job = stage.job(places[trait], len(stretches) * len(numbers))
                found = _core.select_triplets(core, keys[number, trait], *choice, job)
                part = Selected.of(found | {"snp": found["snp"] + stretch.loci.start})
                saved.update(Selection(saved.state.parts | {places[trait]: part}))
    parts = [part.table() for _, part in sorted(saved.state.parts.items())]
    selected = [_merged(parts[trait :: len(numbers)], settings.rank_by, top) for trait in numbers]
    traits = [replace(data, trait=trait) for trait in numbers]
    return Fit(traits, selected, scans, settings, engine.runtime)


def _merged(parts: list[Columns], key: str, top: int) -> Columns:
    table = joined(parts)
    best = np.argsort(-table[key].round(8), kind="stable")[:top] if len(parts) > 1 else slice(None)
    return rows_of(table, best)


@dataclass
class Fit:
    """Each further step adds to what `triplets` and `result` give. Lists go by trait."""

    traits: list[TripletData]
    selected: list[Columns]
    scans: Scans
    settings: Selecting
    runtime: Runtime
    networks: list[dict[str, pd.DataFrame]] = field(default_factory=list)
    mapped: list[MappedTrait] = field(default_factory=list)
    interrupted: bool = False

    def reassemble(self, settings: NparsSettings) -> None:
        """Builds the networks; once error rates are known, those whose triplets pass rank first."""
        if not self.networks or any(self._passed(data.trait).any() for data in self.traits):
            self.networks = [self._reassembled(data, settings) for data in self.traits]

    def _reassembled(self, data: TripletData, settings: NparsSettings) -> dict[str, pd.DataFrame]:
        selected, draws = self.selected[data.trait], settings.bootstraps
        pairs = list(zip(selected["snp"].tolist(), selected["gene"].tolist(), strict=True))
        with self.runtime.stage("Reassembling") as stage:
            passed = (self._passed(data.trait) & (not settings.as_published)).tolist()
            found = _core.reassemble(data.core, pairs, passed, settings.reassembly(), stage.job())
        described = networks.network_tables(data, found, settings.phi_lambda)

        units = [unit.tolist() for unit in data.prepared.cohort.units()]
        with self.runtime.stage("Bootstrap") as stage:
            counts = _core.bootstrap_edges(
                data.core, found, settings.snp_edges, units, draws, settings.seed, stage.job()
            )
        for name, count in zip(("bootstrap", "bootstrap_directed"), counts, strict=True):
            described["edges"][name] = count / draws if draws else np.nan
        return described

    def control_errors(self, engine: Engine, workspace: Workspace) -> None:
        """Maps the traits, and shuffles the triplets. Ctrl-C keeps the rounds that finished."""
        prepared, seed = self.traits[0].prepared.for_mapping(), self.settings.seed
        rounds = self.scans.planned.count
        try:
            if rounds:
                pool = GenePool.of(prepared, self.settings.cis_window)
                self.mapped = [
                    map_trait(prepared, number, pool, engine, workspace.checkpoint, SHUFFLES, seed)
                    for number in range(len(self.traits))
                ]
            self.scans.permute([found["evidence"] for found in self.selected])
        except KeyboardInterrupt:
            self.interrupted = True
            message = f"Interrupted: error rates rest on {self.scans.rounds} of {rounds} rounds."
            warnings.warn(message, RuntimeWarning, stacklevel=4)

    def _passed(self, trait: int) -> Mask:
        evidence = self.selected[trait]["evidence"]
        return self.scans.tally(trait, evidence).p_fwer(evidence) <= FWER_LEVEL

    def triplets(self, trait: int) -> pd.DataFrame:
        found = self.selected[trait]
        tally = self.scans.tally(trait, found["evidence"])
        table = tables.triplet_table(self.traits[trait], found, tally, self.settings.cis_window)
        if self.mapped and tally.rounds:
            rows = self.traits[trait].prepared.genome.rows[found["snp"]]
            table["mediator"] = _are_mediators(self.mapped[trait], rows, found["gene"])
        return table

    def result(self, trait: int, run: Run) -> NparsResult:
        data, found, triplets = self.traits[trait], self.selected[trait], self.triplets(trait)
        prepared, tally = data.prepared, self.scans.tally(trait, found["evidence"])
        leads = _core.assign_loci(data.core, found["snp"].tolist(), SAME_LOCUS)
        mapped = self.mapped[trait] if self.mapped else None
        counts = (locus_counts(mapped) if mapped else {}) | {
            "triplets": data.triplets,
            "connected_triplets": self.scans.connected(trait),
            "connected_estimated": int(self.scans.count_every > 1),
            "triplets_by_locus": prepared.genome.ids[leads].value_counts(sort=False).to_dict(),
            "permutations": tally.rounds,
            "permutations_planned": self.scans.planned.count,
            "error_rates": ("fitted" if tally.fitted else "exact") if tally.rounds else "none",
            "evidence_threshold": tally.passing_level,
        }
        parts = {
            **(locus_tables(mapped) if mapped else empty_tables()),
            "triplets": triplets,
            "posteriors": tables.posterior_table(found),
            **networks.with_error_rates(self.networks[trait], triplets),
            **tables.shuffle_tables(tally),
            "triplet_data": tables.triplet_values(data, found, triplets),
            **study_tables(prepared.cohort),
        }
        return NparsResult(
            run | record(prepared, counts) | {"interrupted": self.interrupted}, parts
        )


def _are_mediators(mapped: MappedTrait, rows: Indices, genes: Indices) -> Mask:
    """Says of each pair whether its gene is called at a locus that its SNP is linked to."""
    genome, found = mapped.scanned.prepared.genome, np.zeros(len(rows), dtype=bool)
    snps, codes = genome.markers_at(rows), genome.map.chromosomes.codes
    for locus in mapped.loci:
        if (mediators := locus.tables.get("mediators")) is None:
            continue
        called, lead = mediators["row"][mediators["probability"] > CALL], locus.peak.lead
        if (pairs := np.isin(genes, called) & (codes[snps] == codes[lead])).any():
            with one_blas_thread():
                found[pairs] |= mapped.scanned.linkage(lead, snps[pairs]) >= LINKED
    return found
