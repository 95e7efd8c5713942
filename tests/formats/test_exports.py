"""What instruments export gives the values that a plain table of them gives."""

import io
import re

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


def fragpipe():
    about = {"Protein Group": [601, 602, 603], "Protein": IDS, "Protein ID": IDS, "Gene": SYMBOLS}
    kinds = (" Spectral Count", " Intensity", " MaxLFQ Unique Intensity")
    others = [(ZEROS * 7).add_suffix(kind) for kind in kinds]
    table = pd.concat([pd.DataFrame(about), *others, ZEROS.add_suffix(" MaxLFQ Intensity")], axis=1)
    keratin = table[:1].assign(**{"Protein": "contam_sp|P8|K1", "Protein ID": "P8"})
    return tsv(pd.concat([keratin, table], ignore_index=True))


def fragpipe_without_maxlfq():
    others = [(ZEROS * 7).add_suffix(kind) for kind in (" Unique Intensity", " Total Intensity")]
    return tsv(*others, ZEROS.add_suffix(" Intensity"), **{"Protein ID": IDS, "Gene": SYMBOLS})


def tmt_integrator():
    values = VALUES.T.reset_index(drop=True)
    return tsv(values, Index=IDS, NumberPSM=9, Gene=SYMBOLS, MaxPepProb=1, ReferenceIntensity=20)


def spectronaut_long():
    rows = long(
        "R.FileName",
        "PG.ProteinGroups",
        "PG.Quantity",
        VALUES.map(lambda value: "Filtered" if np.isnan(value) else value),
    )
    rows["PG.Genes"] = rows["PG.ProteinGroups"].map(dict(zip(IDS, SYMBOLS, strict=True)))
    rows = rows.assign(**{"PG.Qvalue": 0.001, "EG.IsDecoy": False})
    decoys = rows.assign(**{"PG.Quantity": 5, "EG.IsDecoy": True})
    unsure = rows[:24].assign(**{"PG.ProteinGroups": "P9", "PG.Qvalue": 0.02})
    return tsv(pd.concat([decoys, rows, rows, unsure], ignore_index=True))


def spectronaut_wide():
    values = VALUES.T.map(lambda value: "Filtered" if np.isnan(value) else value).reset_index(
        drop=True
    )
    values.columns = [f"[{run}] {name}.raw.PG.Quantity" for run, name in enumerate(SAMPLES, 1)]
    return tsv(values, **{"PG.ProteinGroups": IDS, "PG.Genes": SYMBOLS})


def dia_nn_unfiltered():
    rows = pd.read_table(io.StringIO(dia_nn_report()))
    rows = rows.assign(**{"Decoy": 0, "Global.PG.Q.Value": 0.004, "PG.Q.Value": 0.04})
    rows.loc[rows["PG.MaxLFQ"] == 0, ["PG.MaxLFQ", "PG.Q.Value"]] = 3, 0.06
    decoys = rows.assign(**{"Protein.Group": "P8", "Decoy": 1})
    unsure = rows.assign(**{"Protein.Group": "P9", "Global.PG.Q.Value": 0.011})
    return tsv(pd.concat([decoys, unsure, rows], ignore_index=True))


def maxquant_with_decoy():
    return maxquant().replace("Reverse", "Decoy").replace("REV__", "")


def olink_explore():
    rows = pd.read_csv(io.StringIO(olink_long()), sep=";").drop(columns="QC_Warning")
    rows = rows.assign(SampleType="SAMPLE", AssayType="assay", SampleQC="PASS")
    rows.loc[rows["SampleID"] == "CONTROL", ["SampleID", "SampleType"]] = "s00", "PLATE_CONTROL"
    rows.loc[rows["NPX"].isna(), ["NPX", "SampleQC"]] = 3, "FAIL"
    rows.loc[rows["SampleID"] == "s07", "SampleQC"] = "WARN"
    control = rows[:24].assign(OlinkID="OID9", Assay="Ext", AssayType="ext_ctrl")
    return pd.concat([rows, control]).to_csv(index=False)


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


