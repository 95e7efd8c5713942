print.causeqtl_study <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}

print.causeqtl_result <- function(x, ...) {
  print(summary(x))
  writeLines(paste0("\nTables: ", paste0("$", attr(x, "tables"), collapse = " ")))
  invisible(x)
}

# A study's result gives each trait's own by its name, unless a table has that name.
`[[.causeqtl_mediation_study` <- function(x, i, ...) {
  is_trait <- is.character(i) && !i[1] %in% names(x) && i[1] %in% .subset2(x, "traits")$trait
  if (is_trait) cq_call("get", x, i) else NextMethod()
}

`$.causeqtl_mediation_study` <- function(x, name) x[[name]]

summary.causeqtl_result <- function(object, ...) {
  structure(attr(object, "summary"), class = "causeqtl_summary")
}

print.causeqtl_summary <- function(x, ...) {
  writeLines(x)
  invisible(x)
}

plot.causeqtl_result <- function(x, network = 1, ...) {
  graph <- as_igraph(x, network)
  kinds <- igraph::V(graph)$kind
  colours <- c(
    snp = "#E69F00", gene = "#56B4E9", phenotype = "#009E73",
    discrete = "#E69F00", continuous = "#56B4E9"
  )
  defaults <- list(
    layout = igraph::layout_with_sugiyama(graph)$layout,
    vertex.color = unname(colours[kinds]),
    vertex.shape = ifelse(kinds %in% c("snp", "discrete"), "square", "circle"),
    vertex.label.color = "black",
    edge.arrow.mode = ifelse(igraph::E(graph)$directed, 2, 0)
  )
  do.call(graphics::plot, c(list(graph), utils::modifyList(defaults, list(...))))
  invisible(graph)
}
