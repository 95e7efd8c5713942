"""What a message about a GWAS tells the user to do gives the result of the clean file."""

import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.formats.choices import with_choices
from support.gwas_files import GENES, MARKERS, made_up, study
from support.gwas_layouts import as_written
from support.r import run
from support.studies import write_csvs

INPUTS, GWAS = made_up()
P = GWAS["p_value"]
FREQUENCY = GWAS["effect_allele_frequency"]
UNKNOWN_NAMES = ["Chr_b37", "Pos_b37", "A1", "A2", "beta.adj", "se.adj", "A1 freq", "p.adj"]
UNKNOWN = GWAS.set_axis([*UNKNOWN_NAMES, "dbSNP name", "n"], axis=1)
FAULTS = {
    "no column is known": UNKNOWN,
    "the other allele is not": GWAS.rename(columns={"other_allele": "REF"}),
    "two columns are alike": GWAS.rename(columns={"p_value": "p.value"}).assign(pvalue=0.5),
    "another build": GWAS.assign(base_pair_location=GWAS["base_pair_location"] + 7),
    "odds ratios": GWAS.assign(beta=np.exp(GWAS["beta"])),
    "odds ratios without errors": GWAS.assign(beta=np.exp(GWAS["beta"]), standard_error=None),
    "log odds": GWAS.rename(columns={"beta": "OR"}),
    "-log10 p": GWAS.assign(p_value=-np.log10(P)),
    "ln p": GWAS.assign(p_value=np.log(P)),
    "ln p as log10 p": GWAS.drop(columns="p_value").assign(log10p=np.log(P)),
    "p as log10 p": GWAS.rename(columns={"p_value": "log10p"}),
    "p of another test": GWAS.assign(p_value=np.linspace(0.9, 1, len(P))),
    "percentages": GWAS.assign(effect_allele_frequency=100 * FREQUENCY),
    "the other allele's frequency": GWAS.assign(effect_allele_frequency=1 - FREQUENCY),
}


@pytest.fixture(scope="module")
def expected():
    return cq.mediate(study(), "height", gwas=GWAS)


def refusal(gwas, phenotype=None, cohort=None):
    with pytest.raises(cq.InputError) as error:
        cq.mediate(cohort or study(), phenotype, gwas=gwas)
    return str(error.value)


def shown(message, start):
    """Gives the one call of a message that follows these words."""
    (call,) = re.findall(rf"(?m)^  {start}(.*)", message)
    return call


def assert_same_loci(gwas, expected, phenotype=None):
    loci = cq.mediate(study(), phenotype, gwas=gwas).loci
    assert list(loci["snp"]) == list(expected.loci["snp"])
    np.testing.assert_allclose(loci[["lod", "effect"]], expected.loci[["lod", "effect"]], 1e-3)


@pytest.mark.parametrize("fault", FAULTS)
def test_one_refusal_gives_a_call_that_works(fault, expected, tmp_path):
    FAULTS[fault].to_csv(tmp_path / "height.csv", index=False)
    message = refusal(cq.Table(tmp_path / "height.csv", strand="forward"))
    pasted = eval(shown(message, r"(?=cq\.Table)"))
    assert_same_loci(pasted, expected)
    options = shlex.split(shown(message, "in the shell: "))[1::2]
    in_shell = with_choices({"gwas": pasted.path}, (), options, None)["gwas"]
    assert (in_shell.stated_roles, in_shell.strand) == (pasted.stated_roles, "forward")


@pytest.fixture
def in_parts(tmp_path):
    """Gives the paths of a GWAS of unknown layout without frequencies, and its refusal."""
    paths = [tmp_path / "height_chr5.csv", tmp_path / "height_chr6.csv"]
    for path, (_, rows) in zip(paths, UNKNOWN.groupby("Chr_b37"), strict=True):
        rows.drop(columns="A1 freq").to_csv(path, index=False)
    return paths, refusal(cq.Table(paths, strand="forward"))


def test_the_call_works_in_the_shell(in_parts, expected, command, tmp_path):
    options = ["--gwas", tmp_path / "height_*", *shlex.split(shown(in_parts[1], "in the shell: "))]
    done = command("mediate", *write_csvs(INPUTS, tmp_path), *options, "-o", tmp_path / "out")
    assert "120 rows 120 were used" in done.stdout, done.stderr
    assert list(cq.load(tmp_path / "out").loci["snp"]) == list(expected.loci["snp"])


