"""What a study shows while it runs, and when it is interrupted."""

import io
import os
import signal
import time
from pathlib import Path

import pytest

import cardsim_parallel as cp
from cardsim_parallel.messages import progress

pytestmark = pytest.mark.usefixtures("no_drawing")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def slow_coin(rng, k=0):
    time.sleep(0.002)
    return {"heads": rng.random() < 0.5}


def interrupted_at(monkeypatch, trials):
    """Send this process a Ctrl-C once a study has added up so many trials."""
    from cardsim_parallel.engine.runs import Run

    add = Run.add
    counts = []

    def counting(run, part, *rest):
        add(run, part, *rest)
        counts.append(part.tally.trials)
        if sum(counts[:-1]) < trials <= sum(counts):
            os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(Run, "add", counting)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_interrupt_carries_a_rough_copy_of_the_whole(monkeypatch, capsys, workers):
    grid = {"k": range(6)}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as raised:
        interrupted_at(patch, 1500)
        cp.study(slow_coin, grid, trials=5000, seed=1, workers=workers, keep=True)
    result = raised.value.result
    played = [row["trials"] for row in result.rows]
    assert 0 < min(played) <= max(played) < 1500
    assert "INCOMPLETE" in capsys.readouterr().err
    quick = cp.study(lambda rng: rng.random() < 0.5, trials=played[3], seed=1, keep=True, workers=1)
    assert result.rows[3]["heads"] == quick.rows[0]["value"]
    assert result.trials(3)["heads"].tolist() == quick.trials()["value"].tolist()


def test_the_order_of_play_changes_no_stored_byte(monkeypatch):
    def play(out, workers):
        cp.study(
            slow_coin, {"k": range(5)}, trials=120, seed=1, keep=True, out=out, workers=workers
        )
        paths = [path for path in Path(out).iterdir() if path.name != "run.json"]
        return {path.name: path.read_bytes() for path in paths}

    in_turns = play("turns", 2)
    monkeypatch.setattr("cardsim_parallel.engine.playing.lay_out_in_turns", lambda *args: None)
    assert play("in-order", 1) == in_turns


def test_a_terminal_gets_a_bar_with_the_estimate_after_a_while(monkeypatch):
    monkeypatch.setattr("sys.stderr", Terminal())
    monkeypatch.setattr(progress, "UNASKED_SECONDS", 3600)
    cp.study(slow_coin, trials=100, seed=1, workers=1)
    assert progress.sys.stderr.getvalue() == ""
    monkeypatch.setattr(progress, "UNASKED_SECONDS", 0.01)
    cp.study(slow_coin, trials=100, seed=1, workers=1, progress=False)
    assert progress.sys.stderr.getvalue() == ""
    result = cp.study(slow_coin, trials=100, seed=1, workers=1)
    last = progress.sys.stderr.getvalue().split("\r")[-1]
    assert last.startswith(f"heads {100 * result.rows[0]['heads']:.1f}% ±")
    assert last.endswith("\n")


def test_a_log_gets_no_bar_unasked(monkeypatch, capsys):
    monkeypatch.setattr(progress, "UNASKED_SECONDS", 0.0)
    monkeypatch.delitem(progress.sys.modules, "ipykernel", raising=False)
    cp.study(slow_coin, trials=20, seed=1, workers=1)
    assert capsys.readouterr().err == ""
