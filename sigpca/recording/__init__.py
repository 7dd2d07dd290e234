"""Blocks of time × channel on demand, plus what is known about them."""

from .recording import Annotation, Origin, Recording
from .source import ArraySource, Source
from .stage import Derived, Kernel, Window

__all__ = ["Annotation", "ArraySource", "Derived", "Kernel", "Origin", "Recording", "Source", "Window"]
