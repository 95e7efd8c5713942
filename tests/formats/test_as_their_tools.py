"""Files are read as their own tools read them, and each remedy that a message gives works."""

import gzip
import json
import re

import anndata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import causeqtl as cq
from support.genotype_files import write

RNG = np.random.default_rng(3)
SAMPLES = pd.Index([f"s{i:02d}" for i in range(40)], name="id")
CALLS = pd.DataFrame(RNG.binomial(2, 0.5, (40, 4)), SAMPLES, ["m1", "m2", "m3", "m4"])
GENES = pd.DataFrame(RNG.normal(size=(40, 3)).round(4), SAMPLES, ["A", "B", "C"])
TRAIT = (CALLS["m1"] + RNG.normal(size=40)).round(4).to_frame("y")
QUICK = {"permutations": 100, "threads": 1, "progress": False}


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def test_ensembl_versions_may_differ():
    listed = pd.DataFrame({"chr": 1, "bp": [10, 20, 30]}, ["ENSG01.7", "ENSG02.8", "ENSG03"])
    genes = GENES.set_axis(["ENSG01.7", "ENSG02.7", "ENSG03.1"], axis=1)
    study = cq.Study(CALLS, genes, genes=listed)
    assert list(study.genes["position"]) == [10, 20, 30] and len(study.annotation) == 3


def test_an_unknown_column_of_positions_is_refused_until_its_role_is_given(saved):
    path = saved("m.csv", "id,chr,where\nm1,1,100\nm2,1,2000\nm3,1,3000\nm4,2,50\n")
    with pytest.raises(cq.InputError, match=r"where.*roles"):
        cq.Study(CALLS, GENES, markers=path)
    for given in (
        {"markers": cq.Table(path, roles={"bp": "where"})},
        {"markers": path, "read": ["markers.roles=bp=where"]},
    ):
        assert list(cq.Study(CALLS, GENES, **given).markers["position"]) == [100, 2000, 3000, 50]


@pytest.mark.parametrize(("name", "scale", "unit"), [("cM", 1, "cM"), ("Mbp", 1e6, "bp")])
def test_a_studys_own_markers_keep_their_unit(name, scale, unit):
    markers = pd.DataFrame({"chr": 1, name: [1, 2, 5, 40]}, CALLS.columns)
    again = cq.Study(CALLS, GENES, markers=cq.Study(CALLS, GENES, markers=markers).markers).markers
    assert list(again["position"]) == list(markers[name] * scale)
    assert set(again["unit"]) == {unit}


def gtf(kind, *genes):
    about = 'gene_id "{}"; gene_name "{}";'
    return "".join(
        f"1\tx\t{kind}\t{at}\t{at + 50}\t.\t+\t.\t{about.format(*names)}\n" for at, *names in genes
    )


def test_two_copies_in_a_gtf_are_not_one_long_gene(saved):
    exons = (10, "A", "A"), (900, "A", "A"), (9000, "B", "B"), (150_000_000, "B", "B")
    study = cq.Study(CALLS, GENES, genes=saved("g.gtf", gtf("exon", *exons)))
    assert list(study.genes.loc["A", ["position", "end"]]) == [10, 950]
    assert np.isnan(study.genes.loc["B", "position"]) and "far apart" in study.account()


def test_two_genes_of_a_gtf_may_share_a_name(saved):
    genes = (10, "E1", "A"), (9000, "E2", "B"), (9100, "E3", "B")
    found = cq.Study(CALLS, GENES, genes=saved("g.gtf", gtf("gene", *genes))).genes
    assert found.loc[["A", "B"], ["position", "end"]].to_numpy().tolist() == [
        [10, 60],
        [9000, 9150],
    ]


def qtl2(saved, letters, **control):
    saved("geno.csv", letters.to_csv())
    saved("pmap.csv", "marker,chr,pos\n" + "".join(f"m{i},1,{i}000000\n" for i in range(1, 5)))
    control |= {"crosstype": "f2", "geno": "geno.csv", "pmap": "pmap.csv"}
    return cq.Study(saved("cross.json", json.dumps(control)), GENES)


def test_qtl2_has_letters_by_default_and_may_have_base_pairs(saved):
    study = qtl2(saved, CALLS.map("AHB".__getitem__))
    np.testing.assert_array_equal(study.genotypes, CALLS)
    assert list(study.markers["position"]) == [1e6, 2e6, 3e6, 4e6]


