"""What the seams and the public names promise. import-linter checks who imports whom."""

import ast
import collections
import doctest
import inspect
import re
import subprocess
import sys
import typing

import pytest
from support import HELPERS, ROOT

import cardsim_parallel as cp

PACKAGE = ROOT / "cardsim_parallel"


def test_a_kernel_is_called_only_by_the_wrapper_beside_it():
    kernels = 0
    for path in PACKAGE.rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
        names = {x: {y.id for y in ast.walk(x) if isinstance(y, ast.Name)} for x in functions}
        for function in functions:
            if "kernel" in map(ast.unparse, function.decorator_list):
                kernels += 1
                (wrapper,) = (used for used in names.values() if function.name in used)
                assert function.name.startswith("_")
                assert "require" in wrapper, function.name
    assert kernels > 10


def test_the_engine_runs_a_simulation_that_has_no_cards():
    script = HELPERS / "dice.py"
    loaded = subprocess.check_output([sys.executable, script], text=True).split()
    assert "cardsim_parallel.engine.verify" in loaded
    assert not [name for name in loaded if "casino" in name]


@pytest.mark.parametrize("name", sorted({*cp.__all__} - {"__version__", "ConfigSource"}))
def test_a_public_name_explains_itself_with_examples_that_run(name):
    value = getattr(cp, name)
    assert not value.__doc__.startswith(f"{name}(")  # what a dataclass gets without one
    members = [x for key, x in vars(value).items() if inspect.isfunction(x) and key[0] != "_"]
    assert all(member.__doc__ for member in members)
    if inspect.isfunction(value):
        assert ">>>" in value.__doc__
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(value):
        assert runner.run(example).failed == 0


def test_the_types_in_public_signatures_are_public():
    def ours(kind):
        for inner in kind if isinstance(kind, list) else typing.get_args(kind):
            yield from ours(inner)
        if inspect.isclass(kind) and kind.__module__.startswith("cardsim_parallel"):
            yield kind.__name__

    found = set()
    for value in (getattr(cp, name) for name in cp.__all__ if name != "Shoes"):
        if inspect.isfunction(value) or inspect.isclass(value):
            for name, kind in typing.get_type_hints(value).items():
                if not name.startswith("_"):
                    found.update(ours(kind))
    # Only a study's tally has these, and users are given only a game's.
    of_studies = {"FigureTotals", "ArrayTotals", "Need", "Moments", "GroupSums", "Distribution"}
    of_studies |= {"TrialLog", "_StudyOptions"}  # the second only lists keywords
    assert {"Result", "Table"} <= found - of_studies <= set(cp.__all__)


def test_no_two_classes_of_the_runner_share_a_name():
    names = collections.Counter()
    for path in PACKAGE.rglob("*.py"):
        if "casino" not in path.relative_to(PACKAGE).parts:
            tree = ast.parse(path.read_text(encoding="utf-8"))
            names.update(node.name for node in tree.body if isinstance(node, ast.ClassDef))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_the_architecture_page_names_only_files_and_classes_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    files = [path.as_posix() for path in [*PACKAGE.rglob("*.py"), *ROOT.glob("tests/**/*.py")]]
    for name in re.findall(r"`([\w/]+\.py)`", page):
        assert any(file.endswith(f"/{name}") for file in files), name
    source = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    for name in set(re.findall(r"`([A-Z][a-z]\w+)`", page)) - {"None"}:
        assert re.search(rf"^class {name}\b", source, re.MULTILINE), name


def test_what_the_benchmarks_and_validations_import_is_there():
    imports = 0
    for path in [*ROOT.glob("benchmarks/*.py"), *ROOT.glob("validation/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("cardsim_parallel"):
                exec(ast.unparse(node), {})
                imports += 1
    assert imports > 5
