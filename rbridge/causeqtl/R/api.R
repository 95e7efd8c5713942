# Settings pass straight through, so a new one in Python needs nothing here.

cq_study <- function(genotypes = NULL, expression = NULL, ...) {
  cq_call("Study", genotypes, expression, ...)
}

cq_table <- function(path, ...) tagged("input", path = path, ...)

cq_mediate <- function(study, phenotype = NULL, ...) cq_call("mediate", study, phenotype, ...)

cq_npars <- function(study, phenotype = NULL, ...) cq_call("npars", study, phenotype, ...)

cq_scan <- function(study, phenotype = NULL, ...) cq_call("scan", study, phenotype, ...)

cq_network <- function(study, ...) cq_call("network", study, ...)

cq_hotspots <- function(study, ...) cq_call("hotspots", study, ...)

cq_score <- function(table, model, ...) cq_call("score", table, model, ...)

cq_search <- function(table, ...) cq_call("search", table, ...)

cq_simulate <- function(...) cq_call("simulate", ...)

cq_save <- function(result, folder, ...) invisible(cq_call("save", result, folder, ...))

cq_load <- function(folder) cq_call("load", folder)

cq_escape <- function(names) cq_call("escape", names)
