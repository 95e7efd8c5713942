"""Experimental crosses, as R/qtl and qtl2 save them."""
