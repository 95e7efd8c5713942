"""The samples that one analysis uses, and what it adjusts them for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.limits import FEWEST_SAMPLES
from causeqtl.cohort import events
from causeqtl.cohort.checks.sex import Sex, find_sex
from causeqtl.cohort.covariates import (
    required_covariates,
    shuffle_categories,
    with_covariates,
    with_stated_sex,
    within_lines,
    without_family_names,
    without_strain_names,
)
from causeqtl.cohort.events import Event
from causeqtl.cohort.panel import Panel
from causeqtl.cohort.screening import Screening
from causeqtl.cohort.selection import Selection
from causeqtl.data.covariates import Categories
from causeqtl.data.dropped import Dropped
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime
from causeqtl.formats.samples.matching import require_samples
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import Design
from causeqtl.stats.relatives.replicates import Replicates
from causeqtl.study import Study

NO_TRAIT = "missing the phenotype"
# The share of noise is rounded to 1 / NOISE_STEPS. It is known no better than that, and traits
# that round alike get the same weights, so they can share scans.
NOISE_STEPS = 20
# If more than this share of the lines have both cases and controls, a binary trait is analysed as
# a quantity: each line's share of cases.
MOST_DISCORDANT = 0.05


@dataclass(frozen=True)
class Cohort:
    """A cohort is the samples of one analysis, with its covariates and what its checks found.

    Replicates count as one sample, whose values are their means.
    """

    study: Study
    rows: Indices  # of the study's samples, ascending
    design: Design
    covariates: dict[str, pd.Series]  # those in the design, sex included
    categories: dict[str, pd.Series]  # groupings that shuffles may have to stay within
    panel: Panel
    confounded_snps: Indices  # the SNPs on X that would stand in for an unknown sex
    dropped: Dropped  # every filter adds what it removes
    events: list[Event]  # every check adds what it found and did
    runtime: Runtime
    genotypes: Indices  # each row's genotype, numbered; they repeat only if a covariate interacts
    phenotyped: Replicates  # the samples behind the trait's values
    profiled: Replicates  # the samples behind the layer's values
    own_covariates: pd.DataFrame  # those that differ within lines, for the phenotyped samples
    size_factors: Floats | None = None  # of the study's samples, if the layer has raw counts
    weights: Floats | None = None

    @property
    def samples(self) -> pd.Index:
        return self.study.samples[self.rows]

    @cached_property
    def adjustment(self) -> Adjustment:
        """Gives the adjustment for the covariates and the weights, without any kinship."""
        return Adjustment.weighted(self.design, self.weights)

    def expression(self, genes: Indices) -> Floats:
        """Reads these of the study's genes as (genes, samples): as given, or as scaled counts."""
        return self.profiled.means(self._profiles(genes), self.runtime.job())

    def noise_shares(self, genes: Indices) -> tuple[Floats, Floats]:
        """Gives the share of noise in each gene's single values, and in its lines' means."""
        return self.profiled.noise_shares(self._profiles(genes), self.runtime.job())

    def _profiles(self, genes: Indices) -> Floats:
        """Reads these genes as (genes, profiled samples), before replicates are averaged."""
        samples = self.profiled.samples
        values = self.study.layer.on(genes, samples)
        if self.size_factors is not None:
            values /= self.size_factors[samples]
        return values

    def averaged(self, trait: Trait) -> Trait:
        """Gives each of the cohort's samples the trait's mean over its replicates."""
        replicates = self.phenotyped
        if np.array_equal(replicates.samples, self.rows):
            return trait
        measured = trait.values[np.newaxis, replicates.samples]
        (means,) = replicates.means(measured, self.runtime.job())
        values = np.full(len(trait.values), np.nan)
        values[self.rows] = means
        stays_binary = np.isin(means[~np.isnan(means)], (0, 1)).mean() >= 1 - MOST_DISCORDANT
        return replace(trait, values=values, levels=trait.levels if stays_binary else ())

    def narrowed(self, is_measured: Mask) -> "Cohort":
        """Keeps the marked ones of the phenotyped samples, and their lines, without weights."""
        lines, phenotyped = self.phenotyped.among(is_measured)
        return replace(
            self,
            rows=self.rows[lines],
            design=self.design.on(lines),
            covariates={name: values.take(lines) for name, values in self.covariates.items()},
            categories={},  # which only a preparation needs
            genotypes=self.genotypes[lines],
            phenotyped=phenotyped,
            profiled=self.profiled.of_lines(lines),
            own_covariates=self.own_covariates.take(np.flatnonzero(is_measured)),
            weights=None,
        )

    def shared_with(self, other: "Cohort") -> "Cohort":
        """Keeps the samples that another cohort has too, with the covariates of both.

        Their weights are the square root of the product of the two cohorts' weights.
        """
        rows, in_self, in_other = np.intersect1d(self.rows, other.rows, return_indices=True)
        design = self.design.on(in_self).with_terms(other.design.on(in_other).covariates)
        weights = []
        if self.weights is not None:
            weights.append(self.weights[in_self])
        if other.weights is not None:
            weights.append(other.weights[in_other])
        return replace(
            other,
            rows=rows,
            design=design,
            profiled=other.profiled.of_lines(in_other),
            weights=np.sqrt(np.prod(weights, axis=0)) if weights else None,
        )

    def residuals(self, values: Floats) -> Floats:
        return self.design.residuals(values, self.runtime.job())

    def completed(self, values: Floats) -> Floats:
        return self.design.completed(values, self.runtime.job())

    def units(self) -> list[Indices]:
        """Lists what a bootstrap draws: whole families, or else single samples."""
        families = self.design.families
        groups = families if len(families) else np.arange(len(self.rows))
        return list(pd.Series(groups).groupby(groups).indices.values())


