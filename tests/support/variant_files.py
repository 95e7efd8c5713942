"""Make sequence variants whose consequences are known, and write them as each program does."""

import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd

import causeqtl as cq

SAMPLES = pd.Index([f"s{number:02d}" for number in range(20)], name="id")
# Genes of 2 kb lie on either side of the first megabase, and one lies across it.
STARTS = np.arange(959_000, 1_040_000, 10_000)
GENES = pd.DataFrame(
    {
        "gene": [f"ENSG{number:03d}" for number in range(2 * len(STARTS))],
        "symbol": [f"Sym{number}" for number in range(2 * len(STARTS))],
        "chr": np.repeat(["1", "2"], len(STARTS)),
        "start": np.tile(STARTS, 2),
        "end": np.tile(STARTS + 2000, 2),
    }
)
MARKERS = pd.DataFrame(
    {"chr": ["1", "1", "2", "2"], "bp": [950_001, 1_050_003] * 2}, ["m1", "m2", "m3", "m4"]
)
CC = ["A_J", "C57BL_6J", "129S1_SvImJ", "NOD_ShiLtJ", "NZO_HlLtJ", "CAST_EiJ", "PWK_PhJ", "WSB_EiJ"]
_RNG = np.random.default_rng(0)
CALLS = pd.DataFrame(_RNG.choice([0, 2], (20, 4)), SAMPLES, MARKERS.index)
EXPRESSION = pd.DataFrame(_RNG.normal(size=(20, 2)), SAMPLES, GENES["gene"][:2].tolist())
SHARES = _RNG.dirichlet(np.ones(8), (20, 4)).transpose(0, 2, 1)

# For each term: the change, then as VEP, SnpEff and bcftools write it, and bcftools' term.
KINDS = {
    "missense_variant": ("I79S", "I/S", "p.Ile79Ser", "79I>79S", "missense"),
    "stop_gained": ("R79*", "R/*", "p.Arg79*", "79R>79*", "stop_gained"),
    "frameshift_variant": ("F79fs", "F/FX", "p.Phe79fs", "79FMS*>79FHV*", "frameshift"),
    "synonymous_variant": ("", "E", "p.Glu79Glu", "79E", "synonymous"),
}
CHANGING = ["missense_variant", "stop_gained", "frameshift_variant"]
BREAKING = ["stop_gained", "frameshift_variant"]
CSQ = "Allele|Gene|Feature|Consequence|Protein_position|Amino_acids|SYMBOL|SIFT"
DESCRIPTIONS = {
    "CSQ": f"Consequence annotations from Ensembl VEP. Format: {CSQ}",
    "ANN": "Functional annotations: 'Allele | Annotation | Annotation_Impact | Gene_Name | ...' ",
    "BCSQ": "Format: Consequence|gene|transcript|biotype|strand|amino_acid_change|dna_change",
}


def study(variants, founders=None, **inputs):
    """Make a study of two parents or, if eight `founders` are named, of those."""
    genotypes = CALLS
    if founders is not None:
        genotypes = cq.Haplotypes(SHARES, SAMPLES, founders, list(MARKERS.index))
    given = {"genotypes": genotypes, "expression": EXPRESSION, "markers": MARKERS, "genes": GENES}
    return cq.Study(**given | inputs, variants=variants)


def listed(made, chromosome="1", start=0, end=np.inf):
    """List a stretch's consequences, each as an ID, a gene, a term and a change."""
    stretch = made.variants.between(chromosome, start, end)
    found = stretch.consequences
    ids = stretch.ids[found.variants]
    return list(zip(ids, found.gene_ids, found.terms, found.changes, strict=True))


