genes_of <- function(ids) {
  set.seed(1)
  matrix(stats::rnorm(3 * length(ids)), ncol = 3, dimnames = list(ids, c("G1", "G2", "G3")))
}

iron <- function() {
  needs("python", cq_available())
  needs("qtl2", requireNamespace("qtl2", quietly = TRUE))
  system.file("extdata", "iron.zip", package = "qtl2")
}

lods <- function(result, markers) result$profile$lod[match(markers, result$profile$snp)]

test_that("a cross2 object equals its file", {
  file <- iron()
  cross <- qtl2::read_cross2(file)
  genes <- genes_of(rownames(cross$pheno))
  found <- lapply(list(cross, file), function(given) cq_mediate(cq_study(given, genes), "liver"))
  expect_equal(found[[1]]$profile, found[[2]]$profile)
  expect_equal(found[[1]]$loci, found[[2]]$loci)
})

test_that("qtl2's probabilities give the LOD of scan1, with kinship and for a binary trait", {
  file <- iron()
  cross <- qtl2::read_cross2(file)[, 1:19]
  genotypes <- qtl2::calc_genoprob(cross, error_prob = 0.002)
  alleles <- qtl2::genoprob_to_alleleprob(genotypes)
  trait <- cbind(y = log(cross$pheno[, "liver"]))
  sex <- cbind(sex = cross$is_female + 0)
  mediate <- function(probabilities, trait, ...) {
    study <- cq_study(probabilities, genes_of(rownames(trait)), trait, sex, markers = cross$gmap)
    cq_mediate(study, transform = "none", drop_duplicates = FALSE, ...)
  }
  expected <- qtl2::scan1(alleles, trait, addcovar = sex)
  for (given in list(genotypes, alleles)) {
    found <- mediate(given, trait, kinship = FALSE)
    expect_equal(lods(found, rownames(expected)), c(expected), tolerance = 1e-5)
  }
  kinship <- qtl2::calc_kinship(alleles)
  expected <- qtl2::scan1(alleles, trait, kinship, addcovar = sex)
  found <- mediate(alleles, trait, kinship = kinship)
  expect_equal(lods(found, rownames(expected)), c(expected), tolerance = 2e-3)

  sick <- (trait > stats::median(trait)) + 0
  expected <- qtl2::scan1(alleles, sick, addcovar = sex, model = "binary")
  found <- mediate(alleles, sick, kinship = FALSE)$loci
  expect_equal(found$lod, unname(expected[found$snp, 1]), tolerance = 1e-4)
  expect_gt(nrow(found), 0)
})

test_that("a cross of R/qtl keeps its genotypes, X included", {
  needs("python", cq_available())
  needs("qtl", requireNamespace("qtl", quietly = TRUE))
  utils::data("fake.f2", package = "qtl", envir = environment())
  study <- cq_study(fake.f2, genes_of(seq_len(200)))
  found <- as.matrix(cq_call("genotypes", study))[as.character(1:200), ]
  expected <- qtl::pull.geno(fake.f2) - 1
  on_x <- qtl::markernames(fake.f2, "X")
  expected[, on_x] <- qtl::reviseXdata(
    "f2", "simple", qtl::getsex(fake.f2), geno = qtl::pull.geno(fake.f2, "X"),
    cross.attr = attributes(fake.f2)
  ) - 1
  expect_equal(unname(found), unname(expected))
  expect_match(summary(cq_mediate(study, "phenotype")), "sex, taken from the files")

  as_factors <- fake.f2
  as_factors$pheno$sex <- factor(c("females", "males")[fake.f2$pheno$sex + 1], c("males", "females"))
  as_factors$pheno$pgm <- factor(c("forward", "back")[fake.f2$pheno$pgm + 1], c("forward", "back"))
  expect_equal(qtl::getsex(as_factors), qtl::getsex(fake.f2))
  again <- cq_study(as_factors, genes_of(seq_len(200)))
  expect_identical(cq_call("genotypes", again), cq_call("genotypes", study))
})

test_that("variants come as a list of data frames, with the parents named", {
  needs("python", cq_available())
  tables <- cq_simulate("two_path", samples = 50)
  markers <- data.frame(id = names(tables$genotypes), chr = 1, bp = seq_along(tables$genotypes))
  genes <- data.frame(id = names(tables$expression), chr = 1, start = 1, end = 2e5)
  sites <- data.frame(chr = 1, pos = c(1e5, 100010), ref = "A", alt = "G")
  effects <- cbind(sites, gene = genes$id[1], consequence = c("missense_variant", "intron_variant"))
  strains <- cbind(sites, B6 = 0, CAST = 1, PWK = c(1, NA))
  study_of <- function(variants) {
    cq_study(tables$genotypes, tables$expression, markers = markers, genes = genes, variants = variants)
  }
  expect_error(study_of(list(effects, strains)), "Name the two parents", class = "causeqtl_error")
  study <- study_of(list(effects, cq_table(strains, columns = c("B6", "CAST"))))
  account <- causeqtl:::cq_call("account", study)
  expect_match(account, "2 alleles, 1 of which change a protein")
  expect_match(account, "differ between B6 and CAST")
})
