"""Match samples across the inputs, and read their stated relatedness."""