@dataclass
class Record:
    chromosome: str
    position: int
    id: str
    ref: str
    alts: list
    alleles: list  # of each strain, by number
    gene: str = ""
    symbol: str = ""
    terms: tuple = ()  # of each ALT

    def as_vep_writes(self):
        """Give the start, the end and the ALT alleles, without a base that all alleles share."""
        end = self.position + len(self.ref) - 1
        is_indel = any(len(alt) != len(self.ref) for alt in self.alts)
        if is_indel and all(alt[0] == self.ref[0] for alt in self.alts):
            return self.position + 1, end, [alt[1:] or "-" for alt in self.alts]
        return self.position, end, self.alts


def records(seed, strain_count=2):
    """Draw SNPs and indels, with one ALT or two, in each gene and after it."""
    rng = np.random.default_rng(seed)
    shapes = [
        ("A", ["G"]),
        ("C", ["T", "A"]),
        ("A", ["AT"]),
        ("GT", ["G"]),
        ("A", ["AA", "AAA"]),
        ("CTT", ["C", "CT"]),
        ("A", ["T", "AT"]),
    ]
    made = []
    for gene in GENES.itertuples():
        # The gene across the first megabase has a variant at each of the bases around it.
        for offset in [*rng.choice(range(10, 980, 10), 4, replace=False), 999, 1000, 1010, 5000]:
            ref, alts = shapes[rng.integers(len(shapes))] if offset != 1000 else shapes[0]
            alleles = rng.integers(len(alts) + 1, size=strain_count).tolist()
            record = Record(gene.chr, gene.start + offset, f"v{len(made)}", ref, alts, alleles)
            if offset < 2000:
                record.gene = gene.gene
                record.symbol = gene.symbol
                record.terms = tuple(map(str, rng.choice(list(KINDS), len(alts))))
            made.append(record)
    return sorted(made, key=lambda record: (record.chromosome, record.position))


def vcf_text(lines, strains=("P1", "P2"), descriptions=()):
    """Write a VCF whose records are given with spaces for tabs."""
    header = ["##fileformat=VCFv4.2", '##FORMAT=<ID=GT,Number=1,Type=String,Description="GT">']
    header += [f"##contig=<ID={name}>" for name in sorted({line.split()[0] for line in lines})]
    header += ['##INFO=<ID=END,Number=1,Type=Integer,Description="End">']
    header += ['##FILTER=<ID=LowQual,Description="Low">']
    for key, text in dict(descriptions).items():
        header.append(f'##INFO=<ID={key},Number=.,Type=String,Description="{text}">')
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
    header.append("\t".join([*columns, "FORMAT", *strains] if strains else columns))
    return "\n".join([*header, *(line.replace(" ", "\t") for line in lines), ""])


def _entries(record, key):
    """Write each allele's consequence for one transcript, after a milder one for another."""
    _, _, vep_alleles = record.as_vep_writes()
    entries = []
    for alt, short, term in zip(record.alts, vep_alleles, record.terms, strict=False):
        _, residues, hgvs, bcftools, bcftools_term = KINDS[term]
        gene = record.gene
        symbol = record.symbol
        change = f"{record.position}{record.ref}>{alt}"
        entries += {
            "CSQ": [
                f"{short}|{gene}.4|T1|intron_variant|||{symbol}|",
                f"{short}|{gene}.4|T2|NMD_transcript_variant&{term}|79|{residues}|{symbol}|low(0.2)",
            ],
            "ANN": [
                f"{alt}|intron_variant|MODIFIER|{symbol}|{gene}|transcript|T1|protein_coding|||",
                f"{alt}|{term}|LOW|{symbol}|{gene}|transcript|T2|protein_coding|1/2|c.1|{hgvs}",
            ],
            "BCSQ": [
                f"intron|{symbol}||protein_coding",
                f"{bcftools_term}|{symbol}|T2|protein_coding|+|{bcftools}|{change}",
            ],
        }[key]
    return f"{key}={','.join(entries)}" if entries else "."


