"""Singular spectrum analysis on arrays: the trajectory's products, filters, spectral peaks and groups."""
