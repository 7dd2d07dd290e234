"""A methods paragraph says what was done, and nothing else."""

import re

import numpy as np
import pytest

import sigpca
from sigpca.report.facts import facts_of
from sigpca.report.methods import methods


def facts(result, x):
    return result.summary().json() | facts_of(result, sigpca.read(x))


def check_citations(paragraph):
    cited = set(re.findall(r"\(((?:de )?[A-Z][^,&()]*?)(?: et al\.| & [^,]+)?, (\d{4})\)", paragraph.text))
    assert cited
    assert cited == {
        (work.partition(",")[0], re.search(r"\((\d{4})\)", work)[1]) for work in paragraph.references
    }


@pytest.fixture(scope="module")
def made():
    return sigpca.synth.simulate_eeg(20, channels=19, mains=60)


def test_a_cleaning_names_each_step_that_it_took(made):
    cleaning = sigpca.fit_eeg_cleaner(made.raw).run(made.raw)
    paragraph = methods([facts(cleaning, made.raw)])
    blinks = sum(event.label == "blink" for event in cleaning.events)
    for words in (
        "19 channels, 250 Hz, 20 s",
        made.bad_channel,
        "splines",
        "60 and 120 Hz",
        f"{blinks} blinks",
    ):
        assert words in paragraph.text
    assert sigpca.__version__ in paragraph.text
    check_citations(paragraph)


def test_steps_that_were_off_are_not_claimed_or_cited(made):
    cleaner = sigpca.fit_eeg_cleaner(made.raw, mains=False, eyes=False, bad_channels=False)
    paragraph = methods([facts(cleaner.run(made.raw, protect=(2, 5)), made.raw)])
    assert "bad channels, mains hum and ocular artifacts were switched off" in paragraph.text
    assert "(3 s) were protected" in paragraph.text
    assert not re.search("ZapLine|PREP|Pham|splines|blinks", paragraph.text + "".join(paragraph.references))


def test_marking_is_not_called_cleaning(made):
    text = methods([facts(sigpca.fit_eeg_cleaner(made.raw).run(made.raw, mark_only=True), made.raw)]).text
    assert "No sample was changed" in text
    assert not re.search("subtract|removed|interpolated|cleaned", text)


def test_a_study_gives_medians_and_ranges(made):
    one = facts(sigpca.fit_eeg_cleaner(made.raw).run(made.raw), made.raw)
    every = [
        one | {"counts": {"blink": count}, "mains": hum} for count, hum in [(1, []), (9, [50]), (4, [50])]
    ]
    text = methods(every).text
    assert "blinks (median 4 per recording, range 1 to 9)" in text
    assert "at 50 Hz was removed in 2 of 3 recordings" in text


@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (lambda x: sigpca.decompose(x, 2).rotate("varimax"), "varimax"),
        (lambda x: sigpca.decompose(x, 1, center=False), "not centred"),
        (lambda x: sigpca.fit_denoiser(x, "truncate", 2), "leading principal components"),
        (sigpca.fit_gap_filler, "Missing values (3)"),
        (sigpca.fit_monitor, "baseline (6 channels)"),
        (sigpca.decompose_ssa, "singular spectrum"),
    ],
)
def test_other_methods(rng, fit, words):
    x = rng.standard_normal((300, 2)) @ rng.standard_normal((2, 6)) + 0.1 * rng.standard_normal((300, 6))
    x[50:53, 1] = np.nan
    paragraph = methods([facts(fit(x), x)])
    assert words in paragraph.text
    check_citations(paragraph)


def test_a_denoising_names_the_filters_that_were_chosen(rng):
    rows, places = np.ogrid[:400, :64]
    phase = 0.2 * (rows - np.hypot(150, 2 * places))
    wave = (1 - 2 * phase**2) * np.exp(-(phase**2)) + 0.1 * rng.normal(size=(400, 64))
    steps = np.repeat(rng.normal(size=(10, 4)), 200, axis=0) + 0.1 * rng.normal(size=(2000, 4))
    dense, stepped = (facts(sigpca.fit_denoiser(x), x) for x in (wave, steps))

    assert "patches" in methods([dense]).text
    assert not re.search("principal|Haar", methods([dense]).text)
    assert "Haar" in methods([stepped]).text
    assert methods([dense, stepped]).text.count("in 1 of 2 recordings") >= 3


def test_a_filling_names_a_season_only_if_it_has_one(rng):
    noise = rng.normal(size=(2400, 2))
    daily = np.tile(rng.normal(size=(24, 2)), (100, 1)) + 0.1 * noise
    noise[500:530] = daily[500:530] = np.nan
    assert "period of 24 samples" in methods([facts(sigpca.fit_gap_filler(daily), daily)]).text
    assert "season" not in methods([facts(sigpca.fit_gap_filler(noise), noise)]).text
