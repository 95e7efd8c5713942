"""Errors, limits, array types and the way that settings are declared."""
