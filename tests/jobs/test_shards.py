"""Shards, and merging them. What is expected always comes from one undivided run."""

import json
import shutil
import signal
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from casino_war import CasinoWar
from support import (
    CONFIGS,
    HASTY,
    LONG,
    ROOT,
    SEED,
    checkpointed,
    cli,
    refused,
    results_of,
    slow,
    spawn,
    tables,
    undisturbed,
    wait_for,
    write_config,
)

import cardsim_parallel as cp

pytestmark = pytest.mark.usefixtures("no_drawing")


def files_of(folder, leave_out=("run.json",)):
    paths = [x for x in Path(folder).rglob("*") if x.is_file() and x.name not in leave_out]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def stamps_of(*folders):
    paths = [x for folder in folders for x in Path(folder).rglob("*") if x.is_file()]
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in paths}


def in_shards(play, count, *args, **options):
    folders = [f"shard-{k}" for k in range(1, count + 1)]
    for k, folder in enumerate(folders, start=1):
        play(*args, shard=(k, count), out=folder, **options)
    return folders


def merge_error(*folders, **options):
    with pytest.raises(cp.InputError) as error:
        cp.merge(*folders, out="all", **options)
    assert not Path("all").exists()
    return str(error.value)


def trial(rng, shift=0.0, method="a"):
    x = rng.normal(shift, size=3)
    if rng.random() < 0.02:
        raise ValueError("no fit")
    return {"estimate": x.mean() * (1.1 if method == "b" else 1), "large": x[0] > 1, "curve": x}


def block(rng, size, scale):
    return {"x": 1e9 + scale * rng.random(size), "hit": rng.random(size) < 0.1}


def shifted(rng, k=0):
    return rng.random() + k * float(Path("shift").read_text())


@pytest.mark.parametrize(
    "config",
    [slow(path) if "21" in path.name else path for path in sorted(CONFIGS.glob("*.toml"))],
    ids=lambda path: path.stem,
)
def test_a_merged_run_has_every_file_of_one_run(config):
    options = {"trials": 11 if "simple" in config.name or "5x" in config.name else 211, "seed": 5}
    cp.run(config, out="one", workers=1, **options)
    folders = in_shards(cp.run, 3, config, workers=1, **options)
    before = stamps_of(*folders)
    cp.merge(reversed(folders), out="all")
    assert files_of("all") == files_of("one")
    assert stamps_of(*folders) == before


def test_from_the_shell_with_workers_then_verified_and_extended():
    config = write_config(tables(shoes=5001, streaks=True, output={"line_ending": "crlf"}))
    for k in 1, 2, 3:
        printed = cli("run", config, "--shard", f"{k}/3", "--workers", 2).stdout
    assert "ONLY A PART: shard 3 of 3, with shoes 3,335 to 5,001 of 5,001" in printed
    folders = sorted(Path("results").iterdir())
    assert json.loads((folders[1] / "summary.json").read_text())["shard"] == "2/3"
    assert "ONLY SHARD 2/3" in str(cp.load(folders[1]))
    cli("verify", folders[1])
    assert cli("show", folders[1], "--shoe", 2000).stdout.count("Banker")
    assert "PART" not in cli("merge", *folders, "--out", "all").stdout
    cli("merge", *folders, "--out", "all")  # as a requeued job would
    cli("verify", "all")
    cli("resume", "all", "--shoes", 6000)
    cli("run", config, "--shoes", 6000, "--out", "one")
    assert files_of("all") == files_of("one")
    assert "holds other results" in refused("merge", *folders, "--out", "all")


@pytest.mark.parametrize("count", [1, 4])
def test_a_compared_sweep(count):
    arguments = tables(shoes=90), {"game.decks": [6, 8]}
    options = {"compare": True, "set": {"output.score": True}, "workers": 1}
    cp.sweep(*arguments, out="one", **options)
    cp.merge(in_shards(cp.sweep, count, *arguments, **options), out="all")
    assert files_of("all") == files_of("one")
    cli("verify", "all", "--workers", 1)


