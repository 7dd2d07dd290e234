"""Draw the pictures of the walk-throughs and of plots.md again: python docs/images/draw.py

Each page's Python blocks run in order. Where a picture follows a block, it is the block's first figure.
"""

import contextlib
import io
import re
import shutil
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BLOCK_AND_PICTURE = re.compile(r"^```python\n(.*?)^```\n(?:\n!\[[^]]*\]\(([^)]+)\))?", re.M | re.S)
WIDTH = 1000  # pixels: a little over the site's column of text


def save_first_figure(path: Path) -> None:
    figure, drawn = plt.figure(plt.get_fignums()[0]), io.BytesIO()
    figure.savefig(drawn, dpi=WIDTH / figure.get_figwidth())
    # A palette makes the file a third of the size.
    Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(path, optimize=True)


def draw(page: Path) -> None:
    names: dict[str, object] = {}
    for code, picture in BLOCK_AND_PICTURE.findall(page.read_text(encoding="utf-8")):
        exec(code, names)
        if picture:
            save_first_figure(page.parent / picture)
        plt.close("all")


if __name__ == "__main__":
    plt.switch_backend("agg")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        shutil.copytree(ROOT / "data", "data")
        for page in [*sorted((ROOT / "docs/start").glob("*.md")), ROOT / "docs/plots.md"]:
            draw(page)
