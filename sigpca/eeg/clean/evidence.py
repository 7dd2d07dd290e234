"""Evidence from a source's spectrum and time course that it is no part of the brain. See also ``cap``.

None of it depends on how large or how frequent the source is. The cleaner removes on this evidence, and the
review labels by it. Spectra are frequency × source.
"""

from __future__ import annotations

import numpy as np

from ...core.spread import robust_spread

# Eyes have at least this many times the power density under 3 Hz that they have from 8 to 20 Hz. Real ones
# have 30 to 700; the waking brain has 1 to 20.
EYE_SLOPE = 20
# The sleeping brain's is as steep, so eyes must also have this many times the slope of the usual source.
OVER_USUAL = 2
# An EOG channel lies nearer to the eyes than any other, so it sees them at least this many times as large.
EOG_RATIO = 1.6
# An EOG or ECG channel vouches for a source that follows it this closely.
CORRELATION = 0.7
# A blink is this many seconds wide at half its height, and this many standard deviations high.
BLINK_SECONDS, BLINK_HEIGHT = (0.09, 0.45), 4
# Pulses the other way have under this share of the blinks' energy. Blinks are positive at the front, and
# K-complexes negative, so negative pulses are held to the second figure.
ONE_SIDED = (0.2, 0.12)
# What fills under this share of the time, such as a few pops, does not show what a series is like.
RARE_SHARE = 0.003
# A crest with this share of a typical blink's height is taken for one.
SMALL_BLINK = 0.5
# The undershoot of a blink is deepest within this many seconds of its crest.
UNDERSHOOT = 0.6
# Waves that point either way pass this many standard errors once in 700.
SIGN_TEST = 3
# The brain's power falls from the first frequency in Hz on, and muscle's stays level above the second.
ALPHA_HZ, MUSCLE_HZ = 8, 20
# Nothing is judged above this frequency in Hz, though what is found is removed up to half the rate.
HIGHEST_HZ = 100
# A low-pass filter has set in where the power is under this share of that at MUSCLE_HZ. A brain whose power
# falls with the square of the frequency stays above it up to HIGHEST_HZ.
STOP_BAND = 0.03
# The power above MUSCLE_HZ over that below: 1 or more for muscle, and under 0.2 for spikes and rhythms.
LEVEL = 0.4
# Muscle that never rests must reach this, which an amplifier's noise does not.
STEADY_LEVEL = 2.0
# Beats come at 40 to 180 a minute, ...
BEAT_SECONDS = (1 / 3, 1.5)
# ... or up to 120 where no ECG channel vouches for them, since spikes and waves come faster, ...
RESTING_SECONDS = 0.5
# ... this many standard deviations high, and for this share of the time within a fifth of the usual interval.
BEAT_HEIGHT, STEADY_SHARE, FEWEST_BEATS = 3.5, 0.7, 8


def _mean(hz: np.ndarray, spectra: np.ndarray, low: float, high: float) -> np.ndarray:
    return spectra[(hz >= low) & (hz < high)].mean(axis=0)