def test_a_sweep_whose_points_differ_in_length():
    config = write_config({"run": {"seed": SEED}, "game": {"name": "blackjack"}})
    sweep = "sweep", config, "--vary", "run.shoes=7,30"
    cli(*sweep, "--out", "one")
    for k in 1, 2:
        cli(*sweep, "--shard", f"{k}/2", "--out", k)
    cli("merge", 1, 2, "--out", "all")
    assert files_of("all") == files_of("one")


STUDIES = {
    "formulas": (
        trial,
        {"shift": [0.0, 1.5], "method": ["a", "b"]},
        {"truth": "shift", "compare": "method", "derive": {"q": "quantile(estimate, 0.9)"}},
    ),
    "one condition": (trial, None, {"keep": True}),
    "blocks": (block, {"scale": [1, 2]}, {"batch": 64, "keep": True, "compare": True}),
    "many conditions": (trial, {"shift": range(120)}, {"trials": 23}),
}


@pytest.mark.parametrize("case", STUDIES)
@pytest.mark.parametrize("workers", [1, slow(2)])
def test_a_merged_study_has_every_file_of_one_study_and_goes_on(case, workers):
    function, grid, options = STUDIES[case]
    options = {"trials": 1203, "seed": SEED, "on_error": "record", "workers": workers} | options
    one = cp.study(function, grid, out="one", **options)
    merged = cp.merge(in_shards(cp.study, 5, function, grid, **options), out="all")
    assert files_of("all") == files_of("one")
    assert str(merged) == str(one)
    assert "ONLY A PART: shard 2 of 5" in str(cp.load("shard-2"))
    options["trials"] += 20
    for folder in "one", "all":
        cp.study(function, grid, out=folder, **options)
    assert files_of("all") == files_of("one")
    assert json.loads(Path("all/run.json").read_text())["timings"][-1]["trials"] == 20 * len(
        one.rows
    )


def test_shards_end_where_blocks_do():
    options = {"trials": 1000, "batch": 300, "seed": SEED, "workers": 1}
    lengths = [
        cp.study(block, {"scale": [1]}, shard=(k, 3), **options).rows[0]["trials"]
        for k in (1, 2, 3)
    ]
    assert lengths == [300, 300, 400]
    with pytest.raises(cp.InputError, match="4 blocks cannot be split into 5 shards"):
        cp.study(block, {"scale": [1]}, shard=(1, 5), **options)


def test_a_study_from_the_shell_is_merged_without_its_code():
    Path("model.py").write_text("def roll(rng, sides):\n    return rng.integers(sides)\n")
    study = {"function": "roll", "grid": {"sides": [6, 20]}}
    config = write_config({"run": {"trials": 500, "seed": SEED}, "study": study})
    flags = "--code", "model.py", "--workers", 1
    cli("run", config, "--out", "one", *flags)
    for k in 1, 2:
        cli("run", config, "--shard", f"{k}/2", "--out", k, *flags)
    cli("verify", 2, *flags)
    Path("model.py").rename("away")
    cli("merge", 1, 2, "--out", "all")
    assert files_of("all") == files_of("one")
    Path("away").rename("model.py")
    cli("verify", "all", *flags)


def test_an_own_game_needs_its_code_for_the_summary():
    config = {"run": {"shoes": 300, "seed": SEED}}
    cp.run(config, game=CasinoWar, out="one", workers=1)
    folders = in_shards(cp.run, 2, config, game=CasinoWar, workers=1)
    assert "needs its code" in merge_error(folders)
    cli("merge", *folders, "--out", "all", "--code", ROOT / "examples" / "casino_war.py")
    assert results_of("all") == results_of("one")


