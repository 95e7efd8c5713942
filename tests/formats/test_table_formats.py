import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import causeqtl as cq
from causeqtl.base import limits
from support.genotype_files import write
from support.studies import tangled, write_csvs

FRAMES = tangled(4, covariates=True)
EXPRESSION = FRAMES["expression"].round(6).rename(columns={"E1": "NA", "E2": "007", "E3": "1e5"})
TRAITS = FRAMES["phenotypes"].round(6)


def study_with(**inputs):
    return cq.Study(**FRAMES | inputs)


def bed(*extra):
    starts = 100 * np.arange(EXPRESSION.shape[1])
    leading = {"#chr": "chr2", "start": starts, "end": starts + 1, "gid": EXPRESSION.columns}
    leading |= dict(extra)
    return EXPRESSION.T.assign(**leading)[[*leading, *EXPRESSION.index]].reset_index(drop=True)


def gct(path, version):
    table = EXPRESSION.T.assign(Description="Abc")[["Description", *EXPRESSION.index]]
    lines = table.rename_axis("Name").to_csv(sep="\t").splitlines(keepends=True)
    sizes = "12\t70"
    if version == "1.3":
        sizes += "\t1\t1"
        lines.insert(1, "tissue\tna" + "\tliver" * 70 + "\n")
    path.write_text(f"#{version}\t\t\n{sizes}\n" + "".join(lines))


