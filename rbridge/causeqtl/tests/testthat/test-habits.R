# Each of R's habits, through this package and through plain reticulate.
routes <- list(
  package = function(tables, ...) npars_of(tables, ...)$triplets,
  reticulate = function(tables, ...) {
    needs("arrays", suppressWarnings(reticulate::py_numpy_available(initialize = TRUE)))
    cq <- reticulate::import("causeqtl")
    cq$npars(do.call(cq$Study, tables), ...)$triplets
  }
)

for (route in names(routes)) {
  run <- routes[[route]]

  test_that(paste(route, "takes a double for a count"), {
    expect_equal(nrow(run(simulated(), k1 = 1)), 1)
    expect_error(run(simulated(), k1 = 1.5), "k1 must be a whole number")
  })

  test_that(paste(route, "keeps an integer NA missing"), {
    tables <- simulated()
    tables$genotypes[1:7, ] <- NA_integer_
    tables$covariates <- data.frame(age = c(rep(1:3, 133), NA), row.names = rownames(tables[[1]]))
    expect_true(is.integer(tables$genotypes[[1]]) && is.integer(tables$covariates$age))
    expect_true(all(run(tables)$n == 392))
  })

  test_that(paste(route, "takes factors as categories"), {
    tables <- simulated()
    with_batch <- function(batch, ...) {
      run(c(tables, list(covariates = data.frame(batch, row.names = rownames(tables[[1]])))), ...)$score
    }
    batch <- rep(1:4, 100)
    as_factor <- with_batch(factor(batch))
    expect_equal(as_factor, with_batch(letters[batch]))
    expect_false(isTRUE(all.equal(as_factor, with_batch(batch, numeric_covariates = "batch"))))
    expect_equal(as_factor, with_batch(batch))
    tables$genotypes[] <- lapply(tables$genotypes, factor, levels = 2:0)
    expect_equal(with_batch(factor(batch)), as_factor)
  })

  test_that(paste(route, "never takes row numbers for IDs"), {
    tables <- simulated()
    expected <- run(tables)$score
    numbered <- lapply(tables, function(table) `rownames<-`(table, NULL))
    expect_error(run(numbered), "never by position")
    with_ids <- lapply(numbered, function(table) cbind(sample = rownames(tables[[1]]), table))
    with_ids$expression <- with_ids$expression[400:1, ]
    expect_equal(run(with_ids)$score, expected)
  })

  test_that(paste(route, "keeps names, and raises our message"), {
    found <- run(simulated())
    expect_true(all(awkward %in% unlist(found[c("snp", "gene", "phenotype")])))
    expect_error(run(simulated(), "height"), "No phenotype or gene is called 'height'")
  })
}

test_that("sorted row numbers are not IDs either", {
  tables <- lapply(simulated(), function(table) `rownames<-`(table, NULL)[400:1, , drop = FALSE])
  expect_error(npars_of(tables), "never by position", class = "causeqtl_error")
})

test_that("matrices keep their dimnames, or are refused", {
  tables <- simulated()
  matrices <- lapply(tables, as.matrix)
  matrices$expression <- t(matrices$expression)
  expect_equal(npars_of(matrices)$triplets, npars_of(tables)$triplets)
  expect_error(npars_of(lapply(tables, function(x) unname(as.matrix(x)))), "never by position")
  expect_error(routes$reticulate(matrices), "as.data.frame")
})

test_that("an unknown setting is named", {
  expect_error(npars_of(simulated(), k3 = 1), "k3", class = "causeqtl_error")
})

test_that("forked workers do not hang after a threaded run", {
  skip_on_os("windows")
  study <- do.call(cq_study, simulated())
  expected <- cq_scan(study, threads = 2)
  forked <- parallel::mclapply(1:2, function(i) cq_scan(study, threads = 2), mc.cores = 2)
  expect_equal(forked, list(expected, expected))
})