def test_a_finished_shard_is_left_alone(capsys):
    Path("shift").write_text("0")
    for play, given in (cp.run, tables()), (cp.study, shifted):
        options = {"trials": 40, "seed": SEED, "shard": (2, 3), "workers": 1, "out": play.__name__}
        first, before = play(given, **options), stamps_of(play.__name__)
        if play is cp.study:
            Path("shift").unlink()  # so that a call of the function would fail
        assert play(given, **options).summary == first.summary
        assert stamps_of(play.__name__) == before
        assert "finished already" in capsys.readouterr().err


def test_a_killed_shard_is_refused_and_goes_on_when_it_is_repeated():
    config = write_config(LONG)
    flags = [["run", config, "--shard", f"{k}/2", "--out", k, "--workers", 2] for k in (1, 2)]
    process = spawn(*flags[1], "--workers", 1, command=HASTY)
    wait_for(lambda: checkpointed("2"))
    process.send_signal(signal.SIGKILL)
    process.communicate()
    kept = checkpointed("2")
    cli(*flags[0])
    assert "Shard 2: unfinished\n  Run again: 2" in refused("merge", 1, 2, "--out", "all")
    cli(*flags[1])
    assert json.loads(Path("2/run.json").read_text())["timings"][-1]["trials"] == 125_000 - kept
    cli("merge", 1, 2, "--out", "all")
    assert results_of("all") == undisturbed()


def test_missing_repeated_foreign_and_damaged_shards_are_named():
    folders = in_shards(cp.run, 6, tables(), workers=1)
    assert merge_error(folders[:2], folders[4]).endswith("Shard 3-4,6: missing\n  Run again: 3-4,6")
    assert "nowhere holds no results" in merge_error(folders, "nowhere")
    shutil.copytree("shard-2", "copy")
    assert "Shard 2 is given twice, as shard-2 and copy" in merge_error(folders, "copy")
    cp.run(tables(), out="whole")
    assert "whole is not a shard" in merge_error(folders, "whole")
    for other, words in [
        ({"seed": 2, "shard": (1, 6)}, "run.seed = 2 and not 1"),
        ({"shard": (1, 7)}, "shards = 7 and not 6"),
        ({"shoes": 101, "shard": (1, 6)}, "run.shoes = 101 and not 100"),
        ({"set": {"game.decks": 6}, "shard": (1, 6)}, "game.decks = 6 and not 8"),
    ]:
        cp.run(tables(), out="other", force=True, **other)
        found = merge_error("other", folders[1:])
        assert f"Shard 1: of another job, with {words}\n  Run again with force=True: 1" in found
    assert "other is a shard of another job" in merge_error(folders, "other")
    score = Path("shard-5/score.txt")
    score.write_bytes(score.read_bytes().replace(b"B", b"P", 1))
    assert "Shard 5: its score.txt is damaged" in merge_error(folders)
    for out in "shard-1", "shard-1/all":
        assert "never changed" in refused("merge", *folders, "--out", out, "--force")


@pytest.mark.parametrize("odd", [1, 3])
def test_the_shard_of_another_model_is_found_by_what_it_gives(odd):
    options = {"trials": 30, "seed": SEED, "workers": 1}
    for k in 1, 2, 3:
        Path("shift").write_text("0.001" if k == odd else "0")
        cp.study(shifted, {"k": [0, 1]}, shard=(k, 3), out=f"{k}", **options)
    found = merge_error("1", "2", "3")
    assert f"Shard {odd}: of another model: the same trials give another 'value'" in found
    assert f"Run again with force=True: {odd}\n" in found
    assert "mix both" in str(cp.merge("1", "2", "3", out="all", accept_changed_code=True))


def test_other_code_or_libraries_are_refused_though_the_probe_agrees(monkeypatch):
    def play(k, rare):
        def body(rng):
            return rng.random() < rare

        cp.study(body, trials=30, seed=SEED, workers=1, shard=(k, 3), out=f"{k}", force=True)

    play(1, 1e-9), play(2, 2e-9), play(3, 1e-9)
    assert "Shard 2: played by other code" in merge_error("1", "2", "3")
    monkeypatch.setattr(np, "__version__", "9.9")
    play(2, 1e-9)
    assert "Shard 2: played with numpy 9.9 and not" in merge_error("1", "2", "3")


