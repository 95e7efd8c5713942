"""Who is related to whom: families, or a kinship matrix, given beside a study."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from causeqtl.arrays import Floats, Mask
from causeqtl.errors import InputError, examples, suggestion
from causeqtl.inputs.grid import Grid, check_labels, identifier
from causeqtl.inputs.layouts import plink_sample_ids
from causeqtl.inputs.samples import samples_in_rows, shared_samples
from causeqtl.inputs.sources import Source, TableLike
from causeqtl.study import Study

FROM_GENOTYPES = "genotypes"


@dataclass
class Relatives:
    """On the study's samples, missing where they are not listed."""

    families: pd.Series | None = None
    kinship: Floats | None = None
    computes_kinship: bool = False
    inputs: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(
        cls, study: Study, families: "TableLike | None", kinship: "TableLike | bool | None"
    ) -> "Relatives":
        relatives = cls()
        if families is not None:
            relatives._read_families(study, families)
        if kinship is True or _name(kinship) == FROM_GENOTYPES:
            relatives.computes_kinship = True
            relatives.inputs["kinship"] = {"name": "computed from the genotypes"}
        elif kinship is not None and kinship is not False:
            relatives._read_kinship(study, Source("kinship", kinship))
        return relatives

    def lacking(self) -> dict[str, Mask]:
        masks = {}
        if self.families is not None:
            masks["without a family"] = self.families.isna().to_numpy()
        if self.kinship is not None:
            masks["not in the kinship matrix"] = np.isnan(self.kinship.diagonal())
        return masks

    def _read_families(self, study: Study, given: TableLike) -> None:
        columns = dict(study.phenotypes.items()) | dict(study.covariates.items())
        if (name := _name(given)) in columns:
            labels = columns[name]
            self.inputs["families"] = {"name": f"the column {name}"}
        elif name and not os.path.exists(os.path.expanduser(name)):  # noqa: PTH110, PTH111
            raise InputError(
                f"families is {name!r}: no file, and no column of the covariates or "
                f"phenotypes.{suggestion(name, columns)}"
            )
        else:
            source = Source("families", given)
            labels = _family_column(study, source)
            _match(study, labels.index, source)
            self._record(source)
        text = labels.reindex(study.samples).astype(object).map(identifier)
        self.families = text.where(text != "").astype(object)

    def _read_kinship(self, study: Study, source: Source) -> None:
        grid = source.grid()
        _match(study, grid.rows, source)
        check_labels(source.name, "sample", grid.columns)
        if len(odd := grid.rows.symmetric_difference(grid.columns)):
            raise InputError(
                f"{source.name} must have the same sample IDs as its rows and its columns; "
                f"{examples(odd, 3)} is only in one."
            )
        values = grid.only_numbers()[:, grid.columns.get_indexer(grid.rows)]
        if not np.allclose(values, values.T, rtol=0, atol=1e-3 * np.nanmax(np.abs(values))):
            raise InputError(f"{source.name} must be complete and symmetric.")
        table = pd.DataFrame((values + values.T) / 2, grid.rows, grid.rows)
        self.kinship = table.reindex(index=study.samples, columns=study.samples).to_numpy()
        self._record(source)

    def _record(self, source: Source) -> None:
        self.inputs[source.role] = source.provenance()
        self.notes += [f"{source.role}: {note}" for note in dict.fromkeys(source.notes)]


def _name(given: object) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else ""


def _match(study: Study, samples: pd.Index, source: Source) -> None:
    ids = {"study": study.samples, source.role: samples}
    shared_samples(ids, {"study": "The study", source.role: source.name})


def _family_column(study: Study, source: Source) -> pd.Series:
    records = source.records()
    if [name.lstrip("#").upper() for name in records.columns[:2]] == ["FID", "IID"]:
        return records.iloc[:, 0].set_axis(plink_sample_ids(records, source.name, source.notes))
    grid: Grid = samples_in_rows({"": source.grid(study.samples)}, study.samples)[""]
    if len(grid.columns) != 1:
        raise InputError(
            f"{source.name} must have sample IDs and one other column, or PLINK's FID and IID; it "
            f"has {examples(grid.columns)}."
        )
    return grid.column_values(0)
