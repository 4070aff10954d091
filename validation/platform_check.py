"""Try the jobs that matter most on this machine, and compare its bytes with those of x86 Linux.

It needs only the package, and takes no test library, so that it also runs under Wine or QEMU.
`--print` gives this machine's checksums, in the form of platform_checksums.json.
"""

import ctypes
import hashlib
import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import cardsim_parallel as cp

HERE = Path(__file__).absolute().parent
CONFIGS, EXPECTED = HERE.parent / "configs", HERE / "platform_checksums.json"
MAIN = CONFIGS / "baccarat_8deck.toml"
COMMAND = [sys.executable, "-m", "cardsim_parallel"]
PATIENCE_SECONDS = 1800


def command(*arguments):
    subprocess.run([*COMMAND, *map(str, arguments), "--quiet"], check=True, stdout=subprocess.PIPE)


def checksums(folder):
    """Of every file that must repeat. The totals are exact; a summary also has logarithms."""
    files = [x for x in Path(folder).iterdir() if x.name in ("score.txt", "summary.json")]
    found = {x.name: x.read_bytes() for x in [*files, *Path(folder).glob("*.csv")]}
    tally = json.loads(Path(folder, "checkpoint.json").read_bytes())["state"]["tally"]
    found["totals"] = json.dumps(tally).encode()
    return {name: hashlib.sha256(found[name]).hexdigest()[:16] for name in sorted(found)}


def card_games():
    found = {}
    for config in sorted(CONFIGS.glob("*.toml")):
        length = {"baccarat_8deck": [], "blackjack_simple": ["--trials", 10]}
        flags = length.get(config.stem, ["--trials", 200, "--set", "output.report=false"])
        command("run", config, "--out", config.stem, *flags)
        found[config.stem] = checksums(config.stem)
    assert Path(MAIN.stem, "report.html").stat().st_size
    return found


def check_card_games():
    found, expected = card_games(), json.loads(EXPECTED.read_bytes())
    differing = [f"{x}/{y}" for x in expected for y in expected[x] if expected[x][y] != found[x][y]]
    assert not differing, f"other bytes than on x86 Linux: {', '.join(differing)}"


def trial(rng, limit):
    total, draws = 0.0, 0
    while total < limit:
        total, draws = total + rng.random(), draws + 1
    return draws


def check_study():
    import numba

    seeds = np.random.SeedSequence(1).spawn(3000)
    expected = sum(trial(np.random.default_rng(seed), 1) for seed in seeds) / len(seeds)
    options = {"grid": {"limit": [1]}, "trials": len(seeds), "seed": 1}
    for function in trial, numba.njit(trial):
        for workers in 1, 2:
            assert cp.study(function, workers=workers, **options).rows[0]["value"] == expected
    for k in 1, 2:
        cp.study(trial, shard=(k, 2), workers=2, out=f"shard-{k}", **options)
    assert cp.merge("shard-1", "shard-2", out="merged").rows[0]["value"] == expected


def stored_trials(folder):
    try:
        return json.loads(Path(folder, "checkpoint.json").read_bytes())["state"]["tally"]["trials"]
    except OSError:
        return 0


def press_ctrl_c(process):
    """It reaches the workers too, as in a terminal."""
    if sys.platform != "win32":
        os.killpg(process.pid, signal.SIGINT)
        return
    sender = (
        "import ctypes; k = ctypes.windll.kernel32; k.FreeConsole(); "
        f"assert k.AttachConsole({process.pid}); k.SetConsoleCtrlHandler(None, True); "
        "assert k.GenerateConsoleCtrlEvent(0, 0)"
    )
    subprocess.run([sys.executable, "-c", sender], check=True)


def check_stopping():
    """Stop a long run by Ctrl-C, and again by a kill. It must then end as if undisturbed."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # in case it is being ignored
        apart = {"creationflags": subprocess.CREATE_NEW_CONSOLE}
    else:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        apart = {"start_new_session": True}
    config, done = CONFIGS / "blackjack_hilo.toml", 0
    flags = ["--set", "output.report=false", "--workers", "2"]
    first = ["run", str(config), "--shoes", "1e10", "--out", "long", *flags]
    for arguments, stop in (first, press_ctrl_c), (["resume", "long"], subprocess.Popen.kill):
        process = subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, **apart)
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while stored_trials("long") <= done:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            stop(process)
            printed = process.communicate(timeout=120)[0]
        finally:
            process.kill()
        done = stored_trials("long")
        if stop is press_ctrl_c:
            assert process.returncode == 130 and b"INCOMPLETE" in printed, process.returncode
    command("resume", "long", "--shoes", done + 1000)
    command("run", config, "--shoes", done + 1000, "--out", "undisturbed", *flags)
    assert checksums("long") == checksums("undisturbed")


def main():
    if "--print" in sys.argv:
        print(json.dumps(card_games(), indent=2))
        return
    print(platform.platform(), "Python", platform.python_version(), "NumPy", np.__version__)
    checks = {"cards": check_card_games, "study": check_study, "stopping": check_stopping}
    for name in sys.argv[1:] or checks:
        started = time.monotonic()
        checks[name]()
        print(f"{name}: passed in {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.chdir(scratch)
        main()
