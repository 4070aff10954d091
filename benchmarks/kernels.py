"""One worker: seed, shuffle, play and tally, as a task of a run does."""

from collections.abc import Callable
from functools import partial

from timing import CONFIGS, compare, report, seconds, yardstick

from cardsim_parallel.engine.parts import PartPlayer, SentGroup, SentRun
from cardsim_parallel.parallel.task import Task
from cardsim_parallel.registry import load_plan

ROUNDS = 41


def one_worker(name: str, shoes: int, **game: object) -> tuple[Callable[[], float], float]:
    """A measurement of seconds a shoe, and the hands in a shoe."""
    overrides = {f"game.{key}": value for key, value in game.items()}
    plan = load_plan(CONFIGS / f"{name}.toml", overrides | {"run.shoes": shoes})
    # A long run has left its close early milestones behind.
    run = SentRun(
        simulation=plan.simulation,
        trials=range(shoes),
        keeps_rows=plan.keeps_rows,
        line_ending=plan.line_ending,
        lines_file=None,
        first_trial=0,
        stops_from=None,
        first_milestone=None,
    )
    player = PartPlayer({0: [SentGroup(0, range(shoes), [run])]}, gives_digests=False)

    def play() -> int:
        tasks = player(Task(0, range(shoes), seconds=1))
        return sum(parts[0].tally.total("hands") for _, (_, parts) in tasks)

    return lambda: seconds(play) / shoes, play() / shoes


def against_numpy(what: str, name: str, cards: int) -> None:
    measure, hands = one_worker(name, 24_000)
    ratio, numpy, ours = compare(partial(yardstick, cards), measure, ROUNDS)
    found = f"{ratio:.1f}x ({1e6 * ours:.2f} against {1e6 * numpy:.2f} µs)"
    report(what, f"{found}, {hands / ours / 1e6:.0f}M hands/s")


def main() -> None:
    against_numpy("Baccarat", "baccarat_8deck", 416)
    against_numpy("EZ baccarat, counts and streaks", "baccarat_ez", 416)
    against_numpy("Blackjack", "blackjack_6deck", 312)
    counting, flat = (one_worker(f"blackjack_{name}", 24_000)[0] for name in ("hilo", "6deck"))
    ratio, *_ = compare(counting, flat, ROUNDS)
    report("Blackjack, Hi-Lo with index plays", f"{ratio:.2f}x the time of flat play")
    fresh, _ = one_worker("blackjack_6deck", 300_000, cut=1)
    ratio, _, ours = compare(partial(yardstick, 312), fresh, ROUNDS)
    report("Blackjack, cut = 1", f"{ratio:.0f}x, {1e-6 / ours:.1f}M rounds/s")


if __name__ == "__main__":
    main()
