"""The cases of `interval_coverage.py`: a way to play each from a seed, and its true figures."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import cardsim_parallel as cp

SEEDS = 2000
# Of a fresh shoe of eight decks, from the published counts of its six-card sequences.
BANKER, PLAYER, TIE = 0.458597422632763, 0.446246609343597, 0.095155968023640
BANKER_EDGE, PLAYER_EDGE = 0.95 * BANKER - PLAYER, PLAYER - BANKER
DRAGON_7 = 0.022533820860
SIX_DECKS, SIX_DECKS_HIT_SOFT_17 = -0.0040592, -0.0061815  # Eric Farmer's, for a fresh shoe


@dataclass(frozen=True)
class Case:
    """One row of the table.

    Attributes:
        play: From a seed and a number of trials to figures, as summary.json or a row has them.
        truths: By dotted key. Without any, every figure is compared with a far longer run's.
        only: The starts of the keys to check, where a longer run gives the truths.
        kind: "usual" must cover 93% to 97%. "safe" may cover more: it is discrete, or its error is
            a floor. "limit" is known not to cover, and the manual says so.
    """

    name: str
    play: Callable[[int, int], Mapping[str, Any]]
    trials: int
    truths: Mapping[str, float] = field(default_factory=dict)
    only: tuple[str, ...] = ("",)
    kind: str = "usual"
    seeds: int = SEEDS


def game(name, trips=None, **settings):
    config = {"game": {"name": name, **settings}, "output": {"score": False}}
    if trips:
        config["trips"] = trips
    return lambda seed, trials: cp.run(config, trials=trials, seed=seed, workers=1).summary


def sweep(name, vary, **settings):
    def play(seed, trials):
        config = {"game": {"name": name, **settings}}
        return cp.sweep(config, vary, trials=trials, seed=seed, compare=True, workers=1).rows[1]

    return play


def study(trial, grid=None, **options):
    def play(seed, trials):
        return cp.study(trial, grid, trials=trials, seed=seed, workers=1, **options).rows[-1]

    return play


def protection(seed, trials):
    config = {"game": {"name": "baccarat", "decks": 1, "cut": 40}}
    return cp.protect(config, "dragon7", shoes=trials, seed=seed, workers=1)["cuts"][0]


def ramp(seed, trials):
    config = {"game": {"name": "blackjack", **HI_LO}, "output": {"report": False}}
    with tempfile.TemporaryDirectory() as folder:
        cp.run(config, trials=trials, seed=seed, workers=1, out=folder)
        return cp.ramp(folder, bankroll=10_000, min=10, spread=12)


def martingale_truths(edge=PLAYER_EDGE, win=PLAYER, lose=BANKER, hands=200, table_max=1000):
    """A Martingale that leaves at +1, by following the chance of each state from hand to hand."""
    deepest = 60 * table_max  # a greater debt has a chance below 1e-16
    chances = {1: np.zeros(deepest)}  # by stake, and then by debt
    chances[1][0] = 1
    staked = 0.0
    for _ in range(hands):
        following = defaultdict(lambda: np.zeros(deepest))
        for stake, by_debt in chances.items():
            staked += stake * float(by_debt.sum())
            following[1][:-stake] += win * by_debt[stake:]  # with a smaller debt, the player leaves
            following[min(2 * stake, table_max)][stake:] += lose * by_debt[:-stake]
            following[stake] += (1 - win - lose) * by_debt
        chances = following
    return {"systems.martingale.mean_net": edge * staked, "systems.martingale.edge": edge}


def normal(rng, size):
    return rng.standard_normal(size)


def fade(rng, size):
    """The bits of a block share one Rayleigh fade."""
    return rng.standard_normal(size) > rng.rayleigh(0.5**0.5) * 20**0.5


def stratified(rng, size):
    """As with Sobol points, a block's mean is far steadier than its trials."""
    return ((np.arange(size) + rng.random(size)) / size) ** 2


def logit(rng):
    share = rng.binomial(20, 0.05) / 20
    return {"p": share, "logit": math.log(share / (1 - share)) if share else math.nan}


