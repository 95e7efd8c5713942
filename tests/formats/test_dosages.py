"""Imputed dosages are read, from one file or from one a chromosome."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.genotype_files import vcf_text, write
from support.two_loci import FRAMES, SIMULATED

CALLS, GENES = (
    labelled(np.random.default_rng(0).integers(0, 3, (24, 6)) * 1.0, name) for name in "LE"
)


def read_vcf(tmp_path, *records):
    full = [
        ("X", i + 1, f"v{i}", "A", alt, form, (cells * 24)[:24])
        for i, (alt, form, cells) in enumerate(records)
    ]
    (tmp_path / "a.vcf").write_text(vcf_text(CALLS.index, full))
    return cq.Study(tmp_path / "a.vcf", GENES)


@pytest.mark.parametrize(
    ("alt", "form", "cells", "expected"),
    [
        ("G", "GT:DS", ["0/0:0.05", "./.:1.8", "1|1:."], [[0.05, 1.8, 2]]),
        ("G", "GT:DS", ["1:0.9", "0:0.1", "0/1:0.9"], [[1.8, 0.2, 0.9]]),
        ("G", "GT:DS", ["1:1.8", "0:0.2", "0/1:0.9"], [[1.8, 0.2, 0.9]]),
        ("G", "GP", ["0.1,0.2,0.7", ".", "0.25,0.75"], [[1.6, np.nan, 1.5]]),
        ("G", "GT:GP", ["0/0:0,100,100", "0/1:100,3.0103,3.0103", "1/1:."], [[0, 1.5, 2]]),
        ("G,T", "GT", ["1/2", "2|2", "./."], [[1, 0, np.nan], [1, 2, np.nan]]),
        ("G,T", "GT:DS", ["1/2:0.9,1", "0/0:0.1,0", "2:0,1"], [[0.9, 0.1, 0], [1, 0, 2]]),
        ("G,T", "GP", ["0,0,0,0,1,0", "0,0.5,0,0,0,0.5", "0,0,1"], [[1, 0.5, 0], [1, 1, 2]]),
    ],
)
def test_dosages_of_a_vcf(alt, form, cells, expected, tmp_path):
    np.testing.assert_allclose(
        read_vcf(tmp_path, (alt, form, cells)).genotypes[:3].T, expected, atol=1e-4
    )


def test_a_lone_dot_keeps_the_samples_ploidy(tmp_path):
    study = read_vcf(
        tmp_path, ("G", "GT", ["1", "0/1"]), ("G", "GT:DS", [".:0.5", ".:0.5", "0:0", "0/0:0"])
    )
    assert list(study.genotypes["v1"][:2]) == [1, 0.5]


def test_filters_work_on_what_an_analysis_uses(tmp_path):
    read_vcf(
        tmp_path, ("G", "GT:DS", ["0/0:0", "0/0:0.45"]), *[("G", "GT", ["0/0", "0/1", "1/1"])] * 3
    )
    text = (tmp_path / "a.vcf").read_text().replace("v2\tA\tG\t.\t.", "v2\tA\tG\t.\tLowQual")
    (tmp_path / "a.vcf").write_text(text.replace("v3\tA\tG\t.\t.", "v3\tA\tG\t.\tPASS"))
    study, options = cq.Study(tmp_path / "a.vcf", GENES), {"adjust_for_sex": False}
    assert cq.network(study, **options).dropped.to_numpy().tolist() == [
        ["snp", "v2", "failed FILTER"]
    ]
    assert "v0" in list(cq.mediate(study, "E1", **options).profile["snp"])
    assert ["snp", "v0", "monomorphic"] in cq.npars(
        study, "E1", **options
    ).dropped.to_numpy().tolist()


def by_chromosome(folder, forms):
    calls, paths = FRAMES["genotypes"] * 1.0, []
    for (chromosome, markers), form in zip(
        FRAMES["markers"].groupby("chromosome"), forms, strict=True
    ):
        (place := folder / f"chr{chromosome}").mkdir()
        own = calls[markers.index].sample(frac=1, random_state=chromosome)
        paths.append(write(own, place, form))
    return paths


def test_one_file_a_chromosome_reads_as_one(command, tmp_path):
    others = {"phenotypes": SIMULATED.phenotypes, **FRAMES}
    paths = by_chromosome(tmp_path, ["bed", "vcf.gz", "pgen", "vcf"])
    whole = cq.mediate(cq.Study(**others))
    for given in (paths, tmp_path / "chr*" / "study.*"):
        study = cq.Study(**others | {"genotypes": given})
        pd.testing.assert_frame_equal(study.genotypes, cq.Study(**others).genotypes)
        assert study.inputs["genotypes"]["name"] == "study.bed and 3 more"
    pd.testing.assert_frame_equal(cq.mediate(study).mediators, whole.mediators)

    write(FRAMES["genotypes"].iloc[1:, -300:] * 1.0, tmp_path / "chr4", "vcf")
    assert cq.Study(paths, FRAMES["expression"]).dropped["id"].tolist() == ["S001"]
    for given, message in (
        (paths[:1] * 2, "from an earlier file"),
        (tmp_path / "x*.vcf", "No file"),
    ):
        with pytest.raises(cq.InputError, match=message):
            cq.Study(given, FRAMES["expression"])
    FRAMES["expression"].iloc[:, :3].to_csv(tmp_path / "e.csv")
    files = ["--genotypes", paths[0], "--genotypes", paths[1], "--expression", tmp_path / "e.csv"]
    assert "600 SNPs" in command("network", *files, "-o", tmp_path / "out").stdout


def first_samples(tmp_path, records, count):
    """Reads the records in both orders, which must agree."""
    forward = read_vcf(tmp_path, *records).genotypes[:count].T.to_numpy()
    backward = read_vcf(tmp_path, *records[::-1]).genotypes[:count].T.to_numpy()
    np.testing.assert_array_equal(forward, backward[::-1])
    return forward


@pytest.mark.parametrize(
    ("form", "cells", "expected"),
    [
        ("GT:DS", [".:0.7", ".:0.7", ".:0.7"], [1.4, 1.4, 0.7]),
        ("DS", ["0.7", "0.1", "0.7"], [1.4, 0.2, 0.7]),
        ("GT:DS", [".:0.7", "0/1:1", ".:0.7"], [0.7, 1, 0.7]),  # pseudo-autosomal
        ("GT:DS", ["./.:0.7", "0/0:0.1", "./.:0.7"], [0.7, 0.1, 0.7]),
        ("GT:HDS", [".:0.7", "0:0.1", "0|1:0.1,0.6"], [1.4, 0.2, 0.7]),
        ("GT:HDS", ["1:0.7,0", "0:0.1,0", "0|1:0.1,0.6"], [1.4, 0.2, 0.7]),
        ("HDS", ["0.7,.", ".", "0.1,0.6"], [1.4, np.nan, 0.7]),
        ("DS:HDS", ["0.7:0.7", "0.1:0.1", "0.7:0.1,0.6"], [1.4, 0.2, 0.7]),
        ("GT:GP", [".:0.3,0.7", "0:0.9,0.1", "0/1:0.3,0.7,0"], [1.4, 0.2, 0.7]),
        ("GT:GP", ["1:0.3,0,0.7", "0:0.9,0,0.1", "0/1:0.3,0.7,0"], [1.4, 0.2, 0.7]),
        ("GT:GP", ["1:0.3,0.7,0", "0:0.9,0.1,0", "0/1:0.3,0.7,0"], [1.4, 0.2, 0.7]),
    ],
)
def test_males_are_on_one_scale_in_any_order_of_records(form, cells, expected, tmp_path):
    records = [("G", form, cells), ("G", "GT", ["1", "0", "0/1"])]
    np.testing.assert_allclose(first_samples(tmp_path, records, 3), [expected, [2, 0, 1]], 1e-5)


def test_a_rare_allele_keeps_the_scale_of_its_chromosome(tmp_path):
    rare = ("G", "GT:DS", ["0:0.3", "0/0:0.3"])
    for common, expected in (("1:1.9", 0.3), ("1:0.95", 0.6)):
        found = first_samples(tmp_path, [rare, ("G", "GT:DS", [common, "0/1:1"])], 2)
        np.testing.assert_allclose(found, [[expected, 0.3], [1.9, 1]], 1e-5)


def test_minimacs_labels_are_no_failure(tmp_path):
    labels = ["PASS;GENOTYPED", "GENOTYPED", "GENOTYPED_ONLY", "GENOTYPED;q10", "q10"]
    read_vcf(tmp_path, *[("G", "GT", ["0/0", "0/1"])] * len(labels))
    text = (tmp_path / "a.vcf").read_text()
    for number, label in enumerate(labels):
        text = text.replace(f"v{number}\tA\tG\t.\t.", f"v{number}\tA\tG\t.\t{label}")
    (tmp_path / "a.vcf").write_text(text)
    assert list(cq.Study(tmp_path / "a.vcf", GENES).snps) == ["v0", "v1", "v2"]
