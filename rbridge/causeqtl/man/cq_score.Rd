\name{cq_score}
\alias{cq_score}
\alias{cq_search}
\title{Score and search Bayesian networks on any table}
\description{The network score of the package deal, and the graph that maximises it.}
\usage{
cq_score(table, model, ...)
cq_search(table, ...)
}
\arguments{
\item{table}{A data frame. Factors, text and logicals are discrete, and numbers continuous.}
\item{model}{A graph such as \code{"[L][E|L][D|E]"}; see \code{\link{cq_escape}}.}
\item{...}{\code{imaginary_size} and \code{phi_prior}. For the search also \code{method}
(\code{"exact"}, \code{"greedy"} or \code{"exhaustive"}), and \code{banned} and \code{required}
edges as two-column tables.}
}
\value{A number; a result with \code{networks} and \code{edges}.}
\examples{
if (cq_available()) {
  cq_score(ToothGrowth, "[supp][dose][len|supp:dose]")
  cq_search(ToothGrowth, banned = cbind("len", "dose"))
}
}
