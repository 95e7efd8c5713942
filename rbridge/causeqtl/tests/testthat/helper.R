# Before Python starts: it may bring an older OpenSSL than qtl2's dependencies need.
requireNamespace("qtl2", quietly = TRUE)

# CAUSEQTL_R_NEEDS lists what this run must have: lacking one of those fails instead of skipping.
needs <- function(what, present) {
  if (!present && what %in% strsplit(Sys.getenv("CAUSEQTL_R_NEEDS"), ",")[[1]]) {
    stop(what, " is missing")
  }
  testthat::skip_if_not(present, paste(what, "is missing"))
}

awkward <- c(L1 = "1:12345:A:G", L2 = "a|b", E1 = "HLA-DRB1", E2 = "NA", D = "50% [\u00e9]")

simulated <- function() {
  needs("python", cq_available())
  tables <- cq_simulate("two_path", samples = 400)[c("genotypes", "expression", "phenotypes")]
  lapply(tables, function(table) {
    known <- names(table) %in% names(awkward)
    names(table)[known] <- awkward[names(table)[known]]
    table
  })
}

npars_of <- function(tables, ...) cq_npars(do.call(cq_study, tables), ...)

edge_set <- function(source, target) sort(paste(source, target, sep = " -> "))
