"""Say which column of a GWAS is which: by its program's layout, by name, or as the user says."""

import json
import os
import re
import shlex
from collections.abc import Collection, Mapping, Sequence

from causeqtl.base.errors import InputError, examples
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.layouts import ROLES, Layout, called, has_any, plain
from causeqtl.formats.tables.identifiers import column_position

P_ROLES = ("log10_p", "ln_p", "p")
_OF_ALLELES = ("effect_allele", "other_allele", "alternative", "allele_count")
# Once the user has named the column of a role, these roles are not looked for.
_DISPLACED = {
    "beta": ("odds_ratio",),
    "odds_ratio": ("beta",),
    **dict.fromkeys(P_ROLES, P_ROLES),
}
# Regular expressions for the names that suggest a role, in lower case and with _ for punctuation.
# They only fill in the call that a refusal shows. Earlier roles take their columns first.
_HINTS = {
    "effect_allele": (
        r"(eff|risk|inc|test|coded|assessed)\w*al(lele)?",
        r"a(llele)?_?1",
        r"alt(_?allele)?|a(llele)?_?b|minor_?allele",
    ),
    "other_allele": (
        r"(other|non|dec|base)\w*al(lele)?",
        r"a(llele)?_?[02]",
        r"ref(erence)?(_?allele)?|a(llele)?_?a|major_?allele|a(llele)?_?1|alt",
    ),
    "chromosome": (r"\w*chr\w*|contig",),
    "position": (r"(\w*_)?(pos|position|bp|location)(_\w*|\d*)|begin|start",),
    "id": (r"(db)?(rs|snp|marker|variant)\w*", r"\w*(id|name|snp)"),
    "standard_error": (r"(\w*_)?(se|std_?err\w*|sebeta|standard_error)(_\w*)?",),
    "odds_ratio": (r"(\w*_)?(or|odds)(_\w*)?",),
    "beta": (r"(\w*_)?(beta\w*|eff|effects?|est|estimate|slope|coef\w*)(_\w*|\d)?",),
    "log10_p": (r"(?!\w*het)\w*log_?10_?p\w*",),
    "p": (r"(?!\w*(het|hwe))(\w*_)?(p|p_?val\w*)(_\w*)?",),
    "z": (r"(\w*_)?z(_?score)?(_\w*)?",),
    "frequency": (r"(?!\w*(minor|major|ref|case))(\w*_)?(\w*freq\w*|frq|e?af\d?)(_\w*)?",),
}


def find_columns(header: Sequence[str], layout: Layout, source: Source) -> dict[str, int]:
    """Return the position of each role's column, refusing a table that lacks what is needed.

    The user's stated roles come first. A role that is stated to be "" is not read.
    """
    stated = source.choices.stated_roles
    columns: dict[str, int] = {}
    for role, name in stated.items():
        if role not in ROLES:
            raise InputError(f"A GWAS has no role {role!r}. The roles are {', '.join(ROLES)}.")
        if name:
            columns[role] = column_position(list(header), name, source.name)
    displaced = {other for role in columns for other in _DISPLACED.get(role, ())}
    if "frequency" in stated:
        displaced |= {"frequency_allele", "allele_count"}
    for role, names in _names_by_role(layout, stated).items():
        if role in stated or role in displaced:
            continue
        # The Neale lab's one column is both a variant's ID and its description.
        taken = () if role == "variant" else columns.values()
        position = free_column(header, names, taken, source, role)
        if position is not None:
            columns[role] = position
    _require(header, columns, layout, source)
    return columns


def _names_by_role(layout: Layout, stated: Mapping[str, str]) -> dict[str, list[str]]:
    """List the names to look for in each role: the layout's first, and then the usual ones."""
    unusual = layout.unusual.split()
    names_by_role = {role: names.split() for role, names in ROLES.items() if role not in unusual}
    # A user who corrects one allele may disagree with the layout on both.
    corrects_alleles = any(
        stated.get(role) and not has_any([plain(stated[role])], layout.roles.get(role, ""))
        for role in ("effect_allele", "other_allele")
    )
    for role, names in layout.roles.items():
        if not (corrects_alleles and role in _OF_ALLELES):
            names_by_role[role] = names.split() + names_by_role.get(role, [])
    return names_by_role


def free_column(
    header: Sequence[str], names: Sequence[str], taken: Collection[int], source: Source, role: str
) -> int | None:
    """Return the position of the column with the first of these names, among those not taken.

    Of two names that differ only in punctuation, as rsid and rs_id do, the exact one counts.
    """
    free = {position: plain(name) for position, name in enumerate(header) if position not in taken}
    for name in names:
        spellings = called(name, set(free.values()))
        namesakes = [position for position in free if free[position] in spellings]
        exact = [position for position in namesakes if header[position].lower() == name.lower()]
        if len(exact or namesakes) == 1:
            return (exact or namesakes)[0]
        if not namesakes:
            continue
        written = [header[position] for position in namesakes]
        if len(set(written)) < len(written) or role not in ROLES:
            raise InputError(f"{source.name} has two columns {written[0]!r}. Keep one.")
        raise InputError(
            f"{source.name} has the columns {examples(written)}. To take the first, give it as"
            f"{call_with(source, {role: written[0]})}"
        )
    return None