def logit_truths():
    chances = {k: math.comb(20, k) * 0.05**k * 0.95 ** (20 - k) for k in range(1, 20)}
    total = sum(chance * math.log(k / (20 - k)) for k, chance in chances.items())
    return {"p": 0.05, "logit": total / sum(chances.values())}


def jump(rng, size):
    return rng.exponential(size=size) + 1000 * (rng.random(size) < 5e-4)


def related(rng, size=None, slope=1):
    x = rng.normal(size=size)
    return {"x": 1e9 + x, "y": slope * x + rng.normal(size=size), "n": rng.poisson(5, size) + 1.0}


def shared_draw(rng, size):
    """A normal loss, half of whose variance is the same throughout a block."""
    loss = (rng.normal() + rng.normal(size=size)) / 2**0.5
    return {"loss": loss, "size": np.exp(loss)}


def student(rng, size=None):
    return {"loss": rng.standard_t(4, size)}


def aimed(rng, size=None):
    """A normal loss, drawn three SDs further out."""
    loss = 3 + rng.normal(size=size)
    return {"loss": loss, "weight": np.exp(4.5 - 3 * loss)}


def noisy_copy(rng, noise):
    return {"loss": rng.normal() + noise * rng.normal()}


def mean_of_a_few(rng, method):
    """Estimates of 0 from the first 10 or all 12 of some normals, with a known SD."""
    x = rng.normal(size=12)[:method]
    return {"estimate": x.mean(), "se": rng.uniform(0.99, 1.01) / method**0.5}


Z99, Z999 = 2.3263479, 3.0902323  # the normal's quantiles
BEYOND_Z99, BEYOND_Z999 = 2.6652142, 3.3670901  # and its shortfalls
TAILS = {"var99": "quantile(loss, 0.99)", "es99": "shortfall(loss, 0.99)"}
SPREADS = {"v": "var(x)", "s": "sd(y)", "c": "cov(x, y)", "r": "corr(x, y)", "e": "var(x) / var(y)"}
HI_LO = {"count": "hi-lo", "ramp": {"1": 2, "2": 4, "3": 8, "4": 12}}
MARTINGALE = {"name": "martingale", "progression": "martingale", "bet": "player"}
SYSTEMS = [{"name": "flat"}, {"name": "paroli", "progression": "paroli", "bet": "follow"}]
PROGRESSIONS = [
    {"name": name, "progression": name, "bet": "player"}
    for name in ("flat", "martingale", "fibonacci", "labouchere")
]
FADE = (1 - (10 / 11) ** 0.5) / 2

