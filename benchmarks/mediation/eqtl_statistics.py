"""Planted and real loci, judged by eQTL statistics; beside coloc; and a very large file of those.

python eqtl_statistics.py [--seed S] [--replicates R] [--rows N] [planted] [tissues] [measured]
[coloc] [speed] [qtltools] [large]. The R packages coloc and susieR run in the Rscript that RSCRIPT
names. `qtltools` needs QTLtools, and it and `speed` the real data in CAUSEQTL_DATA.
"""

import argparse
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import causeqtl as cq
from causeqtl.analyses.mediation import from_gwas
from causeqtl.mapping.gwas import eqtls as comparing
from support.planted.gwas import (
    EXAMPLES,
    MEDIATED,
    PlantedLocus,
    as_statistics,
    as_study,
    outcomes,
    plant_loci,
    scores,
)
from support.timing import peak_megabytes, run_r, show, show_machine

Row = dict[str, object]
# The slower parts plant fewer loci of each kind, unless --replicates is given.
REPLICATES = {"planted": 100, "tissues": 40, "measured": 10, "coloc": 4}
PARTS = [*REPLICATES, "speed", "qtltools", "large"]
DATA = Path(os.environ.get("CAUSEQTL_DATA", ""))
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
PEOPLE_MEASURED = 3000

# It reads each locus's pairs of GWAS and eQTLs, and prints the seconds that coloc.abf and
# coloc.susie took. Then come each feature's probabilities of a shared variant by both; the second
# needs LD. As is usual, SuSiE is spared the features whose best eQTL has p above 1e-4.
COLOC = """
suppressMessages(library(coloc));
quietly <- function(work) suppressWarnings(suppressMessages({
  capture.output(value <- work); value }));
seconds_of <- function(work) sum(system.time(quietly(work), gcFirst = FALSE)[1:2]);
of_trait <- function(rows) list(beta = rows$trait_beta, varbeta = rows$trait_se^2, snp = rows$snp,
  N = rows$trait_n[1], sdY = 1, type = "quant");
of_gene <- function(rows) list(beta = rows$beta, varbeta = rows$se^2, snp = rows$snp,
  N = rows$an[1] / 2, sdY = 1, type = "quant");
abf <- function(both) coloc.abf(both[[1]], both[[2]])$summary[["PP.H4.abf"]];
susie <- function(pairs, features, panel) {
  ld <- cor(panel);
  fit <- function(data) tryCatch(runsusie(c(data, list(LD = ld[data$snp, data$snp])),
    maxit = 100, repeat_until_convergence = FALSE), error = function(e) NULL);
  trait <- fit(of_trait(pairs[!duplicated(pairs$snp), ]));
  sapply(features, function(rows) {
    if (is.null(trait$sets$cs) || min(rows$pvalue) > 1e-4) return(0);
    gene <- fit(of_gene(rows));
    if (is.null(gene$sets$cs)) return(0);
    max(0, coloc.susie(trait, gene)$summary$PP.H4.abf, na.rm = TRUE) }) };
seconds <- c(0, 0); shared <- NULL;
for (folder in list.files(commandArgs(TRUE)[1], full.names = TRUE)) {
  pairs <- read.csv(file.path(folder, "pairs"));
  features <- split(pairs, pairs$feature);
  inputs <- lapply(features, function(rows) list(of_trait(rows), of_gene(rows)));
  quietly(abf(inputs[[1]]));
  seconds[1] <- seconds[1] + seconds_of(by_abf <- sapply(inputs, abf));
  by_susie <- 0 * by_abf;
  if (file.exists(file.path(folder, "panel"))) {
    panel <- as.matrix(read.csv(file.path(folder, "panel")));
    seconds[2] <- seconds[2] + seconds_of(by_susie <- susie(pairs, features, panel)) };
  shared <- c(shared, rbind(by_abf, by_susie)) };
cat("\\n", seconds, shared)
"""
PROGRAMS = ["coloc.abf", "coloc.susie"]


def scored(name: str, loci: list[PlantedLocus], genes: pd.DataFrame, tissue: str = "") -> Row:
    """Scores the column `p_expression` of some genes, and their `layer` against the true tissue."""
    found = outcomes(loci, genes, "p_expression")
    row = {"eQTLs": name, **scores(found)}
    row["false calls"] = int(((found["p"] > 0.8) & ~found["right"]).sum())
    if "layer" in genes:
        mediators = [f"{101 + n}_0" for n, locus in enumerate(loci) if locus.kind in MEDIATED]
        calls = genes[genes["p_expression"] > 0.8]
        row["tissue, of calls"] = (calls["layer"] == tissue).mean()
        row["of right calls"] = (calls["layer"] == tissue)[calls["gene"].isin(mediators)].mean()
    return row


