"""What the page shows is what its copied code gives."""

import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import sigpca
from sigpca.cli import main

DATA = Path(__file__).parents[2] / "data"
AWKWARD = '-it\'s "my" $HOME `log` & more;.csv'
NAMES = ["left 'a'", 'say "b"', "c $x", "d\\e", "f"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sigpca_command(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def run_copied_command(screen):
    """Let a real shell split the words, run them, and return the file that they write."""
    script = f"sigpca() {{ printf '%s\\0' \"$@\"; }}; {screen.copy('command')}"
    words = subprocess.check_output(["sh", "-c", script], text=True).split("\0")[:-1]
    sigpca_command(*words, "--overwrite")
    return Path(words[-1])


def run_copied_python(screen, **names):
    names["sigpca"] = sigpca
    exec(screen.copy("python"), names)
    return names["cleaned"]


def mixture(rng, rows=1500, width=5):
    sources = rng.laplace(size=(rows, 3)) * [5, 3, 2]
    return sources @ rng.normal(size=(3, width)) + 0.1 * rng.normal(size=(rows, width)) + 100


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
class TestTheCommand:
    def test_awkward_names_gaps_and_options_are_carried_over(self, show, rng):
        frame = pd.DataFrame(mixture(rng), columns=NAMES)
        frame.iloc[40:60, 1] = -9999
        frame.to_csv(AWKWARD, index=False)
        options = ["--channels", ",".join(NAMES[:4]), "--missing", "-9999", "--sfreq", 10, "--scale", "std"]
        sigpca_command("explore", *options, "-k", 3, "--no-center", "-o", "page.html", "--", AWKWARD)
        screen = show(Path("page.html"))
        screen.turn("PC2", "PC3", 25)
        screen.card("PC2").click()
        for card in ("PC3", "Residual"):
            screen.card(card).click()
            screen.assert_shows(sigpca.read(run_copied_command(screen), missing=-9999).data)
            screen.assert_shows(run_copied_python(screen).data)
        assert "--keep PC1 " in screen.text("#command")
        screen.card("PC1").click()
        screen.assert_shows(sigpca.read(run_copied_command(screen)).data)

    def test_turned_independent_components_of_eeg(self, show):
        sigpca_command("explore", DATA / "simulated_eeg.edf", "-k", 6, "--rotate", "ica")
        screen = show(Path("simulated_eeg.html"))
        screen.page.click("#drop-suggested")
        dropped = screen.page.locator(".card.dropped .label").all_text_contents()
        assert "eye" in dropped
        assert all(dropped)
        screen.turn("IC1", "IC4", -40)
        screen.turn("IC4", "IC2", 15)
        screen.card("IC4").click()
        columns = screen.read("channels.names")
        written = sigpca.read(run_copied_command(screen), channels=columns)
        screen.assert_shows(written.data * 1e6, within=3e-3)
        screen.assert_shows(sigpca.read(run_copied_python(screen), channels=columns).data * 1e6)

    @pytest.mark.parametrize(
        ("name", "job", "factor"), [("simulated_eeg.edf", "--clean", 1e6), ("sensor_log.csv", "--denoise", 1)]
    )
    def test_a_cleaning_and_a_denoising(self, show, name, job, factor):
        sigpca_command("explore", DATA / name, job, "-o", "page.html")
        screen = show(Path("page.html"))
        columns = screen.read("channels.names")
        before = sigpca.read(DATA / name, channels=columns).data * factor
        after = sigpca.read(run_copied_python(screen), channels=columns).data * factor
        screen.assert_shows(before, "data")
        screen.assert_shows(after)
        screen.assert_shows(before - after, "removed")
        screen.assert_shows(
            sigpca.read(run_copied_command(screen), channels=columns).data * factor, within=3e-3
        )

    def test_a_saved_model_on_other_data(self, show, rng):
        x = mixture(rng)
        sigpca.decompose(x[:700], 3).save("my model.npz")
        np.save("new.npy", x[700:])
        sigpca_command("explore", "new.npy", "--model", "my model.npz")
        screen = show(Path("new.html"))
        screen.turn("PC1", "PC3", 60)
        loads = sigpca.load("my model.npz").rotate(angle=60, pair=(0, 2)).loads
        np.testing.assert_allclose(sigpca.load(run_copied_command(screen)).loads, loads)
        for card in ("PC3", "Residual"):
            screen.card(card).click()
            assert shlex.split(screen.text("#command"))[:3] == ["sigpca", "apply", "my model.npz"]
            screen.assert_shows(np.load(run_copied_command(screen)))
            screen.assert_shows(run_copied_python(screen).data)


def spoilt(rng):
    x = mixture(rng, width=7)
    x[:, 5] = 3
    x[100:120, 2] = np.nan
    return sigpca.read(x, sfreq=50).replace(bad_spans=((200, 260),), bads=("2",))


def robust(rng):
    x = mixture(rng, width=8)
    x[50, 3] += 500
    return sigpca.decompose(x, 3, robust=True), None


def lacking_a_channel(rng):
    frame = pd.DataFrame(mixture(rng), columns=list("abcde"))
    return sigpca.decompose(frame, 3), frame[list("edca")]


CASES = {
    "bad spans, gaps, flat and bad channels": lambda rng: (sigpca.decompose(spoilt(rng), 3), None),
    "oblique": lambda rng: (sigpca.decompose(mixture(rng), 3).rotate("promax"), None),
    "robust": robust,
    "joint": lambda rng: (sigpca.decompose([mixture(rng), mixture(rng)], 3), mixture(rng) + 50),
    "lacking a channel": lacking_a_channel,
    "tiny": lambda rng: (sigpca.decompose(mixture(rng) * 1e-200, 3), None),
    "huge": lambda rng: (sigpca.decompose(mixture(rng) * 1e200, 3), None),
}


@pytest.mark.parametrize("case", CASES)
def test_the_python_gives_what_is_shown(show, rng, case):
    result, x = CASES[case](rng)
    screen = show(sigpca.explore(result, "page.html", x).path)
    screen.turn("PC1", "PC2", 30)
    screen.turn("PC3", "PC1", -70)
    for card in ("PC1", "Residual"):
        screen.card(card).click()
        screen.assert_shows(run_copied_python(screen, result=result, x=x))
    turned = result.rotate(angle=30).rotate(angle=-70, pair=(2, 0))
    np.testing.assert_allclose(screen.read("choice.shares"), turned.explained_ratio)


def test_a_turn_gives_the_primers_scores_and_their_spectra(show, rng):
    time = np.arange(4000) / 100
    sources = np.column_stack([3 * np.sin(2 * np.pi * 2 * time), np.sin(2 * np.pi * 20 * time)])
    pca = sigpca.decompose(sources, sfreq=100)
    screen = show(sigpca.explore(pca, "page.html").path)

    def peak():
        return screen.read("subject.spectra.frequencies")[
            np.argmax(screen.read("spectrumOf(choice.scoreMixes[0])"))
        ]

    assert peak() == pytest.approx(2, rel=0.05)
    screen.turn("PC1", "PC2", 90)
    assert peak() == pytest.approx(20, rel=0.05)
    assert np.corrcoef(screen.read("[...traces.signals.score(0)]")[:500], sources[:500, 1])[0, 1] > 0.9999
    screen.page.get_by_role("tab", name="Rotate").click()
    screen.page.click("#undo-turns")
    assert peak() == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("explore x.npy --clean --denoise", "only one of"),
        ("explore x.npy --denoise -k 2", "-k is for a new decomposition"),
        ("explore x.npy -o page.png", "must end in .html"),
        ("explore x.npy -o old.html", "already exists"),
        ("explore x.npy --start 1e9", "No samples lie"),
        ("decompose x.npy --turn PC1,30", "two components and an angle"),
        ("decompose x.npy --turn PC1,PC9,30", "no component PC9"),
        ("decompose x.npy --drop PC1 --keep PC2 -o y.npy", "not both"),
    ],
)
def test_mistakes_are_named_and_write_nothing(rng, words, message):
    np.save("x.npy", mixture(rng))
    Path("old.html").write_text("mine")
    result = CliRunner().invoke(main, words.split())
    assert result.exit_code == 2
    assert message in result.output
    assert {path.name for path in Path().iterdir()} == {"x.npy", "old.html"}
    assert Path("old.html").read_text() == "mine"
