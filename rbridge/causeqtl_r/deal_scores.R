# Scores graphs in deal. Each graph is a list of parent positions, one entry a column.
deal_scores <- function(columns, level_counts, graphs, imaginary_size, phi_prior) {
  for (i in which(level_counts > 0)) {
    columns[[i]] <- factor(columns[[i]], levels = seq_len(level_counts[i]))
  }
  # deal needs a discrete column; one with a single level adds nothing to any score.
  if (all(level_counts == 0)) columns <- c(columns, list(factor(rep(1, length(columns[[1]])))))
  table <- as.data.frame(columns, col.names = paste0("V", seq_along(columns)))

  empty <- deal::network(table)
  utils::capture.output(
    prior <- deal::jointprior(empty, N = imaginary_size, phiprior = phi_prior)
  )
  # deal's own cache, `trylist`, stops learning at the first node it knows; so we keep our own.
  known <- new.env()
  node_score <- function(node, parents) {
    key <- paste(c(node, parents), collapse = " ")
    if (is.null(known[[key]])) {
      network <- empty
      network$nodes[[node]]$parents <- parents
      learnt <- deal::getnetwork(deal::learn(network, table, prior, nodelist = node))
      known[[key]] <- as.numeric(learnt$nodes[[node]]$loglik)
    }
    known[[key]]
  }
  vapply(graphs, function(parents) {
    sum(mapply(node_score, seq_along(parents), lapply(parents, sort)))
  }, numeric(1))
}
