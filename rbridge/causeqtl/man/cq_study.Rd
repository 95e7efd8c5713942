\name{cq_study}
\alias{cq_study}
\alias{cq_table}
\alias{cq_simulate}
\alias{print.causeqtl_study}
\title{A study, real or simulated}
\description{
Aligns genotypes, expression, phenotypes and covariates by sample ID, and checks them.

Each input is a path, a matrix with dimnames, or a data frame. A data frame has its sample IDs as
character row names or in its first column; automatic row numbers are never taken for IDs. Read
files with \code{check.names = FALSE}, or R will alter names such as \code{HLA-DRB1}.

\code{cq_table} wraps an input whose layout cannot be guessed. A message that needs it says so.

A study lives in Python and does not survive \code{saveRDS}; results do.
}
\usage{
cq_study(genotypes = NULL, expression = NULL, ...)
cq_table(path, ...)
cq_simulate(...)
}
\arguments{
\item{genotypes}{Allele counts 0, 1, 2, or dosages between. Or a \code{cross} of R/qtl or a
\code{cross2} of qtl2, with two parents; or qtl2's probabilities, with their cross as \code{markers}.}
\item{expression}{A number for each sample and gene. Several layers or tissues are a named list.}
\item{path}{A file, a matrix or a data frame.}
\item{...}{For \code{cq_study}: \code{phenotypes}, \code{covariates}, and the annotation
\code{markers} and \code{genes}; \code{covariate_columns}, to take covariates from the traits' sheet;
\code{eqtl_statistics}, in place of expression, as one input or a named list, with which
a GWAS needs no genotypes; \code{variants}, the sequence variants and their consequences, as one input or a list;
\code{sample_map}, to pair two kinds of ID, such as strains and their mice. For \code{cq_table}: \code{id_column}, \code{samples_in},
\code{sheet}, \code{columns}, \code{categories}, \code{roles} (a named list) and, for a GWAS, \code{strand}. For \code{cq_simulate}: \code{scenario}, \code{samples},
\code{seed} and the scenario's settings.}
}
\value{\code{cq_study} returns a study, and \code{cq_table} an input for it.
\code{cq_simulate} returns a list of the simulated tables,
the planted \code{edges} and \code{eqtls}, and the \code{study}.}
\examples{
if (cq_available()) {
  simulated <- cq_simulate("two_path", samples = 200)
  cq_study(simulated$genotypes, as.matrix(simulated$expression), simulated$phenotypes)
  sheet <- cbind(simulated$phenotypes, cage = 1:2)
  cages <- cq_table(sheet, columns = "cage", categories = "cage")
  cq_study(simulated$genotypes, simulated$expression, phenotypes = sheet, covariates = cages)
}
}
