"""The peer for the scan: each gene's best evidence in blocked NumPy, with its sums from BLAS."""

import numpy as np
from scipy.special import gammaln

SNPS_PER_BLOCK, GENES_PER_BLOCK = 64, 512  # the fastest of the powers of two tried


def _constant(a: float, t: float, m: np.ndarray | int, d: int) -> np.ndarray:
    gammas = sum(gammaln((a + i + m) / 2) - gammaln((a + i) / 2) for i in range(d))
    return d / 2 * (np.log(a / (a + m)) - m * np.log(np.pi) + (a + d - 1) * np.log(t)) + gammas


def best_evidence(calls: np.ndarray, genes: np.ndarray, trait: np.ndarray) -> np.ndarray:
    """For complete data, with variables in rows and all three classes at every SNP."""
    n = len(trait)
    e = ((genes.T - genes.mean(axis=1)) / genes.std(axis=1)).copy()
    d = (trait - trait.mean()) / trait.std()
    alone = _constant(6, 3, n, 1) - (6 + n) / 2 * np.log(3 + n)
    pooled = _constant(6, 3, n, 2) - (7 + n) / 2 * np.log((3 + n) ** 2 - (d @ e) ** 2) - 2 * alone
    best = np.full(len(genes), -np.inf)
    for left in range(0, len(genes), GENES_PER_BLOCK):
        columns = slice(left, left + GENES_PER_BLOCK)
        block = np.hstack([e[:, columns], e[:, columns] ** 2, e[:, columns] * d[:, None]])
        totals, gene_trait = block.sum(axis=0), pooled[columns]
        for top in range(0, len(calls), SNPS_PER_BLOCK):
            members = [(calls[top : top + SNPS_PER_BLOCK] == c).astype(float) for c in range(3)]
            sums = [member @ block for member in members[:2]]
            sums.append(totals - sums[0] - sums[1])
            snp_gene, snp_trait, full = -alone, -alone, -2 * alone
            for member, summed in zip(members, sums, strict=True):
                m, sum_d = member.sum(axis=1)[:, None], (member @ d)[:, None]
                sum_e, sum_ee, sum_ed = np.split(summed, 3, axis=1)
                mean = sum_e / (2 + m)
                dd = 1 + (member @ d**2)[:, None] - sum_d**2 / (2 + m)
                ee, ed = 1 + sum_ee - sum_e * mean, sum_ed - sum_d * mean
                snp_trait = snp_trait + _constant(2, 1, m, 1) - (2 + m) / 2 * np.log(dd)
                snp_gene = snp_gene + _constant(2, 1, m, 1) - (2 + m) / 2 * np.log(ee)
                full = full + _constant(2, 1, m, 2) - (3 + m) / 2 * np.log(ee * dd - ed * ed)
            link = np.maximum(snp_gene, snp_trait)
            connected = np.maximum(link + gene_trait, snp_gene + snp_trait)
            connected = np.maximum(connected, full - np.minimum(snp_gene, np.minimum(snp_trait, 0)))
            evidence = connected - np.maximum(link, np.maximum(gene_trait, 0))
            best[columns] = np.maximum(best[columns], evidence.max(axis=0))
    return best
