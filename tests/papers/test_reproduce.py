"""`reproduce`. The test of its page in the manual checks the papers' claims."""

import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.papers.api import EXPERIMENTS
from causeqtl.papers.ial import IAL
from support.figures import assert_legible


def test_a_cell_is_the_mean_of_its_studies_fitted_one_by_one(monkeypatch, tmp_path):
    monkeypatch.setattr("causeqtl.papers.ial.GENES", (8,))
    monkeypatch.setattr("causeqtl.render.style.save", lambda figure, path: assert_legible(figure))
    recovery = cq.reproduce("ial", tmp_path, samples=60, replicates=2, noise_variance=1, threads=1)

    recoveries = []
    for trial in IAL.trials([60], 2, 1)[-2:]:
        design = {"genes": 8, "edges_per_gene": 3, "noise_variance": 1}
        simulation = cq.simulate("ial", 60, seed=trial.design["seed"], **design)
        recoveries.append(simulation.score(cq.network(simulation.study, "ial").edges, "gene"))
    (cell,) = recovery.query("method == 'IAL2' and edges_per_gene == 3").itertuples()
    assert 0 < cell.FDR == pytest.approx((recoveries[0].fdr + recoveries[1].fdr) / 2)
    pd.testing.assert_frame_equal(pd.read_table(tmp_path / "recovery.tsv"), recovery)


@pytest.mark.parametrize(("paper", "studies"), [("npars", 1680), ("ial", 450)])
def test_no_two_studies_share_a_seed(paper, studies):
    assert len({trial.design["seed"] for trial in EXPERIMENTS[paper].all_trials()}) == studies


@pytest.mark.parametrize("samples", [5, [], ["100", "many"], 100.5])
def test_bad_sizes_are_refused(samples, tmp_path):
    with pytest.raises(cq.InputError, match="samples"):
        cq.reproduce("ial", tmp_path, samples=samples)


def test_a_users_file_is_not_replaced(tmp_path):
    (tmp_path / "figure-2.pdf").write_text("mine")
    with pytest.raises(cq.InputError, match="force"):
        cq.reproduce("ial", tmp_path)
