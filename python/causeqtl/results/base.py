"""What the results of all analyses share."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from causeqtl.dropped import describe_dropped
from causeqtl.errors import InputError
from causeqtl.results.folder import Run, read_folder, write_folder
from causeqtl.results.tsv import plain
from causeqtl.study import Study

VERSION = version("causeqtl")


class Result(ABC):
    """Named tables, and in `run` the settings, inputs and counts behind them."""

    analysis: ClassVar[str]

    def __init__(self, run: Run, tables: Mapping[str, pd.DataFrame]) -> None:
        self.run = run
        self.tables = {name: plain(table) for name, table in tables.items()}

    @property
    def edges(self) -> pd.DataFrame:
        return self.tables["edges"]

    @property
    def dropped(self) -> pd.DataFrame:
        return self.tables["dropped"]

    def save(self, folder: str | os.PathLike[str], force: bool = False) -> None:
        """Writes one TSV a table, and run.json. Another run is replaced only with `force`."""
        write_folder(Path(folder).expanduser(), self.run, self.tables, force)

    @abstractmethod
    def summary(self) -> str:
        """What was found, in words."""

    def __repr__(self) -> str:
        return self.summary()


def load(folder: str | os.PathLike[str]) -> Result:
    """The result that `save`, or the command line, wrote to `folder`."""
    run, tables = read_folder(Path(folder).expanduser())
    kinds = {kind.analysis: kind for kind in Result.__subclasses__()}
    if run["analysis"] not in kinds:
        raise InputError(f"{folder} holds an analysis that this version lacks; upgrade causeqtl.")
    return kinds[run["analysis"]](run, tables)


def describe_run(analysis: str, study: Study, settings: Mapping[str, Any], seed: int) -> Run:
    return {
        "analysis": analysis,
        "package_version": VERSION,
        "settings": dict(settings),
        "seed": seed,
        "inputs": dict(study.inputs),
        "notes": list(study.notes),
    }


def closing_lines(run: Run, dropped: pd.DataFrame) -> list[str]:
    """What was dropped, and what the readers noted."""
    nouns = {"sample": "samples", "snp": "SNPs", "gene": "genes", "covariate": "covariates"}
    described = {noun: describe_dropped(dropped, kind) for kind, noun in nouns.items()}
    lines = [f"Dropped {noun}: {reasons}." for noun, reasons in described.items() if reasons]
    return lines + [f"Note on the {note}." for note in run["notes"]]
