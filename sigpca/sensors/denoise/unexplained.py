"""Find the sensors whose signal cannot be told from noise, so that it is not erased as such.

A filter knows signal by what other sensors share, or by its pattern in time. A white signal that one sensor
alone sees has neither. Only its size can then show it to be noise: that of the other sensors' noise.
"""

import numpy as np

from .band_fit import SHORTEST_FRAME, all_spectra, frame_length

# Noise levels within this factor of each other are those of one kind of sensor.
SAME_LEVEL = 1.5
# A sensor has a pattern in time if its spectrum peaks at this many times its median, as a rhythm 10 dB under
# the noise does in a thousand rows.
PEAK = 5
# With this many sensors to a component, they are an array that measures one thing, and their noise compares.
ARRAY = 4


def _shares(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Tell which of these columns correlate with two others.

    A factor needs three sensors to be identified (Anderson and Rubin, 1956).
    """
    norms = np.linalg.norm(rows, axis=0)
    scores = np.abs(rows[:, columns].T @ rows) / np.outer(norms[columns], norms) * len(rows) ** 0.5
    # The largest of this many Gaussian scores is about the root, and 1 more leaves chance little room.
    return (scores > np.sqrt(2 * np.log(len(norms))) + 1).sum(axis=1) >= 3


def _patterned(pieces: list[np.ndarray]) -> np.ndarray:
    length = frame_length(pieces)
    if length < SHORTEST_FRAME:
        return np.zeros(pieces[0].shape[1], bool)
    powers = np.square(np.abs(all_spectra(pieces, length))).mean(axis=1)
    return powers.max(axis=0) > PEAK * np.median(powers, axis=0)


def unexplained_sensors(
    rows: np.ndarray, pieces: list[np.ndarray], size: np.ndarray, noise: np.ndarray, n_components: int
) -> np.ndarray:
    """Return the sensors that would lose most of their variance, with no evidence that it is noise.

    ``rows``, and the same in unbroken ``pieces``, are centred and over ``size``. ``noise`` is not.
    """
    variances = np.einsum("ij,ij->j", rows, rows) / len(rows)
    columns = np.flatnonzero((noise / size) ** 2 > variances / 2)
    alike = np.abs(np.log(noise[columns, None]) - np.log(noise)) < np.log(SAME_LEVEL)
    columns = columns[alike.mean(axis=1) <= 0.5]
    if len(columns):
        columns = columns[~_shares(rows, columns)]
    if len(columns):
        columns = columns[~_patterned([piece[:, columns] for piece in pieces])]
    if len(columns) and len(noise) >= ARRAY * n_components:
        # A short recording cannot show a noisy sensor's share of the signal, but others may be as noisy.
        columns = columns[noise[columns] > SAME_LEVEL * np.delete(noise, columns).max(initial=0)]
    return columns
