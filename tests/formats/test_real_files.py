"""Files as geneticists' programs write them, and as they go wrong."""

import datetime

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from support.genotype_files import write
from support.saved_files import (
    CALLS,
    COUNT,
    EXPRESSION_FILES,
    FRAMES,
    GENE_FILES,
    GENES,
    GENOTYPE_FILES,
    MARKER_FILES,
    MARKERS,
    PLACES,
    PLAIN,
    PLINK_LINES,
    RANDOM,
    SAMPLES,
    SPANS,
    TRAIT,
    TRAIT_FILES,
    spans,
    study_of,
    text,
)
from support.studies import write_csvs


@pytest.mark.parametrize("name", GENOTYPE_FILES)
def test_genotype_files_give_their_calls_and_places(name, tmp_path):
    study = study_of("genotypes", name, GENOTYPE_FILES[name], tmp_path)
    np.testing.assert_array_equal(study.genotypes, CALLS)
    places = study.markers[["chromosome", "position"]].itertuples(name=None)
    assert {snp: (c, bp) for snp, c, bp in places} == PLACES and study.dropped.empty


@pytest.mark.parametrize("signature", ["", "<Numeric>\n"])
def test_halves_are_heterozygotes(signature, tmp_path):
    content = signature + (CALLS / 2).to_csv(
        sep="\t", index_label="<Marker>" if signature else "id"
    )
    np.testing.assert_array_equal(
        study_of("genotypes", "g.txt", content, tmp_path).genotypes, CALLS
    )


@pytest.mark.parametrize(
    "parents", [["C", "S"], ["A", "W"], ["C", "N"], ["B6", "D2"], ["BY", "RM"]]
)
def test_two_codes_are_the_parents(parents):
    study = cq.Study((CALLS % 2).map(parents.__getitem__), GENES)
    np.testing.assert_array_equal(study.genotypes, CALLS % 2 * 2)
    assert set(study.markers["counted_allele"]) == {parents[1]}


@pytest.mark.parametrize("name", EXPRESSION_FILES)
def test_expression_files_give_their_values(name, tmp_path):
    study = study_of("expression", name, EXPRESSION_FILES[name], tmp_path)
    pd.testing.assert_frame_equal(study.expression, cq.Study(**FRAMES).expression)
    assert name != "counts.txt" or study.genes.loc["G1", ["position", "end"]].tolist() == [90, 400]


@pytest.mark.parametrize("name", GENE_FILES)
def test_gene_annotation_gives_its_places(name, tmp_path):
    genes = study_of("genes", name, GENE_FILES[name], tmp_path, markers=MARKERS).genes
    places = genes[["chromosome", "position", "end"]].itertuples(name=None)
    assert {gene: tuple(place) for gene, *place in places} == SPANS


@pytest.mark.parametrize("name", MARKER_FILES)
def test_marker_annotation_gives_its_places(name, tmp_path):
    markers = study_of("markers", name, MARKER_FILES[name], tmp_path).markers
    places = markers[["chromosome", "position", "unit"]].itertuples(name=None)
    assert {snp: (c, bp) for snp, c, bp, unit in places if unit == "bp"} == PLACES


def test_a_filtered_bed_frame_keeps_its_places():
    rows = [[c, a - 1, b, g, *GENES[g]] for g, (c, a, b) in SPANS.items()]
    frame = pd.DataFrame(rows, [3, 8], ["#chr", "start", "end", "gene", *SAMPLES])
    assert cq.Study(CALLS, frame).genes["position"].tolist() == [90, 10]


@pytest.mark.parametrize(
    ("of_snps", "of_genes", "expected"),
    [
        ([19, 20, 23], [19, "X"], ["19", "X", "MT"]),  # a mouse
        ([19, 23, 26], [19, "X"], ["19", "X", "MT"]),  # a mouse that PLINK took for a human
        ([20, 22, 23], [20, "X"], ["20", "22", "X"]),  # a human, with no gene on 22
        ([17, 18, 19], [18, "X"], ["17", "18", "19"]),  # a mouse, with no gene on 19
        ([23, 25, "PAR1"], [1, "X"], ["X", "X", "X"]),
    ],
)
def test_plinks_numbers_for_x(of_snps, of_genes, expected):
    genes = pd.DataFrame({"chr": of_genes, "bp": 5}, GENES.columns)
    study = cq.Study(CALLS, GENES, markers=MARKERS.assign(chr=of_snps), genes=genes)
    assert list(study.markers["chromosome"]) == expected


def test_many_genes_show_any_species_last_autosome():
    genes = pd.DataFrame({"chr": np.resize([*range(1, 30), "X"], 900), "bp": 5}).rename(
        "G{}".format
    )
    values = pd.DataFrame(1.0, SAMPLES, genes.index)
    study = cq.Study(CALLS, values, markers=MARKERS.assign(chr=[29, 30, 33]), genes=genes)
    assert list(study.markers["chromosome"]) == ["29", "X", "MT"]


@pytest.mark.parametrize("name", TRAIT_FILES)
def test_trait_files_give_their_values(name, tmp_path):
    traits = study_of("phenotypes", name, TRAIT_FILES[name], tmp_path).phenotypes
    assert any(column.tolist() == TRAIT["y"].tolist() for _, column in traits.items())


