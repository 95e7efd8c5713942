"""Sequence variants are matched to a study's strains, genes and chromosomes, or are refused."""

import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import causeqtl as cq
from causeqtl.cli.commands import app
from support import variant_files as files
from support.variant_files import CC, GENES, MARKERS, listed, plain_table, records, study

LETTERS = list("ABCDEFGH")
MADE = records(2)
TABLE = plain_table(MADE)
EIGHT = records(3, strain_count=8)
FOUNDERS = plain_table(EIGHT, CC)


def refusal(*arguments, **inputs):
    with pytest.raises(cq.InputError) as caught:
        study(*arguments, **inputs)
    return str(caught.value)


def places(read):
    return list(read.variants.between("1", 0, 2e6).positions)


def where(table, chosen):
    return list(table["pos"][chosen & (table["chr"] == "1")])


def test_many_strains_need_the_parents_named(tmp_path):
    path = files.write_vcf(tmp_path / "v.vcf", EIGHT, "CSQ", CC)
    assert '--read "variants.columns=A_J+C57BL_6J"' in refusal(path)
    differing = where(FOUNDERS, FOUNDERS["A_J"] != FOUNDERS["WSB_EiJ"])
    assert places(study(cq.Table(path, columns=["A_J", "WSB/EiJ"]))) == differing
    assert places(study([path], read="variants.columns=A_J+WSB_EiJ")) == differing
    assert places(study(cq.Table(path, columns="none"))) == where(FOUNDERS, True)
    assert "Did you mean 'PWK_PhJ'" in refusal(cq.Table(path, columns=["A_J", "PWK_Ph"]))
    assert "different strains" in refusal(cq.Table(path, columns=["A_J", "AJ"]))


def test_the_genotypes_may_name_the_parents():
    table = FOUNDERS.rename(columns={"WSB_EiJ": "DBA_2J"}).drop(columns="C57BL_6J")
    read = study(table, genotypes=files.CALLS.replace({0: "B6", 2: "D2"}))
    assert places(read) == where(table, table["DBA_2J"] == 1)
    assert "between the reference and DBA_2J" in read.account()
    lettered = FOUNDERS.rename(columns=dict(zip(CC, LETTERS, strict=True)))
    assert "Name the two" in refusal(lettered, genotypes=files.CALLS.replace({0: "BB", 2: "DD"}))


def test_the_studys_own_samples_count_and_no_others(tmp_path):
    samples = [*files.SAMPLES[:5], "x", "y", "z"]
    read = study(files.write_vcf(tmp_path / "v.vcf", EIGHT, "ANN", samples))
    assert places(read) == where(FOUNDERS, FOUNDERS[CC[:5]].nunique(axis=1) > 1)


def test_each_parent_may_have_its_own_file_against_the_reference(tmp_path):
    paths = []
    for number, name in enumerate(["P1", "P2"]):
        carried = [r for r in records(2) if r.alleles[number]]
        for record in carried:
            record.alleles = [record.alleles[number]]
        paths.append(files.write_vcf(tmp_path / f"{name}.vcf", carried, "CSQ", [name]))
    assert places(study(paths[0])) == where(TABLE, TABLE["P1"] == 1)
    assert listed(study(paths)) == listed(study(TABLE))


def test_a_lone_column_of_numbers_may_be_a_flag():
    table = TABLE.drop(columns="P2").rename(columns={"P1": "validated"})
    assert 'columns="validated"' in refusal(table)
    assert places(study(cq.Table(table, columns="validated"))) == where(TABLE, TABLE["P1"] == 1)
    assert places(study(cq.Table(table, columns="none"))) == where(TABLE, True)


