"""Each feature in sigpca, and in its fastest peer as a user would write it.

    python benchmarks/peers.py FEATURE IN.fif OUT.fif

runs a peer as a whole process, to time beside the command line. Peers take time × channel arrays.
"""

import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

COMPONENTS = 8


def pca(x, info=None):
    from sklearn.decomposition import PCA

    return PCA(COMPONENTS).fit(x)


def rebuild(x, info):
    from sklearn.decomposition import PCA

    model = PCA(COMPONENTS)
    return model.inverse_transform(model.fit_transform(x))


def varimax(x, info):
    from statsmodels.multivariate.factor_rotation import rotate_factors

    model = pca(x)
    loads = model.components_.T * np.sqrt(model.explained_variance_)
    rotate_factors(loads / np.linalg.norm(loads, axis=1, keepdims=True), "varimax")


def ica(x, info):
    from sklearn.decomposition import FastICA

    FastICA(COMPONENTS, whiten_solver="eigh", random_state=0).fit(x / x.std())


def sparse(x, info):
    from sklearn.decomposition import SparsePCA

    SparsePCA(COMPONENTS, alpha=0.1 * len(x) ** 0.5, method="cd", random_state=0).fit(x / x.std())


def contrast(x, info):
    from scipy.linalg import eigh

    eigh(np.cov(x.T), np.cov(x.T))


def denoise(x, info):
    from mne_denoise.sns import SNS

    return SNS().fit_transform(x.T).T


def fill(x, info):
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    size = np.nanstd(x)
    return IterativeImputer().fit_transform(x / size) * size


def clean(x, info):
    import mne
    from mne_denoise.asr import ASR

    raw = mne.io.RawArray(x.T.copy(), info.copy()).notch_filter(50)
    raw.info["bads"] = mne.preprocessing.find_bad_channels_lof(raw, min(20, x.shape[1] // 2))
    raw = ASR().fit_transform(raw.interpolate_bads())
    model = mne.preprocessing.ICA(min(20, x.shape[1] - 2), method="picard").fit(raw)
    return model.apply(raw, exclude=model.find_bads_eog(raw, "Fp1")[0][:1]).get_data().T


def monitor(x, info):
    """Plain T² and Q, with no limits and no contributions."""
    standard = (x - x.mean(axis=0)) / x.std(axis=0)
    model = pca(standard)
    scores = model.transform(standard)
    (scores**2 / model.explained_variance_).sum(axis=1)
    ((standard - model.inverse_transform(scores)) ** 2).sum(axis=1)


class Feature(NamedTuple):
    #: ``ours(sigpca, x)``, for any container.
    ours: Any
    #: The command's arguments, with {0} for the input and {1} for the output.
    command: str | None
    peer: Any
    peer_name: str
    #: Whether the peer takes minutes on the large input.
    slow: bool = False


FEATURES = {
    "fit": Feature(lambda s, x: s.decompose(x, COMPONENTS), "decompose {0} -k 8", pca, "scikit-learn PCA"),
    "rebuild": Feature(
        lambda s, x: s.decompose(x, COMPONENTS).reconstruct(),
        "decompose {0} -k 8 -o {1}",
        rebuild,
        "scikit-learn PCA",
    ),
    "varimax": Feature(
        lambda s, x: s.decompose(x, COMPONENTS).rotate("varimax"),
        "decompose {0} -k 8 --rotate varimax",
        varimax,
        "PCA + statsmodels",
    ),
    "ica": Feature(
        lambda s, x: s.decompose(x, COMPONENTS).rotate("ica"),
        "decompose {0} -k 8 --rotate ica",
        ica,
        "FastICA",
    ),
    "sparse": Feature(
        lambda s, x: s.decompose(x, COMPONENTS, sparsity=0.6),
        "decompose {0} -k 8 --sparsity 0.6",
        sparse,
        "SparsePCA",
        slow=True,
    ),
    "contrast": Feature(lambda s, x: s.contrast(x, x), None, contrast, "numpy + scipy"),
    "denoise": Feature(lambda s, x: s.denoise(x), "denoise {0} -o {1}", denoise, "mne-denoise SNS"),
    "fill": Feature(lambda s, x: s.fill_gaps(x), "fill {0} -o {1}", fill, "IterativeImputer", slow=True),
    "clean": Feature(
        lambda s, x: s.clean_eeg(x, sfreq=250),
        "clean {0} -o {1}",
        clean,
        "notch + splines + ASR + ICA",
        slow=True,
    ),
    "monitor": Feature(
        lambda s, x: s.fit_monitor(x, COMPONENTS).check(x).score,
        "monitor {0} {0} -k 8",
        monitor,
        "PCA T² and Q",
    ),
}


def from_file(feature, path, output=None):
    import mne

    raw = mne.io.read_raw(path, preload=True)
    result = FEATURES[feature].peer(raw.get_data().T, raw.info)
    if output and isinstance(result, np.ndarray):
        mne.io.RawArray(result.T, raw.info).save(output, fmt="double", overwrite=True)


def quiet():
    import mne

    mne.set_log_level("error")
    warnings.simplefilter("ignore")


if __name__ == "__main__":
    quiet()
    from_file(*sys.argv[1:])