class _Model(NamedTuple):
    """A model is a cohort's design, with the covariates in it and the events that describe it."""

    design: Design
    covariates: dict[str, pd.Series]
    events: list[Event]


def gather_cohort(
    selection: Selection,
    screening: Screening,
    trait: Trait | None,
    profiled: bool,
    runtime: Runtime,
) -> Cohort:
    """Gathers the samples that have the trait, if there is one, and the layer if `profiled`."""
    study = selection.study
    lines = screening.lines
    dropped = study.start_dropped()
    measured = _measured_samples(selection, trait, profiled)
    usable = _usable_samples(selection, screening, measured, dropped)
    samples = np.flatnonzero(np.any(usable, axis=0))
    leaders = lines.leaders[samples]
    rows, first_of_line = np.unique(leaders, return_index=True)
    _require_lines(len(rows), len(samples), dropped)
    has_replicates = len(rows) < len(samples)

    covariates = screening.covariates.iloc[samples]
    covariates = covariates.loc[:, covariates.notna().any()]
    incomplete = [name for name in covariates if covariates[name].isna().any()]
    if has_replicates:
        covariates = with_stated_sex(selection, samples, covariates)
        covariates = without_strain_names(covariates, lines.genotypes[samples], dropped)
        differing = within_lines(covariates, leaders)
        line_covariates = covariates.groupby(leaders).first()
    else:
        differing = []
        line_covariates = covariates.iloc[first_of_line]
    line_covariates = line_covariates.set_axis(study.samples[rows])

    replicates = [
        _replicates(members, lines.leaders, covariates, samples, differing) for members in usable
    ]
    of_layer = replicates[0]
    of_trait = replicates[-1]  # the same as the layer's, if only one of the two is needed

    panel = lines.panel(selection, rows)
    families = None
    if lines.families is not None:
        families = _numbered_families(lines.families.iloc[rows])
        line_covariates = without_family_names(line_covariates, families)
    sex = Sex()
    if selection.settings.adjust_for_sex:
        sex = find_sex(study, samples[first_of_line], line_covariates, panel)
    model = _model(line_covariates, differing, covariates, families, sex, dropped)
    if incomplete and not has_replicates:
        model.events.append(events.CovariatesInPart(incomplete))

    cohort = Cohort(
        study=study,
        rows=rows,
        design=model.design,
        covariates=model.covariates,
        categories=shuffle_categories(model.covariates, selection.interactions),
        panel=panel,
        confounded_snps=sex.confounded,
        dropped=dropped,
        events=[*screening.events, *model.events],
        runtime=runtime,
        genotypes=lines.genotypes[rows],
        phenotyped=of_trait,
        profiled=of_layer,
        own_covariates=covariates[differing].iloc[samples.searchsorted(of_trait.samples)],
        size_factors=screening.size_factors.get(study.layer.name) if profiled else None,
    )
    if has_replicates:
        return _weighted(cohort, selection, screening, trait, len(samples))
    return cohort


