"""The steps of nPARS, for traits that share their scans."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.analyses.npars import networks, tables
from causeqtl.analyses.npars.loci import are_mediators, map_as_mediate_does
from causeqtl.analyses.npars.result import NparsResult
from causeqtl.analyses.npars.scanning import Scans
from causeqtl.analyses.npars.settings import NparsSettings, ScanSettings, Selecting
from causeqtl.base.arrays import Columns, Mask
from causeqtl.cohort.preparation import Prepared
from causeqtl.data.columns import joined, rows_of
from causeqtl.data.genome_map import SAME_LOCUS
from causeqtl.data.traits import Trait
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import Runtime
from causeqtl.mapping.loci import MappedTrait
from causeqtl.results.folder import Run
from causeqtl.results.labels import study_tables
from causeqtl.results.locus_tables import empty_tables, locus_counts, locus_tables
from causeqtl.results.wording.checks import announce, record
from causeqtl.results.workspace import Workspace
from causeqtl.stats.error_rates import FWER_LEVEL
from causeqtl.triplets.data import TripletData, triplet_data
from causeqtl.triplets.rounds import Tally


@dataclass(frozen=True)
class Selected:
    """A table of selected triplets is kept in this form, which a checkpoint can hold."""

    names: np.ndarray
    columns: dict[int, np.ndarray]

    @classmethod
    def of(cls, table: Columns) -> "Selected":
        return cls(np.array(list(table)), dict(enumerate(table.values())))

    def table(self) -> Columns:
        return dict(zip(self.names.tolist(), self.columns.values(), strict=True))


@dataclass(frozen=True)
class Selection:
    """The checkpoint of the selection holds each trait's best triplets in each stretch."""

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
    keys = scans.scan().keys
    saved = workspace.checkpoint("selection", Selection(), prepared.traits[0].name)
    trait_count = len(prepared.traits)
    stretches = data.prepared.genome.stretches
    ranking = settings.ranking()
    structures = list(settings.structures)
    with engine.runtime.stage("Selecting") as stage:
        for number, stretch in enumerate(stretches):
            first_part = number * trait_count
            left = [
                trait for trait in range(trait_count) if first_part + trait not in saved.state.parts
            ]
            for trait, core in zip(left, data.cores(stretch, left), strict=True):
                job = stage.job(first_part + trait, len(stretches) * trait_count)
                best = _core.select_triplets(
                    core, keys[number, trait], ranking, structures, top, job
                )
                part = Selected.of(best | {"snp": best["snp"] + stretch.loci.start})
                saved.update(Selection(saved.state.parts | {first_part + trait: part}))
    parts = [part.table() for _, part in sorted(saved.state.parts.items())]
    selected = [
        _best_of_stretches(parts[trait::trait_count], settings.rank_by, top)
        for trait in range(trait_count)
    ]
    traits = [replace(data, trait=trait) for trait in range(trait_count)]
    return Fit(traits, selected, scans, settings, engine.runtime)


def _best_of_stretches(parts: list[Columns], key: str, top: int) -> Columns:
    table = joined(parts)
    if len(parts) == 1:
        return table
    return rows_of(table, np.argsort(-table[key].round(8), kind="stable")[:top])


