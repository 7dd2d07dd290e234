"""EEG and MEG: the cleaner, the review of components, and PCA of evoked responses."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .review import Review, projectors, review_components, scores_raw

__all__ = ["Review", "projectors", "review_components", "scores_raw"]


def __getattr__(name: str) -> Any:
    """Import the review on first use, so that cleaning does not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'sigpca.eeg' has no attribute {name!r}")
    from . import review

    return getattr(review, name)
