"""``review_components`` and its result."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...base.errors import InputError, counted, listing
from ...base.summary import Summarised, Summary, Table
from ...core.labels import Components
from ...recording import Recording
from .exports import one_recording
from .labels import Labeller
from .sample import Sample, Sensors, patterns, placed_sensors, take_sample

if TYPE_CHECKING:
    from ...decomposition import Decomposition

LABELS = ("eye", "heart", "mains", "muscle", "one channel")
# Artifacts are strong, so they come early.
DEFAULT_COMPONENTS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Review(Summarised):
    """Suggested labels for some components. Get one from :func:`review_components`.

    Attributes
    ----------
    components : list of str
        "PC1", "PC2", ..., or after ICA "IC1", "IC2", ...
    labels : list of str
        For each: "eye", "heart", "mains", "muscle", "one channel", or "" where no rule holds.
    evidence : list of str
        For each, the reason in words.
    shares : ndarray
        Each one's share of the variance.
    """

    components: list[str]
    labels: list[str]
    evidence: list[str]
    shares: np.ndarray
    #: What the labels were drawn from, for the figure.
    recording: Recording
    sample: Sample
    patterns: np.ndarray
    sensors: list[Sensors]

    def find(self, *labels: str) -> list[str]:
        """Return the components with these labels, or with any label, as ``pca.remove`` takes them."""
        if unknown := [label for label in labels if label not in LABELS]:
            raise InputError(
                f"There is no label {listing(map(repr, unknown))}. Choose from {listing(LABELS)}."
            )
        pairs = zip(self.components, self.labels, strict=True)
        return [component for component, label in pairs if label in (labels or LABELS)]

    def summary(self) -> Summary:
        found = "; ".join(f"{label}: {listing(self.find(label))}" for label in LABELS if label in self.labels)
        findings = [
            f"Suggested labels. {found[:1].upper()}{found[1:]}." if found else "None is clearly an artifact."
        ]
        if not self.sensors and not self.sample.witnesses["eog"]:
            findings.append("Eyes cannot be recognised without electrode positions or an EOG channel.")
        shares = [f"{share:.1%}" for share in self.shares]
        rows = list(zip(self.components, shares, self.labels, self.evidence, strict=True))
        return Summary(
            f"Review of {counted(len(rows), 'component')}",
            findings,
            [Table("Suggested labels", ("Component", "Variance", "Label", "Evidence"), rows)],
            {name: getattr(self, name) for name in ("components", "labels", "evidence", "shares")},
        )


def review_components(pca: Decomposition, x: Any = None, components: Components | None = None) -> Review:
    """Suggest which components of EEG or MEG are artifacts, and say why.

    The labels come from plain rules on a sample of up to five minutes. Look at
    :func:`sigpca.plot.review` before removing anything.

    Parameters
    ----------
    pca : Decomposition
        Labels are sharpest after ``rotate("ica")``, on data high-passed at about 1 Hz.
    x : signal, optional
        By default, the fitted data. It needs a sampling rate. Its EOG and ECG channels serve as evidence.
    components : indices or labels, optional
        By default, the first 20.

    Returns
    -------
    Review

    Examples
    --------
    >>> import sigpca
    >>> pca = sigpca.decompose(sigpca.synth.simulate_eeg(30, blinks=True).raw, 10).rotate("ica")
    >>> len(sigpca.eeg.review_components(pca).find("eye"))
    1
    """
    chosen = pca.indices(
        range(min(pca.n_components, DEFAULT_COMPONENTS)) if components is None else components
    )
    if not len(chosen):
        raise InputError(
            "There are no components to review. Choose some, or decompose with n_components (-k)."
        )
    recording = one_recording(pca, x)
    sample, maps = take_sample(pca, recording, chosen), patterns(pca, chosen)
    sensors = placed_sensors(pca, recording)
    labeller = Labeller(sample, maps, pca.channels, sensors)
    labels, evidence = map(list, zip(*map(labeller.label, range(len(chosen))), strict=True))
    names = [pca.labels[index] for index in chosen]
    return Review(names, labels, evidence, pca.explained_ratio[chosen], recording, sample, maps, sensors)
