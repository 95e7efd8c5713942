"""The loci that a user names with `at=`: by a SNP's ID, or by a place."""

import re

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Indices
from causeqtl.base.errors import InputError, examples
from causeqtl.cohort.genome import Genome
from causeqtl.formats.annotation.chromosomes import chromosome_names

_PLACE = re.compile(r"(.+):([\d,]+(?:\.\d*)?(?:e\+?\d+)?) ?(bp|kb|mb|cm)?", re.IGNORECASE)
_BASE_PAIRS = {"kb": 1e3, "mb": 1e6}


def named_loci(genome: Genome, name: str, reach: float) -> Indices:
    """Lists the loci that could lead at a named SNP, or within half the `reach` of a place."""
    markers = np.flatnonzero((genome.ids == name) & ~genome.between)
    if len(markers):
        return markers
    dropped = genome.cohort.dropped.table().query("kind == 'snp' and id == @name")
    if len(dropped):
        raise InputError(f"at names {name!r}, which was dropped: {dropped['reason'].iloc[0]}.")
    return _loci_at_place(genome, name, reach)


def _loci_at_place(genome: Genome, name: str, reach: float) -> Indices:
    match = _PLACE.fullmatch(name.strip())
    if not match:
        raise InputError(
            f"at names {name!r}, which is no SNP of the study, nor a place such as 1:15200000."
        )
    chromosome, number, unit = match.groups("")
    loci = genome.map.by_chromosome().get(chromosome_names(pd.Series([chromosome])).iloc[0])
    if loci is None:
        known = examples(genome.map.chromosomes.categories, 30) or "no positions: give `markers`"
        raise InputError(
            f"at names {name!r}, but no SNP lies on {chromosome!r}. The study has {known}."
        )
    positions = genome.map.positions[loci]
    place = float(number.replace(",", "")) * _BASE_PAIRS.get(unit.lower(), 1)
    distances = np.abs(positions - place)
    widest_gap = np.diff(positions).max(initial=0)
    has_other_unit = bool(unit) and (unit.lower() == "cm") != (genome.map.unit == "cM")
    if has_other_unit or distances.min() > max(reach, widest_gap):
        raise InputError(
            f"at names {name!r}, but that chromosome's SNPs run from {positions.min():,.0f} to "
            f"{positions.max():,.0f} {genome.map.unit}."
        )
    return loci[distances <= max(distances.min(), reach / 2)]
