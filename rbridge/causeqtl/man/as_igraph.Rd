\name{as_igraph}
\alias{as_igraph}
\alias{as_deal}
\alias{as_model_string}
\alias{cq_escape}
\title{Convert a network for igraph, deal or bnlearn}
\description{
Model strings reserve the characters \code{: | [ ]}. In a model string and in a deal network, those
and the percent sign are percent-encoded. \code{cq_escape} encodes names in the same way, and
\code{utils::URLdecode} turns them back. igraph gets the names unchanged.

deal and bnlearn cannot hold a feedback loop; a network with one is refused. An undirected edge is
given one of its equivalent directions, and has \code{directed = FALSE} in igraph. There, an edge's
weight is called \code{effect}, as igraph would take a \code{weight} for a length.
}
\usage{
as_igraph(result, network = 1)
as_deal(result, network = 1, data = NULL)
as_model_string(result, network = 1)
cq_escape(names)
}
\arguments{
\item{result}{A result.}
\item{network}{The rank of the network.}
\item{data}{A data frame with a column for each node. An nPARS result carries its own.}
\item{names}{A character vector.}
}
\value{An igraph graph; a deal network, learnt under deal's default prior (which is nPARS's up to two
SNPs), with the attributes \code{data} and \code{prior}; a string for
\code{bnlearn::model2network}; the encoded names.}
\examples{
if (cq_available() && requireNamespace("deal", quietly = TRUE)) {
  result <- cq_npars(cq_simulate("two_path")$study)
  as_igraph(result)
  as_model_string(result)
  as_deal(result)$score
}
}
