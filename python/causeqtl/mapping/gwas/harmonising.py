"""A matched GWAS against the study's allele frequencies: its strands, and its ancestry."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from causeqtl.base.arrays import Columns, Floats, Indices, Mask
from causeqtl.base.errors import InputError, counted
from causeqtl.cohort.genome import Genome
from causeqtl.data.columns import rows_of
from causeqtl.data.loci import GWAS_FREQUENCY, as_dosages, blocks
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.columns import call_with
from causeqtl.formats.summaries.strength import CONTRADICTING_FACTOR
from causeqtl.mapping.gwas.matching import Matches

# As is customary, the two frequencies tell the strand of an A/T or C/G variant if both are this far
# from a half.
CLEAR_OF_HALF = 0.1
# As is customary, a variant whose two frequencies differ by more is taken for another variant.
MOST_FREQUENCY_GAP = 0.2
# Fst is under 0.01 within Europe, and 0.035 from there to South Asia (1000 Genomes 2015).
MOST_FST = 0.03
# The Fst that is assumed if the GWAS gives no frequencies.
FST_IF_UNKNOWN = 0.002
# An effect over a z-score of this size or more gives an error that rounding has hardly moved.
_LEAST_TELLING_Z = 1

_UNKNOWN_STRAND = "A/T or C/G of unknown strand"


@dataclass(frozen=True)
class Gwas:
    """A GWAS on the study's genome. Arrays have an entry for each locus, NaN if it has none."""

    z: Floats  # of the counted allele
    effects: Floats  # of the counted allele, as the file has them
    errors: Floats  # the standard errors of the effects
    sizes: Floats  # the numbers of samples
    frequencies: Floats  # in the GWAS, or else in the study
    rows: Indices  # of the file, as `Matches` counts them, or -1
    ids: pa.ChunkedArray  # of those rows
    fst: float | None  # between the GWAS and the study
    mismatch: float  # the variance of the difference between their correlations of two variants
    left_out: Counter[str]  # the numbers of rows, by reason
    remarks: list[str]  # sentences on what else the user should know

    @property
    def known(self) -> Mask:
        """Marks the loci that have a z-score."""
        return ~np.isnan(self.z)

    def as_published(self, loci: Indices) -> Columns:
        """Gives the IDs and p-values by which the GWAS's own file has these loci."""
        from scipy.special import log_ndtr

        log_p = np.log(2) + log_ndtr(-np.abs(self.z[loci]))
        return {
            "gwas_id": np.array(self.ids.take(self.rows[loci]).to_pylist(), object),
            "gwas_p": np.exp(log_p),
            "gwas_log10_p": -log_p / np.log(10),
        }


def harmonise(matches: Matches, genome: Genome, source: Source) -> Gwas:
    """Leaves out what cannot be turned to the counted allele, and refuses another ancestry."""
    is_analysed = np.isin(matches.table["snp"], genome.rows[~genome.between])
    table = rows_of(matches.table, is_analysed)
    left_out = matches.left_out.copy()
    left_out["rare or often missing in the study"] = int((~is_analysed).sum())
    loci = genome.markers_at(table["snp"])
    # Without genotypes the frequencies are a GWAS's, whose sampling error is negligible.
    samples = len(genome.cohort.rows) or np.inf

    study_frequencies = _frequencies(genome, loci)
    # Rounded, so that it does not matter which allele's frequency was given.
    given_frequencies = table["frequency"].astype(float).round(5)
    is_ambiguous = table["ambiguous"]
    is_turned = is_ambiguous & ((study_frequencies > 0.5) != (given_frequencies > 0.5))
    gwas_frequencies = np.where(is_turned, 1 - given_frequencies, given_frequencies)

    fst = None
    comparable = ~is_ambiguous & ~np.isnan(gwas_frequencies + study_frequencies)
    if comparable.any():
        fst = _checked_fst(
            study_frequencies[comparable], gwas_frequencies[comparable], samples, source
        )

    from_half = np.minimum(np.abs(study_frequencies - 0.5), np.abs(given_frequencies - 0.5))
    is_strand_clear = from_half > CLEAR_OF_HALF + 1e-6
    allowed_gap = MOST_FREQUENCY_GAP + 1 / np.sqrt(samples)
    is_far_apart = np.abs(study_frequencies - gwas_frequencies) > allowed_gap
    frequencies = np.where(np.isnan(gwas_frequencies), study_frequencies, gwas_frequencies)
    factors = _factors_beyond_bounds(table, frequencies)
    failures = {
        _UNKNOWN_STRAND: is_ambiguous & ~is_strand_clear,
        "with a frequency unlike the study's": is_far_apart,
        "with a p-value of 0 or at a floor, which their effects do not bear out": np.isnan(factors),
    }
    kept = np.ones(len(loci), bool)
    for reason, failed in failures.items():
        left_out[reason] = int((kept & failed).sum())
        kept &= ~failed
    if not kept.any():
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in (+left_out).items())
        raise InputError(
            f"{source.name} shares no variant that can be used with the study: {reasons}."
        )

    def by_locus(values: Floats) -> Floats:
        column = np.full(len(genome), np.nan)
        column[loci[kept]] = values[kept]
        return column

    rows = np.full(len(genome), -1)
    rows[loci[kept]] = table["row"][kept]
    return Gwas(
        z=by_locus(np.where(is_turned, -table["z"], table["z"]) * factors),
        effects=by_locus(np.where(is_turned, -table["effect"], table["effect"])),
        errors=by_locus(table["error"] / factors),
        sizes=by_locus(table["size"]),
        frequencies=by_locus(frequencies),
        rows=rows,
        ids=matches.ids,
        fst=fst,
        mismatch=_mismatch(samples, FST_IF_UNKNOWN if fst is None else fst),
        left_out=+left_out,  # without the reasons that no row had
        remarks=_remarks(int((kept & table["is_bound"]).sum()), left_out[_UNKNOWN_STRAND]),
    )


