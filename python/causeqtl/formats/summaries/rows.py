"""Read one file of a GWAS by its layout, and keep the additive tests that its program stands by."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from causeqtl.base.arrays import Mask
from causeqtl.base.errors import InputError, examples
from causeqtl.data.layers import EQTL_STATISTICS
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries import layouts
from causeqtl.formats.summaries.cells import Cells, is_among
from causeqtl.formats.summaries.columns import find_columns, free_column
from causeqtl.formats.summaries.eqtl_layouts import EQTL_LAYOUTS
from causeqtl.formats.summaries.streaming import Batch, Stretches, TextStream, open_stream

_PLACE_IN_ID = r"^(?P<chromosome>(?i:chr)?[0-9XYxy]+)[:_](?P<position>\d+)(?:[:_]|$)"


class Rows:
    """Rows streams the usable rows of one `file` of a GWAS, and counts all that it reads."""

    def __init__(self, file: Source, gwas: Source, trait: str | None) -> None:
        self._name = file.name
        self._stream = open_stream(file)
        self._stated_roles = gwas.choices.stated_roles
        header = self._stream.header
        known_layouts = EQTL_LAYOUTS if file.role == EQTL_STATISTICS else layouts.LAYOUTS
        self.layout = layouts.layout_of(header, self._stated_roles.values(), known_layouts)
        if file.path is not None:
            self._refuse_models_in_log(file.path)
        described = header
        if self.layout.fields:  # the columns after the keys are traits, which may have any name
            keys = free_column(header, [self.layout.roles["format"]], (), gwas, "format")
            described = header[: (keys or 0) + 1]
        self._columns = find_columns(described, self.layout, gwas)
        self.trait = None  # the name that the file gives it
        if self.layout.fields:
            self._columns["values"] = self._column_of(trait, len(described))
            self.trait = header[self._columns["values"]]

        self._flags = {}  # by a role that is made up for each
        for number, flag in enumerate((*layouts.FLAGS, *self.layout.flags)):
            role = f"flag {number}"
            position = free_column(described, [flag.column], (), gwas, role)
            if position is not None:
                self._columns[role] = position
                self._flags[role] = flag
        self.has_cases = layouts.has_any(set(map(layouts.plain, described)), layouts.OF_CASES)

        self.index = None  # a GWAS is needed whole
        if file.role == EQTL_STATISTICS and isinstance(self._stream, TextStream):
            self.index = self._stream.index_of(self._columns)

        self.count = 0
        self.left_out = Counter[str]()  # the number of rows, by reason
        self.other_tests: set[str] = set()
        self.has_additive_test = False

    def _column_of(self, trait: str | None, first: int) -> int:
        """Return the position of the trait's column in a GWAS-VCF, or else of its only trait's."""
        traits = self._stream.header[first:]
        if trait in traits:
            return first + traits.index(trait)
        if len(traits) != 1:
            raise InputError(
                f"{self._name} has the traits {examples(traits)}. Name one as the phenotype."
            )
        return first

    def cells(self, stretches: Stretches | None) -> Iterator[Cells]:
        """Yield the usable rows in batches: all, or with an index those of some stretches."""
        names = {role: self._stream.header[position] for role, position in self._columns.items()}
        for batch in self._batches(stretches):
            cells = Cells(batch, names, self._name)
            cells = cells.take(self._usable_rows(cells))
            if self.layout.fields:
                cells = cells.with_fields(self.layout.fields)
            yield self._with_parts_of_ids(cells)
        if not self.count and self.index is None:
            raise InputError(f"{self._name} has a header but no rows.")

    def _batches(self, stretches: Stretches | None) -> Iterator[Batch]:
        if stretches is None or self.index is None:
            return self._stream.batches(self._columns)
        assert isinstance(self._stream, TextStream)
        return self._stream.indexed_batches(self._columns, self.index, stretches)

    def _usable_rows(self, cells: Cells) -> Mask:
        kept = _data_rows(cells)
        self.count += int(kept.sum())
        if "test" in cells:
            self._refuse_other_models(cells, kept)
            is_additive = is_among(cells.upper_text("test"), layouts.ADDITIVE_TESTS)
            self.left_out["tests other than the additive one"] += int((kept & ~is_additive).sum())
            kept &= is_additive
        self.has_additive_test |= bool(kept.any())
        for role, flag in self._flags.items():
            text = cells.upper_text(role)
            is_rejected = (
                ~is_among(text, flag.passed) if flag.passed else is_among(text, flag.failed)
            )
            self.left_out[flag.reason] += int((kept & is_rejected).sum())
            kept &= ~is_rejected
        return kept

    def _refuse_other_models(self, cells: Cells, is_data: Mask) -> None:
        tests = cells.text("test").filter(pa.array(is_data)).unique().to_pylist()
        self.other_tests.update(
            test for test in tests if test.upper() not in layouts.ADDITIVE_TESTS
        )
        for pattern, model in layouts.OTHER_MODELS.items():
            for test in tests:
                if re.fullmatch(pattern, test, re.IGNORECASE):
                    raise self._other_model(f"the test {test!r}", model)

    def _refuse_models_in_log(self, path: Path) -> None:
        """Look for another model in any log beside the file that says that it wrote the file."""
        parts = path.name.split(".")
        logs = [path.with_name(".".join([*parts[:end], "log"])) for end in range(1, len(parts))]
        for pattern, model in self.layout.models_in_log.items():
            for log in filter(Path.is_file, logs):
                text = log.read_text("utf-8", "replace")
                if path.name.removesuffix(".gz") in text and (option := re.search(pattern, text)):
                    raise self._other_model(f"{option[0]!r} in {log.name}", model)

    def _other_model(self, sign: str, model: str) -> InputError:
        return InputError(
            f"{self._name} has {sign}, so it is of {model}. A GWAS must be of the additive model "
            "alone: run it again with that."
        )

    def _with_parts_of_ids(self, cells: Cells) -> Cells:
        """Take from each variant's ID what its layout puts there, and its place if it has none."""
        described_by = "variant" if "variant" in cells else "id"
        if described_by not in cells:
            return cells
        for pattern in (self.layout.in_id, _PLACE_IN_ID):
            roles = re.compile(pattern).groupindex
            lacking = [
                role for role in roles if role not in cells and role not in self._stated_roles
            ]
            cells = cells.with_groups(described_by, pattern, lacking)
        return cells


def _data_rows(cells: Cells) -> Mask:
    """Mark the rows that are not blank, nor the header again, as in files that were joined."""
    role = "effect_allele" if "effect_allele" in cells else next(iter(cells.batch))
    text = cells.text(role)
    is_data = ~is_among(text, [cells.names[role]])
    if is_among(text, [""]).any():  # only then can a row be blank
        is_empty = [is_among(cells.text(role), [""]) for role in cells.batch]
        is_data &= ~np.all(is_empty, axis=0)
    return is_data
