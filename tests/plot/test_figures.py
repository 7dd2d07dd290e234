import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import welch

import sigpca
from sigpca import InputError, decompose, plot, synth


@pytest.fixture
def x(rng):
    return (
        rng.standard_normal((500, 2)) @ rng.standard_normal((2, 8)) + 0.1 * rng.standard_normal((500, 8)) + 7
    )


def centred(values):
    return values - values.mean(axis=0)


def test_data_model_and_residual_have_one_gain(x, drawn):
    data, model, residual = (centred(drawn(ax)) for ax in plot.model(decompose(x, 2)).axes)
    u, s, vt = np.linalg.svd(centred(x), full_matrices=False)
    gain = data.std() / centred(x).std()
    assert_allclose(data, gain * centred(x), atol=1e-9)
    assert_allclose(model, gain * (u[:, :2] * s[:2]) @ vt[:2], atol=1e-9)
    assert_allclose(residual, data - model, atol=1e-9)


def test_each_panel_stays_on_its_rows(x, drawn):
    for ax in plot.model(decompose(x - 4, 2)).axes:
        assert np.abs(np.median(drawn(ax), axis=0)).max() < 1


def test_a_complete_decomposition_is_drawn_at_its_suggested_rank(x):
    pca = decompose(x)
    assert plot.model(pca).axes[1].get_title().startswith("Model: 2 components")
    assert plot.model(pca, keep=["PC2"]).axes[1].get_title() == (
        f"Model: 1 component, {pca.explained_ratio[1]:.1%} of the variance"
    )


def test_a_loaded_model_asks_for_data_and_matches_it_by_name(x, drawn, tmp_path):
    table = pd.DataFrame(x, columns=list("abcdefgh"))
    pca = decompose(table, 2)
    pca.save(tmp_path / "model.npz")
    loaded = sigpca.load(tmp_path / "model.npz")
    with pytest.raises(InputError, match="Pass the data as x"):
        plot.model(loaded)
    assert_allclose(drawn(plot.model(loaded, table.iloc[:, ::-1]).axes[2]), drawn(plot.model(pca).axes[2]))


def test_a_joint_decomposition_shows_its_first_recording(x):
    assert plot.model(decompose([x, x + 1], 2)).axes[0].get_title() == "Data (recording 1 of 2)"


def test_the_page_and_the_channel_that_changed_most_are_shown(rng, drawn, make_raw):
    clean = 1e-5 * rng.standard_normal((6000, 100))
    dirty = clean.copy()
    # An even choice of 64 channels would pass this one over.
    dirty[4200:4250, 40] += 2e-4
    raw = make_raw(dirty)
    raw.info["bads"] = ["ch40"]
    before, _, removed, overview = plot.before_after(
        raw, make_raw(clean).reorder_channels(raw.ch_names[::-1])
    ).axes
    assert before.get_xlim() == pytest.approx((40, 49.99))
    assert before.get_ylabel() == "64 of 100 channels"
    (changed,) = np.flatnonzero(np.ptp(drawn(removed), axis=0))
    assert before.yaxis.get_major_formatter()(10 * (64 - changed)) == "ch40"
    times, sizes = overview.lines[1].get_data()
    assert 42 <= times[sizes.argmax()] <= 42.5


def test_signals_of_different_lengths_are_refused(x):
    for draw in (plot.before_after, plot.spectra):
        with pytest.raises(InputError, match=r"500 samples.*499"):
            draw(x, x[1:])


def test_a_huge_recording_is_only_sampled(counted_rows, monkeypatch):
    monkeypatch.setattr("sigpca.plot.components.MOST_VALUES", 2**20)
    recording, reads = counted_rows
    pca = decompose(recording.source.read(0, 2000), 2)
    for draw in (plot.model, plot.scores, plot.biplot, lambda _, x: plot.spectra(x, x)):
        reads.clear()
        draw(pca, recording)
        assert 0 < sum(reads) < 3e6


def test_scree_shows_shares_and_the_floor_that_set_the_rank(x):
    shares, evidence = plot.scree(decompose(x)).axes
    variances = np.linalg.eigvalsh(np.cov(x.T))[::-1]
    assert_allclose([bar.get_height() for bar in shares.patches], variances / variances.sum())
    assert shares.lines[0].get_ydata()[-1] == pytest.approx(1)
    signal, noise, floor = (line.get_ydata() for line in evidence.lines)
    assert (len(signal), len(noise)) == (2, 6)
    assert signal.min() > floor[1] >= noise.max()


def test_loads_as_bars_heat_map_and_table(x):
    pca = decompose(pd.DataFrame(x, columns=list("abcdefgh")), 3)
    bars = plot.loads(pca, ["PC3", 0])
    assert_array_equal([[bar.get_width() for bar in ax.patches] for ax in bars.axes], pca.loads.T[[2, 0]])
    assert [text.get_text() for text in bars.axes[0].get_yticklabels()] == list("abcdefgh")
    assert_array_equal(plot.loads(pca, kind="heatmap").axes[0].images[0].get_array(), pca.loads)
    table = plot.loads_table(pca)
    assert table.loc["c", "PC2"] == pca.loads[2, 1]
    table.iloc[0, 0] = 9
    assert pca.loads[0, 0] != 9


