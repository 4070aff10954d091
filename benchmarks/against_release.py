"""The shipped configs against an earlier commit, in turn: `python against_release.py COMMIT`.

Each version runs in processes of its own, through its public names alone.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import CHECKOUT, CONFIGS, environment, in_turn, medians, released, report, seconds

# One process can be a few percent slower than its twin for as long as it lives, so start several.
STARTS = 6
ROUNDS = 4  # for each start
ONE_WORKER = {  # the config, its trials if not its own, and any change to its [game]
    "Baccarat, one worker": ("baccarat_8deck", None, {}),
    "The EZ config": ("baccarat_ez", None, {}),
    "Blackjack, flat": ("blackjack_6deck", None, {}),
    "Hi-Lo with index plays": ("blackjack_hilo", None, {}),
    "Hi-Lo, four seats": ("blackjack_hilo", 500_000, {"players": 4}),
    "Blackjack, cut = 1": ("blackjack_6deck", 10_000_000, {"cut": 1}),
    "Eight systems": ("baccarat_systems", 20_000, {}),
}
COMMANDS = {"The main command": "baccarat_8deck", "The EZ config's command": "baccarat_ez"}
# Plays the run once for each line that it reads, and prints the seconds that took.
TIMER = """
import sys, time, tomllib, cardsim_parallel as cp
config = tomllib.load(open({path!r}, "rb"))
config["game"] |= {game!r}
for line in sys.stdin:
    start = time.perf_counter()
    cp.run(config, trials={shoes}, workers=1)
    print(time.perf_counter() - start, flush=True)
"""


def one_worker(
    what: str, release: Path, name: str, shoes: int | None, game: dict[str, int]
) -> None:
    def ask(timer: subprocess.Popen[str]) -> float:
        print(file=timer.stdin, flush=True)
        return float(timer.stdout.readline())

    script = TIMER.format(path=str(CONFIGS / f"{name}.toml"), game=game, shoes=shoes)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    start = partial(subprocess.Popen, [sys.executable, "-Pc", script], **pipes)
    pairs = []
    for _ in range(STARTS):
        with start(env=environment(release)) as old, start(env=environment(CHECKOUT)) as new:
            ask(old), ask(new)  # which loads the kernels
            pairs += in_turn(partial(ask, old), partial(ask, new), ROUNDS)
    show(what, *medians(pairs))


def whole_command(what: str, release: Path, name: str) -> None:
    def timed(version: Path) -> float:
        config = CONFIGS / f"{name}.toml"
        command = [sys.executable, "-m", "cardsim_parallel", "run", config, "--quiet"]
        with tempfile.TemporaryDirectory() as folder:
            options = {"cwd": folder, "env": environment(version), "stdout": subprocess.DEVNULL}
            return seconds(lambda: subprocess.run(command, check=True, **options))

    timed(release), timed(CHECKOUT)  # which fills the caches
    pairs = in_turn(partial(timed, release), partial(timed, CHECKOUT), STARTS * ROUNDS)
    show(what, *medians(pairs))


def show(what: str, ratio: float, old: float, new: float) -> None:
    report(what, f"{ratio:.2f}x its speed ({new:.2f} against {old:.2f} s)")


if __name__ == "__main__":
    with released(sys.argv[1]) as release:
        for what, name in COMMANDS.items():
            whole_command(what, release, name)
        for what, case in ONE_WORKER.items():
            one_worker(what, release, *case)
