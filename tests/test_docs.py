"""The examples, and the code in the README and the manual, run as they are written."""

import doctest
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCES = [path for path in sorted(ROOT.glob("src/**/*.py")) if ">>>" in path.read_text("utf-8")]


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_docstrings(path):
    module = import_module(".".join(path.relative_to(ROOT / "src").with_suffix("").parts))
    result = doctest.testmod(module, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages_run_and_their_links_resolve(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    (tmp_path / "benchmarks").symlink_to(ROOT / "benchmarks")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    links = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("quickstart", "G-mean"),
        ("late_flights", "the first alert is late"),
        ("parquet_folder", "from 3 files"),
    ],
)
def test_examples(name, expected, tmp_path):
    command = [sys.executable, ROOT / "examples" / f"{name}.py"]
    assert expected in subprocess.check_output(command, cwd=tmp_path, text=True)


def test_ci_pins_the_oldest_versions_that_are_allowed():
    floors = re.findall(r'"([\w-]+)(?:\[.*?\])?>=([\d.]+)"', (ROOT / "pyproject.toml").read_text())
    pins = dict(re.findall(r"(.+)==(.+)", (ROOT / ".ci" / "oldest.txt").read_text()))
    build = " ".join(
        tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    )
    for name, version in floors:
        if name in pins or name not in build:
            assert pins[name].removesuffix(".0").removesuffix(".0") == version.removesuffix(".0")
