"""The rules of the layout that import-linter does not check."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "src/pytest_rag"
UNDOCUMENTED = re.compile(
    r"\b(_pytest|xdist\.\w+|dsession|capturemanager|workerinput|gateway|shouldfail|shouldstop"
    r"|testscollected|testsfailed|genitems|lastfailed|reprcrash|wasxfail|repr_failure|inicfg"
    r"|known_args_namespace|rewrite_hook|Interrupted)\b"
)


def entries(folder):
    return {
        path.name for path in folder.iterdir() if path.suffix == ".py" or any(path.glob("*.py"))
    }


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("pytest_rag", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(imports) > 100


def test_private_parts_of_pytest_and_xdist_are_used_in_one_package():
    found = set()
    for path in PACKAGE.glob("plugin/**/*.py"):
        source = path.read_text(encoding="utf-8")
        private = (
            ast.unparse(node)
            for node in ast.walk(ast.parse(source))
            if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr)
        )
        foreign = [name for name in private if not re.fullmatch(r"(self|os|threading)\.\w+", name)]
        if foreign or UNDOCUMENTED.search(source):
            found.add(path.relative_to(PACKAGE).parts[1])
    assert found == {"internals"}


def test_the_architecture_page_names_every_top_level_entry():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    assert [name for name in entries(PACKAGE) if not re.search(f"`{name}/?`", page)] == []


def test_the_tests_have_the_folders_of_the_source():
    tests, source = (
        {name for name in entries(folder) if not name.endswith(".py")}
        for folder in (ROOT / "tests", PACKAGE)
    )
    assert tests - {"support", "extras"} == source