def test_codes_that_qtl2_is_not_told_of_are_missing_unless_they_are_most(saved):
    letters = CALLS.map("SHB".__getitem__)
    letters.iloc[0, 0] = "Q"
    study = qtl2(saved, letters, genotypes={"S": 1, "H": 2, "B": 3})
    np.testing.assert_array_equal(study.genotypes, CALLS.mask(letters == "Q"))
    assert "'Q', which its control file does not define" in study.account()
    with pytest.raises(cq.InputError, match="List them there"):
        qtl2(saved, letters, genotypes={"SS": 1, "SB": 2, "B": 3})


def test_the_bxd_of_qtl2(data):
    study = cq.Study(*[data / "formats/qtl2/bxd.zip"] * 2)
    assert set(np.unique(study.genotypes.fillna(0))) == {0, 2} and len(study.snps) > 7000


def imputed(tmp_path, form):
    """Marks m2 as failed, and gives m3 a poor quality and m4 none."""
    path = write(CALLS, tmp_path, form)
    fields = ["PASS\tR2=0.9", "LowQual\tR2=0.9", "IMPUTED\tAF=0.5;R2=0.2", ".\t."]
    if form == "pgen":
        lines = path.with_suffix(".pvar").read_text().splitlines()
        rows = zip(lines, ["FILTER\tINFO", *fields], strict=True)
        path.with_suffix(".pvar").write_text("".join("\t".join(row) + "\n" for row in rows))
        return path
    first, *lines = path.read_text().splitlines()
    declared = [f'##INFO=<ID={key},Number=1,Type=Float,Description="">' for key in ("R2", "AF")]
    records = [line.split("\t") for line in lines[-4:]]
    rows = ["\t".join([*r[:6], own, *r[8:]]) for r, own in zip(records, fields, strict=True)]
    path.write_text("\n".join([first, *declared, *lines[:-4], *rows, ""]))
    return path


@pytest.mark.parametrize("form", ["vcf", "pgen"])
def test_filter_and_imputation_quality(form, tmp_path):
    study = cq.Study(imputed(tmp_path, form), GENES, TRAIT)
    assert list(study.snps) == ["m1", "m3", "m4"]
    np.testing.assert_allclose(study.markers["imputation_r2"], [0.9, 0.2, np.nan])
    dropped = cq.mediate(study, min_imputation_r2=0.3, **QUICK).dropped
    assert list(dropped.loc[dropped["reason"].str.contains("imputed"), "id"]) == ["m3"]


def test_a_quality_that_no_snp_states_is_refused():
    with pytest.raises(cq.InputError, match="leave the setting out"):
        cq.mediate(cq.Study(CALLS, GENES, TRAIT), min_imputation_r2=0.3, **QUICK)


def test_dosages_without_ids_go_by_their_sites(saved):
    sites = pd.DataFrame({"CHROM": 1, "POS": [5, 6, 7, 8], "REF": "A", "ALT": "G"}, CALLS.columns)
    study = cq.Study(saved("d.tsv", sites.join(CALLS.T).to_csv(sep="\t", index=False)), GENES)
    np.testing.assert_array_equal(study.genotypes, CALLS)
    assert study.snps[0] == "1:5:A:G" and list(study.markers["position"]) == [5, 6, 7, 8]


def test_repeats_are_refused_only_if_they_are_used(saved):
    controls = pd.concat([GENES, GENES[:2].set_axis(["control"] * 2)]).rename_axis("id")
    sheet = pd.concat([TRAIT.assign(SE=0.1), (-TRAIT).set_axis(["z"], axis=1).assign(SE=2)], axis=1)
    study = cq.Study(CALLS, saved("e.csv", controls.to_csv()), saved("p.csv", sheet.to_csv()))
    np.testing.assert_array_equal(study.expression, GENES)
    np.testing.assert_array_equal(study.phenotypes["z"], -TRAIT["y"])
    with pytest.raises(cq.InputError, match="several columns 'SE'"):
        cq.mediate(study, phenotype="SE", **QUICK)


def test_the_columns_of_a_sample_sheet_can_be_chosen(saved):
    sheet = pd.DataFrame({"rna": "r" + SAMPLES, "dna": SAMPLES, "tube": "t" + SAMPLES, "sex": "f"})
    path, genes = saved("s.csv", sheet.to_csv(index=False)), GENES.set_axis("r" + SAMPLES)
    with pytest.raises(cq.InputError, match=r"sample_map\.columns=A\+B"):
        cq.Study(CALLS, genes, sample_map=path)
    for given in (
        {"sample_map": cq.Table(path, columns=["rna", "dna"])},
        {"sample_map": path, "read": ["sample_map.columns=rna+dna"]},
    ):
        np.testing.assert_array_equal(cq.Study(CALLS, genes, **given).expression, GENES)


