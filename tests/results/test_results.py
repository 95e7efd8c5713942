import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.assertions import assert_same_tables, assert_saved
from support.paths import STORED
from support.studies import tangled

AWKWARD = {"E1": "NA", "E2": "=1+1", "E6": "007", "E7": "'quoted", "L1": "1:5:A:G", "L2": 'a"|b'}


@pytest.fixture(scope="module")
def study():
    frames = tangled(1, missing=0.05)
    return cq.Study(**{role: frame.rename(columns=AWKWARD) for role, frame in frames.items()})


@pytest.fixture(scope="module")
def result(study):
    return cq.npars(study)


def test_a_saved_result_comes_back_whole(result, tmp_path):
    assert set(AWKWARD.values()) <= set(result.nodes["node"])
    result.save(tmp_path / "out", keep_data=True)
    loaded = cq.load(tmp_path / "out")
    assert_same_tables(loaded, result)
    assert loaded.run == result.run
    assert loaded.summary() == result.summary()
    pd.testing.assert_frame_equal(loaded.data(2), result.data(2))


def test_no_saved_cell_is_a_formula(result, tmp_path):
    result.save(tmp_path)
    with (tmp_path / "nodes.tsv").open(newline="") as stream:
        names = [row["node"] for row in csv.DictReader(stream, delimiter="\t")]
    assert "'=1+1" in names
    assert "=1+1" not in names


def test_another_run_is_replaced_only_by_force(study, result, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    result.save(tmp_path)
    result.save(tmp_path)
    other = cq.npars(study, k1=5)
    with pytest.raises(cq.InputError, match="holds another run"):
        other.save(tmp_path)
    assert_saved(tmp_path, result)
    other.save(tmp_path, force=True)
    assert_saved(tmp_path, other)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_other_data_make_another_run(tmp_path):
    cq.npars(cq.Study(**tangled(1))).save(tmp_path)
    with pytest.raises(cq.InputError, match="holds another run"):
        cq.npars(cq.Study(**tangled(2))).save(tmp_path)


@pytest.mark.parametrize("name", ["edges.tsv", "run.json"])
def test_a_users_own_file_is_not_replaced(name, result, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(cq.InputError, match=name):
        result.save(tmp_path)
    assert [path.read_text() for path in tmp_path.glob("[!.]*")] == ["mine"]


def test_a_full_disk_leaves_the_earlier_result(study, result, tmp_path, monkeypatch):
    result.save(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    def fail(*arguments, **options):
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_text", fail)
    with pytest.raises(OSError, match="No space"):
        cq.npars(study, k1=5).save(tmp_path, force=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_load_refuses_what_it_cannot_return_whole(result, tmp_path):
    with pytest.raises(cq.InputError, match="no complete result"):
        cq.load(tmp_path)
    result.save(tmp_path)
    edges, manifest = tmp_path / "edges.tsv", tmp_path / "run.json"
    edges.write_text("".join(edges.read_text().splitlines(keepends=True)[:3]))
    with pytest.raises(cq.InputError, match="has 2 rows"):
        cq.load(tmp_path)
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(cq.InputError, match="Upgrade"):
        cq.load(tmp_path)


def test_no_connected_triplet_gives_empty_tables_and_says_so(result, tmp_path):
    random = np.random.default_rng(0)
    arrays = random.binomial(2, 0.4, (300, 2)), *random.normal(size=(2, 300, 1))
    empty = cq.npars(cq.Study(*map(labelled, arrays, "LED")))
    assert "No triplet is connected" in empty.summary()
    for name in ("triplets", "networks", "edges"):
        pd.testing.assert_frame_equal(empty.tables[name], result.tables[name].head(0))
    empty.save(tmp_path)
    assert_saved(tmp_path, empty)
    with pytest.raises(cq.InputError, match="no network"):
        empty.data(1)


@pytest.mark.parametrize(
    "name",
    [
        *(f"format-1/{analysis}" for analysis in ("npars", "network", "search")),
        *(f"format-2/{analysis}" for analysis in ("npars", "mediation", "hotspots")),
        *(f"format-3/{analysis}" for analysis in ("mediation", "study", "hotspots")),
        *(f"format-4/{analysis}" for analysis in ("study", "hotspots")),
    ],
)
def test_folders_of_every_format_still_open(name, tmp_path):
    """These folders stand for what users have saved. They must never be regenerated."""
    folder = STORED / name
    result, manifest = cq.load(folder), json.loads((folder / "run.json").read_text())
    for name, layout in manifest["tables"].items():
        assert set(layout["columns"]) <= set(result.tables[name].columns)
        assert len(result.tables[name]) == layout["rows"]
    result.report(tmp_path / "report.html")
    assert result.edges["target"][0] in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_folder_without_the_table_of_genes_keeps_its_mediator():
    old = cq.load(STORED / "format-2" / "mediation")
    (gene,) = old.mediators.query("probability > 0.8")["gene"]
    assert f"{gene} mediates it" in old.summary() and "Shortlist" not in old.summary()
    with pytest.raises(cq.InputError, match="repeat the run"):
        len(old.genes)
