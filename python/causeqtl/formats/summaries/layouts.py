"""The table of layouts: by which columns each program's summary statistics are known."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

# Here and below, names of columns are parted by spaces, in order of preference. Case and
# punctuation do not count, and a final * stands for any ending.
#
# These are the roles that a user may state, with their usual names. A1 and ALT are not among those:
# programs disagree on which allele they are.
ROLES = {
    "id": "rsid rsids snp snpid MarkerName marker_id id variant_id marker variant",
    "chromosome": "chromosome chr chrom",
    "position": "base_pair_location position pos bp",
    "effect_allele": "effect_allele ea tested_allele coded_allele",
    "other_allele": "other_allele non_effect_allele nea oa non_coded_allele",
    "beta": "beta effect b log_or effect_size",
    "odds_ratio": "odds_ratio or hazard_ratio hr",
    "standard_error": "standard_error se stderr log_or_se sebeta",
    "ci_lower": "ci_lower or_lower l95",
    "ci_upper": "ci_upper or_upper u95",
    "z": "z z_score z_stat",
    "chi_square": "chisq chi2 chi_square",
    "p": "p_value p pval",
    "log10_p": "neg_log_10_p_value neg_log10_pval neg_log10_p log10_p mlog10p mlogp lp",
    "ln_p": "ln_p ln_pval",
    "frequency": "effect_allele_frequency effect_allele_freq eaf freq_effect freq_tested_allele*",
    "n": "n obs_ct total_sample_size sample_size n_total neff",
    "cases": "n_case n_cases ncas cases",
    "controls": "n_ctrl n_control n_controls ncon controls",
    "test": "test",
    # Only eQTL statistics have these: what was measured, and its gene if that is another name.
    "feature": "",
    "gene": "",
}
# A file with any of these columns is of cases and controls, and its effects are log odds.
OF_CASES = "af_case* af_alt_cases maf_cases a1freq_cases fcas frq_u_* f_u p_noSPA is.SPA*"


class Flag(NamedTuple):
    """A Flag is a column in which a program rejects some of its own results."""

    column: str
    reason: str  # for which the rows are said to be left out
    failed: tuple[str, ...] = ()  # the cells that reject a row, in upper case
    passed: tuple[str, ...] = ()  # or else the only cells that do not


class Layout(NamedTuple):
    """A Layout says by which columns a program's output is recognised, and what they mean.

    Besides those of ROLES, it may give these roles: `alternative`, the other allele where the one
    so called is the effect's; `frequency_allele`, the allele whose frequency is given, if that
    varies; `allele_count`, the copies of the effect allele, among `allele_number`; `variant`,
    which `in_id` describes if the ID is another column; and `format`, the keys of `fields`.
    """

    name: str
    signature: str  # the columns that it always has
    roles: Mapping[str, str]  # the column of each role; if it is absent, those in ROLES are tried
    one_of: str = ""  # further columns, of which it has at least one
    unusual: str = ""  # the roles for which the names in ROLES would mislead
    in_id: str = ""  # a regular expression for a variant's ID, whose groups are named after roles
    fields: Mapping[str, str] = {}  # the keys of each role, if a trait's values share one cell
    flags: tuple[Flag, ...] = ()
    models_in_log: Mapping[str, str] = {}  # as OTHER_MODELS, by a pattern in its program's log
    needs_alleles: bool = True


_FAILED_TEST = "that their program marks as failed"
_LOW_CONFIDENCE = "marked as of low confidence"
# These count in any layout, since files are often passed on with some columns renamed.
FLAGS = (
    Flag("ERRCODE", _FAILED_TEST, passed=(".", "", "NA")),  # PLINK 2
    Flag("EXTRA", _FAILED_TEST, failed=("TEST_FAIL",)),  # regenie
    Flag("CONVERGE", _FAILED_TEST, failed=("0",)),  # fastGWA
    Flag("low_confidence_variant", _LOW_CONFIDENCE, failed=("TRUE",)),  # the Neale lab
    Flag(
        "hm_code",
        "that the GWAS Catalog could not harmonise",
        failed=("9", "14", "15", "16", "17", "18", "19"),
    ),
)
ADDITIVE_TESTS = ("ADD", "")
# Beside a test that matches one of these, PLINK's ADD is not the variant's additive effect.
_INTERACTION = "an interaction model, whose ADD is the effect where each covariate is 0"
OTHER_MODELS = {
    r"ADDx.+": _INTERACTION,
    r"DOMDEV": "a genotypic model, whose ADD compares only the two homozygotes",
}
# With hide-covar, PLINK writes no row for an interaction, and only its log tells of one.
_IN_PLINKS_LOG = {r"--(glm|linear|logistic) (.* )?interaction\b": _INTERACTION}

_A1 = {"effect_allele": "A1", "other_allele": "A2"}
_ALLELE_1_OF_2 = {"effect_allele": "Allele1", "other_allele": "Allele2"}
_ALLELE_1_OF_0 = {"effect_allele": "ALLELE1", "other_allele": "ALLELE0"}
_ALT = {"effect_allele": "ALT", "other_allele": "REF"}


def _pan_ukb(population: str) -> Layout:
    """Describe one population's columns. Its pval_ is not read, as releases differ in its scale."""
    return Layout(
        f"Pan-UKB ({population})",
        f"ref alt beta_{population} se_{population}",
        {
            **_ALT,
            "beta": f"beta_{population}",
            "standard_error": f"se_{population}",
            "log10_p": f"neglog10_pval_{population}",
            "frequency": f"af_{population} af_controls_{population}",
        },
        flags=(Flag(f"low_confidence_{population}", _LOW_CONFIDENCE, failed=("TRUE",)),),
    )


