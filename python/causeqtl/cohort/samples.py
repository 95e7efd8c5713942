"""The samples that one analysis uses, and what it adjusts them for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Floats, Indices, Mask
from causeqtl.base.limits import FEWEST_SAMPLES
from causeqtl.cohort import events
from causeqtl.cohort.checks.sex import Sex, find_sex
from causeqtl.cohort.covariates import required, with_covariates, within_lines
from causeqtl.cohort.events import Event
from causeqtl.cohort.panel import Panel
from causeqtl.cohort.screening import Screening
from causeqtl.cohort.selection import Selection
from causeqtl.data.covariates import SEX_COLUMN, categories_of
from causeqtl.data.dropped import Dropped
from causeqtl.data.traits import Trait
from causeqtl.execution.runtime import Runtime
from causeqtl.formats.samples.matching import require_samples
from causeqtl.stats.adjustment import Adjustment
from causeqtl.stats.design import Design
from causeqtl.stats.relatives.replicates import Replicates
from causeqtl.study import Study

NO_TRAIT = "missing the phenotype"
NOISE_STEPS = 20  # a share of noise is known no better, and traits that agree can share scans
MOST_DISCORDANT = 0.05  # of the lines; with more, a binary trait becomes their share of cases


@dataclass(frozen=True)
class Cohort:
    """A cohort is the samples of one analysis, with its covariates and what its checks found.

    Replicates count as one sample, whose values are their means.
    """

    study: Study
    rows: Indices  # of the study's samples, ascending
    design: Design
    covariates: dict[str, pd.Series]  # those in the design, sex included
    categories: dict[str, pd.Series]  # that shuffles may have to stay within
    panel: Panel
    confounded_snps: Indices  # with a sex that is not known
    dropped: Dropped  # every filter adds what it removes
    events: list[Event]  # and every check what it found and did
    runtime: Runtime
    genotypes: Indices  # numbered; they repeat only where a covariate interacts
    phenotyped: Replicates  # the samples behind the trait's values
    profiled: Replicates  # and those behind the layer's
    own_covariates: pd.DataFrame  # of the phenotyped samples, that differ within lines
    size_factors: Floats | None = None  # of the study's samples, if the layer has raw counts
    weights: Floats | None = None

    @property
    def samples(self) -> pd.Index:
        return self.study.samples[self.rows]

    @cached_property
    def adjustment(self) -> Adjustment:
        """Gives the adjustment for the covariates and the weights alone."""
        return Adjustment.weighted(self.design, self.weights)

    def expression(self, genes: Indices) -> Floats:
        """Reads these of the study's genes as (genes, samples): as given, or as scaled counts."""
        return self.profiled.means(self._profiles(genes), self.runtime.job())

    def noise_shares(self, genes: Indices) -> tuple[Floats, Floats]:
        """Gives the share of noise in each gene's single values, and in its means."""
        return self.profiled.noise_shares(self._profiles(genes), self.runtime.job())

    def _profiles(self, genes: Indices) -> Floats:
        values = self.study.layer.on(genes, samples := self.profiled.samples)
        if self.size_factors is not None:
            values /= self.size_factors[samples]
        return values

    def averaged(self, trait: Trait) -> Trait:
        """Gives each of the cohort's samples the trait's mean over its replicates."""
        if np.array_equal((own := self.phenotyped).samples, self.rows):
            return trait
        values = np.full(len(trait.values), np.nan)
        (values[self.rows],) = own.means(trait.values[np.newaxis, own.samples], self.runtime.job())
        agree = np.isin(values[self.rows], (0, 1)).mean() >= 1 - MOST_DISCORDANT
        return replace(trait, values=values, levels=trait.levels if agree else ())

    def shared_with(self, other: "Cohort") -> "Cohort":
        """Keeps the samples that another cohort has too, and adjusts them as both do."""
        rows, own, others = np.intersect1d(self.rows, other.rows, return_indices=True)
        design = self.design.on(own).with_terms(other.design.on(others).covariates)
        weights = [
            c.weights[at] for c, at in ((self, own), (other, others)) if c.weights is not None
        ]
        return replace(
            other,
            rows=rows,
            design=design,
            profiled=other.profiled.of_lines(others),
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


def gather_cohort(
    selection: Selection,
    screening: Screening,
    trait: Trait | None,
    profiled: bool,
    runtime: Runtime,
) -> Cohort:
    """Keeps the samples that have any trait, and the layer if `profiled`, with their design."""
    study, lines, dropped = selection.study, screening.lines, selection.study.start_dropped()
    present = {}
    if profiled or not trait:
        present[f"not in {' or '.join(study.layer_names)}"] = study.with_layers()
    present |= {NO_TRAIT: ~np.isnan(trait.values)} if trait else {}
    members = _members(selection, screening, present, dropped)
    samples = np.flatnonzero(np.any(members, axis=0))
    rows, firsts = np.unique(lines.leaders[samples], return_index=True)
    if len(rows) < FEWEST_SAMPLES:
        distinct = "have distinct genotypes (drop_duplicates=False keeps those that are only found)"
        lost = f"remain (dropped: {dropped.describe('sample')})"
        require_samples(len(rows), distinct if len(samples) >= FEWEST_SAMPLES else lost)

    covariates, within = screening.covariates.iloc[samples], list[str]()
    covariates = covariates.loc[:, covariates.notna().any()]
    partial = [name for name in covariates if covariates[name].isna().any()]
    if replicated := len(rows) < len(samples):
        covariates = _without_names(
            _with_sex(selection, samples, covariates), lines.genotypes[samples], dropped
        )
        within = within_lines(covariates, lines.leaders[samples])
    sides = [_replicates(own, lines.leaders, covariates, samples, within) for own in members]
    own_covariates = covariates[within].iloc[samples.searchsorted(sides[-1].samples)]
    by_line = (
        covariates.groupby(lines.leaders[samples]).first()
        if replicated
        else covariates.iloc[firsts]
    )
    by_line, happened = by_line.set_axis(study.samples[rows]), list(screening.events)

    families, panel = None, lines.panel(selection, rows)
    if lines.families is not None:
        families = pd.factorize(lines.families.iloc[rows])[0]
        spare = len(rows) - families.max() - 1
        require_samples(spare, "remain beyond one a family (for distant relatives use kinship)")
        # The column that names the families is used, so it is not listed as dropped.
        own = [name for name in by_line if (pd.factorize(by_line[name])[0] == families).all()]
        by_line = by_line.drop(columns=own)
        happened.append(events.FamilyMeansRemoved(int(families.max() + 1)))
    design = Design.of_means(len(rows), families)
    design, used = with_covariates(design, by_line.drop(columns=within, errors="ignore"), dropped)

    sex = (
        find_sex(study, samples[firsts], by_line, panel)
        if selection.settings.adjust_for_sex
        else Sex()
    )
    stated = {name: column.set_axis(by_line.index) for name, column in sex.columns.items()}
    design, added = with_covariates(design, pd.DataFrame(stated, by_line.index), Dropped())
    if used or added or within:
        levels = {name: categories_of(covariates[name]) for name in [*used, *within]}
        happened.append(events.CovariatesUsed(levels, list(added), sex.from_genotypes))
    if partial and not replicated:
        happened.append(events.CovariatesInPart(partial))
    require_samples(
        len(rows), f"must carry {design.terms} covariate terms", FEWEST_SAMPLES + design.terms
    )
    categories = {
        name: pd.qcut(column.rank(), 4, False, duplicates="drop")
        if column.dtype == float
        else column.fillna("")
        for name, column in (used | added).items()
        if column.dtype != float or name in selection.interactions
    }
    cohort = Cohort(
        study,
        rows,
        design,
        used | added,
        categories,
        panel,
        sex.confounded,
        dropped,
        happened,
        runtime,
        lines.genotypes[rows],
        sides[-1],
        sides[0],
        own_covariates,
        screening.size_factors.get(study.layer.name) if profiled else None,
    )
    return _weighted(cohort, selection, screening, trait, len(samples)) if replicated else cohort


def _members(
    selection: Selection, screening: Screening, present: Mapping[str, Mask], dropped: Dropped
) -> list[Mask]:
    """Marks the usable samples of each kind that is `present`, in the lines that have all kinds."""
    study, lines, covariates = selection.study, screening.lines, screening.covariates
    anywhere = np.any(list(present.values()), axis=0)
    failures = {reason: ~(lines.whole(own) & anywhere) for reason, own in present.items()}
    failures |= selection.relatedness.lacking()
    for reason, own in present.items():
        unprofiled = ~study.with_layers() & (reason == NO_TRAIT) & (len(present) == 1)
        for name in required(covariates, own, unprofiled, selection.interactions):
            lacking, key = own & covariates[name].isna().to_numpy(), f"missing the covariate {name}"
            failures[key] = failures.get(key, False) | lacking
    failures["with expression that does not match the genotypes"] = screening.mixed_up
    kept = dropped.filter("sample", study.samples, failures)
    incomplete = {reason: ~lines.whole(own & kept)[kept] for reason, own in present.items()}
    kept[kept] = dropped.filter("sample", study.samples[kept], incomplete)
    return [own & kept for own in present.values()]


def _with_sex(selection: Selection, samples: Indices, covariates: pd.DataFrame) -> pd.DataFrame:
    """Adds the stated sex of these samples if a line has both, which its leader could not show."""
    stated = selection.study.stated_sex.filter(["sex"]).iloc[samples]
    if not selection.settings.adjust_for_sex or any(map(SEX_COLUMN.fullmatch, covariates)):
        return covariates
    return covariates.join(
        stated[within_lines(stated, selection.study.roster.genotype_ids[samples])]
    )


def _without_names(covariates: pd.DataFrame, genotypes: Indices, dropped: Dropped) -> pd.DataFrame:
    """Leaves out a covariate such as the strain, which would take every locus with it."""
    numbers = pd.factorize(genotypes)[0]
    names = [
        name
        for name, column in covariates.select_dtypes(exclude=float).items()
        if (pd.factorize(column)[0] == numbers).all()
    ]
    dropped.add("covariate", names, "names the replicated genotypes")
    return covariates.drop(columns=names)


def _replicates(
    members: Mask, leaders: Indices, covariates: pd.DataFrame, listed: Indices, within: list[str]
) -> Replicates:
    """Orders the members by line. The covariates have a row for each of the samples `listed`."""
    samples = np.flatnonzero(members)
    samples = samples[np.argsort(leaders[samples], kind="stable")]
    own, design = covariates.iloc[listed.searchsorted(samples)], None
    if (own[within].nunique() > 1).any():
        design = with_covariates(
            Design.of_means(len(samples)), own.loc[:, own.notna().any()], Dropped()
        )[0]
    return Replicates(samples, pd.factorize(leaders[samples])[0], design)


def line_weights(
    cohort: Cohort, selection: Selection, trait: Trait | None
) -> tuple[Floats, bool] | tuple[None, None]:
    """Gives any weights that a trait's means get, and whether they are the counts."""
    if not (selection.settings.takes_weights and np.ptp((own := cohort.phenotyped).counts)):
        return None, None
    if trait:
        shares = own.noise_shares(trait.values[np.newaxis, own.samples], cohort.runtime.job())
    else:
        shares = cohort.noise_shares(np.arange(len(cohort.study.gene_ids)))
    return own.weights(round(float(np.median(shares[0])) * NOISE_STEPS) / NOISE_STEPS)


def _weighted(
    cohort: Cohort, selection: Selection, screening: Screening, trait: Trait | None, samples: int
) -> Cohort:
    """Weighs the means for the trait or else for the usual gene, and records the replicates."""
    own, (weights, by_counts) = cohort.phenotyped, line_weights(cohort, selection, trait)
    if weights is not None:
        # The spread of a mean depends on its count.
        cohort.categories["numbers of replicates"] = pd.Series(
            np.ceil(np.log2(own.counts)), cohort.samples
        )
    ids, used = cohort.study.samples, np.isin(screening.lines.leaders, cohort.rows)
    found = [list(ids[own]) for own in screening.lines.found if used[own].any()]
    cohort.events.append(
        events.ReplicatesAveraged(
            samples, len(np.unique(cohort.genotypes)), found, by_counts, selection.interactions
        )
    )
    return replace(cohort, weights=weights)
