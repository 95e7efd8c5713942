"""Regulatory networks of the yeast cross of Smith and Kruglyak (2008)."""

import sys
import tempfile
import time

import causeqtl as cq
from support.paths import data_folder
from support.timing import THREADS, peak_megabytes

CIS_WINDOW = 20_000


def study() -> cq.Study:
    roles = ("genotypes", "expression", "markers", "genes")
    return cq.Study(
        **{role: data_folder() / "yeast_smith2008" / f"{role}.csv.gz" for role in roles}
    )


def fit(method: str, genes: int, folder: str) -> None:
    yeast = study()
    variable = yeast.expression.var().nlargest(genes).index
    cq.network(yeast, method, genes=variable, threads=THREADS).save(folder)


def measured_fit(method: str, genes: int) -> cq.Result:
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        memory = peak_megabytes(__file__, method, genes, folder)
        print(f"\n{method}, {genes} genes: {time.perf_counter() - started:.0f} s, {memory:.0f} MB")
        return cq.load(folder)


def report_cis(result: cq.Result) -> None:
    yeast, eqtls = study(), result.edges.query("kind == 'eqtl'")
    markers, genes = yeast.markers.loc[eqtls["source"]], yeast.genes.loc[eqtls["target"]]
    markers, genes = markers.reset_index(), genes.reset_index()
    same = markers["chromosome"] == genes["chromosome"]
    near = markers["position"].between(genes["position"] - CIS_WINDOW, genes["end"] + CIS_WINDOW)
    print(
        f"{len(eqtls)} eQTLs: {(same & near).sum()} within {CIS_WINDOW} bp of their gene, "
        f"{same.sum()} on its chromosome. {len(result.edges) - len(eqtls)} gene edges."
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        fit(sys.argv[1], int(sys.argv[2]), sys.argv[3])
    else:
        report_cis(measured_fit("ial", 500))
