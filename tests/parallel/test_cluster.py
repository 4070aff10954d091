"""A real dask cluster, listening on 127.0.0.1 alone."""

import contextlib
import decimal
import functools
import hashlib
import json
import logging
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import psutil
import pytest
from support import (
    LONG,
    LONG_JOB,
    MAIN,
    SEED,
    calls_made,
    cli,
    long_job_output,
    refused,
    results_of,
    script,
    spawn,
    undisturbed,
    undisturbed_job,
    wait_for,
    write_config,
)

import cardsim_parallel as cp
from cardsim_parallel.parallel import cluster as pool

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Cluster:
    def __init__(self):
        self.processes = []
        self._start("scheduler", "--port", 0, "--scheduler-file", "scheduler.json")
        file = Path("scheduler.json")
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _start(self, *args):
        self.processes.append(spawn(*args, *LOCAL, command=[sys.executable, "-m", "dask"], **QUIET))

    def hire(self, count, *flags):
        for _ in range(count):
            self._start(
                "worker", self.address, "--nthreads", 1, "--local-directory", "dask", *flags
            )
        with distributed.Client(self.address) as client:
            client.wait_for_workers(count)


@pytest.fixture
def cluster():
    cluster = Cluster()
    yield cluster
    for process in cluster.processes:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_runs_and_parfor_give_local_results_though_a_worker_is_lost(cluster):
    def body(i, rng):
        return i + rng.normal()

    cluster.hire(2, "--no-nanny")
    remote = cp.parfor(body, 500, seed=SEED, cluster=cluster.address)
    assert remote == cp.parfor(body, 500, seed=SEED, workers=1)
    with pytest.raises(cp.IterationError, match="i=7 with seed=1"):
        cp.parfor(lambda i, rng: 1 / (i - 7), 20, seed=1, cluster=cluster.address)

    expected = undisturbed()
    with spawn(
        "run", write_config(LONG), "--out", "out", "--quiet", "--cluster", cluster.address
    ) as process:
        wait_for(
            lambda: Path("out/score.txt").exists() and Path("out/score.txt").stat().st_size > 10**6
        )
        cluster.processes[1].kill()
        assert process.poll() is None
        assert (process.communicate()[1], process.returncode) == ("", 0)
    assert results_of("out") == expected

    with distributed.Client(cluster.address) as client:
        client.run(exec, "import cardsim_parallel; cardsim_parallel.__version__ = '0.9'", {})
    assert "has cardsim-parallel 0.9" in refused("run", MAIN, "--cluster", cluster.address)
    assert not Path("results").exists()


@pytest.mark.slow
def test_iterations_are_isolated_and_heard_on_a_cluster(cluster, capsys, caplog):
    def body(i, rng):
        rng.shuffle(pooled)
        large.put(1234, large[1234] + (i == 70))
        print("at", i)
        logging.getLogger("sim").info("step %d", i)
        draws = [np.random.rand(), random.random(), own.random(), decimal.Decimal(1) / 3]
        return [pooled[0], large[1234], *draws]

    pooled, large, own = np.arange(9), np.zeros(300_000), np.random.default_rng()
    cluster.hire(1, "--no-nanny", "--nthreads", 2)
    with decimal.localcontext(prec=5), caplog.at_level(logging.INFO, "sim"):
        remote = cp.parfor(body, 200, seed=SEED, cluster=cluster.address)
        assert capsys.readouterr().out.splitlines() == [f"at {i}" for i in range(200)]
        assert caplog.messages == [f"step {i}" for i in range(200)]
        assert remote == cp.parfor(body, 200, seed=SEED, workers=1)
    options = {"trials": 200, "seed": SEED, "cluster": cluster.address}
    (row,) = cp.study(lambda rng: body(0, rng)[0], **options).rows
    assert row["value"] == np.mean([result[0] for result in remote])
    with pytest.raises(cp.InputError, match="`pooled` and returns nothing"):
        cp.study(lambda rng: pooled.fill(0), **options)
    options["derive"] = {"s": "sd(value)", "q": "quantile(value, 0.9)"}
    here = options | {"cluster": None, "workers": 1}
    remote, local = (cp.study(lambda rng: rng.normal(), **x).rows for x in (options, here))
    assert remote == local


