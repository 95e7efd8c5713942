"""Each layout of sequence variants gives the variants, calls and consequences that went in."""

import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.formats.consequences import terms
from support import variant_files as files
from support.variant_files import CC, DESCRIPTIONS, KINDS, listed, records, study, vcf_text

needs_bcftools = pytest.mark.skipif(not shutil.which("bcftools"), reason="needs bcftools")
LETTERS = list("ABCDEFGH")


def vcf(key):
    return lambda folder, made, strains: files.write_vcf(folder / "v.vcf", made, key, strains)


def vep_table(from_web):
    return lambda folder, made, strains: [
        files.write_vep_table(folder / "vep.txt", made, from_web),
        files.write_vcf(folder / "strains.vcf", made, None, strains),
    ]


def two_vcfs(folder, made, strains):
    sites = files.write_vcf(folder / "sites.vcf", made, "ANN", strains=())
    return [files.write_vcf(folder / "strains.vcf", made, None, strains), sites]


def shuffled_csv(folder, made, strains):
    files.plain_table(made, strains).sample(frac=1, random_state=0).to_csv(folder / "v.csv")
    return folder / "v.csv"


def indexed_vcf(folder, made, strains):
    return files.indexed(vcf("CSQ")(folder, made, strains))


def table_and_indexed_bcf(folder, made, strains):
    table, calls = vep_table(False)(folder, made, strains)
    return [table, files.indexed(calls, "b")]


LAYOUTS = [
    *(pytest.param(vcf(key), id=key) for key in DESCRIPTIONS),
    pytest.param(vep_table(False), id="VEP's table"),
    pytest.param(vep_table(True), id="VEP's web site"),
    two_vcfs,
    shuffled_csv,
    pytest.param(lambda _, made, strains: files.plain_table(made, strains), id="data frame"),
    pytest.param(indexed_vcf, marks=needs_bcftools),
    pytest.param(table_and_indexed_bcf, marks=needs_bcftools),
]


def expected(made, chromosome, start, end):
    """List each allele that some strains have, and others lack."""
    rows = []
    for r in made:
        for number, alt in enumerate(r.alts):
            split = [float(allele == number + 1) for allele in r.alleles]
            if r.chromosome == chromosome and start <= r.position <= end and len(set(split)) > 1:
                name = r.id if len(r.alts) == 1 else f"{r.id}:{r.ref}:{alt}"
                rows.append((r.position, alt, name, split, r.gene, r.terms[number:]))
    return sorted(rows)


@pytest.mark.parametrize("founders", [None, LETTERS], ids=["parents", "founders"])
@pytest.mark.parametrize("write", LAYOUTS)
def test_every_layout_gives_what_went_in(write, founders, tmp_path, request):
    strains = CC if founders else ["P1", "P2"]
    made = records(seed=len(request.node.name), strain_count=len(strains))
    read = study(write(tmp_path, made, strains), founders)
    variants = pickle.loads(pickle.dumps(read.variants))
    stretches = [("1", 0, np.inf), ("2", 979_500.5, 1e6), ("2", 1e6, 1_020_010), ("1", 9, 5)]
    for stretch_of in [*stretches, ("X", 0, 2e6)]:
        stretch = variants.between(*stretch_of)
        rows = expected(made, *stretch_of)
        assert list(stretch.positions) == [row[0] for row in rows]
        assert list(stretch.ids) == [row[2] for row in rows]
        assert stretch.splits.tolist() == [row[3] if founders else [1] for row in rows]
        assert listed(read, *stretch_of) == [
            (name, gene, term[0], KINDS[term[0]][0]) for _, _, name, _, gene, term in rows if gene
        ]
        found = stretch.consequences
        assert list(found.changes_protein) == list(np.isin(found.terms, files.CHANGING))
        assert list(found.breaks_protein) == list(np.isin(found.terms, files.BREAKING))
    assert len(variants.between("1", 0, np.inf).ids) > 30


