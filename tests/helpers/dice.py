"""A simulation without cards, taken through the whole engine. It prints the modules it loaded."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.simulation import GameBatch, Labels, Simulation, Summary
from cardsim_parallel.jobs import commands
from cardsim_parallel.jobs.single import SingleRun
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.storage.folder import Destination
from cardsim_parallel.storage.state import Identity


@dataclass
class Dice(Simulation):
    identity: Identity
    labels = Labels("dice", unit="throw")

    def play(self, trials):
        seed = self.identity.config["run"]["seed"]
        pips = [np.random.default_rng([seed, trial]).integers(1, 7) for trial in trials]
        return GameBatch(Batch({"pips": np.array(pips)}), trials)

    def summarize(self, tally):
        mean = tally.mean("pips").named("Pips", exact=3.5)
        return Summary({"pips": mean}, mean, estimates=[mean])


def load_plan(tables, folder, overrides):
    dice = Dice(Identity(1, 1, {"run": {"seed": tables["run"]["seed"]}}, {}))
    return Plan(dice, overrides.get("run.trials", tables["run"]["trials"]))


def load_job(folder, stored, trials):
    return SingleRun.stored(folder, stored, trials, load_plan)


def throws(count):
    return SingleRun.of(load_plan({"run": {"seed": 1, "trials": count}}, Path(), {}))


if __name__ == "__main__":
    folder, options = Path("dice"), Options()
    commands.start(throws(777), Destination(folder, "refuse"), options)
    extended = commands.resume(folder, load_job, options, trials=5000, workers=2).summary()
    assert extended == commands.start(throws(5000), None, options).summary()
    assert abs(extended["pips"]["value"] - 3.5) < 4 * (35 / 12 / 5000) ** 0.5
    assert "5,000 throws" in commands.verify(folder, load_job, options, workers=1)
    assert "Pips" in Path("dice/report.html").read_text(encoding="utf-8")
    print(*sys.modules)
