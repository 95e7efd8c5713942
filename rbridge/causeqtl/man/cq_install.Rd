\name{cq_install}
\alias{cq_install}
\alias{cq_available}
\title{Install the Python side}
\description{
\code{cq_install} builds the Python package into the virtual environment \code{r-causeqtl}, which
this package then uses. It needs Python 3.10 or later, and GCC or Clang. To use another Python that
has causeqtl, set \code{RETICULATE_PYTHON} instead.
}
\usage{
cq_install(source, python = Sys.which("python3"))
cq_available()
}
\arguments{
\item{source}{A clone of the project, a wheel, or anything else that pip installs.}
\item{python}{The Python from which to make the environment.}
}
\value{\code{cq_install} returns the environment's Python, invisibly. \code{cq_available} tells
whether the Python side can be loaded.}
\examples{
cq_available()
}
