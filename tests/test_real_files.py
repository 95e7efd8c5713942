"""Files as geneticists' programs write them, and as they go wrong."""

import datetime
import gzip
import random
import warnings

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from genotype_files import write
from studies import write_csvs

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


@pytest.mark.parametrize("name", EXPRESSION_FILES)
def test_expression_files_give_their_values(name, tmp_path):
    study = study_of("expression", name, EXPRESSION_FILES[name], tmp_path)
    pd.testing.assert_frame_equal(study.expression, cq.Study(**FRAMES).expression)
    assert name != "counts.txt" or study.genes.loc["G1", ["position", "end"]].tolist() == [90, 400]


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


NUMBERS = RANDOM.permutation(COUNT) + 1
NUMBERED = {role: FRAMES[role].set_axis(pd.Index(NUMBERS, name="id")) for role in FRAMES}
SHEET = pd.DataFrame({"animal_no": NUMBERS, "y": TRAIT["y"].to_numpy()}).drop(index=4)


def test_row_numbers_are_never_matched_with_numbered_samples(tmp_path):
    anndata = pytest.importorskip("anndata")
    SHEET.to_parquet(tmp_path / "a.parquet")
    SHEET.set_axis(SHEET.index + 1).to_csv(tmp_path / "r.csv")
    SHEET.reset_index(names="No").to_csv(tmp_path / "counted.csv", index=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        unnamed = anndata.AnnData(np.ones((COUNT - 1, 1)), SHEET.reset_index(drop=True))
    for given in (SHEET, SHEET.sort_values("y"), *tmp_path.iterdir(), unnamed):
        with pytest.raises(cq.InputError, match=r"(row numbers|'No').*'animal_no'.*cq\.Table"):
            cq.Study(**NUMBERED | {"phenotypes": given})
        study = cq.Study(**NUMBERED | {"phenotypes": cq.Table(given, "animal_no", columns="y")})
        assert study.phenotypes["y"].to_dict() == dict(
            zip(SHEET["animal_no"].map(str), SHEET["y"], strict=True)
        )
    for role, given in (
        ("phenotypes", SHEET[["y"]]),
        ("expression", anndata.AnnData(GENES.to_numpy())),
    ):
        with pytest.raises(cq.InputError, match="row numbers"):
            cq.Study(**NUMBERED | {role: given})
    named = SHEET.rename(columns={"animal_no": "mouse"})
    assert len(cq.Study(**NUMBERED | {"phenotypes": named}).samples) == COUNT - 1


def test_a_cross_with_numbers_in_a_column_of_another_name(tmp_path):
    rows = [ROTATED[0], ["MouseNum", "", "", *NUMBERS], *ROTATED[2:]]
    (path := tmp_path / "cross.csv").write_text(text(zip(*rows, strict=True), ","))
    with pytest.raises(cq.InputError, match=r"MouseNum.*row numbers"):
        cq.Study(path, NUMBERED["expression"])
    study = cq.Study(path, NUMBERED["expression"], read="genotypes.id_column=MouseNum")
    np.testing.assert_array_equal(study.genotypes.loc[NUMBERS.astype(str)], CALLS)


def test_numbered_genes_are_not_taken_for_samples():
    values = pd.DataFrame(
        RANDOM.normal(size=(400, COUNT)), pd.RangeIndex(400, name="gene"), NUMBERS
    )
    assert len(cq.Study(NUMBERED["genotypes"], values).gene_ids) == 400
    for given in (values.add_prefix("X"), values[:COUNT]):
        with pytest.raises(cq.InputError, match=r"either way.*samples_in"):
            cq.Study(NUMBERED["genotypes"], given)
    study = cq.Study(NUMBERED["genotypes"], cq.Table(values[:COUNT], samples_in="columns"))
    assert study.expression.loc["5", "0"] == values.loc[0, 5]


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


def test_covariates_from_the_traits_sheet_and_a_map_of_ids(command, tmp_path):
    sheet, rna = TRAIT.assign(cage=np.arange(COUNT) % 2, age=0.5), [f"rna{i}" for i in range(COUNT)]
    pairs = pd.DataFrame({"rna": rna[::-1], "dna": SAMPLES})
    genes = GENES.set_axis(rna[::-1]).T
    study = cq.Study(CALLS, genes, sheet, covariate_columns="cage", sample_map=pairs)
    np.testing.assert_array_equal(study.expression, GENES)
    assert list(study.covariates) == ["cage"] and "translated 24" in study.account()

    pairs.to_csv(tmp_path / "pairs.csv", index=False)
    files = write_csvs({"genotypes": CALLS, "expression": genes, "phenotypes": sheet}, tmp_path)
    options = ["--sample-map", tmp_path / "pairs.csv", "--covariate-columns", "cage"]
    options += ["--read", "phenotypes.columns=y", "-o", tmp_path / "out"]
    done = command("mediate", *files, *options)
    assert done.returncode == 0 and "cage as 2 categories" in done.stdout, done.stderr
    with pytest.raises(cq.InputError, match="two samples"):
        cq.Study(CALLS, genes, sample_map=pairs.assign(rna="rna0"))


SEEDS = [
    (role, name, content)
    for role, files in {
        "genotypes": GENOTYPE_FILES | {"g.csv": CALLS.to_csv()},
        "expression": EXPRESSION_FILES | {"e.csv.gz": GENES.to_csv()},
        "phenotypes": TRAIT_FILES,
        "covariates": TRAIT_FILES,
        "markers": MARKER_FILES,
        "genes": GENE_FILES,
    }.items()
    for name, content in files.items()
]
JUNK = [
    "",
    "\n",
    "\t",
    ",",
    ";",
    " ",
    '"',
    "#",
    "NA",
    "-",
    "0",
    "é",
    "1e999",
    "9" * 30,
    "\t\t",
    "id",
]


def mutated(content, chooser):
    for _ in range(chooser.choice([1, 1, 2, 5])):
        lines, at = (
            content.splitlines(True) or [""],
            chooser.randrange(min(len(content), chooser.choice([80, 10**6])) + 1),
        )
        line = chooser.randrange(len(lines))
        content = chooser.choice(
            [
                content[:at],
                content[:at] + chooser.choice(JUNK) + content[at + chooser.choice([0, 1, 6]) :],
                content[:at] + chooser.choice(JUNK) + content[at + chooser.choice([0, 1, 6]) :],
                content.replace(content[at : at + 2] or "?", chooser.choice(JUNK)),
                "".join(lines[:line] + lines[line + 1 :]),
                "".join(lines[: line + 1] + lines[line:]),
            ]
        )
    return content


@pytest.mark.parametrize(("role", "name", "content"), SEEDS, ids=[f"{r}-{n}" for r, n, _ in SEEDS])
def test_a_damaged_file_is_read_or_refused_but_never_crashes(
    role, name, content, tmp_path, rounds=15
):
    chooser, refused = random.Random(role + name), 0
    for _ in range(rounds):
        data = mutated(content, chooser).encode()
        try:
            study_of(
                role, name, gzip.compress(data) if name.endswith(".gz") else data, tmp_path
            ).account()
        except cq.InputError:
            refused += 1
    assert refused
