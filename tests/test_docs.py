"""Every example in a docstring, the README or the manual is run."""

import doctest
import pkgutil
import re
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pytest

import mlfast

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(mlfast.__path__, "mlfast.")
    if "_kernels" not in module.name and "__main__" not in module.name
]


def examples():
    """Return each docstring that holds an example, once."""
    finder, found = doctest.DocTestFinder(), {}
    for name in MODULES:
        with suppress(ImportError):  # it needs a package that is not installed
            found |= {test.docstring: test for test in finder.find(import_module(name), globs={})}
    for name in mlfast.__all__:  # public classes name the package as their module
        tests = finder.find(getattr(mlfast, name), name, module=False, globs={})
        found |= {test.docstring: test for test in tests}
    return [pytest.param(test, id=test.name) for test in found.values() if test.examples]


def run(tests):
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not sum(runner.run(test).failed for test in tests)


@pytest.mark.parametrize("docstring", examples())
def test_docstrings(docstring, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run([docstring])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    for package in re.findall(r"<!-- needs (\w+) -->", text):
        pytest.importorskip(package)
    assert "```python" not in text, "write examples as pycon blocks, so that they are run"
    examples = text.replace("\n```", "\n\n")
    run([doctest.DocTestParser().get_doctest(examples, {}, page.name, str(page), 0)])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", mlfast.__all__)
def test_public_functions_have_an_example(name):
    thing = getattr(mlfast, name)
    assert "$" not in thing.__doc__
    assert isinstance(thing, type) or ">>>" in thing.__doc__
