"""Missing values: a Gaussian fitted to rows with gaps, and what it expects in them."""

from .gaussian import Gaussian

__all__ = ["Gaussian"]
