"""Hostile surroundings: a damaged cache, closed pipes, power cuts, and the rules of Windows."""

import contextlib
import errno
import operator
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import tqdm
from support import (
    COMMAND,
    MAIN,
    cli,
    cli_json,
    refused,
    results_of,
    spawn,
    tables,
    wait_for,
    write_config,
)

import cardsim_parallel as cp
from cardsim_parallel.native import cache
from cardsim_parallel.storage import pacing, whole_files


def command(*arguments, environment=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    words = [*COMMAND, *map(str, arguments)]
    return subprocess.run(words, env=os.environ | (environment or {}), **options)


@pytest.mark.slow
def test_racing_compilers_and_any_damage_to_the_cache_end_in_a_recompile():
    def start(name, out):
        environment = os.environ | {"CARDSIM_CACHE": "cache", "NUMBA_DISABLE_JIT": "1"}
        return spawn("run", f"{name}.toml", "--out", out, env=environment)

    configs = {"flat": tables("blackjack"), "counted": tables("blackjack", count="hi-lo")}
    for name, config in configs.items():
        write_config(config, f"{name}.toml")
        cp.run(config, out=name)
    for name, process in [(name, start(name, f"raced {name}")) for name in configs]:
        assert "Compiling" in process.communicate()[1]
        assert results_of(f"raced {name}") == results_of(name)

    empty, short, flipped, swapped, blocked, *_ = files = sorted(Path("cache").iterdir())
    swapped.write_bytes(empty.read_bytes())
    empty.write_bytes(b"")
    short.write_bytes(short.read_bytes()[:-50])
    flipped.write_bytes(flipped.read_bytes().replace(b"\0\0\0\0", b"\0\1\0\0"))
    blocked.unlink()
    blocked.mkdir()
    for name, process in [(name, start(name, f"mended {name}")) for name in configs]:
        process.communicate()
        assert results_of(f"mended {name}") == results_of(name)
    assert sorted(Path("cache").iterdir()) == files


def test_a_full_cache_disk_costs_only_time_and_old_files_are_pruned(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "cache_folder", Path)
    stale = [Path("0" * 24 + ".kernel"), Path("notes.txt")]
    for path in stale:
        path.touch()
        os.utime(path, (0, 0))
    cache._prune.cache_clear()
    monkeypatch.setattr(Path, "write_bytes", full)
    cache.write("1" * 24, b"code")
    assert (os.listdir(), cache.read("1" * 24)) == (["notes.txt"], None)  # noqa: PTH208


def test_a_notebooks_backend_and_a_closed_pipe_do_not_stop_the_report():
    reader, writer = os.pipe()
    os.close(reader)
    environment = {"MPLBACKEND": "no-such-backend"}
    finished = command(
        "run", MAIN, "--shoes=100", "--out=out", stdout=writer, environment=environment
    )
    os.close(writer)
    assert "Traceback" not in finished.stderr
    assert Path("out/report.html").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("shoes", ["1", "1-100"])
def test_standard_output_on_a_full_disk(shoes):
    cp.run(tables(), out="out")
    with Path("/dev/full").open("w") as full:
        finished = command("export", "out", "--shoes", shoes, stdout=full)
    assert (finished.returncode, finished.stderr) == (
        1,
        "Error: cannot write: No space left on device\n",
    )


def test_ctrl_c_again_and_again_leaves_no_traceback():
    def heeding():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    process = spawn(
        "run", MAIN, "--shoes=1e8", "--set=output.score=false", "--out=out", preexec_fn=heeding
    )
    wait_for(
        lambda: Path("out/checkpoint.json").exists() and psutil.Process(process.pid).children()
    )
    while process.poll() is None:
        process.send_signal(signal.SIGINT)
        time.sleep(0.002)
    assert "Traceback" not in process.communicate()[1]


@pytest.mark.slow
def test_a_sweep_with_scores_holds_few_files_open():
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    cuts = ",".join(map(str, range(300, 360)))
    flags = [f"--vary=game.cut={cuts}", "--set=output.score=true", "--compare", "--shoes=5"]
    assert command("sweep", write_config(tables()), *flags, preexec_fn=limit).returncode == 0
    assert Path("results/test_sweep/point-60/score.txt").stat().st_size == 5 * 105


def test_a_program_that_a_body_starts_can_be_stopped_and_does_not_outlive_it():
    def stopped_by(stop, rng):
        with subprocess.Popen(["sleep", "60"]) as program:
            program.send_signal(stop)
        return -program.returncode

    stops = [signal.SIGINT, signal.SIGTERM]
    assert cp.parfor(stopped_by, stops, seed=1, workers=2) == stops

    def body(i, rng):
        if i:
            with subprocess.Popen(["sleep", "60"]) as program:
                Path("draft").write_text(str(program.pid))
                Path("draft").rename("pid")
        while not Path("pid").exists():
            time.sleep(0.01)
        raise ValueError

    with pytest.raises(cp.IterationError):
        cp.parfor(body, 2, seed=1, workers=2)
    with contextlib.suppress(psutil.NoSuchProcess):
        program = psutil.Process(int(Path("pid").read_text()))
        wait_for(lambda: program.status() == psutil.STATUS_ZOMBIE, seconds=5)


def test_our_bar_leaves_tqdms_own_lock_alone(monkeypatch):
    monkeypatch.setitem(sys.modules, "ipykernel", sys)  # as in a notebook, which gets a bar
    lock = tqdm.tqdm.get_lock()
    cp.parfor(lambda i, rng: i, 3, seed=1, workers=1, progress=True)
    assert tqdm.tqdm.get_lock() is lock


class Killed(BaseException):
    pass


@contextlib.contextmanager
def killed_after(steps):
    """The process dies once so many files have been linked, renamed, replaced or removed."""

    def counted(real):
        def step(*arguments, **options):
            if not next(allowed, False):
                raise Killed
            return real(*arguments, **options)

        return step

    allowed = iter([True] * steps)
    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Killed):
        for name in ("link", "rename", "replace"):
            patch.setattr(os, name, counted(getattr(os, name)))
        patch.setattr(Path, "unlink", counted(Path.unlink))
        yield


