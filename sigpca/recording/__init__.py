"""Blocks of time × channel on demand, plus what is known about them."""

from .recording import Annotation, Origin, Recording
from .source import ArraySource, Derived, Source
from .stage import Kernel, Window

__all__ = ["Annotation", "ArraySource", "Derived", "Kernel", "Origin", "Recording", "Source", "Window"]
