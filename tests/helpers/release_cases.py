"""The cases whose results a release pins, and the script that records them.

It uses only public names, so it runs on any release. With that release first on PYTHONPATH,

    python tests/release_cases.py tests/data/release-1.0

wrote `pins.json` and `folders/`. Released data is never recorded again.
"""

import contextlib
import hashlib
import inspect
import json
import operator
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tomli_w
from click.testing import CliRunner

import cardsim_parallel as cp
from cardsim_parallel.cli import cli

INPUTS = Path(__file__).parents[1] / "data" / "release-1.0" / "inputs"
TRIALS, STORED_TRIALS = 700, 23
RAMP = {"1": 2, "2": 4, "3": 8, "4": 12}
HI_LO = {"count": "hi-lo", "ramp": RAMP}
PROGRESSIONS = ["martingale", "paroli", "fibonacci", "dalembert", "labouchere", "oscars-grind"]
OWN_BET = {
    "name": "three-card-nine",
    "lines": [
        {"banker_total": 9, "banker_cards": 3, "winner": "banker", "pays": 20},
        {"margin": [0, 1], "player_pair": True, "pays": "3:2"},
    ],
}
OWN_COUNT = {"name": "faces", "bet": "player-pair", "trigger": -1.5, "tags": {"K": -1.5, "5": 6}}
OWN_INDICES = [
    {"hand": "A8", "dealer": 6, "play": "double", "index": 2},
    {"hand": "16", "dealer": "T", "play": "stand", "index": 0},
    {"play": "insure", "index": 5},
]


@dataclass(frozen=True)
class HighCard:
    """An own game that uses every part of a Batch, and a setting that TOML cannot hold."""

    decks: int = 2
    weights: object = None
    name = "high-card"
    score_width = 2

    def play(self, shoes):
        ranks = shoes.deal(self.decks, depth=2) % 13
        high = ranks.max(axis=1).astype(np.int64)
        return cp.Batch(
            {"high": high * self.weights[0], "pair": ranks[:, 0] == ranks[:, 1]},
            histograms={"high": np.bincount(high, minlength=13)},
            maxima={"sum": ranks.sum(axis=1)},
            score=np.frombuffer(b"A23456789TJQK", np.uint8)[ranks],
        )

    def summarize(self, tally):
        mean = tally.mean("high").named("High card")
        figures = {"high": mean, "ratio": tally.ratio("pair", "high"), "best": tally.maxima["sum"]}
        return cp.Summary(figures | {"counts": tally.histograms["high"]}, mean)


def case(name, run=None, trips=None, output=None, **game):
    config = {"run": {"trials": TRIALS, "seed": 2018} | (run or {}), "game": {"name": name, **game}}
    config["output"] = {"report": False} | (output or {})
    return config | ({"trips": trips} if trips else {})


def from_file(key, name, trials):
    return {key: str(INPUTS / name), "trials": trials}


