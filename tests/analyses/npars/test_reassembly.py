import itertools

import networkx as nx
import pytest

import causeqtl as cq
from causeqtl.formats.model_string import format_model, parse_model
from reference.graphs import enumerate_network
from reference.triplets import Npars
from support.studies import tangled


def rows_of(table, rank):
    return table[table["network"] == rank]


@pytest.mark.parametrize("as_published", [False, True])
@pytest.mark.parametrize("options", [{}, {"missing": 0.08}, {"covariates": True, "missing": 0.04}])
def test_exact_search_equals_enumeration(options, as_published):
    frames = tangled(6, **options)
    frames["genotypes"] = frames["genotypes"].drop(columns="L5")  # a duplicate makes other ties
    slow = Npars(frames, as_published)
    result = cq.npars(cq.Study(**frames), k1=12, k2=10, as_published=as_published)
    assert len(result.networks) >= 6
    for network in result.networks.itertuples():
        nodes, edges = (rows_of(table, network.rank) for table in (result.nodes, result.edges))
        snps, genes = (list(nodes.loc[nodes["kind"] == kind, "node"]) for kind in ("snp", "gene"))
        table = slow.table(snps, genes, joint=True)
        best, tied, _ = enumerate_network(table, len(snps), as_published)
        assert network.score == pytest.approx(best, abs=1e-8)

        pairs = list(zip(edges["source"], edges["target"], strict=True))
        assert set(pairs) in tied
        assert list(edges["directed"]) == [all(pair in graph for graph in tied) for pair in pairs]
        into_trait = [sum(target == "D" for _, target in graph) for graph in tied]
        assert (edges["target"] == "D").sum() == max(into_trait)

        support = enumerate_network(slow.table(snps, genes), len(snps), as_published)[2]
        if not as_published:
            assert list(nodes["support"][:-1]) == pytest.approx(list(support.values()), abs=3e-8)
            assert network.evidence == pytest.approx(min(support.values()), abs=3e-8)
            upstream = nx.ancestors(nx.DiGraph(list(set().union(*tied))), "D")
            assert network.support == pytest.approx(sum(map(support.get, upstream)), abs=1e-7)


def test_every_pair_of_triplets_is_tried_and_pruned():
    frames = tangled(7, missing=0.05)
    result = cq.npars(cq.Study(**frames), k1=9, k2=1000, networks_per_gene=0)
    nodes = result.nodes[result.nodes["kind"] != "phenotype"]
    found = [frozenset(group) for _, group in nodes.groupby("network")["node"]]
    assert len(found) == len(set(found))
    assert set(found) == Npars(frames).supported_node_sets(result.triplets)
    failed = result.networks.eval("triplets - triplets_passed")
    assert failed.is_monotonic_increasing and failed.nunique() > 1
    assert all(own.is_monotonic_decreasing for _, own in result.networks["support"].groupby(failed))


def test_as_published_ranks_every_pair_by_phi():
    result = cq.npars(cq.Study(**tangled(7)), k1=8, k2=1000, as_published=True)
    triplets = [{row.snp, row.gene} for row in result.triplets.itertuples()]
    pairs = {frozenset(a | b) for a, b in itertools.combinations(triplets, 2)}
    assert len(result.networks) == len(pairs)
    assert result.networks["phi"].round(8).is_monotonic_decreasing


@pytest.mark.parametrize("as_published", [False, True])
def test_data_is_the_table_that_was_scored(as_published):
    study = cq.Study(**tangled(8, missing=0.1, covariates=True))
    result = cq.npars(study, as_published=as_published, phi_lambda=0.3)
    for network in result.networks.itertuples():
        table = result.data(network.rank)
        null = format_model(parse_model(network.model, list(table)) | {"D": []})
        assert len(table) == network.n
        assert cq.score(table, network.model) == pytest.approx(network.score, abs=1e-9)
        assert cq.score(table, null) == pytest.approx(network.null_score, abs=1e-9)
        assert network.phi * table.shape[1] == pytest.approx(
            network.score - 0.3 * network.null_score
        )


def test_a_gene_is_in_at_most_three_networks():
    study = cq.Study(**tangled(8))

    def most_uses(result):
        return result.nodes.loc[result.nodes["kind"] == "gene", "node"].value_counts().max()

    assert most_uses(cq.npars(study)) == 3
    assert most_uses(cq.npars(study, networks_per_gene=0)) > 3


def test_a_single_triplet_is_reported_alone():
    result = cq.npars(cq.Study(**tangled(8)), k1=1)
    (triplet,), (network,) = result.triplets.itertuples(), result.networks.itertuples()
    assert list(result.nodes["node"]) == [triplet.snp, triplet.gene, "D"]
    for measure in ("score", "null_score", "phi", "evidence"):
        assert getattr(network, measure) == pytest.approx(getattr(triplet, measure), abs=3e-8)
