"""EEG files that MNE reads."""

from ..mne_objects import from_mne


def read(path, request):
    import mne

    with mne.use_log_level("error"):
        try:
            return from_mne(mne.io.read_raw(path))
        except TypeError:
            return from_mne(mne.read_epochs_eeglab(path))