@pytest.mark.slow
def test_a_study_and_a_kept_parfor_on_a_cluster_that_loses_workers(cluster, monkeypatch):
    cluster.hire(3, "--no-nanny")
    for kind, doomed in (("study", 1), ("reduce", 2)):
        with spawn(kind, "out", cluster.address, command=LONG_JOB) as process:
            wait_for(lambda: calls_made() > 200)
            cluster.processes[doomed].kill()
            assert (process.communicate()[1], process.returncode) == ("", 0)
        assert long_job_output(kind, "out") == undisturbed_job(kind)
        shutil.rmtree("out")
        Path("out.calls").unlink()

    monkeypatch.setenv("SECRET", "mine")
    with pytest.warns(UserWarning, match="SECRET is None"):
        cp.parfor(
            lambda i, rng: warnings.warn(f"SECRET is {os.environ.get('SECRET')}", stacklevel=1),
            1,
            seed=SEED,
            cluster=cluster.address,
        )


@pytest.mark.slow
def test_a_client_with_threaded_workers_gives_the_local_result(cluster, monkeypatch):
    class Scratch:
        name = "scratch"
        _ranks = np.zeros(2048, int)

        def play(self, shoes):
            self._ranks[: len(shoes)] = shoes.deal(1, 1)[:, 0]
            time.sleep(0.02)
            return cp.Batch({"rank": self._ranks[: len(shoes)].copy()})

        def summarize(self, tally):
            return cp.Summary({"total": tally.total("rank")}, tally.mean("rank"))

    cluster.hire(1, "--nthreads", 4)
    config = {"run": {"shoes": 30_000, "seed": SEED}}
    with distributed.Client(cluster.address) as client:
        remote = cp.run(config, game=Scratch, cluster=client).summary
        assert remote == cp.run(config, game=Scratch, workers=1).summary
        monkeypatch.setattr(pool, "_versions", lambda: ("3.99", cp.__version__))
        with pytest.raises(cp.InputError, match=r"has Python 3\.\d+, .* use 3\.99"):
            cp.run(config, game=Scratch, cluster=client)
        assert client.status == "running"


@pytest.mark.slow
def test_an_iteration_that_exits_and_a_lost_scheduler(cluster):
    cluster.hire(2)
    with pytest.raises(cp.IterationError, match="exit code 1"):
        cp.parfor(lambda i, rng: os._exit(1), 1, seed=SEED, cluster=cluster.address)

    with spawn("run", MAIN, "--shoes=1e7", "--out", "out", "--cluster", cluster.address) as process:
        wait_for(lambda: Path("out/score.txt").exists() and Path("out/score.txt").stat().st_size)
        cluster.processes[0].kill()
        stderr = process.communicate()[1]
    assert process.returncode == 1
    assert "cardsim-par resume out" in stderr
    assert "Traceback" not in stderr
    cli("verify", "out")


def test_a_cluster_without_workers_is_an_error_in_the_end(cluster, monkeypatch):
    monkeypatch.setattr(pool, "NO_WORKERS_SECONDS", 1)
    with pytest.raises(cp.RunError, match="no workers"):
        cp.parfor(lambda i, rng: i, 3, seed=SEED, cluster=cluster.address)


@pytest.fixture
def dead_address():
    """A port of our own, on which nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{closed.getsockname()[1]}"


def test_an_unreachable_scheduler_and_a_missing_extra(dead_address, monkeypatch):
    monkeypatch.setattr(pool, "CONNECT_SECONDS", 1)
    address = f"tcp://{dead_address}"
    assert f"no dask scheduler answers at {address}" in refused("run", MAIN, "--cluster", address)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "[cluster]" in refused("run", MAIN, "--cluster", address)
    assert not Path("results").exists()


FAILED_CONNECTIONS = """
import asyncio, os, threading, distributed
from cardsim_parallel.parallel import cluster

async def slow_close(client, fast=False):
    if fast:  # as `Client.close` asks, which then times out
        await asyncio.sleep(300)
    await close(client, fast)

