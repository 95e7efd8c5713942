"""Find the columns of a table of variants, whether VEP's, qtl2's or a plain one, and read rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from string import ascii_uppercase

from causeqtl.base.errors import InputError, examples
from causeqtl.formats.annotation.columns import columns_by_role
from causeqtl.formats.consequences import calls
from causeqtl.formats.consequences.alleles import Allele, Lineages
from causeqtl.formats.consequences.terms import Effect, change_of_hgvs, change_of_residues, effect
from causeqtl.formats.genotypes.variants import fails
from causeqtl.formats.tables.grid import MISSING_SPELLINGS
from causeqtl.formats.tables.identifiers import UNNAMED, column_position

# The plain names of the column for each role, in order of preference.
_NAMES = {
    "location": "location",
    "id": "uploadedvariation id variantid variantsid snpid rsid variant snp marker name",
    "filter": "filter",
    "ref": "ref refallele reference referenceallele",
    "alt": "alt altallele alternative alternate alternativeallele alternateallele allele",
    "alleles": "alleles",
    "gene": "geneid ensemblgeneid ensemblgene genestableid gene genes orf",
    "consequence": "consequence consequences csq annotation effect variantclassification",
    "change": "proteinchange aachange aminoacidchange change hgvsp hgvspshort",
    "protein_position": "proteinposition",
    "amino_acids": "aminoacids",
    "biotype": "biotype",
    "extra": "extra",
    "sdp": "sdp",
}
_OF_VEP = {"location", "allele", "feature"}
_UNITS = ("bp", "kb", "Mb")
ROLES = ("chromosome", "position", *_UNITS, "symbol", *_NAMES)
# A row comes with these cells in this order, and then with the strains' calls.
_OF_ALLELES = ("id", "filter", "ref", "alt", "alleles")
_OF_EFFECTS = ("gene", "symbol", "consequence", "change", "protein_position", "amino_acids")
_CELLS = (*_OF_ALLELES, *_OF_EFFECTS, "biotype", "extra")
# These may hold small numbers or bases, but are no strains.
_NO_STRAIN = re.compile(
    r"strand|exon|intron|codon|ancestral|minor|major|qual|score|impact|distance|length|canonical"
    r"|sift|polyphen|confidence|count|rank|mask|sdpn|^(end|stop|type|n|ac|an|af|maf|dp|tsl|pick)$"
)
_BLANK = {*MISSING_SPELLINGS, "-"}
_CC_FOUNDERS = 8
_REMEMBERED_CELLS = 1 << 14

Row = tuple[str, int, int, Sequence[str]]  # a chromosome, a position, an end or 0, and the cells


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


class Layout:
    """A Layout says which column of a table has which role, and which may be strains."""

    def __init__(self, header: Sequence[str], stated: Mapping[str, str], source: str) -> None:
        self.header = list(header)
        self.source = source
        plain = [_plain(name) for name in header]
        self.is_vep = "uploadedvariation" in plain or _OF_VEP.issubset(plain)
        self.roles: dict[str, int] = {}
        for role, name in stated.items():
            if role in ROLES:
                column = column_position(self.header, name, source)
                self.roles["position" if role in _UNITS else role] = column
        candidates = columns_by_role(header)
        for role, names in _NAMES.items():
            candidates[role] = [plain.index(name) for name in names.split() if name in plain]
        for role, found in candidates.items():
            unused = [column for column in found if column not in self.roles.values()]
            if unused:
                self.roles.setdefault(role, unused[0])
        # Positions go by their stated role, or else by their column's name, which gives their unit.
        self.position_name = next((role for role in (*_UNITS, "position") if role in stated), "")
        if "position" in self.roles and not self.position_name:
            self.position_name = header[self.roles["position"]]
        if self.is_vep:  # its REF_ALLELE need not start where its Location does
            self.roles.pop("ref", None)
        self._require_columns()
        with_roles = set(self.roles.values()).union(*candidates.values())
        self.other_columns = [
            column
            for column, name in enumerate(header)
            if not (self.is_vep or column in with_roles or name in UNNAMED)
        ]

    def _require_columns(self) -> None:
        lacking = []
        if "location" not in self.roles:
            lacking += [role for role in ("chromosome", "position") if role not in self.roles]
        if "consequence" in self.roles and not {"gene", "symbol"} & set(self.roles):
            lacking.append("gene")
        if lacking:
            role = lacking[0]
            raise InputError(
                f"{self.source} has no column called {' or '.join(lacking)}; it has "
                f"{examples(self.header, 12)}. Rename them, or give cq.Table(…, roles="
                f'{{"{role}": "COLUMN"}}) (--read "variants.roles={role}=COLUMN").'
            )


class Strains:
    """Strains are the columns of a table that hold calls, as its first rows show."""

    def __init__(
        self,
        layout: Layout,
        cells: Mapping[int, Counter[str]],
        named: Sequence[str],
        founder_count: int,
    ) -> None:
        """Examine the `cells` of the other columns. Those that the user `named` are strains."""
        self._layout = layout
        self._cells = cells
        self._columns = {}
        for column, values in cells.items():
            name = layout.header[column]
            seems_one = not _NO_STRAIN.search(_plain(name)) and calls.are_calls(values)
            if seems_one or name in named:
                self._columns[name] = column
        # qtl2's sdp has a bit for each founder, in their order. It is what scan1snps tests.
        self._letters = ""
        if "sdp" in layout.roles and (founder_count or not self._columns):
            self._letters = ascii_uppercase[: founder_count or _CC_FOUNDERS]
        self.names = list(dict.fromkeys([*self._columns, *self._letters]))
        if len(self.names) == 1 and not named and self._numbers(self.names):
            (name,) = self.names
            raise InputError(
                f"{layout.source}: the numbers under {name!r} may or may not be a parent's calls. "
                f'If they are, give cq.Table(…, columns="{name}") (--read "variants.columns={name}'
                '"); if not, give columns="none".'
            )

    def _numbers(self, names: Iterable[str]) -> set[float]:
        return calls.numbers_among(cell for n in names for cell in self._cells[self._columns[n]])

    def reader(self, lineages: Lineages) -> "RowReader":
        wanted = {strain for lineage in lineages for strain in lineage}
        names = [name for name in self._columns if name in wanted]
        has_letter = [not set(self._letters).isdisjoint(lineage) for lineage in lineages]
        by_sdp = any(has_letter) and (all(has_letter) or not names)
        roles = self._layout.roles
        numbering: calls.Numbering = "from one"
        if by_sdp:
            names = list(self._letters)
            call_columns = [roles["sdp"]]
        else:
            call_columns = [self._columns[name] for name in names]
            numbers = self._numbers(names)
            if "sdp" not in roles or 0 in numbers:
                numbering = calls.numbering_of(numbers, len(names))
        members = [[names.index(name) for name in lineage if name in names] for lineage in lineages]
        columns = [*map(roles.get, _CELLS), *call_columns]
        return RowReader(self._layout.source, columns, names, members, numbering, by_sdp)


@dataclass(frozen=True)
class RowReader:
    """A RowReader turns rows into alleles. It takes the text of `columns`, and "" for None."""

    source: str
    columns: list[int | None]
    strains: list[str]
    members: list[list[int]]  # of each lineage, among the strains
    numbering: calls.Numbering
    by_sdp: bool

    def alleles(self, rows: Iterable[Row]) -> Iterator[tuple[str, Allele]]:
        # Most rows repeat the alleles, the calls or the consequences of others.
        alleles_of = lru_cache(_REMEMBERED_CELLS)(self._alleles)
        effects_of = lru_cache(_REMEMBERED_CELLS)(_effects)
        first_effect = len(_OF_ALLELES)
        first_call = len(_CELLS)
        for chromosome, position, end, cells in rows:
            name, filters, ref, alt, both = cells[:first_effect]
            try:
                effects = effects_of(*cells[first_effect:first_call])
                alleles = alleles_of(ref, alt, both, cells[first_call:])
            except ValueError as error:
                raise InputError(f"{self.source}: at {chromosome}:{position}, {error}") from None
            name = _stated(name)
            passes = not filters or not fails(_stated(filters).upper())
            for reference, alternative, called in alleles:
                allele = Allele(
                    position, end, name, reference, alternative, called, effects, passes
                )
                yield chromosome, allele

    def _alleles(
        self, ref: str, alt: str, both: str, cells: Sequence[str]
    ) -> list[tuple[str, str, bytes]]:
        """List the two alleles of each of a row's variants, and the lineages' calls."""
        if not alt and both:
            ref, alt, *_ = [*re.split(r"[|/>]", both, maxsplit=1), ""]
        alleles = [_allele(ref), *map(_allele, re.split(r"[,/]", alt))]
        if not self.strains:
            return [(alleles[0], alternative, b"") for alternative in alleles[1:]]
        # qtl2 tests all the rarer alleles of a row as one, and does not tell their effects apart.
        are_one = self.numbering == "from one" or not alleles[1]
        known = alleles
        if not alleles[1]:
            spelt = calls.alleles_among([alleles[0], *cells])
            known = [*spelt, ""] if spelt else alleles
        carried = self._carried(cells, known)
        rarer = set(range(1, len(known)))
        if are_one and len(carried) == 2 and all(len(strain) == 1 for strain in carried):
            rarer = rarer if {0} in carried else carried[1]  # two parents may differ in rare ones
        counted = {"/".join(alleles[1:]): rarer}
        if not are_one:
            counted = {alleles[number]: {number} for number in sorted(rarer)}
        return [
            (alleles[0], alternative, self._calls(carried, numbers))
            for alternative, numbers in counted.items()
        ]

    def _calls(self, carried: list[set[int]], counted: set[int]) -> bytes:
        by_lineage = [[carried[strain] for strain in members] for members in self.members]
        return bytes(calls.call_of(strains, counted) for strains in by_lineage)

    def _carried(self, cells: Sequence[str], alleles: Sequence[str]) -> list[set[int]]:
        """Give the alleles that each strain carries, by their places in `alleles`."""
        if self.by_sdp:
            return _carried_by_sdp(cells[0], len(self.strains))
        carried = []
        for strain, cell in zip(self.strains, cells, strict=True):
            try:
                carried.append(calls.carried(cell, alleles, self.numbering))
            except ValueError:
                raise ValueError(
                    f"{strain!r} has {cell[:60]!r}, which is no call of that variant. Write 0 for "
                    "the reference allele, 1 for the alternative, and NA if it is unknown."
                ) from None
        return carried


def _carried_by_sdp(cell: str, founder_count: int) -> list[set[int]]:
    if not _stated(cell):
        return [set() for _ in range(founder_count)]
    pattern = cell.removesuffix(".0")
    if not pattern.isdecimal() or int(pattern) >> founder_count:
        raise ValueError(
            f"the sdp {cell[:60]!r} is no pattern of {founder_count} founders. Give the variants "
            "of this study's founders."
        )
    return [{int(pattern) >> founder & 1} for founder in range(founder_count)]


def _stated(cell: str) -> str:
    return "" if cell.lower() in _BLANK else cell


def _allele(cell: str) -> str:
    """Put bases in capitals, and leave the name of a structural allele as it is."""
    cell = cell.strip()
    if cell.lower() in MISSING_SPELLINGS:
        return ""
    return cell.upper() if re.fullmatch(r"[ACGTNacgtn]+", cell) else cell


def _effects(*cells: str) -> tuple[Effect, ...]:
    """Read the cells that say what a row's variant does to one gene, or to several."""
    gene, symbol, terms, change, place, residues, biotype, extra = map(_stated, cells)
    if extra:
        fields = dict(re.findall(r"(\w+)=([^;]*)", extra))
        symbol = symbol or fields.get("SYMBOL", "")
        biotype = biotype or fields.get("BIOTYPE", "")
    change = change_of_residues(place, residues) or change_of_hgvs(change)
    if ":" in terms:  # qtl2 writes GENE:TERM
        by_gene: dict[str, list[str]] = {}
        for entry in terms.split(","):
            name, _, term = entry.strip().rpartition(":")
            by_gene.setdefault(name, []).append(term)
        effects = [effect(name, "", ",".join(of_gene)) for name, of_gene in by_gene.items()]
    else:
        # A comma before a number is part of a name, as in yeast's ARG5,6.
        genes = re.split(r"\s*[,;]\s*(?=[A-Za-z])", (gene or symbol).strip(","))
        if len(genes) == 1:
            effects = [effect(genes[0], symbol, terms, change, biotype)]
        else:
            paired = _one_for_each(genes, terms)
            effects = [effect(name, "", term) for name, term in zip(genes, paired, strict=True)]
    return tuple(filter(None, effects))


def _one_for_each(genes: list[str], written: str) -> list[str]:
    terms = re.split(r"[,;]", written)
    if len(terms) == 1:
        return terms * len(genes)
    if len(terms) != len(genes):
        raise ValueError(
            f"the consequences {written[:80]!r} do not pair off with the genes {examples(genes)}. "
            "Give each gene a row."
        )
    return terms