def test_founders_are_matched_by_name_and_never_by_order():
    def splits(table, founders):
        return study(table, founders).variants.between("1", 0, 2e6).splits

    right = splits(FOUNDERS, LETTERS)
    np.testing.assert_array_equal(splits(FOUNDERS.iloc[:, ::-1], LETTERS), right)
    np.testing.assert_array_equal(splits(FOUNDERS, CC[::-1]), right[:, ::-1])
    others = FOUNDERS.rename(columns={"A_J": "AKR_J"})
    assert "no strain for the founders 'A'" in refusal(others, LETTERS)
    np.testing.assert_array_equal(splits(cq.Table(others, roles={"A": "AKR_J"}), LETTERS), right)
    assert "one strain" in refusal(cq.Table(others, roles={"A": "CAST"}), LETTERS)
    assert "no alleles of the founders" in refusal(FOUNDERS.drop(columns=CC), LETTERS)


def test_the_reference_founder_needs_no_column_and_an_unknown_call_is_a_half():
    table = FOUNDERS.iloc[:2].drop(columns="C57BL_6J").assign(pos=[959_100, 959_200])
    table[[name for name in CC if name in table]] = [[1, np.nan, 0, 0, 0, 0, 1], [0] * 7]
    read = study(table.drop(columns=["gene", "consequence"]), LETTERS)
    assert read.variants.between("1", 0, 2e6).splits.tolist() == [[1, 0, 0.5, 0, 0, 0, 0, 1]]
    assert "the reference for B" in read.account()


def test_genes_go_by_id_or_symbol_and_each_of_their_features_has_the_consequence():
    right = listed(study(TABLE))
    symbols = dict(zip(GENES["gene"], GENES["symbol"].str.upper(), strict=True))
    assert listed(study(TABLE.replace({"gene": symbols}))) == right
    versioned = listed(study(TABLE, genes=GENES.assign(gene=GENES["gene"] + ".9")))
    assert [(name, gene.removesuffix(".9"), *rest) for name, gene, *rest in versioned] == right
    probes = pd.concat([GENES, GENES.iloc[[3]].assign(gene="probe")])
    rows = listed(study(TABLE, genes=probes))
    of_probe = [row[0] for row in rows if row[1] == "probe"]
    assert of_probe and of_probe == [row[0] for row in right if row[1] == "ENSG003"]


def test_of_two_genes_with_one_symbol_the_nearer_counts():
    table = TABLE[TABLE["gene"].isin(["ENSG002", "ENSG011"])].assign(gene="U6")
    read = study(table, genes=GENES.replace({"symbol": {"Sym2": "U6", "Sym11": "U6"}}))
    assert {row[1] for row in listed(read, "1")} == {"ENSG002"}
    assert {row[1] for row in listed(read, "2")} == {"ENSG011"}


def test_a_sparse_annotation_is_noted_but_other_names_are_refused():
    read = study(TABLE, genes=GENES[:1], expression=files.EXPRESSION.iloc[:, :1])
    assert places(read) == places(study(TABLE)) and {row[1] for row in listed(read)} == {"ENSG000"}
    assert "lacks 17 of the 18 genes" in read.account()
    others = TABLE.assign(gene=TABLE["gene"].replace("ENSG0(?!00)", "LOC", regex=True))
    assert "names genes that the study does not: 'LOC01'" in refusal(others)


@pytest.mark.parametrize("names", [["chrI", "chrII"], ["NC_000001.11", "NC_000002.12"], [1.0, 2.0]])
def test_chromosomes_are_matched(names):
    renamed = TABLE.assign(chr=TABLE["chr"].map(dict(zip("12", names, strict=True))))
    assert listed(study(renamed), "2") == listed(study(TABLE), "2")
    roman = {"chr": {"1": "I", "2": "II"}}
    read = study(renamed, markers=MARKERS.replace(roman), genes=GENES.replace(roman))
    assert listed(read, "II") == listed(study(TABLE), "2")


