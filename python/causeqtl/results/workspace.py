"""A result folder while its run is going on."""

import json
import os
import re
import shutil
from pathlib import Path

from causeqtl import checks
from causeqtl.errors import InputError
from causeqtl.results.base import Result
from causeqtl.results.checkpoint import Checkpoint
from causeqtl.results.folder import (
    IDENTITY,
    UNFINISHED,
    Run,
    check_writable,
    earlier_run,
    written_whole,
)

_PLAN = "plan.json"


class Workspace:
    """Work in progress stays in a subfolder, so it never passes for a result or harms one.

    With `several`, each run has a folder of its own inside.
    """

    def __init__(
        self, folder: str | os.PathLike[str], runs: list[Run], several: bool, force: bool
    ) -> None:
        self._folder, self._force = Path(folder).expanduser(), checks.flag("force", force)
        self._unfinished = self._folder / UNFINISHED
        names = [run["settings"]["phenotype"] for run in runs]
        self._places = {
            name: f"{number}_" + re.sub(r"[^\w-]", "_", name)[:60] if several else ""
            for number, name in enumerate(names, 1)
        }
        for run in runs:
            tables = ("triplets", "networks", "nodes", "edges", "dropped")
            check_writable(self._place(self._folder, run), run, tables, force)
        self._plan = json.dumps([{key: run[key] for key in IDENTITY} for run in runs], indent=2)
        self._started = self._resumes()

    def _place(self, root: Path, run: Run) -> Path:
        return root / self._places[run["settings"]["phenotype"]]

    def _resumes(self) -> bool:
        plan = self._unfinished / _PLAN
        if not plan.exists():
            if any(not path.name.startswith(".") for path in self._unfinished.glob("*")):
                raise InputError(
                    f"{self._unfinished} holds other files; move them, or choose a new folder."
                )
            return False
        earlier = plan.read_text(encoding="utf-8")
        if earlier != self._plan and not self._force:
            raise InputError(
                f"{self._folder} holds an unfinished run whose inputs, settings or version differ "
                f"(see {plan}). Repeat that run to resume it, choose a new folder, or discard it "
                "with --force (force=True)."
            )
        return earlier == self._plan

    def checkpoint(self, number: int) -> Checkpoint:
        if not self._started:
            self.clear()
            with written_whole(self._unfinished / _PLAN) as partial:
                partial.write_text(self._plan, encoding="utf-8")
            self._started = True
        return Checkpoint(self._unfinished / f"checkpoint-{number}.npz")

    def save_unfinished(self, result: Result) -> Path:
        place = self._place(self._unfinished, result.run)
        result.save(place, force=True)
        return place

    def save(self, result: Result) -> Path:
        place = self._place(self._folder, result.run)
        earlier = earlier_run(place)
        if result.run["interrupted"] and earlier and not earlier.get("interrupted"):
            return self.save_unfinished(result)
        result.save(place, self._force)
        return place

    def clear(self) -> None:
        # Renamed first: half of it, left by a kill, could be taken for a checkpoint.
        discarded = self._folder / ".discarded"
        shutil.rmtree(discarded, ignore_errors=True)
        if self._unfinished.exists():
            shutil.rmtree(self._unfinished.rename(discarded))