def adat_of_many_plates(failed=()):
    plates = [f"P{number}" for number in range(150)]
    top = ["^HEADER", *(f"{kind}_{plate}\t1" for plate in plates for kind in "AB"), "^TABLE_BEGIN"]
    about = {"SeqId": "10-1 20-2 9-9 30-3 8-8", "Target": "x y z w Fc_MOUSE"}
    about |= {
        "EntrezGeneSymbol": "Aa Bb - Cc Igh",
        "Type": "Protein Protein Spuriomer Protein Protein",
    }
    about |= {f"Cal_{plate}": "1 1 1 1 1" for plate in plates}
    top += ["\t".join(["", "", "", label, *cells.split()]) for label, cells in about.items()]
    top.append("SampleId\tSubject\tRowCheck" + "\t" * 6)
    checks = np.where(SAMPLES.isin(failed), "FLAG", "PASS")
    rows = pd.DataFrame({"subject": "m" + SAMPLES, "check": checks, "gap": ""}, SAMPLES).join(
        VALUES
    )
    rows.insert(5, "spuriomer", 7)
    return "\n".join(top) + "\n" + rows.assign(mouse=8).to_csv(sep="\t", header=False)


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
    maxquant_with_decoy: IDS,
    dia_nn_unfiltered: IDS,
    fragpipe: IDS,
    fragpipe_without_maxlfq: IDS,
    tmt_integrator: IDS,
    spectronaut_long: IDS,
    spectronaut_wide: IDS,
    adat_of_many_plates: ["10-1", "20-2", "30-3"],
    olink_explore: ["Aa", "Bb", "Cc"],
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


def test_failed_samples_are_left_out_and_warnings_are_named(tmp_path):
    study = cq.Study(GENOTYPES, saved(tmp_path, adat_of_many_plates(["s03", "s04"])))
    np.testing.assert_array_equal(study.expression, VALUES.drop(["s03", "s04"]))
    assert "left out 2 samples that SomaLogic marks as FLAG ('s03', 's04')" in study.account()
    account = cq.Study(GENOTYPES, saved(tmp_path, olink_explore())).account()
    assert "kept 4 rows with a warning from quality control ('s07')" in account
    assert "left out 2 rows that failed quality control ('s02', 's05')" in account
    wide = olink_wide().replace("Plate ID", "QC Warning").replace("p1", "Warning", 1)
    assert "kept 1 sample with a warning" in cq.Study(GENOTYPES, saved(tmp_path, wide)).account()


def test_fragpipe_is_not_taken_for_dia_nn(tmp_path):
    assert "export of FragPipe" in cq.Study(GENOTYPES, saved(tmp_path, fragpipe())).account()


@pytest.mark.parametrize(
    ("export", "column", "names"),
    [
        (maxquant, "Gene names", SYMBOLS),
        (dia_nn_matrix, "Genes", SYMBOLS),
        (dia_nn_unfiltered, "Genes", SYMBOLS),
        (dia_nn_unfiltered, "Run", IDS),
        (olink_explore, "OlinkID", ["OID3", "OID1", "OID2"]),
        (adat_of_many_plates, "Target", ["x", "y", "w"]),
        (featurecounts, "gene_name", SYMBOLS),
    ],
)
def test_id_column_changes_only_the_names(export, column, names, tmp_path):
    table = cq.Table(saved(tmp_path, export()), id_column=column)
    assert_values(cq.Study(GENOTYPES, table), names)


def test_id_column_may_name_the_samples_and_stated_roles_keep_a_programs_flags(tmp_path):
    table = cq.Table(saved(tmp_path, adat_of_many_plates()), id_column="Subject")
    np.testing.assert_array_equal(
        cq.Study(GENOTYPES.set_axis("m" + SAMPLES), table).expression, VALUES
    )
    roles = {"sample": "Run", "feature": "Genes", "value": "PG.MaxLFQ"}
    table = cq.Table(saved(tmp_path, dia_nn_unfiltered()), roles=roles)
    assert_values(cq.Study(GENOTYPES, table), SYMBOLS)


def test_olinks_assays_are_placed_by_uniprot_as_the_note_advises(tmp_path):
    text = olink_wide().replace("P01,P02,P03", "P05231,P13726,P29459_P29460")
    path = saved(tmp_path, text.replace("Aa,Bb,Cc", "IL6,TF,IL-12"))
    genes = pd.DataFrame(
        {"symbol": ["IL6", "F3", "TF", "IL12A"], "chromosome": 1, "bp": [1, 2, 3, 4]}
    )
    assert "with a column of UniProt IDs" in cq.Study(GENOTYPES, path, genes=genes).account()
    genes["uniprot"] = ["P05231", "P13726", "P02787", "P29459"]
    study = cq.Study(GENOTYPES, path, genes=genes)
    assert list(study.genes["position"]) == [1, 2, 4] and "UniProt" not in study.account()
    assert list(study.genes["symbol"]) == ["IL6", "F3", "IL12A"]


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


