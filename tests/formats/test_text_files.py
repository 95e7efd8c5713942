"""Files as people really save them give the clean file's values, or a message."""

import csv
import gzip
import re

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from support.studies import tangled

FRAMES = {
    role: frame.round(4) for role, frame in tangled(2, 20, missing=0.1, covariates=True).items()
}


def lines(change):
    return lambda frame: "\n".join(change(frame.to_csv().splitlines())) + "\n"


def padded_title(frame):
    commas = "," * frame.shape[1]
    return f"Liver study{commas}\n{commas}\n{frame.to_csv()}{commas}\n"


VARIANTS = {
    "tabs": lambda f: f.to_csv(sep="\t", na_rep="NA"),
    "spaces": lambda f: f.to_csv(sep=" ", na_rep="NA"),
    "aligned": lambda f: f.reset_index().to_string(index=False),
    "semicolons and decimal commas": lambda f: f.to_csv(sep=";", decimal=","),
    "tabs and decimal commas": lambda f: f.to_csv(sep="\t", decimal=","),
    "quoted decimal commas": lambda f: f.to_csv(decimal=","),
    "bom and crlf": lambda f: "\ufeff" + f.to_csv(lineterminator="\r\n"),
    "cr": lambda f: f.to_csv(lineterminator="\r"),
    "no last newline": lambda f: f.to_csv().rstrip("\n"),
    "all quoted": lambda f: f.to_csv(quoting=csv.QUOTE_ALL),
    "padded": lambda f: f.to_csv(na_rep="NA").replace(",", " , "),
    "title": lambda f: "Liver study, exported 2024\n\n" + f.to_csv(),
    "plain title": lambda f: "Liver\n" + f.to_csv(),
    "comment": lambda f: "# made by a script, version 2\n" + f.to_csv(sep="\t"),
    "padded title": padded_title,
    "separator hint": lambda f: "sep=;\n" + f.to_csv(sep=";"),
    "empty rows": lines(lambda rows: [part for row in rows for part in (row, "")]),
    "trailing separators": lines(lambda rows: [row + ",," for row in rows]),
    "empty first column": lines(lambda rows: ["," + row for row in rows]),
    "empty inner column": lines(lambda rows: [row.replace(",", ",,", 1) for row in rows]),
    "write.table": lambda f: f.to_csv(
        sep=" ", index_label=False, na_rep="NA", quoting=csv.QUOTE_NONNUMERIC
    ),
    "write.csv": lambda f: f.to_csv(index_label="", quoting=csv.QUOTE_NONNUMERIC),
    "filtered row numbers": lambda f: f.reset_index().set_axis(2 * np.arange(len(f)) + 1).to_csv(),
    "row numbers": lambda f: f.reset_index().to_csv(),
    "samples in columns": lambda f: f.T.to_csv(sep="\t", na_rep="NA"),
    **{
        f"missing as {word}": lambda f, word=word: f.to_csv(na_rep=word)
        for word in ("NaN", "n/a", "#N/A", ".", "-", "?", "NULL", "None")
    },
}


def load(role, content, path):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return cq.Study(**FRAMES | {role: path})


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("role", FRAMES)
def test_variant_gives_the_clean_values(role, variant, tmp_path):
    study = load(role, VARIANTS[variant](FRAMES[role]), tmp_path / "table.txt")
    pd.testing.assert_frame_equal(getattr(study, role), getattr(cq.Study(**FRAMES), role))
    assert study.dropped.empty


def test_gzip(tmp_path):
    content = gzip.compress(FRAMES["expression"].to_csv().encode())
    np.testing.assert_allclose(
        load("expression", content, tmp_path / "e.csv.gz").expression, FRAMES["expression"]
    )
    with pytest.raises(cq.InputError, match="truncated"):
        load("expression", content[:-30], tmp_path / "e.csv.gz")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Größe", "é", "µg/ml ±"])
def test_excels_encodings(name, encoding, tmp_path):
    text = FRAMES["phenotypes"].set_axis([name], axis=1).to_csv(sep="\t", lineterminator="\r\n")
    assert list(load("phenotypes", text.encode(encoding), tmp_path / "t.txt").phenotypes) == [name]


def test_a_title_is_not_passed_over_in_silence(tmp_path):
    study = load("expression", VARIANTS["title"](FRAMES["expression"]), tmp_path / "e.csv")
    assert "Liver study" in study.notes[0]


@pytest.mark.parametrize("across", [False, True])
def test_ids_stay_text(across, tmp_path):
    samples = {"S01": "007", "S02": "7", "S03": "1e5", "S04": "NA", "S05": "a,b"}
    genes = {"E1": "NA", "E2": "nan", "E3": "1.10", "E4": 'a"b', "E5": "None"}
    frames = {role: f.rename(index=samples, columns=genes) for role, f in FRAMES.items()}
    for role, frame in frames.items():
        (frame.T if across else frame).to_csv(tmp_path / role)
    study = cq.Study(**{role: tmp_path / role for role in frames})
    pd.testing.assert_frame_equal(study.expression, cq.Study(**frames).expression)
    assert set(samples.values()) < set(study.samples)
    assert list(study.gene_ids[:5]) == list(genes.values())


CLEAN = FRAMES["expression"].to_csv()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n\n,,\n", "is empty"),
        (CLEAN.splitlines()[0], "no rows"),
        ("just\nwords\n", "no column of values"),
        (CLEAN[:-30], "line 21 has .* truncated"),
        (CLEAN.replace("S07,", "S07,1,"), "line 8 has 14 cells"),
        (CLEAN.replace("S07,", '"S07,'), "line 8"),
        (CLEAN.replace("S07,", ","), "has no ID"),
        (CLEAN.replace("E3,", ","), "has no ID"),
        (CLEAN.split("\n", 1)[1], "no header"),
        (re.sub(r"S07,[^,]*", 'S07,"1,234"', CLEAN), "thousands"),
        (gzip.compress(CLEAN.encode()), "not text"),
        (FRAMES["expression"].reset_index(drop=True).to_csv(), "never by position"),
    ],
    ids=range(13),
)
def test_a_broken_file_names_its_cause(content, message, tmp_path):
    with pytest.raises(cq.InputError, match=f"broken.csv.*{message}"):
        load("expression", content, tmp_path / "broken.csv")


@pytest.mark.parametrize("name", ["Δweight", "Δwt", "IL-1β", "TGF-β1", "체중"])
def test_valid_utf8_is_read_as_utf8(name, tmp_path):
    text = FRAMES["phenotypes"].set_axis([name], axis=1).assign(group="a").to_csv()
    assert load("phenotypes", text, tmp_path / "t.csv").phenotypes.columns[0] == name
