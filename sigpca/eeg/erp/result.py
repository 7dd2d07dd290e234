"""The result of a temporal PCA."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ...base.errors import InputError, counted, listing
from ...base.summary import Summary, Table
from ...base.units import display_unit
from ...core.basis import Basis
from ...core.labels import label
from ...decomposition.describe import unused_findings
from ...io.model import Model
from .study import Study

if TYPE_CHECKING:
    import pandas as pd

# Past this correlation, two scores share most of their variance.
TOO_OBLIQUE = 0.8


class Averages(NamedTuple):
    """Each component's mean amplitude on each channel, with every subject counting alike."""

    channels: list[str]
    #: For each condition, channel × component, in µV. NaN where the condition lacks the channel.
    amplitudes: dict[str, np.ndarray]
    #: An ``mne.Info`` with the electrodes' places, or None.
    info: Any


@dataclass(frozen=True, eq=False, repr=False)
class ERPDecomposition(Model):
    """Waveforms that add up to each ERP: ``erps ≈ mean + scores @ loads.T``, with one ERP in each row.

    Time takes the place that channels have in :func:`sigpca.decompose`: a load runs along the epoch.

    Attributes
    ----------
    times : ndarray, time
        Latencies in seconds.
    loads : ndarray, time × k
        Unit length.
    waveforms : ndarray, time × k
        In µV (fT for magnetometers): what one standard deviation of each score adds to an ERP.
    scores : ndarray, waveform × k
        In volts, about zero. ``observations`` names the rows, and :meth:`to_pandas` joins the two.
    peak_times : ndarray, k
        The latency of each load's peak, in seconds.
    explained_variance, explained_ratio : ndarray, k
        Each score's variance, and each component's share of the total variance. The shares add up.
    correlation : ndarray, k × k
        Of the scores.
    rotation : "promax", "balanced promax", "varimax" or None
    suggested_rank : int
        The number of components that parallel analysis found.
    """

    kind: ClassVar[str] = "erp"

    basis: Basis
    times: np.ndarray
    explained_variance: np.ndarray
    explained_ratio: np.ndarray
    correlation: np.ndarray
    rotation: str | None
    suggested_rank: int
    n_waveforms: int
    channels: tuple[str, ...]
    channel_kind: str
    unit: str
    subjects: tuple[str, ...]
    conditions: tuple[str, ...]
    #: The channels left out, each with the reason.
    unused: dict[str, str]
    #: The labels and scores of the fitted waveforms.
    _fitted: Any = field(default=None)
    #: An ``mne.Info`` with the places of the fitted electrodes, if they are known.
    _info: Any = field(default=None)

    @property
    def loads(self) -> np.ndarray:
        return self.basis.loads

    @property
    def mean(self) -> np.ndarray:
        """The mean of all waveforms, in volts."""
        return self.basis.mean

    @property
    def n_components(self) -> int:
        return self.loads.shape[1]

    @property
    def labels(self) -> list[str]:
        return [label(index) for index in range(self.n_components)]

    @property
    def shown_unit(self) -> str:
        """The unit of ``waveforms`` and of the table's amplitudes."""
        return display_unit(self.unit, self.channel_kind)[0]

    @property
    def waveforms(self) -> np.ndarray:
        return self._shown_loads * np.sqrt(self.explained_variance)

    @property
    def peak_times(self) -> np.ndarray:
        return self.times[self.loads.argmax(axis=0)]

    @property
    def observations(self) -> pd.DataFrame:
        """The subject, condition, epoch (for Epochs) and channel of each row of ``scores``."""
        return self._held()[0].copy()

    @property
    def scores(self) -> np.ndarray:
        return self._held()[1]

    def project(self, evokeds: Any) -> np.ndarray:
        """Return the scores of other ERPs with the same latencies, waveform × k."""
        return self.scores_of(Study.of(evokeds, self.times, self.channel_kind))

    def scores_of(self, study: Study) -> np.ndarray:
        """Return the scores of a study's waveforms. One with a gap gets NaN."""
        return np.concatenate([(block - self.mean) @ self.basis.filters for block in study.blocks()])

    def to_pandas(self, evokeds: Any = None) -> pd.DataFrame:
        """Return a tidy table for statistics, with a row for each waveform and component.

        Parameters
        ----------
        evokeds : optional
            Other ERPs to score, nested as for :func:`sigpca.decompose_erp`. By default, the fitted ones.

        Returns
        -------
        DataFrame
            ``subject``, ``condition``, ``epoch`` (for Epochs), ``channel``, ``component``, ``score``
            (as in ``scores``) and ``amplitude``: the component's voltage in µV at its peak. As in the
            ERP PCA Toolkit, the amplitude keeps the grand mean, so zero means that the component is absent.
        """
        labels, scores, _ = self._scored(evokeds)
        amplitudes = self._amplitudes(scores)
        table = labels.loc[labels.index.repeat(self.n_components)].reset_index(drop=True)
        return table.assign(
            component=self.labels * len(labels), score=scores.ravel(), amplitude=amplitudes.ravel()
        )

    def averages(self, evokeds: Any = None) -> Averages | None:
        """Return the grand averages that ``plot.erp`` draws. A loaded model has none without ``evokeds``."""
        import pandas as pd

        if evokeds is None and self._fitted is None:
            return None
        labels, scores, study = self._scored(evokeds)
        keys = [labels[name].astype(str) for name in ("condition", "channel", "subject")]
        subjects = pd.DataFrame(self._amplitudes(scores)).groupby(keys, sort=False).mean()
        means = subjects.groupby(level=[0, 1], sort=False).mean()
        conditions, channels = (list(key.unique()) for key in keys[:2])
        amplitudes = {name: means.xs(name).reindex(channels).to_numpy() for name in conditions}
        return Averages(channels, amplitudes, self._info if study is None else study.electrodes())

    def _scored(self, evokeds: Any) -> tuple[pd.DataFrame, np.ndarray, Study | None]:
        if evokeds is None:
            return *self._held(), None
        study = Study.of(evokeds, self.times, self.channel_kind)
        return study.labels(), self.scores_of(study), study

    def _amplitudes(self, scores: np.ndarray) -> np.ndarray:
        return (scores + self.mean @ self.basis.filters) * self._shown_loads.max(axis=0)

    def summary(self) -> Summary:
        unit = self.shown_unit
        columns = {
            "Component": self.labels,
            "Peak (ms)": [f"{time * 1e3:.0f}" for time in self.peak_times],
            f"Std at peak ({unit})": [f"{size:.3g}" for size in self.waveforms.max(axis=0)],
            "Variance": [f"{share:.2%}" for share in self.explained_ratio],
            "Cumulative": [f"{share:.2%}" for share in np.cumsum(self.explained_ratio)],
        }
        names = (
            "n_components suggested_rank rotation n_waveforms subjects conditions channels peak_times "
            "explained_variance explained_ratio correlation unused"
        )
        return Summary(
            f"Temporal PCA of {counted(self.n_waveforms, 'waveform')} × {counted(len(self.times), 'sample')}",
            self._findings(),
            [Table("Components", list(columns), list(zip(*columns.values(), strict=True)))],
            {name: getattr(self, name) for name in names.split()},
        )

    def _findings(self) -> list[str]:
        explain = "explains" if self.n_components == 1 else "explain"
        found = self.suggested_rank or "none above the background"
        lines = [
            f"{counted(self.n_components, 'component')} {explain} {self.explained_ratio.sum():.1%} of the "
            f"variance. Parallel analysis finds {found}.",
            f"{counted(len(self.subjects), 'subject')} ({listing(self.subjects, 4)}), "
            f"{counted(len(self.conditions), 'condition')} ({listing(self.conditions, 4)}) and "
            f"{counted(len(self.channels), 'channel')}, "
            f"from {self.times[0] * 1e3:.0f} to {self.times[-1] * 1e3:.0f} ms.",
        ]
        if self.rotation and self.n_components > 1:
            largest = np.abs(np.triu(self.correlation, 1)).max()
            linked = f" The scores correlate by up to {largest:.2f}." if self.rotation != "varimax" else ""
            lines.append(f"Rotation: {self.rotation}.{linked}")
            if self.rotation == "balanced promax":
                lines.append('Plain promax (rotation="promax") left two waveforms on top of each other.')
            if largest > TOO_OBLIQUE:
                lines.append("Components so alike partly cancel. Pass more subjects, or lower n_components.")
        lines += [line.replace(" and carried through", "") for line in unused_findings(self.unused)]
        if self._fitted is not None and (gaps := len(self.scores) - self.n_waveforms):
            lines.append(f"Left out for gaps (NaN): {counted(gaps, 'waveform')}.")
        return lines

    @property
    def _shown_loads(self) -> np.ndarray:
        return self.loads * display_unit(self.unit, self.channel_kind)[1]

    def _held(self) -> tuple[pd.DataFrame, np.ndarray]:
        if self._fitted is None:
            raise InputError(
                "This model was loaded from a file, which holds no scores. "
                "Pass the data, as in to_pandas(evokeds) or project(evokeds)."
            )
        return self._fitted
