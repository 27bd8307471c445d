"""Redraw the pictures of the tutorial and of the page on plots, by running those pages' own snippets."""

import re
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from PIL import Image

DOCS = Path(__file__).resolve().parents[1]
SNIPPET_AND_PICTURE = re.compile(r"```python\n(.*?)```\n+(?:!\[[^]]*\]\(([^)]*)\))?", re.DOTALL)


def save(path):
    plt.savefig(path, dpi=120)
    plt.close("all")
    Image.open(path).convert("RGB").quantize(256).save(path, optimize=True)  # a palette keeps the file small


if __name__ == "__main__":
    plt.rcParams["figure.figsize"] = 6, 3.8
    for page in ("tutorial.md", "plots.md"):
        names = {}
        with TemporaryDirectory() as folder, chdir(folder):
            for code, picture in SNIPPET_AND_PICTURE.findall((DOCS / page).read_text(encoding="utf-8")):
                exec(code, names)
                if picture:
                    save(DOCS / picture)
