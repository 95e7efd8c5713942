"""The samples of one population, before any gene or trait is measured on them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

import causeqtl as cq

Inputs = dict[str, Any]  # the keywords of cq.Study


@dataclass(frozen=True)
class Design:
    """A design rearranges the inputs of a study that has everything on every sample."""

    arrange: Callable[[np.random.Generator, "Population", Inputs], Inputs] | None = None
    for_mediate: dict[str, object] = field(default_factory=dict)
    for_hotspots: dict[str, object] = field(default_factory=dict)
    needs_safeguards: bool = False
    has_hotspot: bool = False  # a true one, so that only a second is false


@dataclass(frozen=True)
class Population:
    """A population has variants that can act, some of which are typed as markers."""

    variants: np.ndarray  # (samples, variants): the true dosages
    places: pd.DataFrame  # each variant's chromosome, and its cM or bp; in order
    typed: np.ndarray  # marks the markers among the variants
    calls: np.ndarray  # as observed: (samples, variants), or (samples, founders, variants)
    covariates: pd.DataFrame | None = None  # sex, if there are both; and a cross's direction
    lines: np.ndarray | None = None  # each sample's line, if lines are replicated
    related: bool = False  # some samples are closer relatives than others
    design: Design = field(default_factory=Design)

    @property
    def samples(self) -> pd.Index:
        return pd.Index([f"S{number + 1}" for number in range(len(self.variants))])

    @property
    def markers(self) -> pd.DataFrame:
        return self.places[self.typed]

    @property
    def genotypes(self) -> pd.DataFrame | cq.Haplotypes:
        calls, ids = self.calls[..., self.typed], self.markers.index
        if calls.ndim == 3:
            return cq.Haplotypes(calls, self.samples, markers=list(ids))
        return pd.DataFrame(calls, self.samples, ids)


def standard(values: np.ndarray) -> np.ndarray:
    """Scales each column to mean 0 and variance 1."""
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-9)
