"""All traits of a study in one run, against qtl2's bare scan and against one trait at a time.

python whole_study.py [--threads N] [--markers M] [--transcripts T] [yeast] [bxh] [bloom] [gaps]
[mice] [bxd] [fdr] [distant] [nulls] [relatives]. qtl2 runs in the Rscript that RSCRIPT names.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import causeqtl as cq
from support.breeding import f2, gametes, on_a_map, sibships
from support.paths import data_folder
from support.planted.mediators import standard
from support.populations.bred import Map
from support.studies import from_folder
from support.timing import run_r, show, show_machine

MICE, FOUNDERS, CHROMOSOMES, COMPARED = 500, 8, 20, 6
KINDS = ("normal", "binary", "mostly zero", "wider in males")
# It reads (samples, columns, markers) probabilities, and prints its seconds and each trait's peak.
# Its kinships are those of calc_kinship(probs, "loco"), which would take minutes.
SCAN1 = """
suppressMessages(library(qtl2)); given <- commandArgs(TRUE); sizes <- as.integer(given[-1]);
read <- function(name, count) readBin(file.path(given[1], name), "double", count, size = 4);
ids <- paste0("S", seq_len(sizes[1])); founders <- LETTERS[seq_len(sizes[2])];
all <- array(read("probs", prod(sizes[1:3])), sizes[1:3],
  list(ids, founders, paste0("m", seq_len(sizes[3]))));
probs <- lapply(split(seq_len(sizes[3]), read("chromosomes", sizes[3])), function(m) all[, , m]);
probs <- structure(probs, class = c("calc_genoprob", "list"), crosstype = "do", alleles = founders,
  alleleprobs = TRUE, is_x_chr = setNames(logical(length(probs)), names(probs)));
traits <- matrix(read("traits", sizes[1] * sizes[4]), sizes[1], dimnames = list(ids, NULL));
shared <- if (sizes[2] > 2) lapply(probs, function(own) tcrossprod(matrix(own, sizes[1])));
others <- function(own, markers) structure((Reduce("+", shared) - own) / (sizes[3] - markers),
  dimnames = list(ids, ids));
markers <- lapply(unclass(probs), function(own) dim(own)[3]);
kinship <- if (sizes[2] > 2) decomp_kinship(Map(others, shared, markers));
seconds <- system.time(lods <- scan1(probs, traits, kinship, cores = sizes[5]))[[3]];
cat("", seconds, head(apply(lods, 2, max), 6))
"""


def scan1(probabilities, chromosomes, traits, threads: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        files = {"probs": probabilities, "traits": traits}
        for name, values in (files | {"chromosomes": pd.factorize(chromosomes)[0]}).items():
            np.asarray(values, "f4").ravel("F").tofile(f"{folder}/{name}")
        sizes = *probabilities.shape, traits.shape[1], threads
        rscript = os.environ.get("RSCRIPT", "Rscript")
        return run_r(" ".join(SCAN1.split()), folder, *sizes, rscript=rscript)


def timed(work: Callable[[], object]) -> tuple[object, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def counts(results) -> dict[str, object]:
    return {
        "traits": len(results),
        "loci": len(results.loci),
        "judged": results.loci["p_none"].count(),
    }


def beside_scan1(study: cq.Study, every: str | None, threads: int) -> dict[str, object]:
    """Maps all phenotypes or a whole layer, and gives qtl2 the same markers and gaps."""
    results, ours = timed(lambda: cq.mediate(study, every=every, threads=threads))
    shares = study.genotypes.fillna(study.genotypes.mean()).to_numpy() / 2
    probabilities = np.stack([shares, 1 - shares], axis=1)
    traits = study.expression if every else study.phenotypes
    traits = traits.reindex(study.genotypes.index)
    theirs = scan1(probabilities, study.markers["chromosome"], traits, threads)[0]
    return counts(results) | {"seconds": ours, "scan1": theirs, "times scan1": ours / theirs}


def yeast_study(missing: float = 0) -> cq.Study:
    folder = data_folder() / "yeast_smith2008"
    expression = pd.read_csv(folder / "expression.csv.gz", index_col=0)
    is_missing = np.random.default_rng(0).random(expression.shape) < missing
    return cq.Study(
        folder / "genotypes.csv.gz",
        expression.mask(is_missing),
        markers=folder / "markers.csv.gz",
        genes=folder / "genes_all.csv.gz",
    )


def yeast(threads: int) -> dict[str, object]:
    return beside_scan1(yeast_study(), "expression", threads)


def bxh(threads: int) -> dict[str, object]:
    study = from_folder(data_folder() / "mouse_bxh_liver", "markers", "genes")
    return beside_scan1(study, "expression", threads)


def bloom(threads: int) -> dict[str, object]:
    folder = data_folder() / "yeast_bloom2013"
    files = {role: folder / f"{role}.csv.gz" for role in ("genotypes", "phenotypes", "markers")}
    return beside_scan1(cq.Study(**files, genes=folder / "genes_all.csv.gz"), None, threads)


def gaps(threads: int) -> dict[str, object]:
    """Blanks 17% of yeast's values, as real proteomics lacks."""
    options = {"every": "expression", "threads": threads}
    _, complete = timed(partial(cq.mediate, yeast_study(), **options))
    results, ours = timed(partial(cq.mediate, yeast_study(missing=0.17), **options))
    return counts(results) | {"seconds": ours, "times without gaps": ours / complete}


