"""Multichannel singular spectrum analysis: split a recording along time, into a trend and cycles."""

from .fit import decompose_ssa
from .model import SSA

__all__ = ["SSA", "decompose_ssa"]