LAYOUTS = (
    Layout(
        "the GWAS Catalog",
        "hm_effect_allele hm_other_allele",
        {
            "id": "hm_rsid",
            "chromosome": "hm_chrom",
            "position": "hm_pos",
            "effect_allele": "hm_effect_allele",
            "other_allele": "hm_other_allele",
            "beta": "hm_beta",
            "odds_ratio": "hm_odds_ratio",
            "ci_lower": "hm_ci_lower",
            "ci_upper": "hm_ci_upper",
            "frequency": "hm_effect_allele_frequency",
        },
        unusual="beta odds_ratio ci_lower ci_upper z frequency",  # those are of the author's allele
    ),
    Layout("GWAS-SSF", "chromosome base_pair_location standard_error p_value", {}),
    Layout(
        "PLINK 2",
        "A1 OBS_CT",
        {
            "effect_allele": "A1",
            "other_allele": "REF OMITTED AX",
            "alternative": "ALT ALT1",
            "z": "T_STAT Z_STAT T_OR_F_STAT Z_OR_F_STAT",
            "frequency": "A1_FREQ",
        },
        models_in_log=_IN_PLINKS_LOG,
    ),
    Layout(
        "PLINK 1.9",
        "SNP BP A1",
        {**_A1, "z": "STAT", "frequency": "F_U", "n": "NMISS"},
        one_of="NMISS F_U P(R)",
        models_in_log=_IN_PLINKS_LOG,
    ),
    Layout(
        "regenie",
        "GENPOS ALLELE0 ALLELE1 LOG10P",
        {**_ALLELE_1_OF_0, "position": "GENPOS", "frequency": "A1FREQ"},
        flags=(Flag("LOG10P", _FAILED_TEST, failed=("NA", "")),),
    ),
    Layout(
        "BOLT-LMM",
        "ALLELE1 ALLELE0",
        {
            **_ALLELE_1_OF_0,
            "p": "P_BOLT_LMM P_BOLT_LMM_INF P_LINREG",
            "chi_square": "CHISQ_BOLT_LMM CHISQ_BOLT_LMM_INF CHISQ_LINREG",
            "frequency": "A1FREQ",
        },
        one_of="P_BOLT_LMM* P_LINREG A1FREQ",
    ),
    Layout(
        "GEMMA",
        "rs ps allele1 allele0",
        {
            **_ALLELE_1_OF_0,
            "id": "rs",
            "position": "ps",
            "p": "p_wald p_lrt p_score",
            "frequency": "af",
            "n": "n_obs",
        },
    ),
    Layout(
        "SAIGE",
        "Allele1 Allele2",
        {"effect_allele": "Allele2", "other_allele": "Allele1", "frequency": "AF_Allele2"},
        one_of="AF_Allele2 AC_Allele2 p.value.NA varT",
    ),
    Layout(
        "GIANT",
        "Allele1 Allele2 Freq.Allele1.HapMapCEU",
        {**_ALLELE_1_OF_2, "frequency": "Freq.Allele1.HapMapCEU"},
    ),
    Layout("GIANT", "A1 A2 Freq1.Hapmap", {**_A1, "frequency": "Freq1.Hapmap"}),
    Layout("GIANT", "Tested_Allele Other_Allele Freq_Tested_Allele*", {}),
    Layout(
        "METAL",
        "Allele1 Allele2",
        {**_ALLELE_1_OF_2, "log10_p": "log(P)", "frequency": "Freq1", "n": "Weight"},
        one_of="StdErr Weight Zscore Freq1 Direction",
    ),
    Layout("fastGWA", "CHR SNP POS A1 A2 AF1", {**_A1, "frequency": "AF1"}),
    Layout("GCTA", "SNP A1 A2 freq b se p", {**_A1, "frequency": "freq"}),
    Layout(
        "the PGC",
        "A1 A2",
        {
            **_A1,
            "chromosome": "hg19chrc hg18chr",
            "frequency": "FRQ_U_* FCON CEUaf",
            "n": "Neff_half NEFFDIV2",
            "cases": "Nca",
            "controls": "Nco",
        },
        one_of="FRQ_U_* FCON ngt",
    ),
    Layout("the PGC", "EA NEA FCON", {"frequency": "FCON"}),
    Layout(
        "EPACTS",
        "MARKER_ID NS AC CALLRATE",
        {
            "position": "BEGIN BEG",
            "z": "ZSTAT TSTAT STAT SCORE",
            "allele_count": "AC",
            "n": "NS",
            "cases": "NS.CASE N.CASE",
            "controls": "NS.CTRL N.CTRL",
        },
        in_id=r"^[^:]+:\d+_(?P<other_allele>[^/_]+)/(?P<effect_allele>[^/_]+)",
    ),
    Layout(
        "the Neale lab",
        "variant n_complete_samples",
        {
            "z": "tstat",
            "variant": "variant",
            "frequency": "minor_AF",
            "frequency_allele": "minor_allele",
            "allele_count": "AC",
            "n": "n_complete_samples",
        },
        in_id=r"^(?P<chromosome>[^:]+):(?P<position>\d+):(?P<other_allele>\w+):"
        r"(?P<effect_allele>\w+)$",
    ),
    Layout(
        "FinnGen",
        "ref alt sebeta",
        {**_ALT, "frequency": "af_alt"},
        one_of="af_alt rsids nearest_genes",
    ),
    # The largest population comes before the meta-analyses, whose LD is that of no one population.
    *map(_pan_ukb, ("EUR", "meta_hq", "meta", "CSA", "AFR", "EAS", "MID", "AMR")),
    Layout(
        "GWAS-VCF",
        "CHROM POS ID REF ALT FILTER FORMAT",
        {**_ALT, "format": "FORMAT"},
        fields={
            "beta": "ES",
            "standard_error": "SE",
            "z": "EZ",
            "log10_p": "LP",
            "frequency": "AF",
            "n": "NE NS SS",
            "cases": "NC",
        },
        flags=(Flag("FILTER", "failing FILTER", passed=("PASS", ".", "")),),
    ),
)
NO_LAYOUT = Layout("", "", {})


