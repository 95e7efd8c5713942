"""`mediate`: its scan, its loci, its probabilities and its effects."""

import numpy as np
import pandas as pd
import pytest

import causeqtl as cq
from causeqtl.mapping.scanning import scan_block
from causeqtl.simulation.population import Population
from support import cohorts
from support.assertions import assert_same_tables, assert_saved, called
from support.genotype_files import write
from support.studies import from_folder, write_csvs

SIMULATED = cq.simulate("two_loci", seed=3)
ROLES = ("genotypes", "expression", "phenotypes", "markers", "genes")
FRAMES = {role: getattr(SIMULATED, role) for role in ROLES}
MEDIATED, DIRECT = SIMULATED.eqtls["snp"]


@pytest.fixture(scope="module")
def result():
    return cq.mediate(SIMULATED.study)


def chain(seed, samples=300, reliability=1.0, share=1.0, genes=40):
    """L1 acts on E1 by 1 an allele, and on the trait by 0.6: `share` of that through E1."""
    random = np.random.default_rng(seed)
    calls, values = random.binomial(2, 0.4, (samples, 30)), random.normal(size=(samples, genes))
    values[:, 0] += calls[:, 0]
    trait = 0.6 * (share * values[:, 0] + (1 - share) * calls[:, 0]) + random.normal(size=samples)
    values[:, 0] += random.normal(0, (1 / reliability - 1) ** 0.5, samples)
    return calls, values, trait


def test_one_locus_is_mediated_and_one_is_not(result):
    assert called(result) == ["E25"] and len(result.loci) == 2
    members = result.tables["credible_sets"].set_index("snp")
    assert {MEDIATED, DIRECT} <= set(members.index)
    # The direct variant is E125's eQTL too. That gene could be switched off, which leaves no slope
    # to find, so its expression cannot be ruled out at 0.8.
    assert result.loci.set_index("locus").loc[members.loc[DIRECT, "locus"], "p_none"] > 0.7
    local = result.mediators[result.mediators["local"]]
    assert local.set_index("gene").loc["E125", "verdict"] == "bystander"
    totals = local.groupby("locus")["probability"].sum().to_numpy() + result.loci["p_none"]
    np.testing.assert_allclose(totals, 1)
    assert result.mediators.loc[~result.mediators["local"], "probability"].isna().all()
    assert "E25 mediates it" in result.summary() and "Undecided" in result.summary()
    assert result.model_string().count("E25") == 2


def test_lods_and_effects_equal_least_squares():
    (calls, genes, trait), random = chain(0), np.random.default_rng(1)
    age, site = random.normal(size=300), random.choice([*"abc"], 300)
    trait = trait + age + (site == "a")
    found = cq.mediate(
        cohorts.study(calls, genes, trait, {"age": age, "site": site}), transform="none"
    )
    base = np.c_[np.ones(300), age, site == "a", site == "b"]

    def fit(response, *terms):
        design = np.column_stack([*terms, base])
        slopes, (left,), *_ = np.linalg.lstsq(design, response, rcond=None)
        errors = np.sqrt(
            left / (300 - design.shape[1]) * np.linalg.inv(design.T @ design).diagonal()
        )
        return slopes[0], errors[0], 150 * np.log10(left)

    x, gene, lods = calls[:, 0], genes[:, 0], found.profile.set_index("snp")["lod"]
    expected = [fit(trait)[2] - fit(trait, column)[2] for column in calls.T]
    np.testing.assert_allclose(lods[[f"L{i + 1}" for i in range(30)]], expected, atol=1e-7)
    np.testing.assert_allclose(
        found.loci.loc[0, ["effect", "standard_error"]].astype(float), fit(trait, x)[:2]
    )
    row, (a, *_), (b, *_) = found.mediators.iloc[0], fit(gene, x), fit(trait, x)
    assert (row["eqtl_effect"], row["effect"]) == pytest.approx((a, b / a))
    assert row["share"] == pytest.approx(1 - fit(trait, x, gene)[0] / b)
    assert row["lod_conditional"] == pytest.approx(
        fit(trait, gene)[2] - fit(trait, x, gene)[2], abs=1e-6
    )
    for end in (
        "effect_low",
        "effect_high",
    ):  # there, the locus is just significant for what is left
        slope, error, _ = fit(trait - row[end] * gene, x)
        assert abs(slope / error) == pytest.approx(1.968, abs=0.01)


