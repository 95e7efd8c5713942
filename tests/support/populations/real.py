"""Populations with real genotypes. A seed draws some of the samples, and evenly spaced markers."""

import zipfile
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd

import causeqtl as cq
from support.paths import data_folder
from support.populations.bred import founder_variants
from support.populations.population import Population
from support.studies import noise_for

MOST_SAMPLES, MOST_MARKERS = 160, 400
SAME_GENOME = 0.95  # a correlation. Real duplicates are left out, so that no row has that hazard
# These are calls with the markers last, their places, and the covariates.
Genotyped = tuple[np.ndarray, pd.DataFrame, pd.DataFrame | None]


@cache
def _tables(name: str) -> Genotyped:
    calls, markers = (
        pd.read_csv(data_folder() / name / f"{table}.csv.gz", index_col=0)
        for table in ("genotypes", "markers")
    )
    calls = calls[markers.index].to_numpy(float)
    return calls[_distinct(calls)], markers, None


def _distinct(calls: np.ndarray) -> np.ndarray:
    return ~np.triu(pd.DataFrame(calls.T).corr() > SAME_GENOME, 1).any(axis=0)


def _in_zip(name: str, table: str) -> pd.DataFrame:
    with zipfile.ZipFile(data_folder() / "formats" / "qtl2" / f"{name}.zip") as archive:
        file = archive.open(f"{name}_{table}.csv")
        return pd.read_csv(file, index_col=0, comment="#", dtype=str).rename(str)


@cache
def _f2(name: str, codes: tuple[str, ...], unit: str, columns: tuple[str, str]) -> Genotyped:
    places, letters = _in_zip(name, {"cM": "gmap", "bp": "pmap"}[unit]), _in_zip(name, "geno")
    places[unit] = places.pop("pos").astype(float) * {"cM": 1, "bp": 1e6}[unit]
    calls = np.select([letters[places.index] == code for code in codes], [0, 1, 2], np.nan)
    covariates = _in_zip(name, "covar").loc[letters.index, list(columns)]
    kept = (
        _distinct(calls) if len(places) > MOST_MARKERS else slice(None)
    )  # else some match by chance
    return calls[kept], places, covariates[kept].set_axis(["sex", "direction"], axis=1)


@cache
def _outbred_mice() -> Genotyped:
    folder, sex = data_folder() / "formats" / "qtl2", _in_zip("DOex", "covar")[["Sex"]]
    study = cq.Study(
        folder / "DOex_alleleprobs.rds", noise_for(sex.index), markers=folder / "DOex.zip"
    )
    counts = study.genotypes.to_numpy().reshape(len(study.samples), len(study.snps), -1)
    places = study.markers[["chromosome", "position"]]
    places = places.set_axis(["chr", study.markers["unit"].iloc[0]], axis=1)
    return counts.swapaxes(1, 2) / 2, places, sex.loc[study.samples].set_axis(["sex"], axis=1)


@cache
def _people() -> Genotyped:
    folder = data_folder() / "formats" / "plink"
    calls = pd.read_csv(folder / "chr22.raw", sep=r"\s+").iloc[:, 6:].to_numpy(float)
    places = pd.read_csv(folder / "chr22.bim", sep=r"\s+", usecols=[0, 3], names=["chr", "bp"])
    common = np.abs(np.nanmean(calls, axis=0) - 1) < 0.8
    return calls[:, common], places[common], None


def drawn(
    read: Callable[[], Genotyped],
    seed,
    *,
    related=False,
    samples=MOST_SAMPLES,
    markers=MOST_MARKERS,
) -> Population:
    """Takes at most so many samples and markers of a real population."""
    random, (calls, places, covariates) = np.random.default_rng(seed), read()
    places = places.set_axis(["chromosome", places.columns[1]], axis=1).astype({"chromosome": str})
    order = np.lexsort((places.iloc[:, 1], pd.factorize(places["chromosome"])[0]))
    step = -(-len(order) // markers)
    kept = order[random.integers(step) :: step]
    rows = np.sort(random.permutation(len(calls))[:samples])
    calls, places = calls[..., kept][rows], places.iloc[kept].reset_index(drop=True)
    if calls.ndim == 3:
        variants = founder_variants(random, 2 * calls)
    else:
        variants = _completed(random, calls, places["chromosome"].to_numpy())
    if covariates is not None:
        covariates = covariates.iloc[rows].fillna("unknown")
        covariates = covariates.loc[:, covariates.nunique() > 1]
    typed = np.ones(len(kept), bool)
    return Population(
        variants, places.rename("m{}".format), typed, calls, covariates, None, related
    )


def _completed(random: np.random.Generator, calls: np.ndarray, chromosomes: np.ndarray):
    """Copies a missing call from a neighbour, and an untyped chromosome from another sample."""
    calls = calls.copy()
    for name in pd.unique(chromosomes[np.isnan(calls).any(axis=0)]):
        own = pd.DataFrame(calls[:, chromosomes == name].T).ffill().bfill().to_numpy(copy=True).T
        untyped = np.isnan(own[:, 0])
        own[untyped] = random.choice(own[~untyped], untyped.sum())
        calls[:, chromosomes == name] = own
    return calls


_READERS: dict[str, Callable[[], Genotyped]] = {
    "B6xBTBR": partial(_f2, "b6btbr", ("BB", "BR", "RR"), "bp", ("Sex", "pgm")),
    "iron": partial(_f2, "iron", ("SS", "SB", "BB"), "cM", ("sex", "cross_direction")),
    "BxH": partial(_tables, "mouse_bxh_liver"),
    "BXD": partial(_tables, "mouse_bxd_eye"),
    "Bay x Sha": partial(_tables, "arabidopsis_bayxsha"),
    "yeast": partial(_tables, "yeast_smith2008"),
    "Diversity Outbred": _outbred_mice,
    "human chr22": _people,
}
REAL: dict[str, Callable[..., Population]] = {
    name: partial(drawn, read, related=read is _outbred_mice) for name, read in _READERS.items()
}
