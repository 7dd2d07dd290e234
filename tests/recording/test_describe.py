import numpy as np

from sigpca.recording import ArraySource, Recording
from sigpca.recording.describe import describe, duration


def test_the_length_of_a_log_with_a_pause_is_its_span():
    times = 60.0 * np.r_[0:90, 14_310:14_400]
    log = Recording(ArraySource(np.ones((180, 2))), sfreq=1 / 60, clock=times.copy, breaks=(90,))
    assert "Length: 10 days. Of that, 3 h is recorded." in describe(log).findings[0]


def test_a_long_time_is_in_years():
    assert duration(1461 * 86_400) == "4 years"