def test_a_figure_that_never_repeats_makes_no_other_model():
    def timed(rng):
        return {"x": rng.random(), "clock": np.random.default_rng().random()}

    folders = in_shards(cp.study, 3, timed, trials=60, seed=SEED, workers=1)
    whole = cp.study(timed, trials=60, seed=SEED, workers=1)
    assert cp.merge(folders, out="all").rows[0]["x"] == whole.rows[0]["x"]


def test_an_unfinished_shard_does_not_go_on_under_another_model():
    options = {"trials": 400, "seed": SEED, "workers": 1, "shard": (2, 2), "out": "out"}
    Path("shift").write_text("0")
    cp.study(shifted, {"k": [1]}, **options)
    state = json.loads(Path("out/summary.json").read_text())
    Path("out/summary.json").write_text(json.dumps(state | {"complete": False}))  # as after a kill
    Path("shift").write_text("1")
    with pytest.raises(cp.InputError, match="no longer gives the results"):
        cp.study(shifted, {"k": [1]}, **options)


def test_what_a_shard_cannot_do():
    config = write_config(tables())
    for shard, words in [
        ("0/4", "count from 1 to 4"),
        ("5/4", "count from 1 to 4"),
        ("1/0", "1 to 100,000 shards"),
        ("/4", "should look like 3/8"),
        ("1/101", "100 shoes cannot be split into 101"),
    ]:
        assert words in refused("run", config, "--shard", shard)
    assert "precision" in refused("run", config, "--shard", "1/2", "--set", "run.precision=0.1")
    for options, words in [
        ({}, "needs a seed"),
        ({"seed": 1, "rel_precision": 0.1}, "cannot have rel_precision"),
        ({"seed": 1, "shard": 2}, "must be a pair"),
    ]:
        with pytest.raises(cp.InputError, match=words):
            cp.study(trial, trials=10, **{"shard": (1, 2)} | options)
    assert not Path("results").exists()
    cli("run", config, "--shard", "1/2", "--out", "out")
    before = stamps_of("out")
    assert "extend the merged folder" in refused("resume", "out", "--shoes", 200)
    assert "merge the shards" in refused("report", "out")
    assert "run.shard = '1/2'" in refused("run", config, "--shard", "2/2", "--out", "out")
    assert "run.shoes = 100" in refused(
        "run", config, "--shard", "1/2", "--shoes", 200, "--out", "out"
    )
    refused("run", config, "--out", "out")
    assert stamps_of("out") == before


@pytest.mark.parametrize("first", [None, (1, 2)])
@pytest.mark.parametrize("kind", ["study", "sweep"])
def test_a_grid_never_goes_on_as_another_share(kind, first):
    play, given = {
        "study": (cp.study, [block, {"scale": [1]}]),
        "sweep": (cp.sweep, [tables(), {"game.decks": [8]}]),
    }[kind]
    options = {"seed": SEED, "workers": 1, "out": "out"} | ({"batch": 2} if kind == "study" else {})
    play(*given, trials=20, shard=first, **options)
    for shard in {None, (1, 2), (2, 2)} - ({None} if first is None else set()):
        with pytest.raises(cp.InputError, match="holds a s"):
            play(*given, trials=80, shard=shard, **options)


@pytest.mark.slow
def test_a_thousand_shards_take_no_more_memory_than_ten():
    peaks = []
    for count in 10, 1000:
        folders = in_shards(cp.run, count, tables(shoes=1000 * count), workers=1, force=True)
        tracemalloc.start()
        cp.merge(folders, out=f"all-{count}")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 2_000_000  # the score alone grows by 100 MB
    assert cp.run(tables(shoes=10**6), out="one") and results_of("all-1000") == results_of("one")
