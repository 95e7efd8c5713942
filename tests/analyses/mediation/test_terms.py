"""Each term of the model of genes gives an answer that a geneticist expects, and is needed for it.

An expectation is a function of a seed. It makes up a study, and asserts what `mediate` says of it.
"""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.mediation.coincidence import trait_associations
from causeqtl.mediation.signals import Linkage
from support import gwas_files
from support.assertions import called
from support.breeding import f2
from support.mice import MARKERS, PLACES, Mice, individuals, mediate, sample_map
from support.removals import REMOVALS

SEEDS = range(2)
NEIGHBOUR = "g8"  # it lies 3 cM from g0
EXPECTATIONS = {}
# No study was found in which one of these moves the odds of an answer much more than twofold. They
# earn their place over many loci, and test_model.py checks that its equations fail without them.
WITHOUT_AN_EXPECTATION = {"size bias", "rising prior of reliability"}


def needs(*terms):
    """Registers an expectation as one that fails without any one of these terms."""

    def register(expectation):
        EXPECTATIONS.update(dict.fromkeys(terms, expectation))
        return expectation

    return register


def noises(mice, count):
    """Gives noises that are uncorrelated with each other and with the locus, even by chance."""
    drawn = mice.random.normal(size=(len(mice.x), count))
    orthogonal, _ = np.linalg.qr(np.c_[np.ones(len(mice.x)), mice.x, drawn])
    scaled = np.sqrt(len(mice.x)) * orthogonal[:, 2:]
    return [pd.Series(column, mice.x.index) for column in scaled.T]


def elsewhere(mice, count):
    """Gives noise for further genes, which `judged` puts on other chromosomes."""
    values = mice.random.normal(size=(len(mice.x), count))
    return pd.DataFrame(values, mice.x.index).add_prefix("far")


def following(mice, cause, count):
    """Gives further genes that follow a cause, some up and some down."""
    slopes = mice.random.choice([-1, 1], count) * mice.random.uniform(0.5, 1.5, count)
    return elsewhere(mice, count) + np.outer(cause, slopes)


def at_locus(study, **options):
    return mediate(study, at="m15", permutations=0, **options)


def judged(mice, layer, trait, places=PLACES, **options):
    """Analyses the locus, with any genes that `places` lacks on chromosomes 2 and 3."""
    further = layer.columns.difference(places.index)
    markers = np.resize(np.arange(30, 90), len(further))
    places = pd.concat([places, MARKERS.iloc[markers].set_axis(further)])
    return at_locus(mice.study(layer, trait, genes=places), **options)


def side_by_side():
    """Puts the neighbour where g0 is, so that position cannot tell the two apart."""
    places = PLACES.copy()
    places.loc[NEIGHBOUR] = places.loc["g0"]
    return places


def gene(result, name="g0"):
    return result.genes.set_index("gene").loc[name]


@needs("slope")
def a_mediator_is_called(seed):
    mice = Mice.bred(seed)
    in_gene, in_trait = noises(mice, 2)
    g0 = 1.2 * mice.x + in_gene
    assert called(judged(mice, mice.layer(g0), 0.6 * g0 + in_trait)) == ["g0"]


@needs("steps of reliability")
def a_mediator_that_is_measured_with_noise_is_called(seed):
    mice = Mice.bred(seed, 500)
    in_gene, in_measurement, in_trait = noises(mice, 3)
    g0 = 1.5 * mice.x + in_gene
    layer = mice.layer(g0 + in_measurement)
    assert called(judged(mice, layer, 1.2 * g0 + in_trait)) == ["g0"]


@needs("components out of the slope")
def a_confounder_that_cancels_the_slope_hides_no_mediator(seed):
    mice = Mice.bred(seed)
    confounder, in_gene, in_trait = noises(mice, 3)
    g0 = 1.5 * mice.x + confounder + in_gene
    layer = mice.layer(g0).join(following(mice, confounder, 60))
    assert called(judged(mice, layer, 0.6 * g0 - 1.2 * confounder + in_trait)) == ["g0"]


