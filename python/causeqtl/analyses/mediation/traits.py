"""Which traits a run maps: those named, all phenotypes, or every feature of a layer."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from causeqtl.analyses.mediation.settings import MediationSettings
from causeqtl.base.errors import InputError
from causeqtl.cohort.filters import too_sparse
from causeqtl.cohort.selection import Selection
from causeqtl.data.traits import Trait
from causeqtl.study import Study


@dataclass(frozen=True)
class ChosenTraits:
    """A trait that was named must be usable. Of all that a study has, the others are left out."""

    traits: list[Trait]
    are_named: bool
    is_one: bool = False  # so the result is that trait's own
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, by name

    def refuse(self, name: str, error: InputError) -> None:
        if self.are_named:
            raise error
        self.left_out[name] = str(error).replace(repr(name), "it").replace("The phenotype it", "It")

    def nothing_left(self) -> InputError:
        name, reason = next(iter(self.left_out.items()))
        return InputError(f"No trait is left to analyse. The first, {name!r}: {reason}")


def choose_traits(selection: Selection, settings: MediationSettings) -> ChosenTraits:
    study, names = selection.study, settings.phenotype
    if settings.every is None and (names is not None or len(study.trait_names) < 2):
        is_one = not pd.api.types.is_list_like(names)
        return ChosenTraits(study.traits(names, settings.case), True, is_one)
    chosen = ChosenTraits([], False)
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
        if name in selection.covariates or (
            isinstance(settings.families, str) and name == settings.families
        ):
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
    layer, wanted = study.layer, selection.study.gene_ids[selection.genes]
    rows = np.flatnonzero(layer.ids.isin(wanted) | (settings.genes is None))
    failures = too_sparse(layer.values, settings)
    for row, name in zip(rows, layer.ids[rows], strict=True):
        if reasons := [reason for reason, failed in failures.items() if failed[row]]:
            chosen.left_out[name] = reasons[0]
        else:
            chosen.traits.append(study.feature(layer.name, name, name))