def mediated(name: str, loci: list[PlantedLocus], study: cq.Study, gwas: pd.DataFrame) -> Row:
    tissue = study.eqtl_sources[-1].title if study.eqtl_sources else ""
    started = time.process_time()
    genes = cq.mediate(study, gwas=gwas, threads=1).genes
    seconds = time.process_time() - started
    return scored(name, loci, genes, tissue) | {"seconds a locus": seconds / len(loci)}


def with_and_without_ld(
    loci: list[PlantedLocus], gwas: pd.DataFrame, statistics: dict, panel: dict
) -> list[Row]:
    return [
        mediated("statistics, with LD", loci, cq.Study(**statistics, **panel), gwas),
        mediated("statistics, without LD", loci, cq.Study(**statistics), gwas),
    ]


def planted(seed: int, replicates: int, tissues: int) -> list[Row]:
    """Judges the loci by the cohort of the tissue that matters, and by all tissues' statistics."""
    loci = plant_loci(seed, replicates)
    cohort, gwas = as_study(loci)
    statistics, panel = as_statistics(loci, cohort, tissues - 1, seed)
    by_cohort = mediated("the cohort", loci, cohort, gwas)
    return [by_cohort, *with_and_without_ld(loci, gwas, statistics, panel)]


def measured(seed: int, replicates: int) -> list[Row]:
    """Gives each locus a trait of which it explains 3%, in people without expression."""
    loci = plant_loci(seed, replicates)
    random = np.random.default_rng(seed)
    found: dict[str, list[pd.DataFrame]] = {"position alone": [], "one tissue": []}
    for number, locus in enumerate(loci):
        statistics, panel = as_statistics([locus], as_study([locus])[0])
        dosages, trait = locus.measured(random, PEOPLE_MEASURED, share=0.03)
        genotypes = pd.DataFrame(dosages, columns=panel["markers"].index).rename("P{}".format)
        inputs = {"genotypes": genotypes, "markers": panel["markers"], "genes": statistics["genes"]}
        inputs["phenotypes"] = pd.DataFrame({"trait": trait}, genotypes.index)
        for name, more in (("position alone", {}), ("one tissue", statistics)):
            study = cq.Study(**(inputs | more))
            genes = cq.mediate(study, permutations=100, kinship=False, threads=1).genes
            genes["gene"] = genes["gene"].str.replace("101_", f"{101 + number}_")
            found[name].append(genes)
    by_position = pd.concat(found["position alone"]).eval("p_expression = p_causal")
    return [
        scored("position alone, by p_causal", loci, by_position),
        scored("one tissue", loci, pd.concat(found["one tissue"])),
    ]


def run_coloc(
    pairs: pd.DataFrame, genotypes: pd.DataFrame | None
) -> tuple[list[float], pd.DataFrame]:
    """Gives both programs' seconds, and each feature's gene and tissue with their probabilities."""
    features = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, (_, locus) in enumerate(pairs.groupby("chromosome")):
            folder = Path(scratch, f"{number:06}")
            folder.mkdir()
            numbers = locus.groupby(["gene", "layer"], sort=False).ngroup()
            locus.assign(feature=numbers).to_csv(folder / "pairs", index=False)
            features.append(locus[["gene", "layer"]].drop_duplicates())
            if genotypes is not None:
                genotypes[locus["snp"].unique()].to_csv(folder / "panel", index=False)
        printed = run_r(" ".join(COLOC.split()), scratch, rscript=RSCRIPT)
    seconds, *shared = np.reshape(printed, (-1, len(PROGRAMS))).tolist()
    named = pd.concat(features, ignore_index=True)
    return seconds, named.join(pd.DataFrame(shared, columns=PROGRAMS))


def planted_pairs(tissues: dict[str, pd.DataFrame], gwas: pd.DataFrame) -> pd.DataFrame:
    eqtls = pd.concat(table.assign(layer=name) for name, table in tissues.items())
    eqtls = eqtls.rename(columns={"gene_id": "gene", "rsid": "snp"})
    return eqtls.merge(gwas.set_index("snp")[["beta", "se", "n"]].add_prefix("trait_"), on="snp")


