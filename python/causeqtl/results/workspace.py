"""A result folder while its run is going on."""

import os
import shutil
from pathlib import Path

from causeqtl import checks
from causeqtl.results.base import Result
from causeqtl.results.folder import UNFINISHED, Run, check_writable, earlier_run, write_folder


class Workspace:
    """Work in progress stays in a subfolder, so it never passes for a result or harms one."""

    def __init__(self, folder: str | os.PathLike[str], run: Run, force: bool) -> None:
        self._folder, self._force = Path(folder).expanduser(), checks.flag("force", force)
        self._unfinished = self._folder / UNFINISHED
        for place in (self._folder, self._unfinished):
            check_writable(place, run, ("triplets", "nodes", "edges", "dropped"), force)

    def save_unfinished(self, result: Result) -> Path:
        write_folder(self._unfinished, result.run, result.tables, self._force)
        return self._unfinished

    def finish(self, result: Result, interrupted: bool) -> Path:
        earlier = earlier_run(self._folder)
        if interrupted and earlier and not earlier.get("interrupted"):
            return self.save_unfinished(result)
        write_folder(self._folder, result.run, result.tables, self._force)
        if earlier_run(self._unfinished):
            shutil.rmtree(self._unfinished)
        return self._folder