def test_veps_table_alone_keeps_every_allele(tmp_path):
    made = records(0)
    read = study(files.write_vep_table(tmp_path / "vep.txt", made))
    of_genes = [(r.gene, term) for r in made if r.chromosome == "1" for term in r.terms]
    assert sorted(row[1:3] for row in listed(read)) == sorted(of_genes)
    alleles = sum(len(r.alts) for r in made)
    changing = sum(term in files.CHANGING for r in made for term in r.terms)
    assert f"{alleles} alleles, {changing} of which change a protein" in read.account()


QTL2 = {
    "indexed": lambda path, table: files.write_sqlite(path, table),
    "no index": lambda path, table: files.write_sqlite(path, table, has_index=False),
    "only sdp": lambda path, table: files.write_sqlite(
        path, table.drop(columns=CC).rename(columns={"snp_id": "variants_id"})
    ),
    "numbered chromosomes": lambda path, table: files.write_sqlite(
        path, table.astype({"chr": int}).assign(**{'a "note"; --': "text"})
    ),
    "as R returns it": lambda _, table: table.assign(pos=table["pos"] / 1e6),
}


@pytest.mark.parametrize("founders", [LETTERS, ["AJ", "B6", "129", *CC[3:]]])
@pytest.mark.parametrize("layout", QTL2)
def test_qtl2s_rows_are_split_as_scan1snps_splits_them(layout, founders, tmp_path):
    made = records(1, strain_count=8)
    read = study(QTL2[layout](tmp_path / "cc #1?.sqlite", files.qtl2_table(made)), founders)
    kept = [r for r in made if r.chromosome == "2" and 0 < np.count_nonzero(r.alleles) < 8]
    stretch = pickle.loads(pickle.dumps(read.variants)).between("2", 0, 2e6)
    assert list(stretch.ids) == [r.id for r in kept]
    assert list(stretch.positions) == [r.position for r in kept]
    assert stretch.splits.tolist() == [[allele > 0 for allele in r.alleles] for r in kept]
    assert listed(read, "2") == [(r.id, r.gene, r.terms[0], "") for r in kept if r.gene]


def test_two_of_qtl2s_founders_may_be_the_parents(tmp_path):
    made = records(1, strain_count=8)
    path = files.write_sqlite(tmp_path / "cc.sqlite", files.qtl2_table(made))
    read = study(cq.Table(path, columns=["A/J", "CAST"]))
    differing = [r.id for r in made if r.chromosome == "1" and r.alleles[0] != r.alleles[5]]
    assert list(read.variants.between("1", 0, 2e6).ids) == differing
    # The reference is C57BL/6J, and not the first of qtl2's alleles.
    differing = [r.id for r in made if r.chromosome == "1" and r.alleles[0] != r.alleles[1]]
    assert list(study(cq.Table(path, columns="A_J")).variants.between("1", 0, 2e6).ids) == differing


def test_a_two_is_a_second_allele_only_in_a_row_that_has_one():
    table = pd.DataFrame({"chr": 1, "pos": [959_100, 959_200], "ref": "A", "alt": ["G", "G,T"]})
    table[CC] = [[1, 1, 0, 0, 0, 0, 0, 0], [0, 0, 1, 2, 0, 0, 0, 0]]
    splits = study(table.assign(transcripts=2), LETTERS).variants.between("1", 0, 2e6).splits
    assert [np.flatnonzero(split == 1).tolist() for split in splits] == [[0, 1], [2], [3]]


def saved_vcf(folder, lines, key="CSQ", **options):
    (folder / "v.vcf").write_text(vcf_text(lines, descriptions={key: DESCRIPTIONS[key]}, **options))
    return folder / "v.vcf"


