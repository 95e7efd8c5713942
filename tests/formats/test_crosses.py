"""A cross brings its maps, covariates and traits."""

import json
import shutil

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.genotype_files import spelled
from support.studies import from_folder, noise_for
from support.two_loci import FRAMES, SIMULATED

CALLS, GENES = (
    labelled(np.random.default_rng(0).integers(0, 3, (24, 6)) * 1.0, name) for name in "LE"
)


def test_the_iron_cross_brings_its_maps_covariates_and_sex(data, tmp_path):
    archive, genes = (
        data / "formats" / "qtl2" / "iron.zip",
        noise_for(pd.Index(range(1, 285), name="id")),
    )
    study = cq.Study(archive, genes)
    assert list(study.genotypes.loc["1"][:3]) == [2, 1, 1] and np.isnan(
        study.genotypes.loc["2", "D1Mit18"]
    )
    assert study.markers.loc["D1Mit18", ["position", "counted_allele"]].tolist() == [
        52_418_656,
        "B",
    ]
    assert study.covariates.empty and study.phenotypes.loc["1", "liver"] == 61.92
    assert list(study.stated_sex) == ["sex", "pgm"] and "did not use" not in study.account()
    assert (study.cross.kind, study.cross.male.sum()) == ("f2", 145)
    assert study.centimorgans[study.snps.get_loc("D1Mit18")] == 27.3
    assert "16" in list(cq.mediate(study, "liver").loci["chromosome"])

    shutil.unpack_archive(archive, tmp_path)
    in_cm = pd.DataFrame({"chr": 1, "cM": 20.5}, genes.columns)
    unpacked = cq.Study(tmp_path / "iron.yaml", genes, genes=in_cm)
    pd.testing.assert_frame_equal(unpacked.genotypes, study.genotypes)
    assert unpacked.markers.loc["D1Mit18", ["position", "unit"]].tolist() == [27.3, "cM"]


def test_a_json_cross_of_inbred_lines_in_several_transposed_files(tmp_path):
    lines = 2.0 * (CALLS > 0).mask(CALLS == 1)
    for number, part in enumerate((lines.iloc[:, :3], lines.iloc[:, 3:])):
        text = spelled(part.astype(float), "N-Y", "U").T.to_csv(sep=";")
        (tmp_path / f"g{number}.csv").write_text(f"# a remark\n{text}")
    control = {
        "crosstype": "riself",
        "geno": ["g0.csv", "g1.csv"],
        "geno_transposed": True,
        "sep": ";",
    }
    control |= {"genotypes": {"N": 1, "Y": 2}, "na.strings": ["U"]}
    (tmp_path / "a.json").write_text(json.dumps(control))
    np.testing.assert_array_equal(
        cq.Study(tmp_path / "a.json", GENES).genotypes, lines.astype(float)
    )
    saved = (tmp_path / "g0.csv").read_text().replace(";", " , ").replace("\n", ",\r\n,,\r\n")
    (tmp_path / "g0.csv").write_text(f"Lines of 2020\n{saved}")
    study = cq.Study(tmp_path / "a.json", GENES)
    np.testing.assert_array_equal(study.genotypes, lines.astype(float))
    assert "Lines of 2020" in study.account()
    (tmp_path / "a.json").write_text(json.dumps(control | {"na.strings": ["-"]}))
    study = cq.Study(tmp_path / "a.json", GENES)
    np.testing.assert_array_equal(study.genotypes, lines.astype(float))
    assert "'U', which its control file does not define" in study.account()


def test_pairs_are_cis_or_trans_across_units():
    markers = FRAMES["markers"].assign(cM=lambda table: table["bp"] / 6e4)
    for known in (markers.drop(columns="bp"), markers):
        study = cq.Study(**FRAMES | {"markers": known}, phenotypes=SIMULATED.phenotypes)
        assert set(cq.scan(study).query("gene == 'E25' and chromosome == '1'")["cis_trans"]) == {
            "cis"
        }
        assert set(cq.scan(study).query("gene == 'E25' and chromosome == '3'")["cis_trans"]) <= {
            "trans"
        }
        eqtls = cq.network(study, genes=study.gene_ids[:50]).edges.query("kind == 'eqtl'")
        assert (eqtls["cis_trans"] == "cis").mean() > 0.8


def test_in_the_mouse_cross_most_eqtls_are_cis(data):
    study = from_folder(data / "mouse_bxh_liver", "markers", "genes")
    genes = study.genes.index[study.genes["position"].notna()][:400]
    strong = cq.network(study, genes=genes).edges.query("kind == 'eqtl' and gain > 15")
    assert (strong["cis_trans"] == "cis").mean() > 0.8
