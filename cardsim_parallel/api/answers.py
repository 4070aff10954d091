"""Exact odds and the best play from Python. Each returns what its command prints with `--json`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cardsim_parallel.api import questions
from cardsim_parallel.engine.options import Options
from cardsim_parallel.inputs.arguments import whole_number
from cardsim_parallel.registry import ConfigSource
from cardsim_parallel.report.page import REPORT, report_files
from cardsim_parallel.storage.csv_text import csv_bytes
from cardsim_parallel.storage.whole_files import write_new_file


def exact(
    config: ConfigSource,
    *,
    remove: str | Iterable[str | int] = "",
    set: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The exact odds of the next hand of baccarat or blackjack, and the effects of removal.

    Args:
        config: The path of a TOML file, or a dict of its tables.
        remove: Cards that are gone from the shoe, as text ("5 5 Kd") or a list.
        set: Keys to override, such as `{"game.decks": 2}`.

    Examples:
        >>> round(100 * exact({"game": {"name": "blackjack", "decks": 1}})["optimal_ev"], 4)
        0.1819
    """
    return questions.exact_page(config, set or {}, _text(remove), Options()).data


def hand(
    config: ConfigSource,
    cards: str | Iterable[str | int],
    up: str | int,
    *,
    remove: str | Iterable[str | int] = "",
    doubled: int = 0,
    free: bool = False,
    set: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """The exact value of each play of one blackjack hand, in `plays`, and the `best` of them.

    Args:
        config: The path of a TOML file, or a dict of its tables.
        cards: The hand, as text ("A 7") or a list.
        up: The dealer's card.
        remove: Other cards that are gone from the shoe.
        doubled: How many of its last cards each came with a double.
        free: It is a hand that a free split added, and its first card is the one split.
        set: Keys to override, such as `{"game.decks": 2}`.

    Examples:
        >>> hand({"game": {"name": "blackjack"}}, "8 8", up="T")["best"]
        'split'
    """
    from cardsim_parallel.casino.blackjack.analysis.hand_values import Question

    if not isinstance(doubled, bool):
        doubled = whole_number("doubled", doubled, 0, 4)
    question = Question(_text(cards), str(up), _text(remove), int(doubled), bool(free))
    return questions.hand_page(config, set or {}, question).data


def indices(
    config: ConfigSource,
    *,
    top: int | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    set: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """The index plays for a blackjack config's rules, count and bets, the most valuable first.

    Args:
        config: The path of a TOML file, or a dict of its tables.
        top: Give only so many.
        out: Also write them to this CSV file, which `deviations` takes.
        force: Let `out` replace a file.
        set: Keys to override, such as `{"game.count": "zen"}`.
        progress: Show a progress bar.

    Returns:
        `indices`, a list that `deviations` takes as it is, and their `gain` in units a round.

    Examples:
        >>> best = indices({"game": {"name": "blackjack", "count": "hi-lo", "ramp": {2: 8}}}, top=2)
        >>> [(play.get("hand"), play["play"], play["index"]) for play in best["indices"]]
        [('16', 'stand', 0), (None, 'insure', 3)]
    """
    from cardsim_parallel.casino.blackjack.strategy.files.index_file import index_sheet

    if top is not None:
        top = whole_number("top", top, 1, 10**6)
    data = questions.indices_page(config, set or {}, top, Options(progress=progress)).data
    if out is not None:
        write_new_file(Path(out), csv_bytes(index_sheet(data["indices"])), force)
    return data


def ramp(
    folder: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *others: str | os.PathLike[str],
    bankroll: float,
    min: float | Iterable[float],
    max: float | Iterable[float] | None = None,
    spread: float | None = None,
    chip: float | None = None,
    rounds_per_hour: float | Iterable[float] = 100,
    hours: float | None = None,
    risk: float = 0.05,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    progress: bool = False,
) -> dict[str, Any]:
    """The best bets by count from a finished blackjack run, with the win an hour and the risk.

    Args:
        folder: The results folder of a run with a count; or a list of them, to rank.
        others: Further folders to rank.
        bankroll: In money, like `min`, `max` and `chip`.
        min: The table's smallest bet. Like `max` and `rounds_per_hour`, it may be a list, with a
            value for each folder.
        max: The table's largest bet. With it, the bets are those that win most within `risk`.
        spread: The largest bet, in multiples of `min`. Give this, or `max`, or both.
        chip: Bets above `min` are multiples of this. By default 5 or 1, whichever divides `min`.
        rounds_per_hour: Watched ones included.
        hours: Also give the risk of ruin within a trip so long.
        risk: Of ever losing the bankroll. Without `max` it changes no bet.
        out: Also write a page to print, with the chart and the bets.
        force: Let `out` replace a file.
        progress: Show a progress bar, if an old folder has to be played again.

    Returns:
        `ramp` and `base_bet` as a config takes them, `win_per_hour`, `risk` and more for playing
        every round; and the same under `back_counting` and `own`. For several folders, `games`
        lists that for each, the best first.

    Examples:
        >>> from cardsim_parallel import run
        >>> config = {"game": {"name": "blackjack", "count": "hi-lo"}}
        >>> _ = run(config, shoes=20_000, seed=1, out="flat")
        >>> max(ramp("flat", bankroll=10_000, min=10, spread=12)["ramp"].values())
        12
    """
    purse = {
        "bankroll": bankroll,
        "min": min,
        "max": max,
        "spread": spread,
        "chip": chip,
        "rounds_per_hour": rounds_per_hour,
        "hours": hours,
        "risk": risk,
    }
    if isinstance(folder, str | os.PathLike):
        folders = [Path(folder)]
        ranks = bool(others)
    else:
        folders = [Path(path) for path in folder]
        ranks = True  # even for a list of one
    folders += [Path(path) for path in others]
    page, card = questions.ramp_page(folders, purse, Options(progress=progress), ranks)
    if out is not None:
        write_new_file(Path(out), report_files(card)[REPORT], force)
    return page.data


def _text(cards: str | Iterable[str | int]) -> str:
    """Write one card, or several, as the shell would give them."""
    if isinstance(cards, str | int):
        return str(cards)
    return " ".join(map(str, cards))
