"""GTF and GFF3, as each source writes them, give the same genes."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq

RNG = np.random.default_rng(0)
SAMPLES = [f"s{i}" for i in range(20)]
CALLS = pd.DataFrame(RNG.binomial(2, 0.5, (20, 2)), SAMPLES, ["m1", "m2"])
LEVELS = pd.DataFrame(RNG.normal(size=(20, 2)), SAMPLES)

# A has two transcripts, whose CDS cover 200–299, 250–349 and twice 600–699: 250 bases. B has none.
ENSEMBL_GTF = """
gene 100 900 gene_id "A"; gene_name "Aa"; gene_biotype "protein_coding";
exon 100 900 gene_id "A"; transcript_id "t1"; transcript_biotype "retained_intron";
CDS 600 699 gene_id "A"; transcript_id "t1";
CDS 200 299 gene_id "A"; transcript_id "t1";
CDS 250 349 gene_id "A"; transcript_id "t2";
CDS 600 699 gene_id "A"; transcript_id "t2";
gene 5000 5400 gene_id "B"; gene_name "Bb"; gene_biotype "pseudogene";
"""
EXONS_ONLY = """
exon 100 400 transcript_id "t1"; gene_id "A"; gene_name "Aa"; gene_type "protein_coding";
exon 500 900 transcript_id "t1"; gene_id "A";
CDS 200 349 gene_id A; transcript_id t1;
CDS 600 699 gene_id A; transcript_id t1;
exon 5000 5400 gene_id "B"; gene_name "Bb"; gene_type "pseudogene";
"""
ENSEMBL_GFF3 = """
chromosome 1 99999 ID=chromosome:1
CDS 600 699 ID=CDS:p1;Parent=transcript:t1,transcript:t2
gene 100 900 ID=gene:A;Name=Aa;biotype=protein_coding;gene_id=A
mRNA 100 900 ID=transcript:t1;Parent=gene:A;Name=Aa-201;biotype=nonsense_mediated_decay
mRNA 100 900 ID=transcript:t2;Parent=gene:A
CDS 200 299 ID=CDS:p1;Parent=transcript:t1
CDS 250 349 ID=CDS:p2;Parent=transcript:t2
pseudogene 5000 5400 ID=gene:B;Name=Bb;biotype=pseudogene;gene_id=B
biological_region 7000 7100 logic_name=cpg
"""
REFSEQ_GFF3 = """
region 1 99999 ID=NC_1:1..99999;Name=1
gene 100 900 ID=gene-A;Name=Aa;gene=Aa;gene_biotype=protein_coding
mRNA 100 900 ID=rna-1;Parent=gene-A;Name=NM_1;gene=Aa
CDS 200 349 ID=cds-1;Parent=rna-1
CDS 600 699 ID=cds-1;Parent=rna-1
pseudogene 5000 5400 ID=gene-B;Name=B%62
"""
LOCUS_TAGS = """
gene 100 900 ID=gene0;locus_tag=A;gene=Aa;gene_biotype=protein_coding
CDS 200 349 ID=NC_1:A:unknown_1;Parent=NC_1:A;locus_tag=A
CDS 600 699 locus_tag=A
pseudogene 5000 5400 locus_tag=B;gene=Bb
"""
FILES = {
    "Ensembl's GTF": ENSEMBL_GTF,
    "a GTF without genes": EXONS_ONLY,
    "a GTF with a gene added as exons": ENSEMBL_GTF.replace("gene 5000", "exon 5000"),
    "Ensembl's GFF3": ENSEMBL_GFF3,
    "RefSeq's GFF3": REFSEQ_GFF3,
    "a GFF3 of locus tags": LOCUS_TAGS,
}


def annotation(folder, features, names=("A", "B")):
    rows = [line.split(" ", 3) for line in features.strip().split("\n")]
    lines = ["1\tpseudogene\t{}\t{}\t{}\t.\t+\t.\t{}\n".format(*row) for row in rows]
    (folder / "genes.gff").write_text("##gff-version 3\n" + "".join(lines) + "##FASTA\n>1\nACGT\n")
    levels = LEVELS.iloc[:, : len(names)].set_axis(names, axis=1)
    return cq.Study(CALLS, levels, genes=folder / "genes.gff").annotation


@pytest.mark.parametrize("kind", FILES)
def test_each_kind_of_file_gives_spans_biotypes_and_coding_lengths(kind, tmp_path):
    columns = ["symbol", "position", "end", "biotype", "coding_length"]
    expected = [["Aa", 100, 900, "protein_coding", 250], ["Bb", 5000, 5400, "pseudogene", 0]]
    for measured in (["A", "B"], ["A"]):
        assert annotation(tmp_path, FILES[kind], measured)[columns].to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("features", "prefix"),
    [(REFSEQ_GFF3, "gene-"), (ENSEMBL_GTF.replace('gene_id "', 'gene_id "gene:'), "gene:")],
)
def test_an_id_may_keep_its_prefix(features, prefix, tmp_path):
    genes = annotation(tmp_path, features, [prefix + "A", prefix + "B"])
    assert list(genes["position"]) == [100, 5000]


def test_what_a_file_lacks_is_no_column_and_a_file_without_genes_is_refused(tmp_path):
    genes = annotation(tmp_path, "mRNA 1 90 ID=t;Parent=A\nexon 5 20 Parent=t", ["A"])
    assert list(genes.index) == ["A"] and list(genes.loc["A", ["position", "end"]]) == [1, 90]
    assert not {"biotype", "coding_length"} & set(genes)
    with pytest.raises(cq.InputError, match="names no gene"):
        annotation(tmp_path, "gene 1 90 Note=x\nrepeat_region 5 20 ID=A")


@pytest.mark.parametrize("seed", range(3))
def test_a_coding_length_counts_each_base_once(seed, tmp_path):
    random = np.random.default_rng(seed)
    lines = []
    bases = {"A": set(), "B": set()}
    for gene in random.choice(["A", "B"], 30):
        start = random.integers(1, 900)
        end = start + random.integers(0, 80)
        lines.append(f'CDS {start} {end} gene_id "{gene}";')
        bases[gene].update(range(start, end + 1))
    genes = annotation(tmp_path, "\n".join(lines))
    assert list(genes["coding_length"]) == [len(bases["A"]), len(bases["B"])]
    for gene, exons in genes["exons"].items():
        stretches = [tuple(map(int, exon.split("-"))) for exon in exons.split(",")]
        covered = [base for start, end in stretches for base in range(start, end + 1)]
        assert covered == sorted(bases[gene])


def test_a_genes_exons_are_those_of_all_its_transcripts(tmp_path):
    genes = annotation(tmp_path, EXONS_ONLY)
    assert list(genes["exons"]) == ["100-400,500-900", "5000-5400"] and set(genes["strand"]) == {
        "+"
    }
