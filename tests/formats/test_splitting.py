"""Rows are split as Python's csv module splits them, in blocks of any size."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from causeqtl.formats.tables import splitting
from causeqtl.formats.tables.delimited import DelimitedFile, lines_of

NUMBERS = ["1", "-0.25", "+3.", ".5", "1e-3", " 7 ", "", "NA", "."]
WORDS = ["AB", "a,b", "a;b\tc", 'say, "no"', "two\nlines", "é", "1,5", "0/1"]


def slowly(cell, is_text):
    text = cell.replace("\n", " ").strip()
    if is_text or cell in WORDS:
        return text
    return np.nan if text in ("", "NA", ".") else float(text)


@pytest.mark.parametrize("seed", range(12))
def test_random_tables(seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(splitting, "BLOCK_CHARACTERS", [1, 90, 10**6][seed % 3])
    separator = random.choice([",", "\t", ";"])
    is_word = random.random((30, 7)) < random.choice([0, 0.03, 0.9], 7)
    cells = np.where(is_word, random.choice(WORDS, (30, 7)), random.choice(NUMBERS, (30, 7)))
    cells[:, 1] = "2"  # so that no line is blank
    written = io.StringIO()
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(written, delimiter=separator, lineterminator="\n", quoting=int(quoting))
    writer.writerows([*row, *[""] * random.integers(3)] for row in cells.tolist())

    header = list("abcdefg")
    text_columns = random.choice(7, seed % 4, replace=False).tolist()
    file = DelimitedFile(lines_of(written.getvalue()), "The file", [], separator, header)
    expected = [
        [slowly(cell, at in text_columns) for at, cell in enumerate(row)] for row in cells.tolist()
    ]
    found = file.frame(text_columns).astype(object)
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected, columns=header, dtype=object))
