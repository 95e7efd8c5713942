"""Take the distant targets of yeast's known hotspots as traits, and count the drivers found."""

import numpy as np
import pandas as pd

import causeqtl as cq

TARGETS, LOWEST_LOD = 12, 5


MEASURED = {"AMN1": "YBR158W", "HAP1": "YLR256W", "GPA1": "YHR005C"}


UNMEASURED = {
    "LEU2": ("3", 92_000),
    "URA3": ("5", 116_500),
    "PHO84": ("13", 25_000),
    "IRA2": ("15", 175_000),
}


def targets_of(study: cq.Study, chromosome: str, place: float) -> tuple[str, pd.Index]:
    """The nearest marker, and the genes on other chromosomes that it affects most."""
    markers = study.markers[study.markers["chromosome"] == chromosome]
    marker = (markers["position"] - place).abs().idxmin()
    distant = study.expression.loc[:, study.genes["chromosome"] != chromosome].rank()
    lods = -len(distant) / 2 * np.log10(1 - distant.corrwith(study.genotypes[marker]) ** 2)
    return marker, lods[lods > LOWEST_LOD].nlargest(TARGETS).index


def judge(
    study: cq.Study, name: str, place: tuple[str, float], driver: str | None
) -> dict[str, object]:
    marker, targets = targets_of(study, *place)
    results = cq.mediate(study, list(targets), at=marker, progress=False).values()
    best = pd.DataFrame([result.mediators.iloc[0] for result in results])
    called = best["probability"] > 0.8
    return {
        "hotspot": name,
        "targets": len(targets),
        "driver first": (best["gene"] == driver).sum(),
        "driver called": (called & (best["gene"] == driver)).sum(),
        "others called": (called & (best["gene"] != driver)).sum(),
        "highest other": best.loc[best["gene"] != driver, "probability"].max(),
    }
