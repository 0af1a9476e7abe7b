"""The layout that docs/architecture.md describes."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import rising_select

PACKAGE = Path(rising_select.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
del MODULES["__init__"]  # It exports from every layer.


def layers():
    """The first column of the page's table of folders, from the top."""
    page = (PACKAGE.parent / "docs" / "architecture.md").read_text()
    rows = re.findall(r"^\| (`.*?) \|", page.partition("## Folders")[2].partition("\n## ")[0], re.M)
    return [re.findall(r"`(\w+)", row) for row in rows]


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("rising_select"):
            for each in node.names:
                names = (f"{node.module}.{each.name}", node.module)
                inner = (name.removeprefix("rising_select.") for name in names)
                yield from [name for name in inner if name in MODULES][:1]


def test_imports_run_from_the_top_of_the_table_down():
    depth = {name: place for place, row in enumerate(layers()) for name in row}
    assert depth.keys() == {name.partition(".")[0] for name in MODULES}
    upwards = [
        (module, target)
        for module, path in MODULES.items()
        for target in imported_by(path)
        # The entry of `_upgrade/` imports nothing, and any layer may call it.
        if target != "_upgrade"
        and (own := module.partition(".")[0]) != (other := target.partition(".")[0])
        and depth[other] <= depth[own]
    ]
    assert upwards == []


def test_no_module_imports_itself_through_others():
    graph = {module: set(imported_by(path)) for module, path in MODULES.items()}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_a_folder_can_be_read_at_a_glance():
    folders = {path.parent for path in MODULES.values()}
    assert [each.name for each in folders if len(list(each.glob("*.py"))) > 14] == []


def test_only_one_folder_knows_of_old_releases():
    naming = [
        name for name, path in MODULES.items() if re.search(r"\b0\.[12]\.0\b", path.read_text())
    ]
    assert naming
    assert [name for name in naming if not name.startswith("_upgrade")] == []
