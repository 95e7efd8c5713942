\name{cq_mediate}
\alias{cq_mediate}
\title{Which gene is behind a locus?}
\description{
Finds a trait's loci, and gives each gene near a locus, measured or not, the probability that it is
the cause, and that it is so through its expression.
}
\usage{
cq_mediate(study, phenotype = NULL, ...)
}
\arguments{
\item{study}{From \code{\link{cq_study}}.}
\item{phenotype}{Columns of the phenotypes, or genes; by default, all of the phenotypes. For all features
of a layer, give \code{every = "expression"} or its name.}
\item{...}{The settings of the Python function, under the same names. \code{at = "rs123"} or
\code{at = "1:152000000"} judges that locus, significant or not. \code{interactions = "sex"} and
\code{dominance = TRUE} add those terms to the scan. \code{gwas = "FILE"} takes the trait from summary
statistics.}
}
\value{
A list of data frames. \code{loci} has a row for each locus, with its \code{best_gene}. \code{genes} has
each candidate's \code{p_causal}, and marks the shortlist. \code{mediators} has each measured one's
\code{probability} of acting through expression, \code{verdict} and effects. \code{profile} is the trait's LOD
along the genome. For several traits, each table has a column \code{trait}, \code{shared} groups their
loci, and \code{result[["HDL"]]} is one trait's own result.
}
\examples{
if (cq_available()) {
  result <- cq_mediate(cq_simulate("two_loci")$study, "D")
  subset(result$genes, shortlisted, c(locus, gene, p_causal, p_expression))
}
}
