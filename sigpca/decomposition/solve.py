"""From measured data to principal components: the one path behind every kind of fit."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from ..base.errors import InputError, counted
from ..core.basis import Basis, signs
from ..io.matching import Channels
from .evidence import Evidence
from .measured import Measured
from .result import Decomposition
from .scaling import channel_scales, check_scale

# Rounding must not make a share such as 0.75 fall just short of itself.
SHARE_SLACK = 1e-12


@dataclass(frozen=True)
class Request:
    """What the user asked for, checked before any data is read."""

    n_components: int | str | None = None
    variance: float | None = None
    center: bool = True
    scale: str | None = "auto"

    def __post_init__(self) -> None:
        count, share = self.n_components, self.variance
        if count is not None and share is not None:
            raise InputError("Give n_components (-k) or variance (--variance), not both.")
        whole = isinstance(count, int | Integral) and not isinstance(count, bool)
        if not (count is None or (whole and int(count) > 0) or (isinstance(count, str) and count == "auto")):
            hint = (
                f" To keep that share, pass variance={count}."
                if isinstance(count, float) and 0 < count < 1
                else ""
            )
            raise InputError(
                f"n_components (-k) must be a whole number from 1, or 'auto', not {count!r}.{hint}"
            )
        if share is not None and not (isinstance(share, Real) and 0 < share <= 1):
            raise InputError(f"variance must be a share above 0 and at most 1, such as 0.95, not {share!r}.")
        check_scale(self.scale)

    @property
    def fixed(self) -> bool:
        """Whether the number of components is known before the data is seen."""
        return self.n_components is not None and not isinstance(self.n_components, str)

    def count(self, most: int, evidence: Evidence) -> int:
        if self.variance is not None and self.variance < 1:
            assert evidence.gram is not None
            shares = np.cumsum(np.linalg.eigvalsh(evidence.gram)[::-1]) / evidence.gram.trace()
            return min(int(np.searchsorted(shares, self.variance - SHARE_SLACK)) + 1, most)
        if self.n_components is None:
            return most
        if self.n_components == "auto":
            return min(evidence.suggestion.count, most)
        if int(self.n_components) > most:
            samples, channels = evidence.shape
            raise InputError(
                f"{counted(int(self.n_components), 'component')} were asked for, but the data has at most "
                f"{most:,}: it has {counted(channels, 'usable channel')} and {counted(samples, 'sample')}. "
                f"Lower n_components (-k)."
            )
        return int(self.n_components)


def solve(data: Measured, channels: Channels, request: Request, unused: dict[str, str]) -> Decomposition:
    width = int(np.count_nonzero(data.norms))
    if not width:
        raise InputError("Every channel is flat (constant), so there is nothing to decompose.")
    live = slice(None) if width == len(data.norms) else np.flatnonzero(data.norms)
    scale, scaling = channel_scales(request.scale, data.norms / (data.count - 1) ** 0.5, channels.given_units)
    norms = data.norms / scale
    # The solver sees data whose largest channel has norm 1, whatever the units.
    size = max(norms.tolist())
    relative = norms / size
    divisor = scale * size
    gram = data.prepare(live, divisor)
    runs = [run[:, live] for run in data.runs]
    shape, columns = (data.count, width), channels.columns[live]
    evidence = Evidence(
        gram, shape, data.precision, data.fitted, columns, divisor[live], runs, request.fixed, request.center
    )
    most = min(data.count - data.means, width)
    count = request.count(most, evidence)
    values, axes = data.components(live, divisor, count)
    loads = np.zeros((len(norms), count))
    loads[live] = axes
    loads *= signs(loads)
    return Decomposition(
        basis=Basis(data.mean, scale, loads, loads),
        layout=channels,
        singular_values=values * size,
        explained_ratio=values**2 / relative.dot(relative),
        channel_norms=norms,
        n_samples=data.count,
        complete=count == most,
        centred=request.center,
        scaling=scaling,
        unused=unused,
        _evidence=evidence,
        _fitted=data.fitted,
        _measured=data if data.repeatable else None,
        _scale=request.scale,
    )