def outbred_mice(markers: int, transcripts: int) -> tuple[cq.Study, np.ndarray]:
    """Breeds sibships. Half the transcripts have a local eQTL, and a tenth follow one of those."""
    random = np.random.default_rng(0)
    names, family = tuple(map(str, range(1, CHROMOSOMES + 1))), np.arange(MICE) // 4
    genome = Map.drawn(random, names, 160 / (markers // CHROMOSOMES - 1), "bp")
    shares = np.zeros((MICE, FOUNDERS, len(genome.places)), "f4")
    for _parent in range(2):
        first, second = (genome.mosaics(random, family[-1] + 1, FOUNDERS, 10) for _ in range(2))
        passed = np.where(genome.gametes(random, MICE), first[family], second[family])
        for founder in range(FOUNDERS):
            shares[:, founder] += np.float32(0.5) * (passed == founder)
    at = random.integers(shares.shape[2], size=transcripts)
    local = standard(np.einsum("nfg,fg->ng", shares[..., at], random.normal(size=(8, transcripts))))
    genes = local * random.uniform(0.2, 1, transcripts) * (np.arange(transcripts) % 2 == 0)
    genes += random.normal(size=genes.shape) + 0.5 * random.normal(size=genes.shape)[family]
    genes[:, 1::10] += 0.6 * genes[:, ::10]
    ids = [f"S{number:03}" for number in range(MICE)]
    expression = pd.DataFrame(genes, ids).add_prefix("g")
    haplotypes = cq.Haplotypes(shares, ids, markers=list(genome.places.index))
    places = genome.places.iloc[at].set_axis(expression.columns)
    return cq.Study(haplotypes, expression, markers=genome.places, genes=places), shares


def mice(threads: int, markers: int, transcripts: int) -> dict[str, object]:
    study, shares = outbred_mice(markers, transcripts)
    options = {"every": "expression", "transform": "none", "kinship": True, "threads": threads}
    results, ours = timed(lambda: cq.mediate(study, **options))
    row = counts(results) | {"GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20}
    traits = study.expression.iloc[:, :COMPARED]
    theirs, *peaks = scan1(shares, study.markers["chromosome"], traits, threads)
    differences = results.loci.groupby("trait")["lod"].max().reindex(traits.columns) - peaks
    ratio = theirs / COMPARED / (ours / transcripts)
    return row | {
        "seconds": ours,
        "times faster than scan1": ratio,
        "LOD gap": differences.abs().max(),
    }


def bxd(threads: int) -> dict[str, object]:
    study = from_folder(data_folder() / "mouse_bxd_eye", "phenotypes", "markers", "genes")
    results, ours = timed(lambda: cq.mediate(study, threads=threads))
    some = list(results)[::100]
    _, alone = timed(lambda: [cq.mediate(study, name, threads=threads) for name in some])
    return counts(results) | {"seconds a trait": ours / len(results), "alone": alone / len(some)}


def fdr(threads: int) -> dict[str, object]:
    """Plants a locus in a fifth of 1,000 BXD traits, which have ten real patterns of gaps."""
    given = from_folder(data_folder() / "mouse_bxd_eye", "phenotypes", "markers", "genes")
    calls, chromosomes = given.genotypes.fillna(1), given.markers["chromosome"].to_numpy()
    patterns = given.phenotypes.isna().T.drop_duplicates()
    patterns = patterns[patterns.sum(axis=1) < 30].to_numpy()
    false = passing = 0
    for seed in range(4):
        random = np.random.default_rng(seed)
        traits = random.standard_t(4, (len(calls), 1000))
        at = random.integers(calls.shape[1], size=200)
        traits[:, :200] += standard(calls.to_numpy()[:, at]) * random.uniform(0.4, 1.4, 200)
        traits[random.permutation(patterns)[np.arange(1000) % 10].T] = np.nan
        traits = pd.DataFrame(traits, calls.index).add_prefix("y")
        study = cq.Study(
            calls,
            given.expression.iloc[:, :2],
            traits,
            markers=data_folder() / "mouse_bxd_eye" / "markers.csv.gz",
        )
        loci = cq.mediate(study, threads=threads, seed=seed).loci.query("q_value <= 0.1")
        planted = loci["trait"].map(dict(zip(traits.columns, chromosomes[at], strict=False)))
        false, passing = false + (planted != loci["chromosome"]).sum(), passing + len(loci)
    return {"loci at q ≤ 0.1": passing, "false": false, "FDR": false / passing}


def of_kind(kind: str, values: np.ndarray, is_male: np.ndarray) -> np.ndarray:
    """Turns normal (samples, traits) into one of the KINDS."""
    if kind == "binary":
        return 1.0 * (values > np.quantile(values, 0.85, axis=0))
    if kind == "mostly zero":
        return np.maximum(values - np.quantile(values, 0.9, axis=0), 0)
    if kind == "wider in males":
        return values * (1 + 0.5 * is_male[:, np.newaxis])
    return values


def distant_loci(population: str, kind: str, seed: int, threads: int) -> pd.DataFrame:
    """Maps 300 transcripts, of which 180 have a local eQTL and 40 one on another chromosome.

    It gives the distant loci at q ≤ 0.1. One is `true` if it is on the planted chromosome.
    """
    random = np.random.default_rng(seed)
    genes = random.normal(size=(300, 300))
    if population == "F2":
        calls = f2(random, 300, 10, 100, 1)
    else:
        calls, family = sibships(random, 60, 5, 10, 100)
        genes += 0.6 * random.normal(size=genes.shape)[family]
    common = np.flatnonzero(calls.std(axis=0) > 0.5)
    at = random.choice(common, 300)
    genes[:, :180] += 0.6 * standard(calls[:, at[:180]])
    targets = random.choice(300, 40, replace=False)
    sources = np.array(
        [random.choice(common[common // 100 != at[gene] // 100]) for gene in targets]
    )
    genes[:, targets] += random.uniform(0.4, 0.9, 40) * standard(calls[:, sources])

    is_male = np.arange(300) % 2 == 0
    sex = {"sex": np.where(is_male, "male", "female")}
    study = on_a_map(calls, range(1, 11), of_kind(kind, genes, is_male), at, covariates=sex)
    results = cq.mediate(study, every="expression", threads=threads, seed=seed)
    loci = results.loci.query("q_value <= 0.1 and not local")
    planted = pd.Series(sources // 100 + 1, study.gene_ids[targets])
    return loci.assign(true=loci["trait"].map(planted) == loci["chromosome"].astype(int))


def distant(threads: int, studies: int) -> Iterator[dict[str, object]]:
    """Gives the false discovery rate of distant loci, beside many local eQTLs."""
    for population, kind in product(("F2", "sibships"), KINDS):
        by_study = [distant_loci(population, kind, seed, threads) for seed in range(studies)]
        loci = pd.concat(by_study)
        # The FDR is the mean of the studies' shares. Pooling them would favour the longer lists.
        shares = pd.Series([(~listed["true"]).sum() / max(len(listed), 1) for listed in by_study])
        row = {"population": population, "traits": kind, "distant at q ≤ 0.1": len(loci)}
        yield row | {"false": (~loci["true"]).sum(), "FDR": shares.mean(), "error": shares.sem()}


def null_share(kind: str, family_sd: float, kinship: bool | None, seed: int, threads: int) -> float:
    """Gives the share of 250 null traits of 60 sibships that have a locus."""
    random = np.random.default_rng(seed)
    calls, family = sibships(random, 60, 5, 10, 100)
    values = random.normal(size=(300, 250)) + family_sd * random.normal(size=(60, 250))[family]
    values = of_kind(kind, values, is_male=np.arange(300) % 2 == 0)
    traits = {f"y{number}": trait for number, trait in enumerate(values.T)}
    study = on_a_map(calls, range(1, 11), traits=traits)
    results = cq.mediate(study, kinship=kinship, threads=threads, seed=seed)
    return results.loci["trait"].nunique() / len(traits)


def nulls(threads: int, studies: int) -> Iterator[dict[str, object]]:
    """Gives the share of null traits with a locus, among sibships that resemble each other."""
    for kind, family_sd, kinship in product(("normal", "mostly zero"), (0.8, 1.5), (None, True)):
        shares = [null_share(kind, family_sd, kinship, seed, threads) for seed in range(studies)]
        row = {"traits": kind, "SD of families": family_sd, "kinship": str(kinship)}
        yield row | {"with a locus": np.mean(shares)}


def relatives(threads: int, samples: int = 5000) -> dict[str, object]:
    random, shape = np.random.default_rng(0), (CHROMOSOMES, 300, 1)
    parents = ([gametes(random, samples // 5, *shape).repeat(5, 0) for _ in "ab"] for _ in "ab")
    calls = sum(np.where(gametes(random, samples, *shape), *own) for own in parents)
    calls = pd.DataFrame(calls, [f"S{number}" for number in range(samples)]).add_prefix("m")
    chromosomes, steps = np.divmod(np.arange(calls.shape[1]), shape[1])
    markers = pd.DataFrame({"chromosome": chromosomes + 1, "cM": steps + 1.0}, calls.columns)
    genes = pd.DataFrame(random.normal(size=(samples, 30)), calls.index).add_prefix("g")
    trait = (0.3 * calls["m150"] + random.normal(size=samples)).rename("y")
    places = markers.iloc[::200].set_axis(genes.columns)
    study = cq.Study(calls, genes, trait, None, markers, places)
    _, ours = timed(lambda: cq.mediate(study, threads=threads))
    kinship = np.cov(calls)
    with threadpool_limits(threads):
        _, one = timed(lambda: np.linalg.eigh(kinship))
    return {"seconds": ours, "eigendecompositions": ours / one}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    all_parts = [
        "yeast",
        "bxh",
        "bloom",
        "gaps",
        "mice",
        "bxd",
        "fdr",
        "relatives",
        "distant",
        "nulls",
    ]
    parser.add_argument("parts", nargs="*", default=all_parts)
    parser.add_argument("--studies", type=int, default=4)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--markers", type=int, default=5000)
    parser.add_argument("--transcripts", type=int, default=2000)
    given = parser.parse_args()
    show_machine()
    for work in (yeast, bxh, bloom, gaps, mice, bxd, fdr, relatives):
        if work.__name__ in given.parts:
            sizes = (given.markers, given.transcripts) * (work is mice)
            show(f"{work.__name__}, {given.threads} threads", [work(given.threads, *sizes)])
    for rates in (distant, nulls):
        if rates.__name__ in given.parts:
            rows = list(rates(given.threads, given.studies))
            show(f"{rates.__name__}, {given.studies} studies a row", rows)
