"""One small study, as the programs of geneticists write it."""

import numpy as np
import pandas as pd

import causeqtl as cq

RANDOM, COUNT = np.random.default_rng(0), 24
SAMPLES = [f"S{i:02d}" for i in range(COUNT)]
CALLS = pd.DataFrame(RANDOM.integers(0, 3, (COUNT, 3)), SAMPLES, ["rs1", "rs2", "rs3"])
GENES = pd.DataFrame(RANDOM.poisson(500, (COUNT, 2)), SAMPLES, ["G1", "G2"])
TRAIT = pd.DataFrame({"y": RANDOM.normal(size=COUNT).round(3)}, SAMPLES)
FRAMES = {"genotypes": CALLS, "expression": GENES, "phenotypes": TRAIT}
PLACES = {"rs1": ("1", 100), "rs2": ("1", 5000), "rs3": ("2", 70)}
SPANS = {"G1": ("1", 90, 400), "G2": ("2", 10, 50)}


def text(rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def coded(snp, words):
    return [words[call] for call in CALLS[snp]]


def study_of(role, name, content, folder, **others):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return cq.Study(**FRAMES | {role: folder / name} | others)


HAPMAP = [
    "rs#",
    "alleles",
    "chrom",
    "pos",
    "strand",
    "assembly#",
    "center",
    "protLSID",
    "assayLSID",
    "panelLSID",
    "QCcode",
]
ROTATED = [["y", "", "", *TRAIT["y"]], ["id", "", "", *SAMPLES]] + [
    [snp, *place, *coded(snp, "AHB")] for snp, place in PLACES.items()
]


def hapmap(words, indel):
    rows = [
        [
            snp,
            "+/-" if snp == "rs2" else "A/G",
            *place,
            "+",
            *["NA"] * 6,
            *coded(snp, indel if snp == "rs2" else words),
        ]
        for snp, place in PLACES.items()
    ]
    return text([HAPMAP + SAMPLES, *rows])


GENOTYPE_FILES = {
    "letters.hmp.txt": hapmap("ARG", "-0+"),
    "pairs.hmp.txt": hapmap(["AA", "AG", "GG"], ["--", "+-", "++"]),
    "a.traw": text(
        [["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT", *(f"fam_{s}" for s in SAMPLES)]]
        + [[c, snp, 0, bp, "A", "G", *CALLS[snp]] for snp, (c, bp) in PLACES.items()]
    ),
    "a.geno": "# a cross\n@type:intercross\n@mat:D\n@pat:B\n@het:H\n@unk:U\n"
    + text(
        [["Chr", "Locus", "cM", "Mb", *SAMPLES]]
        + [[c, snp, 1.5, bp / 1e6, *coded(snp, "DHB")] for snp, (c, bp) in PLACES.items()]
    ),
    "csvr.csv": text(ROTATED, ","),
    "csv.csv": text(zip(*ROTATED, strict=True), ","),
}
COUNTS = GENES.T.to_csv(sep="\t")
EXPRESSION_FILES = {
    "counts.txt": "# Program:featureCounts\n"
    + text(
        [["Geneid", "Chr", "Start", "End", "Strand", "Length", *(f"bam/{s}.bam" for s in SAMPLES)]]
        + [
            [g, f"{c};{c}", f"{a};{b - 9}", f"{a + 9};{b}", "+;+", 20, *GENES[g]]
            for g, (c, a, b) in SPANS.items()
        ]
    ),
    "htseq.txt": COUNTS + text([[name, *[7] * COUNT] for name in ("__no_feature", "N_unmapped")]),
    "GSE1_series_matrix.txt": text([["!Series_title", '"A"'], ["!Sample_title", *SAMPLES]])
    + "!series_matrix_table_begin\n"
    + GENES.set_axis([f"GSM{i}" for i in range(COUNT)]).T.to_csv(sep="\t", index_label="ID_REF")
    + "!series_matrix_table_end\n",
    "a.gct": f"#1.2\n2\t{COUNT}\n"
    + text([["Name", "Description", *SAMPLES]] + [[g, "na", *GENES[g]] for g in GENES]),
}


def spans(*header, chromosome=str):
    return text([header] + [[g, chromosome(c), a, b] for g, (c, a, b) in SPANS.items()])


PLAIN = "id", "chr", "start", "end"
GENE_FILES = {
    "mart.txt": spans(
        "Gene stable ID", "Chromosome/scaffold name", "Gene start (bp)", "Gene end (bp)"
    ),
    "catalogue.tsv": spans("phenotype_id", "chromosome", "gene_start", "gene_end"),
    "floats.txt": spans(*PLAIN, chromosome=float),
    "roman.txt": spans(*PLAIN, chromosome=lambda c: "chr" + "I" * int(c)),
    "refseq.txt": spans(*PLAIN, chromosome="NC_00000{}.11".format),
    "a.bed": text([f"chr{c}", a - 1, b, g] for g, (c, a, b) in SPANS.items()),
    "exons.gtf": "#!genome-build 1\n"
    + text(
        [c, "s", "exon", start, end, ".", "+", ".", f'gene_id "{g}"; transcript_id "t";']
        for g, (c, a, b) in SPANS.items()
        for start, end in ((b - 5, b), (a, a + 5))
    ),
    "a.gff3": "##gff-version 3\n"
    + text(
        [c, "s", kind, a, b, ".", "-", ".", f"ID={kind}:{g};Name=n{g}"]
        for g, (c, a, b) in SPANS.items()
        for kind in ("gene", "mRNA")
    ),
}
MARKER_FILES = {
    "a.map": text([c, snp, 0, bp] for snp, (c, bp) in PLACES.items()),
    "a.bim": text([c, snp, 0, bp, "A", "G"] for snp, (c, bp) in PLACES.items()),
    "both.csv": text(
        [["snp", "chr", "pos", "bp"]] + [[s, c, bp / 1e6, bp] for s, (c, bp) in PLACES.items()]
    ),
}
MARKERS = pd.DataFrame(PLACES, ["chr", "bp"]).T
PLINK_LINES = [[f"a|{sample}", sample, 0, 0, 1] for sample in SAMPLES]
TRAIT_FILES = {
    "two.fam": "".join(
        f"{' '.join(map(str, line))}\t{y}  1\n"
        for line, y in zip(PLINK_LINES, TRAIT["y"], strict=True)
    ),
    "mixed.txt": "FID IID y\n" + text([s, s, y] for s, y in TRAIT["y"].items()),
    "a.psam": "#first freeze\n#IID\ty\n" + text(TRAIT["y"].items()),
    "bare.txt": text(([0, s, y] for s, y in TRAIT["y"].items()), " "),
    "last.csv": text([["y", "tube"], *([y, s] for s, y in TRAIT["y"].items())], ","),
}
