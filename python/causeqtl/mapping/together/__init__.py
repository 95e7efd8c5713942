"""The loci of many traits are found together, with one screen and shared shuffles."""
