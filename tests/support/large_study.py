"""Write and read a made-up study of genome scale."""

from pathlib import Path

import numpy as np
from bed_reader import open_bed

import causeqtl as cq
from causeqtl.simulation.truth import labelled

SAMPLES, GENES, PLANTED = 500, 20_000, 3


def write_study(folder: Path, snps: int, eqtl: float = 1) -> list[tuple[str, str]]:
    """Returns the planted pairs. The SNPs have an allele frequency of one half, and no LD."""
    random = np.random.default_rng(1)
    genes = labelled(random.normal(size=(SAMPLES, GENES)), "E")
    codes = np.array([0, 2, 2, 3])
    quartets = (codes[np.arange(256)[:, None] >> np.arange(0, 8, 2) & 3] << np.arange(0, 8, 2)).sum(
        1
    )
    calls = quartets.astype(np.uint8)[random.integers(0, 256, snps * SAMPLES // 4, dtype=np.uint8)]
    (folder / "study.bed").write_bytes(b"\x6c\x1b\x01" + calls.tobytes())
    (folder / "study.bim").write_text(
        "".join(f"1\trs{i}\t0\t{(i + 1) * 3000}\tA\tG\n" for i in range(snps))
    )
    (folder / "study.fam").write_text("".join(f"{i} {i} 0 0 0 -9\n" for i in genes.index))
    causes = random.choice(snps, PLANTED, replace=False)
    genes.iloc[:, :PLANTED] += eqtl * open_bed(folder / "study.bed").read(np.s_[:, causes])
    trait = 0.5 * genes.iloc[:, :PLANTED].sum(axis=1) + random.normal(size=SAMPLES)
    genes.round(4).T.to_csv(folder / "expression.csv")
    trait.rename("D").to_csv(folder / "trait.csv")
    return [(f"rs{snp}", f"E{i + 1}") for i, snp in enumerate(causes)]


def read_study(folder: Path, **annotation: Path) -> cq.Study:
    return cq.Study(
        folder / "study.bed", folder / "expression.csv", folder / "trait.csv", **annotation
    )
