import sys

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose

from sigpca.core import solver


@pytest.mark.parametrize("has_scipy", [False, True])
@pytest.mark.parametrize("size", [40, 400])
@pytest.mark.parametrize("spectrum", ["falling", "flat", "equal"])
def test_every_route_to_a_few_axes_is_exact(rng, monkeypatch, has_scipy, size, spectrum):
    values = {
        "falling": 1 / np.arange(1, size + 1),
        "flat": np.linspace(1, 0.9, size),
        "equal": np.where(np.arange(size) < 9, 1, 0.1),
    }[spectrum]
    turn = scipy.linalg.qr(rng.normal(size=(size, size)))[0]
    gram = turn * values**2 @ turn.T
    if not has_scipy:
        monkeypatch.delitem(sys.modules, "scipy.linalg")
    found, axes = solver.axes(gram, 6, None)
    assert_allclose(found, values[:6], atol=1e-13)
    assert_allclose(gram @ axes, axes * found**2, atol=1e-13)
    assert_allclose(axes.T @ axes, np.eye(6), atol=1e-13)
