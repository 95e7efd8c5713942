"""The core's loops for a locus, against NumPy and SciPy, on every vector path."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from causeqtl import _core
from causeqtl.base.arrays import distinct, lowest
from causeqtl.data.coding import Coding
from causeqtl.mediation.mixtures import Mixture
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import Design, row_products
from causeqtl.stats.relatives.downdating import WithoutPart
from causeqtl.stats.relatives.mixed_model import MixedModel


@pytest.fixture(params=_core.vector_paths())
def random(request):
    _core.use_vector_path(request.param)
    yield np.random.default_rng(0)
    _core.use_vector_path(_core.vector_paths()[0])


@pytest.mark.parametrize("samples", [7, 8, 13, 36])
def test_products_of_few_rows(random, samples):
    many = random.normal(size=(301, samples))
    many[5, 0] = np.nan
    for count in (0, 1, 2, 3, 7):
        few = random.normal(size=(count, samples))
        np.testing.assert_allclose(row_products(few, many), few @ many.T, atol=1e-12)


def test_densities_of_mixtures(random):
    mixture, x = Mixture(np.array([0.7, 0.3]), np.array([0, 0.4])), random.normal(0, 4, 303)
    for noise in (1e-4, 0.01, 1):
        parts = [norm.pdf(x, 0, np.sqrt(sd**2 + noise)) for sd in mixture.sds]
        expected = np.tensordot(mixture.weights, parts, 1)
        np.testing.assert_allclose(
            _core.mixture_density(mixture, x, noise), expected, 1e-12, 1e-300
        )


@pytest.mark.parametrize("without_part", [False, True])
def test_bases_span_the_adjusted_founders_whether_or_not_they_are_rotated(random, without_part):
    design, coding = Design.of_means(45), Coding.of_founders("abcd")
    genotypes = design.projected(random.normal(size=(90, 45)))
    model = MixedModel.of_matrix(genotypes.T @ genotypes, design)
    plain = Adjustment(design, WithoutPart.of(model, genotypes[:9]) if without_part else model, 0.4)
    loci = random.dirichlet(np.ones(4), (5, 45)).transpose(0, 2, 1)
    loci[1, 0], loci[1, 1] = 0, loci[1, 0] + loci[1, 1]
    rows = replace(plain, held=plain.bases(loci[:1], coding)[0]).rows(loci.reshape(-1, 45))
    assert plain.rotating().rotates
    for adjustment in (plain, plain.rotating()):
        bases = adjustment.holding(loci[:1], coding).bases(loci, coding)
        assert list(bases.any(axis=2).sum(axis=1)) == [0, 2, 3, 3, 3]
        for basis, columns in zip(bases[1:], rows.reshape(loci.shape)[1:], strict=True):
            basis = adjustment.on_samples(basis)
            projection = np.linalg.pinv(columns, 1e-8) @ columns
            np.testing.assert_allclose(basis.T @ basis, projection, atol=1e-10)


@pytest.mark.parametrize("widest", [5, 10**9])
def test_the_quick_sorts(widest):
    numbers = np.random.default_rng(0).integers(-widest, widest, 200)
    np.testing.assert_array_equal(distinct(numbers)[1], np.unique(numbers, return_inverse=True)[1])
    np.testing.assert_array_equal(lowest(numbers, 30), numbers.argsort(kind="stable")[:30])
