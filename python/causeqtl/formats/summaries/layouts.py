"""Say which column of a GWAS is which: by its program's layout, by name, or as the user says."""

import re
from collections.abc import Mapping, Sequence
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
    """A program's layout has all the columns of its `signature`, and these further roles."""

    name: str
    signature: str
    roles: str  # ROLE=COLUMN; where a column is absent, the usual names are tried


LAYOUTS = (
    Layout(
        "PLINK 2",
        "chrom pos ref alt a1 obsct",
        "effect_allele=a1 other_allele=ref alternative=alt frequency=a1freq",
    ),
    Layout(
        "regenie",
        "genpos allele0 allele1 log10p",
        "position=genpos effect_allele=allele1 other_allele=allele0 frequency=a1freq",
    ),
    Layout(
        "BOLT-LMM",
        "bp genpos allele1 allele0 a1freq",
        "effect_allele=allele1 other_allele=allele0 frequency=a1freq",
    ),
    Layout(
        "SAIGE",
        "allele1 allele2 afallele2",
        "effect_allele=allele2 other_allele=allele1 frequency=afallele2",
    ),
    Layout(
        "METAL",
        "markername allele1 allele2 pvalue|logp",
        "effect_allele=allele1 other_allele=allele2 frequency=freq1 n=weight",
    ),
    Layout("fastGWA", "chr snp pos a1 a2 af1", "effect_allele=a1 other_allele=a2 frequency=af1"),
    Layout(
        "GCTA's ma", "snp a1 a2 freq b se p n", "effect_allele=a1 other_allele=a2 frequency=freq"
    ),
    Layout(
        "GWAS-VCF",
        "chrom pos id ref alt filter format",
        "effect_allele=alt other_allele=ref filter=filter format=format",
    ),
)
_HOW = 'cq.Table(…, roles={{"{0}": "COLUMN"}}) (--read gwas.roles={0}=COLUMN)'


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def layout_of(header: Sequence[str]) -> Layout | None:
    names = set(map(_plain, header))
    fits = (all(names & set(own.split("|")) for own in each.signature.split()) for each in LAYOUTS)
    return next((layout for layout, fit in zip(LAYOUTS, fits, strict=True) if fit), None)


def are_summary_statistics(header: Sequence[str]) -> bool:
    return bool(layout_of(header) or set(map(_plain, header)) & {"effectallele", "testedallele"})


def find_columns(header: Sequence[str], stated: Mapping[str, str], source: str) -> dict[str, int]:
    """Return the position of each role's column, refusing a table that lacks what is needed.

    The user's `stated` roles come first. One that is stated to be "" is not read.
    """
    names, layout = list(map(_plain, header)), layout_of(header)
    wanted = {role: own.split() for role, own in ROLES.items()}
    for role, _, name in (own.partition("=") for own in (layout.roles.split() if layout else ())):
        wanted[role] = [name, *wanted.get(role, ())]
    columns: dict[str, int] = {}
    for role, name in stated.items():
        if role not in ROLES:
            raise InputError(f"A GWAS has no role {role!r}. The roles are {', '.join(ROLES)}.")
        columns |= {role: column_position(list(header), name, source)} if name else {}
    for role in (role for role in wanted if role not in stated):
        free = [name * (place not in columns.values()) for place, name in enumerate(names)]
        if name := next((name for name in wanted[role] if name in free), ""):
            if free.count(name) > 1:
                raise InputError(
                    f"{source} has two columns {header[free.index(name)]!r}. Keep one."
                )
            columns[role] = free.index(name)
    if "odds_ratio" in stated and "beta" not in stated:
        columns.pop("beta", None)
    if stated.keys() & {"effect_allele", "other_allele"} and "effect_allele" not in stated:
        columns.pop("effect_allele", None)  # the layout is not to be trusted, then
    _require(set(columns), f"{source}, whose columns are {examples(header, 12)},")
    return columns


def _require(roles: set[str], source: str) -> None:
    signed, sure = {"beta", "odds_ratio"}, {"standard_error", "p", "log10_p", "ci_lower"}
    has_place = {"chromosome", "position"} <= roles
    needs = {
        "effect_allele": ("effect_allele" in roles, "which allele the effects are of"),
        "other_allele": ("other_allele" in roles, "which the other allele is"),
        "id": ("id" in roles or has_place, "the variants' IDs, or their chromosomes and positions"),
        "beta": (roles & {*signed, "z", "format"}, "the effects: a beta, an odds_ratio or a z"),
        "standard_error": (roles & {*sure, "z", "format"}, "their standard_error, or their p"),
    }
    for role, (is_met, what) in needs.items():
        if not is_met:
            raise InputError(f"{source} does not say {what}. Name it: {_HOW.format(role)}.")
