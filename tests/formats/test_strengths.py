"""A variant's strength comes from the most precise thing that its program wrote."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import causeqtl as cq
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries import streaming
from causeqtl.formats.summaries.statistics import SummaryFile
from causeqtl.formats.summaries.strength import Rounded
from support.gwas_files import made_up, study


def z_scores(folder, header, *rows):
    lines = [f"rs{number} A G {row}\n" for number, row in enumerate(rows)]
    (folder / "gwas.txt").write_text(f"rsid ea oa {header}\n" + "".join(lines))
    found = {}
    for batch in SummaryFile(Source("gwas", folder / "gwas.txt"), None):
        found |= dict(zip(batch.ids.to_pylist(), batch.z, strict=True))
    return [found[f"rs{number}"] for number in range(len(rows))]


def z_of(p):
    return norm.isf(p / 2)


@pytest.mark.parametrize(
    ("header", "row", "z"),
    [
        ("beta se p", "0.015 0.003 3.2e-9", z_of(3.2e-9)),  # the error has one digit
        ("beta se p", "-0.0012 0.0002 7.91e-7", -z_of(7.91e-7)),
        ("beta se p", "0.0301234 0.00501234 1.9e-9", 0.0301234 / 0.00501234),  # p has fewer
        ("beta se p", "0.0301234 0.00501234 4.2e-11", z_of(4.2e-11)),  # p is of a better test
        ("beta se chisq p", "0.0301234 0.00501234 43.5123 4.2e-11", 43.5123**0.5),
        ("beta se log10p", "0.301234 0.0501234 6.51234", z_of(10**-6.51234)),
        ("beta ln_p", "-0.3 -12.3456", -z_of(np.exp(-12.3456))),
        ("beta z p", "0.3 -4.123 3.7e-5", 4.123),  # the sign is the effect's
        ("beta z", "0.000 -0.123", -0.123),
        ("beta p", "0.000 0.9", 0),
        ("or p", "1.00 1.2e-5", np.nan),  # the sign is lost
        ("beta se p", "0.5 0.01 0", 50),
        ("beta se p", "0.5 0.01 <2.2e-16", 50),
        ("beta se p", "0.512 0.0102 1e-300", 0.512 / 0.0102),
        ("beta se p", "0.512 0.0102 2.23e-308", 0.512 / 0.0102),
        ("beta se lp", "0.512 0.0102 999999", 0.512 / 0.0102),
        ("beta se lp", "0.512 0.0102 Inf", 0.512 / 0.0102),
        ("beta se p", "0.0951234 0.0101234 1.0E-21", z_of(1e-21)),  # round, but no floor
        ("beta se p", "0.3 0 1.2e-5", z_of(1.2e-5)),
        ("beta se p", "0.3 0.1 NA", 3),
        ("or ci_lower ci_upper", "2.123 1.456 3.096", np.log(2.123) * 3.92 / np.log(3.096 / 1.456)),
        ("beta or ci_lower ci_upper", "0.512 NA 0.316 0.708", 5.12),
    ],
)
def test_one_row(header, row, z, tmp_path):
    filler = " ".join("1.1" if name == "or" else "0.1" for name in header.split())
    assert z_scores(tmp_path, header, row, filler)[0] == pytest.approx(z, 3e-5, nan_ok=True)


def test_a_p_value_below_the_least_float_is_read_from_its_text(tmp_path):
    (z,) = z_scores(tmp_path, "beta p", "-0.2 2.5e-400")
    assert norm.logcdf(z) + np.log(2) == pytest.approx(np.log(2.5) - 400 * np.log(10))


@pytest.mark.parametrize("characters", [20, 1000])
def test_any_floor_is_found_in_any_batches_and_twins_are_none(characters, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "BATCH_CHARACTERS", characters)
    rows = ["0.251 0.0101 3.3e-99", "0.101 0.0101 4.1e-25", "-0.303 0.0101 3.3e-99", "0.01 0.1 NA"]
    expected = [0.251 / 0.0101, z_of(4.1e-25), -30, 0.1]
    np.testing.assert_allclose(z_scores(tmp_path, "beta se p", *rows), expected)
    twins = ["0.251 0.0101 3.3e-99", "0.252 0.0101 3.3e-99"]
    np.testing.assert_allclose(z_scores(tmp_path, "beta se p", *twins), z_of(3.3e-99))


@pytest.mark.parametrize("seed", range(3))
def test_a_margin_is_half_of_the_last_digit(seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=500) * 10.0 ** random.integers(-40, 5, 500)
    texts = [f"{value:.{random.integers(0, 7)}e}" for value in values]
    expected = [10.0 ** Decimal(text).normalize().as_tuple().exponent / 2 for text in texts]
    np.testing.assert_allclose(Rounded.as_written(np.array(texts, float)).margins, expected)


@pytest.mark.parametrize("floor", [0, 1e-20])
def test_without_errors_the_strongest_variants_get_theirs_from_their_frequency(floor):
    gwas = made_up()[1]
    expected = cq.mediate(study(), gwas=gwas).loci
    is_cut_off = gwas["p_value"] < 1e-20
    cut = gwas.assign(p_value=gwas["p_value"].mask(is_cut_off, floor)).drop(
        columns="standard_error"
    )
    cut.loc[(gwas["p_value"] > 0.1).idxmax(), "p_value"] = 0  # a failed fit
    found = cq.mediate(study(), gwas=cut)
    assert list(found.loci["snp"]) == list(expected["snp"]) and is_cut_off.sum() > 2
    np.testing.assert_allclose(found.loci[["lod", "effect"]], expected[["lod", "effect"]], 0.1)
    assert f"For {is_cut_off.sum()} variants with a p-value of 0" in found.summary()
    assert "1 with a p-value of 0 or at a floor, which" in found.summary()


def test_a_z_of_the_wrong_sign_is_reported():
    gwas = made_up()[1]
    found = cq.mediate(study(), gwas=gwas.assign(z=-gwas["beta"] / gwas["standard_error"]))
    pd.testing.assert_frame_equal(found.loci, cq.mediate(study(), gwas=gwas).loci)
    assert "In 120 rows, the column 'z' has the opposite sign" in found.summary()
