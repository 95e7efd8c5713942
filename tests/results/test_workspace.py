"""Runs cannot mix, or lose files."""

import threading

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses.npars import tasks
from support.assertions import assert_same_tables, assert_saved
from support.studies import tangled

FRAMES = tangled(1, samples=120, missing=0.05)
STUDY = cq.Study(**FRAMES)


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
