"""What instruments export gives the values that a plain table of them gives."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq

RNG = np.random.default_rng(5)
SAMPLES = pd.Index([f"s{i:02d}" for i in range(24)])
GENOTYPES = pd.DataFrame(RNG.binomial(2, 0.5, (24, 4)), SAMPLES, ["m1", "m2", "m3", "m4"])
IDS, SYMBOLS = ["P01", "P02;P22", "P03"], ["Aa", "Bb;Bb2", "Cc"]
VALUES = pd.DataFrame(RNG.uniform(1, 9, (24, 3)).round(3), SAMPLES, IDS)
VALUES.iloc[[2, 5], 1] = np.nan
ZEROS = VALUES.fillna(0).T.reset_index(drop=True)


def tsv(*parts, **columns):
    return pd.concat([pd.DataFrame(columns), *parts], axis=1).to_csv(sep="\t", index=False)


def long(sample, feature, value, values=VALUES):
    return values.rename_axis(sample).reset_index().melt(sample, None, feature, value)


def maxquant():
    about = pd.DataFrame({"Protein IDs": IDS, "Gene names": SYMBOLS, "Intensity": 9})
    others = [(ZEROS * 7).add_prefix(own) for own in ("Peptides ", "Intensity ", "iBAQ ")]
    table = pd.concat([about, *others, ZEROS.add_prefix("LFQ intensity ")], axis=1)
    table = table.assign(**{"Reverse": "", "Potential contaminant": ""})
    decoy = table[:1].assign(**{"Protein IDs": "REV__P9", "Reverse": "+"})
    keratin = table[:1].assign(**{"Protein IDs": "CON__P8", "Potential contaminant": "+"})
    return tsv(pd.concat([decoy, table, keratin], ignore_index=True))


def dia_nn_matrix():
    about = {"Protein.Group": IDS, "Protein.Names": "X_HUMAN", "Genes": SYMBOLS, "N.Sequences": 4}
    about |= {"N.Proteotypic.Sequences": 3, "First.Protein.Description": "a protein"}
    return tsv(ZEROS.add_prefix("D:\\runs\\").add_suffix(".raw"), **about)


def dia_nn_report():
    rows = long("Run", "Protein.Group", "PG.MaxLFQ", VALUES.fillna(0))
    rows["Genes"] = rows["Protein.Group"].map(dict(zip(IDS, SYMBOLS, strict=True)))
    both = [rows.assign(**{"Precursor.Id": own, "RT": len(own)}) for own in ("AAK2", "PEPK3")]
    return tsv(pd.concat(both, ignore_index=True))


def olink_long():
    controls = VALUES[:2].set_axis(["CONTROL", "CONTROL"])
    values = pd.concat([VALUES, controls]).set_axis(["Aa", "Bb", "Cc"], axis=1)
    rows = long("SampleID", "Assay", "NPX", values)
    rows = rows.assign(OlinkID=rows["Assay"].map({"Aa": "OID3", "Bb": "OID1", "Cc": "OID2"}))
    return rows.assign(LOD=0.4, QC_Warning="PASS").to_csv(sep=";", index=False)


def olink_wide():
    top = "Study,Olink NPX Manager\nNPX data\nPanel,I,I,I,I\nAssay,Aa,Bb,Cc,Plate ID\n"
    top += "Uniprot ID,P01,P02,P03,\nOlinkID,OID1,OID2,OID3,\n\n"
    body = VALUES.assign(plate="p1").to_csv(header=False)
    return top + body + "\nLOD,0.1,0.2,0.3,\nMissing Data freq.,0%,8%,0%,\n"


def adat():
    top = "^HEADER\n!Version\t1.2\n^COL_DATA\n!Name\tSeqId\tTarget\tEntrezGeneSymbol\n^ROW_DATA\n"
    top += "!Name\tPlateId\tSampleId\tSampleType\n^TABLE_BEGIN\n\t\t\tSeqId\t10-1\t20-2\t30-3\n"
    top += "\t\t\tTarget\tx\ty\tz\n\t\t\tEntrezGeneSymbol\tAa\tBb|Bb2\tCc\n"
    top += "PlateId\tSampleId\tSampleType\t\t\t\t\nP1\ts00\tCalibrator\t\t1\t2\t3\n"
    rows = pd.DataFrame({"plate": "P1", "id": SAMPLES, "type": "Sample", "gap": ""}, SAMPLES)
    return top + rows.join(VALUES).to_csv(sep="\t", header=False, index=False)


def genome_studio():
    values = VALUES.T.reset_index(drop=True)
    parts = values.add_suffix(".AVG_Beta"), (values / 99).add_suffix(".Detection Pval")
    return tsv(*parts, TargetID=IDS, SYMBOL=SYMBOLS)


def featurecounts():
    about = {"Geneid": IDS, "Chr": 1, "Start": 10, "End": 90, "Strand": "+", "Length": 81}
    counts = VALUES.T.reset_index(drop=True).add_suffix(".bam")
    return tsv(counts, **about, gene_name=SYMBOLS, gene_biotype="protein_coding")


EXPORTS = {
    maxquant: IDS,
    dia_nn_matrix: IDS,
    dia_nn_report: IDS,
    olink_long: ["Aa", "Bb", "Cc"],
    olink_wide: ["Aa", "Bb", "Cc"],
    adat: ["10-1", "20-2", "30-3"],
    genome_studio: IDS,
    featurecounts: IDS,
}


def saved(folder, text):
    (path := folder / "export.txt").write_text(text)
    return path


def assert_values(study, names):
    assert list(study.expression.columns) == list(names)
    np.testing.assert_array_equal(study.expression.loc[SAMPLES], VALUES)


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_its_values_and_genes(export, tmp_path):
    study = cq.Study(GENOTYPES, saved(tmp_path, export()))
    assert_values(study, EXPORTS[export])
    assert list(study.genes["symbol"]) == ["Aa", "Bb", "Cc"]


@pytest.mark.parametrize("export", [maxquant, olink_long, adat])
def test_proteins_are_placed_by_their_genes(export, tmp_path):
    genes = pd.DataFrame({"chromosome": 1, "bp": [900, 500, 100, 50]}, ["Cc", "Bb", "Aa", "Dd"])
    study = cq.Study(GENOTYPES, saved(tmp_path, export()), genes=genes)
    assert list(study.genes["position"]) == [100, 500, 900]


def test_what_is_left_out_or_taken_as_missing_is_noted(tmp_path):
    account = cq.Study(GENOTYPES, saved(tmp_path, maxquant())).account()
    assert "2 rows marked as decoy" in account and "2 zeros as not measured" in account


def test_a_sample_of_featurecounts_whose_first_count_is_missing_is_no_attribute(tmp_path):
    text = featurecounts().replace(f"\t{VALUES.iloc[0, 0]}\t", "\tNA\t", 1)
    expression = cq.Study(GENOTYPES, saved(tmp_path, text)).expression
    assert len(expression) == 24 and np.isnan(expression.loc["s00", "P01"])


def test_lists_of_proteins_do_not_make_a_semicolon_the_separator(tmp_path):
    names = ["A;B", "C;D", "E;F;G"]
    text = VALUES.set_axis(names, axis=1).T.to_csv(index_label="id")
    assert_values(cq.Study(GENOTYPES, saved(tmp_path, text)), names)


def test_a_zero_of_olink_is_a_value(tmp_path):
    text = long("SampleID", "Assay", "NPX", VALUES.fillna(0)).to_csv(index=False)
    assert (cq.Study(GENOTYPES, saved(tmp_path, text)).expression == 0).sum().sum() == 2


def test_long_form_is_refused_with_the_roles_that_read_it(tmp_path):
    path = saved(tmp_path, long("mouse", "protein", "level").to_csv(index=False))
    with pytest.raises(cq.InputError, match="long form"):
        cq.Study(GENOTYPES, path)
    roles = {"sample": "mouse", "feature": "protein", "value": "level"}
    assert_values(cq.Study(GENOTYPES, cq.Table(path, roles=roles)), IDS)
    read = ["expression.roles=sample=mouse+feature=protein+value=level"]
    assert_values(cq.Study(GENOTYPES, path, read=read), IDS)


def test_two_values_for_a_sample_of_the_study_are_refused(tmp_path):
    rows = long("SampleID", "Assay", "NPX")
    text = pd.concat([rows, rows[:1].assign(NPX=77)]).to_csv(index=False)
    with pytest.raises(cq.InputError, match="s00"):
        cq.Study(GENOTYPES, saved(tmp_path, text))


def test_geos_soft(tmp_path):
    names = [f"GSM{i}" for i in range(24)]
    table = tsv(pd.DataFrame(VALUES.T.to_numpy(), columns=names), ID_REF=IDS, IDENTIFIER=SYMBOLS)
    text = f"^DATASET = x\n#GSM0 = one\n!dataset_table_begin\n{table}!dataset_table_end\n"
    study = cq.Study(GENOTYPES.set_axis(names), saved(tmp_path, text))
    np.testing.assert_array_equal(study.expression.loc[names], VALUES)


MANIFEST = """Illumina, Inc.,,,,,,
[Heading],,,,,,
Loci Count,3,,,,,
[Assay],,,,,,
IlmnID,Name,AddressA_ID,Genome_Build,CHR,MAPINFO,UCSC_RefGene_Name
cg1,cg1,3171,37,1,15865,Aa;Aa
cg2,cg2,9921,37,X,18827,
cg3,cg3,4410,37,2,29407,Cc;Cc2
[Controls],,,,,,
21630339,STAINING,-99,DNP(20K),,,
"""


def test_illuminas_manifest(tmp_path):
    values = VALUES.set_axis(["cg1", "cg2", "cg3"], axis=1)
    genes = cq.Study(GENOTYPES, values, genes=saved(tmp_path, MANIFEST)).genes
    assert list(genes["position"]) == [15865, 18827, 29407]
    assert list(genes["chromosome"]) == ["1", "X", "2"]
    assert list(genes["symbol"].fillna("")) == ["Aa", "", "Cc"]


def test_a_short_header_of_qtltools(tmp_path):
    rows = pd.DataFrame({"chr": 1, "start": 9, "end": 10, "id": IDS, "gid": "g", "strand": "+"})
    body = tsv(rows, VALUES.T.reset_index(drop=True)).partition("\n")[2]
    path = saved(tmp_path, "\t".join(["#Chr", "start", "end", "id", *SAMPLES]) + "\n" + body)
    assert_values(cq.Study(GENOTYPES, path), IDS)
