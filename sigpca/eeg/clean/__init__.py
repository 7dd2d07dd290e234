"""Clean EEG of artifacts in one call."""

from .cleaner import EEGCleaner, clean_eeg, fit_eeg_cleaner
from .cleaning import Cleaning

__all__ = ["Cleaning", "EEGCleaner", "clean_eeg", "fit_eeg_cleaner"]
