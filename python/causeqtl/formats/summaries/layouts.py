"""Say which column of a GWAS is which: by its program's layout, by name, or as the user says."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from causeqtl.base.errors import InputError, examples
from causeqtl.formats.tables.identifiers import column_position

# Column names, in lower case and without punctuation, in order of preference. A1 and ALT are not
# among them: programs disagree on which allele those are.
ROLES = {
    "id": "rsid rsids snp snpid markername markerid id variantid marker",
    "chromosome": "chromosome chr chrom",
    "position": "basepairlocation position pos bp",
    "effect_allele": "effectallele ea testedallele codedallele",
    "other_allele": "otherallele noneffectallele nea oa noncodedallele",
    "beta": "beta effect b logor effectsize",
    "odds_ratio": "oddsratio or hazardratio hr",
    "standard_error": "standarderror se stderr logorse sebeta",
    "ci_lower": "cilower orlower l95",
    "ci_upper": "ciupper orupper u95",
    "z": "z zscore zstat",
    "p": "pvalue p pval pboltlmminf",
    "log10_p": "neglog10pvalue neglog10p log10p mlog10p mlogp lp",
    "frequency": "effectallelefrequency effectallelefreq eaf freqeffect",
    "n": "n obsct totalsamplesize samplesize ntotal neff",
    "cases": "ncase ncases ncas cases",
    "controls": "nctrl ncontrol ncontrols ncon controls",
    "test": "test",
}


class Layout(NamedTuple):
    """A Layout says by which columns a program's output is recognised, and what they mean."""

    name: str
    signature: str  # the columns that it always has, separated by spaces
    roles: Mapping[str, str]  # the column of each role; if it is absent, those in ROLES are tried
    one_of: str = ""  # further columns, of which it has at least one


LAYOUTS = (
    Layout(
        "PLINK 2",
        "chrom pos ref alt a1 obsct",
        {"effect_allele": "a1", "other_allele": "ref", "alternative": "alt", "frequency": "a1freq"},
    ),
    Layout(
        "regenie",
        "genpos allele0 allele1 log10p",
        {
            "position": "genpos",
            "effect_allele": "allele1",
            "other_allele": "allele0",
            "frequency": "a1freq",
        },
    ),
    Layout(
        "BOLT-LMM",
        "bp genpos allele1 allele0 a1freq",
        {"effect_allele": "allele1", "other_allele": "allele0", "frequency": "a1freq"},
    ),
    Layout(
        "SAIGE",
        "allele1 allele2 afallele2",
        {"effect_allele": "allele2", "other_allele": "allele1", "frequency": "afallele2"},
    ),
    Layout(
        "METAL",
        "markername allele1 allele2",
        {
            "effect_allele": "allele1",
            "other_allele": "allele2",
            "frequency": "freq1",
            "n": "weight",
        },
        one_of="pvalue logp",
    ),
    Layout(
        "fastGWA",
        "chr snp pos a1 a2 af1",
        {"effect_allele": "a1", "other_allele": "a2", "frequency": "af1"},
    ),
    Layout(
        "GCTA's ma",
        "snp a1 a2 freq b se p n",
        {"effect_allele": "a1", "other_allele": "a2", "frequency": "freq"},
    ),
    Layout(
        "GWAS-VCF",
        "chrom pos id ref alt filter format",
        {"effect_allele": "alt", "other_allele": "ref", "filter": "filter", "format": "format"},
    ),
)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def layout_of(header: Sequence[str]) -> Layout | None:
    """Return the first layout that the header fits, or None if it is of no known program."""
    names = set(map(_plain, header))
    for layout in LAYOUTS:
        has_one = not layout.one_of or not names.isdisjoint(layout.one_of.split())
        if has_one and names.issuperset(layout.signature.split()):
            return layout
    return None


def are_summary_statistics(header: Sequence[str]) -> bool:
    if layout_of(header) is not None:
        return True
    return any(_plain(name) in ("effectallele", "testedallele") for name in header)


def find_columns(header: Sequence[str], stated: Mapping[str, str], source: str) -> dict[str, int]:
    """Return the position of each role's column, refusing a table that lacks what is needed.

    The user's `stated` roles come first. A role that is stated to be "" is not read.
    """
    columns: dict[str, int] = {}
    for role, name in stated.items():
        if role not in ROLES:
            raise InputError(f"A GWAS has no role {role!r}. The roles are {', '.join(ROLES)}.")
        if name:
            columns[role] = column_position(list(header), name, source)
    for role, names in _names_by_role(layout_of(header)).items():
        if role in stated:
            continue
        position = _free_column(header, names, columns.values(), source)
        if position is not None:
            columns[role] = position
    if "odds_ratio" in stated and "beta" not in stated:
        columns.pop("beta", None)
    if "other_allele" in stated and "effect_allele" not in stated:
        # A user who corrects one allele may disagree with the layout on both.
        columns.pop("effect_allele", None)
    _require(set(columns), f"{source}, whose columns are {examples(header, 12)},")
    return columns


def _names_by_role(layout: Layout | None) -> dict[str, list[str]]:
    """List the names to look for in each role: the layout's first, and then the usual ones."""
    names_by_role = {role: names.split() for role, names in ROLES.items()}
    if layout is not None:
        for role, name in layout.roles.items():
            names_by_role[role] = [name, *names_by_role.get(role, [])]
    return names_by_role


def _free_column(
    header: Sequence[str], names: list[str], taken: Collection[int], source: str
) -> int | None:
    """Return the position of the column with the first of these names, among those not taken."""
    free = {position: _plain(name) for position, name in enumerate(header) if position not in taken}
    for name in names:
        namesakes = [position for position in free if free[position] == name]
        if len(namesakes) > 1:
            raise InputError(f"{source} has two columns {header[namesakes[0]]!r}. Keep one.")
        if namesakes:
            return namesakes[0]
    return None


def _require(roles: set[str], source: str) -> None:
    """Refuse a GWAS whose roles do not give each variant's alleles, identity and z-score."""

    def lacking(what: str, role: str) -> InputError:
        return InputError(
            f"{source} does not say {what}. Name it: "
            f'cq.Table(…, roles={{"{role}": "COLUMN"}}) (--read gwas.roles={role}=COLUMN).'
        )

    if "effect_allele" not in roles:
        raise lacking("which allele the effects are of", "effect_allele")
    if "other_allele" not in roles:
        raise lacking("which the other allele is", "other_allele")
    if "id" not in roles and not {"chromosome", "position"} <= roles:
        raise lacking("the variants' IDs, or their chromosomes and positions", "id")
    if "z" in roles or "format" in roles:  # a GWAS-VCF lists its statistics under FORMAT
        return
    if roles.isdisjoint({"beta", "odds_ratio"}):
        raise lacking("the effects: a beta, an odds_ratio or a z", "beta")
    if roles.isdisjoint({"standard_error", "p", "log10_p", "ci_lower"}):
        raise lacking("their standard_error, or their p", "standard_error")
