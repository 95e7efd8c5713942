# Values to and from the messages of causeqtl.interop, which describes the form.

tagged <- function(type, ...) list(causeqtl_type = type, ...)

text_list <- function(values) as.list(enc2utf8(as.character(values)))

pack_numbers <- function(values) {
  tagged("numbers", bytes = writeBin(as.double(values), raw(), endian = "little"))
}

pack_labels <- function(values) {
  labels <- if (is.factor(values)) values else factor(values, unique(values))
  type <- if (is.factor(values)) "factor" else "text"
  tagged(type, values = text_list(levels(labels)), codes = pack_numbers(labels))
}

pack_table <- function(table) {
  has_ids <- if (is.matrix(table)) !is.null(rownames(table)) else has_row_ids(table)
  if (is.matrix(table) && is.numeric(table)) {
    block <- table
    others <- list()
    if (is.null(colnames(table))) colnames(table) <- paste0("V", seq_len(ncol(table)))
  } else {
    table <- as.data.frame(table)
    numeric <- vapply(table, is.numeric, logical(1))
    block <- unlist(unclass(table)[numeric], use.names = FALSE)
    others <- lapply(unname(which(!numeric)), function(position) {
      column <- table[[position]]
      values <- if (is.logical(column)) pack_logical(column) else pack_labels(column)
      list(position = position, values = values)
    })
  }
  tagged("table",
    names = text_list(colnames(table)), size = nrow(table),
    rows = if (has_ids) text_list(rownames(table)), block = pack_numbers(block), others = others
  )
}

pack_logical <- function(values) tagged("logical", numbers = pack_numbers(values))

# Automatic row names stay integers through subsetting and sorting, so integers are never trusted.
has_row_ids <- function(table) is.character(attr(table, "row.names"))

to_python <- function(value) {
  if (inherits(value, "causeqtl_study")) {
    value$object
  } else if (inherits(value, "causeqtl_result")) {
    tables <- lapply(unclass(value)[attr(value, "tables")], pack_table)
    tagged("result", run = attr(value, "run"), types = attr(value, "types"), tables = tables)
  } else if (inherits(value, "calc_genoprob")) {
    pack_probabilities(value)
  } else if (inherits(value, "cross2")) {
    pack_cross2(value)
  } else if (inherits(value, "cross")) {
    pack_cross(value)
  } else if (is_map(value)) {
    pack_table(map_table(pos = value))
  } else if (is.data.frame(value) || is.matrix(value)) {
    pack_table(value)
  } else if (is.numeric(value) && length(value) > 1 && !is.null(names(value))) {
    pack_table(cbind(value = value))
  } else if (is.list(value)) {
    lapply(value, to_python)
  } else if (is.factor(value) || is.character(value)) {
    enc2utf8(as.character(value))
  } else {
    value
  }
}

from_python <- function(value) {
  if (!is.list(value)) {
    return(value)
  }
  if (is.null(value[["causeqtl_type"]])) {
    return(lapply(value, from_python))
  }
  switch(value$causeqtl_type,
    numbers = {
      numbers <- readBin(value$bytes, "double", length(value$bytes) / 8, endian = "little")
      as.vector(replace(numbers, is.nan(numbers), NA), value$mode)
    },
    text = as.character(value$values)[from_python(value$codes)],
    factor = factor(from_python(value$codes), seq_along(value$values), as.character(value$values)),
    table = structure(lapply(value$columns, from_python),
      names = as.character(value$names), class = "data.frame",
      row.names = if (is.null(value$rows)) .set_row_names(value$size) else as.character(value$rows)
    ),
    study = structure(value[c("object", "text")], class = "causeqtl_study"),
    result = do.call(structure, c(list(from_python(value$members)), value$attributes))
  )
}
