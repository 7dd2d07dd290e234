"""The methods paragraph of an EEG cleaning. Each sentence stands only if its step was really taken."""

from collections import Counter
from collections.abc import Iterator, Sequence

from .wording import Facts, among, amount, between, joined, number

_STEPS = {
    "bad_channels": "bad channels",
    "mains": "mains hum",
    "eyes": "ocular artifacts",
    "heart": "cardiac artifacts",
    "muscle": "muscle artifacts",
    "electrodes": "electrode artifacts",
}
_REPAIRS = {
    "splines": "interpolated with spherical splines (Perrin et al., 1989)",
    "regression": "rebuilt by regression on the good channels",
    "mean": "replaced by the mean of the good channels, and left marked bad",
}
_BURSTS = {"muscle": "muscle bursts", "electrode": "electrode pops", "movement": "movement bursts"}


def cleaning_sentences(every: Sequence[Facts], program: str) -> Iterator[str]:
    first, stages = every[0], every[0]["stages"]
    size = f"{between(f['n_channels'] for f in every)} channels, {between(f['sfreq'] for f in every)} Hz"
    size += f", {between(f['seconds'] for f in every)} s"
    what = (
        f"The EEG ({size}) was"
        if len(every) == 1
        else f"The {len(every):,} EEG recordings ({size}) were each"
    )
    changes = not first["mark_only"]
    yield f"{what} {'cleaned' if changes else 'screened for artifacts'} automatically with {program}."
    if first["use"]:
        yield f"{first['use']} Bad channels and lasting sources were those of the data that it was fitted on."
    if not first["use"] and any(
        0 < f["learned_from"] < f["seconds"] - f["bad_seconds_before"] - 1 for f in every
    ):
        seconds = amount([facts["learned_from"] for facts in every], " s")
        yield f"Artifacts were learned from part of the data ({seconds}), and sought in all of it."
    yield from _left_out(every)
    yield from _channels(every, "bad_channels" in stages)
    for step in (_mains, _eyes, _heart, _steady_muscle, _bursts):
        yield from step(every, changes)
    yield from _marks(every)
    if off := [words for stage, words in _STEPS.items() if stage not in stages]:
        yield f"The steps for {joined(off)} were switched off."
    yield "The data were not otherwise filtered or re-referenced." if changes else "No sample was changed."


def _counts(every: Sequence[Facts], label: str) -> list[int]:
    return [facts["counts"].get(label, 0) for facts in every]


def _maps(every: Sequence[Facts], *kinds: str) -> list[int]:
    return [sum(name.startswith(kinds) for name in facts["maps"]) for facts in every]


def _channels_of(names: Sequence[Sequence[str]]) -> str:
    return joined(names[0]) if len(names) == 1 else amount(list(map(len, names)))


def _left_out(every: Sequence[Facts]) -> Iterator[str]:
    marked = [[name for name in f["marked_before"] if name not in f["repaired"]] for f in every]
    if any(marked):
        yield f"Channels marked bad beforehand ({_channels_of(marked)}) were left out, and unchanged."
    rebuilt = [[name for name in f["marked_before"] if name in f["repaired"]] for f in every]
    if any(rebuilt):
        yield f"Channels marked bad beforehand ({_channels_of(rebuilt)}) were rebuilt from the others."
    if any(seconds := [facts["bad_seconds_before"] for facts in every]):
        yield f"Padding and spans marked bad beforehand ({amount(seconds, ' s')}) were left unchanged."
    if any(seconds := [facts["protected"] for facts in every]):
        yield f"Chosen spans ({amount(seconds, ' s')}) were protected from any change."


def _channels(every: Sequence[Facts], sought: bool) -> Iterator[str]:
    found = [[name for name in f["bad_channels"] if name not in f["marked_before"]] for f in every]
    if sought:
        result = (
            f"{'this found' if len(every) == 1 else 'bad channels:'} {_channels_of(found)}"
            if any(found)
            else "none was found"
        )
        yield (
            "Flat, noisy and uncorrelated channels were sought by criteria modelled on the PREP pipeline "
            f"(Bigdely-Shamlo et al., 2015); {result}."
        )
    fates = Counter(_REPAIRS[how] for facts in every for how in facts["repaired"].values())
    fates["marked bad and left unchanged"] = sum(
        name not in facts["repaired"] for facts, names in zip(every, found, strict=True) for name in names
    )
    parts = [
        f"{count:,} {'channel was' if count == 1 else 'channels were'} {fate}"
        for fate, count in fates.items()
        if count
    ]
    if parts:
        yield f"In all, {'; '.join(parts)}."


