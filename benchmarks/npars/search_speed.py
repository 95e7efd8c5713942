"""`search` against deal's autosearch on its data set ksl, and Exh against deal on the same work."""

import tempfile
from pathlib import Path

import pandas as pd

import causeqtl as cq
from support.timing import THREADS, best_time, run_r, show, show_machine

AUTOSEARCH = """
data(ksl, package = "deal")
write.csv(ksl, commandArgs(TRUE)[1], row.names = FALSE)
network <- deal::network(ksl)
prior <- deal::jointprior(network)
network <- deal::getnetwork(deal::learn(network, ksl, prior))
seconds <- system.time(found <- deal::autosearch(network, ksl, prior, trace = FALSE))[["elapsed"]]
cat("\n", seconds, format(deal::score(deal::getnetwork(found)), digits = 12), "\n")
"""
EXH = """
table <- read.csv(commandArgs(TRUE)[1])
table[1:5] <- lapply(table[1:5], factor)
snp_pairs <- combn(5, 2, simplify = FALSE)
seconds <- system.time(for (snps in snp_pairs[1]) {
  for (genes in combn(6:10, 2, simplify = FALSE)) {
    part <- table[c(snps, genes, 11)]
    network <- deal::network(part)
    deal::networkfamily(part, network, deal::jointprior(network), timetrace = FALSE)
  }
})[["elapsed"]] * length(snp_pairs) # the sets cost alike, so a tenth are timed
cat("\n", seconds, "\n")
"""

show_machine()
options = {"threads": THREADS, "progress": False}
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "table.csv"
    seconds, score = run_r(AUTOSEARCH, path)
    ksl = pd.read_csv(path)
    ksl = ksl.astype(dict.fromkeys(["Smok", "Alc", "Work", "Sex", "Year"], "category"))
    rows: list[dict[str, object]] = [
        {"search": "autosearch", "seconds": seconds, "score": f"{score:.4f}"}
    ]
    for method, restarts in (("greedy", 0), ("greedy", 10), ("exact", 0)):
        settings = {"method": method, **options}
        if method == "greedy":
            settings["restarts"] = restarts
        ours = best_time(lambda: cq.search(ksl, **settings))  # noqa: B023
        found = f"{cq.search(ksl, **settings).score:.4f}"
        name = f"{method}, {restarts} restarts"
        rows.append({"search": name, "seconds": ours, "score": found, "speed-up": seconds / ours})
    show("ksl", rows)

    simulation = cq.simulate("npars1", 200)
    simulation.genotypes.join([simulation.expression, simulation.phenotypes]).to_csv(
        path, index=False
    )
    (seconds,) = run_r(EXH, path)
    ours = best_time(lambda: cq.baseline(simulation.study, "Exh", **options))
    print(f"\nExh, 200 samples: {ours:.4f} s; deal {seconds:.0f} s; {seconds / ours:,.0f} times")
