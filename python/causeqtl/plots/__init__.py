"""Figures of a result, drawn from its tables alone. Matplotlib is loaded only with these."""
