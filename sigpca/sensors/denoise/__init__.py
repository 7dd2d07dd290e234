"""Denoise sensor arrays, with no rank, threshold or noise level to choose."""

from .fit import denoise, fit_denoiser
from .model import Denoiser

__all__ = ["Denoiser", "denoise", "fit_denoiser"]
