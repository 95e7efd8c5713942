\name{cq_npars}
\alias{cq_npars}
\alias{cq_scan}
\alias{cq_network}
\alias{cq_call}
\title{Find networks}
\description{
\code{cq_npars} scores every SNP-gene-phenotype triplet and reassembles the best into networks;
\code{cq_scan} returns the triplets alone. \code{cq_network} infers which SNPs and genes regulate
each gene, with a \code{probability} for each edge and a table of \code{candidates}. With
\code{output}, a result is saved with its \file{report.html}. \code{cq_call} calls any other public Python function, or a method of a result or study.
}
\usage{
cq_npars(study, phenotype = NULL, ...)
cq_scan(study, phenotype = NULL, ...)
cq_network(study, ...)
cq_call(name, ...)
}
\arguments{
\item{study}{From \code{\link{cq_study}}.}
\item{phenotype}{A column of the phenotypes, or a gene. Optional if there is only one column.}
\item{name}{The Python function or method.}
\item{...}{The settings of the Python function, under the same names: \code{k1}, \code{k2},
\code{top}, \code{permutations}, \code{output}, \code{method}, \code{chains}, \code{eqtls}, \code{as_published}, \code{seed}, \code{threads},
\code{progress} and the others that \code{reticulate::py_help(reticulate::import("causeqtl")$npars)}
lists.}
}
\value{
\code{cq_scan} returns a data frame. The others return a list of data frames (\code{nodes},
\code{edges}, \code{dropped}; for nPARS also \code{triplets} and \code{networks}) and the settings in
\code{run}. For nPARS, \code{data[[i]]} is the table that network \code{i} was scored on. Bad input
raises an error of class \code{causeqtl_error}.
}
\examples{
if (cq_available()) {
  result <- cq_npars(cq_simulate("two_path")$study, k1 = 20)
  result$triplets[, 1:7]
  cq_network(cq_simulate("ial", genes = 10)$study, method = "ial")
}
}
