"""The simulation studies of the nPARS and IAL papers, repeated."""
