"""What each term of the model of genes earns: it is removed, and the same loci are judged again.

python terms.py [--replicates N] [--seed S] [--parts routes,proven,...] [--full-only] [term ...]

Two scores are given: the log probability of the true gene, and that of the true claim about
mediation, which is either that this gene mediates or that none does. A removal's row has its mean
change in each, so a term earns its place if that is negative. Calls are counted as right / false.
"""

import argparse
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import product
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import causeqtl as cq
from causeqtl.mapping.examining import Kept, examine
from designs import QUIET, in_ethanol, plant_hidden_factors
from mediation import DESIGNS
from support.planted import gwas
from support.planted.layers import plant_layers, plant_unseen
from support.planted.mediators import Scenario, load, plant
from support.planted.proven import proven_genes, yeast_in
from support.planted.routes import ROUTES, THROUGH_EXPRESSION, plant_gene, study_around
from support.planted.scoring import CALL
from support.removals import OF_A_GWAS, OF_A_MEASURED_TRAIT, REMOVALS
from support.timing import THREADS, show

PARTS = [
    "routes",
    "standard",
    "harder",
    "layers",
    "tissue",
    "factors",
    "proven",
    "neighbours",
    "gwas",
]
FULL = "(full model)"
# This is added to a probability before its logarithm is taken, so that no one locus decides a mean.
FLOOR = 0.002
# Each replicate adds so many real loci: traits of proven genes, and each data set's neighbours.
PROVEN_A_REPLICATE = 10
NEIGHBOURS_A_REPLICATE = 2


class Truth(NamedTuple):
    genes: list[str]  # any of these is right; there is none if the cause is not known
    is_mediated: bool | None  # by the expression that the study has, or None if that is not known


class Case(NamedTuple):
    study: cq.Study
    lead: str
    truth: Truth
    trait: str | None = None


def route_case(data: str, route: str, seed: list[int]) -> Case:
    planted = plant_gene(load(data), route, seed)
    return Case(planted.study, planted.lead, Truth([planted.gene], route in THROUGH_EXPRESSION))


def design_case(data: str, scenario: Scenario, seed: list[int]) -> Case:
    planted = plant(load(data), scenario, seed)
    if planted.mediator is None:
        return Case(planted.study, planted.lead, Truth([], False))
    return Case(planted.study, planted.lead, Truth([planted.mediator], True))


def layers_case(data: str, is_chain: bool, seed: list[int]) -> Case:
    planted = plant_layers(load(data), is_chain, seed)
    return Case(planted.study, planted.lead, Truth([planted.gene], True))


def tissue_case(seed: list[int]) -> Case:
    planted = plant_unseen(in_ethanol(), load("yeast").expression, seed)
    return Case(planted.study, planted.lead, Truth([planted.gene], None))


def factors_case(seed: list[int]) -> Case:
    planted = plant_hidden_factors(False, seed)
    return Case(planted.study, planted.lead, Truth([planted.gene], True))


def proven_case(row: dict[str, str]) -> Case:
    truth = Truth(row["gene"].split("|"), None)
    return Case(yeast_in(row["condition"]), row["marker"], truth, row["trait"])


def neighbour_case(data: str, gene: int, snp: int) -> Case:
    """A gene's local eQTL is the locus, so no other gene mediates it."""
    cohort = load(data)
    name = cohort.expression.columns[gene]
    trait = cohort.expression[name].rename("D")
    study = study_around(cohort, snp, cohort.expression.drop(columns=name), trait)
    return Case(study, cohort.markers.index[snp], Truth([], False))


def evenly(things: list, most: int) -> list:
    places = np.linspace(0, len(things) - 1, min(most, len(things)))
    return [things[place] for place in places.round().astype(int)]


