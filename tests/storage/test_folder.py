"""The results folder: no run destroys other work, and damage is noticed and named."""

import json
import shutil
from pathlib import Path

import pytest
from support import DATA, cli, cli_json, refused, results_of, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.casino.baccarat.game import Baccarat
from cardsim_parallel.storage.folder import locked
from cardsim_parallel.storage.formats import digest

STORED = DATA / "format1"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.name[0] != "."}


def edit(path, old, new):
    content = Path(path).read_bytes()
    assert old in content
    Path(path).write_bytes(content.replace(old, new, 1))


def test_the_default_folder_holds_the_latest_run_and_others_move_aside():
    config = write_config(tables())
    cli("run", config)
    first = results_of("results/test")
    Path("results/test/notes.txt").write_text("mine")
    assert "Moved" not in cli("run", config, "--workers", 1).stderr  # the same finished run
    assert "test.1" in cli("run", config, "--seed", 2).stderr
    cli("run", config, "--seed", 2, "--shoes", 99)
    assert results_of("results/test.1") == first
    found = [cp.load(f"results/test{end}").summary for end in (".1", ".2", "")]
    assert [(run["seed"], run["trials"]) for run in found] == [(1, 100), (2, 100), (2, 99)]
    assert Path("results/test/notes.txt").read_text() == "mine"


def test_out_refuses_another_run_unless_forced():
    cli("run", write_config(tables(output={"report": True})), "--out", "out")
    Path("out/notes.txt").write_text("mine")
    before = contents("out")
    other = write_config(tables("blackjack"))
    assert "--force" in refused("run", other, "--out", "out")
    assert contents("out") == before
    cli("run", other, "--out", "out", "--force")
    assert set(contents("out")) == {
        "summary.json",
        "config.toml",
        "run.json",
        "checkpoint.json",
        "notes.txt",
    }


def test_an_unfinished_run_is_never_replaced_silently():
    shutil.copytree(STORED / "unfinished", "results/config")
    shutil.copy("results/config/config.toml", ".")
    before = contents("results/config")
    assert "resume" in refused("run", "config.toml", "--out", "results/config")
    cli("run", "config.toml")
    assert contents("results/config.1") == before


@pytest.mark.parametrize("name", ["score.txt", "config.toml", "summary.json", "run.json"])
def test_a_file_that_is_not_ours_is_never_replaced(name):
    Path("out").mkdir()
    Path("out", name).write_text("{}")
    assert f"{name} is in the way" in refused(
        "run", write_config(tables()), "--out", "out", "--force"
    )
    assert contents("out") == {name: b"{}"}


def test_nor_is_a_picture():
    Path("out").mkdir()
    Path("out/roads.png").write_text("mine")
    assert (
        "left as it is"
        in cli("run", write_config(tables(output={"report": True})), "--out", "out").stderr
    )
    assert Path("out/roads.png").read_text() == "mine"


def test_a_folder_in_use_is_refused():
    cli("run", write_config(tables()))
    with locked(Path("results/test")):
        for command in (
            ["run", "test.toml"],
            ["resume", "results/test"],
            ["report", "results/test"],
        ):
            assert "in use by another process" in refused(*command)