def _factors_beyond_bounds(table: Columns, frequencies: Floats) -> Floats:
    """Gives the factor by which each z-score exceeds its bound: 1 where it is no mere bound.

    A variant whose p-value was cut off, and that has no standard error, is given that of other
    variants of its frequency and sample size. The factor is NaN if its effect is then too small.
    """
    is_bound = table["is_bound"]
    factors = np.where(is_bound, np.nan, 1.0)
    sizes = np.where(table["size"] > 0, table["size"], np.nan)
    if not np.isnan(sizes).all():
        sizes = np.nan_to_num(sizes, nan=float(np.nanmedian(sizes)))
    information = np.nan_to_num(sizes, nan=1) * frequencies * (1 - frequencies)
    has_error = (table["error"] > 0) & (information > 0)
    is_telling = has_error & ~is_bound & (np.abs(table["z"]) > _LEAST_TELLING_Z)
    estimated = has_error & is_bound
    if not estimated.any() or not is_telling.any():
        return factors
    # The slope is -1/2 for effects per allele, and 0 for effects per SD of genotype.
    log_information = np.log(information[is_telling])
    centre = log_information.mean()
    design = np.column_stack([np.ones(len(log_information)), log_information - centre])
    (level, slope), *_ = np.linalg.lstsq(design, np.log(table["error"][is_telling]), rcond=1e-6)
    errors = np.exp(level + slope * (np.log(information[estimated]) - centre))
    ratios = table["error"][estimated] / errors
    factors[estimated] = np.where(ratios * CONTRADICTING_FACTOR > 1, np.maximum(ratios, 1), np.nan)
    return factors


def _remarks(estimated: int, of_unknown_strand: int) -> list[str]:
    remarks = []
    if estimated:
        remarks.append(
            f"For {counted(estimated, 'variant')} with a p-value of 0 or at a floor, and no "
            "standard error, the strength was estimated from the effect and the allele frequency."
        )
    if of_unknown_strand:
        remarks.append(
            "If the GWAS and the genotypes are both on the forward strand, "
            'cq.Table(…, strand="forward") (--read gwas.strand=forward) keeps A/T and C/G variants.'
        )
    return remarks


def _mismatch(samples: float, fst: float) -> float:
    """Gives the variance of the difference between a correlation in the study and in the GWAS.

    A correlation of n samples has the variance 1/n. Drift changes it about as much as it does the
    standardised dosages, whose means differ with the variance 4 Fst.
    """
    return 1 / samples + 4 * fst


def local_mismatch(statistics: Gwas, genome: Genome, loci: Indices, their_samples: float) -> float:
    """Gives that variance at some loci alone, for statistics of so many samples."""
    samples = len(genome.cohort.rows)
    loci = loci[statistics.known[loci]]
    if not samples or not len(loci):
        return 0  # there is no correlation to be wrong
    fst = FST_IF_UNKNOWN
    if statistics.fst is not None:
        fst = _hudson_fst(_frequencies(genome, loci), statistics.frequencies[loci], samples)
    # The Fst holds their sampling error, but a few linked variants may show too little of it.
    return max(_mismatch(samples, fst), 1 / samples + 1 / their_samples)


def _frequencies(genome: Genome, loci: Indices) -> Floats:
    """Gives the frequency of each locus's counted allele in the study."""
    study = genome.cohort.study
    if not study.has_genotypes:
        return np.asarray(study.markers[GWAS_FREQUENCY].to_numpy(float)[genome.rows[loci]])
    frequencies = np.empty(len(loci))
    for block in blocks(len(loci), len(genome.cohort.rows)):
        dosages = as_dosages(genome.stored(loci[block]))
        frequencies[block] = np.nanmean(dosages, axis=1, dtype=float) / 2
    return frequencies


def _checked_fst(in_study: Floats, in_gwas: Floats, samples: float, source: Source) -> float:
    """Gives the Fst between two sets of allele frequencies, or says why it is too high."""
    fst = _hudson_fst(in_study, in_gwas, samples)
    if fst <= MOST_FST:
        return fst
    are_all_minor = in_gwas.max() <= 0.5
    if are_all_minor or _hudson_fst(in_study, 1 - in_gwas, samples) < fst:
        allele = "minor" if are_all_minor else "other"
        raise InputError(
            f"{source.name} has frequencies that fit its {allele} allele, not its effect allele. "
            "Check which allele is the effect's. If that is right, give it as"
            f"{call_with(source, {'frequency': ''})}"
        )
    whose = "the study's" if np.isfinite(samples) else "the GWAS's"
    raise InputError(
        f"{source.name} is of an ancestry too far from {whose}: their allele frequencies differ by "
        f"an Fst of {fst:.3f}, and the limit is {MOST_FST}. Their LD differs too; use the "
        "statistics of like people."
    )


def _hudson_fst(in_study: Floats, in_gwas: Floats, samples: float) -> float:
    """Gives Hudson's Fst (Bhatia et al. 2013), without the 1% of variants that differ most."""
    squared_gaps = (in_study - in_gwas) ** 2
    kept = squared_gaps <= np.quantile(squared_gaps, 0.99, method="higher")
    sampling_variances = in_study * (1 - in_study) / (2 * samples - 1)
    numerator = (squared_gaps - sampling_variances)[kept].mean()
    denominator = (in_study * (1 - in_gwas) + in_gwas * (1 - in_study))[kept].mean()
    return max(float(numerator / denominator), 0)
