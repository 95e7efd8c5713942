"""Quick forms of the mixed model, against the plain ones."""

import numpy as np
import pytest

from causeqtl.stats.design import Design, unit_rows
from causeqtl.stats.relatives.downdating import WithoutPart
from causeqtl.stats.relatives.mixed_model import MixedModel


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
