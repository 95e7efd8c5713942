"""From groups of mapped traits to the tables of one study, with what only all of them show."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.analyses.mediation.group_tables import group_tables
from causeqtl.analyses.mediation.overview import passing_loci
from causeqtl.analyses.mediation.sharing import coverages, shared_loci
from causeqtl.analyses.mediation.study_result import OF_A_TRAIT, StudyResult
from causeqtl.base.arrays import Floats
from causeqtl.results.folder import Run
from causeqtl.results.result import Result
from causeqtl.stats.error_rates import q_values

Tables = dict[str, pd.DataFrame]
_DROPPED = ["kind", "id", "reason"]


class Group(NamedTuple):
    """A group is the traits that share one preparation."""

    account: Run  # its part of run.json
    dropped: pd.DataFrame  # for all of its traits
    has_long_ld: bool = False  # as in a cross, or among founders


def in_order(parts: Sequence[Tables], order: Sequence[str]) -> Tables:
    """Joins the `parts` of each table, with their column `trait` in this order."""
    trait_names = pd.Index(order, dtype=object)
    tables = {}
    for name in parts[0]:
        table = _stacked([part[name] for part in parts])
        rows = np.argsort(trait_names.get_indexer(table["trait"]), kind="stable")
        tables[name] = table.iloc[rows].reset_index(drop=True)
    return tables


def _stacked(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Joins tables, without letting an empty one change the types of the columns."""
    with_rows = [table for table in tables if len(table)]
    return pd.concat(with_rows or [tables[0]], ignore_index=True)


def compared(tables: Tables, groups: Sequence[Group], chromosomes: pd.DataFrame) -> Tables:
    """Adds the false discovery rates over all traits, and the loci that they share."""
    loci = tables["loci"]
    p_values = loci.pop("p_extended") if "p_extended" in loci else loci["p_fwer"]
    after_p_fwer = list(loci).index("p_fwer") + 1
    loci.insert(
        after_p_fwer, "q_value", _q_values(loci, p_values.to_numpy(), len(tables["traits"]))
    )

    passing = passing_loci(loci.assign(p_value=p_values))
    credible = tables["credible_sets"]
    has_long_ld = any(group.has_long_ld for group in groups)
    by_interval = has_long_ld and bool(passing["start"].notna().all())
    shared = shared_loci(passing, credible, by_interval)
    markers = min(group.account["counts"]["snps"] for group in groups)
    coverage = coverages(passing, credible, by_interval, chromosomes, markers)
    of_groups = group_tables(shared, passing.assign(coverage=coverage), tables)
    return tables | {"shared": shared} | of_groups


def gathered(
    run: Run,
    groups: Sequence[Group],
    tables: Tables,
    chromosomes: pd.DataFrame,
    left_out: Mapping[str, str],
) -> StudyResult:
    """Makes the result. In the table `traits`, the column `preparation` numbers the groups."""
    dropped = _dropped(groups, tables["dropped"], left_out)
    accounts = [group.account for group in groups]
    largest = max(accounts, key=lambda account: account["counts"]["samples"])
    of_study = {
        "adjustments": _common_lines(accounts, "adjustments"),
        "relatedness": _common_lines(accounts, "relatedness"),
        "counts": largest["counts"] | {"traits": len(tables["traits"]), "cases": None},
        "preparations": accounts,
    }
    return StudyResult(run | of_study, tables | {"dropped": dropped, "chromosomes": chromosomes})


def _common_lines(accounts: Sequence[Run], key: str) -> list[str]:
    return [line for line in accounts[0][key] if all(line in account[key] for account in accounts)]


def _q_values(loci: pd.DataFrame, p_values: Floats, trait_count: int) -> Floats:
    """Gives local loci and distant ones each a false discovery rate of their own.

    Local QTLs are many and strong. In one list with them, a tenth of that list could be false, and
    nearly all of those would be distant.
    """
    is_local = loci["local"].to_numpy(bool) if "local" in loci else np.zeros(len(loci), bool)
    rates = np.empty(len(loci))
    for in_list in (is_local, ~is_local):
        # Every trait was searched for a locus of this kind, and once more after each that it has.
        searches = trait_count + int(in_list.sum())
        rates[in_list] = _benjamini_hochberg(p_values[in_list], searches)
    return rates


def _benjamini_hochberg(p_values: Floats, tests: int) -> Floats:
    """Gives Benjamini and Hochberg's (1995) q-values, for some of the p-values of so many tests."""
    largest_first = np.argsort(-p_values, kind="stable")
    at_least_as_small = np.arange(len(p_values), 0, -1)
    rates = np.empty(len(p_values))
    rates[largest_first] = q_values(tests * p_values[largest_first], at_least_as_small)
    return rates


def _dropped(
    groups: Sequence[Group], of_traits: pd.DataFrame, left_out: Mapping[str, str]
) -> pd.DataFrame:
    """Lists once what every group dropped, then what only some did, and then only one trait."""
    of_groups = pd.concat(
        [group.dropped.assign(preparation=number) for number, group in enumerate(groups, 1)]
    )
    is_everywhere = of_groups.groupby(_DROPPED)["preparation"].transform("nunique") == len(groups)
    common = of_groups[is_everywhere & (of_groups["preparation"] == 1)]
    unused_traits = pd.DataFrame(
        {"kind": "trait", "id": list(left_out), "reason": list(left_out.values())}
    )
    table = _stacked(
        [
            common.assign(preparation=0),
            unused_traits.assign(preparation=0),
            of_groups[~is_everywhere],
            of_traits.assign(preparation=0),
        ]
    )
    table["trait"] = table["trait"].fillna("") if "trait" in table else ""
    return table.astype({"preparation": int, "trait": object})


def of_saved_traits(results: Sequence[Result]) -> StudyResult:
    """Joins the results that earlier releases saved in a subfolder for each trait."""
    names = [result.run["settings"]["phenotype"] for result in results]
    groups = [Group(result.run, result.tables["dropped"]) for result in results]
    parts = [_as_part(result, number) for number, result in enumerate(results, 1)]
    first = results[0]
    run = first.run | {
        "analysis": StudyResult.analysis,
        "settings": first.run["settings"] | {"phenotype": names},
    }
    chromosomes = first.tables["chromosomes"]
    tables = compared(in_order(parts, names), groups, chromosomes)
    return gathered(run, groups, tables, chromosomes, {})


def _as_part(result: Result, preparation: int) -> Tables:
    """Turns one trait's result into its part of a study's tables."""
    tables = dict(result.tables)
    counts = result.run["counts"]
    row = {"samples": counts["samples"], "loci": len(tables["loci"])}
    row |= {key: np.nan if counts.get(key) is None else counts[key] for key in OF_A_TRAIT}
    tables["traits"] = pd.DataFrame([row | {"coding": "", "preparation": preparation}])
    tables["dropped"] = tables["dropped"][:0]  # its group has those rows
    del tables["chromosomes"]
    trait = result.run["settings"]["phenotype"]
    return {name: table.assign(trait=trait)[["trait", *table]] for name, table in tables.items()}