@needs("components out of the fit")
def a_batch_does_not_blur_a_linked_eqtl_into_a_shared_one(seed):
    mice = Mice.bred(seed, 2400)
    batch, in_gene, in_trait = noises(mice, 3)
    is_recombinant = np.arange(2400) % 30 == 0
    close_by = mice.x.mask(is_recombinant, (mice.x + 1) % 2)
    mice.genotypes["m16"] = close_by
    layer = mice.layer(2.5 * close_by + 3 * batch + 0.4 * in_gene)
    layer = layer.join(following(mice, 3 * batch, 60))
    trait = 0.6 * mice.x + in_trait
    assert gene(judged(mice, layer[:120], trait[120:]))["p_shared"] < 0.3


@needs("support of components")
def a_mediator_that_varies_with_its_module_is_called(seed):
    mice = Mice.bred(seed, 600)
    module, in_gene, in_trait = noises(mice, 3)
    g0 = 1.5 * mice.x + module + 0.05 * in_gene
    layer = mice.layer(g0).join(following(mice, module, 60))
    assert gene(judged(mice, layer, 0.25 * g0 + in_trait))["p_expression"] > 0.95


@needs("peers' effects", "peers by slope")
def a_gene_that_responds_to_the_trait_as_others_do_is_not_called(seed):
    mice = Mice.bred(seed, 500)
    in_gene, in_trait = noises(mice, 2)
    trait = mice.x + in_trait
    others = elsewhere(mice, 400)
    others.iloc[:, :6] += np.outer(trait, np.linspace(0.35, 0.65, 6))
    layer = mice.layer(0.5 * trait + in_gene).join(others).drop(columns=NEIGHBOUR)
    assert gene(judged(mice, layer, trait, side_by_side()))["p_causal"] < 0.8


@needs("loose changed product")
def of_two_genes_without_an_eqtl_the_one_that_goes_with_the_trait_leads(seed):
    mice = Mice.bred(seed)
    g0, in_trait = noises(mice, 2)
    layer = mice.layer(g0)
    layer["g30"] += mice.genotypes["m60"]  # a local eQTL elsewhere shows that the samples match
    result = judged(mice, layer, mice.x + 0.4 * g0 + in_trait, side_by_side())
    assert gene(result)["p_causal"] > 5 * gene(result, NEIGHBOUR)["p_causal"]


@needs("loose switched-off gene")
def a_switched_off_gene_is_not_ruled_out_by_a_slope_of_the_wrong_sign(seed):
    mice = Mice.bred(seed)
    in_gene, in_trait = noises(mice, 2)
    layer = mice.layer(5 * mice.x + in_gene)
    assert gene(judged(mice, layer, mice.x - 0.4 * in_gene + in_trait))["p_expression"] > 0.45


@needs("limit on a weak eQTL")
def a_faint_eqtl_does_not_mediate_a_strong_locus(seed):
    mice = Mice.bred(seed, 500)
    in_gene, in_trait = noises(mice, 2)
    layer = mice.layer(0.45 * mice.x + in_gene)
    assert judged(mice, layer, 1.3 * mice.x + 0.9 * in_gene + in_trait).loci["p_none"][0] > 0.8


@needs("switched-off genes")
def a_switched_off_gene_without_a_slope_is_not_ruled_out(seed):
    mice = Mice.bred(seed, 600)
    in_gene, in_trait = noises(mice, 2)
    result = judged(mice, mice.layer(3 * mice.x + in_gene), 2 * mice.x + in_trait)
    assert result.loci["p_none"][0] < 0.8


@needs("bystanders")
def a_shared_variant_alone_makes_no_mediator(seed):
    mice = Mice.bred(seed, 800)
    layer = mice.layer(2 * mice.x + mice.noise())
    trait = mice.x + mice.noise()
    assert not called(judged(mice, layer[:400], trait[400:]))


