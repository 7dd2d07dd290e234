"""Every figure of two introductions to PCA, computed with sigpca.

The texts are LabKitty's "A Primer on Principal Component Analysis" and "Principal component analysis,
a minimal fluff tutorial". Each function here returns a matplotlib figure.
"""

from .catalogue import FIGURES, save_all
from .labkitty import (
    gone_bad,
    loads_and_scores,
    nearly_one_dimensional,
    one_component_model,
    outer_product,
    peeling,
    stacked_data,
    two_component_model,
)
from .tutorial import change_of_basis, eigenvectors, principal_components, ten_variables, vectors

__all__ = [
    "FIGURES",
    "change_of_basis",
    "eigenvectors",
    "gone_bad",
    "loads_and_scores",
    "nearly_one_dimensional",
    "one_component_model",
    "outer_product",
    "peeling",
    "principal_components",
    "save_all",
    "stacked_data",
    "ten_variables",
    "two_component_model",
    "vectors",
]
