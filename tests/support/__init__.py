"""Tests and benchmarks share these made-up studies, file writers, assertions and fixtures."""
