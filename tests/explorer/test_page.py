"""Using the page: moving about, events, users' text, and notebooks."""

import numpy as np
import pandas as pd
import pytest

import sigpca
from sigpca.recording import Annotation


@pytest.fixture(scope="module")
def eeg():
    return sigpca.synth.simulate_eeg(40, 128, 64, mains=None, bad_channel=False, bursts=False).raw


@pytest.fixture(scope="module")
def eeg_page(eeg, tmp_path_factory):
    return sigpca.explore(sigpca.decompose(eeg, 4), tmp_path_factory.mktemp("eeg") / "page.html").path


def picture(screen, selector="#traces"):
    return screen.read(f"document.querySelector('{selector}').toDataURL()")


def test_a_click_changes_the_traces_and_the_strip_and_another_undoes_it(show, eeg_page):
    screen = show(eeg_page)
    before = picture(screen), picture(screen, "#overview")
    assert screen.page.is_disabled("#python-line button")
    screen.card("PC1").click()
    assert "Dropped" in screen.text(".card .state")
    assert picture(screen) != before[0]
    assert picture(screen, "#overview") != before[1]
    screen.card("PC1").click()
    assert (picture(screen), picture(screen, "#overview")) == before


def test_keys_buttons_and_dragging_move_the_view(show, eeg_page):
    screen = show(eeg_page)
    page = screen.page
    screen.press("Shift+ArrowRight", "ArrowRight")
    assert screen.text("#position") == "10 s from 12.5 s"
    screen.press("+")
    assert screen.text("#position") == "5 s from 15.0 s"
    page.get_by_label("Zoom out").click()
    screen.press("End")
    assert screen.text("#position") == "10 s from 30.0 s"
    strip = page.locator("#overview").bounding_box()
    page.mouse.click(strip["x"] + strip["width"] / 2, strip["y"] + 10)
    assert screen.text("#position") == "10 s from 15.0 s"
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(300 - screen.read("traces.panelWidth") / 2, 300)
    page.mouse.up()
    assert screen.text("#position") == "10 s from 20.0 s"
    seen = {picture(screen)}
    for key in ("ArrowUp", "PageDown", "d", "2", "3", "4"):
        screen.press(key)
        assert picture(screen) not in seen, key
        seen.add(picture(screen))


def test_eeg_runs_from_the_top_and_an_array_from_the_bottom(show, eeg, eeg_page, rng, tmp_path):
    def top_channel(screen):
        box = screen.page.locator("#traces").bounding_box()
        screen.page.mouse.move(box["x"] + 200, box["y"] + 30)
        return screen.text("#readout").split()[0]

    assert top_channel(show(eeg_page)) == eeg.ch_names[0]
    page = sigpca.explore(sigpca.decompose(rng.normal(size=(100, 3))), tmp_path / "array.html")
    assert top_channel(show(page.path)) == "3"


@pytest.mark.parametrize(("electrode", "right", "front"), [("Fpz", 0, 1), ("T7", -1, 0), ("O2", 0.3, -1)])
def test_a_map_is_red_where_the_component_is(show, eeg, rng, tmp_path, electrode, right, front):
    recording = sigpca.read(eeg.copy().crop(0, 4))
    x = recording.data.copy()
    x[:, recording.channels.index(electrode)] += 1e-2 * rng.normal(size=len(x))
    recording = recording.replace(source=sigpca.read(x).source)
    screen = show(sigpca.explore(sigpca.decompose(recording, 1), tmp_path / "page.html").path)
    pixels = screen.read("[...cards.all[0].map.getContext('2d').getImageData(0, 0, 92, 88).data]")
    red, green, _, _ = np.reshape(pixels, (88, 92, 4)).transpose(2, 0, 1)
    down, across = np.argwhere(red - green > 100).mean(axis=0)
    assert np.hypot((across - 46) / 39 - 0.8 * right, (47 - down) / 39 - 0.8 * front) < 0.3


def test_on_a_phone_the_traces_and_a_card_are_in_view_together(show, eeg_page):
    screen = show(eeg_page, 390, 800)
    card = screen.card("PC1").bounding_box()
    assert card["y"] + card["height"] <= 800
    assert screen.read("document.documentElement.scrollWidth") == 390


