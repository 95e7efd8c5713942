as_igraph <- function(result, network = 1) {
  graph <- cq_call("graph", result, network)
  # igraph's layouts and paths would read `weight` as a length, which must not be negative.
  names(graph[[2]])[names(graph[[2]]) == "weight"] <- "effect"
  edges <- graph[[2]]
  ends <- match(rbind(edges$source, edges$target), graph[[1]]$node)
  # Built by position, as graph_from_data_frame() takes the name "NA" for a missing one.
  result <- igraph::make_graph(ends, n = nrow(graph[[1]]))
  igraph::vertex_attr(result) <- c(list(name = graph[[1]]$node), graph[[1]][-1])
  igraph::edge_attr(result) <- as.list(edges[-(1:2)])
  result
}

as_model_string <- function(result, network = 1) cq_call("model_string", result, network)

as_deal <- function(result, network = 1, data = NULL) {
  if (!requireNamespace("deal", quietly = TRUE)) {
    stop("as_deal() needs deal: run install.packages(\"deal\").", call. = FALSE)
  }
  graph <- cq_call("graph", result, network)
  as_model_string(result, network) # refuses a cycle
  if (is.null(data)) data <- result[["data"]][[network]]
  if (is.null(data)) {
    stop(
      "Only nPARS results carry their data, and saved ones only with keep_data = TRUE; ",
      "pass the table as `data`.",
      call. = FALSE
    )
  }
  nodes <- graph[[1]]$node
  data <- data[nodes]
  names(data) <- cq_escape(nodes)
  converted <- deal::network(data)
  utils::capture.output(prior <- deal::jointprior(converted)) # it needs the empty network
  for (i in seq_along(nodes)) {
    sources <- graph[[2]]$source[graph[[2]]$target == nodes[i]]
    if (length(sources)) converted$nodes[[i]]$parents <- sort(match(sources, nodes))
  }
  structure(deal::getnetwork(deal::learn(converted, data, prior)), data = data, prior = prior)
}
