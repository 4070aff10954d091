import ast

import pytest
from support import ROOT

PACKAGE = ROOT / "cardsim_parallel"
# Each may import only those before it.
LAYERS = """
version errors notices arrays native inputs stats storage parallel report casino registry engine api
cli __main__ __init__
"""


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("cardsim_parallel"):
            inner = node.module.split(".")[1:]
            yield from [inner] if inner else ([alias.name] for alias in node.names)


def test_imports_run_one_way():
    order = LAYERS.split()
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for module in imports(path):
            assert order.index(module[0]) <= order.index(layer), (path, module)


@pytest.mark.parametrize(
    ("part", "unknown"),
    [
        ("parallel", {"casino", "stats"}),
        ("casino", {"parallel"}),
    ],
)
def test_the_runner_knows_no_cards_and_games_no_processes(part, unknown):
    used = {module[0] for path in (PACKAGE / part).rglob("*.py") for module in imports(path)}
    assert used
    assert not used & unknown
