import numpy as np
import pytest

import causeqtl as cq
from support.assertions import assert_saved
from support.studies import placed


def distances(frames, table):
    snps, genes = frames["markers"].loc[table["snp"]], frames["genes"].loc[table["gene"]]
    same = snps["chr"].str[3:].to_numpy() == genes["chr"].to_numpy()
    return np.where(same, abs(snps["bp"].to_numpy() - genes["bp"].to_numpy()), np.inf)


def test_labels_flow_into_the_tables_and_the_folder(tmp_path):
    frames = placed(1)
    result = cq.npars(cq.Study(**frames))
    triplets = result.triplets
    assert list(triplets["symbol"]) == list(triplets["gene"].str.lower())
    assert list(triplets["position"]) == list(frames["markers"].loc[triplets["snp"], "bp"])
    assert list(triplets["cis_trans"] == "cis") == list(distances(frames, triplets) <= 1e6)
    assert set(triplets["cis_trans"]) == {"cis", "trans"}
    genes = result.nodes.query("kind == 'gene'")
    assert list(genes["position"]) == list(frames["genes"].loc[genes["node"], "bp"])
    result.save(tmp_path)
    assert_saved(tmp_path, result)

    edges = cq.network(cq.Study(**frames), "ial").edges
    assert list(edges["target_symbol"]) == list(edges["target"].str.lower())
    assert list(edges["cis_trans"] == "") == list(edges["kind"] == "gene")


def test_a_window_needs_one_unit():
    study = cq.Study(**placed(1, unit="cM"))
    with pytest.raises(cq.InputError, match="one unit"):
        cq.scan(study, cis_window=10)


@pytest.mark.parametrize("as_published", [False, True])
def test_a_cis_scan_is_the_cis_part_of_a_full_one(vector_path, as_published):
    frames = placed(2, snps=300, genes=150)
    study, options = cq.Study(**frames), {"clump": False, "as_published": as_published}
    full = cq.scan(study, top=10**6, **options)
    expected = full[distances(frames, full) <= 300_000]
    assert len(expected) > 30
    for top in (10, 10**6):
        found = cq.scan(study, top=top, cis_window=300_000, **options)
        for column in ("snp", "gene", "evidence"):
            assert list(found[column]) == list(expected[column][:top])


def test_plinks_23_is_x_only_where_the_genes_say_so():
    frames = placed(1)
    frames["markers"]["chr"] = frames["markers"]["chr"].replace("chrX", "23")
    assert set(cq.Study(**frames).markers["chromosome"]) == {"1", "X"}
    frames["genes"].loc["E1", "chr"] = "23"
    assert set(cq.Study(**frames).markers["chromosome"]) == {"1", "23"}