def cases_of(
    part: str, data_sets: list[str], replicates: int, seed: int
) -> Iterator[Callable[[], Case]]:
    """Gives for each locus of a part the function that plants it."""
    numbers = range(replicates)
    if part == "routes":
        for data, route, replicate in product(data_sets, ROUTES, numbers):
            yield partial(route_case, data, route, [seed, ROUTES.index(route), replicate])
    elif part in ("standard", "harder"):
        designs = [name for name in DESIGNS if (name == "standard") == (part == "standard")]
        for data, design, replicate in product(data_sets, designs, numbers):
            for number, scenario in enumerate(DESIGNS[design]):
                its_seed = [seed, number, replicate, 1 + list(DESIGNS).index(design)]
                yield partial(design_case, data, scenario, its_seed)
    elif part == "layers":
        crosses = [data for data in data_sets if data != "human"]
        for data, is_chain, replicate in product(crosses, (True, False), numbers):
            yield partial(layers_case, data, is_chain, [seed, replicate, is_chain])
    elif part == "tissue":
        for replicate in range(2 * replicates):
            yield partial(tissue_case, [seed, replicate])
    elif part == "factors":
        for replicate in numbers:
            yield partial(factors_case, [seed, replicate])
    elif part == "proven":
        for row in evenly(proven_genes().to_dict("records"), PROVEN_A_REPLICATE * replicates):
            yield partial(proven_case, row)
    elif part == "neighbours":
        for data in data_sets:
            for gene, snp in evenly(load(data).eqtls, NEIGHBOURS_A_REPLICATE * replicates):
                yield partial(neighbour_case, data, gene, snp)


def without(term: str):
    return nullcontext() if term == FULL else REMOVALS[term]()


def scores(genes: pd.DataFrame, truth: Truth) -> dict[str, float]:
    """Scores the table of genes at one locus, as far as the truth is known."""
    is_true = genes["gene"].isin(truth.genes)
    row = {}
    if truth.genes:
        p_causal = genes["p_causal"]
        row["gene"] = np.log(p_causal[is_true].sum() + FLOOR)
        row["right gene"] = (p_causal[is_true] > CALL).any()
        row["false gene"] = (p_causal[~is_true] > CALL).any()
        row["listed"] = genes["shortlisted"][is_true].any()
        row["shortlist"] = genes["shortlisted"].sum()
    if truth.is_mediated is not None:
        p_expression = genes["p_expression"]
        is_mediator = is_true & truth.is_mediated
        p_none = max(1 - p_expression.sum(), 0)
        p_claim = p_expression[is_mediator].sum() if truth.is_mediated else p_none
        row["mediator"] = np.log(p_claim + FLOOR)
        row["right mediator"] = (p_expression[is_mediator] > CALL).any()
        row["false mediator"] = (p_expression[~is_mediator] > CALL).any()
    return {name: float(value) for name, value in row.items()}


def measured_trial(plant_case: Callable[[], Case], terms: list[str]) -> list[dict[str, object]]:
    """Plants and prepares a locus once, and examines it without each of the terms."""
    case = plant_case()
    with patch("causeqtl.mapping.loci.examine", wraps=examine) as spy:
        cq.mediate(case.study, case.trait, at=case.lead, permutations=0, **QUIET)
    peaks, _, runtime = spy.call_args.args
    rows = []
    for term in terms:
        for features in peaks[0].scanned.pool.layers:
            features.judged_targets.clear()  # they were judged with another term removed
        with without(term):
            (examined,) = examine(peaks, Kept(every_gene=False), runtime)
        genes = pd.DataFrame(examined.tables["genes"])
        rows.append({"term": term, **scores(genes, case.truth)})
    return rows


def gwas_trial(design: str, replicates: int, seed: int, terms: list[str]) -> pd.DataFrame:
    """Analyses a design's loci together, since they teach each other, without each of the terms."""
    loci = gwas.plant_loci(seed, replicates, design)
    study, statistics = gwas.as_study(loci)
    rows = []
    for term in terms:
        with without(term):
            found = cq.mediate(study, gwas=statistics, **QUIET).genes
        # A planted region may be found as several loci, of which each gene's best counts.
        by_gene = found.groupby("gene", as_index=False)
        genes = by_gene[["p_causal", "p_expression", "shortlisted"]].max()
        chromosomes = genes["gene"].str.partition("_")[0]
        for number, locus in enumerate(loci):
            chromosome = str(101 + number)
            is_mediated = locus.kind in gwas.MEDIATED
            truth = Truth([f"{chromosome}_0"] if is_mediated else [], is_mediated)
            row = scores(genes[chromosomes == chromosome], truth)
            rows.append({"part": design, "locus": number, "term": term, **row})
    return pd.DataFrame(rows)