@needs("unseen genotypes")
def what_imputation_misses_makes_no_mediator(seed):
    mice = Mice.bred(seed, 1200)
    in_gene, in_trait = noises(mice, 2)
    guessed = mice.genotypes.copy()
    guessed[:300] = np.roll(guessed[:300], 1, axis=0)  # a quarter get another's haplotypes
    dosages = 0.75 * guessed + 0.25 * guessed.mean()
    layer = mice.layer(2 * mice.x + in_gene)
    assert not called(at_locus(mice.study(layer, 1.5 * mice.x + in_trait, genotypes=dosages)))


@needs("ceilings")
def a_slope_that_other_mice_can_hardly_show_rules_no_gene_out(seed):
    strains = Mice.bred(seed, 400, inbred=True)
    profiled = individuals(strains, 2, "a")
    phenotyped = individuals(strains, 2, "b")

    def in_pairs(mice, means):
        """Two mice of a strain differ by as much as gives their mean a noise of variance 1."""
        gaps = np.outer(strains.noise(), [1, -1]).ravel()
        return means[mice].set_axis(mice.index) + gaps

    heritable, in_gene, in_trait = noises(strains, 3)
    g0 = 0.5 * strains.x + 0.35 * heritable
    layer = strains.layer(in_pairs(profiled, g0 + in_gene))
    trait = in_pairs(phenotyped, 3 * g0 + in_trait)
    result = at_locus(strains.study(layer, trait, sample_map=sample_map(profiled, phenotyped)))
    assert result.loci["p_none"][0] < 0.8


@needs("cost of a wrong call")
def one_wrong_call_at_a_mendelian_locus_leaves_the_gene_on_the_shortlist(seed):
    lines = Mice.bred(seed, 150, inbred=True)
    calls = lines.genotypes.copy()
    calls.loc[:, "m15":"m20"] = np.outer(lines.x, np.ones(6))  # no line recombines here
    calls.loc["S000", "m15":"m19"] = 2 - lines.x["S000"]
    layer = lines.layer(lines.noise())
    trait = lines.x + 0.3 * lines.noise()
    result = at_locus(lines.study(layer, trait, genotypes=calls), transform="none")
    assert gene(result)["shortlisted"]


@needs("unannotated genes")
def position_alone_does_not_call_a_lone_gene(seed):
    mice = Mice.bred(seed)
    layer = mice.layer(mice.noise()).drop(columns="g0")
    result = judged(mice, layer, 2 * mice.x + mice.noise(), cis_window=1)
    assert 0.5 < gene(result)["p_causal"] < 0.8


def on_a_dense_map(seed, gene_offsets, effect, factor_sd=0):
    """Analyses a locus among SNPs 4 kb apart. The first genes lie this far from its variant."""
    random = np.random.default_rng(seed)
    ids = [f"S{number}" for number in range(300)]
    places = {"chr": np.repeat([1, 2], 100), "bp": 10**8 + 4000 * (np.arange(200) % 100)}
    markers = pd.DataFrame(places).rename("m{}".format)
    calls = pd.DataFrame(f2(random, 300, 2, 100, 6), ids, markers.index)
    factor = factor_sd * random.normal(size=300)
    layer = random.normal(size=(300, 100)) + np.outer(factor, random.normal(size=100))
    nearby = markers["bp"]["m15"] + np.array(gene_offsets)
    positions = [*nearby, *markers["bp"][len(nearby) : 100]]
    chromosomes = np.where(np.arange(100) < len(nearby), 1, 2)
    genes = pd.DataFrame({"chr": chromosomes, "bp": positions}).rename("g{}".format)
    trait = (effect * calls["m15"] + factor + 0.3 * random.normal(size=300)).rename("y")
    layer = pd.DataFrame(layer, ids, genes.index)
    return at_locus(cq.Study(calls, layer, trait, markers=markers, genes=genes))


@needs("variants within a gene")
def a_sharp_locus_without_an_eqtl_points_to_the_gene_that_it_lies_in(seed):
    result = on_a_dense_map(seed, [0, -20_000, 20_000], effect=0.5)
    assert gene(result)["p_causal"] > 10 * gene(result, "g1")["p_causal"]


