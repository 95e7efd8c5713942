"""A result folder while its run is going on."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from causeqtl.base.errors import InputError
from causeqtl.base.files import written_whole
from causeqtl.cohort.selection import Selection
from causeqtl.data.traits import Trait
from causeqtl.execution.checkpoint import Checkpoint, State
from causeqtl.execution.engine import Engine
from causeqtl.execution.runtime import Runtime
from causeqtl.results.folder import (
    IDENTITY,
    LOCK,
    REPORT,
    UNFINISHED,
    Run,
    check_writable,
    earlier_run,
    locked,
    remove_result,
)
from causeqtl.results.result import Result, describe_run
from causeqtl.results.settings import Saving

_PLAN = "plan.json"


class Workspace:
    """This workspace serves a run without a folder: its checkpoints stay in memory."""

    def checkpoint(self, name: str, start: State, owner: str = "") -> Checkpoint[State]:
        """Gives a checkpoint with the state that an earlier attempt reached, or else `start`.

        `owner`, such as a trait's name, tells apart the checkpoints of one name.
        """
        return Checkpoint(start)

    def save_unfinished(self, result: Result, label: str = "") -> None:
        """Shows what there is so far."""

    def save(self, result: Result, label: str = "") -> None:
        pass


class TraitRuns:
    """A run for each trait. A list of traits gives a dictionary of results, in subfolders."""

    def __init__(self, kind: type[Result], settings: Any, selection: Selection) -> None:
        self.traits = selection.study.traits(settings.phenotype)
        self._several = pd.api.types.is_list_like(settings.phenotype)
        self.runs = {
            self.label(trait): describe_run(
                kind, settings, selection.provenance, phenotype=trait.name
            )
            for trait in self.traits
        }

    def label(self, trait: Trait) -> str:
        return trait.name if self._several else ""

    def returned(self, results: Mapping[str, Result]) -> Any:
        """Gives what the analysis returns, from results by label. Ctrl-C may leave some out."""
        if not self._several:
            return results[""]
        return {label: results[label] for label in self.runs if label in results}


@contextmanager
def open_run(
    settings: Saving, kind: type[Result], runs: Mapping[str, Run]
) -> Iterator[tuple[Engine, Workspace]]:
    """Starts a run. Each of `runs` gets a subfolder named after its label, unless that is empty."""
    with Engine.open(settings) as engine:
        if settings.output is None:
            yield engine, Workspace()
            return
        with locked(folder := Path(settings.output).expanduser()):
            workspace = _Folder(folder, settings, kind, runs, engine.runtime)
            yield engine, workspace
            if workspace.finished == set(runs):
                workspace.clear()


class _Folder(Workspace):
    """Work in progress stays in a subfolder, so it never passes for a result or harms one."""

    def __init__(
        self,
        folder: Path,
        saving: Saving,
        kind: type[Result],
        runs: Mapping[str, Run],
        runtime: Runtime,
    ) -> None:
        self._folder, self._unfinished = folder, folder / UNFINISHED
        self._saving, self._runtime, self._tables = saving, runtime, kind.table_specs
        self.finished: set[str] = set()
        self._places = {
            label: label and f"{number}_" + re.sub(r"[^\w-]", "_", label)[:60]
            for number, label in enumerate(runs, 1)
        }
        for label, run in runs.items():
            check_writable(folder / self._places[label], run, kind.table_specs, saving.force)
        identities = [{key: run[key] for key in IDENTITY} for run in runs.values()]
        self._plan = json.dumps(identities, indent=2)
        self._started = self._resumes()

    def _resumes(self) -> bool:
        plan = self._unfinished / _PLAN
        if not plan.exists():
            for place in self._places.values():  # a file of the user's must not be replaced
                check_writable(self._unfinished / place, {}, self._tables, False)
            return False
        earlier = plan.read_text(encoding="utf-8")
        if earlier != self._plan and not self._saving.force:
            raise InputError(
                f"{self._folder} holds an unfinished run whose inputs, settings or version differ "
                f"(see {plan}). Repeat that run to resume it, choose a new folder, or discard it "
                "with --force (force=True)."
            )
        return earlier == self._plan

    def checkpoint(self, name: str, start: State, owner: str = "") -> Checkpoint[State]:
        if not self._started:
            self.clear()
            with written_whole(self._unfinished / _PLAN) as partial:
                partial.write_text(self._plan, encoding="utf-8")
            self._started = True
        path = (
            self._unfinished
            / f"{name}-{hashlib.sha256(owner.encode()).hexdigest()[:12]}.checkpoint"
        )
        return Checkpoint(start, path, self._plan + owner)

    def save_unfinished(self, result: Result, label: str = "") -> None:
        result.save(self._unfinished / self._places[label], force=True)
        self._runtime.say(f"The results so far are in {result.folder}")

    def save(self, result: Result, label: str = "") -> None:
        place = self._folder / self._places[label]
        if not result.run.get("interrupted"):
            self.finished.add(label)
        elif (earlier := earlier_run(place)) and not earlier.get("interrupted"):
            return self.save_unfinished(result, label)
        result.save(place, self._saving.force, self._saving.keep_data)
        if not (place / REPORT).exists():  # else saving has renewed it
            result.report(place / REPORT)
        self._runtime.say(f"Saved in {place}; open {place / REPORT}")

    def clear(self) -> None:
        """Removes what runs have put in the subfolder, and leaves whatever else is there."""
        if not (plan := self._unfinished / _PLAN).exists():
            return
        for pattern in ("*.checkpoint", ".*.checkpoint.partial", "checkpoint-[0-9]*.npz"):
            for path in self._unfinished.glob(pattern):
                path.unlink()
        for place in self._unfinished.glob("[0-9]*_*/"):
            if (place / LOCK).exists():
                remove_result(place)
        remove_result(self._unfinished)
        plan.unlink()  # last, as it shows that the rest is ours
        with suppress(OSError):
            self._unfinished.rmdir()