close = distributed.Client._close
distributed.Client._close = slow_close
cluster.CONNECT_SECONDS = 1
for scheme in ("tcp", "tls"):
    try:
        cp.parfor(lambda i, rng: i, 1, cluster=f"{scheme}://{os.environ['ADDRESS']}")
    except cp.InputError as error:
        print(error)
for thread in threading.enumerate():
    if thread.name == "IO loop":
        thread.join(30)
        assert not thread.is_alive()
"""


def test_a_failed_connection_names_its_cure_and_leaves_no_thread(dead_address):
    ended = script(FAILED_CONNECTIONS, ADDRESS=dead_address)
    assert ended.stderr == ""  # where a second attempt at closing would complain
    over_tcp, over_tls = ended.stdout.splitlines()
    assert "no dask scheduler answers" in over_tcp
    assert "needs certificates" in over_tls


def test_workers_with_another_numpy_play_no_code_of_a_users(cluster, capsys):
    cluster.hire(1, "--no-nanny")
    with distributed.Client(cluster.address) as client:
        client.run(exec, "import numpy; numpy.__version__ = '1.26.0'", {})
    with pytest.raises(cp.InputError, match=r"has numpy 1\.26\.0, and you have"):
        cp.parfor(lambda i, rng: rng.zipf(2), 5, seed=SEED, cluster=cluster.address)
    remote = cp.run(MAIN, shoes=100, cluster=cluster.address, workers=3)
    assert "workers=3 has no effect beside a cluster" in capsys.readouterr().err
    assert remote.summary == cp.run(MAIN, shoes=100).summary


@pytest.mark.slow
def test_real_models_are_right_or_refused_on_a_cluster(cluster):
    def body(i, rng):
        inner[...] = i
        return grid.sum(), np.random.default_rng().random(), pd.get_option("display.max_rows")

    def spoils(i, rng):
        solver().update(b"down")
        return solver().hexdigest()

    def widen():
        pd.set_option("display.max_rows", 99)

    cluster.hire(1, "--no-nanny")
    grid = np.zeros((4, 4))
    inner = grid[1:-1, 1:-1]
    solver = functools.cache(hashlib.sha256)
    options = {"seed": SEED, "cluster": cluster.address}
    with pd.option_context("display.max_rows", 17):
        assert cp.parfor(body, 20, **options) == cp.parfor(body, 20, seed=SEED, workers=1)
    assert {found[2] for found in cp.parfor(body, 20, setup=widen, **options)} == {99}
    with pytest.raises(cp.InputError, match="outlasts an iteration"):
        cp.parfor(spoils, 20, **options)
    assert cp.parfor(spoils, 4, fresh=True, **options) == [hashlib.sha256(b"down").hexdigest()] * 4


def test_hangs_and_crashes_are_failures_of_their_iterations_and_spare_the_cluster(cluster, capsys):
    def body(i, rng):
        if i == 3:
            sum(range(10**12))
        if i == 7:
            os.kill(os.getpid(), signal.SIGSEGV)
        return rng.random()

    def stuck(i, rng):
        Path(f"stuck {os.getpid()}").touch()
        time.sleep(600)

    def interrupt():
        wait_for(lambda: list(Path().glob("stuck *")))
        time.sleep(0.6)
        os.kill(os.getpid(), signal.SIGINT)

    cluster.hire(1, "--nthreads", 2)
    options = {"seed": SEED, "cluster": cluster.address}
    with distributed.Client(cluster.address) as client:
        before = client.run(os.getpid)
        found = cp.parfor(body, 40, timeout=0.5, on_error="record", **options)
        clean = cp.parfor(lambda i, rng: rng.random(), 40, seed=SEED, workers=1)
        assert [i for i in range(40) if found[i] != clean[i]] == [3, 7]
        assert found[3].timed_out and "SIGSEGV" in str(found[7])
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt):
            cp.parfor(stuck, 1, **options)
        assert "Still running: iteration i=0" in capsys.readouterr().err
        (file,) = Path().glob("stuck *")
        wait_for(lambda: not psutil.pid_exists(int(file.name.split()[1])))
        assert client.run(os.getpid) == before