def _measured_samples(selection: Selection, trait: Trait | None, profiled: bool) -> dict[str, Mask]:
    """Marks the samples with each measurement that is needed: the layer, and then the trait.

    Each mask stands under the reason for dropping a sample that lacks the measurement.
    """
    study = selection.study
    measured = {}
    if profiled or not trait:
        measured[f"not in {' or '.join(study.layer_names)}"] = study.with_layers()
    if trait:
        measured[NO_TRAIT] = selection.samples_for(trait)
    return measured


def _usable_samples(
    selection: Selection, screening: Screening, measured: Mapping[str, Mask], dropped: Dropped
) -> list[Mask]:
    """Marks the usable samples of each measurement, in the lines that have every measurement."""
    study = selection.study
    lines = screening.lines
    has_any = np.any(list(measured.values()), axis=0)
    failures = {
        reason: ~(lines.whole_lines(has_value) & has_any) for reason, has_value in measured.items()
    }
    failures |= selection.relatedness.lacking()
    failures |= _missing_covariates(selection, screening.covariates, measured)
    failures["with expression that does not match the genotypes"] = screening.mixed_up
    kept = dropped.filter("sample", study.samples, failures)

    # A line may just have lost its only sample with one of the measurements.
    incomplete_lines = {
        reason: ~lines.whole_lines(has_value & kept)[kept] for reason, has_value in measured.items()
    }
    kept[kept] = dropped.filter("sample", study.samples[kept], incomplete_lines)
    return [has_value & kept for has_value in measured.values()]


def _missing_covariates(
    selection: Selection, covariates: pd.DataFrame, measured: Mapping[str, Mask]
) -> dict[str, Mask]:
    """Marks the measured samples that lack a covariate they need, under a reason for each."""
    if list(measured) == [NO_TRAIT]:
        unprofiled = ~selection.study.with_layers()
    else:
        unprofiled = np.zeros(len(covariates), bool)
    failures: dict[str, Mask] = {}
    for has_value in measured.values():
        for name in required_covariates(covariates, has_value, unprofiled, selection.interactions):
            reason = f"missing the covariate {name}"
            lacking = has_value & covariates[name].isna().to_numpy()
            failures[reason] = failures.get(reason, False) | lacking
    return failures


def _require_lines(line_count: int, sample_count: int, dropped: Dropped) -> None:
    """Refuses too few lines, and says whether replicates or dropped samples are the cause."""
    if line_count >= FEWEST_SAMPLES:
        return
    if sample_count >= FEWEST_SAMPLES:
        cause = "have distinct genotypes (drop_duplicates=False keeps those that are only found)"
    else:
        cause = f"remain (dropped: {dropped.describe('sample')})"
    require_samples(line_count, cause)


def _numbered_families(labels: pd.Series) -> Indices:
    """Numbers the families from 0, and refuses them if their means would leave too few samples."""
    families: Indices = pd.factorize(labels)[0]
    spare = len(families) - int(families.max()) - 1
    require_samples(spare, "remain beyond one a family (for distant relatives use kinship)")
    return families


