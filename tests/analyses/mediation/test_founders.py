"""Loci may be the probabilities of founder haplotypes."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.assertions import assert_saved, called
from support.populations import bred, plant
from support.studies import from_folder, noise_for


@pytest.fixture(scope="module")
def outbred(data):
    folder = data / "formats" / "qtl2"
    with zipfile.ZipFile(folder / "DOex.zip") as archive:
        sex = pd.read_csv(archive.open("DOex_covar.csv"), index_col=0)[["Sex"]]
    cross = folder / "DOex.zip"
    return cq.Study(
        folder / "DOex_alleleprobs.rds", noise_for(sex.index), cross, sex, markers=cross
    )


@pytest.mark.parametrize(("kinship", "lod"), [(False, 9.655), (True, 10.961), (None, 9.031)])
def test_the_outbred_peak_is_that_of_qtl2(kinship, lod, outbred):
    loci = cq.mediate(outbred, transform="none", kinship=kinship).loci
    locus = loci.iloc[0]
    assert kinship is not None or len(loci) == 1  # relatives alone raise the other peaks
    assert (locus["chromosome"], round(locus["position"] / 1e6, 1)) == ("2", 96.8)
    assert locus["lod"] == pytest.approx(lod, abs=0.01)


def test_inflated_peaks_are_tested_with_their_chromosome_in_the_kinship(outbred):
    loci = cq.mediate(outbred, transform="none", kinship=True).loci
    assert loci["lod_tested"].tolist() == pytest.approx([9.031], abs=0.01)


def test_founders_are_refused_where_snps_are_needed(outbred, data):
    for analysis in (cq.npars, cq.network):
        with pytest.raises(cq.InputError, match=r"Use cq\.mediate"):
            analysis(outbred)
    with pytest.raises(cq.InputError, match="calc_genoprob"):
        cq.Study(data / "formats" / "qtl2" / "DOex.zip", outbred.expression)


def founder_study(seed, kind):
    random = np.random.default_rng(seed)
    counts = np.eye(8)[random.integers(8, size=(2, 250, 5))].sum(axis=0).transpose(0, 2, 1)
    pattern, other = (counts[:, :, 2] @ random.permutation([1, 1, 1, 0, 0, 0, 0, 0]) for _ in "ab")
    genes = random.normal(size=(250, 40))
    genes[:, 0] += 1.5 * pattern
    signal = {"mediated": 0.5 * genes[:, 0], "shared": 0.75 * pattern, "linked": 0.75 * other}[kind]
    expression, trait = (
        labelled(genes, "E"),
        labelled((signal + random.normal(size=250))[:, None], "D"),
    )
    markers = pd.DataFrame({"chr": range(1, 6), "Mb": 50}, [f"m{i}" for i in range(5)])
    places = pd.DataFrame({"chr": np.arange(2, 42) % 5 + 1, "Mb": 50}, expression.columns)
    return cq.Study(
        cq.Haplotypes(counts, expression.index, markers=markers), expression, trait, genes=places
    )


def test_a_founder_pattern_alone_makes_no_mediator():
    def calls(kind):
        return sum(
            called(cq.mediate(founder_study(seed, kind), permutations=99)) == ["E1"]
            for seed in range(15)
        )

    assert calls("mediated") >= 12 and calls("shared") <= 1 and calls("linked") <= 1


def test_founder_effects_equal_least_squares_and_are_drawn(tmp_path):
    study = founder_study(0, "mediated")
    result = cq.mediate(study, output=tmp_path)
    assert_saved(tmp_path, result)
    own = result.tables["founder_effects"].query("gene == ''")
    expected = np.linalg.lstsq(study.genotypes["m2"], study.phenotypes["D1"], rcond=None)[0]
    np.testing.assert_allclose(own["effect"], expected - expected.mean(), atol=1e-6)
    np.testing.assert_allclose(
        result.plot("founders").axes[0].lines[0].get_ydata().astype(float), own["effect"]
    )
    result.report(tmp_path / "report.html")
    result.plot("network")


@pytest.mark.parametrize("markers", [["qtl"], pd.DataFrame({"chr": 13, "Mb": 119.4}, ["qtl"])])
def test_nnt_mediates_tmem68_by_its_founders(markers, data):
    snps = from_folder(data / "mouse_do_tmem68", "phenotypes", "covariates", "genes")
    founders = cq.Haplotypes(
        snps.genotypes.to_numpy()[:, :, None] / 2, snps.samples, markers=markers
    )
    genes = data / "mouse_do_tmem68" / "genes.csv.gz"
    study = cq.Study(founders, snps.expression, snps.phenotypes, snps.covariates, genes=genes)
    assert called(cq.mediate(study)) == ["ENSMUSP00000096753"]


@pytest.mark.parametrize(
    ("shape", "samples", "message"),
    [
        ((12, 4), 12, "its shape is"),
        ((12, 4, 2), 11, "11 sample IDs"),
        ((12, 3, 2), 12, "add up to 0.75"),
    ],
)
def test_bad_haplotypes_name_their_cause(shape, samples, message):
    with pytest.raises(cq.InputError, match=message):
        cq.Haplotypes(np.full(shape, 0.25), range(samples))


@pytest.mark.parametrize("chromosomes", [5, 19])
def test_founders_are_scanned_without_their_chromosome_only_among_many(chromosomes, monkeypatch):
    monkeypatch.setattr(bred, "AUTOSOMES", tuple(map(str, range(1, chromosomes + 1))))
    monkeypatch.setattr("causeqtl.cohort.kinship.Kinship.inflations", lambda *_: [1.08])
    study = plant(bred.outbred(0, step=20), 0, genes=2).study
    by_default = cq.mediate(study, permutations=99)
    asked = cq.mediate(study, permutations=99, kinship=True)
    assert ("keep their own chromosome" in by_default.summary()) == (chromosomes == 5)

    monkeypatch.setattr("causeqtl.cohort.kinship.Kinship.inflations", lambda *_: [1.0])
    plain = cq.mediate(study, permutations=99, kinship=True).run["counts"]["lod_threshold"]
    assert ("tested with their chromosome" in asked.summary()) == (chromosomes == 5)
    if chromosomes == 19:
        assert by_default.run["counts"]["lod_threshold"] == pytest.approx(1.08 * plain)
        assert asked.run["counts"]["lod_threshold"] == pytest.approx(1.08 * plain)


def test_the_kinship_of_founders_has_every_marker_however_many_there_are(monkeypatch):
    study = plant(bred.outbred(0, step=20), 0, genes=2).study
    expected = cq.mediate(study, kinship=True, permutations=19).profile["lod"]
    monkeypatch.setattr("causeqtl.cohort.kinship.MOST_SNPS", 200)
    found = cq.mediate(study, kinship=True, permutations=19).profile["lod"]
    np.testing.assert_allclose(found, expected, atol=1e-6)