def test_other_chromosomes_are_refused_or_noted():
    assert "shares no chromosome" in refusal(TABLE.assign(chr="CM" + TABLE["chr"]))
    message = refusal(TABLE.replace({"chr": {"2": "B"}}))
    assert "on chromosome 'B' the genes that the study has on '2'" in message
    scaffold = TABLE.iloc[:1].assign(chr="Un7", gene=None)
    account = study(pd.concat([TABLE[TABLE["chr"] == "1"], scaffold])).account()
    assert "no marker lies on the chromosomes 'UN7'" in account
    assert "none lies on the chromosomes '2'" in account
    # A file for each chromosome may include one that has neither markers nor known genes.
    untyped = TABLE.iloc[:9].assign(chr="Y", gene="SRY")
    assert listed(study([TABLE, untyped])) == listed(study(TABLE))
    assert "on chromosome 'B'" in refusal([TABLE[:9], TABLE[TABLE["chr"] == "2"].assign(chr="B")])


@pytest.mark.parametrize("shift", [-800, 3000, 2_000_000])
def test_another_build_than_the_genes_is_refused(shift, tmp_path):
    assert "another genome build than the genes" in refusal(TABLE.assign(pos=TABLE["pos"] + shift))
    table = files.qtl2_table(EIGHT)
    path = files.write_sqlite(tmp_path / "v.db", table.assign(pos=table["pos"] + shift))
    assert "another genome build than the genes" in refusal(path, LETTERS)


def test_probes_starts_and_one_odd_gene_are_no_other_build():
    right = listed(study(TABLE))
    for genes in (GENES.drop(columns="end"), GENES.assign(start=GENES["end"] - 60)):
        assert listed(study(TABLE, genes=genes)) == right
        assert "another genome build" in refusal(TABLE.assign(pos=TABLE["pos"] + 2e6), genes=genes)
    one_moved = GENES.assign(start=GENES["start"].replace({979_000: 980_500}))
    assert "of 'ENSG002', 'ENSG011' lie outside" in study(TABLE, genes=one_moved).account()


def test_markers_show_another_build_by_their_ids_or_alleles():
    snps = TABLE[(TABLE["ref"] == "A") & (TABLE["alt"] == "G")].set_index("id")[:24]
    calls = pd.DataFrame(np.resize(files.CALLS, (20, 24)), files.SAMPLES, snps.index)
    markers = snps[["chr", "pos"]]
    study(TABLE, genotypes=calls, markers=markers.assign(pos=markers["pos"].round(-3)))
    moved = markers.assign(pos=markers["pos"] + 70)
    assert "marker's ID lie elsewhere, by about 70 bp" in refusal(
        TABLE, genotypes=calls, markers=moved
    )
    unnamed = TABLE.drop(columns="id")
    letters = calls.replace({0: "AA", 2: "GG"})
    letters.iloc[:, ::2] = calls.iloc[:, ::2].replace({0: "TT", 2: "CC"})  # the other strand
    study(unnamed, genotypes=letters, markers=markers)
    study(unnamed, genotypes=calls.replace({0: "AA", 2: "CC"}), markers=markers)  # two parents
    other = letters.replace({"GG": "TT", "CC": "GG"})
    assert "have other alleles" in refusal(unnamed, genotypes=other, markers=markers)


def test_files_that_share_no_variant_are_refused_and_a_lack_is_noted(tmp_path):
    table = files.write_vep_table(tmp_path / "vep.txt", MADE)
    moved = records(2)
    for record in moved:
        record.position += 3
    assert "one genome build" in refusal([table, files.write_vcf(tmp_path / "a.vcf", moved)])
    read = study([table, files.write_vcf(tmp_path / "b.vcf", MADE[:30])])
    assert "left out those that no file of strains lists" in read.account()
    assert places(read) == where(
        TABLE, (TABLE["P1"] != TABLE["P2"]) & (TABLE["pos"] <= MADE[29].position)
    )


