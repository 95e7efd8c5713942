"""Statistical constants that several layers need."""

# The 97.5% quantile of the standard normal distribution: a 95% interval reaches this many standard
# errors to each side of its estimate.
NORMAL_QUANTILE = 1.959963984540054
