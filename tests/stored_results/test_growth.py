"""A later release, with a new column or a new key, meets folders that lack them."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from release_cases import HighCard
from support import DATA, cli, cli_json, refused, results_of

import cardsim_parallel as cp
from cardsim_parallel.casino.baccarat import game as baccarat
from cardsim_parallel.storage import whole_files
from cardsim_parallel.storage.formats import digest

Baccarat = baccarat.Baccarat


@pytest.fixture(params=["column", "histogram"])
def new_figure(request, monkeypatch):
    """Baccarat also counts the shoes that begin with a Banker win."""

    def play(self, shoes, play=Baccarat.play):
        batch = play(self, shoes)
        starts = batch.score[:, 0] == ord("B")
        if request.param == "column":
            batch.columns["starts"] = starts
        else:
            batch.histograms["starts"] = np.array([starts.sum()])
        return batch

    def summarize(self, tally, summarize=Baccarat.summarize):
        summary = summarize(self, tally)
        starts = (tally.sums | tally.histograms)["starts"][0]
        return dataclasses.replace(summary, figures=summary.figures | {"starts": starts})

    monkeypatch.setattr(Baccarat, "play", play)
    monkeypatch.setattr(Baccarat, "summarize", summarize)


@pytest.fixture
def new_key(monkeypatch):
    class Later(baccarat.BaccaratSettings, frozen=True):
        lucky_seat: int = 4

    monkeypatch.setattr(baccarat, "BaccaratSettings", Later)


def old_folder(name="finished"):
    shutil.copytree(DATA / "format1" / name, "run")
    shutil.copy("run/config.toml", ".")


@pytest.mark.parametrize("name", ["finished", "unfinished"])
def test_a_new_figure_is_counted_over_every_shoe(new_figure, name):
    old_folder(name)
    before = results_of("run")
    cli("verify", "run")
    assert "played again" in cli("report", "run").stderr
    assert results_of("run") == before
    assert "played again" in cli("resume", "run", "--shoes", 150).stderr
    lines = Path("run/score.txt").read_text().splitlines()
    assert cp.load("run").summary["starts"] == sum(line[0] == "B" for line in lines)
    cli("run", "config.toml", "--shoes", 150, "--out", "fresh")
    for file in ("checkpoint.json", "summary.json", "score.txt"):
        assert Path("run", file).read_bytes() == Path("fresh", file).read_bytes()
    assert "played again" not in cli("resume", "run", "--shoes", 160).stderr


def test_the_replay_for_a_new_figure_still_checks_the_old_ones(new_figure):
    old_folder()
    stored = json.loads(Path("run/checkpoint.json").read_text())
    stored["state"]["tally"]["sums"]["tie"][0] += 1
    Path("run/checkpoint.json").write_text(json.dumps(stored | {"sha256": digest(stored["state"])}))
    for command in ("verify", "resume"):
        assert "totals first differ" in cli(command, "run", code=1).stderr


def test_tallies_with_other_columns_never_merge():
    with pytest.raises(ValueError, match="'y' is given by some trials"):
        cp.Tally(1, {"x": [1]}) + cp.Tally(1, {"x": [1], "y": [1]})


def test_a_new_key_at_its_default_is_the_same_run(new_key):
    old_folder()
    cli("verify", "run")
    assert "another run" in refused("run", "config.toml", "--out=run", "--set=game.lucky_seat=5")
    cli("run", "config.toml", "--out", "run")
    assert "lucky_seat = 4" in Path("run/config.toml").read_text()


def test_a_kill_while_a_new_key_is_being_written_leaves_a_sound_folder(new_key, monkeypatch):
    def killed(path, rename=whole_files.rename_draft):
        if path.name == "checkpoint.json":
            raise KeyboardInterrupt
        rename(path)

    old_folder()
    with monkeypatch.context() as patch:
        patch.setattr(whole_files, "rename_draft", killed)
        cli("resume", "run", "--shoes", 150, code=130)
    fresh = cli_json("run", "config.toml", "--shoes", 150)
    assert cli_json("resume", "run", "--shoes", 150) == fresh


def test_a_kill_during_an_extension_by_1_0_0():
    old_folder()
    stored = json.loads(Path("run/checkpoint.json").read_text())
    state = stored["state"]
    state["earlier_run"], state["complete"] = dict(state["identity"]["config"]["run"]), False
    state["identity"]["config"]["run"]["shoes"] = 150
    Path("run/checkpoint.json").write_text(json.dumps(stored | {"sha256": digest(state)}))
    assert cli_json("resume", "run") == cli_json("run", "config.toml", "--shoes", 150)


def test_an_own_game_may_gain_a_setting_but_only_at_its_default():
    @dataclasses.dataclass(frozen=True)
    class Later(HighCard):
        bonus: int = 0

    shutil.copytree(DATA / "release-1.0" / "folders" / "own-game", "run")
    weights = np.array([3, 1])
    with pytest.raises(cp.InputError, match="bonus"):
        cp.resume("run", shoes=30, game=Later(weights=weights, bonus=1))
    assert cp.resume("run", shoes=30, game=Later(weights=weights), workers=1).summary["complete"]
