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
from causeqtl.results.workbook import is_workbook

_PLAN = "plan.json"  # says which run the unfinished work belongs to


class Workspace:
    """A workspace keeps a run's checkpoints and results.

    This base class serves a run without a folder: its checkpoints stay in memory.
    """

    def checkpoint(self, name: str, start: State, owner: str = "") -> Checkpoint[State]:
        """Gives a checkpoint with the state that an earlier attempt reached, or else `start`.

        `owner`, such as a trait's name, tells apart the checkpoints of one name.
        """
        return Checkpoint(start)

    def save_unfinished(self, result: Result, label: str = "") -> None:
        """Saves the result so far, where it cannot be taken for a complete one."""

    def save(self, result: Result, label: str = "") -> None:
        """Saves a result with its report."""


class TraitRuns:
    """Describes a run for each trait. A list of traits gives a dictionary of results."""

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
        """Gives the name of a trait's subfolder and result, which is empty for a lone trait."""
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
        folder = Path(settings.output).expanduser()
        if is_workbook(folder):
            raise InputError(
                "output is a folder. Make a workbook from it afterwards, with "
                f'result.save("{folder.name}") (causeqtl workbook FOLDER -o {folder.name}).'
            )
        with locked(folder):
            workspace = _Folder(folder, settings, kind, runs, engine.runtime)
            yield engine, workspace
            if workspace.finished == set(runs):
                workspace.clear()


def _subfolder_name(number: int, label: str) -> str:
    if not label:
        return ""
    safe_label = re.sub(r"[^\w-]", "_", label)[:60]
    return f"{number}_{safe_label}"


class _Folder(Workspace):
    """Keeps work in progress in a subfolder, so that it never passes for a result or harms one."""

    def __init__(
        self,
        folder: Path,
        saving: Saving,
        kind: type[Result],
        runs: Mapping[str, Run],
        runtime: Runtime,
    ) -> None:
        self._folder = folder
        self._unfinished = folder / UNFINISHED
        self._saving = saving
        self._runtime = runtime
        self._tables = kind.table_specs
        self.finished: set[str] = set()  # the labels whose complete results are saved
        self._subfolders = {
            label: _subfolder_name(number, label) for number, label in enumerate(runs, 1)
        }
        for label, run in runs.items():
            check_writable(folder / self._subfolders[label], run, kind.table_specs, saving.force)
        identities = [{key: run[key] for key in IDENTITY} for run in runs.values()]
        self._plan = json.dumps(identities, indent=2)
        self._started = self._resumes()

    def _resumes(self) -> bool:
        """Says whether the unfinished work is this run's. Another run's needs `force`."""
        plan = self._unfinished / _PLAN
        if not plan.exists():
            for subfolder in self._subfolders.values():  # the user's files must not be replaced
                check_writable(self._unfinished / subfolder, {}, self._tables, force=False)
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
        owner_digest = hashlib.sha256(owner.encode()).hexdigest()[:12]
        path = self._unfinished / f"{name}-{owner_digest}.checkpoint"
        return Checkpoint(start, path, self._plan + owner)

    def save_unfinished(self, result: Result, label: str = "") -> None:
        result.save(self._unfinished / self._subfolders[label], force=True)
        self._runtime.say(f"The results so far are in {result.folder}")

    def save(self, result: Result, label: str = "") -> None:
        place = self._folder / self._subfolders[label]
        if result.run.get("interrupted"):
            earlier = earlier_run(place)
            if earlier and not earlier.get("interrupted"):  # a complete result must stay
                self.save_unfinished(result, label)
                return
        else:
            self.finished.add(label)
        result.save(place, self._saving.force, self._saving.keep_data)
        if not (place / REPORT).exists():  # saving renews a report that is there
            result.report(place / REPORT)
        self._runtime.say(f"Saved in {place}; open {place / REPORT}")

    def clear(self) -> None:
        """Removes what runs have put in the subfolder, and leaves whatever else is there."""
        plan = self._unfinished / _PLAN
        if not plan.exists():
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