def test_a_kill_before_the_first_checkpoint_needs_no_force():
    cp.run(tables(), out="whole")
    for steps in range(5):
        with killed_after(steps):
            cp.run(tables(), out=f"{steps}")
        if Path(f"{steps}/checkpoint.json").exists():
            cp.resume(f"{steps}")
        else:
            cp.run(tables(), out=f"{steps}")
        assert results_of(f"{steps}") == results_of("whole")


def test_a_kill_while_a_run_is_moved_aside_leaves_it_whole_in_one_place():
    for steps in range(14):
        config = write_config(tables(), f"{steps}.toml")
        cli("run", config)
        first = results_of(f"results/{steps}")
        with killed_after(steps):
            cli("run", config, "--seed", 2)
        aside = Path(f"results/{steps}.1")
        cli("verify", aside if aside.exists() else f"results/{steps}")
        cli("run", config, "--seed", 2)
        assert results_of(aside) == first
        assert not Path(f"results/{steps}.2").exists()


def test_advice_is_in_the_callers_own_terms():
    cp.run(tables(), out="out")
    with pytest.raises(
        cp.InputError, match=r"cardsim_parallel\.resume\('out'\).*force=True"
    ) as caught:
        cp.run(tables(), seed=2, out="out")
    assert "--" not in str(caught.value)


@pytest.mark.parametrize("kind", ["run", "sweep"])
def test_after_a_power_cut_a_checkpoint_has_all_that_it_needs(kind, monkeypatch):
    def fsync(descriptor):
        synced.add(os.fstat(descriptor).st_ino)

    def checkpoint_then_cut(pacer, snapshot):
        snapshot()()
        raise Killed

    def play(out, **options):
        config = tables("blackjack", strategy="chart.csv")
        return (
            cp.run(config, out=out)
            if kind == "run"
            else cp.sweep(config, {"game.burn": [0, 1]}, out=out)
        )

    synced = set()
    cli("chart", write_config(tables("blackjack")), "--out", "chart.csv")
    play("whole")
    with monkeypatch.context() as patch, contextlib.suppress(Killed):
        patch.setattr(os, "fsync", fsync)
        patch.setattr(pacing.Pacer, "note", checkpoint_then_cut)
        play("out")
    for path in Path("out").rglob("*"):
        if path.is_file() and path.stat().st_ino not in synced:
            path.write_bytes(b"")
    cp.resume("out")
    assert results_of("out") == results_of("whole")


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs the list of mapped files")
def test_windows_cannot_delete_a_mapped_score(monkeypatch):
    def unlink(path, missing_ok=False, real=Path.unlink):
        if str(path.resolve()) in Path("/proc/self/maps").read_text():
            raise PermissionError(errno.EACCES, "The file is being used", str(path))
        real(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", unlink)
    first = cp.run(tables(), out="out")
    lines = first.score.copy()
    second = cp.run(tables(), seed=2, out="out", force=True)
    assert (first.score == lines).all()
    view, before = second.score[:3], results_of("out")
    with pytest.raises(cp.InputError, match="held open"):
        cp.run(tables(), seed=3, out="out", force=True)
    assert (results_of("out"), len(view)) == (before, 3)


def test_windows_cannot_replace_a_file_that_is_being_read(monkeypatch):
    def replace(draft, target, real=Path.replace):
        if target.name == "summary.json" and next(busy, False):
            raise PermissionError(errno.EACCES, "Access is denied", str(target))
        return real(draft, target)

    # A brief reader at the start; then one that outlasts every retry of a checkpoint.
    busy = iter([True, False, *[True] * 4])
    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr(whole_files, "READER_PAUSES", [0, 0])
    monkeypatch.setattr(pacing, "CHECKPOINT_SECONDS", 0)
    assert cp.run(tables(shoes=20_000), out="out").summary == cp.load("out").summary
    assert next(busy, None) is None


def test_adding_tuples_gets_a_notice(capsys):
    cp.parfor(lambda i, rng: (i, 1), 3, seed=1, workers=1, reduce=operator.add)
    assert "joins them" in capsys.readouterr().err


def test_a_body_or_a_reduce_of_the_wrong_shape_is_explained():
    with pytest.raises(cp.InputError, match=r"function of \(i, rng\)"):
        cp.parfor(lambda i: i, 3, seed=1)
    with pytest.raises(TypeError, match="for a sum, use operator"):
        cp.parfor(lambda i, rng: i, 3, seed=1, workers=1, reduce=sum)


def test_slips_in_cuts_keys_and_pasted_histories_name_their_cure():
    config = write_config(tables(decks=1))
    assert (
        "write cut_behind = 14"
        in cli("protect", config, "--bet=tie", "--cuts=14", "--shoes=9").stderr
    )
    assert "side_counts?" in refused("run", write_config(tables("blackjack", counts=[])))
    misplaced = write_config(tables(trips={"systems": [{"stop_loss": 5}]}))
    assert "belongs under [trips]" in refused("run", misplaced)
    assert cli_json("analyze", "Banker, Player, Tie")["hands"] == 3
    assert "'X' is not a result" in refused("analyze", "BPPXB")
    assert "check the path" in refused("analyze", "bp.txt")
