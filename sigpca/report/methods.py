"""A methods paragraph with references, for one result or for all of a study's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .. import __version__
from ..base.errors import counted
from .cleaning_methods import cleaning_sentences
from .references import REFERENCES
from .wording import Facts, among, amount, between, joined, number

_ROTATIONS = {
    "varimax": "The components were rotated by varimax (Kaiser, 1958).",
    "promax": "The components were rotated by promax (Hendrickson & White, 1964).",
    "balanced promax": "The components were rotated by promax (Hendrickson & White, 1964), from a start with "
    "more even variances.",
    "ica": "The components were rotated towards independence by Picard-O (Ablin et al., 2018).",
    "hand": "The components were rotated by hand.",
    "sparse": "The loads were constrained to be sparse.",
}
_DENOISING = {
    "bands": "In each frequency band, principal components were shrunk towards zero according to how far "
    "they stood above the sensors' noise (Gavish & Donoho, 2017).",
    "dense": "Overlapping patches of neighbouring channels were Wiener-filtered in the frequency-wavenumber "
    "domain.",
    "broadband": "The principal components of the rows were shrunk towards zero according to how far they "
    "stood above the noise (Gavish & Donoho, 2017).",
    "truncate": "The data were projected onto their leading principal components (Jolliffe, 2002).",
    "none": "The channels shared too little to tell signal from noise, so no noise was removed.",
}


class Methods(NamedTuple):
    """The paragraph, and the works that it cites. It is empty where there is nothing to describe."""

    text: str
    references: list[str]


def methods(every: Sequence[Facts]) -> Methods:
    """Describe results of one kind that were made with the same settings."""
    if not every or every[0]["kind"] not in _WRITERS:
        return Methods("", [])
    text = " ".join(filter(None, _WRITERS[every[0]["kind"]](every, f"sigpca {__version__}")))
    return Methods(text, [work for cited, work in REFERENCES.items() if cited in text])


def _data(every: Sequence[Facts]) -> str:
    """Return the subject of the first sentence, with its verb."""
    size = f"{between(len(f['channels']) for f in every)} channels"
    return (
        f"The data ({size}) were" if len(every) == 1 else f"The {len(every):,} recordings ({size}) were each"
    )


def _decomposition(every: Sequence[Facts], program: str) -> Iterator[str]:
    facts = every[0]
    is_contrast = facts["criterion"] == "contrast"
    method = "principal component analysis (Jolliffe, 2002)"
    if is_contrast:
        method = "a generalised eigendecomposition against a reference (de Cheveigné & Parra, 2014)"
    yield f"The data ({len(facts['channels'])} channels) were decomposed with {program} by {method}."
    yield f"The channels were {'' if facts['centred'] else 'not '}centred (scaling: {facts['scaling']})."
    yield "Outlying values were set aside in the fit." * facts["is_robust"]
    yield _ROTATIONS.get(facts["criterion"], "")
    share = sum(ratio or 0 for ratio in facts["explained_ratio"])
    total = "variance" if facts["centred"] else "sum of squares"
    explained = "" if is_contrast or facts["criterion"] == "sparse" else f", for {share:.1%} of the {total}"
    yield f"The model kept {counted(facts['n_components'], 'component')}{explained}."
    yield facts["use"]


def _filter_of(facts: Facts) -> str:
    """Name the filter that a denoiser chose, which can differ between the recordings of a study."""
    if not any(facts["removed_share"]) or (facts["mains"] and not facts["n_components"]):
        return "none"
    return "dense" if facts["is_dense"] else facts["method"]


def _denoiser(every: Sequence[Facts], program: str) -> Iterator[str]:
    yield f"{_data(every)} denoised with {program}."
    yield every[0]["use"]
    filters = [_filter_of(facts) for facts in every]
    for name, sentence in _DENOISING.items():
        if name in filters:
            yield f"{sentence[:-1]}{among([used == name for used in filters])}."
    if any(wavelets := [facts["has_wavelets"] for facts in every]):
        yield f"Steps and transients were followed by Wiener filtering of Haar wavelets{among(wavelets)}."
    if lines := sorted({hz for facts in every for hz in facts["mains"]}):
        hum = f"Mains hum at {joined(map(number, lines))} Hz"
        yield f"{hum} was removed in the manner of ZapLine (de Cheveigné, 2020)."
    for key, words in (
        ("spike_share", "Spikes in single channels (Chang et al., 1988) were replaced"),
        ("gap_share", "Gaps were filled, where possible,"),
    ):
        if every[0]["is_own"] and any(share for facts in every for share in facts[key]):
            yield f"{words} with values predicted from the rest of the data."


def _gap_filler(every: Sequence[Facts], program: str) -> Iterator[str]:
    yield f"{_data(every)} checked for missing values with {program}."
    yield every[0]["use"]
    filled = [sum(facts["n_filled"]) for facts in every]
    if every[0]["is_own"] and not any(filled):
        yield "No value was filled or changed."
        return
    count = f" ({amount(filled)})" if every[0]["is_own"] else ""
    yield (
        f"Missing values{count} were replaced by their expectation, given the observed values, under a "
        "vector autoregressive model (Lütkepohl, 2005), blended with linear interpolation where that "
        "predicted held-out values better."
    )
    if any(periods := [facts["period"] for facts in every]):
        rows = between(period for period in periods if period)
        yield f"A seasonal model with a period of {rows} samples was also used{among(periods)}."
    yield "No observed value was changed."


def _monitor(every: Sequence[Facts], program: str) -> Iterator[str]:
    yield (
        f"A principal component model of a baseline ({len(every[0]['channels'])} channels) was fitted with "
        f"{program}, as in multivariate statistical process control (Jackson & Mudholkar, 1979). Rows were "
        "judged by how far they departed from that model and from what the rows before them predicted, "
        "against limits set on held-out parts of the baseline."
    )


def _erp(every: Sequence[Facts], program: str) -> Iterator[str]:
    facts = every[0]
    yield (
        f"The ERPs ({facts['n_waveforms']:,} waveforms) were decomposed by temporal principal component "
        f"analysis of the covariance matrix with {program}, following the ERP PCA Toolkit (Dien, 2010). "
        f"Parallel analysis (Horn, 1965) suggested {counted(facts['suggested_rank'], 'component')}. The "
        f"model kept {facts['n_components']}, for {sum(facts['explained_ratio']):.1%} of the variance."
    )
    yield _ROTATIONS.get(facts["rotation"], "")


def _ssa(every: Sequence[Facts], program: str) -> Iterator[str]:
    facts = every[0]
    yield (
        f"The data ({len(facts['channels'])} channels) were split into a trend, "
        f"{counted(len(facts['periods']), 'cycle')} and a residual by singular spectrum analysis "
        f"(Golyandina et al., 2001) with {program}, using a window of {facts['window']:,} samples."
    )
    yield facts["use"]


_WRITERS = {
    "cleaning": cleaning_sentences,
    "decomposition": _decomposition,
    "denoiser": _denoiser,
    "gap_filler": _gap_filler,
    "monitor": _monitor,
    "check": _monitor,
    "erp": _erp,
    "ssa": _ssa,
}
