"""The loci that a user names with `at=`: by a SNP's ID, or by a place."""

import re

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices
from causeqtl.base.errors import InputError, examples
from causeqtl.cohort.genome import Genome
from causeqtl.formats.annotation.chromosomes import chromosome_names

_PLACE = re.compile(r"(.+):([\d,]+(?:\.\d*)?(?:e\+?\d+)?) ?(bp|kb|mb|cm)?", re.IGNORECASE)


def named_loci(genome: Genome, name: str, reach: float) -> Indices:
    """Lists the loci that could lead at a named SNP or place."""
    if len(own := np.flatnonzero((genome.ids == name) & ~genome.between)):
        return own
    dropped = genome.cohort.dropped.table().query("kind == 'snp' and id == @name")
    if len(dropped):
        raise InputError(f"at names {name!r}, which was dropped: {dropped['reason'].iloc[0]}.")
    if not (parts := _PLACE.fullmatch(name.strip())):
        raise InputError(
            f"at names {name!r}, which is no SNP of the study, nor a place such as 1:15200000."
        )
    written, number, unit = parts.groups("")
    loci = genome.map.by_chromosome().get(chromosome_names(pd.Series([written])).iloc[0])
    if loci is None:
        known = examples(genome.map.chromosomes.categories, 30) or "no positions: give `markers`"
        raise InputError(
            f"at names {name!r}, but no SNP lies on {written!r}. The study has {known}."
        )
    places = genome.map.positions[loci]
    place = float(number.replace(",", "")) * {"kb": 1e3, "mb": 1e6}.get(unit.lower(), 1)
    gaps, margin = np.abs(places - place), max(reach, np.diff(places).max(initial=0))
    if (unit and (unit.lower() == "cm") != (genome.map.unit == "cM")) or gaps.min() > margin:
        raise InputError(
            f"at names {name!r}, but that chromosome's SNPs run from {places.min():,.0f} to "
            f"{places.max():,.0f} {genome.map.unit}."
        )
    return loci[gaps <= max(gaps.min(), reach / 2)]