@pytest.mark.parametrize(
    "name", ["ancestry a covariate, 2-fold spread", "sibships, five chromosomes"]
)
def test_false_loci_stay_at_their_level(name):
    studies = (cohorts.COHORTS[name](np.random.default_rng(seed)) for seed in range(100))
    assert (
        sum(len(cq.mediate(study, permutations=99, threads=1).loci) > 0 for study in studies) <= 10
    )


def test_intervals_cover_the_effect_despite_measurement_error():
    rows = pd.DataFrame(
        cq.mediate(cohorts.study(*chain(seed, reliability=0.6)), at="L1", permutations=0, threads=1)
        .mediators.set_index("gene")
        .loc["E1"]
        for seed in range(100)
    )
    assert 0.9 <= ((rows["effect_low"] < 0.6) & (rows["effect_high"] > 0.6)).mean() < 1
    assert 0.88 <= ((rows["share_low"] < 0.6) & (rows["share_high"] > 0.6)).mean() < 1
    assert (rows["probability"] > 0.8).mean() > 0.7


@pytest.mark.parametrize("kind", ["bystanders", "responders", "confounded", "dominance", "no QTL"])
def test_what_only_looks_like_mediation_is_seldom_called(kind):
    def calls_a_gene(seed):
        (calls, genes, trait), random = (
            chain(seed, share=0, genes=200),
            np.random.default_rng([seed, 1]),
        )
        if kind == "bystanders":
            genes[:, 1:50] += 1.2 * calls[:, :1]
        elif kind == "responders":
            genes[:, 1:20] += 0.7 * trait[:, None]
        elif kind == "confounded":
            hidden = random.normal(size=300)
            genes, trait = genes + np.outer(hidden, random.normal(0, 0.7, 200)), trait + hidden
        elif kind == "dominance":
            genes[:, 0], trait = (row + 1.5 * (calls[:, 0] == 1) for row in (genes[:, 0], trait))
        else:
            trait = random.normal(size=300)
        return bool(
            called(
                cq.mediate(cohorts.study(calls, genes, trait), at="L1", permutations=0, threads=1)
            )
        )

    assert sum(map(calls_a_gene, range(25))) <= 2


def test_half_of_the_effect_can_be_found():
    studies = (cohorts.study(*chain(seed, samples=800, share=0.5)) for seed in range(10))
    assert sum(called(cq.mediate(study, permutations=99)) == ["E1"] for study in studies) >= 6


def test_missing_values_dosages_and_relatives(result):
    random = np.random.default_rng(0)
    blurred = (0.9 * SIMULATED.genotypes + random.uniform(0, 0.2, SIMULATED.genotypes.shape)).mask(
        random.random(SIMULATED.genotypes.shape) < 0.02
    )
    holes = SIMULATED.expression.mask(random.random(SIMULATED.expression.shape) < 0.2)
    found = cq.mediate(cq.Study(**FRAMES | {"genotypes": blurred, "expression": holes}))
    assert called(found) == ["E25"]
    assert found.mediators.query("gene == 'E25' and local")["effect"].item() == pytest.approx(
        0.6, abs=0.15
    )
    related = cq.mediate(cq.simulate("two_loci", families=100, seed=3).study, families="family")
    assert called(related) == ["E25"]


def test_kinship_gives_the_lod_of_generalised_least_squares():
    random, population = (
        np.random.default_rng(0),
        Population(np.random.default_rng(1), 100, families=10),
    )
    calls, trait = population.genotypes(np.full(5, 0.4)), population.noise(1, 1)[:, 0]
    study = cohorts.study(calls, random.normal(size=(100, 3)), trait)
    kinship = (np.kron(np.eye(10), np.ones((10, 10))) + np.eye(100)) / 2
    found = cq.mediate(
        study, transform="none", kinship=pd.DataFrame(kinship, study.samples, study.samples)
    )

    def fit(share, design):
        inverse = np.linalg.inv(share * kinship + (1 - share) * np.eye(100))
        gram = design.T @ inverse @ design
        left = trait - design @ np.linalg.solve(gram, design.T @ inverse @ trait)
        return left @ inverse @ left, np.linalg.slogdet(gram)[1] - np.linalg.slogdet(inverse)[1]

    ones = np.ones((100, 1))
    share = min(
        np.linspace(0, 0.95, 191), key=lambda h: 99 * np.log(fit(h, ones)[0]) + fit(h, ones)[1]
    )
    expected = [50 * np.log10(fit(share, ones)[0] / fit(share, np.c_[ones, x])[0]) for x in calls.T]
    assert share > 0.2
    np.testing.assert_allclose(found.profile["lod"], expected, atol=0.005)


