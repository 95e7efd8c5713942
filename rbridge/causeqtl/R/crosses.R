# The objects of R/qtl and qtl2, taken apart for causeqtl.interop. Neither package is needed.

is_map <- function(value) {
  is.list(value) && !is.data.frame(value) && length(value) > 0 && !is.null(names(value)) &&
    all(vapply(value, function(own) is.numeric(own) && !is.null(names(own)), logical(1))) &&
    !anyDuplicated(unlist(lapply(value, names)))
}

# Each map is a list of named positions, one entry a chromosome. Its name becomes its column's.
map_table <- function(...) {
  maps <- lapply(Filter(Negate(is.null), list(...)), function(map) lapply(map, unclass))
  if (!length(maps)) {
    return(data.frame())
  }
  markers <- unlist(lapply(maps[[1]], names), use.names = FALSE)
  places <- lapply(maps, function(map) unname(unlist(unname(map))[markers]))
  data.frame(chromosome = rep(names(maps[[1]]), lengths(maps[[1]])), places, row.names = markers)
}

pack_probabilities <- function(probabilities) {
  chromosomes <- lapply(stats::setNames(nm = names(probabilities)), function(name) {
    own <- probabilities[[name]]
    list(values = pack_numbers(own), labels = lapply(unname(dimnames(own)), text_list))
  })
  tagged("probabilities", chromosomes = chromosomes)
}

pack_cross2 <- function(cross) {
  cross <- unclass(cross)
  pack <- function(table) if (!is.null(table)) pack_table(table)
  sex <- cross[["is_female"]]
  info <- cross[["cross_info"]]
  tagged("cross2",
    kind = cross[["crosstype"]], codes = pack(do.call(cbind, unname(cross[["geno"]]))),
    markers = pack(map_table(Mb = cross[["pmap"]], cM = cross[["gmap"]])),
    phenotypes = pack(cross[["pheno"]]), covariates = pack(cross[["covar"]]),
    sex = if (!is.null(sex)) pack(data.frame(ifelse(sex, "f", "m"), row.names = names(sex))),
    info = if (length(info)) pack(as.data.frame(info)),
    alleles = text_list(cross[["alleles"]])
  )
}

pack_cross <- function(cross) {
  codes <- lapply(cross$geno, `[[`, "data")
  # A four-way cross has a map for each sex.
  maps <- lapply(cross$geno, function(own) if (is.matrix(own$map)) own$map[1, ] else own$map)
  on_x <- vapply(cross$geno, inherits, logical(1), "X")
  tagged("cross",
    kind = class(cross)[1], codes = pack_table(do.call(cbind, unname(codes))),
    markers = pack_table(map_table(cM = maps)), traits = pack_table(cross$pheno),
    on_x = text_list(unlist(lapply(codes[on_x], colnames)))
  )
}
