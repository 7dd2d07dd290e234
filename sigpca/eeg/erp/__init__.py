"""Temporal PCA of event-related potentials."""

from .fit import decompose_erp
from .result import ERPDecomposition

__all__ = ["ERPDecomposition", "decompose_erp"]
