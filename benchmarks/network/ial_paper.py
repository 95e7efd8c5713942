"""`causeqtl reproduce --paper ial` with two more methods, and also at noise variance 1."""

from dataclasses import replace
from functools import partial

from causeqtl.execution.runtime import Runtime
from causeqtl.papers.ial import IAL, fitted_edges
from support.timing import THREADS, show

METHODS = {
    **IAL.methods,
    "SML, a variance a gene": partial(fitted_edges, knows_eqtls=True, method="sml"),
    "likelihood": partial(fitted_edges, knows_eqtls=False, method="likelihood"),
}

if __name__ == "__main__":
    as_published = replace(IAL, methods=METHODS)
    noisy = replace(as_published, noise_variance=1.0, samples=(100, 500))
    for experiment in (as_published, noisy):
        by_method = experiment.run(Runtime(THREADS)).groupby("method")
        worst = {"lowest TPR": by_method["TPR"].min(), "highest FDR": by_method["FDR"].max()}
        title = f"At noise variance {experiment.noise_variance}"
        show(title, by_method.mean().assign(**worst).reset_index())
