"""The examples, and the code in the README and the manual, run and print what they show."""

import doctest
import operator
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCES = [path for path in sorted(ROOT.glob("src/**/*.py")) if ">>>" in path.read_text("utf-8")]
DECIMAL = re.compile(r"(-?\d+\.\d*)")


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_docstrings(path):
    module = import_module(".".join(path.relative_to(ROOT / "src").with_suffix("").parts))
    result = doctest.testmod(module, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert result.attempted
    assert not result.failed


class RoundingChecker(doctest.OutputChecker):
    """Text and integers must match. A decimal may be off by 1 in its last digit, plus 3%.

    Another processor or library rounds differently, which can send a fit down another path.
    """

    def check_output(self, want, got, optionflags):
        wanted, found = DECIMAL.split(want), DECIMAL.split(got)
        texts = ([text.split() for text in parts[::2]] for parts in (wanted, found))
        return operator.eq(*texts) and all(map(self._is_close, wanted[1::2], found[1::2]))

    @staticmethod
    def _is_close(wanted, found):
        last_digit = 10.0 ** -len(wanted.partition(".")[2])
        return abs(float(found) - float(wanted)) <= last_digit + 0.03 * abs(float(wanted))


def run_page(text):
    """Run the code blocks in one namespace, and report each shown output that is wrong."""
    names, reports = {}, []
    runner = doctest.DocTestRunner(RoundingChecker(), verbose=False)
    for block in re.finditer(r"```(python|pycon)\n(.*?)```", text, re.DOTALL):
        if block[1] == "python":
            exec(block[2], names)
        else:
            line = text.count("\n", 0, block.start(2))
            test = doctest.DocTestParser().get_doctest(block[2], names, "page", "page", line)
            runner.run(test, out=reports.append, clear_globs=False)
            names = test.globs
    return "".join(reports)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    ("shown", "is_right"),
    [
        ("recall 0.57 of 120", True),
        ("recall   0.59  of 120", True),
        ("recall 0.6 of 120", True),
        ("recall 0.61 of 120", False),
        ("recall -0.57 of 120", False),
        ("recall 0.57 of 121", False),
        ("precision 0.57 of 120", False),
        ("recall 0.57 of 120 0.57", False),
        ("", False),
    ],
)
def test_a_wrong_output_is_reported(shown, is_right):
    page = f"```python\nx = 0.57\n```\n```pycon\n>>> print('recall', x, 'of 120')\n{shown}\n```"
    assert (run_page(page) == "") == is_right


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages_run_and_show_their_output(page, tmp_path, monkeypatch):
    text = page.read_text("utf-8")
    for name in re.findall(r'"(benchmarks/data/.+?)"', text):  # Windows restricts symbolic links
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    with pd.option_context("display.width", 100, "display.max_columns", 20):  # on any terminal
        report = run_page(text)
    if report:
        pytest.fail(report, pytrace=False)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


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
