"""Review the components of EEG or MEG: suggested labels, and scores and loads as MNE objects."""

from .exports import projectors, scores_raw
from .result import Review, review_components

__all__ = ["Review", "projectors", "review_components", "scores_raw"]