def plain(name: str) -> str:
    """Reduce a column's name to lower case, without punctuation."""
    return re.sub(r"[\W_]", "", name).lower()


def called(name: str, plain_names: Collection[str]) -> list[str]:
    """List those of some `plain` names of columns that a name of the tables above stands for."""
    start = plain(name)
    if name.endswith("*"):
        return [column for column in plain_names if column.startswith(start)]
    return [start] if start in plain_names else []


def has_any(plain_names: Collection[str], names: str) -> bool:
    return any(called(name, plain_names) for name in names.split())


def layout_of(
    header: Sequence[str], stated: Collection[str] = (), layouts: Sequence[Layout] = LAYOUTS
) -> Layout:
    """Return the first of the layouts that the header fits, or else NO_LAYOUT.

    Of several, one whose effects are among the columns that the user `stated` comes first.
    """
    names = set(map(plain, header))
    fitting = []
    for layout in layouts:
        has_signature = all(has_any(names, name) for name in layout.signature.split())
        if has_signature and (not layout.one_of or has_any(names, layout.one_of)):
            fitting.append(layout)
    stated_names = set(map(plain, stated))
    chosen = [layout for layout in fitting if has_any(stated_names, layout.roles.get("beta", ""))]
    return [*chosen, *fitting, NO_LAYOUT][0]


def are_summary_statistics(header: Sequence[str]) -> bool:
    names = set(map(plain, header))
    return layout_of(header) is not NO_LAYOUT or has_any(names, "effect_allele tested_allele")
