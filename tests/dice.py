"""A simulation without cards, taken through the whole engine. It prints the modules it loaded."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cardsim_parallel.engine.options import Options
from cardsim_parallel.engine.plan import Plan
from cardsim_parallel.engine.run import resume, start
from cardsim_parallel.engine.simulation import Profile, Summary
from cardsim_parallel.engine.verify import verify
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.storage.checkpoint import Identity
from cardsim_parallel.storage.folder import Destination


@dataclass(frozen=True)
class Dice:
    identity: Identity
    profile = Profile("dice", unit="throw")

    def play(self, trials):
        seed = self.identity.config["run"]["seed"]
        pips = [np.random.default_rng([seed, trial]).integers(1, 7) for trial in trials]
        return Batch({"pips": np.array(pips)})

    def summarize(self, tally):
        mean = tally.mean("pips").named("Pips", exact=3.5)
        return Summary({"pips": mean}, mean, estimates=[mean])


def load(tables, folder, overrides):
    dice = Dice(Identity(1, 1, {"run": {"seed": tables["run"]["seed"]}}, {}))
    return Plan(dice, overrides.get("run.trials", tables["run"]["trials"]))


if __name__ == "__main__":
    short, long = (load({"run": {"seed": 1, "trials": n}}, Path(), {}) for n in (777, 5000))
    start(short, Destination(Path("dice"), "refuse"), Options())
    extended = resume(Path("dice"), load, 5000, 2, Options()).summary_data()
    assert extended == start(long, None, Options()).summary_data()
    assert abs(extended["pips"]["value"] - 3.5) < 4 * (35 / 12 / 5000) ** 0.5
    assert "5,000 throws" in verify(Path("dice"), load, 1, Options())
    assert "Pips" in Path("dice/report.html").read_text(encoding="utf-8")
    print(*sys.modules)
