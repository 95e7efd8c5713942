"""Read experimental crosses as R/qtl and qtl2 save them."""
