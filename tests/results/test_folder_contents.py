"""A folder keeps any name intact, and gives away no individual."""

import base64
import re
import shutil

import networkx as nx
import pytest

import causeqtl as cq
from support.assertions import assert_same_tables, assert_saved
from support.paths import STORED
from support.studies import tangled

FRAMES = tangled(1, samples=120, missing=0.05)
STUDY = cq.Study(**FRAMES)
FORMAT_1 = STORED / "format-1"


def test_control_characters_survive_saving_and_export(tmp_path):
    names = {"E1": "a\r=1+1", "E2": "b\x0bc\x01", "E3": "d\n\t@e", "E4": "f\\x41"}
    study = cq.Study(FRAMES["genotypes"], FRAMES["expression"].rename(columns=names))
    result = cq.network(study, output=tmp_path)
    assert_saved(tmp_path, result)
    lines = (tmp_path / "nodes.tsv").read_text().splitlines()
    assert len(lines) == len(result.nodes) + 1 and set(names.values()) <= set(result.nodes["node"])
    result.export(tmp_path / "a.graphml")
    graph, text = nx.read_graphml(tmp_path / "a.graphml"), (tmp_path / "a.graphml").read_text()
    assert (len(graph), len(graph.edges)) == (len(result.nodes), len(result.edges))
    keys = re.findall(r'<key id="(\w+)"', text)
    assert len(keys) == len(set(keys)) > 5 and ">True<" not in text and ">true<" in text


def test_a_folder_of_format_1_with_a_carriage_return_opens(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "network", tmp_path / "a")
    name = cq.load(folder).nodes["node"].iloc[-1]
    text = (folder / "nodes.tsv").read_bytes().replace(f"\n{name}\t".encode(), b"\na\rb\\x41\t")
    (folder / "nodes.tsv").write_bytes(text)
    assert cq.load(folder).nodes["node"].iloc[-1] == "a\rb\\x41"


def test_by_default_a_folder_holds_nothing_on_an_individual(tmp_path):
    result = cq.npars(STUDY, output=tmp_path)
    result.report(tmp_path / "report.html")
    assert (result.dropped["kind"] == "sample").any() and len(result.data(1)) > 50
    for path in tmp_path.iterdir():
        text = re.sub(r"base64,[^\"]*", "", path.read_text(encoding="utf-8"))
        assert not re.search(r"\bS\d{3}\b", text), path
    assert not {"network_data.tsv", "triplet_data.tsv"} & {path.name for path in tmp_path.iterdir()}
    images = re.findall(r'base64,([^"]*)', (tmp_path / "report.html").read_text(encoding="utf-8"))
    triplets = [svg for svg in map(base64.b64decode, images) if b">Genotype<" in svg]
    assert triplets and all(b"<image" in svg and svg.count(b"<use") < 40 for svg in triplets)

    loaded = cq.load(tmp_path)
    assert loaded.summary() == result.summary()
    with pytest.raises(cq.InputError, match="keep_data=True"):
        loaded.data(1)
    summary = loaded.tables["triplet_summary"]
    assert summary.loc[summary["n"] < 5, "expression_mean"].isna().all()
    row, top = summary.query("rank == 1 and n >= 5").iloc[0], result.triplets.iloc[0]
    carriers = (STUDY.genotypes[top["snp"]] == row["genotype"]) & STUDY.phenotypes["D"].notna()
    assert row["expression_mean"] == pytest.approx(STUDY.expression[top["gene"]][carriers].mean())
    assert loaded.plot("triplet").axes[0].lines[0].get_ydata()[0] == row["expression_mean"]


def test_kept_rows_are_for_the_owner_alone_and_are_not_lost(tmp_path):
    result = cq.npars(STUDY, output=tmp_path, keep_data=True)
    result.save(tmp_path, force=True)
    assert_same_tables(cq.load(tmp_path), result)
    for name in ("network_data", "triplet_data", "dropped"):
        assert (tmp_path / f"{name}.tsv").stat().st_mode & 0o077 == 0


def test_format_1_keeps_its_rows_in_place_and_passes_none_on(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "npars", tmp_path / "old")
    old = cq.load(folder)
    old.save(folder)
    old.save(tmp_path / "new")
    assert_same_tables(cq.load(folder), old)
    assert_saved(tmp_path / "new", old)
    assert len(old.data(1)) > 10