CASES = [
    Case(
        "Baccarat: shares, and Banker's and Player's edge",
        game("baccarat", cut=1, procedure="plain"),
        20_000,
        {
            "outcomes.banker.share": BANKER,
            "outcomes.player.share": PLAYER,
            "outcomes.tie.share": TIE,
            "bets.banker.ev": BANKER_EDGE,
            "bets.player.ev": PLAYER_EDGE,
        },
    ),
    Case(
        "Baccarat: whole shoes, side bets and a count",
        game("baccarat", bets=["tie", "dragon7", "player-pair"], counts=["dragon7"]),
        2000,
    ),
    Case(
        "Baccarat: a 40 to 1 bet, won about twice",
        game("baccarat", cut=1, procedure="plain", bets=["dragon7"]),
        100,
        {"bets.dragon7.ev": 41 * DRAGON_7 - 1, "bets.dragon7.hit_rate": DRAGON_7},
        kind="safe",
    ),
    Case(
        "Baccarat: streaks and waits",
        game("baccarat", streaks=True),
        1000,
        only=("shoes_with_streak", "waits"),
        kind="safe",
    ),
    Case("Blackjack: the edge", game("blackjack", cut=1), 20_000, {"ev": SIX_DECKS}),
    Case(
        "Blackjack: Hi-Lo's win, SD, and edge by count",
        game("blackjack", **HI_LO),
        5000,
        only=("ev", "sd", "edge", "mean_bet", "flat_ev", "by_count"),
    ),
    Case(
        "Blackjack: SCORE, N0 and bankrolls, of three seats",
        game("blackjack", decks=2, players=3, **HI_LO),
        30_000,
        only=("score_index", "n0", "bankroll", "table_bankroll"),
    ),
    Case(
        "Blackjack: a 1,000 to 1 pay-off, seldom seen",
        game("blackjack", side_bets=["lucky-ladies"]),
        200,
        only=("bets",),
        kind="safe",
    ),
    Case("The simple game", game("blackjack-simple", decks=20, bankroll=10), 200),
    Case("`protect`: perfect play", protection, 2000, only=("perfect",)),
    Case("`ramp`: the win an hour of the run's own bets", ramp, 5000, only=("own",)),
    Case(
        "Trips: every figure, and differences",
        game("baccarat", {"hands": 100, "bankroll": 15, "stop_win": 10, "systems": SYSTEMS}),
        1000,
    ),
    Case(
        "Trips: a Martingale that leaves at +1",
        game("baccarat", {"hands": 200, "stop_win": 1, "systems": [MARTINGALE]}),
        1000,
        martingale_truths(),
        kind="safe",
    ),
    Case(
        "Trips: steep progressions, and their differences",
        game("baccarat", {"hands": 100, "stop_win": 5, "systems": PROGRESSIONS}),
        1000,
        only=tuple(f"systems.{x['name']}.{y}" for x in PROGRESSIONS for y in ("mean_net", "edge")),
        kind="safe",
    ),
    Case(
        "Trips: a Martingale that is nearly always ruined",
        game("baccarat", {"hands": 800, "bankroll": 20, "systems": [MARTINGALE]}),
        1000,
        only=("systems.martingale.mean_net", "systems.martingale.ruin"),
        kind="safe",
    ),
    Case(
        "Trips: a Martingale at blackjack",
        game(
            "blackjack", {"hands": 100, "stop_win": 1, "systems": [{"progression": "martingale"}]}
        ),
        1000,
        only=("systems.martingale.mean_net", "systems.martingale.edge"),
        kind="safe",
    ),
    Case(
        "Sweep: a paired difference of edges",
        sweep("blackjack", {"game.hit_soft_17": [False, True]}, cut=1),
        20_000,
        {"ev": SIX_DECKS_HIT_SOFT_17, "ev_diff": SIX_DECKS_HIT_SOFT_17 - SIX_DECKS},
    ),
    Case("Study: a mean of 10 trials", study(lambda rng: rng.normal()), 10, {"value": 0}),
    Case("Study: a skewed mean", study(lambda rng: rng.exponential()), 500, {"value": 1}),
    Case("Study: a share", study(lambda rng: rng.random() < 0.3), 500, {"value": 0.3}),
    Case(
        "Study: an event seen 0.17 times on average",
        study(lambda rng: float(rng.random() < 0.0017)),
        100,
        {"value": 0.0017},
        kind="safe",
    ),
    Case(
        "Study: one bit error in all, as a rate",
        study(lambda rng: rng.binomial(10**5, 1e-7) / 10**5),
        100,
        {"value": 1e-7},
        kind="safe",
    ),
    Case("Study: a figure that is often NaN", study(logit, on_error="record"), 300, logit_truths()),
    Case(
        "Study: a paired difference",
        study(lambda rng, x: x * rng.exponential(), {"x": [1, 2]}, compare=True),
        500,
        {"value_diff": 1},
    ),
    Case(
        "Study: two shares that seldom differ",
        study(lambda rng, x: rng.random() < x, {"x": [0.5, 0.51]}, compare=True),
        200,
        {"value_diff": 0.01},
        kind="safe",
    ),
    Case(
        "Study: stopped at a precision",
        study(lambda rng, size: rng.exponential(size=size), batch=100, precision=0.01),
        10**6,
        {"value": 1},
    ),
    Case(
        "Derived: variances, a correlation and a ratio",
        study(related, derive=SPREADS | {"ratio": "(y + 3) / n"}),
        500,
        {"v": 1, "s": 2**0.5, "c": 1, "r": 0.5**0.5, "e": 0.5, "ratio": 0.5},
    ),
    Case(
        "Derived: their paired differences",
        study(related, {"slope": [1, 2]}, derive={x: SPREADS[x] for x in "sr"}, compare=True),
        500,
        {"s_diff": 5**0.5 - 2**0.5, "r_diff": 0.8**0.5 - 0.5**0.5},
    ),
    Case(
        "Derived: blocks with a shared draw",
        study(shared_draw, batch=20, derive={"v": "var(loss)", "log": "log(size) - loss"}),
        10_000,
        {"v": 1, "log": 0.5},
    ),
    Case(
        "Derived: a ratio with three events",
        study(
            lambda rng: {"errors": rng.poisson(0.015), "bits": rng.integers(50, 151)},
            derive={"ber": "errors / bits"},
        ),
        200,
        {"ber": 0.00015},
        kind="safe",
    ),
    Case(
        "Derived: stopped at a relative precision",
        study(
            lambda rng, size: rng.binomial(100, 1e-4, size),
            batch=100,
            derive={"ber": "value / 100"},
            rel_precision={"ber": 0.1},
        ),
        10**6,
        {"ber": 1e-4},
    ),
    Case(
        "Derived: the measures of `truth`",
        study(mean_of_a_few, {"method": [10, 12]}, truth=0, compare="method"),
        500,
        {
            "bias": 0,
            "empirical_se": 12**-0.5,
            "mse": 1 / 12,
            "model_se": ((1 + 0.02**2 / 12) / 12) ** 0.5,
            "model_se_error": 0.02**2 / 24,
            "coverage": 0.95,
            "power": 0.05,
            "precision_gain": 0.2,
            "mse_diff": 1 / 12 - 1 / 10,
        },
    ),
    Case(
        "Derived: `empirical_se` of an estimate with long tails",
        study(lambda rng: {"estimate": rng.laplace()}, truth=0),
        1000,
        {"empirical_se": 2**0.5},
    ),
    Case(
        "Tails: Student's t, with 100 trials in the tail",
        study(student, derive=TAILS | {"median": "quantile(loss, 0.5)"}),
        10_000,
        {"var99": 3.746947, "es99": 5.220584, "median": 0},
    ),
    Case(
        "Tails: the same in blocks, and in a formula",
        study(student, batch=1000, derive=TAILS | {"gap": "es99 - var99"}),
        100_000,
        {"var99": 3.746947, "es99": 5.220584, "gap": 5.220584 - 3.746947},
    ),
    Case(
        "Tails: blocks with a shared draw",
        study(shared_draw, batch=50, derive=TAILS),
        50_000,
        {"var99": Z99, "es99": BEYOND_Z99},
    ),
    Case(
        "Tails: importance sampling",
        study(
            aimed,
            derive={"q": "quantile(loss, 0.999, weight)", "s": "shortfall(loss, 0.999, weight)"},
        ),
        2000,
        {"q": Z999, "s": BEYOND_Z999},
    ),
    Case(
        "Tails: a paired difference",
        study(noisy_copy, {"noise": [0, 0.75]}, derive=TAILS, compare=True),
        5000,
        {"var99_diff": Z99 / 4, "es99_diff": BEYOND_Z99 / 4},
    ),
    Case(
        "Tails: whole numbers",
        study(lambda rng: rng.geometric(0.1), derive={"q": "quantile(value, 0.9)"}),
        1000,
        {"q": 22},
        kind="safe",
    ),
    Case("Blocks: five of them", study(normal, batch=1000), 5000, {"value": 0}),
    Case("Blocks: stratified within", study(stratified, batch=256), 256 * 20, {"value": 1 / 3}),
    Case("Blocks: a shared draw", study(fade, batch=100), 100_000, {"value": FADE}),
    Case(
        "Blocks: an event not seen",
        study(lambda rng, size: (rng.random(size) < 1e-5) * 1.0, batch=100),
        20_000,
        {"value": 1e-5},
        kind="safe",
    ),
    Case("Blocks: a few skewed ones", study(fade, batch=100), 2000, {"value": FADE}, kind="limit"),
    Case(
        "A tail that is often never seen",
        study(jump, batch=25, precision=0.05),
        10**6,
        {"value": 1.5},
        kind="limit",
    ),
]
