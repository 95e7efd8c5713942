"""Principal components of genes or SNPs, as patterns over the samples."""

import numpy as np

from causeqtl.base.arrays import Floats, Mask
from causeqtl.stats.design import unit_rows

SAMPLES_PER_COMPONENT = 10  # the customary least for each term of a regression
MOST_FACTORS = 30  # as many as GTEx removes from 150 to 250 samples
GENES_PER_FACTOR = 20  # among fewer, a gene would shape the factor that it is then freed of


def principal_components(rows: Floats, most: int | None = None) -> tuple[Floats, Floats]:
    """Decomposes (rows, samples) into sums of squares and unit directions, the largest first.

    The directions are (components, samples). The work is done on the shorter side.
    """
    if len(rows) < rows.shape[1]:
        squares, loadings = eigenvectors(rows @ rows.T, most)
        return squares, unit_rows(loadings @ rows)
    squares, directions = eigenvectors(rows.T @ rows, most)
    return squares, unit_rows(directions)


def eigenvectors(products: Floats, most: int | None = None) -> tuple[Floats, Floats]:
    """Gives a symmetric matrix's largest eigenvalues, descending, and their vectors as rows."""
    from scipy.linalg import eigh

    if most is None or most >= len(products):
        squares, vectors = np.linalg.eigh(products)
    else:
        squares, vectors = eigh(products, subset_by_index=(len(products) - most, len(products) - 1))
    return squares[::-1], vectors.T[::-1]


def most_of(components: int, degrees_of_freedom: int) -> int:
    """Limits a number of components to what the degrees of freedom can support."""
    return min(components, degrees_of_freedom // SAMPLES_PER_COMPONENT)


def above_noise(squares: Floats, rows: int, degrees_of_freedom: int) -> Mask:
    """Marks the sums of squares beyond Marchenko and Pastur's (1967) edge for so many unit rows."""
    return np.asarray(squares > (1 + np.sqrt(rows / degrees_of_freedom)) ** 2)


def components_above_noise(
    rows: Floats, degrees_of_freedom: int, most: int, margin: float = 1
) -> Floats:
    """Gives the directions of unit (rows, samples) that independent rows could not have given.

    Their sums of squares must exceed the edge of noise `margin` times.
    """
    most = most_of(most, degrees_of_freedom)
    if most == 0:
        return rows[:0]
    squares, directions = principal_components(rows, most)
    return np.asarray(directions[above_noise(squares / margin, len(rows), degrees_of_freedom)])


def hidden_factors(genes: Floats, degrees_of_freedom: int) -> Floats:
    """Gives the (factors, samples) that act on many of some adjusted unit (genes, samples)."""
    most = min(MOST_FACTORS, len(genes) // GENES_PER_FACTOR)
    return components_above_noise(genes, degrees_of_freedom, most)
