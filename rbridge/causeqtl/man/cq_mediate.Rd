\name{cq_mediate}
\alias{cq_mediate}
\title{Which gene mediates a QTL?}
\description{
Finds a trait's loci, and gives each gene near a locus the probability that it carries the locus's
effect. What is left is the probability that none does.
}
\usage{
cq_mediate(study, phenotype = NULL, ...)
}
\arguments{
\item{study}{From \code{\link{cq_study}}.}
\item{phenotype}{A column of the phenotypes, or a gene. Optional if there is only one column. Several
give a list of results.}
\item{...}{The settings of the Python function, under the same names. \code{at = "rs123"} or
\code{at = "1:152000000"} judges that locus, significant or not.}
}
\value{
A list of data frames. \code{loci} has a row for each locus, with \code{p_none}. \code{mediators} has
each candidate's \code{probability}, \code{verdict} and effects. \code{profile} is the trait's LOD
along the genome.
}
\examples{
if (cq_available()) {
  result <- cq_mediate(cq_simulate("two_loci")$study, "D")
  subset(result$mediators, probability > 0.8, c(locus, gene, probability, effect))
}
}