def slope(hz: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """Return the power density from 1 to 3 Hz over that from 8 to 20 Hz."""
    return _mean(hz, spectra, 0.9, 3.1) / np.maximum(
        _mean(hz, spectra, ALPHA_HZ, MUSCLE_HZ), np.finfo(float).tiny
    )


def eye_spectrum(hz: np.ndarray, spectra: np.ndarray, usual_slope: float = 0) -> np.ndarray:
    """Tell which spectra fall steeply from their slowest waves. A rhythm, such as a seizure, has a peak."""
    slowest = spectra[(hz > 0) & (hz < 2)].max(axis=0)
    falls = 1.2 * slowest > spectra[(hz >= 2) & (hz < MUSCLE_HZ)].max(axis=0)
    return falls & (slope(hz, spectra) > max(EYE_SLOPE, OVER_USUAL * usual_slope))


def passband_end(hz: np.ndarray, usual: np.ndarray) -> float:
    """Return the frequency up to which muscle can be judged, given the usual spectrum."""
    passed = (usual > STOP_BAND * _mean(hz, usual, MUSCLE_HZ - 2, MUSCLE_HZ + 2)) & (hz <= HIGHEST_HZ)
    return float(hz[:-1][passed[:-1]].max(initial=MUSCLE_HZ + 3))


def muscle_level(
    hz: np.ndarray,
    spectra: np.ndarray,
    band: tuple[float, float] = (ALPHA_HZ, MUSCLE_HZ),
    even: float = LEVEL,
) -> np.ndarray:
    """Return the usual power density above this band over that within it.

    ``hz`` must end where a low-pass filter sets in. The result is 0 if a rhythm holds the power above,
    so that the median there is under the share ``even`` of the mean.
    """
    fast = spectra[hz >= band[1]]
    usual = np.median(fast, axis=0)
    broad = usual > even * fast.mean(axis=0)
    return broad * usual / np.maximum(_mean(hz, spectra, band[0], band[1] - 2), np.finfo(float).tiny)


def _undershoots(series: np.ndarray, crests: np.ndarray, troughs: np.ndarray, rows: int) -> np.ndarray:
    """Tell which troughs follow a crest that rose from rest. A typical crest is 1.

    A high-pass filter puts a trough after each blink. That of a K-complex comes first, and in a train of
    waves each crest follows one.
    """
    rested = [crest for crest in crests if series[max(crest - rows, 0) : crest].min() > -SMALL_BLINK]
    latest = np.append(-np.inf, rested)[np.searchsorted(rested, troughs)]
    return troughs - latest <= rows


def pulses_in(series: np.ndarray, sfreq: float, usual: float) -> tuple[np.ndarray, bool]:
    """Return the heights of the pulses as wide as blinks in a low-passed series without drift.

    They must stand out from the series, and from EEG whose root mean square is ``usual``. Also tell whether
    they are like blinks in coming alone and pointing one way.
    """
    from scipy.signal import find_peaks

    if not np.abs(series).max() > BLINK_HEIGHT * usual:
        return np.zeros(0), False
    # Blinks may fill half of the time, so the noise is read from the smallest steps.
    lag = max(round(BLINK_SECONDS[0] / 2 * sfreq), 1)
    least = BLINK_HEIGHT * max(float(robust_spread(series[lag:] - series[:-lag])), usual)
    widths, reach = tuple(sfreq * np.array(BLINK_SECONDS)), max(round(1.2 * sfreq), 3)
    sides = []
    for sign in (1, -1):
        rows, found = find_peaks(sign * series, least, prominence=least, width=widths, wlen=reach)
        heights = np.minimum(found["peak_heights"], found["prominences"])
        # The undershoot that a high-pass filter adds is lower than the blink, and wider.
        sides.append((heights**2 / found["widths"], rows, sign * heights))
    (others, troughs, _), (energies, rows, heights) = sorted(sides, key=lambda side: side[0].sum())
    # Blinks may come in pairs or in a flutter, but not only in trains, as spikes and waves do.
    # The waves of a train that are too low to count as pulses belong to it all the same.
    usual_height = np.median(heights) if len(rows) else 1
    crests = find_peaks(series / usual_height, SMALL_BLINK, prominence=SMALL_BLINK, wlen=reach)[0]
    lone = np.count_nonzero(np.isin(rows, crests[np.diff(crests, prepend=-np.inf) > 0.8 * sfreq]))
    one_sided = others.sum() < ONE_SIDED[bool((heights < 0).any())] * energies.sum()
    # Between frequent blinks the valleys count as pulses, so there a sign test decides, undershoots aside.
    others = others[~_undershoots(series / usual_height, crests, troughs, round(UNDERSHOOT * sfreq))]
    excess = energies.sum() - others.sum()
    one_sided |= (heights > 0).all() and excess > SIGN_TEST * np.linalg.norm([*energies, *others])
    return heights, bool(one_sided and lone >= max(len(rows) / 5, 2))


def between_blinks(series: np.ndarray, sfreq: float) -> np.ndarray:
    """Return the depth that troughs reach away from the blinks, in series where a typical blink is 1.

    Blinks make no such troughs. Slow waves, K-complexes and seizures do, and their crests are about as high.
    """
    from scipy.ndimage import maximum_filter1d

    away = maximum_filter1d(series, 2 * round(sfreq) + 1, axis=0) < SMALL_BLINK
    return np.minimum(np.quantile(-series * away, 1 - RARE_SHARE, axis=0), SMALL_BLINK)


def rhythmic(hz: np.ndarray, spectra: np.ndarray, within: float, share: float) -> np.ndarray:
    """Tell which spectra have nearly all of their power at one frequency, as alpha and seizures do."""
    near = np.abs(hz[:, None] - hz[spectra.argmax(axis=0)]) <= within
    return ((spectra * near).sum(axis=0) > share * spectra.sum(axis=0)) & ~near[hz == 0].any(axis=0)


def has_step(waves: np.ndarray, rows: float, share: float) -> np.ndarray:
    """Tell which of these time × source waves jump to near their peak in these rows, as only pops do."""
    lag = max(round(rows), 1)
    jumps = np.abs(waves[lag:] - waves[:-lag])
    elsewhere = np.abs(np.arange(len(jumps))[:, None] - jumps.argmax(axis=0)) > 2 * lag
    # Fast waves jump as far, but all the time.
    return jumps.max(axis=0) > np.maximum(
        share * np.abs(waves).max(axis=0), 2 * (jumps * elsewhere).max(axis=0)
    )


def beats_in(pieces: list[np.ndarray], sfreq: float, steady: bool = True) -> list[np.ndarray] | None:
    """Return the rows of the heartbeats in each piece of a series from 8 to 35 Hz, or None if it has none.

    The beats must be sharp and never stop. Outside an ECG channel they must be ``steady`` too.
    """
    from scipy.signal import find_peaks

    series, longest = np.concatenate(pieces), max(round(BEAT_SECONDS[1] * sfreq), 1)
    if len(series) < 2 * longest:
        return None
    # Every stretch of that length holds a beat, so the usual stretch's peak is a beat's height.
    peaks = np.abs(series[: len(series) // longest * longest]).reshape(-1, longest).max(axis=1)
    height = np.median(peaks)
    if not height > BEAT_HEIGHT * robust_spread(series):
        return None
    # All beats point one way, or the R wave of one would be lined up with the S wave of another.
    sign = np.sign(np.sum(np.clip(series / height, -1, 1) ** 3))
    apart = max(BEAT_SECONDS[0] * sfreq, 1)
    beats = [find_peaks(sign * piece, 0.6 * height, distance=apart)[0] for piece in pieces]
    intervals = np.concatenate([np.diff(rows) for rows in beats]) / sfreq
    if len(intervals) < FEWEST_BEATS or (usual := np.median(intervals)) > BEAT_SECONDS[1]:
        return None
    # Each piece loses about one interval at its ends.
    seconds = len(series) / sfreq - len(pieces) * usual
    even = intervals[np.abs(intervals / usual - 1) < 0.2].sum() >= STEADY_SHARE * seconds
    return beats if not steady or (even and usual >= RESTING_SECONDS) else None
