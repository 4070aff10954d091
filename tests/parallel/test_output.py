"""What a body prints and logs reaches the caller, once and in order."""

import contextlib
import io
import logging
import os
import pty
import subprocess
import sys
import termios
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest
from support import SEED

import cardsim_parallel as cp

one_and_many = pytest.mark.parametrize("workers", [1, 2])


@pytest.fixture
def logged():
    """The lines of a logger that has a level, a format and a handler of its own."""
    logger, handler = logging.getLogger("sim"), logging.StreamHandler(io.StringIO())
    handler.setFormatter(logging.Formatter("%(levelname)s %(funcName)s %(message)s"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    yield lambda: handler.stream.getvalue().splitlines()
    logger.removeHandler(handler)


@one_and_many
def test_prints_and_logs_arrive_in_order_and_once_though_a_task_is_played_again(workers, logged):
    def body(i, rng):
        large.put(1234, large[1234] + (i == 20))
        x = large[1234] + (i == 30 and np.random.rand())
        print(i, x)
        print("to stderr", file=sys.stderr)
        log.info("%d %s", i, x, extra={"unpicklable": lambda: 0})
        log.debug("too fine")
        if i == 25:
            warnings.warn("once", stacklevel=1)
        return x

    log, large = logging.getLogger("sim.a"), np.zeros(10**5)
    out, errors = io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
        warnings.catch_warnings(record=True, action="default") as seen,
    ):
        found = cp.parfor(body, 50, seed=SEED, workers=workers)
    lines = [f"{i} {x}" for i, x in enumerate(found)]
    assert out.getvalue().splitlines() == lines
    assert errors.getvalue().count("to stderr") == 50
    assert logged() == [f"INFO body {line}" for line in lines]
    assert {str(x.message) for x in seen} == {"once"}


@one_and_many
def test_the_output_before_an_error_and_a_logged_traceback(workers, logged, capsys):
    def trial(rng, n):
        print("trying")
        try:
            return 1 / n
        except ZeroDivisionError:
            logging.getLogger("sim").exception("failed")
            raise

    with pytest.raises(cp.IterationError):
        cp.study(trial, {"n": [0]}, trials=9, seed=SEED, workers=workers)
    assert capsys.readouterr().out == "trying\n"
    assert (logged()[0], logged()[-1]) == (
        "ERROR trial failed",
        "ZeroDivisionError: division by zero",
    )


@one_and_many
def test_a_handler_that_the_body_adds_gets_its_records(workers):
    def body(i, rng):
        logger, handler = logging.getLogger("own"), logging.FileHandler(f"{i}.log")
        logger.addHandler(handler)
        logger.warning("line %d", i)
        logger.removeHandler(handler)
        handler.close()

    cp.parfor(body, 5, seed=SEED, workers=workers)
    assert [Path(f"{i}.log").read_text() for i in range(5)] == [f"line {i}\n" for i in range(5)]


@one_and_many
def test_a_flood_of_output_takes_little_memory(workers):
    def body(i, rng):
        for _ in range(4000 if i else 0):
            print("x" * 9999)

    tracemalloc.start()
    with Path("flood").open("w") as flood, contextlib.redirect_stdout(flood):
        cp.parfor(body, 3, seed=SEED, workers=workers)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert Path("flood").stat().st_size == 80_000_000
    assert peak < 8_000_000


@one_and_many
def test_prints_do_not_break_the_progress_bar(workers):
    body = "lambda i, rng: print('line', i) or time.sleep(0.03)"
    script = (
        f"import time, cardsim_parallel as cp; cp.parfor({body}, 12, seed=1, workers={workers}, "
    )
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [sys.executable, "-c", script + "progress=True)"]
    subprocess.run(command, stdout=theirs, stderr=theirs, check=True)
    os.close(theirs)
    written = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123
        while piece := terminal.read(4096):
            written += piece
    screen = []
    for line in written.decode().split("\r\n"):
        shown = ""
        for piece in line.split("\r"):  # each overwrites the start of the line
            shown = piece + shown[len(piece) :]
        screen.append(shown.rstrip())
    assert screen[:12] == [f"line {i}" for i in range(12)]
    assert "12/12" in screen[12]
