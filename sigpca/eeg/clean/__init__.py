"""Clean EEG of artifacts in one call."""

from .api import clean_eeg, fit_eeg_cleaner
from .cleaner import EEGCleaner
from .cleaning import Cleaning
from .events import Event
from .live import LiveCleaner

__all__ = ["Cleaning", "EEGCleaner", "Event", "LiveCleaner", "clean_eeg", "fit_eeg_cleaner"]
