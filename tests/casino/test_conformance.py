"""What every game must do: the built-in ones, trips over them, and a user's own."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from casino_war import CasinoWar
from support import CONFIGS, MAIN, cli, cli_json, results_of, seeded, slow, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.casino.config import GAMES
from cardsim_parallel.engine import execute, parts
from cardsim_parallel.registry import load_plan
from cardsim_parallel.stats.tally import Tally

TRIALS = 260


def shipped(path):
    config = tomllib.loads(path.read_text())
    config["run"] = {"trials": TRIALS, "seed": 5}
    config["output"] = {"report": False}
    if "trips" in config:
        config["trips"]["hands"] = 300
    return config, None


CASES = {path.stem: shipped(path) for path in sorted(CONFIGS.glob("*.toml"))}
CASES["own"] = {"run": {"trials": TRIALS, "seed": 5}, "output": {"report": False}}, CasinoWar
CASES["short of cards"] = tables("blackjack", TRIALS, decks=1, cut=52, players=7, count="zen"), None
every_game = pytest.mark.parametrize(("config", "game"), CASES.values(), ids=CASES)
built_in = pytest.mark.parametrize("case", [name for name in CASES if name != "own"])


def test_every_game_has_a_case():
    assert {config["game"]["name"] for config, own in CASES.values() if not own} == set(GAMES)


@pytest.mark.parametrize("workers", [slow(2), 3])
def test_the_same_bytes_with_any_number_of_workers(workers):
    for name, (config, game) in CASES.items():
        cp.run(config, game=game, workers=1, out=f"{name} alone")
        cp.run(config, game=game, workers=workers, out=name)
        assert results_of(name) == results_of(f"{name} alone"), name
        assert json.loads(Path(name, "run.json").read_text())["workers"] == workers


@every_game
def test_the_same_bytes_at_any_task_size(config, game, monkeypatch):
    cp.run(config, game=game, workers=1, out="usual")
    monkeypatch.setattr(parts, "BATCH_SECONDS", 0)  # a trial at a time
    monkeypatch.setattr(parts, "PART_BYTES", 0)
    cp.run(config, game=game, workers=1, out="small")
    assert results_of("small") == results_of("usual")


@every_game
def test_tallies_merge_exactly_and_a_trial_replays_alone(config, game):
    def tally(trials):
        return simulation.play(trials).tally(trials)

    simulation = load_plan(config, {}, game).simulation
    trials = range(65_530, 65_545)  # across two Generators
    singly = sum((tally(range(trial, trial + 1)) for trial in reversed(trials)), Tally())
    assert singly.to_data() == tally(trials).to_data()
    assert Tally.from_data(json.loads(json.dumps(singly.to_data()))).to_data() == singly.to_data()


@every_game
def test_a_shorter_run_is_a_prefix_and_extends_to_the_longer(config, game):
    long = cp.run(config, game=game, out="long")
    short = cp.run(config, game=game, trials=3, out="short")
    assert short.summary != long.summary
    if long.score is not None:
        assert (long.score[:3] == short.score).all()
    del short
    assert cp.resume("short", game=game, trials=TRIALS).summary == long.summary
    for path in Path("long").iterdir():
        if path.name != "run.json":
            assert Path("short", path.name).read_bytes() == path.read_bytes(), path.name


@every_game
def test_the_saved_config_reproduces_an_unseeded_run(config, game, capsys):
    first = cp.run(config | {"run": {"trials": 20, "workers": 1}}, game=game, out="first")
    assert str(first.summary["seed"]) in capsys.readouterr().err
    assert "workers" not in tomllib.loads(Path("first/config.toml").read_text())["run"]
    cp.run("first/config.toml", game=game, out="second")
    assert results_of("second") == results_of("first")
    assert Path("second/config.toml").read_text() == Path("first/config.toml").read_text()


@every_game
def test_one_trial_gives_strict_json_and_a_report(config, game):
    result = cp.run(config | {"output": {}}, game=game, trials=1, out="out")
    stored = json.loads(Path("out/summary.json").read_text(), parse_constant=pytest.fail)
    assert list(stored)[:5] == ["format", "game", "seed", "complete", "trials"]
    assert stored == result.summary == cp.load("out").summary
    assert Path("out/report.html").is_file()


@built_in
def test_shown_cards_replay_to_the_same_result_and_verify(case):
    config = CASES[case][0]
    if "trips" in config:  # a file gives a trip one shoe
        config = config | {"trips": config["trips"] | {"hands": 25}}
    summary = cli_json("run", write_config(config), "--shoes", 3, "--out", "seeded")
    shoes = [cli_json("show", "seeded", "--shoe", number)["cards"] for number in (1, 2, 3)]
    Path("cards.txt").write_text("\n".join(map(" ".join, shoes)))
    given = cli_json("run", "test.toml", "--cards", "cards.txt", "--out", "given")
    given.pop("sitting", None)  # which only trips on a user's own shoes have
    assert given == summary
    for folder in ("seeded", "given"):
        assert "Verified" in cli("verify", folder).stdout
        assert cli("show", folder, "--shoe", 2).stdout.count("\n") > 3


def test_rules_do_not_change_the_shuffle():
    games = [tables(decks=6, cut=20), tables("blackjack", cut=1), tables("blackjack", players=7)]
    cards = [load_plan(config).simulation.game.show(seeded(1)).data["cards"] for config in games]
    assert cards[0] == cards[1] == cards[2]


def test_the_last_shoe_of_a_huge_run_is_shown_without_playing_the_rest(monkeypatch):
    monkeypatch.setattr(execute, "missing_parts", lambda *_, **__: (part for part in ()))
    cli("run", MAIN, "--shoes", "1e13", "--set", "output.score=false", "--out", "huge")
    shown = cli_json("show", "huge", "--shoe", 10**13)
    dealt = load_plan(MAIN).simulation.source.shoes(range(10**13 - 2, 10**13)).deal(8)[1]
    assert [card[0] for card in shown["cards"]] == ["A23456789TJQK"[card % 13] for card in dealt]


def test_results_in_memory_and_on_disk_are_alike_and_only_out_writes():
    in_memory = cp.run(MAIN, shoes=1000)
    assert not list(Path().iterdir())
    cp.run(
        tables(shoes=1000, procedure="matlab", output={"line_ending": "crlf"}), seed=2018, out="out"
    )
    loaded = cp.load("out")
    assert isinstance(loaded.score, np.memmap)
    assert (loaded.score.shape, loaded.score.dtype) == ((1000, 104), np.uint8)
    assert (loaded.score == in_memory.score).all()
    assert loaded.summary == in_memory.summary