def _mains(every: Sequence[Facts], changes: bool) -> Iterator[str]:
    if "mains" not in every[0]["stages"]:
        return
    if not (lines := sorted({hz for facts in every for hz in facts["mains"]})):
        yield "No mains hum was found."
        return
    hum, where = f"Mains hum at {joined(map(number, lines))} Hz", among([facts["mains"] for facts in every])
    how = (
        "by subtracting, from a narrow band around each line, the spatial components that carry it, in the "
        "manner of ZapLine (de Cheveigné, 2020)"
    )
    yield f"{hum} was removed{where} {how}." if changes else f"{hum} was found{where}."


def _eyes(every: Sequence[Facts], changes: bool) -> Iterator[str]:
    if "eyes" not in every[0]["stages"]:
        return
    sources, blinks, movements = (
        _maps(every, "blink", "eye"),
        _counts(every, "blink"),
        _counts(every, "eye movement"),
    )
    if not any([*sources, *blinks, *movements]):
        yield "No ocular source was identified."
        return
    eog = [facts["has_eog"] for facts in every]
    witness = f", and by their agreement with the EOG{among(eog)}" if any(eog) else ""
    if every[0]["learned_from"]:
        yield (
            "Slow activity was split into sources by blind source separation (Pham & Cardoso, 2001), and "
            f"{_noun('ocular sources', sources)} {'was' if sources == [1] else 'were'} identified by "
            f"scalp map, spectrum and time course{witness}."
        )
    else:
        # A cleaner saved in format 1 found the eyes in another way, and does not record its fit.
        yield "The scalp maps of the eyes came from the saved model."
    kinds = {"blinks": blinks, "eye movements": movements}
    events = [_noun(plural, counts) for plural, counts in kinds.items() if any(counts)]
    including = f", including {joined(events)}," if events else ""
    yield f"Ocular activity{including} was {'subtracted' if changes else 'annotated'}."


def _noun(plural: str, counts: Sequence[int]) -> str:
    if len(counts) > 1:
        return f"{plural} ({amount(counts)})"
    return f"{counts[0]:,} {plural[:-1] if counts[0] == 1 else plural}"


def _heart(every: Sequence[Facts], changes: bool) -> Iterator[str]:
    if "heart" not in every[0]["stages"]:
        return
    if not any(beats := [facts["heartbeats"] for facts in every]):
        yield f"No cardiac artifact was {'removed' if every[0]['use'] else 'found'}."
        return
    leads = {
        "an ECG channel" if facts["ecg_channel"] else "the EEG" for facts in every if facts["heartbeats"]
    }
    done = ", and the average beat was subtracted at each" if changes else ""
    count = amount([count for count in beats if count])
    yield f"Heartbeats ({count}) were detected in {' or '.join(sorted(leads))}{among(beats)}{done}."


def _steady_muscle(every: Sequence[Facts], changes: bool) -> Iterator[str]:
    if any(sources := _maps(every, "muscle")):
        yield (
            f"Sources of continuous muscle activity ({amount(sources)}) were found by contrasting fast with "
            f"slow activity (de Cheveigné & Parra, 2014){', and subtracted' if changes else ''}."
        )


def _bursts(every: Sequence[Facts], changes: bool) -> Iterator[str]:
    if not {"muscle", "electrodes"} & set(every[0]["stages"]):
        return
    found = [
        _noun(plural, _counts(every, label))
        for label, plural in _BURSTS.items()
        if any(_counts(every, label))
    ]
    if found:
        yield (
            "In short overlapping frames, components that stood out from the quiet EEG were "
            f"{'subtracted, with Wiener gains,' if changes else 'annotated as artifacts'} only where their "
            f"spectrum was that of muscle, their scalp map too rough for a source in the brain, or their "
            f"onset a step: {joined(found)}."
        )
    else:
        yield "A search for brief artifacts found none to remove."
    if any(dropouts := _counts(every, "dropout")):
        fate = "filled from the other channels" if changes else "annotated"
        yield f"Short dropouts of single channels ({amount(dropouts)}) were {fate}."


def _marks(every: Sequence[Facts]) -> Iterator[str]:
    if any(kept := _counts(every, "large event")):
        yield f"Large events that may be cerebral were annotated and kept: {amount(kept)}."
    if any(shares := [100 * facts["bad_share"] for facts in every]):
        yield f"The share of time that could not be repaired was annotated as bad ({amount(shares, '%')})."
