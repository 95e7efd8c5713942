"""`mediate` against qtl2's permutations, and at genome scale against the bare triplet scan."""

import os
import sys
import tempfile
import time
from pathlib import Path

import causeqtl as cq
from support.large_study import GENES, read_study, write_study
from support.paths import data_folder
from support.timing import THREADS, peak_megabytes, run_r, show, show_machine

# The same additive model on the same calls, with a missing one at its marker's mean.
SCAN1PERM = """
suppressMessages(library(qtl2)); given <- commandArgs(TRUE);
read <- function(name) read.csv(file.path(given[1], paste0(name, ".csv.gz")), row.names = 1);
calls <- as.matrix(read("genotypes")); markers <- read("markers");
calls <- apply(calls, 2, function(x) replace(x, is.na(x), mean(x, na.rm = TRUE))) / 2;
probs <- lapply(split(rownames(markers), markers$chr), function(own) aperm(array(
  c(1 - calls[, own], calls[, own]), c(nrow(calls), length(own), 2),
  list(rownames(calls), own, c("A", "B"))), c(1, 3, 2)));
probs <- structure(probs, class = c("calc_genoprob", "list"), crosstype = "bc",
  alleles = c("A", "B"), is_x_chr = setNames(logical(length(probs)), names(probs)));
trait <- as.matrix(read(given[2])[given[3]]);
seconds <- system.time(maxima <- scan1perm(probs, trait, n_perm = 1000, cores = 2))[[3]];
cat("", seconds, quantile(maxima, 0.95))
"""


def against_qtl2(data: str, table: str, trait: str) -> dict[str, object]:
    folder, code = data_folder() / data, " ".join(SCAN1PERM.split())
    theirs, threshold = run_r(
        code, folder, table, trait, rscript=os.environ.get("RSCRIPT", "Rscript")
    )
    roles = {"genotypes", "expression", "markers", table}
    study = cq.Study(**{role: folder / f"{role}.csv.gz" for role in roles})
    runs = [cq.mediate(study, trait, transform="none", threads=THREADS).run for _ in range(5)]
    ours = min(run["seconds"]["Scanning the trait"] for run in runs)
    levels = {"threshold": runs[0]["counts"]["lod_threshold"], "qtl2's": threshold}
    return {"data": data, "seconds": ours, "scan1perm": theirs, "ratio": theirs / ours, **levels}


def at_genome_scale(snps: int) -> list[dict[str, object]]:
    """BASELINE names a Python whose causeqtl runs the triplet scan; by default this one."""
    rows = []
    with tempfile.TemporaryDirectory() as name:
        planted = write_study(folder := Path(name), snps, eqtl=2)
        spread = "".join(
            f"E{i + 1},1,{(2 * i + 1) * snps // (2 * GENES) * 3000}\n"
            for i in range(len(planted), GENES)
        )
        own = "".join(f"{gene},1,{(int(snp[2:]) + 1) * 3000}\n" for snp, gene in planted)
        (folder / "genes.csv").write_text(f"gene,chromosome,bp\n{own}{spread}")
        scan = "import causeqtl as cq, sys; cq.scan(cq.Study(*sys.argv[1:]))"
        files = (folder / file for file in ("study.bed", "expression.csv", "trait.csv"))
        for task, arguments, python in (
            ("mediate", (__file__, "run", folder), sys.executable),
            ("triplet scan", ("-c", scan, *files), os.environ.get("BASELINE", sys.executable)),
        ):
            started, memory = time.perf_counter(), peak_megabytes(*arguments, python=python)
            rows.append({"task": task, "seconds": time.perf_counter() - started, "MB": memory})
        result = cq.load(folder / "out")
    print(result, result.run["seconds"], f"Planted: {planted}", sep="\n")
    return rows


if __name__ == "__main__":
    if sys.argv[1:2] == ["run"]:
        given = Path(sys.argv[2])
        cq.mediate(
            read_study(given, genes=given / "genes.csv"), threads=THREADS, output=given / "out"
        )
    else:
        show_machine()
        crosses = (
            ("mouse_bxh_liver", "phenotypes", "weight_g"),
            ("yeast_smith2008", "expression", "YBR158W"),
        )
        show("A scan with 1,000 shuffles", [against_qtl2(*cross) for cross in crosses])
        show(
            "From a PLINK file, reading included",
            at_genome_scale(int(sys.argv[1]) if sys.argv[1:] else 10**6),
        )
