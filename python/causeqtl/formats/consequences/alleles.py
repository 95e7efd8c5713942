"""Hold what a file says of one allele, and find the same allele as other files write it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from causeqtl.formats.consequences.terms import Effect, trimmed

# A lineage is a parent, a founder or all of a study's samples, and lists the strains that stand
# for it. The reference genome lists none.
Lineages: TypeAlias = Sequence[Sequence[str]]
# A lineage's call is a byte of these bits. It is 0 in a file that has none of its strains.
HAS_OTHER = 1
HAS_ALLELE = 2
UNCALLED = 4
# Files give one indel positions that differ by the bases that its alleles share, at most these.
MOST_SHARED_BASES = 1000
_NO_BASES = "-"
_SYMBOLIC_IN_VEP = {
    "<DEL": "deletion",
    "<INS": "insertion",
    "<DUP": "duplication",
    "<INV": "inversion",
    "<CNV": "copy_number_variation",
}


class Allele(NamedTuple):
    """An Allele is one alternative allele in one record of a file. What is not stated is empty."""

    position: int
    end: int  # of a structural allele, or of a Location in VEP's table; else 0
    id: str
    reference: str
    alternative: str
    calls: bytes  # one for each lineage
    effects: tuple[Effect, ...]
    passes: bool = True  # the FILTER
    joint_at: tuple[int, ...] = ()  # the positions of the records that hold its joint effects

    @property
    def site(self) -> tuple[int, int, str, str, str]:
        """Give what the rows of one allele have in common, in the order by which they sort."""
        return self.position, self.end, self.id, self.reference, self.alternative


class Regions(Protocol):
    """Regions give the alleles of one file by place."""

    chromosomes: list[str]  # as the file writes them
    is_indexed: bool

    def read(self, chromosome: str, start: int, end: int) -> Iterator[Allele]:
        """Yield the alleles from `start` to `end` inclusive, by position."""


class VariantFile(Protocol):
    """A VariantFile has read its header, and reads the rest once the lineages are chosen."""

    strains: list[str]
    has_consequences: bool

    def regions(self, lineages: Lineages) -> Regions: ...


def without_first_base(alternative: str) -> str:
    """Write an indel or a symbolic allele as VEP does."""
    return _SYMBOLIC_IN_VEP.get(alternative[:4]) or alternative[1:] or _NO_BASES


def grouped(alleles: Iterable[Allele]) -> list[list[Allele]]:
    """Gather the records of each variant. The first of them tells its place and alleles best."""
    hosts: dict[object, list[Allele]] = {}
    guests = []
    for allele in alleles:
        if allele.calls or (allele.reference and allele.alternative):
            hosts.setdefault(_identity(allele), []).append(allele)
        else:
            guests.append(allele)
    by_spelling = _by_spelling(hosts.values()) if guests else {}
    for guest in guests:
        is_structural = guest.alternative in _SYMBOLIC_IN_VEP.values()
        end = 0 if is_structural or not guest.alternative else guest.end
        groups = by_spelling.get((guest.position, end, guest.alternative), [])
        namesakes = [group for group in groups if guest.id and group[0].id == guest.id]
        groups = namesakes or groups or [hosts.setdefault(_identity(guest), [])]
        # A row that states no allele is of every allele at its place.
        for group in groups[:1] if guest.alternative else groups:
            group.append(guest)
    return list(hosts.values())


def _identity(allele: Allele) -> tuple[object, ...]:
    """Give a key that all records of a variant share, as far as they state its alleles."""
    position, end, name, reference, alternative = allele.site
    if not (reference and alternative):
        return position, end, name, alternative, allele.calls
    if len(reference) == len(alternative) == 1 and _NO_BASES not in (reference, alternative):
        return position, reference, alternative
    if end:
        return position, end, alternative
    if reference == _NO_BASES:  # an insertion, after the base at this position
        return position + 1, "", alternative
    return trimmed(position, reference, alternative.strip(_NO_BASES))


def _by_spelling(groups: Iterable[list[Allele]]) -> dict[tuple[int, int, str], list[list[Allele]]]:
    """Index variants by each way to write them without a reference allele, the likeliest first."""
    spellings = [
        (rank, spelling, group)
        for group in groups
        for rank, spelling in enumerate(dict.fromkeys(_spellings(group[0])))
    ]
    index: dict[tuple[int, int, str], list[list[Allele]]] = {}
    for _, spelling, group in sorted(spellings, key=lambda entry: entry[0]):
        index.setdefault(spelling, []).append(group)
    return index


def _spellings(allele: Allele) -> Iterator[tuple[int, int, str]]:
    """Yield an allele's start, end and letters as tables write them. An end of 0 is not stated."""
    position, _, _, reference, alternative = allele.site
    last_base = position + len(reference) - 1
    if alternative.startswith("<"):
        yield position + 1, 0, without_first_base(alternative)
        yield position, 0, without_first_base(alternative)
    elif len(reference) != len(alternative) and reference[:1] == alternative[:1]:
        yield _located(position + 1, reference[1:], alternative[1:])
        # VEP's web site drops the first base of the allele, but not of the location.
        yield position, last_base, without_first_base(alternative)
    yield position, last_base, alternative
    yield position, 0, alternative
    yield position, 0, ""
    if len(reference) > 1 or len(alternative) > 1:
        yield _located(*trimmed(position, reference, alternative))


def _located(position: int, reference: str, alternative: str) -> tuple[int, int, str]:
    """Give VEP's location, which for an insertion is the base on either side."""
    start, end = sorted((position, position + len(reference) - 1))
    return start, 0 if end == start else end, alternative or _NO_BASES
