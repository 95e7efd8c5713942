# Scans a cross of qtl2 at the places of a profile, and returns the LODs in the profile's order.
haley_knott <- function(cross, profile) {
  between <- profile$snp == ""
  profile$snp[between] <- paste0("point", which(between))
  map <- cross$gmap
  for (name in names(map)) {
    own <- profile[between & profile$chromosome == name, ]
    map[[name]] <- sort(c(map[[name]], stats::setNames(own$position, own$snp)))
  }
  alleles <- qtl2::genoprob_to_alleleprob(qtl2::calc_genoprob(cross, map))
  unname(qtl2::scan1(alleles, cross$pheno[, 1])[profile$snp, 1])
}

test_that("LODs at and between markers are those of qtl2's Haley-Knott scan", {
  needs("python", cq_available())
  needs("qtl", requireNamespace("qtl", quietly = TRUE))
  needs("qtl2", requireNamespace("qtl2", quietly = TRUE))
  utils::data("hyper", "listeria", package = "qtl", envir = environment())
  iron <- qtl2::read_cross2(system.file("extdata", "iron.zip", package = "qtl2"))
  iron$pmap <- NULL
  for (cross in list(qtl2::convert2cross2(hyper), qtl2::convert2cross2(listeria), iron)) {
    ids <- rownames(cross$pheno)
    cross$covar <- NULL
    genes <- matrix(sin(seq_len(2 * length(ids))), ncol = 2, dimnames = list(ids, c("G1", "G2")))
    found <- cq_mediate(cq_study(cross, genes), colnames(cross$pheno)[1],
      transform = "none", kinship = FALSE, drop_duplicates = FALSE, adjust_for_sex = FALSE
    )
    expect_equal(sum(found$profile$snp != ""), qtl2::tot_mar(cross))
    expect_gt(sum(found$profile$snp == ""), 300)
    expect_equal(found$profile$lod, haley_knott(cross, found$profile), tolerance = 1e-5)
  }
})