def test_what_lacks_consequences_or_places_is_refused_with_the_remedy(tmp_path):
    assert "Annotate the variants with VEP" in refusal(files.write_vcf(tmp_path / "v.vcf", MADE))
    assert "Annotate the variants with VEP" in refusal(TABLE.assign(consequence=None))
    assert "Sequence Ontology" in refusal(TABLE.assign(consequence="HIGH"))
    assert "the markers are in cM" in refusal(TABLE, markers=MARKERS.rename(columns={"bp": "cM"}))
    assert "the genes have no positions" in refusal(TABLE, genes=None)
    assert "is empty" in refusal([])
    renamed = TABLE.rename(columns={"pos": "where"})
    assert "variants.roles=position=COLUMN" in refusal(renamed)
    assert listed(study(renamed, read="variants.roles=position=where")) == listed(study(TABLE))
    assert "no role 'place'" in refusal(renamed, read="variants.roles=place=where")


def test_slips_in_a_table_are_refused_or_noted():
    table = TABLE.astype({"P2": object, "pos": float})
    table.loc[0, "P2"] = "O"
    assert f"at 1:{TABLE['pos'][0]}, 'P2' has 'O'" in refusal(table)
    table.loc[0, "pos"] = np.nan
    table.loc[1, "consequence"] = "misense"
    account = study(table).account()
    assert "left out 1 row without a place" in account and "consequences 'misense'" in account


@pytest.mark.skipif(not shutil.which("bcftools"), reason="needs bcftools")
def test_damaged_files_are_refused(tmp_path):
    packed = files.indexed(files.write_vcf(tmp_path / "v.vcf", MADE, "CSQ"))
    whole = packed.read_bytes()
    packed.write_bytes(whole[:-28])
    assert "truncated" in refusal(packed)
    packed.write_bytes(whole)
    other = files.indexed(files.write_vcf(tmp_path / "w.vcf", records(5)[:40], "CSQ"))
    shutil.copy(f"{other}.tbi", f"{packed}.tbi")
    assert "does not fit its index" in refusal(packed)
    database = files.write_sqlite(tmp_path / "v.db", files.qtl2_table(EIGHT))
    database.write_bytes(database.read_bytes()[:9000])
    assert "damaged" in refusal(database, LETTERS)


def test_another_file_or_other_parents_have_another_checksum(tmp_path):
    table = files.qtl2_table(EIGHT)
    first = files.write_sqlite(tmp_path / "a.db", table)
    second = files.write_sqlite(tmp_path / "b.db", table[1:])
    choices = [(first, "A_J"), (second, "A_J"), (first, "CAST"), (table, "A_J"), (table[1:], "A_J")]
    sums = [study(cq.Table(x, columns=name)).inputs["variants"]["sha256"] for x, name in choices]
    assert len(set(sums)) == 5
    assert study(cq.Table(first, columns="A_J")).inputs["variants"]["sha256"] == sums[0]


def test_the_shell_takes_a_list_and_the_parents(tmp_path):
    tables = {"genotypes": files.CALLS, "expression": files.EXPRESSION, "markers": MARKERS}
    tables |= {"genes": GENES.set_index("gene"), "phenotypes": files.EXPRESSION.sum(axis=1)}
    line = ["mediate", "-o", tmp_path / "out", "--threads", "1", "--permutations", "100"]
    for role, table in tables.items():
        table.to_csv(tmp_path / f"{role}.csv")
        line += [f"--{role}", tmp_path / f"{role}.csv"]
    table = files.write_vep_table(tmp_path / "vep.txt", EIGHT)
    calls = files.write_vcf(tmp_path / "mice.vcf", EIGHT, None, CC)
    line += ["--variants", f"{table},{calls}", "--read", "variants.columns=A_J+CAST_EiJ"]
    done = CliRunner().invoke(app, list(map(str, line)))
    assert done.exit_code == 0, done.exception
    run = cq.load(tmp_path / "out").run
    assert "variants: kept those that differ between A_J and CAST_EiJ" in run["notes"]
    assert run["inputs"]["variants, part 2"]["name"] == "mice.vcf"
