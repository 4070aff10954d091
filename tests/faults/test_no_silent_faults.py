"""Settings and surroundings that once gave a wrong answer without a word."""

import errno
import json
import os
import shutil
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl
import xxhash
from arranged_rounds import I18, outcome
from release_cases import HighCard
from support import DATA, SEED, cli, cli_json, game_of, refused, seeded, tables, write_config

import cardsim_parallel as cp
from cardsim_parallel.storage import pacing
from cardsim_parallel.storage.folder import locked
from cardsim_parallel.storage.formats import digest
from cardsim_parallel.storage.score import AppendedFile, LinesFile

HIGH = {"initial_count": 60, "hole_card": False}


@pytest.mark.parametrize("rules", [{}, {"hit_soft_17": True}])
def test_the_illustrious_18_does_not_double_into_a_possible_blackjack(rules):
    assert outcome("6 K 4 K A", **I18, **HIGH, **rules) == ("64K", -1)
    for cards in ("6 A 4 K K", "6 A 5 K K"):  # insured, so losing one bet comes to nothing
        assert outcome(cards, **I18, **HIGH, **rules)[1] == 0
    assert outcome("5 7 4 K K", **I18, **HIGH, **rules) == ("54K", 2)
    config = write_config(tables("blackjack", **I18, **HIGH, **rules))
    assert "left out of illustrious-18: 11 v A, 10 v T, 10 v A" in cli("run", config).stderr


def test_an_index_on_a_pair_overrules_the_charts_split():
    def play(hand, play, index):
        own = {"hand": hand, "dealer": 6 if hand == "44" else "T", "play": play, "index": index}
        return {"count": "hi-lo", "deviations": [own]}

    assert outcome("8 K 8 9", **play("88", "stand", -5), surrender="late") == ("88", -1)
    assert outcome("8 K 8 9 K Q", **play("88", "stand", 5)) == ("8K 8Q", -2)
    assert outcome("4 6 4 K Q J", **play("44", "double", -5)) == ("44Q", 2)


@pytest.mark.parametrize(
    ("rules", "corrected"),
    [
        (I18 | {"hole_card": False}, True),
        (I18, False),
        ({"count": "hi-lo", "hole_card": False}, False),
        (
            {
                "count": "ko",
                "deviations": [{"hand": "88", "dealer": 9, "play": "stand", "index": 1}],
            },
            True,
        ),
        (
            {
                "count": "ko",
                "deviations": [{"hand": "77", "dealer": 9, "play": "stand", "index": 1}],
            },
            False,
        ),
    ],
)
def test_only_the_runs_that_a_correction_changes_are_barred(rules, corrected):
    cp.run(tables("blackjack", **rules), out="out")
    stored = json.loads(Path("out/checkpoint.json").read_text())
    stored["state"]["identity"]["revision"] = 1  # as 1.0.0 wrote for every run
    Path("out/checkpoint.json").write_text(json.dumps(stored | {"sha256": digest(stored["state"])}))
    assert cp.load("out").summary["complete"]
    assert (
        "revision 1" in cli("resume", "out", "--shoes", 200, code=2 * corrected).stderr
    ) == corrected


@pytest.mark.parametrize(
    ("config", "notice"),
    [
        (tables(trips={"hands": 5}, counts=["dragon7"]), "game.counts has no effect with [trips]"),
        (tables(trips={"hands": 5}, streaks=True), "game.streaks has no effect with [trips]"),
        (tables(ties_break_streaks=True), "no effect without streaks"),
        (tables("blackjack", resplit_aces=True, max_hands=2), "resplit_aces has no effect"),
    ],
)
def test_a_setting_with_no_effect_gets_a_notice(config, notice):
    assert cli("run", write_config(config)).stderr.count(notice) == 1
    assert cli("sweep", "test.toml", "--vary", "game.decks=6,8").stderr.count(notice) == 1


