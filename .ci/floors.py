"""Print a pin for every lower bound that pyproject.toml sets on what users install."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["plot"], *extras["dask"]]:
    name, extra, floor = re.fullmatch(r"([\w-]+)(?:\[(\w+)\])?>=([\d.]+)", requirement).groups()
    # Dask's extra is a package of the same version.
    print(*(f"{each}=={floor}" for each in (name, extra) if each))
