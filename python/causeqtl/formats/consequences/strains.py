"""Choose, among the strains of the files, the parents or founders that a study descends from."""

import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase

import pandas as pd

from causeqtl.base.errors import InputError, counted, examples, suggestion
from causeqtl.formats.consequences.alleles import Lineages

REFERENCE = "reference"
NO_STRAINS = "none"
# The founders of the Collaborative Cross in the order of their letters, and then DBA/2J. Where a
# file has C57BL/6J, that is its reference: qtl2's first allele is only the commonest.
_MICE = (
    "A/J",
    f"C57BL/6J B6 B6J C57BL/6 C57 {REFERENCE}",
    "129S1/SvImJ 129S1 129",
    "NOD/ShiLtJ NOD/LtJ NOD",
    "NZO/HlLtJ NZO/HILtJ NZO/H1LtJ NZO",
    "CAST/EiJ CAST",
    "PWK/PhJ PWK",
    "WSB/EiJ WSB",
    "DBA/2J D2 DBA/2",
)
_CC_LETTERS = ascii_uppercase[:8]


def _plain(name: str) -> str:
    """Reduce a name to letters and digits, without the X that R puts before a digit."""
    return re.sub(r"^(x(?=\d)|sample(?=.))", "", re.sub(r"[\W_]", "", name).casefold())


_USUAL_NAMES = {_plain(name): _plain(names.split()[0]) for names in _MICE for name in names.split()}
_OF_LETTERS = {
    letter.lower(): _plain(names.split()[0])
    for letter, names in zip(_CC_LETTERS, _MICE, strict=False)
}


def _lineage(name: str, strains: Sequence[str], by_letter: bool = False) -> list[str] | None:
    """List the strains that have this name, as exactly as any has; or give None.

    The list is empty for the reference genome. `by_letter` takes A to H for the CC's founders.
    """
    if name in strains:
        return [name]
    usual_names = _USUAL_NAMES | _OF_LETTERS if by_letter else _USUAL_NAMES

    def usual(name: str) -> str:
        return usual_names.get(_plain(name), _plain(name))

    for spelling in (_plain, usual):
        namesakes = [strain for strain in strains if spelling(strain) == spelling(name)]
        if namesakes:
            return namesakes
    return [] if usual(name) == usual(REFERENCE) else None


def _named(name: str, strains: Sequence[str], source: str) -> list[str]:
    lineage = _lineage(name, strains)
    if lineage is None:
        raise InputError(
            f"{source} has no strain {name!r}.{suggestion(name, strains)} It has "
            f"{examples(strains, 12) or 'the alleles of none'}."
        )
    return lineage


def _described(lineage: Sequence[str]) -> str:
    return lineage[0] if lineage else "the reference"


def of_founders(
    founders: Sequence[str],
    strains: Sequence[str],
    stated: Mapping[str, str],
    source: str,
    notes: list[str],
) -> Lineages:
    """Give a lineage for each founder: the strain `stated` for it, or that has its name."""
    if not strains:
        raise InputError(
            f"{source} has no alleles of the founders, {examples(founders, 8)}. Add a VCF of them "
            "to a list, or give a table with a column for each."
        )
    by_letter = len(founders) == len(_CC_LETTERS)
    found = {
        name: _named(stated[name], strains, source)
        if name in stated
        else _lineage(name, strains, by_letter)
        for name in founders
    }
    lineages = [lineage for lineage in found.values() if lineage is not None]
    if len(lineages) < len(founders):
        lacking = [name for name, lineage in found.items() if lineage is None]
        raise InputError(
            f"{source} has no strain for the founders {examples(lacking, 8)}; it has "
            f"{examples(strains, 12)}. Say which is which, as in cq.Table(…, roles="
            f'{{"{lacking[0]}": "STRAIN"}}) (--read "variants.roles={lacking[0]}=STRAIN"). For the '
            f'strain of the reference genome, write "{REFERENCE}".'
        )
    taken = [_described(lineage) for lineage in lineages]
    if len(set(taken)) < len(taken):
        raise InputError(f"{source}: two founders would be one strain, among {examples(taken, 8)}.")
    pairs = [f"{new} for {old}" for old, new in zip(founders, taken, strict=True) if new != old]
    if pairs:
        notes.append(f"of the founders, took {', '.join(pairs)}")
    return lineages


def of_parents(
    named: Sequence[str],
    strains: Sequence[str],
    samples: pd.Index,
    markers: pd.DataFrame,
    source: str,
    notes: list[str],
) -> Lineages:
    """Give the lineages among which a variant must differ, or none if every variant counts."""
    if not named and len(strains) > 2:
        genotyped = pd.Index(strains).intersection(samples).tolist()
        if 2 * len(genotyped) >= min(len(strains), len(samples)):
            notes.append(f"kept those that vary among {counted(len(genotyped), 'sample')}")
            return [genotyped]
        named = _parents_of_cross(markers, strains)
        if not named:
            first, second, *_ = strains
            raise InputError(
                f"{source} has {len(strains):,} strains, {examples(strains, 8)}. Name the two "
                f'parents, as in cq.Table(…, columns=["{first}", "{second}"]) (--read "variants.'
                f'columns={first}+{second}"); one may be "{REFERENCE}". To keep every variant, '
                f'give columns="{NO_STRAINS}".'
            )
    if list(named) == [NO_STRAINS] or not (named or strains):
        notes.append("took all to segregate, as no parents' alleles were read")
        return []
    lineages = [_named(name, strains, source) for name in named or strains]
    if len(lineages) == 1:
        lineages.append(_named(REFERENCE, strains, source))
    *others, last = names = [_described(lineage) for lineage in lineages]
    if len(set(names)) < len(names):
        raise InputError(f"{source}: the parents must be different strains, not {examples(names)}.")
    notes.append(f"kept those that differ between {', '.join(others)} and {last}")
    return lineages


def _parents_of_cross(markers: pd.DataFrame, strains: Sequence[str]) -> list[str]:
    """List the two parents, if the genotypes call their alleles after strains of the files."""
    alleles = markers.reindex(columns=["other_allele", "counted_allele"]).to_numpy(object)
    names = [name for name in pd.unique(alleles.ravel()) if isinstance(name, str)]
    # A cross's letters, such as A and B, say nothing of its parents.
    known = [name for name in names if len(name) > 1 and _lineage(name, strains) is not None]
    return known if len(names) == len(known) == 2 else []


def among(named: Sequence[str], strains: Sequence[str], source: str) -> list[str]:
    """List the strains that have these names."""
    return [strain for name in named for strain in _named(name, strains, source)]
