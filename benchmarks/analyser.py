"""The blackjack analyser, with compiled code cached.

    python benchmarks/analyser.py [PEER]

PEER is a program that analyses six decks under our default rules, resplits included, and prints
the edge as a fraction and then the seconds that took.
"""

import statistics
import subprocess
import sys

from timing import CONFIGS, compare, report, seconds

ROUNDS = 11
# In a new process, so that nothing is kept from an earlier analysis. Importing builds some tables.
OURS = """
import time
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
import cardsim_parallel.casino.blackjack.game
start = time.perf_counter()
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis
from cardsim_parallel.casino.blackjack.analysis.solver import Solver
from cardsim_parallel.casino.blackjack.graph import HandGraph
rules = BlackjackSettings()
analysis = ShoeAnalysis(Solver(HandGraph(rules)), rules.pack.by_value.astype(float))
print(analysis.values().ev, time.perf_counter() - start)
"""
COMMANDS = {"hand": ["8 8", "--up", "T"], "exact": [], "indices": []}


def one_analysis(*command: str) -> float:
    edge, taken = map(float, subprocess.check_output(command).split())
    assert abs(edge + 0.00402870236) < 1e-10, "that is another game"
    return taken


def whole_command(name: str) -> float:
    config = CONFIGS / "blackjack_hilo.toml"
    command = [sys.executable, "-m", "cardsim_parallel", name, config, *COMMANDS[name]]
    return seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


if __name__ == "__main__":
    for name in COMMANDS:
        report(
            f"cardsim-par {name}",
            f"{statistics.median(whole_command(name) for _ in range(3)):.1f} s",
        )
    if peer := sys.argv[1:]:
        ratio, theirs, ours = compare(
            lambda: one_analysis(*peer), lambda: one_analysis(sys.executable, "-c", OURS), ROUNDS
        )
        report("One analysis", f"{ratio:.1f}x the peer's speed ({ours:.2f} against {theirs:.2f} s)")