def test_filters_symbolic_alleles_and_unknown_calls(tmp_path):
    missense = "CSQ=G|ENSG000|T|missense_variant|7|I/S||"
    ablation = "deletion|ENSG00{}|T|transcript_ablation||||"
    lines = [
        f"1 959010 failed A G . LowQual {missense} GT 0 1",
        f"1 959020 . A G,* . PASS {missense} GT 2 1",
        f"1 959030 open A G . . {missense} GT . 1",
        f"1 959040 unseen A G . . {missense} GT ./. 0/0",
        f"1 959050 mixed A G . . {missense} GT 0/1 0|1",
        "1 959060 block A <NON_REF> . . . GT 0 1",
        f"1 968000 sv A <DEL> . . END=982000;CSQ={ablation.format(1)},{ablation.format(2)} GT 0 1",
    ]
    read = study(saved_vcf(tmp_path, lines))
    stretch = read.variants.between("1", 0, 2e6)
    assert list(stretch.ids) == ["1:959020:A:G", "open", "mixed", "sv"]
    assert list(stretch.consequences.gene_ids[3:]) == ["ENSG001", "ENSG002"]
    assert list(stretch.consequences.breaks_protein) == [False, False, False, True, True]
    assert "left out 1 allele that failed FILTER" in read.account()


def test_a_structural_allele_joins_veps_table(tmp_path):
    lines = ["1 968000 . A <DEL> . . END=972000 GT 0 1", "1 978000 . A <DUP> . . END=982000 GT 1 1"]
    (tmp_path / "calls.vcf").write_text(vcf_text(lines))
    table = pd.DataFrame(
        {
            "Uploaded_variation": ["a", "b"],
            "Location": ["1:968001-972000", "1:978001-982000"],
            "Allele": ["deletion", "duplication"],
            "Gene": ["ENSG001", "ENSG002"],
            "Consequence": ["transcript_ablation", "transcript_amplification"],
        }
    )
    read = study([table, tmp_path / "calls.vcf"])
    assert listed(read) == [("a", "ENSG001", "transcript_ablation", "")]


def test_a_record_that_was_split_keeps_only_its_own_alleles_entries(tmp_path):
    both = "CSQ=G|ENSG000|T|stop_gained|7|R/*||,T|ENSG000|T|synonymous_variant|7|R||"
    lines = [f"1 959010 a C G . . {both} GT 0 1", f"1 959010 b C T . . {both} GT 1 0"]
    assert listed(study(saved_vcf(tmp_path, lines))) == [
        ("a", "ENSG000", "stop_gained", "R7*"),
        ("b", "ENSG000", "synonymous_variant", ""),
    ]


@needs_bcftools
@pytest.mark.parametrize("has_index", [False, True])
def test_bcftools_own_output_with_variants_that_act_together(has_index, tmp_path):
    # A gene of ATG, 40 codons of lysine and a stop, from base 101.
    genome = "C" * 100 + "ATG" + "AAG" * 40 + "TAA" + "C" * 100
    (tmp_path / "g.fa").write_text(f">1\n{genome}\n")
    features = {
        "gene": "ID=gene:ENSG000;Name=Sym0;biotype=protein_coding",
        "transcript": "ID=transcript:T;Parent=gene:ENSG000;biotype=protein_coding",
        "CDS": "Parent=transcript:T",
    }
    gff = [f"1\t.\t{kind}\t101\t226\t.\t+\t0\t{rest}\n" for kind, rest in features.items()]
    (tmp_path / "g.gff3").write_text("".join(gff))
    changes = ["107 a A C", "108 b A T", "113 c A G,C", "118 d G A", "130 e GA G", "139 f G A"]
    lines = [f"1 {change} . . . GT 0|0 1|1" for change in changes]
    (tmp_path / "in.vcf").write_text(vcf_text(lines))
    command = "bcftools csq -f g.fa -g g.gff3 in.vcf -o out.vcf"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    path = files.indexed(tmp_path / "out.vcf") if has_index else tmp_path / "out.vcf"
    genes = files.GENES.copy()
    genes.loc[0, ["start", "end"]] = 101, 226
    assert [(name, *rest) for name, _, *rest in listed(study(path, genes=genes))] == [
        ("a", "missense_variant", "K3L"),
        ("b", "missense_variant", "K3L"),
        ("c:A:G", "missense_variant", "K5E"),
        ("d", "synonymous_variant", ""),
        ("e", "frameshift_variant", "K10fs"),
        ("f", "coding_sequence_variant", ""),
    ]