def test_named_loci(result):
    place = "chr{}:{:,}".format(*SIMULATED.markers.loc[MEDIATED])
    found = cq.mediate(SIMULATED.study, at=[MEDIATED, place, "2:3 Mb"])
    assert found.loci["snp"][0] == MEDIATED and called(found) == ["E25", "E25"]
    assert (
        list(found.loci["p_fwer"] <= 0.05) == [True, True, False] and found.loci["p_none"][2] > 0.8
    )
    assert found.loci["snp"][1] in list(result.loci["snp"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at": "rs1"}, "no SNP of the study"),
        ({"at": "9:1000"}, "no SNP lies on '9'"),
        ({"at": "1:900000000"}, "run from 20,000 to 6,000,000 bp"),
        ({"at": "1:30cM"}, "run from"),
        ({"at": "L1", "min_maf": 0.49}, "dropped: minor allele"),
        ({"at": []}, "empty"),
        ({"permutations": 5}, "at least 19"),
    ],
)
def test_bad_loci_name_their_cause(options, message):
    with pytest.raises(cq.InputError, match=message):
        cq.mediate(SIMULATED.study, **options)


@pytest.mark.parametrize("lacking", [["markers"], ["genes"], ["markers", "genes"]])
def test_without_positions_any_gene_may_be_a_candidate(lacking, tmp_path):
    found = cq.mediate(cq.Study(**{role: FRAMES[role] for role in ROLES if role not in lacking}))
    assert (
        called(found) == ["E25"] and "positions of SNPs and genes would sharpen" in found.summary()
    )
    found.report(tmp_path / "report.html")


def test_genes_in_megabases_are_placed_on_a_genetic_map(result):
    markers = (
        FRAMES["markers"]
        .assign(cM=lambda table: 50 * (table["bp"] / 6e6) ** 1.3)
        .drop(columns="bp")
    )
    found = cq.mediate(cq.Study(**FRAMES | {"markers": markers}))
    row = found.mediators.query("gene == 'E25' and local").iloc[0]
    assert called(found) == ["E25"] and row["map_start"] == pytest.approx(
        markers["cM"][MEDIATED], abs=1.5
    )
    assert found.loci["candidates"].max() < 30


def test_threads_blocks_names_and_units_change_nothing(result, monkeypatch, tmp_path):
    monkeypatch.setattr("causeqtl.mapping.scanning.VALUES_PER_TASK", 40_000)
    monkeypatch.setattr("causeqtl.cohort.genome.VALUES_PER_PIECE", 1)
    assert_same_tables(cq.mediate(SIMULATED.study, threads=1), result)
    names = dict(zip(SIMULATED.study.gene_ids, SIMULATED.study.gene_ids[::-1], strict=True))
    renamed = {
        "expression": 1000 * FRAMES["expression"].rename(columns=names),
        "genes": FRAMES["genes"].rename(names),
    }
    streamed = cq.Study(
        **FRAMES | renamed | {"genotypes": write(2.0 - FRAMES["genotypes"], tmp_path, "bed")}
    )
    found = cq.mediate(streamed).mediators
    assert list(found["gene"].map(names)) == list(result.mediators["gene"])
    np.testing.assert_allclose(found["probability"], result.mediators["probability"], atol=1e-6)
    np.testing.assert_allclose(1000 * found["effect"], result.mediators["effect"])


def test_a_genome_that_is_read_at_each_scan_gives_the_same(result, monkeypatch):
    monkeypatch.setattr("causeqtl.cohort.genome.MOST_KEPT_BYTES", 0)
    assert_same_tables(cq.mediate(SIMULATED.study), result, exact=False)


@pytest.mark.parametrize("contenders", [1, 4000])
def test_a_rescan_finds_what_the_contenders_lack(result, monkeypatch, contenders):
    monkeypatch.setattr("causeqtl.mapping.search.SMALL_GENOME", 0)
    monkeypatch.setattr("causeqtl.stats.peaks.CONTENDERS", contenders)
    assert_same_tables(cq.mediate(SIMULATED.study), result)