def test_a_sweep_leaves_a_point_that_is_in_use_and_foreign_files_alone():
    sweep = ["sweep", write_config(tables()), "--vary"]
    cli(*sweep, "game.decks=6,8")
    point = Path("results/test_sweep/point-1")
    (point / "notes.txt").write_text("mine")
    with locked(point):
        for flags in ([], ["--out", point.parent, "--force"]):
            assert "point-1 is in use" in refused(*sweep, "game.decks=1,2", *flags)
    with locked(point.parent):
        assert "is in use" in refused("resume", point)
    assert "Moved" in cli(*sweep, "game.decks=1,2").stderr
    assert (point / "notes.txt").read_text() == "mine"
    assert not Path("results/test_sweep.1/point-1/notes.txt").exists()
    for folder in ("results/test_sweep", "results/test_sweep.1"):
        cli("verify", folder)


def test_a_loop_that_ends_does_not_lift_the_thread_limit_under_another():
    def threads():
        return {
            x["num_threads"] for x in threadpoolctl.threadpool_info() if x["user_api"] == "blas"
        }

    def first(i, rng):
        second_thread.start()
        both_inside.wait(60)

    def second(i, rng):
        both_inside.set()
        first_ended.wait(60)
        return threads()

    both_inside, first_ended, seen = threading.Event(), threading.Event(), []
    second_thread = threading.Thread(
        target=lambda: seen.extend(cp.parfor(second, 1, seed=1, workers=1))
    )
    with threadpoolctl.threadpool_limits(2):
        before = threads()
        cp.parfor(first, 1, seed=1, workers=1)
        first_ended.set()
        second_thread.join()
        assert (seen, threads()) == ([{1}], before)


@pytest.mark.parametrize("workers", [1, 2])
def test_numba_and_numexpr_have_one_thread_too(workers):
    import numba
    import numexpr

    def threads(*_):
        return numba.get_num_threads(), numexpr.get_num_threads()

    before = threads()
    assert cp.parfor(threads, 2, seed=SEED, workers=workers) == [(1, 1)] * 2
    assert threads() == before


def test_a_histogram_keeps_its_empty_last_bins():
    class Wide(HighCard):
        def play(self, shoes):
            batch = super().play(shoes)
            batch.histograms["high"] = np.pad(batch.histograms["high"], (0, 3))
            return batch

    game = Wide(weights=np.array([3, 1]))
    cp.run({"run": {"shoes": 50, "seed": SEED, "workers": 1}}, game=game, out="new")
    shutil.copytree(DATA / "release-1.0" / "folders" / "own-game", "old")
    for folder in ("new", "old"):
        assert len(cp.resume(folder, game=game).summary["counts"]) == 16


def test_a_workers_life_does_not_hang_on_the_thread_that_started_it():
    def body(i, rng):
        with Path("calls").open("a") as calls:
            print(i, file=calls)
        time.sleep(0.05)

    def starter():
        cp.parfor(lambda i, rng: i, 9, seed=SEED, workers=4)
        warm.set()
        while not Path("calls").exists():
            time.sleep(0.01)

    warm = threading.Event()
    threading.Thread(target=starter).start()
    warm.wait(120)
    cp.parfor(body, 40, seed=SEED, workers=4)
    assert sorted(map(int, Path("calls").read_text().split())) == list(range(40))


def test_dealing_past_the_shoe_is_noticed_and_a_bad_depth_refused(capsys):
    assert seeded(2).deal(1, 53).shape == (2, 52)
    assert "only the 52 cards" in capsys.readouterr().err
    for arguments in ((6, -1), (0, 1), (1.5, 1), (1, 2.5)):
        with pytest.raises(cp.InputError, match="must be a whole number"):
            seeded(2).deal(*arguments)


def test_csv_under_another_name_is_noticed():
    cp.run(tables(), out="out")
    assert "written as CSV" in cli("export", "out", "--shoes", 1, "--out", "x.xlsx").stderr
    assert not cli("export", "out", "--shoes", 1, "--out", "x.csv").stderr


def test_money_is_shown_to_every_digit():
    page = game_of("blackjack-simple", decks=1, bankroll=2_000_000.25, bet=0.25).show(seeded(1))
    shown = [cell.split("$")[1] for cell in page.parts[0].rows[0][2:]]
    assert list(map(float, shown)) == page.data["money"][1]
    assert "e" not in "".join(shown)


