"""The scan's vector operations a second, against a loop of nothing but multiply-adds. Needs cc."""

import ctypes
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from causeqtl.execution.runtime import vector_path
from scan_speed import GENES, SNPS, paper_sized_study, stage_seconds
from support.timing import THREADS, best_time, show_machine

CHAINS, STEPS = 12, 10**7
SCORING = 90  # operations from the sums to the verdict, counted in kernels/screen.cpp
LOOP = """
typedef float Vector __attribute__((vector_size(4 * LANES)));
float spin(long steps, float factor) {
  Vector sums[CHAINS];
  for (int i = 0; i < CHAINS; ++i) sums[i] = (Vector){0} + (float)i;
  while (steps--) {
    for (int i = 0; i < CHAINS; ++i) sums[i] = sums[i] * factor + factor;
  }
  for (int i = 1; i < CHAINS; ++i) sums[0] += sums[i];
  return sums[0][0];
}
"""


def limit(lanes: int) -> float:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(THREADS) as pool:
        library = str(Path(folder) / "loop.so")
        options = f"-O3 -march=native -shared -fPIC -DLANES={lanes} -DCHAINS={CHAINS} -xc - -o"
        subprocess.run(["cc", *options.split(), library], input=LOOP.encode(), check=True)
        spin = ctypes.CDLL(library).spin
        spin.argtypes = ctypes.c_long, ctypes.c_float
        seconds = best_time(lambda: list(pool.map(spin, [STEPS] * THREADS, [0.5] * THREADS)), 9)
    return THREADS * CHAINS * STEPS / seconds


if __name__ == "__main__":
    show_machine()
    study = paper_sized_study()
    lanes = {"avx512": 16, "avx2": 8}.get(vector_path(), 4)
    calls = study.genotypes.to_numpy()
    listed = len(calls) - np.max([(calls == call).sum(axis=0) for call in range(3)], axis=0).mean()
    operations = (3 * listed + SCORING) * SNPS * GENES / lanes
    rate, most = operations / stage_seconds(study)["Scanning"], limit(lanes)
    print(f"{listed:.0f} samples a SNP; {rate:.2g} operations a second, of {most:.2g}")
