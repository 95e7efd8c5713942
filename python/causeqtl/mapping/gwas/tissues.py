"""eQTL statistics at some loci, harmonised as a GWAS is. Each input is a tissue."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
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
# Only the variants of the loci are looked for.
_IN_OTHER_WORDS = {NOT_IN_STUDY: "not among those used for the trait"}
_ENSEMBL_GENE = re.compile(r"ENS[A-Z]*G\d+")  # GTEx ends the name of an intron with its gene's

Account = dict[str, Any]  # what run.json says of how one file was read


@dataclass(frozen=True)
class Tissue:
    """A tissue has each feature's tests at some variants, which are the loci of its `genome`."""

    genome: Genome
    variants: Gwas  # what the file says of each of them, whatever the feature
    ids: np.ndarray  # of its features
    genes: Indices  # the gene of each, in the pool, or -1
    tests: Columns  # `locus`, `z`, `effect` and `error`, by feature and then by locus
    starts: Indices  # of each feature's tests, and last their end
    is_signed: bool  # its effects are known to be of the study's counted alleles

    def features_of(self, gene: int) -> list[int]:
        """Lists the features of a gene of the pool, by their IDs."""
        return self._features_by_gene.get(gene, [])

    def tests_of(self, feature: int, first: int, last: int) -> Columns:
        """Gives a feature's tests from one locus to another, both included."""
        start, end = self.starts[feature : feature + 2]
        before, through = self.tests["locus"][start:end].searchsorted([first, last + 1])
        return rows_of(self.tests, slice(start + before, start + through))

    def unlisted(self, first: int, last: int) -> list[str]:
        """Names the features without a gene whose tests reach between two loci."""
        features = np.flatnonzero((self.genes < 0) & (np.diff(self.starts) > 0))
        begins_in_time = self.tests["locus"][self.starts[features]] <= last
        ends_in_time = self.tests["locus"][self.starts[features + 1] - 1] >= first
        return list(self.ids[features[begins_in_time & ends_in_time]])

    def samples_at(self, loci: Indices) -> float:
        """Gives the usual number of samples of the tests at these loci."""
        sizes = self.variants.sizes[loci]
        return float(np.median(sizes[sizes > 0])) if (sizes > 0).any() else SAMPLES_IF_UNKNOWN

    @cached_property
    def _features_by_gene(self) -> dict[int, list[int]]:
        features_by_gene: dict[int, list[int]] = {}
        for feature in self.ids.argsort(kind="stable").tolist():
            features_by_gene.setdefault(int(self.genes[feature]), []).append(feature)
        return features_by_gene


def read_tissue(
    source: Source, genome: Genome, pool: GenePool, genes: GeneIndex
) -> tuple[Tissue | None, Account]:
    """Reads a file's tests at the loci of a genome, turned to their counted alleles.

    A file that has none there gives no tissue.
    """
    file = SummaryFile(source, None)
    study_rows = genome.rows[~genome.between]
    matcher = Matcher(genome.cohort.study.markers.iloc[study_rows], source)
    rows = read_eqtls(file, matcher)
    if rows is None:
        return None, _account(file, None)
    matches = matcher.matches(rows.variants, has_alleles=rows.has_alleles)
    in_study = matches.table | {"snp": study_rows[matches.table["snp"]]}
    variants = harmonise(replace(matches, table=in_study), genome, source)

    tests = rows.tests
    _turn(tests, variants)
    _keep(tests, np.lexsort((tests["z"], tests["locus"], tests["feature"])))
    pairs = tests["feature"].astype(np.int64) * len(genome) + tests["locus"]
    is_repeat, is_disputed = repeats(pairs, tests["z"], source.name)
    _keep(tests, np.flatnonzero(~is_repeat & ~is_disputed))
    file.left_out["listed twice with different results"] += int(is_disputed.sum())

    tissue = Tissue(
        genome=genome,
        variants=variants,
        ids=np.array(rows.features, object),
        genes=_genes_of(rows, pool, genes, source),
        starts=tests.pop("feature").searchsorted(np.arange(len(rows.features) + 1)),
        tests=tests,
        is_signed=rows.has_alleles,
    )
    return tissue, _account(file, tissue)


def _account(file: SummaryFile, tissue: Tissue | None) -> Account:
    variants_left_out = tissue.variants.left_out if tissue else Counter[str]()
    return {
        "name": file.source.title,
        "layout": file.layout,
        "is_indexed": file.is_indexed,
        "rows": file.rows,
        "used": length(tissue.tests) if tissue else 0,
        "rows_left_out": dict(+file.left_out),
        "variants_left_out": {
            _IN_OTHER_WORDS.get(reason, reason): count
            for reason, count in variants_left_out.items()
        },
        "is_signed": tissue is None or tissue.is_signed,
    }


def _keep(tests: Columns, rows: Indices) -> None:
    """Keeps these rows in place, a column at a time, so that the table is never held twice."""
    for name, column in tests.items():
        tests[name] = column[rows]


def _turn(tests: Columns, variants: Gwas) -> None:
    """Keeps the tests whose variants were harmonised, and gives them their loci and signs."""
    loci = np.flatnonzero(variants.known)
    locus_of_variant = np.full(len(variants.ids), -1, np.int32)
    locus_of_variant[variants.rows[loci]] = loci
    tests["locus"] = locus_of_variant[tests.pop("variant")]
    _keep(tests, np.flatnonzero(tests["locus"] >= 0))
    signs = variants.z.astype(np.float32)[tests["locus"]]
    tests["z"] *= signs
    tests["effect"] *= signs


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