def test_showing_a_short_trip_takes_little_memory_however_long_it_might_have_been():
    systems = [{"name": str(n), "progression": "labouchere", "bet": "player"} for n in range(20)]
    trips = {"hands": 10**7, "bankroll": 20, "stop_win": 20, "systems": systems}
    cp.run(tables(shoes=1, trips=trips), out="out")
    cli_json("show", "out", "--trial", 1)  # the first may load numba, which takes memory too
    tracemalloc.start()
    shown = cli_json("show", "out", "--trial", 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shown["systems"]["0"]["ending"] != "hands"
    assert peak < 20 * 10**6


def test_a_pair_of_columns_that_was_not_declared_is_named():
    class Undeclared(HighCard):
        def play(self, shoes):
            return cp.Batch(super().play(shoes).columns, pairs=[])

    config = {"run": {"shoes": 5, "seed": SEED, "workers": 1}, "output": {"score": False}}
    with pytest.raises(cp.InputError, match=r"'pair' and 'high' .* Batch\.pairs"):
        cp.run(config, game=Undeclared(weights=[1]))


def test_a_study_may_call_a_figure_se():
    row = cp.study(
        lambda rng: {"estimate": 1.0, "se": 2.0 + 0 * rng.random()}, trials=3, seed=1
    ).rows[0]
    assert (row["estimate"], row["estimate_sd"], row["se"], row["se_se"]) == (1, 0, 2, 0)


def test_a_failed_sync_does_not_store_a_loops_results_twice(monkeypatch):
    def fail_once(self):
        monkeypatch.undo()
        os.chdir(here)
        raise OSError(errno.ENOSPC, "No space left on device")

    def body(i, rng):
        time.sleep(0.02)
        return i

    here = Path.cwd()
    monkeypatch.setattr(pacing, "CHECKPOINT_SECONDS", 0.01)
    monkeypatch.setattr(AppendedFile, "sync", fail_once)
    with pytest.raises(cp.RunError, match="No space"):
        cp.parfor(body, 15, seed=1, workers=1, out="loop")
    assert cp.parfor(body, 15, seed=1, workers=1, out="loop") == list(range(15))


def test_a_game_may_fill_its_arrays_again_and_its_shares_keep_their_interval():
    class Thrifty:
        name, score_width = "thrifty", 1
        _bins, _score = np.zeros(1, np.int64), np.zeros((100, 1), np.uint8)

        def play(self, shoes):
            self._bins[0], score = len(shoes), self._score[: len(shoes)]
            score[:] = shoes.deal(1, 1) + 65
            return cp.Batch({"never": score[:, 0] == 0}, None, {"n": self._bins}, score=score)

        def summarize(self, tally):
            share = tally.share("never")
            return cp.Summary({"n": tally.histograms["n"][0], "p": share}, share)

    result = cp.run({"run": {"shoes": 100, "seed": 1}}, game=Thrifty, workers=1)
    assert result.summary["n"] == 100
    assert (result.score == seeded(100).deal(1, 1) + 65).all()
    assert result.rows[0]["p_high"] == pytest.approx(1 - 0.025 ** (1 / 100))


def test_a_block_of_nans_leaves_a_true_or_false_figure_as_it_is():
    def trial(rng, size):
        return np.full(size, np.nan) if rng.random() < 0.3 else rng.random(size) < 0.6

    result = cp.study(trial, trials=2000, batch=5, on_error="record", seed=1, workers=1)
    assert result.rows[0]["failed"] and result.summary["figures"]["value"]["percent"]


def test_lines_that_changed_after_a_worker_wrote_them_are_not_vouched_for():
    score = AppendedFile(Path("score.txt"))
    score.cut_back()
    lines = LinesFile.at(score.path)
    second, first = (lines.write(i, np.full((1, 3), 65 + i, np.uint8)) for i in (1, 0))
    score.count_written([first])
    assert score.digest == xxhash.xxh3_64_hexdigest(b"AAA")
    score.path.write_bytes(b"AAABXB")
    score.count_written([second])
    for _ in range(2):  # so no checkpoint can ever be written for them
        with pytest.raises(cp.RunError, match="was changed"):
            assert score.digest
    score.close()
