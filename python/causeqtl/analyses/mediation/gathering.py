"""From groups of mapped traits to the tables of one study, with what only all of them show."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from causeqtl.analyses.mediation.overview import passing_loci
from causeqtl.analyses.mediation.sharing import shared_loci
from causeqtl.analyses.mediation.study_result import OF_A_TRAIT, StudyResult
from causeqtl.base.arrays import Floats
from causeqtl.results.folder import Run
from causeqtl.results.result import Result
from causeqtl.stats.error_rates import q_values

Tables = dict[str, pd.DataFrame]
_DROPPED = ["kind", "id", "reason"]


class Group(NamedTuple):
    """A group is the traits that were prepared alike."""

    account: Run  # its own part of run.json
    dropped: pd.DataFrame  # for all of its traits
    has_long_ld: bool = False


def in_order(parts: Sequence[Tables], order: Sequence[str]) -> Tables:
    """Joins the `parts` of each table, with their column `trait` in this order."""
    tables, names = {}, pd.Index(order, dtype=object)
    for name, first in parts[0].items():
        table = pd.concat(
            [own[name] for own in parts if len(own[name])] or [first], ignore_index=True
        )
        ranks = np.argsort(names.get_indexer(table["trait"]), kind="stable")
        tables[name] = table.iloc[ranks].reset_index(drop=True)
    return tables


def compared(tables: Tables, groups: Sequence[Group]) -> Tables:
    """Adds the false discovery rates over all traits, and the loci that they share."""
    loci, traits = tables["loci"], tables["traits"]
    p_values = (loci.pop("p_extended") if "p_extended" in loci else loci["p_fwer"]).to_numpy()
    # Each trait is searched once, and once more after each locus.
    loci.insert(list(loci).index("p_fwer") + 1, "q_value", _q(p_values, len(traits) + len(loci)))
    by_interval = any(group.has_long_ld for group in groups)
    return tables | {
        "shared": shared_loci(passing_loci(loci), tables["credible_sets"], by_interval)
    }


def gathered(
    run: Run,
    groups: Sequence[Group],
    tables: Tables,
    chromosomes: pd.DataFrame,
    left_out: Mapping[str, str],
) -> StudyResult:
    """Makes the result. In the table `traits`, the column `preparation` numbers the groups."""
    dropped = _dropped(groups, tables["dropped"], left_out)
    tables = tables | {"dropped": dropped, "chromosomes": chromosomes}
    accounts = [group.account for group in groups]
    common = {
        key: [line for line in accounts[0][key] if all(line in own[key] for own in accounts)]
        for key in ("adjustments", "relatedness")
    }
    counts = max((own["counts"] for own in accounts), key=lambda own: own["samples"])
    counts = counts | {"traits": len(tables["traits"]), "cases": None}
    return StudyResult(run | common | {"counts": counts, "preparations": accounts}, tables)


def _q(p_values: Floats, tests: int) -> Floats:
    """Gives Benjamini and Hochberg's (1995) q-values, for some of the p-values of so many tests."""
    order, q = np.argsort(-p_values, kind="stable"), np.empty(len(p_values))
    q[order] = q_values(tests * p_values[order], np.arange(len(order), 0, -1))
    return q


def _dropped(
    groups: Sequence[Group], of_traits: pd.DataFrame, left_out: Mapping[str, str]
) -> pd.DataFrame:
    """Lists once what every group dropped, then what only one did, and then only one trait."""
    table = pd.concat([own.dropped.assign(preparation=n) for n, own in enumerate(groups, 1)])
    everywhere = table.groupby(_DROPPED)["preparation"].transform("nunique") == len(groups)
    common = table[everywhere & (table["preparation"] == 1)].assign(preparation=0)
    unused = pd.DataFrame(
        {"kind": "trait", "id": list(left_out), "reason": list(left_out.values())}
    )
    parts = [
        common,
        unused.assign(preparation=0),
        table[~everywhere],
        of_traits.assign(preparation=0),
    ]
    table = pd.concat([own for own in parts if len(own)] or [common], ignore_index=True)
    table["trait"] = table["trait"].fillna("") if "trait" in table else ""
    return table.astype({"preparation": int, "trait": object})


def of_saved_traits(results: Sequence[Result]) -> StudyResult:
    """Joins the results that earlier releases saved in a subfolder for each trait."""
    groups, parts, names = (
        list[Group](),
        [],
        [result.run["settings"]["phenotype"] for result in results],
    )
    for name, result in zip(names, results, strict=True):
        tables, counts = dict(result.tables), result.run["counts"]
        row = {"samples": counts["samples"], "loci": len(tables["loci"])}
        row |= {key: np.nan if counts.get(key) is None else counts[key] for key in OF_A_TRAIT}
        dropped, tables["traits"] = (
            tables["dropped"],
            pd.DataFrame([row | {"coding": "", "preparation": len(groups) + 1}]),
        )
        tables["dropped"] = dropped[:0]
        del tables["chromosomes"]
        parts.append({key: own.assign(trait=name)[["trait", *own]] for key, own in tables.items()})
        groups.append(Group(result.run, dropped))
    run = results[0].run
    run = run | {
        "analysis": StudyResult.analysis,
        "settings": run["settings"] | {"phenotype": names},
    }
    tables = compared(in_order(parts, names), groups)
    return gathered(run, groups, tables, results[0].tables["chromosomes"], {})