def related(ids):
    loadings = np.random.default_rng(1).normal(size=(40, 60))
    return pd.DataFrame((loadings @ loadings.T / 60).astype("f4").astype(float), ids, ids)


@pytest.mark.parametrize("name", ["k.grm", "k.grm.bin"])
def test_gctas_kinship(name, saved, tmp_path):
    kinship, study = related(SAMPLES), cq.Study(CALLS, GENES, TRAIT)
    kinship.to_numpy()[np.tril_indices(40)].astype("<f4").tofile(tmp_path / "k.grm.bin")
    saved("k.grm.id", "".join(f"family\t{own}\n" for own in SAMPLES))
    first, second = (cq.mediate(study, kinship=k, **QUICK) for k in (kinship, tmp_path / name))
    assert len(first.loci) == 1
    pd.testing.assert_frame_equal(first.loci, second.loci)


def test_the_shell_reads_a_kinship_of_numbered_samples_and_takes_read_for_it(saved, command):
    ids = pd.Index([str(2 * i + 1) for i in range(40)], name="id")
    tables = {"genotypes": CALLS, "expression": GENES, "phenotypes": TRAIT}
    texts = {role: table.set_axis(ids).to_csv() for role, table in tables.items()}
    texts["kinship"] = related(ids).to_csv(index_label="")
    paths = {role: saved(f"{role}.csv", text) for role, text in texts.items()}
    options = [item for role, path in paths.items() for item in (f"--{role}", path)]
    for number, more in enumerate([[], ["--read", "kinship.id_column="]]):
        output = paths["kinship"].parent / f"out{number}"
        run = command("mediate", *options, *more, "--permutations", 100, "-o", output)
        assert run.returncode == 0, run.stderr


def test_absent_samples_are_not_blamed_on_spelling():
    ids = [f"RIL.{i + 1}" for i in range(40)]
    study = cq.Study(CALLS.set_axis(ids)[3:], GENES.set_axis(ids)[:-3])
    assert "likely cause" not in study.account()


def test_entrez_ids_are_not_taken_for_samples(saved):
    ids = [str(i) for i in range(1, 81, 2)]
    genes = pd.DataFrame(RNG.normal(size=(120, 40)), range(1, 240, 2), [f"X{own}" for own in ids])
    with pytest.raises(cq.InputError):
        cq.Study(CALLS.set_axis(ids), path := saved("e.csv", genes.to_csv(index_label="entrez")))
    with pytest.raises(cq.InputError, match="X"):
        cq.Study(CALLS.set_axis(ids), cq.Table(path, samples_in="columns"))


def test_an_eigenvec_whose_first_sample_is_absent(saved):
    rows = pd.concat([GENES[:1].set_axis(["other"]), GENES]).reset_index()
    path = saved("p.eigenvec", rows.set_index("index", drop=False).to_csv(sep=" ", header=False))
    np.testing.assert_array_equal(cq.Study(CALLS, GENES, covariates=path).covariates, GENES)


@pytest.mark.filterwarnings("ignore:The .future.infer_string")  # of anndata under pandas 3
def test_a_sparse_anndata_that_is_backed_by_its_file(tmp_path):
    stored = anndata.AnnData(GENES)
    stored.X = scipy.sparse.csr_matrix(stored.X)
    stored.write_h5ad(tmp_path / "a.h5ad")
    opened = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    np.testing.assert_allclose(cq.Study(CALLS, opened).expression, GENES)
    opened.file.close()


@pytest.mark.parametrize("ending", ["idat", "CEL", "gds", "loom", "sav", "csv.bz2"])
def test_a_format_that_is_not_read_comes_with_the_way_to_convert_it(ending, saved):
    with pytest.raises(cq.InputError) as error:
        cq.Study(CALLS, saved(f"e.{ending}", "\0\1"))
    assert re.search("export|normalise|convert|sum them|save it|Unpack", str(error.value))


def test_gzip_is_blamed_only_for_gzip(saved, tmp_path):
    with pytest.raises(cq.InputError, match="Save it as CSV"):
        cq.Study(CALLS, saved("e.bin", "\0\1\2"))
    (path := tmp_path / "e.csv").write_bytes(gzip.compress(GENES.to_csv().encode()))
    with pytest.raises(cq.InputError, match=r"end its name in \.gz"):
        cq.Study(CALLS, path)
    study = cq.Study(CALLS, path.rename(tmp_path / "e.csv.gz"))
    np.testing.assert_array_equal(study.expression, GENES)
