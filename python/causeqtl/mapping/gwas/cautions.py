"""Why a GWAS's loci may mislead: strong variants that the study lacks, and the MHC.

The `tops` and the `chromosome_codes` that these functions take are those of `Matches`.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causeqtl.cohort.genome import Genome
from causeqtl.mapping.gwas.harmonising import Gwas
from causeqtl.mapping.gwas.matching import SIGNIFICANT
from causeqtl.mapping.gwas.regions import CORE, REGION, GwasLocus

# The human MHC with its extension, in base pairs, on GRCh37 and GRCh38 alike.
MHC_CHROMOSOME = "6"
MHC_START = 25e6
MHC_END = 34e6
# An ID of at most this length, such as "." or "#NA", is taken for a missing one.
_LONGEST_PLACEHOLDER = 3


def unseen_leads(
    tops: pd.DataFrame, chromosome_codes: np.ndarray, gwas: Gwas, genome: Genome
) -> list[str]:
    """Names the lead of each significant region of the GWAS in which the study shows nothing."""
    significant = np.flatnonzero(np.abs(gwas.z) > SIGNIFICANT)
    significant_codes = chromosome_codes[genome.rows[significant]]
    unseen_rows = []
    for _, chromosome_tops in tops.groupby("chromosome"):
        code = chromosome_tops["on_map"].iloc[0]
        covered_positions = genome.map.positions[significant[significant_codes == code]]
        # The strongest come first, and each one that is named stands for its region.
        for row, position in chromosome_tops["position"].items():
            if not (np.abs(covered_positions - position) <= REGION).any():
                unseen_rows.append(row)
                covered_positions = np.append(covered_positions, position)
    return _names(tops.loc[unseen_rows])


def with_cautions(
    table: pd.DataFrame,
    loci: Sequence[GwasLocus],
    tops: pd.DataFrame,
    chromosome_codes: np.ndarray,
    gwas: Gwas,
    genome: Genome,
) -> pd.DataFrame:
    """Adds `signals`, `missing_lead` and `mhc` to a table that has a row for each of the loci.

    They count a locus's signals, name a stronger variant that it lacks, and mark the MHC.
    """
    unused_tops = tops[~tops["snp"].isin(genome.rows[gwas.known])]
    missing_leads = [
        _missing_lead(locus, unused_tops, chromosome_codes, gwas, genome) for locus in loci
    ]
    return table.assign(
        signals=np.array([len(locus.trait.focal) for locus in loci], int),
        missing_lead=np.array(missing_leads, object),
        mhc=_in_mhc(table, genome),
    )


def _missing_lead(
    locus: GwasLocus,
    unused_tops: pd.DataFrame,
    chromosome_codes: np.ndarray,
    gwas: Gwas,
    genome: Genome,
) -> str:
    """Names the strongest unused variant near a locus, if it beats all that were used there.

    Only the first locus of a region gets a name, and the others "".
    """
    if not locus.is_first:
        return ""
    positions = genome.map.positions
    lead_position = positions[locus.lead]
    used_nearby = locus.variants[np.abs(positions[locus.variants] - lead_position) <= CORE]
    is_on_chromosome = unused_tops["on_map"] == chromosome_codes[genome.rows[locus.lead]]
    is_near = (unused_tops["position"] - lead_position).abs() <= CORE
    is_stronger = unused_tops["z"] > np.nanmax(np.abs(gwas.z[used_nearby]))
    stronger = unused_tops[is_on_chromosome & is_near & is_stronger]
    return _names(stronger.head(1))[0] if len(stronger) else ""


def _in_mhc(table: pd.DataFrame, genome: Genome) -> pd.Series:
    """Marks the rows that lie in the human MHC. The chromosomes of a mouse get no mark."""
    chromosomes = set(genome.map.chromosomes.categories)
    is_mouse = {"19", "X"} <= chromosomes and "20" not in chromosomes
    if is_mouse:
        return pd.Series(False, table.index)
    return (table["chromosome"] == MHC_CHROMOSOME) & table["position"].between(MHC_START, MHC_END)


def _names(variants: pd.DataFrame) -> list[str]:
    """Gives each variant's ID or, if it has none, its chromosome and position."""
    positions = variants["position"].map("{:.0f}".format).astype(str)
    places = variants["chromosome"].astype(str) + ":" + positions
    has_id = variants["id"].str.len() > _LONGEST_PLACEHOLDER
    return list(variants["id"].where(has_id, places))
