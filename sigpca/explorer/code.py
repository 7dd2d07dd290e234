"""The code that a page offers to copy. Its scripts add the choice of components to what is quoted here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Code:
    #: A Python expression for the decomposition, or for any other model, or for a cleaning's signal.
    model: str
    #: An expression for the data that the model is applied to. Empty if it holds its own.
    data: str = ""
    #: What the names in the Python stand for, in a sentence.
    note: str = ""
    #: The command before the choice, and after it. Empty where the page was made from Python.
    command: str = ""
    output: str = ""
