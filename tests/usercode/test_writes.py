"""A function that writes is played just once, however rarely it writes, draws or changes things."""

import contextlib
import json
import multiprocessing
import os
import random
import socket
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import SEED, script

import cardsim_parallel as cp

one_and_many = pytest.mark.parametrize("workers", [1, 2])
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts a thread's writes")
N = 120


def rare_draw(i):
    return random.random() if i % 25 == 24 else 0.0


def expected_draws():
    draws = []
    for i in range(N):
        words = np.random.SeedSequence(SEED, spawn_key=(i, 2**32 - 1)).generate_state(8)
        seed = int.from_bytes(words[4:].astype("<u4").tobytes(), "little")
        draws.append(random.Random(seed).random() if i % 25 == 24 else 0.0)
    return draws


def rows():
    return sorted(map(int, Path("rows").read_text().split()))


@one_and_many
@pytest.mark.parametrize("every", [1, 40])
def test_appended_rows_come_once(workers, every):
    data = np.zeros(300_000)

    def body(i, rng):
        if i == 33:
            data.put(1234, 1)
        value = rare_draw(i) + data[1234] - (i == 33)
        if i % every == every - 1:
            with contextlib.suppress(Exception), Path("rows").open("a") as file:
                print(i, file=file)
        return value

    assert cp.parfor(body, N, seed=SEED, workers=workers, out="out") == expected_draws()
    assert rows() == list(range(every - 1, N, every))
    assert json.loads(Path("out/run.json").read_text())["checked"] == 0


def test_a_file_or_a_socket_that_is_open_already_gets_each_row_once():
    ours, theirs = socket.socketpair()
    with Path("rows").open("w") as file, ours, theirs:
        options = {"n": N, "seed": SEED, "workers": 1}
        assert (
            cp.parfor(lambda i, rng: print(i, file=file) or rare_draw(i), **options)
            == expected_draws()
        )
        cp.parfor(lambda i, rng: ours.sendall(bytes([i])) or rare_draw(i), **options)
        assert theirs.recv(10 * N) == bytes(range(N))
    assert rows() == list(range(N))


@on_linux
def test_a_write_from_compiled_code_is_seen():
    with contextlib.closing(sqlite3.connect("rows.db", isolation_level=None)) as database:
        database.execute("pragma synchronous = off")
        database.execute("create table rows (i)")

        def body(i, rng):
            database.execute("insert into rows values (?)", [i])
            return rare_draw(i)

        assert cp.parfor(body, N, seed=SEED, workers=1) == expected_draws()
        assert database.execute("select i from rows").fetchall() == [(i,) for i in range(N)]


@on_linux
@one_and_many
def test_another_program_is_run_once(workers):
    def body(i, rng):
        if i > N - 4:
            subprocess.run(f"echo {i} >> rows", shell=True, check=True)
        return rare_draw(i)

    assert cp.parfor(body, N, seed=SEED, workers=workers) == expected_draws()
    assert rows() == [N - 3, N - 2, N - 1]


@on_linux
def test_a_write_that_shows_only_afterwards_is_never_repeated():
    """Its code names no way to write, so a new process does not listen for one."""
    source = """
import os, random, sys
out = getattr(os, "write")
target = os.open("rows", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
data = np.zeros(300_000)
def draws(i, rng):
    if i == 5:
        out(target, b"5 ")
    return i == 7 and random.random()
def changes(i, rng):
    if i == 5:
        out(target, b"6 ")
        data.put(1234, 1)
    return data[1234]
cp.parfor(draws, 9, seed=1, workers=1)
try:
    cp.parfor(changes, 9, seed=1, workers=1)
except cp.InputError as error:
    print(error)
"""
    ended = script(source)
    assert "some will not repeat from the seed" in ended.stderr
    assert "changes `data`" in ended.stdout and "fresh=True" in ended.stdout
    assert rows() == [5, 6]


@on_linux
def test_a_replay_ends_before_a_write_that_the_first_play_did_not_make():
    home = os.getpid()

    def body(i, rng):
        if os.getpid() != home:
            Path("rows").touch()
        return i

    assert cp.parfor(body, 5, seed=SEED, workers=1) == list(range(5))
    assert not Path("rows").exists()


@on_linux
@one_and_many
def test_printing_reading_and_large_results_are_no_writes(workers, capsys):
    Path("data").write_text("1")

    def body(i, rng):
        print("x" * 300_000, flush=True)
        return np.full(100_000, int(Path("data").read_text()))

    cp.parfor(body, 20, seed=SEED, workers=workers, out="out")
    assert json.loads(Path("out/run.json").read_text())["checked"] > 0


def test_going_on_plays_a_writer_again_and_says_so(capsys, no_drawing):
    def trial(rng):
        with Path("rows").open("a") as file:
            print(1, file=file)
        return rng.random()

    cp.study(trial, trials=20, seed=SEED, workers=1, out="out")
    assert (len(rows()), capsys.readouterr().err) == (20, "")
    cp.study(trial, trials=30, seed=SEED, workers=1, out="out")
    assert len(rows()) > 30 and "has written for those iterations again" in capsys.readouterr().err


@pytest.mark.parametrize("make", [multiprocessing.Value, multiprocessing.RawValue])
def test_a_count_in_shared_memory_stands_and_is_not_repeated(make):
    counter = make("i", 0)

    def body(i, rng):
        counter.value += 1
        return rare_draw(i)

    assert cp.parfor(body, N, seed=SEED, workers=1) == expected_draws()
    assert counter.value == N
