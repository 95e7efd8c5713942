\name{cq_save}
\alias{cq_save}
\alias{cq_load}
\alias{print.causeqtl_result}
\alias{summary.causeqtl_result}
\alias{print.causeqtl_summary}
\alias{plot.causeqtl_result}
\title{Show, save and load results}
\description{
\code{print} and \code{summary} say in words what was found, and \code{plot} draws any of Python's plots. The
folder that \code{cq_save} writes is the same as Python's and the command line's.
}
\usage{
cq_save(result, folder, ...)
cq_load(folder)
\method{plot}{causeqtl_result}(x, kind = NULL, ..., file = NULL)
}
\arguments{
\item{result, x}{A result.}
\item{folder}{A path. For \code{cq_save}, one that ends in \code{.xlsx} gets a workbook of the tables.}
\item{kind}{The plot, such as \code{"locus"}, \code{"region"}, \code{"gene"}, \code{"drop"} or \code{"network"}.}
\item{file}{A PDF, SVG or PNG file to write instead of drawing. The first two keep lines and text.}
\item{...}{For \code{cq_save}, \code{force = TRUE} replaces another run. For \code{plot}, its
options, such as \code{locus = 2}.}
}
\value{\code{cq_load} returns the result, and \code{plot} its result, invisibly.}
\examples{
if (cq_available()) {
  folder <- tempfile()
  cq_save(cq_npars(cq_simulate("two_path")$study), folder)
  result <- cq_load(folder)
  summary(result)
  plot(result)
}
}
