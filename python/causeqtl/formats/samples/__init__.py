"""The matching of samples across inputs, and their stated relatedness."""