def beside_coloc(seed: int, replicates: int, tissues: int) -> list[Row]:
    """Gives coloc each gene's best tissue, and takes a shared variant for a call."""
    loci = plant_loci(seed, replicates)
    cohort, gwas = as_study(loci)
    statistics, panel = as_statistics(loci, cohort, tissues - 1, seed)
    rows = with_and_without_ld(loci, gwas, statistics, panel)

    genotypes = panel["genotypes"]
    pairs = planted_pairs(statistics["eqtl_statistics"], gwas)
    varying = genotypes.columns[genotypes.std() > 0]
    seconds, features = run_coloc(pairs[pairs["snp"].isin(varying)], genotypes)
    features = features.sample(frac=1, random_state=0)  # so that no tie favours the mediator
    for program, its_seconds in zip(PROGRAMS, seconds, strict=True):
        best = features.sort_values(program, ascending=False).drop_duplicates("gene")
        genes = best.assign(p_expression=best[program])
        row = scored(program, loci, genes, tissue=f"tissue{tissues - 1}")
        rows.append(row | {"seconds a locus": its_seconds / len(loci)})
    return rows


@contextmanager
def timing(module: ModuleType, *names: str) -> Iterator[list[float]]:
    """Collects the processor's seconds for each call of some of a module's functions."""
    seconds = []

    def timed(function: Callable[..., object], *arguments: object) -> object:
        started = time.process_time()
        value = function(*arguments)
        seconds.append(time.process_time() - started)
        return value

    replacements = {name: partial(timed, getattr(module, name)) for name in names}
    with mock.patch.multiple(module, **replacements):
        yield seconds


def timed_beside_abf(name: str, study: cq.Study, gwas: object, pairs: pd.DataFrame) -> Row:
    """Times all from the loci to their tables. Reading and matching are timed apart."""
    judging = []
    reading = []
    for _ in range(3):
        with (
            timing(from_gwas, "examine_all") as in_all,
            timing(comparing, "GeneIndex", "read_tissue", "require_one_build") as of_files,
        ):
            features = cq.mediate(study, gwas=gwas, threads=1).mediators
        judging.append((sum(in_all) - sum(of_files)) / len(features))
        reading.append(sum(of_files) / len(features))
    pairs = pairs[pairs["gene"].isin(features["gene"])]
    seconds = min(run_coloc(pairs, None)[0][0] for _ in range(3))
    theirs = seconds / len(pairs[["gene", "layer"]].drop_duplicates())
    row = {"loci, tissues": name, "features": len(features), "reading": 1000 * min(reading)}
    row |= {"mediate": 1000 * min(judging), "coloc.abf": 1000 * theirs}
    return row | {"ratio": min(judging) / theirs}


def speed(seed: int) -> list[Row]:
    """Gives the milliseconds for each gene and tissue, without LD."""
    loci = plant_loci(seed, 3)
    cohort, gwas = as_study(loci)
    rows = []
    for tissues in (1, 10):
        statistics, _ = as_statistics(loci, cohort, tissues - 1, seed)
        pairs = planted_pairs(statistics["eqtl_statistics"], gwas)
        rows.append(timed_beside_abf(f"planted, {tissues}", cq.Study(**statistics), gwas, pairs))

    muscle = DATA / "eqtl" / "FUSION_muscle_HMGCR_gene.tsv.gz"
    ldl = DATA / "eqtl" / "LDLC_HMGCR.vcf.gz"
    variants = pd.read_csv(ldl, sep="\t", comment="#", header=None, usecols=[1, 3, 4, 9])
    variants.columns = ["position", "ref", "alt", "values"]
    effects = variants.pop("values").str.split(":", expand=True)[[0, 1]].astype(float)
    variants = variants.assign(trait_beta=effects[0], trait_se=effects[1], trait_n=400_000)
    eqtls = pd.read_csv(muscle, sep="\t").rename(columns={"gene_id": "gene", "variant": "snp"})
    eqtls = eqtls.merge(variants).drop_duplicates(["gene", "snp"])
    for tissues in (1, 10):
        names = [f"copy{number}" for number in range(tissues)]
        genes = DATA / "eqtl" / "genes_grch38.csv.gz"
        study = cq.Study(eqtl_statistics=dict.fromkeys(names, muscle), genes=genes)
        pairs = pd.concat(eqtls.assign(layer=name) for name in names)
        rows.append(timed_beside_abf(f"HMGCR, {tissues}", study, ldl, pairs))
    return rows


