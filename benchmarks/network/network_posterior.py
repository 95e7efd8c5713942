"""The default network method where its model is wrong: nonlinear kinetics, DREAM4, real crosses.

Arguments choose the parts: nonlinear, systems, dream, crosses, perturbations, memory.
"""

import sys
import time

import numpy as np
import pandas as pd

import causeqtl as cq
from causeqtl.simulation.truth import labelled
from support.paths import data_folder
from support.planted.system import draw_system, yeast_map
from support.timing import THREADS, peak_megabytes, show, show_machine

SEEDS = range(2000, 2004)
PAIR = ["source", "target"]
RESAMPLES = 2000
SYSTEM_SEEDS = range(6)
SYSTEM_SAMPLES = 400
SURE = 0.8
PAIRS_JUDGED, RESPONSE = 100, np.log2(1.5)


def fit(study: cq.Study, *arguments: object, **options: object) -> cq.NetworkResult:
    return cq.network(study, *arguments, threads=THREADS, progress=False, **options)


def are_in(pairs: pd.DataFrame, truth: pd.DataFrame) -> np.ndarray:
    return pd.MultiIndex.from_frame(pairs[PAIR]).isin(pd.MultiIndex.from_frame(truth[PAIR]))


def aupr(ranked: pd.DataFrame, truth: pd.DataFrame) -> float:
    """Average precision; a true edge that is not listed counts as 0."""
    true = are_in(ranked, truth)
    return (true * true.cumsum() / np.arange(1, len(true) + 1)).sum() / len(truth)


def by_gain(result: cq.NetworkResult) -> pd.DataFrame:
    edges = result.edges.query("kind == 'gene'")
    turned = edges[~edges["directed"]].rename(columns={"source": "target", "target": "source"})
    return pd.concat([edges, turned]).sort_values("gain", ascending=False)


def directed(result: cq.NetworkResult) -> pd.DataFrame:
    return result.edges.query("kind == 'gene' and directed")


def nonlinear() -> None:
    rows, stated = [], []
    for samples, factors in ((100, 0), (300, 0), (999, 0), (300, 5)):
        for seed in SEEDS:
            planted = cq.simulate("nonlinear", samples, factors=factors, seed=seed)
            result, truth = fit(planted.study), planted.edges.query("kind == 'gene'")
            rows.append(
                {"samples": samples, "factors": factors, "AUPR": aupr(result.candidates, truth)}
                | {
                    "directed": len(directed(result)),
                    "true": are_in(directed(result), truth).mean(),
                }
                | {"seconds": sum(result.run["seconds"].values())}
            )
            print(rows[-1], file=sys.stderr, flush=True)
            pairs = result.candidates
            stated.append(pairs.assign(true=are_in(pairs, truth), factors=factors))
    show("1,000 genes", pd.DataFrame(rows).groupby(["factors", "samples"]).mean().reset_index())
    pairs = pd.concat(stated)
    bins = pairs.groupby(
        ["factors", np.minimum(pairs["probability"] * 5, 4).astype(int).to_numpy()]
    )
    show("Calibration", bins[["probability", "true"]].mean().reset_index())


def systems() -> None:
    """Counts the sure edges that are true, where pathways and some genes are unmeasured."""
    rows = []
    for seed in SYSTEM_SEEDS:
        system = draw_system(yeast_map(), SYSTEM_SAMPLES, seed)
        truth = pd.DataFrame(sorted(system.edges), columns=PAIR)
        truth = truth[truth.isin(set(system.expression)).all(axis=1)]
        result = fit(system.study())
        sure = directed(result).query("probability > @SURE")
        is_true = are_in(sure, truth)
        rows.append(
            {
                "seed": seed,
                "AUPR": aupr(result.candidates, truth),
                "true": is_true.sum(),
                "false": (~is_true).sum(),
                "share true": is_true.mean(),
                "stated": sure["probability"].mean(),
                "unknown regulators": (result.nodes["kind"] == "unknown").sum(),
            }
        )
        print(rows[-1], file=sys.stderr, flush=True)
    show(f"Whole transcriptomes: directed edges above {SURE}", rows)


