"""A decomposition in MNE's terms."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import InputError
from ...core.labels import Components
from ...decomposition.signals import score_recording
from ...io.containers import is_many
from ...io.mne_objects import to_mne
from ...recording import Recording

if TYPE_CHECKING:
    from ...decomposition import Decomposition

# What is left of a load, on one kind of channel and beside the loads before it, is rounding under this.
NEGLIGIBLE = 1e-6


def one_recording(pca: Decomposition, x: Any) -> Recording:
    """Open ``x``, or else the fitted data; of several recordings, the first."""
    data = pca.fitted_data() if x is None else x
    return pca.layout.open(data[0] if is_many(data) else data)


def scores_raw(pca: Decomposition, x: Any = None) -> Any:
    """Return the scores as an MNE Raw, which ``.plot()`` opens in MNE's browser.

    Its channels have the model's labels and the type misc, and it has the data's annotations. Epochs are
    laid end to end. The scores of a large file are computed as they are read.

    Parameters
    ----------
    pca : Decomposition
    x : signal, optional
        By default, the fitted data. It needs a sampling rate.

    Examples
    --------
    >>> import sigpca
    >>> pca = sigpca.decompose(sigpca.synth.simulate_eeg(10).raw, 3)
    >>> sigpca.eeg.scores_raw(pca).ch_names
    ['PC1', 'PC2', 'PC3']
    """
    if not pca.n_components:
        raise InputError("The model has no components. Decompose again with n_components (-k) of 1 or more.")
    return to_mne(score_recording(pca, one_recording(pca, x)))


def projectors(pca: Decomposition, components: Components) -> list[Any]:
    """Return MNE projectors that take out these components, for ``raw.add_proj``.

    There is one for each component and kind of channel, as in MNE's own, since a vector that mixed tesla
    and volts would act on the volts alone. They are in the channels' units, whatever the scaling.

    A projector is orthogonal. For unscaled PCA of one kind of channel it does what ``pca.remove`` does,
    apart from the mean. Otherwise it takes out the same components, but treats the rest differently.

    Parameters
    ----------
    pca : Decomposition
    components : indices or labels

    Examples
    --------
    >>> import sigpca
    >>> pca = sigpca.decompose(sigpca.synth.simulate_eeg(10).raw)
    >>> [projector["desc"] for projector in sigpca.eeg.projectors(pca, "PC1")]
    ['eeg-PC1']
    """
    from mne import Projection

    if pca.layout.given_names is None:
        raise InputError("Projectors go by channel name, and the fitted data had none. Fit on an MNE object.")
    chosen, made = pca.indices(components), []
    kinds, names = np.array(pca.layout.kinds), np.array(pca.channels)
    for kind in dict.fromkeys(pca.layout.kinds):
        members = kinds == kind
        scale = pca.scale[members] * (pca.channel_norms[members] > 0)
        # MNE drops vectors that are nearly dependent, so each is made orthogonal to those before it.
        axes = np.empty((0, members.sum()))
        for index in chosen:
            load = pca.loads[members, index]
            if np.linalg.norm(load) < NEGLIGIBLE:
                continue
            load = load * (scale / scale.max())
            load /= np.linalg.norm(load)
            load -= axes @ load @ axes
            if (size := np.linalg.norm(load)) > NEGLIGIBLE:
                axes = np.vstack([axes, load / size])
                data = {"nrow": 1, "ncol": len(load), "row_names": None, "col_names": names[members].tolist()}
                made.append(
                    Projection(data=data | {"data": axes[-1:].copy()}, desc=f"{kind}-{pca.labels[index]}")
                )
    return made