def test_the_list_jumps_to_planted_gaps_and_spikes(show, tmp_path):
    x = sigpca.synth.simulate_sensors(4000, 8).data.copy()
    x[3000:3020, [2, 5]] = np.nan
    x[1500, 4] += 100
    screen = show(sigpca.explore(sigpca.fit_denoiser(x), tmp_path / "page.html", x).path)
    for label, row, words in (("gap filled", 3010, "and 1 more for 20 samples"), ("spike", 1500, "in 5")):
        entry = screen.page.locator("#events button", has_text=label).first
        entry.click()
        assert words in entry.text_content()
        assert screen.read("view.from + view.span / 2") == pytest.approx(row, abs=1)


def test_a_cleaning_lists_its_events_and_keys_step_through_them(show, eeg, tmp_path):
    cleaning = sigpca.fit_eeg_cleaner(eeg).run(eeg)
    screen = show(sigpca.explore(cleaning, tmp_path / "page.html").path)
    screen.page.select_option("#event-order", "time")
    assert screen.page.locator("#events span").all_text_contents() == [e.label for e in cleaning.events]
    screen.page.locator("#events button").first.click()
    screen.press("n", "n", "p")
    assert screen.read("view.event.start") == round(cleaning.events[1].onset * 128)
    assert screen.text("#python") == "cleaned = result.signal"
    screen.page.get_by_role("tab", name="Summary").click()
    assert "blink" in screen.page.locator("#sources strong").all_text_contents()


def test_a_log_with_a_pause_is_read_by_its_own_clock(show, rng, tmp_path):
    times = pd.date_range("2024-03-01", periods=1000, freq="h").append(
        pd.date_range("2024-09-01", periods=1000, freq="h")
    )
    pca = sigpca.decompose(pd.DataFrame(rng.normal(size=(2000, 3)), times))
    screen = show(sigpca.explore(pca, tmp_path / "page.html").path)
    screen.press("End")
    assert screen.text("#position") == f"25 days from {times[1400]:%Y-%m-%d %H:%M}"


def test_users_text_stays_text_in_a_file_and_in_a_notebook(show, rng, tmp_path):
    names = ["</script><b>bold", "<!--<script>", '"><i>&amp;', "{{ x }} \u2028 ${y}"]
    frame = pd.DataFrame(rng.normal(size=(300, 4)), columns=names).assign(**{"<u>flat": 1.0})
    marks = tuple(Annotation(number, 0, name) for number, name in enumerate(names))
    recording = sigpca.read(frame, sfreq=10).replace(annotations=marks, path=tmp_path / "<b>log.csv")
    page = sigpca.explore(sigpca.decompose(recording), tmp_path / "page.html")
    screen = show(page.path)
    assert screen.text("#name") == "<b>log.csv"
    assert "<u>flat" in screen.text("#findings")
    assert screen.read("channels.names")[:4] == names
    assert screen.page.locator("#events span").all_text_contents() == names
    assert screen.page.locator("b, u").count() == 0

    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{page._repr_html_()}", encoding="utf-8")
    frame = show(tmp_path / "notebook.html").page.frame_locator("iframe")
    frame.locator(".card").first.click()
    frame.locator("#python-line button").click()
    assert frame.locator("#python-line button").text_content() == "Copied"
    assert frame.locator("#events span").all_text_contents() == names


@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (20, 500)])
def test_the_smallest_and_widest_data_can_be_explored(show, rng, tmp_path, shape):
    x = rng.normal(size=shape)
    pca = sigpca.decompose(x, time_axis=0)
    page = sigpca.explore(pca, tmp_path / "page.html")
    screen = show(page.path)
    screen.page.locator(".card").first.click()
    screen.press("+", "-", "End", "4", "1")
    columns = np.array(screen.read("channels.names"), int) - 1
    np.testing.assert_allclose(screen.drawn()[1], pca.remove(0)[:, columns], atol=1e-3)
    assert ("Not drawn: 100 channels" in screen.text("#left-out")) == (shape[1] == 500)


def test_what_cannot_be_shown_is_refused_by_name(rng, tmp_path):
    x, path = rng.normal(size=(300, 4)), tmp_path / "page.html"
    for result, data, message in (
        (x, None, "not a ndarray"),
        (sigpca.fit_denoiser(x), None, "needs its data"),
        (sigpca.decompose(x, "auto"), None, "no components"),
    ):
        with pytest.raises(sigpca.InputError, match=message):
            sigpca.explore(result, path, data)
    with pytest.raises(sigpca.InputError, match="Pass the data as x="):
        sigpca.explore(sigpca.decompose(x), x)
    assert not path.exists()