CASES = {
    "baccarat": case("baccarat"),
    "baccarat-matlab": case("baccarat", procedure="matlab", output={"line_ending": "cr"}),
    "baccarat-plain": case("baccarat", procedure="plain", decks=6, cut=260, run={"seed": 0}),
    "baccarat-one-deck": case("baccarat", decks=1, output={"line_ending": "crlf"}),
    "baccarat-one-hand": case("baccarat", cut=1, output={"score": False}),
    "baccarat-two-generators": case("baccarat", decks=1, run={"trials": 70_000, "seed": 2**53 - 1}),
    "baccarat-precision": case("baccarat", decks=2, run={"trials": 10**6, "precision": 0.002}),
    "baccarat-ez": case(
        "baccarat",
        variant="ez",
        cut=402,
        bets=["banker", "dragon7", "panda8"],
        counts=["dragon7", "panda8"],
        streaks=True,
    ),
    "baccarat-pairs": case(
        "baccarat", variant="no-commission", bets=["banker", "either-pair", "perfect-pair"]
    ),
    "baccarat-bonus": case("baccarat", bets=["player-bonus", "banker-bonus", "lucky6", "big"]),
    "baccarat-own-bet": case("baccarat", decks=2, bets=[OWN_BET, {"name": "tie", "pays": 9}]),
    "baccarat-own-count": case("baccarat", decks=2, counts=[OWN_COUNT]),
    "baccarat-ties-break": case("baccarat", streaks=True, ties_break_streaks=True),
    "baccarat-cards": case("baccarat", decks=1, run=from_file("cards", "cards.txt", 40)),
    "blackjack": case("blackjack"),
    "blackjack-fresh": case("blackjack", cut=1, decks=8, blackjack_pays="6:5"),
    "blackjack-h17": case("blackjack", hit_soft_17=True, surrender="late", resplit_aces=True),
    "blackjack-european": case("blackjack", hole_card=False, double_on="9-11", max_hands=2),
    "blackjack-no-das": case("blackjack", decks=2, double_after_split=False, double_on="10-11"),
    "blackjack-aces": case("blackjack", decks=1, hit_split_aces=True, max_hands=8, base_bet=3),
    "blackjack-mimic": case("blackjack", strategy="mimic-dealer", burn=5, players=3),
    "blackjack-chart": case("blackjack", strategy=str(INPUTS / "chart.csv"), surrender="late"),
    "blackjack-runs-out": case("blackjack", decks=1, cut=52, players=7, count="zen", ramp=RAMP),
    "blackjack-hi-lo": case("blackjack", deviations=["illustrious-18"], **HI_LO),
    "blackjack-fab-4": case(
        "blackjack",
        deviations=["illustrious-18", "fab-4"],
        hit_soft_17=True,
        surrender="late",
        players=4,
        **HI_LO,
    ),
    "blackjack-ko": case("blackjack", count="ko", ramp={"-4": 2, "2": 10}, hole_card=False),
    "blackjack-halves": case(
        "blackjack", count="halves", true_count="exact", rounding="truncate", base_bet=0, ramp=RAMP
    ),
    "blackjack-omega": case(
        "blackjack", count="omega-2", true_count="whole-decks", deviations=OWN_INDICES, burn=1
    ),
    "blackjack-own-tags": case("blackjack", count={"5": 1, "A": -1}, initial_count=2, ramp=RAMP),
    "blackjack-cards": case("blackjack", decks=1, run=from_file("cards", "cards.txt", 40)),
    "simple": case("blackjack-simple", decks=20, bankroll=10),
    "simple-together": case("blackjack-simple", decks=9, shuffle="together", players=2, bet=2.5),
    "trips-progressions": case(
        "baccarat",
        trips={"hands": 200, "bankroll": 60, "stop_win": 30, "table_max": 25}
        | {"systems": [{"progression": name, "bet": "player"} for name in PROGRESSIONS]},
    ),
    "trips-selections": case(
        "baccarat",
        decks=2,
        trips={"hands": 90, "paths": 2}
        | {
            "systems": [
                {"name": "follow", "bet": "follow", "base": 2},
                {"progression": [1, 3, 2, 6], "bet": {"BB": "player", "PP": "banker"}},
                {"name": "pairs", "bet": "player-pair"},
            ]
        },
    ),
    "trips-blackjack": case(
        "blackjack",
        players=2,
        trips={"hands": 150, "bankroll": 80}
        | {"systems": [{"name": "ramp"}, {"name": "watcher", "base_bet": 0, "ramp": {"2": 5}}]},
        **HI_LO,
    ),
    "trips-records": case(
        "baccarat",
        run=from_file("records", "records.txt", 40),
        trips={"systems": [{"progression": "labouchere", "line": [1, 2]}]},
    ),
    "own-game": case("high-card"),
}
# The cases that are also kept as folders, STORED_TRIALS long.
STORED = [
    "baccarat-one-deck",
    "baccarat-own-count",
    "baccarat-cards",
    "blackjack-chart",
    "blackjack-runs-out",
    "blackjack-hi-lo",
    "simple-together",
    "trips-selections",
    "trips-blackjack",
    "trips-records",
    "own-game",
]
SWEEP = "--vary game.decks=1,6 --vary game.hit_soft_17=false,true --shoes 200"
# Each follows `run <case>.toml --shoes 5 --out out`, and is pinned by what it prints.
COMMANDS = {
    "baccarat-own-bet": ["show out --shoe 3 --json", "exact case.toml --remove Kd --json"],
    "baccarat-cards": ["analyze out/score.txt --decks 1 --json"],
    "baccarat-one-deck": ["export out --shoes 2-3"],
    "blackjack-h17": ["chart case.toml"],
    "blackjack-runs-out": ["show out --shoe 2 --json"],
    "simple-together": ["show out --shoe 1 --json"],
    "trips-selections": ["show out --trial 4 --json"],
}


