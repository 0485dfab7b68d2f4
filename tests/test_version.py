import tomllib
from pathlib import Path

import mlfast


def test_the_package_has_the_declared_version():
    text = (Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8")
    assert mlfast.__version__ == tomllib.loads(text)["project"]["version"]