def given_networks() -> None:
    folder, studies = data_folder(), {}
    for number in (1, 2, 3):
        stem = folder / f"dream4_multifactorial/net{number}"
        expression = pd.read_csv(f"{stem}_expression.csv.gz", index_col=0)
        # A study needs genotypes; these have nothing to do with it.
        calls = labelled(np.random.default_rng(0).binomial(2, 0.5, (len(expression), 1)), "L")
        study = cq.Study(calls.set_axis(expression.index), expression)
        studies[f"DREAM4 {number}"] = study, f"{stem}_truth.csv"
    studies["sysgen_500"] = cross("sysgen_500"), folder / "sysgen_500/truth.csv.gz"
    rows = []
    for name, (study, path) in studies.items():
        truth = pd.read_csv(path).iloc[:, :2].set_axis(PAIR, axis=1)
        ours, best = fit(study).candidates, by_gain(fit(study, "likelihood"))
        rows.append({"data": name, "posterior": aupr(ours, truth), "likelihood": aupr(best, truth)})
    show("AUPR", rows)


def cross(name: str) -> cq.Study:
    roles = ("genotypes", "expression", "markers", "genes")
    return cq.Study(**{role: data_folder() / name / f"{role}.csv.gz" for role in roles})


def top_correlations(genes: pd.DataFrame, count: int) -> pd.DataFrame:
    strength = np.triu(np.abs(np.corrcoef(genes.fillna(genes.mean()).T)), 1)
    ends = np.unravel_index(np.argpartition(-strength, count, axis=None)[:count], strength.shape)
    return pd.DataFrame({"source": genes.columns[ends[0]], "target": genes.columns[ends[1]]})


def against_known(edges: pd.DataFrame, truth: pd.DataFrame, genes: pd.Index) -> dict[str, str]:
    """Enrichment ignores direction. Both intervals resample the known regulators."""
    truth = truth[truth.isin(set(genes)).all(axis=1) & (truth["source"] != truth["target"])]
    truth, turn = truth.drop_duplicates(), {"source": "target", "target": "source"}
    both = pd.concat([edges[PAIR], edges[PAIR].rename(columns=turn)]).drop_duplicates()
    sure = edges[edges.get("directed", pd.Series(False, edges.index))]
    chance = truth["source"].value_counts() / (len(genes) - 1)
    hits, right, wrong = (
        pairs.loc[are_in(pairs, truth), "source"].value_counts().reindex(chance.index, fill_value=0)
        for pairs in (both, sure, sure.rename(columns=turn))
    )
    expected = chance * both["source"].value_counts().reindex(chance.index, fill_value=0)
    draws = np.random.default_rng(0).integers(len(chance), size=(RESAMPLES, len(chance)))

    def ratio(above: pd.Series, below: pd.Series) -> str:
        if not below.sum():
            return ""
        sums = [part.to_numpy()[draws].sum(axis=1) for part in (above, below)]
        low, high = np.quantile(sums[0][sums[1] > 0] / sums[1][sums[1] > 0], [0.025, 0.975])
        top, bottom = above.sum(), below.sum()
        return f"{top} / {bottom:.3g} = {top / bottom:.2f} ({low:.2f} to {high:.2f})"

    return {"enrichment": ratio(hits, expected), "right way": ratio(right, right + wrong)}