def test_a_stopped_scan_resumes(result, monkeypatch, tmp_path):
    monkeypatch.setattr("causeqtl.mapping.scanning.VALUES_PER_TASK", 100_000)
    monkeypatch.setattr("causeqtl.execution.checkpoint.WORK_PER_WRITE", 0)
    scanned = []

    def stopping(responses, *arguments):
        if responses.shuffles:  # the first scan, and not one for further loci
            scanned.append(None)
        if len(scanned) == 4:
            raise KeyboardInterrupt
        return scan_block(responses, *arguments)

    monkeypatch.setattr("causeqtl.mapping.scanning.scan_block", stopping)
    with pytest.raises(KeyboardInterrupt):
        cq.mediate(SIMULATED.study, output=tmp_path)
    cq.mediate(SIMULATED.study, output=tmp_path)
    assert_saved(tmp_path, result)
    assert len(scanned) == 6 + 1


def test_several_traits_and_the_command_line(result, command, tmp_path):
    noise = FRAMES["phenotypes"].assign(noise=np.random.default_rng(0).normal(size=500))
    options = write_csvs(FRAMES | {"phenotypes": noise}, tmp_path)
    done = command("mediate", *options, "--phenotype", "D,noise", "-o", tmp_path / "out")
    assert "The gene is E25" in done.stdout, done.stderr
    results = cq.load(tmp_path / "out")
    rows = {"gene_data": result.tables["gene_data"]}  # which a folder lacks
    assert_same_tables(type(result)(result.run, results["D"].tables | rows), result, exact=False)
    assert results["noise"].mediators.empty and list(results) == ["D", "noise"]


def test_the_figures_show_the_result(result):
    profile = result.plot().axes[0]
    assert profile.lines[0].get_ydata()[0] == result.run["counts"]["lod_threshold"]
    number = result.mediators.query("gene == 'E25' and local")["locus"].item()
    assert f"{number}: E25" in [text.get_text() for text in profile.texts]
    above, middle, below = result.plot("locus", locus=number).axes
    assert [axes.lines[0].get_label() for axes in (above, middle)] == ["D", "E25"]
    assert below.texts[1].get_text().startswith("E25")
    line_to_it = below.lines[1]
    assert line_to_it.get_xdata()[1] == pytest.approx(SIMULATED.genes["bp"]["E25"] / 1e6)


def test_npars_flags_what_mediate_calls_and_nothing_without_error_control(result):
    found = cq.npars(SIMULATED.study, permutations=20)
    for name in ("loci", "mediators"):
        pd.testing.assert_frame_equal(found.tables[name], result.tables[name])
    assert list(found.triplets.query("mediator")["gene"]) == ["E25"]
    assert found.summary().index("E25 mediates it") < found.summary().index("triplets pass")
    unclumped = cq.scan(SIMULATED.study, permutations=20, clump=False, top=1000).query(
        "gene == 'E25'"
    )
    assert unclumped["mediator"].sum() > 3 and set(unclumped.query("mediator")["chromosome"]) == {
        "1"
    }
    assert not cq.scan(SIMULATED.study)["mediator"].any()


def test_networks_whose_triplets_pass_rank_first(data):
    study = from_folder(data / "mouse_bxh_liver", "phenotypes")
    networks = cq.npars(study, "weight_g", permutations=40, bootstraps=0, k2=60).networks
    standing = (networks["triplets_passed"] == networks["triplets"]) * 1 + (
        networks["triplets_passed"] > 0
    )
    assert standing.is_monotonic_decreasing and standing[0] == 2 and standing.iloc[-1] < 2


def test_the_lead_among_identical_markers_does_not_depend_on_their_names():
    calls, genes, trait = chain(0)
    calls[:, 1:4] = calls[:, :1]
    study = cohorts.study(calls, genes, trait)
    for names in (study.snps, study.snps[::-1]):
        markers = pd.DataFrame({"chr": 1, "bp": 1000 + np.arange(30) // 4 * 10**7}, names)
        frames = study.genotypes.set_axis(names, axis=1), study.expression, study.phenotypes
        found = cq.mediate(cq.Study(*frames, markers=markers), permutations=20)
        assert found.loci["snp"][0] == names[1]
