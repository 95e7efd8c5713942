"""The nPARS paper's baselines search as it describes."""

import itertools

import causeqtl as cq
from causeqtl.formats.model_string import format_model, parse_model


def test_exh_is_the_best_of_every_five_nodes():
    simulation = cq.simulate("npars3", 100, seed=1)
    snps, genes = simulation.genotypes.iloc[:, :4], simulation.expression.iloc[:, :4]
    table, phis = snps.astype("category").join([genes, simulation.phenotypes]), {}
    for pair, others in itertools.product(*(itertools.combinations(t, 2) for t in (snps, genes))):
        part = table[[*pair, *others, "D"]]
        best = cq.search(part)
        null = cq.score(part, format_model(parse_model(best.model, list(part)) | {"D": []}))
        phis[tuple(part)] = best.score - null / 2
    found = cq.baseline(cq.Study(snps, genes, simulation.phenotypes), "Exh")
    assert tuple(found.nodes["node"]) == max(phis, key=phis.get)


def test_greedy_uses_every_variable_and_greedye_five():
    study = cq.simulate("npars3", 200).study
    greedy, limited = (cq.baseline(study, name) for name in ("Greedy", "GreedyE"))
    assert len({*greedy.edges["source"], *greedy.edges["target"]}) > 5
    assert len({*limited.edges["source"], *limited.edges["target"]}) == 5