@needs("far variants")
def a_gene_that_an_enhancer_could_reach_stays_possible(seed):
    assert gene(on_a_dense_map(seed, [0, 60_000], effect=0.5), "g1")["p_causal"] > 0.005


@needs("factors out of the trait")
def a_batch_in_the_trait_does_not_blur_its_place(seed):
    result = on_a_dense_map(seed, 12_000 * np.arange(-4, 5), effect=1.1, factor_sd=3)
    assert gene(result, "g4")["p_causal"] > 0.5


@needs("genes that a sparse list lacks")
def a_few_genes_are_not_taken_for_a_genome(seed):
    mice = Mice.bred(seed)
    with patch("causeqtl.mapping.surroundings.WIDEST_GAP", {"cM": 1.0}):
        result = judged(mice, mice.layer(mice.noise()), mice.x + mice.noise())
    assert result.genes["p_causal"].sum() < 0.5


@needs("reading without factors")
def a_batch_in_the_measurement_hides_no_mediator(seed):
    mice = Mice.bred(seed, 400)
    batch, in_gene, in_trait = noises(mice, 3)
    g0 = 1.2 * mice.x + in_gene
    layer = mice.layer(g0 + 3 * batch).join(following(mice, 3 * batch, 60))
    assert called(judged(mice, layer, 0.6 * g0 + in_trait)) == ["g0"]


@needs("reading by sensitivities")
def a_mediator_whose_effect_differs_by_sex_is_called(seed):
    mice = Mice.bred(seed)
    g0 = 1.3 * (mice.x - 1) + mice.noise()
    trait = 0.6 * g0 * mice.sex.map({"female": -1, "male": 1}) + mice.noise()
    study = mice.study(mice.layer(g0), trait, mice.sex)
    assert called(at_locus(study, interactions="sex")) == ["g0"]


@needs("ratio of further signals")
def two_eqtls_in_one_ratio_make_a_mediator_without_a_shared_sample(seed):
    random = np.random.default_rng(seed)
    calls = gwas_files.people(random, 1600)
    layer = gwas_files.expression(random, calls[:400])
    trait = 0.8 * gwas_files.expression(random, calls[400:])["two"] + random.normal(size=1200)
    study = cq.Study(
        calls, layer, trait.rename("y"), markers=gwas_files.MARKERS, genes=gwas_files.GENES
    )
    assert called(mediate(study, at="rs10", permutations=19)) == ["two"]


@needs("founders' pattern")
def an_eqtl_of_other_founders_is_not_the_traits(seed):
    random = np.random.default_rng(seed)
    ids = [f"S{number}" for number in range(250)]
    counts = np.eye(8)[random.integers(8, size=(2, 250, 3))].sum(axis=0).transpose(0, 2, 1)
    markers = pd.DataFrame({"chr": [1, 2, 3], "Mb": 50}, ["m15", "m45", "m75"])
    layer = pd.DataFrame(random.normal(size=(250, 30)), ids).add_prefix("g")
    places = markers.iloc[[0, *np.resize([1, 2], 29)]].set_axis(layer.columns)
    layer["g0"] += 1.5 * counts[:, [0, 1, 2, 4], 0].sum(axis=1)
    trait = pd.Series(counts[:, [0, 1, 2, 3], 0].sum(axis=1) + random.normal(size=250), ids)
    study = cq.Study(
        cq.Haplotypes(counts, ids, markers=markers), layer, trait.rename("y"), genes=places
    )
    assert gene(at_locus(study))["p_shared"] < 0.2


@needs("average over features")
def a_dead_first_probe_hides_no_mediator(seed):
    mice = Mice.bred(seed)
    in_gene, in_probe, in_trait = noises(mice, 3)
    g0 = 1.2 * mice.x + in_gene
    probes = PLACES.loc[["g0", "g0"]].set_axis(["dead", "good"]).assign(symbol="Abc")
    layer = mice.layer(g0).drop(columns="g0").assign(dead=in_probe, good=g0)
    result = judged(mice, layer, 0.6 * g0 + in_trait, pd.concat([PLACES[1:], probes]))
    assert gene(result, "Abc")["p_expression"] > 0.8


