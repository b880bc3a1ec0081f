import ast
import re
import tomllib
from collections import Counter

from packaging.requirements import Requirement

from harness.servers import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
NEEDED = {each.name: each.specifier for each in map(Requirement, PROJECT["dependencies"])}


def test_a_space_installs_the_projects_own_dependencies():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    installed = {
        each.name: each.specifier for each in (Requirement(line) for line in lines if line[0] != "#")
    }
    for name in ("torch", "torchvision"):
        assert str(installed[name]).removeprefix("==") in NEEDED[name]
        installed[name] = NEEDED[name]
    assert installed == NEEDED


def test_the_spaces_gradio_is_one_that_the_project_accepts():
    assert (
        re.search(r"^sdk_version: (\S+)$", (ROOT / "README.md").read_text("utf-8"), re.M)[1]
        in NEEDED["gradio"]
    )


def test_no_class_name_is_defined_twice():
    trees = (ast.parse(path.read_text("utf-8")) for path in (ROOT / "eraselora").rglob("*.py"))
    names = Counter(node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_the_package_has_few_parts_and_the_guide_names_them():
    parts = {
        path.stem for path in (ROOT / "eraselora").iterdir() if path.suffix == ".py" or any(path.glob("*.py"))
    }
    guide = (ROOT / "docs/contributing.md").read_text("utf-8")
    assert len(parts) <= 16
    assert {part for part in parts if f"`{part}`" not in guide} == {"__init__", "__main__"}