def by_qtltools(folder: Path) -> pd.DataFrame:
    """Gives height's best genes on chromosome 22, by a cohort's rows and by its nominal pass."""
    with tarfile.open(EXAMPLES) as archive:
        names = [name for name in archive.getnames() if name.startswith(("./geno", "./genes."))]
        for name in names:
            (folder / name).write_bytes(archive.extractfile(name).read())
    genotypes = folder / "genotypes.chr22.vcf.gz"
    expression = folder / "genes.50percent.chr22.bed.gz"
    covariates = folder / "genes.covariates.pc50.txt.gz"
    nominal = folder / "nominal.txt"
    inputs = ["--vcf", genotypes, "--bed", expression, "--cov", covariates]
    options = ["--nominal", "1", "--normal", "--std-err", "--out", nominal]
    subprocess.run(["QTLtools", "cis", *inputs, *options], check=True, capture_output=True)

    genes = DATA / "eqtl" / "chr22_genes_grch37.csv.gz"
    studies = {
        "cohort": cq.Study(genotypes, expression, covariates=covariates, genes=genes),
        "statistics": cq.Study(genotypes, eqtl_statistics=nominal, genes=genes),
    }
    height = DATA / "gwas" / "ukb_height_chr22.fastGWA.gz"
    best = {}
    for name, study in studies.items():
        result = cq.mediate(study, gwas=height, threads=1)
        leading = result.genes.drop_duplicates("locus").merge(result.loci[["locus", "gwas_id"]])
        best[name] = leading.set_index("gwas_id")[["symbol", "p_causal"]].add_prefix(f"{name}: ")
    return pd.concat(best.values(), axis=1).reset_index()


def large(rows: int, share_at_loci: float) -> Row:
    """Adds to some planted loci rows that lie elsewhere, and rows of further features there."""
    loci = plant_loci(0, 3)
    cohort, gwas = as_study(loci)
    statistics, _ = as_statistics(loci, cohort)
    eqtls = statistics["eqtl_statistics"]["tissue0"].round(4).drop(columns="pvalue")
    others = eqtls.sample(10**6, replace=True, random_state=0).assign(rsid="elsewhere")
    others["position"] = np.random.default_rng(0).integers(1e8, 2e8, len(others))

    def compressed(table: pd.DataFrame) -> bytes:
        block = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), block, options)
        return pa.compress(block.getvalue(), "gzip", asbytes=True)

    copies = round(rows * share_at_loci / len(eqtls))
    with tempfile.TemporaryDirectory() as folder:
        pd.to_pickle((statistics["genes"], gwas), f"{folder}/inputs")
        eqtls.to_csv(f"{folder}/eqtls.csv.gz", index=False)
        with Path(folder, "eqtls.csv.gz").open("ab") as file:
            for copy in range(copies):
                features = eqtls["molecular_trait_id"] + f"_{copy}"
                file.write(compressed(eqtls.assign(molecular_trait_id=features)))
            file.writelines([compressed(others)] * round(rows * (1 - share_at_loci) / len(others)))
        started = sum(os.times()[2:4])
        megabytes = peak_megabytes(__file__, "once", folder)
    seconds = sum(os.times()[2:4]) - started
    return {"rows": rows, "at loci": share_at_loci, "seconds": seconds, "MB": megabytes}


if __name__ == "__main__" and sys.argv[1:2] == ["once"]:
    saved_genes, saved_gwas = pd.read_pickle(f"{sys.argv[2]}/inputs")
    alone = cq.Study(eqtl_statistics=f"{sys.argv[2]}/eqtls.csv.gz", genes=saved_genes)
    cq.mediate(alone, gwas=saved_gwas, threads=1)
elif __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--seed", type=int, default=2031)
    parser.add_argument("--replicates", type=int)
    parser.add_argument("--rows", type=int, default=10**8)
    given = parser.parse_args()
    counts = {part: given.replicates or count for part, count in REPLICATES.items()}
    show_machine()
    if "planted" in given.parts:
        show("One tissue", planted(given.seed, counts["planted"], tissues=1))
    if "tissues" in given.parts:
        show("Ten tissues", planted(given.seed, counts["tissues"], tissues=10))
    if "measured" in given.parts:
        show("A measured trait", measured(given.seed, counts["measured"]))
    if "coloc" in given.parts:
        show("One tissue, beside coloc", beside_coloc(given.seed, 3 * counts["coloc"], tissues=1))
        show("Ten tissues, beside coloc", beside_coloc(given.seed, counts["coloc"], tissues=10))
    if "speed" in given.parts:
        show("Milliseconds for each gene and tissue", speed(given.seed))
    if "qtltools" in given.parts:
        with tempfile.TemporaryDirectory() as scratch:
            show("The best genes for height", by_qtltools(Path(scratch)))
    if "large" in given.parts:
        show("A large file", [large(given.rows, share_at_loci=0.1)])