def write_vcf(path, made, key=None, strains=("P1", "P2")):
    lines = []
    for r in made:
        info = _entries(r, key) if key else "."
        calls = ["GT", *(f"{allele}/{allele}" for allele in r.alleles)] if strains else []
        cells = [f"chr{r.chromosome}", r.position, r.id, r.ref, ",".join(r.alts), ".", ".", info]
        lines.append(" ".join(map(str, [*cells, *calls])))
    path.write_text(vcf_text(lines, strains, {key: DESCRIPTIONS[key]} if key else {}))
    return path


def indexed(path, kind="z"):
    """Compress a VCF, or convert it to BCF, and index it."""
    packed = path.with_suffix({"z": ".vcf.gz", "b": ".bcf"}[kind])
    subprocess.run(["bcftools", "view", f"-O{kind}", "-o", packed, path], check=True)
    subprocess.run(["bcftools", "index", "--tbi" if kind == "z" else "--csi", packed], check=True)
    return packed


def write_vep_table(path, made, from_web=False):
    """Write VEP's default table or, as its web site does, one with tabs and a VCF's locations."""
    lines = ["## ENSEMBL VARIANT EFFECT PREDICTOR v104.3", "## Extra column keys:"]
    columns = "#Uploaded_variation Location Allele Gene Feature Consequence Protein_position"
    lines.append(f"{columns} Amino_acids {'SYMBOL STRAND' if from_web else 'Extra'}")
    for r in made:
        start, end, alleles = r.as_vep_writes()
        location = "-".join(map(str, sorted({start, end})))
        if from_web:
            location = f"{r.position}-{end}"
        for allele, term in zip(alleles, r.terms or [None] * len(alleles), strict=True):
            start = f"{r.id} {r.chromosome}:{location} {allele}"
            rest = f"{r.symbol or '-'} 1" if from_web else f"STRAND=1;SYMBOL={r.symbol}"
            if term is None:
                lines.append(f"{start} - - intergenic_variant - - {rest}")
                continue
            lines.append(f"{start} {r.gene} T1 intron_variant - - {rest}")
            lines.append(f"{start} {r.gene} T2 {term} 79 {KINDS[term][1]} {rest}")
    body = [line if line.startswith("##") else line.replace(" ", "\t") for line in lines]
    path.write_text("\n".join([*body, ""]))
    return path


def plain_table(made, strains=("P1", "P2")):
    """Give a row to each ALT allele, with 1 for the strains that have it."""
    rows = []
    for r in made:
        for number, alt in enumerate(r.alts):
            term = r.terms[number] if r.terms else None
            row = {"chr": r.chromosome, "pos": r.position, "id": r.id, "ref": r.ref, "alt": alt}
            row |= {"gene": r.gene or None, "consequence": term}
            row["protein_change"] = KINDS[term][0] if term else None
            calls = [int(allele == number + 1) for allele in r.alleles]
            rows.append(row | dict(zip(strains, calls, strict=False)))
    return pd.DataFrame(rows)


def qtl2_table(made):
    """Lay variants of the eight founders out as qtl2 does, with each record's first term."""
    rows = []
    for r in made:
        row = {"snp_id": r.id, "chr": r.chromosome, "pos": r.position}
        row["alleles"] = f"{r.ref}|{'/'.join(r.alts)}"
        row["sdp"] = sum(1 << founder for founder, allele in enumerate(r.alleles) if allele)
        row["ensembl_gene"] = r.gene and f"OTHER,{r.gene}"
        row["consequence"] = "intergenic_variant"
        if r.gene:
            row["consequence"] = f"OTHER:stop_lost,{r.gene}:{r.terms[0]},{r.gene}:intron_variant"
        rows.append(row | dict(zip(CC, np.add(r.alleles, 1.0), strict=True)) | {"type": "snp"})
    return pd.DataFrame(rows)


def write_sqlite(path, table, has_index=True):
    with closing(sqlite3.connect(path)) as database, database:
        table.to_sql("variants", database, index=False)
        if has_index:
            database.execute("CREATE INDEX chr_pos ON variants (chr, pos)")
    return path