def workbook(path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        TRAITS.to_excel(book, sheet_name="Phenotypes")
        EXPRESSION.to_excel(book, sheet_name="Expression", startrow=3, startcol=1)
        book.sheets["Expression"]["B1"] = "Liver, log scale"


def annotated(sparse=False):
    values = scipy.sparse.csr_matrix(EXPRESSION) if sparse else EXPRESSION.to_numpy()
    var = pd.DataFrame({"symbol": "Abc"}, index=EXPRESSION.columns.astype(object), dtype=object)
    return anndata.AnnData(values, obs=TRAITS.set_axis(TRAITS.index.astype(object)), var=var)


WRITERS = {
    "4.bed.gz": lambda path: bed().to_csv(path, sep="\t", index=False),
    "6.bed": lambda path: bed(("info", "."), ("strand", "-")).to_csv(path, sep="\t", index=False),
    "bed.parquet": lambda path: bed().to_parquet(path),
    "2.gct": lambda path: gct(path, "1.2"),
    "3.gct": lambda path: gct(path, "1.3"),
    "rows.parquet": EXPRESSION.to_parquet,
    "columns.parquet": EXPRESSION.T.to_parquet,
    "plain.xlsx": EXPRESSION.T.to_excel,
    "sheets.xlsx": workbook,
    "dense.h5ad": lambda path: annotated().write_h5ad(path),
    "sparse.h5ad": lambda path: annotated(sparse=True).write_h5ad(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_expression_formats(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path)
    study = study_with(expression=path)
    np.testing.assert_array_equal(study.expression, EXPRESSION)
    assert list(study.gene_ids) == list(EXPRESSION.columns)
    if "bed" in name:
        assert tuple(study.genes.loc["007", ["chromosome", "position"]]) == ("2", 101)
    if name.endswith(("gct", "h5ad")):
        assert set(study.genes["symbol"]) == {"Abc"}

    data = path.read_bytes()
    for size in (0, len(data) // 2):
        path.write_bytes(data[:size])
        with pytest.raises(cq.InputError, match=name):
            study_with(expression=path)


def test_anndata_and_workbooks_serve_several_roles(tmp_path):
    workbook(tmp_path / "a.xlsx")
    for given in (annotated(), tmp_path / "a.xlsx"):
        study = study_with(expression=given, phenotypes=given)
        np.testing.assert_array_equal(study.phenotypes, TRAITS)
    with pytest.raises(cq.InputError, match="several sheets"):
        study_with(covariates=tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("header", "line", "missing"),
    [
        ("FID IID D", "f {0} {1}", "-9"),
        ("#FID\tIID\tD", "{0}\t{0}\t{1}", "-9"),
        ("#IID\tD", "{0}\t{1}", "-9"),
        ("", "f {0} {1}", "-9"),
        ("", "{0} {0} {1}", "NA"),
        ("D,Sample ID", "{1},{0}", ""),
        ('"D"', '"{0}" {1}', "NA"),
    ],
)
def test_phenotype_files(header, line, missing, tmp_path):
    values = [missing, *TRAITS["D"][1:]]
    rows = [line.format(*row) for row in zip(TRAITS.index, values, strict=True)]
    (tmp_path / "traits.txt").write_text("\n".join([header, *rows]))
    found = study_with(phenotypes=tmp_path / "traits.txt").trait(None).values
    np.testing.assert_array_equal(found, [np.nan, *TRAITS["D"][1:]])


@pytest.mark.parametrize("code", [-9, -999])
def test_a_numeric_code_for_missing_is_not_taken_for_a_measurement(code):
    traits = TRAITS.abs()
    traits.iloc[:2] = code
    with pytest.raises(cq.InputError, match="code for missing"):
        cq.scan(study_with(phenotypes=traits))
    with pytest.raises(cq.InputError, match="code for missing"):
        study_with(covariates=traits)
    traits.iloc[2] = code + 1
    assert study_with(phenotypes=traits).trait(None).values[0] == code


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        ("{}-a", "X{}.a", "R's read.csv"),
        ("m{}", "M{}", "letter case"),
        ("m{0}_m{0}", "m{}", "FID_IID"),
        ("00{}", "{}", "leading zeros"),
    ],
)
def test_unmatched_ids_get_a_likely_cause(ours, theirs, cause):
    first, second = ([pattern.format(i) for i in range(70)] for pattern in (ours, theirs))
    genotypes = FRAMES["genotypes"].set_axis(first)
    with pytest.raises(cq.InputError, match=cause) as error:
        cq.Study(genotypes, EXPRESSION.set_axis(second).T)
    assert repr(first[0]) in str(error.value) and repr(second[0]) in str(error.value)
    partly = cq.Study(genotypes, EXPRESSION.set_axis(first[:60] + second[60:]))
    assert cause in partly.account()


def test_a_run_opens_with_an_account(command, tmp_path):
    frames = FRAMES | {"phenotypes": TRAITS[2:], "expression": EXPRESSION.assign(flat=1)}
    said = command("npars", *write_csvs(frames, tmp_path), "-o", tmp_path / "out").stderr
    opening = said[: said.index("Scanning")]
    for part in (
        "(genotypes.csv): 70 samples, 14 SNPs",
        "Matched 70",
        "Analysing 68",
        "2 missing the phenotype",
        "1 constant",
    ):
        assert part in opening


def test_limits_are_refused_before_the_genotypes_are_read(tmp_path, monkeypatch):
    path = write(FRAMES["genotypes"], tmp_path, "bed")
    path.write_bytes(b"")
    for kind in ("samples", "SNPs"):
        with monkeypatch.context() as patch:
            patch.setitem(limits.MOST, kind, 13)
            with pytest.raises(cq.InputError, match=f"{kind}; the limit is 13"):
                study_with(genotypes=path)


@pytest.mark.filterwarnings("ignore:.*Transforming to str index")
def test_a_table_that_cannot_fit_is_refused_unread():
    huge = anndata.AnnData(scipy.sparse.csr_matrix((100_000, 900_000)))
    with pytest.raises(cq.InputError, match="GB of memory"):
        study_with(expression=huge)


def test_the_tools_own_sample_files(data):
    folder = data / "formats"
    names = ("SNP", "GE", "Covariates", "snpsloc", "geneloc")
    snps, genes, *others = (folder / f"matrixeqtl/{name}.txt" for name in names)
    study = cq.Study(snps, genes, None, *others)
    assert (len(study.samples), *study.genes.loc["Gene_01", ["position", "end"]]) == (
        16,
        721289,
        731289,
    )

    fastqtl = [folder / f"bed/fastqtl_{name}.gz" for name in ("phenotypes.bed", "covariates.txt")]
    study = cq.Study(folder / "vcf/fastqtl_chr22_DS.vcf.gz", fastqtl[0], covariates=fastqtl[1])
    assert (study.genotypes % 1 > 0).any(axis=None) and len(cq.scan(study, study.gene_ids[0]))

    cross = cq.Study(*[folder / "rqtl/listeria.csv"] * 2)
    assert cross.genotypes.shape == (120, 133) and cross.phenotypes.loc["1", "T264"] == 118.317
    assert list(cross.genotypes.loc["1"][2:4]) == [0, 1]


def test_qtltools_files_run_untouched_and_agree_with_plink(data):
    folder = data / "formats"
    inputs = {
        "expression": folder / "bed/qtltools_genes.chr22.bed.gz",
        "covariates": folder / "bed/qtltools_covariates.txt.gz",
    }
    names = ("vcf/qtltools_chr22_GT.vcf.gz", "plink/chr22.bed", "plink/chr22.raw")
    study, *others = (cq.Study(folder / name, **inputs) for name in names)
    for other in others:
        pd.testing.assert_frame_equal(other.genotypes, study.genotypes)
    near = study.genes.query("24e6 < position < 24.6e6").index
    edges = cq.network(study, "ial", genes=near).edges
    assert set(edges.query("kind == 'eqtl'")["cis_trans"]) == {"cis"}
    assert "cis" in set(cq.npars(study, edges["target"][0]).triplets["cis_trans"])


def test_a_spreadsheets_total_is_not_a_gene():
    with pytest.raises(cq.InputError, match="summary of the genes"):
        study_with(expression=EXPRESSION.assign(Total=EXPRESSION.sum(axis=1)))
