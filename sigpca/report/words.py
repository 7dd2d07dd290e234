"""What a report says beyond a result's own summary, for a reader who is new to the method."""

from typing import Any

import numpy as np

from ..base.errors import listing
from ..base.summary import Summary
from ..decomposition import Decomposition
from ..decomposition.ssa import SSA
from ..eeg.review import review_components
from ..recording import Recording
from ..sensors.monitor import Check
from .figures import REVIEWED, is_from_head

COMPONENTS = (
    "A component is a pattern that channels share. Its load says how much each channel takes part, and its "
    "score how it rises and falls in time. Variance measures how much the data moves. The residual is what "
    "the kept components leave unexplained."
)
ALARMS = (
    "Each row is compared with a baseline of normal running. T² is large when the usual patterns swing too "
    "far, and Q when the sensors stop agreeing with each other."
)
CYCLES = (
    "The trend is what changes more slowly than the window. A cycle is a rhythm that stands above red noise, "
    "the slow wandering of most real signals. The residual is what they leave."
)
# The review's labels as they read in a sentence.
CAUSES = {
    "eye": "blinks or eye movements",
    "heart": "the heartbeat",
    "mains": "mains hum",
    "muscle": "muscle activity",
    "one channel": "a single noisy channel",
}


def background(result: Any) -> str:
    """Explain the terms that the findings use."""
    if isinstance(result, Check):
        return ALARMS
    if isinstance(result, SSA):
        return CYCLES
    return COMPONENTS if isinstance(result, Decomposition) else ""


def findings(result: Any, summary: Summary, recording: Recording | None) -> list[str]:
    if not isinstance(result, Decomposition) or not result.n_components:
        return list(summary.findings)
    verdict, *details = summary.findings
    lines = [verdict, _strongest(result)]
    if recording is None:
        return lines + details
    if is_from_head(result, recording):
        review = review_components(result, recording, range(min(result.n_components, REVIEWED)))
        lines += [
            f"Probably {cause}, and not the brain: {listing(review.find(label))}."
            for label, cause in CAUSES.items()
            if label in review.labels
        ]
    if bad := recording.shape[0] - recording.n_good:
        details.append(f"Marked bad or padding, and left out: {bad:,} of {recording.shape[0]:,} samples.")
    if result.recentre and recording.path:
        details.append(f"The traces below are those of {recording.path.name}.")
    return lines + details


def _strongest(pca: Decomposition) -> str:
    index = int(pca.explained_ratio.argmax())
    load = np.abs(pca.loads[:, index])
    names = [pca.channels[i] for i in np.argsort(-load, kind="stable")[:3] if load[i] > load.max() / 2]
    return (
        f"The strongest is {pca.labels[index]}, with {pca.explained_ratio[index]:.1%}. "
        f"It shows most in {'channel' if len(names) == 1 else 'channels'} {listing(names)}."
    )