def test_scores_run_down_from_pc1_with_their_own_gains(x, drawn):
    pca = decompose(x, 3)
    left, right = pyplot.subplots(1, 2)[1]
    sigpca.multiplot(x[:, :3], ax=left)
    plot.scores(pca, ax=right)
    heights = centred(drawn(right))[:, ::-1]
    assert_allclose(heights / heights.std(axis=0), pca.scores / pca.scores.std(axis=0), atol=1e-9)
    assert_allclose(np.ptp(heights, axis=0), 9)
    assert right.get_yticklabels()[-1].get_text().startswith("PC1 (")


def test_a_biplots_points_times_its_arrows_are_the_model(x):
    pca = decompose(x, 2)
    (ax,) = plot.biplot(pca).axes
    tips = {name.get_text(): arrow.xy for arrow, name in zip(ax.texts[::2], ax.texts[1::2], strict=True)}
    product = ax.collections[0].get_offsets().data @ np.transpose([tips[name] for name in pca.channels])
    model = centred(pca.reconstruct())
    assert_allclose(product / product.std(), model / model.std(), atol=1e-9)


def test_spectra_agree_with_welch_in_microvolts(rng, make_raw):
    x = (
        1e-5 * rng.standard_normal((4000, 3))
        + 1e-4 * np.sin(2 * np.pi * 0.2 * np.arange(4000))[:, None]
        + 0.06
    )
    (ax,) = plot.spectra(make_raw(x), make_raw(x / 10)).axes
    frequencies, power = welch(1e6 * x, 100, nperseg=400, axis=0)
    before, after = ax.lines
    assert_allclose(before.get_xdata(), frequencies[1:])
    assert_allclose(before.get_ydata(), np.median(10 * np.log10(power[1:]), axis=1), atol=1e-6)
    assert_allclose(after.get_ydata(), before.get_ydata() - 20, atol=1e-6)
    assert ax.get_ylabel() == "Power (dB re 1 µV²/Hz)"


def test_spectra_bridge_gaps_and_part_kinds(rng, make_raw):
    x = rng.standard_normal((3000, 3)) + 5 * np.sin(2 * np.pi * 0.1 * np.arange(3000))[:, None]
    x[rng.random(x.shape) < 0.05] = np.nan
    figure = plot.spectra(make_raw(x * [1e-5, 1e-13, 1], ["eeg", "mag", "stim"]))
    assert [ax.get_title() for ax in figure.axes] == ["1 eeg channel", "1 mag channel"]
    for ax in figure.axes:
        assert ax.lines[0].get_xdata()[ax.lines[0].get_ydata().argmax()] == 10


EVERY_FIGURE = {
    "model": lambda pca, x: plot.model(pca),
    "scree": lambda pca, x: plot.scree(pca),
    "bars": lambda pca, x: plot.loads(pca),
    "heatmap": lambda pca, x: plot.loads(pca, kind="heatmap"),
    "scores": lambda pca, x: plot.scores(pca),
    "biplot": lambda pca, x: plot.biplot(pca),
    "spectra": lambda pca, x: plot.spectra(x, pca.residual()),
}


@pytest.mark.parametrize("name", EVERY_FIGURE)
@pytest.mark.parametrize("case", ["none", "one", "many", "tiny", "huge"])
def test_awkward_models_draw_without_a_warning(rng, name, case):
    if case == "many":
        x, count = rng.standard_normal((320, 300)), None
    elif case == "none":
        x, count = rng.standard_normal((1500, 6)), "auto"
    else:
        x = rng.standard_normal((1500, 3)) * [1, 2, 0] * {"tiny": 1e-200, "huge": 1e200}.get(case, 1)
        count = 1 if case == "one" else None
    pca = decompose(x, count)
    assert (pca.n_components == 0) == (case == "none")
    figure = EVERY_FIGURE[name](pca, x)
    figure.draw_without_rendering()
    assert all(np.isfinite(ax.axis()).all() for ax in figure.axes)


def test_bad_choices_are_refused(x):
    pca = decompose(synth.two_components(noise=0.1).data)
    with pytest.raises(InputError, match="'bars' or 'heatmap'"):
        plot.loads(pca, kind="pie")
    with pytest.raises(InputError, match="room for bars of 1 component"):
        plot.loads(pca, [0, 1], ax=pyplot.subplots()[1])
    with pytest.raises(InputError, match="two different"):
        plot.biplot(pca, pair=(0, "PC1"))
    with pytest.raises(InputError, match="no component PC12"):
        plot.scores(pca, components="PC12")
    with pytest.raises(InputError, match="at least 8"):
        plot.spectra(x[:5, :2])


def test_a_flat_last_panel_still_carries_the_scale_bar():
    x = sigpca.synth.two_components().data
    assert [text.get_text() for text in plot.before_after(x, x).axes[2].texts] == ["2 units"]


def test_a_rotated_model_with_every_component_leaves_a_residual_to_see():
    x = sigpca.synth.two_components(noise=0.1).data
    pca = sigpca.decompose(x).rotate("varimax")
    title = f"Model: 2 components ({pca.explained_ratio[:2].sum():.1%} in the fit)"
    assert plot.model(pca, x).axes[1].get_title() == title


@pytest.mark.parametrize(
    "draw", [plot.model, plot.scree, plot.scores, plot.loads, plot.loads_table, plot.biplot]
)
def test_data_in_place_of_a_decomposition_is_named(draw):
    with pytest.raises(sigpca.InputError, match="needs a decomposition"):
        draw(np.eye(3))