# A GWAS's regions each have a chromosome, so many variants, and a cohort of so many people.
VARIANTS = 40
COHORT = 400


def from_gwas(seed, regions):
    """Analyses regions that each give the z-scores of the trait's signals, and of some genes'.

    A region goes from "trait" or a gene's name to the z-score of each of its acting variants. The
    GWAS has the cohort's LD, and the genes lie in the middle of their region.
    """
    random = np.random.default_rng(seed)
    ids = [f"S{number}" for number in range(COHORT)]
    dosages = []
    z_scores = []
    layer = {}
    chromosomes = {}
    for number, region in enumerate(regions):
        calls = f2(random, COHORT, 1, VARIANTS, 8)
        scaled = (calls - calls.mean(axis=0)) / calls.std(axis=0)
        dosages.append(calls)
        for name, signals in region.items():
            genetic = scaled[:, list(signals)] @ list(signals.values())
            if name == "trait":
                z_scores.append(genetic @ scaled / COHORT)
                continue
            noise = random.normal(size=COHORT)
            noise -= scaled @ np.linalg.lstsq(scaled, noise, None)[0]
            layer[f"{name}{number}"] = genetic / np.sqrt(COHORT) + noise / noise.std()
            chromosomes[f"{name}{number}"] = 101 + number
    places = {
        "chromosome": np.repeat(101 + np.arange(len(regions)), VARIANTS),
        "position": np.tile(1_000_000 + 2000 * np.arange(VARIANTS), len(regions)),
    }
    markers = pd.DataFrame(places).rename("rs{}".format).assign(other_allele="A")
    z = np.concatenate(z_scores)
    gwas = markers.assign(effect_allele="G", beta=z / 100, se=0.01, n=100_000)
    gwas["eaf"] = np.hstack(dosages).mean(axis=0) / 2
    study = cq.Study(
        pd.DataFrame(np.hstack(dosages), ids, markers.index),
        pd.DataFrame(layer, ids),
        markers=markers.assign(counted_allele="G"),
        genes=pd.DataFrame({"chromosome": chromosomes, "position": 1_040_000}),
    )
    return cq.mediate(study, gwas=gwas.reset_index(names="snp"), threads=1)


ONE_SHARED_VARIANT = {"trait": {10: 10}, "g": {10: 10}}


@needs("odds of a further signal")
def further_eqtls_that_could_be_chance_rule_no_mediator_out(seed):
    result = from_gwas(seed, [{"trait": {20: 40}, "g": {5: 3.3, 20: 10, 35: 3.3}}])
    assert gene(result)["p_expression"] > 0.33


@needs("weak eQTLs")
def faint_eqtls_of_many_neighbours_take_little_from_a_strong_one(seed):
    faint = {f"faint{number}_": {20 + number % 20: 4} for number in range(40)}
    result = from_gwas(seed, [ONE_SHARED_VARIANT | faint])
    assert gene(result)["p_shared"] > 0.82


@needs("spread between tissues")
def eqtls_that_are_a_third_stronger_or_weaker_where_the_gene_acts_make_a_call(seed):
    region = {"trait": {5: 30, 20: 17, 35: 17}, "g": {5: 10, 20: 14, 35: 14}}
    assert gene(from_gwas(seed, [region]))["p_expression"] > 0.95


@needs("shared again")
def two_shared_variants_in_opposite_ratios_make_no_likely_mediator(seed):
    region = {"trait": {10: 12, 30: -7}, "g": {10: 10, 30: 14}}
    assert gene(from_gwas(seed, [region]))["p_expression"] < 0.5


@needs("odds of one variant")
def however_many_mediators_there_are_one_shared_variant_makes_no_call(seed):
    mediated = {"trait": {10: 10, 30: 10}, "g": {10: 10, 30: 10}}
    result = from_gwas(seed, [ONE_SHARED_VARIANT, *[mediated] * 10])
    assert "g0" not in called(result)