@pytest.mark.parametrize(
    "first, second",
    [
        ([0, 0, 1, 1], [0, 1, 0, 1]),
        ([0, 0, 2, 2], [0, 2, 0, 2]),
        ([1, 1, 2, 2], [1, 2, 1, 2]),
        (["0/0", "0|0", "1/1", "1/1:30"], ["0/0", "1/1", "0/0", "1|1"]),
        (["A", "AA", "G/G", "g"], ["A", "GG", "A/A", "G"]),
    ],
)
@pytest.mark.parametrize("alleles", [{"ref": "A", "alt": "G"}, {"alleles": "A/G"}, {}])
def test_a_plain_table_may_write_its_calls_in_many_ways(first, second, alleles):
    places = {"Chromosome": "chr1", "Mb": [0.9591, 0.9592, 0.9593, 0.9594]}
    effects = {"Gene name": "SYM0", "Effect": "Missense", "strand": 1, "SIFT": [0, 1, 0, 0.3]}
    table = pd.DataFrame(places | effects | alleles | {"BY": first, "RM": second})
    stretch = study(table).variants.between("1", 0, 2e6)
    assert list(stretch.positions) == [959_200, 959_300]
    assert list(stretch.consequences.terms) == ["missense_variant"] * 2


@pytest.mark.parametrize(
    "written, biotype, term, changes_protein",
    [
        ("splice_region_variant&stop_gained", "", "stop_gained", True),
        ("*missense&splice_region", "protein_coding", "missense_variant", True),
        ("disruptive_inframe_deletion", "", "inframe_deletion", True),
        ("nonsynonymous SNV", "", "missense_variant", True),
        ("splice_donor_variant", "mRNA", "splice_donor_variant", True),
        ("splice_donor_variant", "lncRNA", "splice_donor_variant", False),
        ("splice_donor_variant,non_coding_transcript_variant", "", "splice_donor_variant", False),
        ("feature_truncation,intron_variant", "", "intron_variant", False),
        ("feature_truncation,coding_sequence_variant", "", "feature_truncation", True),
        ("5_prime_UTR_truncation&exon_loss_variant", "", "5_prime_UTR_truncation", False),
        ("made_up", "", "made_up", False),
    ],
)
def test_the_gravest_term(written, biotype, term, changes_protein):
    effect = terms.effect("gene", "", written, biotype=biotype)
    assert (effect.term, effect.changes_protein) == (term, changes_protein)


def test_changes_of_proteins():
    of_vep = {
        ("791/1169", "I/S"): "I791S",
        ("362-363", "GE/G"): "E363del",
        ("80-81", "-/D"): "80insD",
        ("155", "F/SF"): "154insS",
        ("211-212", "SG/W"): "SG211delinsW",
        ("135-136", "-/X"): "135fs",
        ("56", "*/Q"): "*56Q",
    }
    assert {pair: terms.change_of_residues(*pair) for pair in of_vep} == of_vep
    of_hgvs = {"ENSP1.2:p.Ile791Ser": "I791S", "p.(Arg6Ter)": "R6*", "p.Lys9ArgfsTer4": "K9fs"}
    assert {text: terms.change_of_hgvs(text) for text in of_hgvs} == of_hgvs


def test_the_yeast_cross(data):
    folder = data / "yeast_bloom2013"
    markers = pd.DataFrame(
        {"chr": [12, 12, 14, 14], "bp": [1e5, 3e5, 4e5, 5e5]}, files.CALLS.columns
    )
    expression = files.EXPRESSION.set_axis(["YAL001C", "YAL002W"], axis=1)
    variants = [folder / "BYxRM.vep.txt.gz", folder / "BYxRM.vcf.gz"]
    genes = folder / "genes_all.csv.gz"
    read = study(variants, expression=expression, markers=markers, genes=genes)
    rad5 = ("chrXII:207362_T/G", "YLR032W", "missense_variant", "I791S")
    assert rad5 in listed(read, "12", 204_000, 209_000)
    assert ("YNL085W", "D30G") in [row[1::2] for row in listed(read, "14", 467_000, 468_000)]
    # Every row of the table, indels too, found its allele in the VCF.
    table = pd.read_csv(variants[0], sep="\t")
    of_genes = table["Gene"].isin(read.annotation.index) & table["Location"].str.startswith("XII:")
    assert len(listed(read, "12")) == of_genes.sum()