def crosses() -> None:
    for name in ("mouse_bxh_liver", "yeast_smith2008"):
        study, results = cross(name), []
        for options in ({"seed": 1}, {"seed": 2}, {"method": "likelihood"}):
            started = time.perf_counter()
            results.append(fit(study, **options))
            print(f"\n{name}, {options}: {time.perf_counter() - started:.0f} s\n{results[-1]}")
        first, second = map(directed, results[:2])
        shared = are_in(first, second).sum()
        print(f"Two seeds share {shared / (len(first) + len(second) - shared):.2f} of their edges")

    edges, best = (result.edges.query("kind == 'gene'") for result in results[::2])
    likely = results[0].candidates.query("probability > 0.25").assign(directed=True)
    found = {"posterior": edges, "candidates above 0.25": likely, "likelihood": best}
    for count in (len(edges), len(best)):
        found[f"top {count} correlations"] = top_correlations(study.expression, count)
    for kind in ("knockout", "yeastract_binding"):
        truth = pd.read_csv(data_folder() / name / f"truth_{kind}.csv.gz").set_axis(PAIR, axis=1)
        rows = [
            {"method": method, "edges": len(table)} | against_known(table, truth, study.gene_ids)
            for method, table in found.items()
        ]
        show(f"Yeast: {kind}", rows)


def perturbations() -> None:
    """Ranks the pairs of a perturbed factor and a measured target, and counts those that respond.

    The intervals resample the factors, and choose the top pairs anew.
    """
    study = cross("yeast_smith2008")
    candidates, genes = fit(study, seed=1).candidates, study.expression
    posterior = candidates.groupby(PAIR)["probability"].sum()
    correlations = pd.DataFrame(
        np.abs(np.corrcoef(genes.fillna(genes.mean()).T)), genes.columns, genes.columns
    )
    for kind in ("induction", "deletion"):
        path = data_folder() / "yeast_smith2008" / f"truth_{kind}.csv.gz"
        changes = pd.read_csv(path, index_col=0).filter(genes.columns).filter(genes.columns, axis=0)
        changes = changes.stack().dropna().rename_axis(PAIR)
        changes = changes[[source != target for source, target in changes.index]]
        responds, factors = (changes.abs() >= RESPONSE).to_numpy(), changes.index.codes[0]
        scores = {
            "posterior": posterior.reindex(changes.index, fill_value=0).to_numpy(),
            "correlation": np.array([correlations.at[pair] for pair in changes.index]),
        }
        count = factors.max() + 1
        draws = np.random.default_rng(0).multinomial(count, [1 / count] * count, RESAMPLES)
        found = {}
        for name, own in scores.items():
            order = np.argsort(-own, kind="stable")[: 20 * PAIRS_JUDGED]
            weights = np.vstack([np.ones(count), draws])[:, factors[order]]
            taken = np.diff(weights.cumsum(axis=1).clip(max=PAIRS_JUDGED), prepend=0)
            found[name] = taken @ responds[order]
        found["their difference"] = found["posterior"] - found["correlation"]
        rows = [
            {"ranking": name, "respond": own[0], "interval": np.quantile(own[1:], [0.025, 0.975])}
            for name, own in found.items()
        ]
        chance = PAIRS_JUDGED * responds.mean()
        show(f"Yeast, {kind}: {len(changes):,} pairs; chance gives {chance:.1f}", rows)


def many_genes() -> None:
    """Twenty networks of 1,000 genes side by side. Two chains need the memory of any number."""
    parts = [cq.simulate("network", 300, genes=1000, seed=seed) for seed in range(20)]
    genotypes, expression = (
        pd.concat([getattr(part, role).add_prefix(f"{i}_") for i, part in enumerate(parts)], axis=1)
        for role in ("genotypes", "expression")
    )
    del parts
    print(fit(cq.Study(genotypes, expression), chains=2).run["seconds"])


def memory() -> None:
    print(f"20,000 genes, 100,000 SNPs: {peak_megabytes(__file__, 'many_genes'):.0f} MB")


if __name__ == "__main__":
    show_machine()
    parts = {"nonlinear": nonlinear, "systems": systems, "dream": given_networks}
    parts |= {"crosses": crosses, "perturbations": perturbations, "memory": memory}
    for part in sys.argv[1:] or parts:
        (parts | {"many_genes": many_genes})[part]()
