"""Prints constraints that hold each dependency and extra to its oldest declared release."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in requirements:
        name, floor = requirement.split(">=")
        print(f"{name.partition('[')[0]}=={floor}")
