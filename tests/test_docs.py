"""The manual's examples run, and it names everything that users can type."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest
from support import ROOT, cli, slow

import cardsim_parallel as cp
from cardsim_parallel.casino.config import GAMES, game_class
from cardsim_parallel.cli import cli as commands
from cardsim_parallel.inputs.settings import Settings
from cardsim_parallel.registry import load_plan

PAGES = [ROOT / f"{name}.md" for name in ("README", "CHANGELOG", "CONTRIBUTING")]
PAGES += sorted((ROOT / "docs").glob("*.md"))
TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}
MANUAL = "\n".join(TEXTS.values())
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.parametrize(
    "page",
    [
        slow(page) if page.name in ("best-play.md", "variants.md") else page
        for page in PAGES
        if re.search("```(sh|toml|python)", TEXTS[page])
    ],
    ids=lambda page: page.name,
)
def test_examples_run_and_print_what_is_shown(page, capsys):
    printed = None
    for adjoins, language, code in re.findall(r"(`\n\n)?```(\w+)\n(.*?)``(?=`)", TEXTS[page], re.S):
        if (
            language == "text" and printed and adjoins
        ):  # straight after an example, it is that one's output
            for piece in code.split("...\n"):
                assert piece in printed
        printed = None
        if language == "python":
            exec(code, {"__name__": "example"})
            printed = capsys.readouterr().out
        elif language == "toml":
            assert cp.run(tomllib.loads(code), trials=20).summary["complete"]
            if name := re.match(r"# (\S+\.toml)", code):
                Path(name[1]).write_text(code)
        elif language == "sh":
            lines = [shlex.split(line, comments=True) for line in code.splitlines()]
            assert {line[0] for line in lines} == {"cardsim-par"}
            printed = "".join(cli(*line[1:]).stdout for line in lines)


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", TEXTS[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", TEXTS[path], re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_config_key_and_word_is_documented():
    for name in GAMES:
        game_class(name)
    load_plan(ROOT / "configs" / "baccarat_systems.toml")  # with that, all settings are imported
    tables = Settings.__subclasses__()
    for table in tables:
        tables += table.__subclasses__()
    tables = [table for table in tables if table.__module__.startswith("cardsim_parallel")]
    tables = [table for table in tables if table.__name__ != "Purse"]  # flags are tested next
    assert len(tables) >= 11
    for table in tables:
        for field in msgspec.structs.fields(table):
            assert f"`{field.name}`" in MANUAL, field.name
            for words in re.findall(r"Literal\[(.*?)\]", str(field.type)):
                for word in re.findall("'(.*?)'", words):
                    assert re.search(f'[`"]{word}[`"]', MANUAL), word


def test_every_command_flag_and_exported_name_is_documented():
    for name, command in commands.commands.items():
        assert f"`{name} " in MANUAL
        assert "Usage" in cli(name, "--help").stdout
        for flag in (flag for param in command.params for flag in param.opts if flag[0] == "-"):
            assert flag in MANUAL
    for name in cp.__all__:
        entry = f"::: cardsim_parallel.{name}\n" if name != "__version__" else f"`{name}`"
        assert entry in TEXTS[ROOT / "docs" / "reference.md"]
        assert getattr(cp, name)


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("casino_war", r"Return -2\.\d+% ± 0\.07\d%; exactly -2\.877%"),
        ("parfor_pi", r"pi = 3\.14"),
        ("simple_blackjack", r"After \d+ rounds"),
    ],
)
def test_example_scripts(script, printed):
    command = [sys.executable, ROOT / "examples" / f"{script}.py"]
    assert re.match(printed, subprocess.check_output(command, encoding="utf-8"))
    assert not list(Path().iterdir())
