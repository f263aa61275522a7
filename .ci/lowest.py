"""Print the lowest version that pyproject.toml allows of each dependency, as constraints for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [project["optional-dependencies"][name] for name in ("study", "service", "fleet", "onnx")]
for requirements in (project["dependencies"], *extras):
    for name, _, floor in (requirement.partition(">=") for requirement in requirements):
        print(f"{name.partition('[')[0]}=={floor}")
