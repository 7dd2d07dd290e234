"""One offline page to scroll through a recording, choose components, and check a cleaning."""

from .page import Page, explore

__all__ = ["Page", "explore"]
