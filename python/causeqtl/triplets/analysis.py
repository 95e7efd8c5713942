"""The steps of nPARS for one phenotype."""

import warnings
from dataclasses import asdict

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.errors import counted
from causeqtl.inputs.relatives import Relatives
from causeqtl.results.base import describe_run
from causeqtl.results.folder import Run
from causeqtl.runtime import Runtime, duration
from causeqtl.study import Study
from causeqtl.triplets import networks, permutation, tables
from causeqtl.triplets.prepare import prepare
from causeqtl.triplets.result import NparsResult
from causeqtl.triplets.settings import PROXY_R2, Settings


class Analysis:
    def __init__(
        self,
        study: Study,
        phenotype: str | None,
        settings: Settings,
        relatives: Relatives,
        seed: int,
        runtime: Runtime,
    ) -> None:
        self.settings, self.seed, self.runtime = settings, seed, runtime
        with runtime.stage("Preparing"):
            self.prepared = prepare(study, phenotype, settings, relatives, runtime)
        self._inputs, self._notes = study.inputs | relatives.inputs, study.notes + relatives.notes
        self.interrupted = False

    def describe(self, **sizes: int) -> Run:
        chosen = {"phenotype": self.prepared.phenotype, **sizes, **asdict(self.settings)}
        return describe_run("npars", chosen, self.seed, self._inputs, self._notes)

    def select(self, top: int) -> None:
        core, ranking = self.prepared.core, self.settings.ranking()
        with self.runtime.stage("Scanning") as stage:
            best, self._connected = _core.scan_genes(core, ranking, stage.job())
        with self.runtime.stage("Selecting") as stage:
            bits = self.settings.structure_bits()
            self._found = _core.select_triplets(core, best, ranking, bits, top, stage.job())
        self._tally = permutation.Tally.start(best, self._found["evidence"])

    def reassemble(self, top: int, bootstraps: int) -> None:
        prepared, settings = self.prepared, self.settings
        pairs = list(zip(self._found["snp"].tolist(), self._found["gene"].tolist(), strict=True))
        with self.runtime.stage("Reassembling") as stage:
            found = _core.reassemble(prepared.core, pairs, settings.reassembly(top), stage.job())
        self._networks = networks.network_tables(prepared, found, settings.phi_lambda)

        families = prepared.cohort.families
        groups = np.arange(len(prepared.cohort.rows)) if families is None else families
        units = [list(members) for members in pd.Series(groups).groupby(groups).indices.values()]
        with self.runtime.stage("Bootstrap") as stage:
            counts = _core.bootstrap_edges(
                prepared.core, found, settings.snp_edges, units, bootstraps, self.seed, stage.job()
            )
        for name, count in zip(("bootstrap", "bootstrap_directed"), counts, strict=True):
            self._networks["edges"][name] = count / bootstraps if bootstraps else np.nan

    def permute(self, rounds: int) -> None:
        """Ctrl-C ends the rounds and keeps those that finished."""
        prepared, runtime = self.prepared, self.runtime
        if not rounds or not len(self._found["snp"]):
            return
        try:
            with runtime.stage("Permuting") as stage:
                expected = duration(3 * rounds * runtime.seconds["Scanning"])
                runtime.say(
                    f"{counted(rounds, 'permutation round')} should take up to {expected}. "
                    "Ctrl-C keeps those that have finished."
                )
                if self.settings.rank_by == "phi":
                    arrays = prepared.calls, prepared.residuals[:-1], prepared.residuals[-1:]
                    best = _core.best_evidence(*arrays, prepared.windows, False, runtime.job())[0]
                    self._tally = permutation.Tally.start(best[0], self._found["evidence"])
                for number in range(rounds):
                    stage.report(number / rounds)
                    best = permutation.shuffled_round(prepared, self.seed, number, runtime)
                    self._tally = self._tally.with_round(best)
        except KeyboardInterrupt:
            self.interrupted = True
            message = f"Interrupted: error rates rest on {self._tally.rounds} of {rounds} rounds."
            warnings.warn(message, RuntimeWarning, stacklevel=3)

    def triplets(self) -> pd.DataFrame:
        return tables.triplet_table(
            self.prepared, self._found, self._tally, self.settings.cis_window
        )

    def result(self, run: Run) -> NparsResult:
        prepared, triplets = self.prepared, self.triplets()
        leads = _core.assign_loci(prepared.core, self._found["snp"].tolist(), PROXY_R2)
        counts = {
            "samples": len(prepared.cohort.samples),
            "snps": len(prepared.snps),
            "genes": len(prepared.genes),
            "covariate_terms": len(prepared.cohort.basis) - 1,
            "triplets": prepared.triplets,
            "connected_triplets": self._connected,
            "triplets_by_locus": prepared.snps[leads].value_counts(sort=False).to_dict(),
            "permutations": self._tally.rounds,
        }
        parts = {
            "triplets": triplets,
            "posteriors": tables.posterior_table(self._found),
            **networks.with_error_rates(self._networks, triplets),
            **tables.shuffle_tables(self._tally),
            "dropped": prepared.cohort.dropped.table(),
        }
        state = {
            "counts": counts,
            "interrupted": self.interrupted,
            "seconds": dict(self.runtime.seconds),
        }
        return NparsResult(run | state, parts)
