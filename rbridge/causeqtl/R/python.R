# Finding, installing and calling the Python package.

.onLoad <- function(libname, pkgname) {
  if (reticulate::virtualenv_exists("r-causeqtl")) {
    reticulate::use_virtualenv("r-causeqtl", required = FALSE)
    declare_requirement()
  }
}

wheel_folder <- function() {
  file.path(path.expand(reticulate::virtualenv_root()), "r-causeqtl", "causeqtl-wheel")
}

# A current reticulate can manage one environment for all R packages, from what each requires.
# The wheel is named by its path, since a bare name would be looked for on PyPI.
declare_requirement <- function() {
  wheel <- list.files(wheel_folder(), "[.]whl$", full.names = TRUE)
  can_declare <- "py_require" %in% getNamespaceExports("reticulate")
  if (length(wheel) != 1 || !can_declare || reticulate::py_available()) {
    return(invisible())
  }
  python_version <- sub(".*?-cp3([0-9]+)-.*", "3.\\1", basename(wheel), perl = TRUE)
  getExportedValue("reticulate", "py_require")(wheel, python_version = python_version)
}

# reticulate prefers a project's .venv, or an active environment, to any that a package suggests.
# Such a Python is passed over if it lacks causeqtl. One that the user asked for is not.
choose_python <- function() {
  if (reticulate::py_available() || !reticulate::virtualenv_exists("r-causeqtl")) {
    return(invisible())
  }
  config <- reticulate::py_discover_config("causeqtl")
  was_asked_for <- any(grepl("^(RETICULATE_|use_python|py_require)", config$forced))
  if (is.null(config$required_module_path) && !was_asked_for) {
    reticulate::use_virtualenv("r-causeqtl", required = TRUE)
  }
}

not_found_message <- function() {
  python <- if (reticulate::py_available()) reticulate::py_config()$python else "any Python"
  if (!reticulate::virtualenv_exists("r-causeqtl")) {
    remedy <- "Run cq_install(\"path/to/the/clone\") and restart R"
  } else if (basename(dirname(dirname(python))) == "r-causeqtl") {
    remedy <- "Run cq_install(\"path/to/the/clone\") again and restart R"
  } else {
    remedy <- "Restart R and call causeqtl before anything else chooses a Python"
  }
  paste0(
    "The Python side of causeqtl was not found in ", python, ". ", remedy,
    ", or set RETICULATE_PYTHON to a Python that has it."
  )
}

run_pip <- function(python, ...) {
  if (system2(python, c("-m", "pip", shQuote(c(...)))) != 0) {
    stop("pip could not install the Python side; its messages are above.", call. = FALSE)
  }
}

cq_install <- function(source, python = Sys.which("python3")) {
  if (!reticulate::virtualenv_exists("r-causeqtl")) {
    system2(python, c("-m", "venv", shQuote(file.path(reticulate::virtualenv_root(), "r-causeqtl"))))
  }
  installed <- reticulate::virtualenv_python("r-causeqtl")
  unlink(wheel_folder(), recursive = TRUE)
  run_pip(installed, "wheel", "--no-deps", "--wheel-dir", wheel_folder(), path.expand(source))
  wheel <- list.files(wheel_folder(), full.names = TRUE)
  # pip would keep an earlier build that has the same version.
  run_pip(installed, "install", "--force-reinstall", "--no-deps", wheel)
  run_pip(installed, "install", wheel)
  .onLoad()
  invisible(installed)
}

cq_available <- function() {
  choose_python()
  reticulate::py_module_available("causeqtl.interop")
}

cq_call <- function(name, ...) {
  if (!cq_available()) {
    stop(not_found_message(), call. = FALSE)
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
