"""A result folder: one TSV a table, and run.json, which is written last and marks it complete."""

import json
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from causeqtl.base.errors import InputError, examples
from causeqtl.base.files import sync
from causeqtl.results.tsv import column_types, plain, read_table, write_table

FORMAT_VERSION = 4
MANIFEST = "run.json"
REPORT = "report.html"
UNFINISHED = "unfinished"
LOCK = ".lock"
_WRITING = ".writing"  # the subfolder in which a result is written
_WRITTEN = ".written"  # its name once it is complete, until its files are moved into place
# Two runs are the same if these parts of run.json are.
IDENTITY = ("analysis", "package_version", "settings", "seed", "inputs")

Run = dict[str, Any]


def is_same_run(earlier: Run, run: Run) -> bool:
    return all(earlier.get(key) == run.get(key) for key in IDENTITY)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps every other process and thread from writing results there."""
    from filelock import FileLock, Timeout

    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder for the results.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.resolve() / LOCK, timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, stop it, or choose a new folder."
        ) from None
    try:
        yield
    finally:
        lock.release()


def check_writable(folder: Path, run: Run, tables: Collection[str], force: bool) -> None:
    """Refuses a folder in which saving would replace anything but this very run."""
    earlier = earlier_run(folder)
    if force:
        return
    if earlier and not is_same_run(earlier, run):
        raise InputError(
            f"{folder} holds another run. Choose a new folder, or replace it with --force "
            "(force=True)."
        )
    foreign_files = [
        name
        for name in [REPORT, *_files(tables)]
        if (folder / name).exists() and name not in _files_of_run(earlier)
    ]
    if foreign_files:
        raise InputError(
            f"{folder} already has {examples(foreign_files)}, which saving would replace. Choose "
            "a new folder, or use --force (force=True)."
        )


def write_folder(
    folder: Path,
    run: Run,
    tables: Mapping[str, pd.DataFrame],
    private: Collection[str],
    force: bool,
) -> None:
    """Writes a result in one step. The `private` tables can be read by their owner alone."""
    check_writable(folder, run, tables, force)
    staging = folder / _WRITING
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    try:
        for name, table in tables.items():
            (staging / f"{name}.tsv").touch(0o600 if name in private else 0o666)
            write_table(table, staging / f"{name}.tsv")
        _write_manifest(staging / MANIFEST, run, tables, keep_data=bool(private))
        for path in staging.iterdir():
            sync(path)
        # A kill before this rename leaves the earlier result, and a kill after it the new one.
        staging.rename(folder / _WRITTEN)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    _move_into_place(folder)


def _write_manifest(
    path: Path, run: Run, tables: Mapping[str, pd.DataFrame], keep_data: bool
) -> None:
    layouts = {
        name: {"rows": len(table), "columns": column_types(table)} for name, table in tables.items()
    }
    manifest = {"format_version": FORMAT_VERSION, **run, "keep_data": keep_data, "tables": layouts}
    path.write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


def _move_into_place(folder: Path) -> None:
    """Replaces the earlier result's files by those of a newly written one, if there is one.

    Each step can be repeated, so after a kill whoever next looks at the folder completes the move.
    """
    written = folder / _WRITTEN
    if (written / MANIFEST).exists():
        earlier_manifest = written / "earlier.json"
        if (folder / MANIFEST).exists():
            (folder / MANIFEST).replace(earlier_manifest)
        new_files = _files(_read_manifest(written / MANIFEST)["tables"])
        earlier_files = _files_of_run(_read_manifest(earlier_manifest))
        for name in set(earlier_files) - set(new_files):
            (folder / name).unlink(missing_ok=True)
        for name in new_files:
            if (written / name).exists():
                (written / name).replace(folder / name)
    shutil.rmtree(written, ignore_errors=True)


def read_folder(folder: Path) -> tuple[Run, dict[str, pd.DataFrame]]:
    run = earlier_run(folder)
    if not run:
        raise InputError(_no_result_message(folder))
    version = run.pop("format_version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} was saved by causeqtl {run['package_version']}, in a newer format than this "
            "version reads. Upgrade causeqtl."
        )
    layouts = run.pop("tables")
    tables = {
        name: _read_checked_table(folder / f"{name}.tsv", layout, version)
        for name, layout in layouts.items()
    }
    run.pop("keep_data", None)
    if version == 1:
        run["adjustments"] = _adjustments_of_format_1(run)
    return run, tables


def _no_result_message(folder: Path) -> str:
    unfinished = folder / UNFINISHED
    message = f"{folder} holds no complete result: its {MANIFEST} is missing or damaged."
    if earlier_run(unfinished):
        message += f" What its run had finished is in {unfinished}."
    if unfinished.exists():
        message += " Repeat the run to resume it."
    return message


def _read_checked_table(path: Path, layout: Mapping[str, Any], version: int) -> pd.DataFrame:
    try:
        table = plain(read_table(path, layout["columns"], version))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None
    if len(table) != layout["rows"]:
        raise InputError(f"{path} has {len(table):,} rows but was saved with {layout['rows']:,}.")
    return table


def trait_folders(folder: Path) -> list[Path]:
    """Lists in order the numbered results of single traits, if the folder has none of its own."""
    if earlier_run(folder) or (folder / UNFINISHED).exists():
        return []
    subfolders = [
        path
        for path in folder.glob("[0-9]*_*/")
        if _prefix(path).isdecimal() and "phenotype" in earlier_run(path).get("settings", ())
    ]
    return sorted(subfolders, key=lambda path: int(_prefix(path)))


def _prefix(subfolder: Path) -> str:
    return subfolder.name.partition("_")[0]


def upgraded(run: Run) -> Run:
    """Adds what formats 1 and 2 did not record: which adjustments concern relatives."""
    wording = r"Family means|The means of [\d,]+ families|The genotypes show|Relatedness was"
    lines = [line for line in run.get("adjustments", []) if re.match(wording, line)]
    return run | {"relatedness": run.get("relatedness", lines)}


def _adjustments_of_format_1(run: Run) -> list[str]:
    terms = run["counts"].get("covariate_terms")
    sentences = []
    if terms:
        sentences.append(f"The model has {terms} covariate terms.")
    if "families" in run["inputs"]:
        sentences.append("Family means were removed, and shuffles stay within families.")
    if "kinship" in run["inputs"]:
        sentences.append("Relatedness was removed by a mixed model.")
    return sentences


def remove_result(folder: Path) -> None:
    """Removes only the files that saving wrote, and the folder if that empties it."""
    for name in _files_of_run(earlier_run(folder)):
        if name != REPORT:
            (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / _WRITING, ignore_errors=True)
    (folder / LOCK).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def earlier_run(folder: Path) -> Run:
    """Gives the run.json of the result in a folder, or an empty dictionary if there is none."""
    _move_into_place(folder)
    return _read_manifest(folder / MANIFEST)


def _read_manifest(path: Path) -> Run:
    try:
        run = json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    if not isinstance(run, dict) or not {"format_version", "analysis", "tables"} <= run.keys():
        return {}  # another program's file
    # The tables' names become paths, which must not lead out of the folder.
    return run if all(name.isidentifier() for name in run["tables"]) else {}


def _files(tables: Collection[str]) -> list[str]:
    return [*(f"{name}.tsv" for name in tables), MANIFEST]


def _files_of_run(run: Run) -> list[str]:
    return [REPORT, *_files(run["tables"])] if run else []
