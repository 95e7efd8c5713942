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

FORMAT_VERSION = 3
MANIFEST = "run.json"
REPORT = "report.html"
UNFINISHED = "unfinished"
LOCK = ".lock"
_WRITING, _WRITTEN = ".writing", ".written"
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
    foreign = [
        name
        for name in [REPORT, *_files(tables)]
        if (folder / name).exists() and name not in _owned(earlier)
    ]
    if foreign:
        raise InputError(
            f"{folder} already has {examples(foreign)}, which saving would replace. Choose a new "
            "folder, or use --force (force=True)."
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
        layout = {
            name: {"rows": len(table), "columns": column_types(table)}
            for name, table in tables.items()
        }
        manifest = {
            "format_version": FORMAT_VERSION,
            **run,
            "keep_data": bool(private),
            "tables": layout,
        }
        (staging / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        for path in staging.iterdir():
            sync(path)
        # Up to this one step the earlier result stands. From it on, the new one does.
        staging.rename(folder / _WRITTEN)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    _move_into_place(folder)


def _move_into_place(folder: Path) -> None:
    """After a kill, whoever next looks at the folder completes this."""
    written = folder / _WRITTEN
    if (written / MANIFEST).exists():
        if (folder / MANIFEST).exists():
            (folder / MANIFEST).replace(written / "earlier.json")
        new = _files(_manifest(written / MANIFEST)["tables"])
        for name in set(_owned(_manifest(written / "earlier.json"))) - set(new):
            (folder / name).unlink(missing_ok=True)
        for name in new:
            if (written / name).exists():
                (written / name).replace(folder / name)
    shutil.rmtree(written, ignore_errors=True)


def read_folder(folder: Path) -> tuple[Run, dict[str, pd.DataFrame]]:
    run = earlier_run(folder)
    if not run:
        partial = folder / UNFINISHED
        raise InputError(
            f"{folder} holds no complete result: its {MANIFEST} is missing or damaged."
            + (f" What its run had finished is in {partial}." if earlier_run(partial) else "")
            + (" Repeat the run to resume it." if partial.exists() else "")
        )
    if (version := run.pop("format_version")) > FORMAT_VERSION:
        raise InputError(
            f"{folder} was saved by causeqtl {run['package_version']}, in a newer format than this "
            "version reads. Upgrade causeqtl."
        )
    tables = {}
    for name, layout in run.pop("tables").items():
        path = folder / f"{name}.tsv"
        try:
            tables[name] = plain(read_table(path, layout["columns"], version))
        except (OSError, ValueError) as error:
            raise InputError(f"{path} is missing or damaged: {error}") from None
        if len(tables[name]) != layout["rows"]:
            raise InputError(
                f"{path} has {len(tables[name]):,} rows but was saved with {layout['rows']:,}."
            )
    run.pop("keep_data", None)
    if version == 1:
        run["adjustments"] = _adjustments_of_format_1(run)
    return run, tables


def trait_folders(folder: Path) -> list[Path]:
    """Lists in order the numbered results of single traits, if the folder has none of its own."""
    if earlier_run(folder) or (folder / UNFINISHED).exists():
        return []
    numbered = [own for own in folder.glob("[0-9]*_*/") if own.name.partition("_")[0].isdecimal()]
    own = [path for path in numbered if "phenotype" in earlier_run(path).get("settings", ())]
    return sorted(own, key=lambda path: int(path.name.partition("_")[0]))


def upgraded(run: Run) -> Run:
    """Adds what formats 1 and 2 did not record: which adjustments concern relatives."""
    wording = r"Family means|The means of [\d,]+ families|The genotypes show|Relatedness was"
    lines = [line for line in run.get("adjustments", []) if re.match(wording, line)]
    return run | {"relatedness": run.get("relatedness", lines)}


def _adjustments_of_format_1(run: Run) -> list[str]:
    terms = run["counts"].get("covariate_terms")
    sentences = {
        f"The model has {terms} covariate terms.": terms,
        "Family means were removed, and shuffles stay within families.": "families"
        in run["inputs"],
        "Relatedness was removed by a mixed model.": "kinship" in run["inputs"],
    }
    return [sentence for sentence, holds in sentences.items() if holds]


def remove_result(folder: Path) -> None:
    """Removes only the files that saving wrote, and the folder if that empties it."""
    for name in _owned(earlier_run(folder)):
        if name != REPORT:
            (folder / name).unlink(missing_ok=True)
    shutil.rmtree(folder / _WRITING, ignore_errors=True)
    (folder / LOCK).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def earlier_run(folder: Path) -> Run:
    _move_into_place(folder)
    return _manifest(folder / MANIFEST)


def _manifest(path: Path) -> Run:
    try:
        run = json.loads(path.read_text(encoding="utf-8"))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    ours = isinstance(run, dict) and {"format_version", "analysis", "tables"} <= run.keys()
    return run if ours and all(name.isidentifier() for name in run["tables"]) else {}


def _files(tables: Collection[str]) -> list[str]:
    return [*(f"{name}.tsv" for name in tables), MANIFEST]


def _owned(run: Run) -> list[str]:
    return [REPORT, *_files(run["tables"])] if run else []
