"""Writes a frame of allele counts in each genotype format."""

import gzip

import cyvcf2
import numpy as np
import pgenlib
from bed_reader import to_bed

VCF_HEADER = (
    "##fileformat=VCFv4.2\n##contig=<ID=chr1>\n##contig=<ID=X>\n"
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
    '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">\n'
    "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
)


def vcf_text(samples, records):
    """Each record is chromosome, position, ID, REF, ALT, FORMAT and the samples' cells."""
    lines = ["\t".join([*map(str, r[:5]), ".", ".", ".", r[5], *r[6]]) for r in records]
    return VCF_HEADER + "\t".join(samples) + "\n" + "".join(line + "\n" for line in lines)


def spelled(calls, words, missing):
    return calls.map(lambda call: missing if np.isnan(call) else words[int(call)])


def write(calls, folder, form):
    """G is the counted allele, and SNP i lies at 1000 (i + 1) on chromosome 1."""
    path, count = folder / f"study.{form}", calls.shape[1]
    positions = 1000 * np.arange(1, count + 1)
    if form == "csv":
        calls.to_csv(path)
    elif form == "bed":
        snps = {"sid": calls.columns, "chromosome": ["1"] * count, "bp_position": positions}
        alleles = {"allele_1": ["G"] * count, "allele_2": ["A"] * count}
        to_bed(path, calls.to_numpy().copy(), {"iid": calls.index, **snps, **alleles})
    elif form == "raw":
        table = spelled(calls, "012", "NA").add_suffix("_G")
        leading = {"FID": "f", "IID": calls.index, "PAT": 0, "MAT": 0, "SEX": 1, "PHENOTYPE": -9}
        table.assign(**leading)[[*leading, *table]].to_csv(path, sep=" ", index=False)
    elif form == "pgen":
        with pgenlib.PgenWriter(bytes(path), len(calls), count, False) as writer:
            writer.append_biallelic_batch(calls.fillna(-9).T.to_numpy().astype(np.int8, order="C"))
        lines = [f"1\t{p}\t{snp}\tA\tG\n" for p, snp in zip(positions, calls, strict=True)]
        path.with_suffix(".pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n" + "".join(lines))
        path.with_suffix(".psam").write_text("#IID\n" + "".join(f"{i}\n" for i in calls.index))
    elif form in ("vcf", "vcf.gz"):
        cells = spelled(calls, ["0/0", "1|0", "1/1"], "./.")
        places = zip(positions, calls, strict=True)
        text = vcf_text(calls.index, [("chr1", p, s, "A", "G", "GT", cells[s]) for p, s in places])
        path.write_bytes(gzip.compress(text.encode()) if form == "vcf.gz" else text.encode())
    else:
        reader = cyvcf2.VCF(write(calls, folder, "vcf"))
        writer = cyvcf2.Writer(str(path), reader, mode={"bcf": "wb", "vcf.bgz": "wz"}[form])
        for record in reader:
            writer.write_record(record)
        writer.close()
    return path
