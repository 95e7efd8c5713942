"""Bayesian networks on any table: the score of one, and the search for the best."""