def own_game(name):
    return HighCard(weights=np.array([3, 1])) if name == "own-game" else None


def command(line):
    result = CliRunner().invoke(cli, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def folder_pins(folder):
    """The figures, and a digest of the score and of each CSV file that the run made."""
    names = ["score.txt", "money.csv", "winnings.csv"]
    files = [path for name in names if (path := Path(folder, name)).exists()]
    return {
        "summary": json.loads(Path(folder, "summary.json").read_text()),
        "sha256": {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files},
    }


def run_pins(name, workers=1):
    cp.run(CASES[name], game=own_game(name), workers=workers, out=name)
    return folder_pins(name)


def command_pins(name):
    Path("case.toml").write_text(tomli_w.dumps(CASES[name]))
    command("run case.toml --shoes 5 --out out --force")
    printed = {line: command(line) for line in COMMANDS[name]}
    return {line: json.loads(text) if "--json" in line else text for line, text in printed.items()}


def sweep_pins():
    Path("case.toml").write_text(tomli_w.dumps(CASES["blackjack"]))
    printed = json.loads(command(f"sweep case.toml {SWEEP} --out sweep --json"))
    rows = [line.split(",") for line in Path("sweep/sweep.csv").read_text().splitlines()]
    return {"json": printed, "columns": {head: cells for head, *cells in zip(*rows, strict=True)}}


def parfor_pins(workers=1):
    """Raw words alone, since NumPy promises no more across its versions."""

    def word(i, rng):
        return int(rng.bit_generator.random_raw()) + i

    def fraction(i, rng):
        return word(i, rng) / 2**64

    return {
        "list": cp.parfor(word, 12, seed=2018, workers=workers),
        "sum": cp.parfor(fraction, 3000, seed=0, workers=workers, reduce=operator.add, initial=0.5),
        "rerun": cp.rerun(word, 10**12, seed=2**53 - 1),
        "money": cp.blackjack_money(3, seed=7)[::100].tolist(),
    }


def interface_pins():
    """Every command's arguments and flags, and every public name's parameters and members."""

    def flag(param):
        many = getattr(param, "multiple", False)
        return {"switch": bool(getattr(param, "is_flag", False)), "repeats": many}

    def public(value):
        if inspect.isfunction(value):
            parameters = inspect.signature(value).parameters.values()
            return {
                x.name: i if x.kind < x.KEYWORD_ONLY else None for i, x in enumerate(parameters)
            }
        return {}

    return {
        "commands": {
            name: {spelling: flag(x) for x in found.params for spelling in x.opts}
            for name, found in cli.commands.items()
        },
        "names": {name: public(getattr(cp, name)) for name in cp.__all__},
        "fields": {
            kind.__name__: {name: i for i, name in enumerate(inspect.signature(kind).parameters)}
            for kind in (cp.Batch, cp.Estimate, cp.Summary)
        },
    }


def record(target):
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        pins = {
            "runs": {name: run_pins(name) for name in CASES},
            "commands": {name: command_pins(name) for name in COMMANDS},
            "sweep": sweep_pins(),
            "parfor": parfor_pins(),
            "interface": interface_pins(),
        }
        for name in STORED:
            out = target / "folders" / name
            cp.run(CASES[name], trials=STORED_TRIALS, game=own_game(name), workers=1, out=out)
        shutil.copytree("sweep", target / "folders" / "sweep")
    for path in list(target.rglob(".cardsim.lock")):
        path.unlink()
    sections = [
        f'"{section}": {{\n'
        + ",\n".join(f"{json.dumps(key)}: {json.dumps(item)}" for key, item in items.items())
        + "\n}"
        for section, items in pins.items()
    ]
    (target / "pins.json").write_text("{" + ",\n".join(sections) + "}\n")


if __name__ == "__main__":
    record(Path(sys.argv[1]).absolute())
