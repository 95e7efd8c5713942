"""The steps of nPARS, for phenotypes that share their samples."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from causeqtl import _core
from causeqtl.arrays import Columns
from causeqtl.engine import Engine
from causeqtl.errors import counted
from causeqtl.positions import chromosome_spans
from causeqtl.results.checkpoint import Checkpoint
from causeqtl.results.folder import Run
from causeqtl.runtime import duration
from causeqtl.triplets import networks, tables
from causeqtl.triplets.prepare import Prepared
from causeqtl.triplets.result import NparsResult
from causeqtl.triplets.scanning import Scans
from causeqtl.triplets.settings import PROXY_R2, Settings


class Analysis:
    """Scans and selects when it is made. Later steps add to what `triplets` and `result` give."""

    def __init__(
        self,
        prepared: Prepared,
        settings: Settings,
        top: int,
        seed: int,
        engine: Engine,
        checkpoint: Checkpoint,
    ) -> None:
        self.settings, self.seed, self.runtime = settings, seed, engine.runtime
        self.interrupted, self._checkpoint = False, checkpoint
        self._traits = [replace(prepared, trait=t) for t in range(len(prepared.phenotypes))]
        self._scans = Scans(prepared, settings, seed, engine, checkpoint)
        self._observed = self._scans.observed()
        self._found: list[Columns] = []
        self._networks: list[dict[str, pd.DataFrame]] = []
        choice = settings.ranking(), settings.structures, top
        with self.runtime.stage("Selecting") as stage:
            for one, keys in zip(self._traits, self._observed["keys"], strict=True):
                job = stage.job(one.trait, len(self._traits))
                self._found.append(_core.select_triplets(one.core, keys, *choice, job))

    def reassemble(self, top: int, bootstraps: int) -> None:
        self._networks = [self._reassembled(one, top, bootstraps) for one in self._traits]

    def _reassembled(
        self, prepared: Prepared, top: int, bootstraps: int
    ) -> dict[str, pd.DataFrame]:
        selected, settings = self._found[prepared.trait], self.settings
        pairs = list(zip(selected["snp"].tolist(), selected["gene"].tolist(), strict=True))
        with self.runtime.stage("Reassembling") as stage:
            found = _core.reassemble(prepared.core, pairs, settings.reassembly(top), stage.job())
        described = networks.network_tables(prepared, found, settings.phi_lambda)

        families = prepared.cohort.families
        groups = np.arange(len(prepared.cohort.rows)) if families is None else families
        units = [list(members) for members in pd.Series(groups).groupby(groups).indices.values()]
        with self.runtime.stage("Bootstrap") as stage:
            counts = _core.bootstrap_edges(
                prepared.core, found, settings.snp_edges, units, bootstraps, self.seed, stage.job()
            )
        for name, count in zip(("bootstrap", "bootstrap_directed"), counts, strict=True):
            described["edges"][name] = count / bootstraps if bootstraps else np.nan
        return described

    def permute(self, rounds: int) -> None:
        """Ctrl-C ends the rounds and keeps those that finished."""
        evidence = [found["evidence"] for found in self._found]
        left = rounds - int(self._checkpoint.get("rounds", 0))
        try:
            if left and any(map(len, evidence)):
                expected = duration(3 * left * float(self._observed["seconds"]))
                self.runtime.say(
                    f"{counted(left, 'permutation round')} should take up to {expected}. "
                    "Ctrl-C keeps those that have finished."
                )
            self._scans.permute(evidence, rounds)
        except KeyboardInterrupt:
            self.interrupted = True
            done = int(self._checkpoint.get("rounds", 0))
            message = f"Interrupted: error rates rest on {done} of {rounds} rounds."
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        self._checkpoint.update({}, at_once=True)

    def triplets(self, trait: int) -> pd.DataFrame:
        found = self._found[trait]
        tally = self._scans.tally(trait, found["evidence"])
        return tables.triplet_table(self._traits[trait], found, tally, self.settings.cis_window)

    def result(self, trait: int, run: Run) -> NparsResult:
        prepared, found, triplets = self._traits[trait], self._found[trait], self.triplets(trait)
        tally = self._scans.tally(trait, found["evidence"])
        leads = _core.assign_loci(prepared.core, found["snp"].tolist(), PROXY_R2)
        counts = {
            "samples": len(prepared.cohort.samples),
            "snps": len(prepared.snps),
            "genes": len(prepared.genes),
            "covariate_terms": len(prepared.cohort.basis) - 1,
            "triplets": prepared.triplets,
            "connected_triplets": int(self._observed["connected"][trait]),
            "triplets_by_locus": prepared.snps[leads].value_counts(sort=False).to_dict(),
            "permutations": tally.rounds,
        }
        parts = {
            "triplets": triplets,
            "posteriors": tables.posterior_table(found),
            **networks.with_error_rates(self._networks[trait], triplets),
            **tables.shuffle_tables(tally),
            "triplet_data": tables.triplet_values(prepared, found, triplets),
            "chromosomes": chromosome_spans(
                prepared.cohort.study.markers, prepared.cohort.study.genes
            ),
            "dropped": prepared.cohort.dropped.table(),
        }
        state = {
            "counts": counts,
            "interrupted": self.interrupted,
            "seconds": dict(self.runtime.seconds),
        }
        return NparsResult(run | state, parts)
