import gc
import weakref
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from sigpca import InputError, decompose, multiplot, plot
from sigpca.plot import style

NAMES = ["$x_1$", "_hidden", r"$\nonsense{$", "POL $A1", r"a\$b", "<b>&"]


def words(figure, path):
    with mpl.rc_context({"svg.fonttype": "none"}):
        plot.save_figure(figure, path)
    return {text.text for text in ElementTree.parse(path).iterfind(".//{*}text")}


@pytest.mark.parametrize("draw", [plot.model, plot.loads, plot.biplot])
def test_names_are_drawn_as_typed(rng, tmp_path, draw):
    pca = decompose(pd.DataFrame(rng.standard_normal((50, 6)), columns=NAMES), 2)
    assert set(NAMES) <= words(draw(pca), tmp_path / "names.svg")


def test_legends_keep_every_label(tmp_path):
    figure, ax = style.subplots(size=(4, 3))
    style.legend(ax, ax.plot(np.eye(6)), NAMES)
    assert set(NAMES) <= words(figure, tmp_path / "legend.svg")


def test_a_missing_glyph_is_logged_and_not_printed(tmp_path, caplog):
    plot.save_figure(multiplot(pd.DataFrame({"温度": [1.0, 3.0, 2.0]})), tmp_path / "x.png")
    assert "Glyph" in caplog.text


def test_pyplot_holds_a_figure_until_it_is_saved(tmp_path):
    ax = multiplot(np.eye(3))
    assert pyplot.gcf() is ax.figure
    plot.save_figure(ax, tmp_path / "x.png")
    assert not pyplot.get_fignums()


def test_offscreen_figures_are_freed():
    with plot.offscreen():
        figures = [weakref.ref(multiplot(np.eye(3)).figure) for _ in range(25)]
    gc.collect()
    assert not pyplot.get_fignums()
    assert not any(figure() for figure in figures)


@pytest.mark.parametrize(("name", "start"), [("x.PNG", b"\x89PNG"), ("x.svg", b"<?xml"), ("x.pdf", b"%PDF")])
def test_saving_is_repeatable_and_never_replaces_unasked(tmp_path, name, start):
    path = plot.save_figure(multiplot(np.eye(3)), tmp_path / name)
    first = path.read_bytes()
    assert first.startswith(start)
    with pytest.raises(InputError, match="already exists"):
        plot.save_figure(multiplot(np.eye(4)), path)
    assert path.read_bytes() == first
    assert plot.save_figure(multiplot(np.eye(3)), path, overwrite=True).read_bytes() == first


def test_an_unknown_format_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="png, svg or pdf"):
        plot.save_figure(multiplot(np.eye(3)), tmp_path / "x.docx")
    assert not list(tmp_path.iterdir())
