"""Prints each dependency in pyproject.toml, pinned to its lower bound."""

import tomllib
from pathlib import Path

settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))
project, tests = settings["project"], settings["dependency-groups"]["test"]
for requirements in [project["dependencies"], *project["optional-dependencies"].values(), tests]:
    print("\n".join(requirements).replace(">=", "=="))
