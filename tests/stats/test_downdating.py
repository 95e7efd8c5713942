"""Quick forms of the mixed model and of residuals, against the plain ones."""

import numpy as np
import pytest

from causeqtl.stats.components import components_above_noise
from causeqtl.stats.design import Design, unit_rows
from causeqtl.stats.relatives.downdating import WithoutPart
from causeqtl.stats.relatives.mixed_model import MixedModel
from causeqtl.stats.residuals import Residuals


@pytest.mark.parametrize("snps", [25, 90])
def test_a_part_is_left_out_as_if_the_kinship_never_had_it(snps):
    random, design = np.random.default_rng(0), Design.of_means(40)
    genotypes, rows = (design.projected(random.normal(size=(count, 40))) for count in (snps, 5))
    whole = MixedModel.of_genotypes(genotypes, design)
    whitened = WithoutPart.of(whole, genotypes[:10]).whitened(rows, 0.6)
    covariance = np.eye(40) + 1.5 * whole.scale * genotypes[10:].T @ genotypes[10:]
    np.testing.assert_allclose(whitened @ whitened.T, rows @ np.linalg.solve(covariance, rows.T))
    np.testing.assert_allclose(whitened.sum(axis=1), 0, atol=1e-10)


def test_many_traits_are_each_scanned_at_their_own_heritability():
    random, design = np.random.default_rng(1), Design.of_means(40)
    genotypes = design.projected(random.normal(size=(15, 40)))
    traits = design.projected(
        random.normal(size=(6, 40)) + np.arange(6)[:, None] / 5 * genotypes[0]
    )
    model = MixedModel.of_genotypes(genotypes, design)
    for trait, own, h in zip(
        traits, model.explained(genotypes, traits), model.heritabilities(traits), strict=True
    ):
        x, y = (unit_rows(model.whitened(rows, h)) for rows in (genotypes, trait[np.newaxis]))
        np.testing.assert_allclose(own, (x @ y[0]) ** 2)


@pytest.mark.parametrize("count", [50, 1200])
def test_residuals_that_are_not_written_out_equal_those_that_are(count):
    random = np.random.default_rng(2)
    rows = random.normal(size=(count, 80)) + random.normal(size=(count, 3)) @ random.normal(
        size=(3, 80)
    )
    directions, among = np.linalg.qr(random.normal(size=(80, 4)))[0].T, np.arange(count) > 5
    residuals = Residuals.of(unit_rows(rows)).beyond(directions[:1]).beyond(directions[1:3])
    written = unit_rows(rows - rows @ directions[:3].T @ directions[:3])
    np.testing.assert_allclose(residuals.correlations(directions[3:]), written @ directions[3:].T)
    found, expected = (
        residuals.components(among, 77, 5),
        components_above_noise(written[among], 77, 5),
    )
    np.testing.assert_allclose(np.abs(found @ expected.T), np.eye(3), atol=1e-8)
    for size, tolerance in ((80, 1e-8), (23, 0.03)):
        leading = np.linalg.svd(unit_rows(rows))[2][:size]
        within = Residuals.of(unit_rows(rows), leading).beyond(directions[:3])
        overlaps = within.components(among, 77, 5) @ expected.T
        np.testing.assert_allclose(np.abs(overlaps), np.eye(3), atol=tolerance)
