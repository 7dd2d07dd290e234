"""Upgrade a saved decomposition."""

import re

from . import Arrays, State

# Format 1 said how the loads were chosen only in the method's name, and in notes that began so.
CRITERIA = {
    "(varimax)": "varimax",
    "(promax)": "promax",
    "(ICA)": "ica",
    "(turned by hand)": "hand",
    "Sparse": "sparse",
    "Contrast": "contrast",
}
LOAD_NOTES = ("Rotation:", "Not rotated", "Sparsity:")
# What a robust model of format 1 was applied with.
SPIKE_RULES = {"threshold": 5.0, "most_per_row": 0.4, "glitch_share": 0.3}


def from_format_1(state: State, array: Arrays) -> State:
    criterion = next((value for word, value in CRITERIA.items() if word in state["method"]), "variance")
    notes = [note for note in state["notes"] if not note.startswith(LOAD_NOTES)]
    load_notes = [note for note in state["notes"] if note.startswith(LOAD_NOTES)]
    load_notes = [
        re.sub(r"PC1 to PC(\d+) rotated by ICA", r"IC1 to IC\1 found by ICA", note) for note in load_notes
    ]
    spikes = state.get("spikes") and state["spikes"] | SPIKE_RULES
    return state | {"criterion": criterion, "notes": notes, "load_notes": load_notes, "spikes": spikes}
