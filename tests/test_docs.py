"""The README and the manual: every snippet runs, every page is listed, every public name is documented."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import fxr
import fxr.sklearn

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))
SNIPPET = re.compile(r"^( *)```python *\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def snippets(text):
    """Each block, padded so that a traceback gives its line in the page."""
    for block in SNIPPET.finditer(text):
        yield "\n" * text.count("\n", 0, block.start(2)) + re.sub(f"(?m)^{block[1]}", "", block[2])


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in [ROOT / "README.md", *PAGES] if "```python" in read(page)], ids=lambda p: p.name
)
def test_snippets_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")  # so that no snippet opens a window
    names, blocks = {"__name__": "__main__"}, list(snippets(read(page)))
    assert len(blocks) == read(page).count("```python")
    for block in blocks:
        exec(compile(block, str(page), "exec"), names)
        plt.close("all")


def test_the_index_lists_every_page():
    trees = re.findall(r"```\{toctree\}(.*?)```", read(ROOT / "docs/index.md"), re.DOTALL)
    listed = re.findall(r"(?m)^[\w-]+$", "".join(trees))
    assert sorted([*listed, "index"]) == sorted(page.stem for page in PAGES)


def test_the_api_page_lists_every_public_name():
    tables = re.findall(r"module:: (\S+)(.*?)```", read(ROOT / "docs/api.md"), re.DOTALL)
    listed = {f"{module}.{name}" for module, table in tables for name in re.findall(r"(?m)^ +(\w+)$", table)}
    modules = [fxr, fxr.beta, fxr.datasets, fxr.exclude, fxr.metrics, fxr.plot, fxr.sklearn]
    public = {f"{m.__name__}.{name}" for m in modules for name in m.__all__ if callable(getattr(m, name))}
    assert listed == public