def test_codes_for_missing(tmp_path):
    rows = [
        [s, i % 3, ["NONE", "a", "b"][i % 3], "x" if i % 3 == 0 else i / 2]
        for i, s in enumerate(SAMPLES)
    ]
    content = text([["#IID", "SEX", "site", "dose"], *rows])
    missing = study_of("covariates", "c.txt", content, tmp_path).covariates.isna()
    np.testing.assert_array_equal(missing.T, [np.arange(COUNT) % 3 == 0] * 3)


@pytest.mark.parametrize(
    ("role", "content", "message"),
    [
        ("covariates", TRAIT.mask(TRAIT > 1, 999).to_csv(), "code for missing"),
        (
            "covariates",
            TRAIT.round().astype(object).mask(TRAIT > 1, "#DIV/0!").to_csv(),
            "Excel's error",
        ),
        ("phenotypes", "S99,1.5\n" + TRAIT.to_csv(header=False), "no header"),
        ("phenotypes", "<Phenotype>\ntaxa\tdata\n" + TRAIT.to_csv(sep="\t"), "TASSEL"),
        ("expression", GENES.T.div(7).to_csv(header=False), "no header"),
        ("genotypes", text(([snp, "A", "G", *CALLS[snp]] for snp in CALLS), ", "), "BIMBAM"),
        (
            "genotypes",
            text(([0, *line[1:], -9, *"AGAACT"] for line in PLINK_LINES), " "),
            "ped.*make-bed",
        ),
        ("markers", MARKER_FILES["a.map"], "no header"),
        ("genes", spans("id", "chr", "from", "locus_end"), "gives no position"),
        ("genes", spans("id", "contig", "start", "end"), "no chromosome"),
        ("genes", spans(*PLAIN, chromosome="scaffold{}".format), "share no chromosome"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_names_its_cause(role, content, message, tmp_path):
    with pytest.raises(cq.InputError, match=message):
        study_of(
            role, "table.txt", content, tmp_path, **{"markers": MARKERS} if role == "genes" else {}
        )


def test_names_that_clash_or_were_spoilt(tmp_path):
    genes = pd.concat([GENES, GENES["G1"] + 1], axis=1).rename(columns={"G2": "2-Sep"})
    places = pd.DataFrame({"chr": [1], "bp": 5}, ["G1"])
    study = cq.Study(CALLS.rename(columns={"rs2": "G1"}), genes, TRAIT, genes=places)
    assert list(study.gene_ids) == ["G1", "2-Sep", "G1 (2)"] and study.snps[1] == "G1 (SNP)"
    assert study.genes["position"].count() == 2 and "are dates" in study.account()
    assert cq.network(study, snps="G1", drop_duplicates=False).run["counts"]["snps"] == 1

    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet("liver")
    for row in (["gene", *SAMPLES], [datetime.datetime(2024, 3, 1), *GENES["G1"]]):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert "are dates" in cq.Study(CALLS, cq.Table(tmp_path / "a.xlsx", sheet="liver")).account()


def test_plinks_file_sets(tmp_path):
    path = write(CALLS, tmp_path, "bed")
    bim, fam = (path.with_suffix(suffix) for suffix in (".bim", ".fam"))
    fields = [line.split() for line in bim.read_text().splitlines()]
    fields[1][3] = "-200"
    bim.write_text(text(fields))
    fam.write_text(text([0, sample, 0, 0, 1, 1.5, 2.5] for sample in SAMPLES))
    study = cq.Study(path, GENES, TRAIT)
    assert list(study.snps) == ["rs1", "rs3"] and "negative position" in study.account()
    with pytest.raises(cq.InputError, match="every FID is 0"):
        cq.scan(study, families=fam)
    path.rename(path.with_suffix(".pgen"))  # as --make-bpgen may write it
    pd.testing.assert_frame_equal(
        cq.Study(path.with_suffix(".pgen"), GENES).genotypes,
        CALLS[["rs1", "rs3"]],
        check_dtype=False,
        check_index_type=False,
        check_column_type=False,
    )


def test_a_malformed_record_without_contig_lines_is_refused(command, tmp_path):
    head = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *SAMPLES]
    record = [1, 100, "a", "A", "G", ".", ".", ".", "GT", *["0/1", "NA"] * 12]
    (tmp_path / "a.vcf").write_text("##fileformat=VCFv4.2\n" + text([head, record]))
    inputs = [*write_csvs({"expression": GENES}, tmp_path), "--genotypes", tmp_path / "a.vcf"]
    done = command("network", *inputs, "-o", tmp_path / "out")
    assert done.returncode == 2 and "a.vcf" in done.stderr


@pytest.mark.parametrize("options", [{"header": False}, {"header": False, "index": False}])
def test_kinship_as_gapit_and_gemma_write_it(options, tmp_path):
    calls, products = CALLS[::-1], np.cov(RANDOM.normal(size=(COUNT, 50)))
    kinship = pd.DataFrame(products, calls.index, calls.index)
    kinship.to_csv(tmp_path / "k.txt", sep="\t", **options)
    study = cq.Study(calls, GENES, TRAIT.add(CALLS["rs1"], axis=0))
    found, expected = (
        cq.mediate(study, at="rs1", kinship=k).loci for k in (tmp_path / "k.txt", kinship)
    )
    pd.testing.assert_frame_equal(found, expected)
