"""The plotted numbers against values from running the texts' own code in Octave and R 4.2.2."""

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy.stats import norm

from sigpca import InputError, plot, primers, synth

ACROSS, ALONG = 2 * np.pi * np.linspace(0, 1, 11), 2 * np.pi * np.linspace(0.01, 1, 100)
L1, L2, S1, S2 = np.sin(ACROSS), np.cos(ACROSS), 2 * np.sin(ALONG), np.cos(ALONG)
FAST = np.sin(4 * ALONG)
LOADS = np.array([[0.707289727041, 0.706923787988], [0.706923787988, -0.707289727041]])
VARIANCES = np.array([1.532848066908, 0.091753134706])
POINTS = synth.two_variables() - synth.two_variables().mean(axis=0)


@pytest.fixture(autouse=True)
def _offscreen():
    with plot.offscreen():
        yield


def close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-9)


def stack(ax):
    return (np.transpose([line.get_ydata() for line in ax.lines[:11]]) - np.arange(10, 120, 10)) / 5


def arrows(ax):
    return np.array(
        [np.subtract(text.xy, text.xyann) for text in ax.texts if getattr(text, "arrow_patch", None)]
    )


def test_stacked_data():
    close(stack(primers.stacked_data().axes[0]), np.outer(FAST, L1))


def test_the_schematic_has_the_load_down_the_side_and_the_score_on_top():
    _, top, side, body = primers.outer_product().axes
    close(top.lines[0].get_ydata(), FAST)
    close(side.lines[0].get_xdata(), L1)
    close(stack(body), np.outer(FAST, L1))
    assert (side.get_ylim(), top.get_xlim()) == (body.get_ylim(), body.get_xlim())


def test_one_component_model():
    _, model, load, score = primers.one_component_model().axes
    close(stack(model), np.outer(FAST, L1))
    close([line.get_ydata().ravel() for line in load.lines[:2]], [L1, L1 / 5**0.5])
    close([line.get_ydata().ravel() for line in score.lines[:2]], [FAST, FAST * 5**0.5])
    close(np.linalg.norm(score.lines[1].get_ydata()), 15.8113883008)


def test_two_component_model():
    axes = primers.two_component_model().axes
    first, second = np.outer(S1, L1), np.outer(S2, L2)
    close([stack(ax) for ax in axes], [first + second, first, second, first + second])
    assert [ax.get_title() for ax in axes[1:3]] == ["Component 1 (76.9%)", "Component 2 (23.1%)"]
    assert len({ax.get_ylim() for ax in axes}) == 1


def test_loads_and_scores_lie_on_the_truth():
    for ax, truth in zip(primers.loads_and_scores().axes, (L1, S1, L2, S2), strict=True):
        close([line.get_ydata() for line in ax.lines[:2]], [truth, truth])


def test_the_nearly_one_dimensional_scatter_has_its_axes_found():
    left, right = primers.nearly_one_dimensional().axes
    variances, vectors = np.linalg.eigh(np.cov(left.collections[0].get_offsets().T))
    assert variances[1] > 0.99 * variances.sum()
    close(arrows(right)[0] @ vectors[:, 0], 0)


def test_the_residual_shrinks_as_components_are_peeled_off():
    axes = primers.peeling().axes
    close([(stack(ax) ** 2).sum() for ax in axes[:5]], [1300, 300, 0, 1000, 300])
    close([bar.get_height() for bar in axes[5].patches], [100, 300 / 13, 0])


def test_pca_merges_two_sources_and_a_rotation_parts_them():
    truth = synth.two_sources().loads
    truth = truth / np.linalg.norm(truth, axis=0)

    def overlaps(ax):
        return np.abs(np.array([line.get_ydata() for line in ax.lines[2:4]]) @ truth)

    _, merged, _, parted, _ = primers.gone_bad().axes
    assert overlaps(merged)[0].min() > 0.6
    assert np.diag(overlaps(parted)).min() > 0.999
    close(overlaps(primers.gone_bad(0).axes[3]), overlaps(merged))


def test_1a_to_1c():
    scatter, vectors, projections = primers.eigenvectors().axes
    close(scatter.collections[0].get_offsets(), POINTS)
    close(arrows(vectors), 5 * (LOADS * VARIANCES**0.5 / (VARIANCES**0.5).sum()).T)
    feet = np.array(projections.collections[1].get_segments())[:, 1]
    close(feet @ LOADS, POINTS @ LOADS * [1, 0])
    along, height = (projections.lines[-1].get_xydata() @ LOADS).T
    close(-height, 5 * norm.pdf(along, scale=VARIANCES[0] ** 0.5))


def test_2a_and_2b():
    both, first = primers.principal_components().axes
    close(np.cov(both.collections[0].get_offsets().T), np.diag(VARIANCES))
    close(first.collections[0].get_offsets(), POINTS @ LOADS * [1, 0])
    assert both.get_xlabel().endswith("1.53 (94%)")
    assert both.get_ylabel().endswith("0.09 (6%)")


def test_3a_and_3b():
    for ax, basis in zip(primers.vectors().axes, (np.eye(2), LOADS), strict=True):
        close(np.transpose([ax.collections[0].U, ax.collections[0].V]), POINTS @ basis)
        close(arrows(ax), LOADS.T @ basis)


def test_the_ten_variables_fall_into_their_three_groups():
    groups = np.repeat([0, 1, 2], [5, 4, 1])
    tables = [ax.images[0].get_array().data for ax in primers.ten_variables().axes]
    for table in tables:
        assert np.abs(table).argmax(axis=1).tolist() == groups.tolist()
        close(np.linalg.norm(table, axis=0), 1)
    assert ((tables[-1] != 0) == np.eye(3, dtype=bool)[groups]).all()


def test_change_of_basis():
    standard, turned = primers.change_of_basis().axes
    close(arrows(standard), [[2, 0], [0, 3]])
    close(arrows(turned), (LOADS * [3.535350818, -0.708021605]).T)
    close(arrows(primers.change_of_basis((-1, 0.5)).axes[1]).sum(axis=0), [-1, 0.5])
    with pytest.raises(InputError, match="two finite numbers"):
        primers.change_of_basis((1, 2, 3))


def test_save_all_writes_every_figure_and_holds_none(tmp_path):
    held = pyplot.get_fignums()
    paths = primers.save_all(tmp_path / "new" / "folder", "svg")
    assert [path.stem for path in paths] == list(primers.FIGURES)
    assert sorted(paths) == sorted(paths[0].parent.iterdir())
    assert all(path.stat().st_size > 10_000 for path in paths)
    assert pyplot.get_fignums() == held


def test_save_all_refuses_before_writing_anything(tmp_path):
    mine = tmp_path / "tutorial_5_change_of_basis.png"
    mine.write_text("mine")
    for out_dir, format, message in (
        (tmp_path, "png", "already exists"),
        (tmp_path / "new", "gif", "png, svg or pdf"),
        (mine, "png", "Cannot make the folder"),
    ):
        with pytest.raises(InputError, match=message):
            primers.save_all(out_dir, format)
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "mine"
