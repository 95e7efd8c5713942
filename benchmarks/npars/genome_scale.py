"""A PLINK file of up to a million SNPs against 20,000 genes on 500 samples: a default run."""

import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import causeqtl as cq
from support.large_study import GENES, read_study, write_study
from support.timing import THREADS, peak_megabytes, show, show_machine


def measure(snps: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        planted = write_study(folder, snps)
        started = time.perf_counter()
        memory = peak_megabytes(__file__, "run", folder)
        seconds, result = time.perf_counter() - started, cq.load(folder / "out")
    top = set(
        result.triplets.query("p_fwer <= 0.05")[["snp", "gene"]].itertuples(index=False, name=None)
    )
    stages = {
        stage: result.run["seconds"][stage]
        for stage in ("Preparing", "Scanning", "Selecting", "Permuting")
    }
    rate = snps * GENES / stages["Scanning"] / 1e6
    row = {"SNPs": snps, "seconds": seconds, **stages, "M/s scanning": rate, "MB": memory}
    return row | {"pass": len(top), "planted among them": len(top.intersection(planted))}


if __name__ == "__main__":
    if sys.argv[1:2] == ["run"]:
        given = Path(sys.argv[2])
        cq.npars(read_study(given), threads=THREADS, output=given / "out")
    else:
        show_machine()
        sizes = map(int, sys.argv[1:] or (100_000, 1_000_000))
        show("From a PLINK file, reading included", pd.DataFrame(map(measure, sizes)))