def _require(
    header: Sequence[str], columns: Mapping[str, int], layout: Layout, source: Source
) -> None:
    """Refuse a GWAS whose roles do not give each variant's identity, effect allele and z-score.

    It asks for all that is lacking at once, in a call with the likeliest columns.
    """
    roles = {*columns, *layout.fields, *re.compile(layout.in_id).groupindex}
    guesses = _guesses(header, columns, {*roles, *source.choices.stated_roles})
    if not layout.needs_alleles:
        roles.add("effect_allele")
    lacking = _lacking(roles)
    if "feature" in layout.roles and "feature" not in roles:
        lacking["feature"] = "which gene or other feature each row is of"
        guesses["feature"] = "COLUMN"
    # Without the other allele a row is still matched, but less surely.
    if "other_allele" in guesses:
        lacking["other_allele"] = "which the other allele is"
    if not lacking:
        return
    unguessed = dict.fromkeys(_lacking({*roles, *guesses}), "COLUMN")
    advice = "Check the columns in this call"
    if {"effect_allele", "other_allele"} <= guesses.keys():
        advice = (
            f"This call takes the effects to be of {guesses['effect_allele']}. If the file's "
            f"documentation says {guesses['other_allele']}, swap the two, or every sign is reversed"
        )
    raise InputError(
        f"{source.name}, whose columns are {examples(header, 20)}, does not say "
        f"{'; nor '.join(lacking.values())}. {advice}:{call_with(source, guesses | unguessed)}"
    )


def _lacking(roles: set[str]) -> dict[str, str]:
    """Say what these roles leave unknown, each by the role that would most simply tell it."""
    lacking = {}
    if "effect_allele" not in roles:
        lacking["effect_allele"] = "which allele the effects are of"
    if "id" not in roles and not {"chromosome", "position"} <= roles:
        lacking["id"] = "the variants' IDs, or their chromosomes and positions"
    if roles.isdisjoint({"z", "beta", "odds_ratio"}):
        lacking["beta"] = "the effects: a beta, an odds_ratio or a z"
    has_interval = {"ci_lower", "ci_upper"} <= roles
    if roles.isdisjoint({"z", "standard_error", "chi_square", *P_ROLES}) and not has_interval:
        lacking["standard_error"] = "the effects' standard_error, or their p"
    return lacking


def _guesses(header: Sequence[str], columns: Mapping[str, int], known: set[str]) -> dict[str, str]:
    """Guess the column of each role that is not `known`, where a name suggests one."""
    free = [name for position, name in enumerate(header) if position not in columns.values()]
    guesses: dict[str, str] = {}
    for role, hints in _HINTS.items():
        if not {*known, *guesses}.isdisjoint([role, *_DISPLACED.get(role, ())]):
            continue
        hinted = [name for hint in hints for name in free if re.fullmatch(hint, _in_words(name))]
        if hinted:
            guesses[role] = hinted[0]
            free.remove(hinted[0])
    return guesses


def _in_words(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_").lower()


def call_with(source: Source, roles: Mapping[str, str]) -> str:
    """Word the end of a refusal: the user's input with these further roles, in each language."""
    stated = source.choices.stated_roles
    kept = {role: name for role, name in stated.items() if not name or name not in roles.values()}
    roles = kept | dict(roles)
    others = {key: value for key, value in source.choices.choices.items() if key != "roles"}

    given = source.choices.path
    if source.path is None:
        in_python = in_r = "table"
    elif isinstance(given, list | tuple):
        paths = ", ".join(_quoted(os.fspath(path)) for path in given)
        in_python = f"[{paths}]"
        in_r = f"c({paths})"
    else:
        in_python = in_r = _quoted(os.fspath(given))
    keywords = "".join(f", {key}={_quoted(value)}" for key, value in others.items())
    listed = ", ".join(f"{role} = {_quoted(name)}" for role, name in roles.items())
    options = others | {"roles": "+".join(f"{role}={name}" for role, name in roles.items())}
    in_shell = [shlex.quote(f"{source.title}.{key}={value}") for key, value in options.items()]
    return (
        f"\n  cq.Table({in_python}{keywords}, roles={_quoted(roles)})"
        f"\n  in R: cq_table({in_r}{keywords}, roles = list({listed}))"
        f"\n  in the shell: --read {' --read '.join(in_shell)}"
    )


def _quoted(value: object) -> str:
    """Write text as both Python and R read it, or a dictionary as Python does."""
    return json.dumps(value, ensure_ascii=False)
