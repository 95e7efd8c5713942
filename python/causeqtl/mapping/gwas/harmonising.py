"""A matched GWAS against the study's allele frequencies: its strands, and its ancestry."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.errors import InputError
from causeqtl.cohort.genome import Genome
from causeqtl.data.columns import rows_of
from causeqtl.data.loci import as_dosages, blocks
from causeqtl.mapping.gwas.matching import Matches

# As is customary, frequencies tell the strand of an A/T or C/G variant if both are this far from a
# half; and a variant whose two differ by the second amount is not the same variant.
CLEAR_OF_HALF, MOST_FREQUENCY_GAP = 0.1, 0.2
# Fst is under 0.01 within Europe, and 0.035 from there to South Asia (1000 Genomes 2015).
MOST_FST, FST_IF_UNKNOWN = 0.03, 0.002


@dataclass(frozen=True)
class Gwas:
    """This is a GWAS on a genome. Arrays have an entry for each locus, NaN where there is none."""

    z: Floats  # of the counted allele
    errors: Floats
    sizes: Floats
    frequencies: Floats  # in the GWAS, or else in the study
    fst: float | None  # between the two
    mismatch: float  # the variance of the difference between their correlations of two variants
    left_out: Counter[str]

    @property
    def known(self) -> Mask:
        return ~np.isnan(self.z)


def harmonise(matches: Matches, genome: Genome, source: str) -> Gwas:
    """Leaves out what cannot be turned to the counted allele, and refuses another ancestry."""
    used = np.isin(matches.table["snp"], genome.rows[~genome.between])
    table, left_out = rows_of(matches.table, used), matches.left_out.copy()
    left_out["rare or often missing in the study"] = int((~used).sum())
    loci, samples = genome.markers_at(table["snp"]), len(genome.cohort.rows)
    # Rounded, so that it does not matter which allele's frequency was given.
    ours, theirs = _frequencies(genome, loci), table["frequency"].astype(float).round(5)
    is_clear = np.minimum(np.abs(ours - 0.5), np.abs(theirs - 0.5)) > CLEAR_OF_HALF + 1e-6
    turned = table["ambiguous"] & ((ours > 0.5) != (theirs > 0.5))
    theirs, compared = np.where(turned, 1 - theirs, theirs), ~table["ambiguous"] & ~np.isnan(theirs)
    fst = _fst(ours[compared], theirs[compared], samples, source) if compared.any() else None
    failures = {
        "A/T or C/G of unknown strand": table["ambiguous"] & ~is_clear,
        "with a frequency unlike the study's": np.abs(ours - theirs)
        > MOST_FREQUENCY_GAP + 1 / np.sqrt(samples),
    }
    kept = np.ones(len(loci), bool)
    for reason, failed in failures.items():
        left_out[reason] = int((kept & failed).sum())
        kept &= ~failed
    if not kept.any():
        raise InputError(f"{source} shares no variant that can be used with the study.")
    own = (
        np.where(turned, -1, 1) * table["z"],
        table["error"],
        table["size"],
        np.where(np.isnan(theirs), ours, theirs),
    )
    columns = np.full((4, len(genome)), np.nan)
    columns[:, loci[kept]] = np.array(own)[:, kept]
    # A correlation of n samples has the variance 1/n. Drift changes it about as much as it does the
    # standardised dosages, whose means differ with the variance 4 Fst.
    mismatch = 1 / samples + 4 * (FST_IF_UNKNOWN if fst is None else fst)
    return Gwas(columns[0], columns[1], columns[2], columns[3], fst, mismatch, +left_out)


def _frequencies(genome: Genome, loci: Indices) -> Floats:
    parts = blocks(len(loci), len(genome.cohort.rows))
    means = [np.nanmean(as_dosages(genome.stored(loci[own])), axis=1, dtype=float) for own in parts]
    return np.concatenate([np.empty(0), *means]) / 2


def _fst(ours: Floats, theirs: Floats, samples: int, source: str) -> float:
    """Gives Hudson's Fst (Bhatia et al. 2013), without the hundredth that differ most."""

    def estimate(theirs: Floats) -> float:
        squares = (ours - theirs) ** 2
        kept = squares <= np.quantile(squares, 0.99, method="higher")
        between = (squares - ours * (1 - ours) / (2 * samples - 1))[kept].mean()
        return max(float(between / (ours * (1 - theirs) + theirs * (1 - ours))[kept].mean()), 0)

    if (fst := estimate(theirs)) <= MOST_FST:
        return fst
    if theirs.max() <= 0.5 or estimate(1 - theirs) < fst:
        whose = "minor" if theirs.max() <= 0.5 else "other"
        raise InputError(
            f"{source} has frequencies that fit its {whose} allele, not its effect allele. Check "
            "which allele is the effect's. If that is right, give cq.Table(…, "
            'roles={"frequency": ""}) (--read gwas.roles=frequency=).'
        )
    raise InputError(
        f"{source} is of an ancestry too far from the study's: their allele frequencies differ by "
        f"an Fst of {fst:.3f}, and the limit is {MOST_FST}. The study's LD cannot stand for its "
        "own; use a GWAS of like people."
    )
