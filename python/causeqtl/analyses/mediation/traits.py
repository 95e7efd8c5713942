"""Which traits a run maps: those named, all phenotypes, or every feature of a layer."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.base.errors import InputError
from causeqtl.cohort.filters import too_sparse
from causeqtl.cohort.selection import Selection
from causeqtl.data.dropped import Dropped
from causeqtl.data.traits import Trait
from causeqtl.study import Study


@dataclass(frozen=True)
class ChosenTraits:
    """A run maps these traits. An unusable one is refused if named, and else left out."""

    traits: list[Trait]
    are_named: bool
    is_one: bool = False  # so the result is that trait's own
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by name

    def refuse(self, name: str, error: InputError) -> None:
        """Raises the error of a trait that the user named, or else leaves the trait out."""
        if self.are_named:
            raise error
        self.left_out[name] = str(error).replace(repr(name), "it").replace("The phenotype it", "It")

    def nothing_left(self) -> InputError:
        name, reason = next(iter(self.left_out.items()))
        return InputError(f"No trait is left to analyse. The first, {name!r}: {reason}")


def choose_traits(selection: Selection, settings: MediationSettings) -> ChosenTraits:
    """Takes the traits that the settings name, or all phenotypes, or all features of a layer."""
    study = selection.study
    names = settings.phenotype
    if settings.every is None and (names is not None or len(study.trait_names) < 2):
        is_one = not pd.api.types.is_list_like(names)
        return ChosenTraits(study.traits(names, settings.case), are_named=True, is_one=is_one)
    chosen = ChosenTraits([], are_named=False)
    if settings.every is None:
        _add_phenotypes(chosen, selection, settings)
    else:
        _add_features(chosen, study.only(settings.every), selection, settings)
    if not chosen.traits:
        raise chosen.nothing_left()
    return chosen


def _add_phenotypes(
    chosen: ChosenTraits, selection: Selection, settings: MediationSettings
) -> None:
    for name in dict.fromkeys(selection.study.trait_names):
        names_families = isinstance(settings.families, str) and name == settings.families
        if name in selection.covariates or names_families:
            chosen.left_out[name] = "serves as a covariate"
            continue
        try:
            trait = selection.study.trait(name)
            has_case = (settings.case or "").casefold() in map(str.casefold, trait.levels)
            chosen.traits.append(selection.study.trait(name, settings.case) if has_case else trait)
        except InputError:
            # The message would quote a cell, which may name a person.
            chosen.left_out[name] = "cannot be read as a trait; name it alone to see why"


def _add_features(
    chosen: ChosenTraits, study: Study, selection: Selection, settings: MediationSettings
) -> None:
    """Adds the features of a study's one layer that are not too sparse to serve as genes."""
    layer = study.layer
    failures = too_sparse(layer.values, settings)
    is_wanted = np.ones(len(layer.ids), bool)
    if settings.genes is not None:
        is_wanted = layer.ids.isin(selection.study.gene_ids[selection.genes])
    dropped = Dropped()
    is_kept = dropped.filter(
        "trait", layer.ids, {reason: failed & is_wanted for reason, failed in failures.items()}
    )
    chosen.left_out.update({name: reason for _, name, reason in dropped.rows})
    for name in layer.ids[is_wanted & is_kept]:
        chosen.traits.append(study.feature(layer.name, name, name))