def test_the_call_works_in_r(in_parts, expected, rscript, tmp_path):
    write_csvs(INPUTS, tmp_path)
    code = (
        'study <- cq_study("genotypes.csv", "expression.csv", markers = "markers.csv", genes = '
        f'"genes.csv"); found <- cq_mediate(study, gwas = {shown(in_parts[1], "in R: ")}); '
        "cat(found$loci$snp, found$run$counts$gwas$used)"
    )
    assert run(*rscript, code, cwd=tmp_path).split() == [*expected.loci["snp"], "120"]


def test_a_stated_strand_keeps_at_and_cg_variants_unless_it_is_false(expected):
    bare = GWAS.drop(columns="effect_allele_frequency")
    assert 'strand="forward"' in cq.mediate(study(), gwas=bare).summary()
    kept = cq.mediate(study(), "height", gwas=cq.Table(bare, strand="forward"))
    pd.testing.assert_frame_equal(kept.profile, expected.profile)
    assert "strand" not in kept.summary()

    alleles = ["effect_allele", "other_allele"]
    turned = GWAS.copy()
    turned[alleles] = GWAS[alleles].map(
        lambda bases: bases.translate(str.maketrans("ACGT", "TGCA"))
    )
    assert "Leave out its strand" in refusal(cq.Table(turned, strand="forward"))
    assert_same_loci(turned, expected)
    with pytest.raises(cq.InputError, match="takes no strand"):
        cq.Study(**INPUTS | {"genes": cq.Table(GENES, strand="forward")})


def test_a_role_that_no_name_suggests_is_left_to_fill_in(expected, tmp_path):
    renamed = GWAS.rename(columns={"effect_allele": "x", "beta": "y"})
    renamed.to_csv(tmp_path / "height.csv", index=False)
    call = shown(refusal(tmp_path / "height.csv"), r"(?=cq\.Table)")
    assert_same_loci(eval(call.replace("COLUMN", "x", 1).replace("COLUMN", "y")), expected)


def test_remedies_that_change_the_file_or_the_call(expected, tmp_path):
    stacked = pd.concat([GWAS.assign(trait="a"), GWAS.assign(trait="b", beta=-GWAS["beta"])])
    assert "give the rows of one" in refusal(stacked)
    assert_same_loci(stacked.query("trait == 'a'"), expected)

    twice = pd.concat([GWAS, GWAS["beta"]], axis=1)
    assert "Keep one" in refusal(twice)
    assert_same_loci(twice.iloc[:, :-1], expected)

    lines = as_written(GWAS, "GWAS-VCF").splitlines()
    lines[2:] = [lines[2] + "\tBMI", *(line + "\t0:1:0" for line in lines[3:])]
    (tmp_path / "two.vcf").write_text("\n".join(lines))
    assert "Name one as the phenotype" in refusal(tmp_path / "two.vcf")
    assert_same_loci(tmp_path / "two.vcf", expected, "HR")


@pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")
def test_plink_2s_other_models_are_refused_and_its_additive_one_is_read(tmp_path):
    calls = INPUTS["genotypes"]
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    sites = MARKERS.reset_index()[
        ["chromosome", "position", "index", "other_allele", "counted_allele"]
    ]
    sites = sites.assign(q=".", f=".", i=".", format="GT").set_axis(header, axis=1)
    genotypes = calls.T.astype(int).map(["0/0", "0/1", "1/1"].__getitem__).reset_index(drop=True)
    text = sites.join(genotypes).to_csv(sep="\t", index=False)
    (tmp_path / "in.vcf").write_text("##fileformat=VCFv4.2\n" + text)
    random = np.random.default_rng(0)
    traits = pd.DataFrame(
        {"y": random.normal(size=400) - calls["rs91"], "age": random.normal(size=400)}
    )
    traits.to_csv(tmp_path / "traits", sep="\t", index_label="#IID")

    def glm(*model):
        line = "plink2 --vcf in.vcf --pheno traits --pheno-name y --covar traits --covar-name age"
        run(*line.split(), "--threads", 1, "--memory", 700, "--glm", *model, cwd=tmp_path)
        return tmp_path / "plink2.y.glm.linear"

    def without_log(path):
        return path.rename(tmp_path / "moved.txt")

    for model, named in (("interaction", "ADDxage"), ("genotypic", "DOMDEV"), ("dominant", "DOM")):
        assert re.search(
            f"'{named}'.*additive model.*run it again", refusal(without_log(glm(model)))
        )
    assert "interaction' in plink2.log" in refusal(glm("hide-covar", "interaction"))
    found = cq.mediate(study(), gwas=cq.Table(path := glm(), strand="forward"))
    lead = pd.read_table(path).query("ID == 'rs91' and TEST == 'ADD'").iloc[0]
    assert list(found.loci["snp"]) == ["rs91"]
    assert found.loci["effect"][0] == pytest.approx(-abs(lead["BETA"]))
    assert "strand" not in found.summary()
