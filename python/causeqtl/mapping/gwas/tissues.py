"""eQTL statistics at the loci of a GWAS, harmonised as the GWAS is. Each input is a tissue."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from causeqtl.base.arrays import Columns, Indices
from causeqtl.base.errors import InputError, examples
from causeqtl.cohort.genome import Genome
from causeqtl.data.columns import length, rows_of
from causeqtl.formats.consequences.genes import GeneIndex
from causeqtl.formats.sources import Source
from causeqtl.formats.summaries.eqtls import EqtlRows, read_eqtls
from causeqtl.formats.summaries.statistics import SummaryFile
from causeqtl.mapping.gwas.harmonising import Gwas, harmonise
from causeqtl.mapping.gwas.matching import NOT_IN_STUDY, Matcher, repeats
from causeqtl.mapping.pool import GenePool

# The samples that are assumed where a file does not say: about those of a tissue of GTEx.
SAMPLES_IF_UNKNOWN = 350
UNLISTED = "in the eQTL statistics, but not in `genes`"
# Only the variants of the GWAS's loci are looked for.
_IN_OTHER_WORDS = {NOT_IN_STUDY: "not among those used of the GWAS"}
_ENSEMBL_GENE = re.compile(r"ENS[A-Z]*G\d+")  # GTEx ends the name of an intron with its gene's


@dataclass(frozen=True)
class Tissue:
    """A tissue has each feature's tests at the variants of a GWAS's loci."""

    name: str
    ids: np.ndarray  # of its features
    genes: Indices  # the gene of each, in the pool, or -1
    tests: Columns  # `locus`, `z`, `effect` and `error`, by feature and then by locus
    starts: Indices  # of each feature's tests, and last their end
    samples: float
    # The variance of the difference between its correlations of two variants and the study's.
    mismatch: float
    is_signed: bool  # its effects are known to be of the study's counted alleles
    account: dict[str, Any]  # for run.json

    def at(self, feature: int, loci: Indices) -> Columns:
        """Gives a feature's tests at those of some ascending loci that it has.

        Their column `variant` has indices into `loci`.
        """
        tests = rows_of(self.tests, slice(self.starts[feature], self.starts[feature + 1]))
        variants = loci.searchsorted(tests["locus"]).clip(max=len(loci) - 1)
        return rows_of(tests | {"variant": variants}, loci[variants] == tests["locus"])


def read_tissue(
    source: Source, genome: Genome, loci: Indices, pool: GenePool, genes: GeneIndex
) -> Tissue:
    """Reads a file's tests at these loci of the genome, turned to their counted alleles."""
    study_rows = genome.rows[loci]
    file = SummaryFile(source, None)
    matcher = Matcher(genome.cohort.study.markers.iloc[study_rows], source)
    rows = read_eqtls(file, matcher.may_match)
    matches = matcher.matches(rows.variants, has_alleles=rows.has_alleles)
    in_study = matches.table | {"snp": study_rows[matches.table["snp"]]}
    variants = harmonise(replace(matches, table=in_study), genome, source)

    tests = _turned(rows, variants)
    tests = rows_of(tests, np.lexsort((tests["z"], tests["locus"], tests["feature"])))
    pairs = tests["feature"].astype(np.int64) * len(genome) + tests["locus"]
    is_repeat, is_disputed = repeats(pairs, tests["z"], source.name)
    tests = rows_of(tests, ~is_repeat & ~is_disputed)

    sizes = variants.sizes[variants.sizes > 0]
    samples = float(np.median(sizes)) if len(sizes) else SAMPLES_IF_UNKNOWN
    left_out = file.left_out + Counter({"listed twice with different results": is_disputed.sum()})
    account = {
        "name": source.title,
        "layout": file.layout,
        "rows": file.rows,
        "used": length(tests),
        "rows_left_out": {reason: int(count) for reason, count in left_out.items()},
        "variants_left_out": {
            _IN_OTHER_WORDS.get(reason, reason): count
            for reason, count in variants.left_out.items()
        },
        "is_signed": rows.has_alleles,
    }
    return Tissue(
        name=source.title,
        ids=np.array(rows.features, object),
        genes=_genes_of(rows, pool, genes, source),
        starts=tests.pop("feature").searchsorted(np.arange(len(rows.features) + 1)),
        tests=tests,
        samples=samples,
        mismatch=variants.mismatch,
        is_signed=rows.has_alleles,
        account=account,
    )


def _turned(rows: EqtlRows, variants: Gwas) -> Columns:
    """Keeps the tests whose variants were harmonised, and gives them their loci and signs."""
    loci = np.flatnonzero(variants.known)
    locus_of_variant = np.full(len(variants.ids), -1, np.int32)
    locus_of_variant[variants.rows[loci]] = loci
    locus_of_test = locus_of_variant[rows.tests["variant"]]
    kept = locus_of_test >= 0
    signs = variants.z.astype(np.float32)[locus_of_test[kept]]
    return {
        "feature": rows.tests["feature"][kept],
        "locus": locus_of_test[kept],
        "z": signs * rows.tests["z"][kept],
        "effect": signs * rows.tests["effect"][kept],
        "error": rows.tests["error"][kept],
    }


def _genes_of(rows: EqtlRows, pool: GenePool, genes: GeneIndex, source: Source) -> Indices:
    """Finds each feature's gene in the pool: by ID in any version, or by a symbol of one gene."""
    labels = []
    for feature, gene in zip(rows.features, rows.genes, strict=True):
        named = genes.named(gene, feature)
        if not named and (inside := _ENSEMBL_GENE.search(feature)):
            named = genes.named(inside[0], "")
        labels.append(genes.labels[genes.rows[named[0]][0]] if len(named) == 1 else None)
    numbers = pool.genes_by_id.reindex(pd.Index(labels, dtype=object), fill_value=-1)
    if (numbers < 0).all():
        raise InputError(
            f"{source.name} names no gene of `genes`: it has {examples(rows.features, 3)}, and "
            f"that has {examples(pool.ids, 3)}. A column gene_id may give each feature's gene."
        )
    return np.asarray(numbers, np.intp)
