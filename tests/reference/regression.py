"""These slow regressions fit one locus and one response at a time."""

import numpy as np


def residual_squares(response, *terms):
    design = np.vstack([np.ones(len(response)), *terms]).T
    return ((response - design @ np.linalg.lstsq(design, response, rcond=1e-8)[0]) ** 2).sum()


def lod(response, locus, *fixed):
    """The locus is (columns, samples), and so is each of the terms that are held fixed."""
    ratio = residual_squares(response, *fixed) / residual_squares(response, locus, *fixed)
    return len(response) / 2 * np.log10(ratio)


def forward_selection(response, loci, threshold):
    chosen = []
    while True:
        lods = [lod(response, locus, *loci[chosen]) for locus in loci]
        if max(lods) < threshold:
            return chosen
        chosen.append(int(np.argmax(lods)))