def _model(
    line_covariates: pd.DataFrame,
    differing: list[str],
    sample_covariates: pd.DataFrame,
    families: Indices | None,
    sex: Sex,
    dropped: Dropped,
) -> _Model:
    """Builds the lines' design from their families, their covariates and their sex.

    The covariates `differing` within lines stay out, as they are removed before averaging.
    """
    line_count = len(line_covariates)
    line_ids = line_covariates.index
    happened: list[Event] = []
    if families is not None:
        happened.append(events.FamilyMeansRemoved(int(families.max() + 1)))
    design = Design.of_means(line_count, families)
    constant_in_lines = line_covariates.drop(columns=differing, errors="ignore")
    design, given = with_covariates(design, constant_in_lines, dropped)

    # The user did not ask for these columns, so one that adds nothing is not listed as dropped.
    sex_columns = {name: column.set_axis(line_ids) for name, column in sex.columns.items()}
    design, added = with_covariates(design, pd.DataFrame(sex_columns, line_ids), Dropped())
    if given or added or differing:
        levels = {name: Categories.of(sample_covariates[name]) for name in [*given, *differing]}
        happened.append(events.CovariatesUsed(levels, list(added), sex.from_genotypes))
    needed = FEWEST_SAMPLES + design.terms
    require_samples(line_count, f"must carry {design.terms} covariate terms", needed)
    return _Model(design, given | added, happened)


def _replicates(
    members: Mask, leaders: Indices, covariates: pd.DataFrame, listed: Indices, differing: list[str]
) -> Replicates:
    """Orders the members by line, with a design if the covariates `differing` vary among them.

    `covariates` has a row for each of the study's samples that is `listed`.
    """
    samples = np.flatnonzero(members)
    samples = samples[np.argsort(leaders[samples], kind="stable")]
    member_covariates = covariates.iloc[listed.searchsorted(samples)]
    design = None
    if (member_covariates[differing].nunique() > 1).any():
        known = member_covariates.loc[:, member_covariates.notna().any()]
        design, _ = with_covariates(Design.of_means(len(samples)), known, Dropped())
    return Replicates(samples, pd.factorize(leaders[samples])[0], design)


def line_weights(
    cohort: Cohort, selection: Selection, trait: Trait | None
) -> tuple[Floats, bool] | tuple[None, None]:
    """Gives the weights of the lines' means, and whether they are the numbers of replicates.

    They suit the trait or, without one, the median gene. Equal weights are given as None.
    """
    replicates = cohort.phenotyped
    if not selection.settings.takes_weights or np.ptp(replicates.counts) == 0:
        return None, None
    if trait:
        measured = trait.values[np.newaxis, replicates.samples]
        noise_shares, _ = replicates.noise_shares(measured, cohort.runtime.job())
    else:
        noise_shares, _ = cohort.noise_shares(np.arange(len(cohort.study.gene_ids)))
    rounded_share = round(float(np.median(noise_shares)) * NOISE_STEPS) / NOISE_STEPS
    return replicates.weights(rounded_share)


def _weighted(
    cohort: Cohort,
    selection: Selection,
    screening: Screening,
    trait: Trait | None,
    sample_count: int,
) -> Cohort:
    """Gives the lines their weights, and records that so many samples were averaged."""
    weights, by_counts = line_weights(cohort, selection, trait)
    if weights is not None:
        # The spread of a mean depends on its count, so only similar counts are exchangeable.
        count_classes = np.ceil(np.log2(cohort.phenotyped.counts))
        cohort.categories["numbers of replicates"] = pd.Series(count_classes, cohort.samples)
    in_cohort = np.isin(screening.lines.leaders, cohort.rows)
    duplicate_ids = [
        list(cohort.study.samples[duplicates])
        for duplicates in screening.lines.duplicates
        if in_cohort[duplicates].any()
    ]
    genotype_count = len(np.unique(cohort.genotypes))
    cohort.events.append(
        events.ReplicatesAveraged(
            sample_count, genotype_count, duplicate_ids, by_counts, selection.interactions
        )
    )
    return replace(cohort, weights=weights)
