print.causeqtl_study <- function(x, ...) {
  writeLines(x$text)
  invisible(x)
}

print.causeqtl_result <- function(x, ...) {
  print(summary(x))
  writeLines(paste0("\nTables: ", paste0("$", attr(x, "tables"), collapse = " ")))
  invisible(x)
}

# A study's result gives each trait's own by its name, unless a table has that name.
`[[.causeqtl_mediation_study` <- function(x, i, ...) {
  is_trait <- is.character(i) && !i[1] %in% names(x) && i[1] %in% .subset2(x, "traits")$trait
  if (is_trait) cq_call("get", x, i) else NextMethod()
}

`$.causeqtl_mediation_study` <- function(x, name) x[[name]]

summary.causeqtl_result <- function(object, ...) {
  structure(attr(object, "summary"), class = "causeqtl_summary")
}

print.causeqtl_summary <- function(x, ...) {
  writeLines(x)
  invisible(x)
}

# Journals ask for 300. Other devices get twice their own, as on a fine screen; more would blur.
dots_per_inch <- function() {
  own <- grDevices::dev.size("px")[1] / grDevices::dev.size("in")[1]
  if (grepl("pdf|svg|postscript|_ps", names(grDevices::dev.cur()))) 300 else 2 * own
}

# Python draws every plot; the device gets its pixels.
plot.causeqtl_result <- function(x, kind = NULL, ..., file = NULL) {
  if (is.numeric(kind)) {
    return(plot(x, "network", network = kind, ..., file = file))
  }
  if (is.null(kind) && "network" %in% ...names()) kind <- "network"
  size <- if (is.null(file)) graphics::par("fin") * dots_per_inch()
  picture <- cq_call("picture", x, size, file, kind, ...)
  if (is.null(file)) {
    pixels <- readBin(picture$pixels, "integer", length(picture$pixels) / 4, endian = "little")
    height <- length(pixels) / picture$width
    margins <- graphics::par(mar = c(0, 0, 0, 0))
    on.exit(graphics::par(margins))
    graphics::plot.new()
    graphics::plot.window(c(0, picture$width), c(0, height), xaxs = "i", yaxs = "i", asp = 1)
    image <- structure(pixels, dim = c(height, picture$width), class = "nativeRaster", channels = 4L)
    graphics::rasterImage(image, 0, 0, picture$width, height)
  }
  invisible(x)
}