@dataclass
class Fit:
    """A fit holds the work on some traits so far, with one entry for each in its lists.

    Each further step adds to what `triplets` and `result` give.
    """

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
        selected = self.selected[data.trait]
        pairs = list(zip(selected["snp"].tolist(), selected["gene"].tolist(), strict=True))
        ranks_first = [False] * len(pairs)
        if not settings.as_published:
            ranks_first = self._passed(data.trait).tolist()
        with self.runtime.stage("Reassembling") as stage:
            graphs = _core.reassemble(
                data.core, pairs, ranks_first, settings.reassembly(), stage.job()
            )
        described = networks.network_tables(data, graphs, settings.phi_lambda)

        units = [unit.tolist() for unit in data.prepared.cohort.units()]
        draws = settings.bootstraps
        with self.runtime.stage("Bootstrap") as stage:
            counts = _core.bootstrap_edges(
                data.core, graphs, settings.snp_edges, units, draws, settings.seed, stage.job()
            )
        for name, count in zip(("bootstrap", "bootstrap_directed"), counts, strict=True):
            described["edges"][name] = count / draws if draws else np.nan
        return described

    def control_errors(self, given: Sequence[Trait], engine: Engine, workspace: Workspace) -> None:
        """Maps the traits, and shuffles the triplets. Ctrl-C keeps the rounds that finished.

        `given` has the traits as they were read, and may have others besides.
        """
        prepared = self.traits[0].prepared
        rounds = self.scans.planned.count
        try:
            if rounds:
                by_name = {trait.name: trait for trait in given}
                traits = [by_name[trait.name] for trait in prepared.traits]
                self.mapped = map_as_mediate_does(
                    prepared.selection, traits, self.settings, engine, workspace
                )
            self.scans.permute([selected["evidence"] for selected in self.selected])
        except KeyboardInterrupt:
            self.interrupted = True
            message = f"Interrupted: error rates rest on {self.scans.rounds} of {rounds} rounds."
            warnings.warn(message, RuntimeWarning, stacklevel=4)

    def _passed(self, trait: int) -> Mask:
        """Marks the selected triplets that pass genome-wide."""
        evidence = self.selected[trait]["evidence"]
        return self.scans.tally(trait, evidence).p_fwer(evidence) <= FWER_LEVEL

    def triplets(self, trait: int) -> pd.DataFrame:
        """Gives the table `triplets` of one trait."""
        data = self.traits[trait]
        selected = self.selected[trait]
        tally = self.scans.tally(trait, selected["evidence"])
        table = tables.triplet_table(data, selected, tally, self.settings.cis_window)
        if self.mapped and tally.rounds:
            snp_rows = data.prepared.genome.rows[selected["snp"]]
            gene_ids = data.prepared.genes.ids[selected["gene"]]
            table["mediator"] = are_mediators(self.mapped[trait], snp_rows, gene_ids)
        return table

    def result(self, trait: int, run: Run) -> NparsResult:
        """Gives the result of one trait, as far as the work has come."""
        data = self.traits[trait]
        selected = self.selected[trait]
        triplets = self.triplets(trait)
        tally = self.scans.tally(trait, selected["evidence"])
        parts = {
            **(locus_tables(self.mapped[trait]) if self.mapped else empty_tables()),
            "triplets": triplets,
            "posteriors": tables.posterior_table(selected),
            **networks.with_error_rates(self.networks[trait], triplets),
            **tables.shuffle_tables(tally),
            "triplet_data": tables.triplet_values(data, selected, triplets),
            **study_tables(data.prepared.cohort),
        }
        account = record(data.prepared, self._counts(trait, tally))
        return NparsResult(run | account | {"interrupted": self.interrupted}, parts)

    def _counts(self, trait: int, tally: Tally) -> dict[str, object]:
        data = self.traits[trait]
        leads = _core.assign_loci(data.core, self.selected[trait]["snp"].tolist(), SAME_LOCUS)
        error_rates = "none"
        if tally.rounds:
            error_rates = "fitted" if tally.fitted else "exact"
        of_loci = locus_counts(self.mapped[trait]) if self.mapped else {}
        return of_loci | {
            "triplets": data.triplets,
            "connected_triplets": self.scans.connected(trait),
            "connected_estimated": int(self.scans.count_every > 1),
            "triplets_by_locus": data.prepared.genome.ids[leads].value_counts(sort=False).to_dict(),
            "permutations": tally.rounds,
            "permutations_planned": self.scans.planned.count,
            "error_rates": error_rates,
            "shuffled_one_in": tally.groups,
            "evidence_threshold": tally.passing_level,
        }
