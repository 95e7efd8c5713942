# Finding, installing and calling the Python package.

.onLoad <- function(libname, pkgname) {
  if (reticulate::virtualenv_exists("r-causeqtl")) {
    reticulate::use_virtualenv("r-causeqtl", required = FALSE)
  }
}

cq_install <- function(source, python = Sys.which("python3")) {
  if (!reticulate::virtualenv_exists("r-causeqtl")) {
    system2(python, c("-m", "venv", shQuote(file.path(reticulate::virtualenv_root(), "r-causeqtl"))))
  }
  installed <- reticulate::virtualenv_python("r-causeqtl")
  if (system2(installed, c("-m", "pip", "install", shQuote(path.expand(source)))) != 0) {
    stop("pip could not install the Python side; its messages are above.", call. = FALSE)
  }
  .onLoad()
  invisible(installed)
}

cq_available <- function() {
  reticulate::py_module_available("causeqtl.interop")
}

cq_call <- function(name, ...) {
  if (!cq_available()) {
    stop(
      "The Python side of causeqtl was not found. Run cq_install(\"path/to/the/clone\") and ",
      "restart R, or set RETICULATE_PYTHON to a Python that has it.",
      call. = FALSE
    )
  }
  given <- lapply(list(...), to_python)
  named <- if (is.null(names(given))) logical(length(given)) else nzchar(names(given))
  keywords <- if (any(named)) given[named] else reticulate::dict()
  answer <- reticulate::import("causeqtl.interop")$call(
    name, unname(given[!named]), keywords, interactive()
  )
  for (text in answer$warnings) warning(text, call. = FALSE)
  if (!is.null(answer$error)) stop(errorCondition(answer$error, class = "causeqtl_error"))
  from_python(answer$value)
}
