iron_autosomes <- function() {
  needs("python", cq_available())
  needs("qtl2", requireNamespace("qtl2", quietly = TRUE))
  cross <- qtl2::read_cross2(system.file("extdata", "iron.zip", package = "qtl2"))[, 1:19]
  cross$pmap <- NULL
  cross
}

noise_for <- function(ids) {
  matrix(sin(seq_len(2 * length(ids))), ncol = 2, dimnames = list(ids, c("G1", "G2")))
}

expect_lods <- function(study, expected, ...) {
  profile <- cq_mediate(study, "liver",
    transform = "none", kinship = FALSE, drop_duplicates = FALSE, ...
  )$profile
  expect_equal(profile$lod[match(rownames(expected), profile$snp)], c(expected), tolerance = 1e-5)
}

test_that("interactions and dominance give the LODs of qtl2", {
  cross <- iron_autosomes()
  genotypes <- qtl2::calc_genoprob(cross)
  alleles <- qtl2::genoprob_to_alleleprob(genotypes)
  sex <- cbind(sex = cross$is_female + 0)
  study <- cq_study(cross, noise_for(rownames(sex)))
  scan <- function(probs, ...) qtl2::scan1(probs, cross$pheno[, "liver"], addcovar = sex, ...)
  expect_lods(study, scan(alleles, intcovar = sex), interactions = "sex")
  expect_lods(study, scan(genotypes), dominance = TRUE)
  expect_lods(study, scan(genotypes, intcovar = sex), interactions = "sex", dominance = TRUE)
})

test_that("replicates give the LODs of qtl2 on their means, with weights", {
  cross <- iron_autosomes()
  ids <- rownames(cross$pheno)
  set.seed(1)
  counts <- stats::setNames(sample(4, length(ids), replace = TRUE), ids)
  mice <- data.frame(genotypes = rep(ids, counts), mouse = paste0("m", seq_len(sum(counts))))
  liver <- cross$pheno[mice$genotypes, "liver"] + stats::rnorm(nrow(mice), sd = 100)
  study <- cq_study(cross, noise_for(mice$mouse),
    phenotypes = data.frame(mouse = mice$mouse, liver = unname(liver)), sample_map = mice
  )
  means <- c(tapply(liver, mice$genotypes, mean))[ids]
  alleles <- qtl2::genoprob_to_alleleprob(qtl2::calc_genoprob(cross))
  expect_lods(study, qtl2::scan1(alleles, means, weights = counts), adjust_for_sex = FALSE)
})

test_that("a named list is a study's layers", {
  needs("python", cq_available())
  made <- cq_simulate("two_loci", samples = 500, seed = 1)
  rna <- as.matrix(made$expression)
  layers <- list(liver = rna, spleen = `rownames<-`(rna, rev(rownames(rna)))[1:300, ])
  study <- cq_study(made$genotypes, layers, made$phenotypes, markers = made$markers, genes = made$genes)
  genes <- cq_mediate(study, check_mix_ups = FALSE)$genes
  expect_equal(genes$layer[which.max(genes$p_expression)], "liver")
  expect_null(cq_mediate(study, layer = "liver")$genes$layer)
})

test_that("all traits give one result, which has each one's own", {
  cross <- iron_autosomes()
  study <- cq_study(cross, noise_for(rownames(cross$pheno)))
  results <- cq_mediate(study)
  expect_setequal(results$loci$trait, c("liver", "spleen"))
  expect_equal(results[["liver"]]$loci, cq_mediate(study, "liver")$loci)
  expect_s3_class(results$spleen, "causeqtl_mediation")
})

test_that("founders' variants get the LODs of scan1snps, without expression", {
  needs("python", cq_available())
  needs("qtl2", requireNamespace("qtl2", quietly = TRUE) && nzchar(Sys.getenv("CAUSEQTL_DATA")))
  folder <- file.path(Sys.getenv("CAUSEQTL_DATA"), "formats", "qtl2")
  cross <- qtl2::read_cross2(file.path(folder, "DOex.zip"), quiet = TRUE)
  founders <- readRDS(file.path(folder, "DOex_alleleprobs.rds"))
  database <- system.file("extdata", "cc_variants_small.sqlite", package = "qtl2")
  male <- cbind(male = 1 - cross$is_female)
  scanned <- qtl2::scan1snps(founders, cross$pmap, cross$pheno,
    addcovar = male, query_func = qtl2::create_variant_query_func(database),
    chr = "2", start = 96, end = 99, keep_all_snps = TRUE
  )
  # Variants with one split between the same markers have the LOD of the first.
  snps <- scanned$snpinfo
  expected <- stats::setNames(scanned$lod[snps$snp[snps$index], 1], snps$snp)

  genes <- file.path(Sys.getenv("CAUSEQTL_DATA"), "mouse_bxd", "genes_all.csv.gz")
  study <- cq_study(founders,
    phenotypes = cross, covariates = male, markers = cross, genes = genes, variants = database
  )
  found <- cq_mediate(study,
    at = "2:96800000", permutations = 0, transform = "none", kinship = FALSE
  )$variants
  expect_gte(nrow(found), 100)
  expect_lt(max(abs(found$lod - expected[found$variant])), 0.01)
  expect_equal(max(found$lod), max(expected), tolerance = 0.001)
})

test_that("eQTL statistics of two tissues judge a GWAS, without genotypes", {
  variants <- data.frame(
    chromosome = "1", position = 1e6 + 1000 * (1:50), effect_allele = "A", other_allele = "G", se = 1
  )
  peak_at <- function(variant) cbind(variants, beta = 0.1 + 9 * exp(-abs(1:50 - variant) / 3))
  tissues <- list(skin = cbind(peak_at(45), gene = "G1"), liver = cbind(peak_at(10), gene = "G1"))
  genes <- data.frame(gene = "G1", chromosome = "1", position = 1.02e6)
  found <- cq_mediate(cq_study(eqtl_statistics = tissues, genes = genes), gwas = peak_at(10))$genes
  expect_equal(found$layer, "liver")
  expect_gt(found$p_shared, 0.8)

  set.seed(1)
  calls <- matrix(rbinom(300 * 50, 2, 0.4), 300, dimnames = list(paste0("S", 1:300), paste0("rs", 1:50)))
  markers <- data.frame(snp = colnames(calls), chromosome = "1", position = variants$position,
                        counted_allele = variants$effect_allele, other_allele = variants$other_allele)
  trait <- data.frame(weight = calls[, 10] + rnorm(300), row.names = rownames(calls))
  liver <- cbind(variants, beta = ifelse(1:50 == 10, 9, 0.1), gene = "G1")
  measured <- cq_study(as.data.frame(calls), phenotypes = trait, markers = markers, genes = genes,
                       eqtl_statistics = liver)
  expect_gt(cq_mediate(measured, permutations = 100)$genes$p_shared, 0.8)
})