def test_a_series_in_soft_is_refused_but_describes_its_series_matrix(tmp_path):
    probes = tsv(ID=IDS, **{"Gene Symbol": SYMBOLS})
    text = f"^DATABASE = x\n^SERIES = GSE1\n!platform_table_begin\n{probes}!platform_table_end\n"
    family = saved(tmp_path, text + "^SAMPLE = GSM1\n!sample_table_begin\nID_REF\tVALUE\nP01\t1\n")
    with pytest.raises(cq.InputError, match=r"Give its series matrix.*can serve as `genes`"):
        cq.Study(GENOTYPES, family)
    table = VALUES.T.to_csv(sep="\t", index_label="ID_REF")
    matrix = tmp_path / "GSE1_series_matrix.txt"
    matrix.write_text(f"!series_matrix_table_begin\n{table}!series_matrix_table_end\n")
    study = cq.Study(GENOTYPES, matrix, genes=family)
    assert_values(study, IDS)
    assert list(study.genes["symbol"]) == ["Aa", "Bb", "Cc"]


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


def test_a_manifests_build_is_named_with_the_roles_that_read_the_other(tmp_path):
    values = VALUES.set_axis(["cg1", "cg2", "cg3"], axis=1)
    text = MANIFEST.replace("_Name\n", "_Name,CHR_hg38,Start_hg38\n")
    path = saved(tmp_path, re.sub(r"(?m)^cg(\d).*", r"\g<0>,chr5,\g<1>00", text))
    account = cq.Study(GENOTYPES, values, genes=path).account()
    assert "on the genome build 37" in account
    roles = eval(re.search(r"roles=({.*})", account)[1])
    option = re.search(r"--read (\S+)\)", account)[1]
    for given in ({"genes": cq.Table(path, roles=roles)}, {"genes": path, "read": option}):
        study = cq.Study(GENOTYPES, values, **given)
        assert study.genes[["chromosome", "position"]].to_numpy().tolist()[2] == ["5", 300]
        assert "on the genome build hg38" in study.account() and "37" not in study.account()


def test_a_header_of_r_above_hapmaps_is_passed_over_and_bimbam_is_named(tmp_path):
    sites = pd.DataFrame(
        {"rs": GENOTYPES.columns, "alleles": "A/G", "chrom": 1, "pos": range(1, 5)}
    )
    sites = sites.assign(**dict.fromkeys("abcdefg", "NA"))
    table = sites.join(GENOTYPES.T.map("ARG".__getitem__).reset_index(drop=True))
    made_up = ",".join(f"V{number + 1}" for number in range(table.shape[1]))
    study = cq.Study(saved(tmp_path, f"{made_up}\n{table.to_csv(index=False)}"), VALUES)
    np.testing.assert_array_equal(study.genotypes, GENOTYPES)
    traits = pd.DataFrame({"V1": SAMPLES, "V2": "F", "V3": range(24)}).to_csv(index=False)
    assert cq.Study(GENOTYPES, VALUES, saved(tmp_path, traits)).phenotypes.shape == (24, 2)

    bimbam = GENOTYPES.T.rename("{},X,Y".format).to_csv(header=False).replace('"', "")
    with pytest.raises(cq.InputError, match=r"is BIMBAM.*Remove its two columns of alleles"):
        cq.Study(saved(tmp_path, bimbam), VALUES)
    mended = ",".join(["id", *SAMPLES]) + "\n" + bimbam.replace(",X,Y", "")
    np.testing.assert_array_equal(cq.Study(saved(tmp_path, mended), VALUES).genotypes, GENOTYPES)


def test_a_short_header_of_qtltools(tmp_path):
    rows = pd.DataFrame({"chr": 1, "start": 9, "end": 10, "id": IDS, "gid": "g", "strand": "+"})
    body = tsv(rows, VALUES.T.reset_index(drop=True)).partition("\n")[2]
    path = saved(tmp_path, "\t".join(["#Chr", "start", "end", "id", *SAMPLES]) + "\n" + body)
    assert_values(cq.Study(GENOTYPES, path), IDS)
