"""Runs cannot mix, lose files, pass a job's limits or give away individuals."""

import base64
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses.npars import tasks
from causeqtl.base import limits
from causeqtl.execution.runtime import default_threads
from studies import assert_same_tables, assert_saved, tangled

FRAMES = tangled(1, samples=120, missing=0.05)
STUDY = cq.Study(**FRAMES)
FORMAT_1 = Path(__file__).parent / "stored" / "format-1"


def stop_early(folder, monkeypatch, study=STUDY, **options):
    def stop(*arguments):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(tasks, "shuffle_block", stop)
        cq.npars(study, output=folder, **options)


@pytest.mark.parametrize("convert", [pd.Categorical, lambda x: x.astype(str).astype(object)])
def test_a_columns_type_is_part_of_the_run(convert, tmp_path, monkeypatch):
    batch = np.arange(120) % 30 * 2
    number, category = (
        cq.Study(**FRAMES, covariates=pd.DataFrame({"batch": column}, STUDY.samples))
        for column in (batch, convert(batch))
    )
    stop_early(tmp_path, monkeypatch, number)
    with pytest.raises(cq.InputError, match="unfinished run"):
        cq.npars(category, output=tmp_path)


def test_the_text_columns_of_anndata_are_part_of_the_run():
    import anndata

    def checksum(sites):
        samples = pd.DataFrame({"site": np.resize(sites, 120)}, STUDY.samples, dtype=object)
        data = anndata.AnnData(obs=samples)
        return cq.Study(**FRAMES, covariates=data).inputs["covariates"]["sha256"]

    assert checksum([*"ab"]) == checksum([*"ab"]) != checksum([*"aab"])


def test_a_second_run_cannot_enter_a_folder_in_use(tmp_path, monkeypatch):
    original, refusals = tasks.scan_block, []

    def intrude():
        with pytest.raises(cq.InputError, match="Another run is writing") as refusal:
            cq.network(STUDY, output=tmp_path, force=True)
        refusals.append(refusal)

    def scan_block(*arguments):
        (thread := threading.Thread(target=intrude)).start()
        thread.join()
        return original(*arguments)

    monkeypatch.setattr(tasks, "scan_block", scan_block)
    assert_saved(tmp_path, cq.npars(STUDY, output=tmp_path))
    assert refusals


def test_a_damaged_or_foreign_checkpoint_is_refused(tmp_path, monkeypatch):
    for name, seed in (("own", 0), ("other", 1)):
        stop_early(tmp_path / name, monkeypatch, seed=seed)
    (path,), (foreign,) = ((tmp_path / name).glob("*/scan-*") for name in ("own", "other"))
    whole = path.read_bytes()
    flipped = [
        whole[:i] + bytes([whole[i] ^ 8]) + whole[i + 1 :] for i in (0, 500, len(whole) - 60)
    ]
    for content in (*flipped, whole[:-1], foreign.read_bytes()):
        path.write_bytes(content)
        with pytest.raises(cq.InputError, match="damaged, or another run's"):
            cq.npars(STUDY, output=tmp_path / "own")
    path.unlink()
    assert_same_tables(cq.npars(STUDY, output=tmp_path / "own"), cq.npars(STUDY))


@pytest.mark.parametrize(
    "options", [{}, {"seed": 1, "force": True}, {"phenotype": ["D"], "force": True}]
)
def test_a_users_files_in_unfinished_stay(options, tmp_path, monkeypatch):
    stop_early(tmp_path, monkeypatch)
    mine = [tmp_path / "unfinished" / name for name in ("notes.tsv", "1_plots/a.png")]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    cq.npars(STUDY, output=tmp_path, **options)
    assert {path for path in (tmp_path / "unfinished").rglob("*") if path.is_file()} == set(mine)


def test_the_memory_guard_heeds_cgroups_and_slurm(tmp_path, monkeypatch):
    for group, limit in (("job", 10**9), ("job/step", "max")):
        (tmp_path / group).mkdir()
        (tmp_path / group / "memory.max").write_text(f"{limit}\n")
        (tmp_path / group / "memory.stat").write_text("anon 300000000\nfile 600000000\n")
    (tmp_path / "own").write_text("0::/job/step\n")
    with monkeypatch.context() as patch:
        patch.setattr(limits, "OWN_CGROUPS", tmp_path / "own")
        patch.setattr(limits, "CGROUP_ROOT", tmp_path)
        assert limits.available_memory() == 7e8
    monkeypatch.setenv("SLURM_MEM_PER_CPU", "100")
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "2")
    with pytest.raises(cq.InputError, match=r"needs about 0\.3 GB"):
        limits.require_memory(3e8, "This", "")


def python(code, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"} | variables
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


def test_the_memory_guard_heeds_ulimit():
    code = "import resource as r, causeqtl.base.limits as l"
    code += "; r.setrlimit(r.RLIMIT_AS, [4 << 30] * 2)"
    assert 0 < float(python(f"{code}; print(l.available_memory())")) < 4 << 30


def test_threads_heed_slurm_but_not_binding(monkeypatch):
    code = "from causeqtl.execution.runtime import default_threads; print(default_threads())"
    assert python(code, OMP_PROC_BIND="true") == python(code)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert default_threads() == 1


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
