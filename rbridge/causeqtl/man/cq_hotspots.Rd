\name{cq_hotspots}
\alias{cq_hotspots}
\title{eQTL hotspots and their drivers}
\description{
Maps every gene's local and distant eQTLs, finds the loci with more distant targets than chance and
co-expression allow, and ranks each one's candidate drivers.
}
\usage{
cq_hotspots(study, ...)
}
\arguments{
\item{study}{From \code{\link{cq_study}}, with positions in \code{markers} and \code{genes}.}
\item{...}{The settings of the Python function, under the same names.}
}
\value{A list of the data frames \code{hotspots}, \code{drivers}, \code{targets} and \code{eqtls}; with
\code{gene_sets = "file.gmt"}, also \code{gene_sets}.}
\examples{
if (cq_available()) {
  head(cq_hotspots(cq_simulate("two_loci")$study)$eqtls)
}
}