def truncate(path, size):
    Path(path).write_bytes(Path(path).read_bytes()[:size])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: truncate("run/checkpoint.json", 300), "checkpoint.json: is damaged or truncated"),
        (lambda: truncate("run/checkpoint.json", 0), "checkpoint.json: is damaged or truncated"),
        (
            lambda: edit("run/checkpoint.json", b'"banker": [', b'"banker": [1'),
            "checkpoint.json: is damaged",
        ),
        (lambda: edit("run/checkpoint.json", b'"format": 1', b'"format": 2'), "format 2, newer"),
        (lambda: Path("run/checkpoint.json").unlink(), "no checkpoint.json"),
        (lambda: truncate("run/score.txt", 500), "score.txt is truncated"),
        (lambda: edit("run/score.txt", b"B", b"P"), "score.txt is damaged"),
        (lambda: Path("run/score.txt").unlink(), "score.txt is missing"),
        (
            lambda: edit("run/config.toml", b"decks = 8", b"decks = 6"),
            "game.decks was 8 and is now 6",
        ),
        (lambda: edit("run/config.toml", b"seed = ", b"seed = 1"), "run.seed was"),
        (lambda: truncate("run/run.json", 10), "run.json is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_resume_names_damage_and_changes_nothing(damage, cause):
    shutil.copytree(STORED / "unfinished", "run")
    damage()
    before = contents("run")
    assert cause in refused("resume", "run")
    assert contents("run") == before


def test_a_run_does_not_resume_across_revisions_but_still_loads(monkeypatch):
    cp.run(tables(), out="out")
    monkeypatch.setattr(Baccarat, "revision", 2)
    assert "revision 1" in refused("resume", "out", "--shoes", 200)
    assert cp.load("out").summary["trials"] == 100


def test_resume_cannot_shrink_a_run_or_make_a_folder():
    cp.run(tables(), out="out")
    assert "cannot shrink" in refused("resume", "out", "--shoes", 99)
    assert "holds no run" in refused("resume", "nowhere")
    assert not Path("nowhere").exists()


def test_verify_names_the_first_shoe_that_differs():
    cp.run(tables(shoes=3000), out="out")
    cli("verify", "out", "--workers", 2)
    score = bytearray(Path("out/score.txt").read_bytes())
    score[105 * 2500 + 3] = score[105 * 1233 + 7] = ord("X")
    Path("out/score.txt").write_bytes(score)
    assert "shoe 1234 differs" in cli("verify", "out", code=1).stderr
    truncate("out/score.txt", 105 * 10 + 4)
    assert "shoe 11 differs" in cli("verify", "out", code=1).stderr


def test_verify_checks_summaries_sheets_and_totals():
    cp.run(tables("blackjack-simple", shoes=30, decks=5), out="out")
    edit("out/money.csv", b"100", b"101")
    assert "money.csv" in cli("verify", "out", code=1).stderr
    edit("out/summary.json", b'"ev": ', b'"ev": 0.5, "was": ')
    assert "summary.json differs from the replay at ev" in cli("verify", "out", code=1).stderr
    Path("out/summary.json").write_text('{"format": 1, "complete": true}')
    assert "summary.json differs from the replay at game" in cli("verify", "out", code=1).stderr
    stored = json.loads(Path("out/checkpoint.json").read_text())
    stored["state"]["tally"]["sums"]["net"][0] += 1
    Path("out/checkpoint.json").write_text(json.dumps(stored | {"sha256": digest(stored["state"])}))
    assert "within games 26 to 30" in cli("verify", "out", code=1).stderr


@pytest.mark.parametrize("name", sorted(path.name for path in STORED.glob("*")))
def test_folders_of_format_1_open_whole(name):
    """Released. Never regenerate these folders; add a migration."""
    shutil.copytree(STORED / name, "run")
    stored = json.loads(Path("run/summary.json").read_text())
    assert cp.load("run").summary == stored
    assert stored["complete"] == (name != "unfinished")
    cli("verify", "run")
    cli("report", "run")
    assert cli_json("show", "run", "--shoe", 2)["cards"]
    cli("resume", "run", "--shoes", 150)
    cli("run", STORED / name / "config.toml", "--shoes", 150, "--out", "fresh")
    assert results_of("run") == results_of("fresh")


def test_the_unfinished_fixture_becomes_the_finished_one():
    shutil.copytree(STORED / "unfinished", "run")
    cli("resume", "run")
    assert Path("run/score.txt").read_bytes() == (STORED / "finished" / "score.txt").read_bytes()


@pytest.mark.parametrize("workers", [1, 3])
def test_precision_stops_at_the_first_milestone_that_meets_it(workers):
    config = tables(shoes=10**6)
    config["run"]["precision"] = 0.0005
    stopped = cp.run(config, workers=workers, out="out").summary
    # Banker's share has an SD of 0.0555 a shoe, so 12,300 shoes are needed.
    assert (stopped["trials"], stopped["complete"]) == (13_000, True)
    assert stopped == cp.run(tables(shoes=13_000)).summary
    assert "reached after 13,000" in cli("resume", "out").stdout
    cli("verify", "out")
    assert cp.resume("out", shoes=30_000).summary == cp.run(tables(shoes=30_000)).summary


def test_precision_needs_a_minimum_of_trials_and_an_error_above_zero():
    config = tables(shoes=1700)
    config["run"]["precision"] = 0.5
    assert cp.run(config).summary["trials"] == 1000
    assert cp.run(config | {"trips": {"hands": 5, "bankroll": 100}}).summary["trials"] == 1700