def summary(trials: pd.DataFrame) -> list[dict[str, object]]:
    """Gives the full model's scores, and each removal's change from them on the same loci."""
    trials = trials.set_index(["part", "locus"])
    full = trials[trials["term"] == FULL]
    rows = []
    for term, judged in trials.groupby("term", sort=False):
        row = {"without": term}
        for claim in ("gene", "mediator"):
            if claim not in judged or judged[claim].isna().all():
                continue
            values = judged[claim] if term == FULL else judged[claim] - full[claim]
            right = judged[f"right {claim}"].sum()
            false = judged[f"false {claim}"].sum()
            row[f"log p, {claim}"] = f"{values.mean():+.3f} ± {values.sem():.3f}"
            row[f"{claim} calls"] = f"{right:.0f} / {false:.0f}"
        if "log p, gene" in row:
            row |= judged[["listed", "shortlist"]].mean().to_dict()
        rows.append(row)
    return rows


def show_summary(title: str, trials: pd.DataFrame) -> None:
    show(f"{title}: {(trials['term'] == FULL).sum()} loci", summary(trials))


def measured_part(
    pool: ProcessPoolExecutor, part: str, terms: list[str], given: argparse.Namespace
) -> pd.DataFrame:
    cases = cases_of(part, given.data.split(","), given.replicates, given.seed)
    rows = []
    for number, of_locus in enumerate(pool.map(partial(measured_trial, terms=terms), cases)):
        rows += [{"part": part, "locus": number, **row} for row in of_locus]
    return pd.DataFrame(rows)


def gwas_part(pool: ProcessPoolExecutor, terms: list[str], given: argparse.Namespace) -> None:
    trial = partial(gwas_trial, replicates=given.replicates, seed=given.seed, terms=terms)
    by_design = []
    for design, trials in zip(gwas.DESIGNS, pool.map(trial, gwas.DESIGNS), strict=True):
        show_summary(f"GWAS, {design}", trials)
        by_design.append(trials)
    show_summary("GWAS, all designs", pd.concat(by_design))


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Terms: {'; '.join(REMOVALS)}.")
    parser.add_argument("terms", nargs="*", default=list(REMOVALS))
    parser.add_argument("--full-only", action="store_true", help="remove no term")
    parser.add_argument("--parts", default=",".join(PARTS))
    parser.add_argument("--data", default="yeast,mouse,human")
    parser.add_argument("--replicates", type=int, default=10)
    parser.add_argument("--seed", type=int, default=2032)
    given = parser.parse_args()
    unknown = (set(given.terms) - set(REMOVALS)) | (set(given.parts.split(",")) - set(PARTS))
    if unknown:
        parser.error(f"no such term or part: {', '.join(sorted(unknown))}")
    return given


def main() -> None:
    given = options()
    parts = given.parts.split(",")
    removed = [] if given.full_only else given.terms
    of_measured = [term for term in removed if term in OF_A_MEASURED_TRAIT]
    of_gwas = [term for term in removed if term in OF_A_GWAS]
    measured_parts = [part for part in parts if part != "gwas"]

    with ProcessPoolExecutor(THREADS, initializer=threadpool_limits, initargs=(1,)) as pool:
        if measured_parts and (of_measured or given.full_only):
            by_part = []
            for part in measured_parts:
                trials = measured_part(pool, part, [FULL, *of_measured], given)
                show_summary(part, trials)
                by_part.append(trials)
            show_summary("All measured traits", pd.concat(by_part))
        if "gwas" in parts and (of_gwas or given.full_only):
            gwas_part(pool, [FULL, *of_gwas], given)


if __name__ == "__main__":
    main()
