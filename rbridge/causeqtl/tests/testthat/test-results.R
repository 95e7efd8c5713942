test_that("a result is plain data frames that survive both kinds of saving", {
  result <- npars_of(simulated())
  expect_identical(class(result$triplets), "data.frame")
  expect_type(result$triplets$rank, "integer")
  expect_type(result$edges$directed, "logical")
  expect_s3_class(result$data[[1]][[1]], "factor")
  folder <- tempfile()
  cq_save(unserialize(serialize(result, NULL)), folder, keep_data = TRUE)
  expect_identical(cq_load(folder), result)
  expect_error(cq_save(npars_of(simulated(), k1 = 1), folder), "another run")
  cq_save(result, shared <- tempfile())
  expect_null(cq_load(shared)[["data"]])
})

test_that("results print and plot", {
  result <- npars_of(simulated())
  expect_output(print(result), "HLA-DRB1.*\\$triplets")
  expect_output(print(summary(result)), "are connected")
  expect_output(print(do.call(cq_study, simulated())), "400 samples")
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  expect_equal(igraph::vcount(as_igraph(result)), 5)
  regulation <- cq_network(cq_simulate("ial", genes = 6)$study, method = "sml")
  expect_equal(igraph::E(as_igraph(regulation))$effect, regulation$edges$weight)
  expect_invisible(plot(regulation))
  expect_invisible(plot(result, 1))
})

test_that("every kind of plot reaches the device, or a file", {
  needs("python", cq_available())
  result <- cq_mediate(cq_simulate("two_loci")$study, "D")
  drawn <- function(...) {
    grDevices::pdf(file <- tempfile(), width = 3, height = 3, compress = FALSE)
    plot(result, ...)
    grDevices::dev.off()
    lines <- readLines(file, warn = FALSE, skipNul = TRUE)
    paste(lines[-seq_len(grep("/Subtype /Image", lines, useBytes = TRUE)[1])], collapse = "")
  }
  kinds <- c("profile", "locus", "gene", "drop", "qq", "network")
  pictures <- vapply(kinds, drawn, "")
  expect_length(unique(pictures), length(kinds))
  expect_true(drawn() == pictures[["profile"]])
  expect_false(drawn("locus", locus = 2) == pictures[["locus"]])
  plot(result, "locus", file = file <- tempfile(fileext = ".svg"))
  expect_match(readLines(file, 5), "<svg", all = FALSE)
  expect_error(plot(result, "loci", file = file), "locus", class = "causeqtl_error")
  expect_error(plot(result, "qq", locus = 2, file = file), "locus", class = "causeqtl_error")
})

test_that("cq_mediate names the planted mediator", {
  needs("python", cq_available())
  result <- cq_mediate(cq_simulate("two_loci")$study, "D")
  expect_equal(subset(result$mediators, probability > 0.8)$gene, "E25")
  expect_equal(nrow(cq_mediate(cq_simulate("two_loci")$study, at = c("L1", "2:3e6"))$loci), 2)
  folder <- tempfile()
  cq_save(result, folder, keep_data = TRUE)
  expect_identical(cq_load(folder), result)
  expect_output(print(result), "E25 mediates it")
})

test_that("score and search agree", {
  needs("python", cq_available())
  table <- transform(ToothGrowth, high = dose > 1, dose = NULL)
  found <- cq_search(table, required = cbind("supp", "high"))
  expect_match(found$networks$model, "high|supp", fixed = TRUE)
  expect_equal(cq_score(table, found$networks$model), found$networks$score)
})

top_edges <- function(result) with(subset(result$edges, network == 1), edge_set(source, target))

test_that("igraph gets the names unchanged", {
  result <- npars_of(simulated())
  ends <- igraph::as_edgelist(as_igraph(result))
  expect_setequal(c(ends), awkward)
  expect_equal(edge_set(ends[, 1], ends[, 2]), top_edges(result))
})

decoded <- function(names) vapply(names, utils::URLdecode, "", USE.NAMES = FALSE)

test_that("deal gives our score, and reads our model string", {
  needs("deal", requireNamespace("deal", quietly = TRUE))
  result <- npars_of(simulated())
  network <- as_deal(result)
  data <- attr(network, "data")
  expect_setequal(decoded(names(data)), awkward)
  parsed <- deal::as.network(as_model_string(result), deal::network(data))
  learnt <- deal::getnetwork(deal::learn(parsed, data, attr(network, "prior")))
  expect_equal(c(network$score, learnt$score), rep(result$networks$score[1], 2), tolerance = 1e-11)
  expect_equal(cq_score(result$data[[1]], deal::modelstring(network)), result$networks$score[1])
})

test_that("bnlearn reads our model string", {
  needs("bnlearn", requireNamespace("bnlearn", quietly = TRUE))
  result <- npars_of(simulated())
  network <- bnlearn::model2network(as_model_string(result))
  arcs <- bnlearn::arcs(network)
  expect_equal(edge_set(decoded(arcs[, 1]), decoded(arcs[, 2])), top_edges(result))
  expect_equal(cq_score(result$data[[1]], bnlearn::modelstring(network)), result$networks$score[1])
})