@needs("learnt kinds")
def where_shared_variants_act_directly_one_more_is_no_likely_mediator(seed):
    direct = {"trait": {10: 10}, "g": {10: 10, 30: 10}}
    result = from_gwas(seed, [ONE_SHARED_VARIANT, *[direct] * 12])
    assert gene(result)["p_expression"] < 0.5


@needs("blur")
def a_slight_error_in_a_huge_z_score_does_not_rule_its_variant_out(seed):
    correlation = 0.999
    variants = np.array([[1, 0], [correlation, np.sqrt(1 - correlation**2)]])
    z = (60 + seed) * np.array([0.997, correlation])  # the first acts, but is imputed less well
    signal = trait_associations(Linkage(variants, 400), z, mismatch=0.01).beyond([])
    assert np.exp(signal.log_places[0]) > 0.05


def a_hotspot(mice, cause, targets=60):
    """Gives g0 and its neighbour an eQTL each, and a cause some targets elsewhere."""
    in_gene, in_neighbour = noises(mice, 2)
    layer = mice.layer(1.2 * mice.x + in_gene)
    layer[NEIGHBOUR] = 1.2 * mice.x + in_neighbour
    return layer.join(following(mice, 0.5 * cause(layer), targets))


@needs("other targets")
def a_trait_that_says_little_gets_the_gene_of_its_fellow_targets(seed):
    mice = Mice.bred(seed)
    layer = a_hotspot(mice, lambda layer: layer["g0"], targets=15)
    trait = 0.15 * layer["g0"] + noises(mice, 1)[0] + 0.2 * mice.x
    result = judged(mice, layer, trait, side_by_side())
    assert gene(result)["p_causal"] > 0.8 and result.loci["p_same_cause"][0] > 0.8


@needs("overlap with a target")
def a_clear_mediator_keeps_its_call_beside_the_targets_of_another_gene(seed):
    mice = Mice.bred(seed, 600)
    layer = a_hotspot(mice, lambda layer: layer["g0"], targets=15)
    result = judged(mice, layer, 0.7 * layer[NEIGHBOUR] + mice.noise(), side_by_side())
    assert called(result) == [NEIGHBOUR] and "a cause of its own" in result.summary()


@needs("discount of responders")
def genes_that_respond_to_the_trait_change_nothing(seed):
    mice = Mice.bred(seed)
    layer = a_hotspot(mice, lambda layer: layer["g0"], targets=0)
    trait = 0.7 * layer["g0"] + noises(mice, 1)[0]
    layer = layer.join(following(mice, 0.45 * trait, 15))
    result = judged(mice, layer, trait, side_by_side())
    with REMOVALS["other targets"]():
        alone = judged(mice, layer, trait, side_by_side())
    assert result.loci["targets"][0] >= 5
    assert gene(result)["p_expression"] == pytest.approx(gene(alone)["p_expression"], abs=0.01)


@needs("worth of a crowd")
def a_crowd_is_surer_than_its_usual_member(seed):
    mice = Mice.bred(seed)
    layer = a_hotspot(mice, lambda layer: 1.2 * mice.x, targets=30)
    trait = layer.pop("far0")
    places = pd.concat([PLACES, PLACES.loc[[NEIGHBOUR] * 12].set_axis(list("abcdefghijkl"))])
    pooled = judged(mice, layer, trait, places).genes["p_causal"]
    with REMOVALS["worth of a crowd"]():
        averaged = judged(mice, layer, trait, places).genes["p_causal"]
    assert pooled.max() > averaged.max() + 0.03


def test_every_term_has_an_expectation():
    assert REMOVALS.keys() - EXPECTATIONS.keys() == WITHOUT_AN_EXPECTATION


@pytest.mark.parametrize("term", EXPECTATIONS)
@pytest.mark.usefixtures("toy_genome_is_whole")
def test_the_expected_answer_needs_the_term(term):
    expectation = EXPECTATIONS[term]
    for seed in SEEDS:
        expectation(seed)
    with REMOVALS[term](), pytest.raises(AssertionError):
        expectation(SEEDS[0])
