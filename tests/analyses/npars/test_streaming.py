"""However the work is split or stored, the tables are those of a plain run."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.analyses.npars.settings import STRUCTURES
from causeqtl.simulation.truth import labelled
from causeqtl.triplets import rounds
from support.assertions import assert_same_tables, assert_saved
from support.genotype_files import write
from support.studies import placed, tangled

FRAMES = tangled(1, samples=101, missing=0.04, covariates=True)
STUDY = cq.Study(**FRAMES)


@pytest.mark.parametrize("options", [{}, {"as_published": True}, {"cis_window": 10**6}])
@pytest.mark.parametrize("form", ["bed", "pgen", "vcf"])
def test_streaming_equals_memory(form, options, small_blocks, tmp_path):
    frames = placed(3, samples=101)
    study = cq.Study(**frames | {"genotypes": write(frames["genotypes"], tmp_path, form)})
    expected = cq.npars(study, permutations=7, **options)
    small_blocks()
    study = cq.Study(**frames | {"genotypes": write(frames["genotypes"], tmp_path, form)})
    result = cq.npars(study, permutations=7, **options)
    assert_same_tables(result, expected)
    assert result.run["counts"] == expected.run["counts"] and len(result.triplets) > 1


@pytest.mark.parametrize("options", [{}, {"as_published": True}, {"kinship": True}])
def test_several_phenotypes_equal_one_at_a_time(options, vector_path):
    frames = tangled(2, snps=40, genes=100)
    frames["genotypes"].iloc[:3, ::2] = frames["expression"].iloc[:2, -3:] = np.nan
    noise = np.random.default_rng(0).normal(size=(70, 14))
    traits = labelled(frames["expression"].iloc[:, :14].to_numpy() + noise, "T/")
    traits.iloc[0, 1] = np.nan
    study, names = cq.Study(**frames | {"phenotypes": traits}), [*traits, "E5"]
    options = {"k1": 8, "permutations": 2, "bootstraps": 0, **options}
    results = cq.npars(study, names, **options)
    assert list(results) == names
    for name in ("T/1", "T/2", "T/5", "T/14", "E5"):
        alone = cq.npars(study, name, **options)
        assert_same_tables(results[name], alone)
        assert results[name].run["counts"] == alone.run["counts"]


def test_each_phenotype_gets_a_subfolder_and_the_folder_opens_as_them_all(tmp_path):
    frames = tangled(2)
    traits = labelled(frames["expression"].iloc[:, :2].cumsum(axis=1).to_numpy() + 1, "T/")
    study = cq.Study(**frames | {"phenotypes": traits})
    results = cq.npars(study, list(traits), permutations=0, bootstraps=0, output=tmp_path)
    assert_saved(tmp_path / "2_T_2", results["T/2"])
    assert list(cq.load(tmp_path)) == list(results)


def test_rounds_stop_early_only_if_nothing_could_pass(monkeypatch):
    frames = tangled(1)
    frames["genotypes"] = frames["genotypes"].set_axis(frames["genotypes"].index[::-1])
    study = cq.Study(**frames)
    stopped = cq.npars(study)
    assert stopped.run["counts"]["permutations"] < 50 and "none could" in stopped.summary()
    monkeypatch.setattr(rounds.Tally, "is_hopeless", lambda *_: False)
    for table in (stopped.triplets, cq.npars(study).triplets):
        assert (table["p_fwer"] > 0.05).all() and (table["q_value"] > 0.1).all()


def test_export_holds_every_triplet_above_the_level(small_blocks, tmp_path):
    expected = cq.scan(STUDY, top=10**6, clump=False, structures=STRUCTURES).query("evidence > 1")
    small_blocks()
    assert cq.export_triplets(STUDY, tmp_path / "a.parquet", min_evidence=1) == len(expected) > 5
    found = pd.read_parquet(tmp_path / "a.parquet")
    expected = expected.sort_values(["snp", "gene"], ignore_index=True)[found.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    with pytest.raises(cq.InputError, match="exists"):
        cq.export_triplets(STUDY, tmp_path / "a.parquet")
