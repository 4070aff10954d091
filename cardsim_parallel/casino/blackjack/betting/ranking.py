"""Several games side by side, for one player's bankroll and risk."""

import math
from collections.abc import Mapping
from typing import Any

from cardsim_parallel.casino.blackjack.betting.money import range_of_bets
from cardsim_parallel.casino.blackjack.betting.purse import Purse, money
from cardsim_parallel.casino.blackjack.betting.summary import N0_AND_SCORE
from cardsim_parallel.content import Page, Table, percent
from cardsim_parallel.stats.estimate import Estimate


def ranking_page(answers: Mapping[str, dict[str, Any]], purses: Mapping[str, Purse]) -> Page:
    """Rank what `ramp` says of each folder, by its name. Each answer also has its `rules`."""
    purse = next(iter(purses.values()))  # whose bankroll and risk they all share
    games = []
    for name, answer in answers.items():
        win = _win_at_risk(answer, purses[name])
        games.append({"folder": name, "win_at_risk": win.value, "win_at_risk_se": win.se, **answer})
    games.sort(key=lambda game: _merit(game, purses[game["folder"]]), reverse=True)
    details = []
    for game in games:
        sentences = [
            f"{game['rules']}.",
            *_own_limits(purses[game["folder"]], purses),
            *game["warnings"],
        ]
        details.append(f"{game['folder']}: {' '.join(sentences)}")
    table = _games_table(games, purses)
    verdict = _verdict(games, purse)
    return Page({"verdict": verdict, "games": games}, [verdict, table, "\n".join(details)])


def _own_limits(purse: Purse, purses: Mapping[str, Purse]) -> list[str]:
    """Say what a game's table allows, unless all are alike."""
    if len(set(purses.values())) == 1:
        return []
    limits = f"From {money(purse.min)}"
    if purse.max:
        limits += f" to {money(purse.max)}"
    return [f"{limits}, at {purse.rounds_per_hour:g} rounds an hour."]


def _games_table(games: list[dict[str, Any]], purses: Mapping[str, Purse]) -> Table:
    purse = purses[games[0]["folder"]]
    rows = []
    for game in games:
        row = [game["folder"]]
        for key in ("win_at_risk", "score_index", "n0"):
            row.append(str(_estimate(game, key)))
        if purse.max:
            row += [percent(game["risk"], 1), range_of_bets(game, purses[game["folder"]])]
        rows.append(row)
    header = ["Game", "Win an hour", "SCORE", "N0, in rounds"]
    risk = f"{100 * purse.risk:g}%"
    note = f"Each game's bets are scaled to a risk of {risk}, whatever its minimum would then be."
    if purse.max:
        header += ["Risk", "Bets"]
        note = f"Each game has the bets that win most at a risk of {risk} or less, or its safest."
    note += f" Every round is played. ± is a standard error. {N0_AND_SCORE}."
    title = f"The games for a bankroll of {money(purse.bankroll)}, the best first"
    return Table(title, header, rows, note)


def _win_at_risk(answer: dict[str, Any], purse: Purse) -> Estimate:
    """Give a game's win an hour. Winning bets not sized to the purse's risk are scaled to it."""
    win = _estimate(answer, "win_per_hour")
    if purse.max or not answer["n0"]:
        return win
    # Scaled to a risk, the win goes with the square of the edge, and so has twice the error.
    scaled = win * (purse.bankroll / answer["bankroll_needed"])
    return Estimate(scaled.value, 2 * (scaled.se or 0))


def _merit(game: dict[str, Any], purse: Purse) -> tuple[bool, float, float]:
    """Rank by the win. Games that cannot keep to the risk follow, the safest first."""
    if _is_safe(game, purse):
        return True, 0, game["win_at_risk"]
    return False, -game["risk"], game["win_at_risk"]


def _is_safe(game: dict[str, Any], purse: Purse) -> bool:
    """Whether a game keeps to the risk. With no `max`, any that wins can be scaled to do so."""
    if purse.max:
        return bool(game["meets_risk"])
    return bool(game["n0"])


def _verdict(games: list[dict[str, Any]], purse: Purse) -> str:
    """Sum up the games, which come with the best first."""
    best, *others = games
    if not best["n0"]:
        return "Every one is a losing game if every round is played."
    if not _is_safe(best, purse):
        return f"None keeps the risk to {100 * purse.risk:g}%. The safest is {best['folder']}."
    verdict = f"{best['folder']} wins most: {_estimate(best, 'win_at_risk')} an hour."
    if others and _is_safe(others[0], purse):
        second = others[0]
        error = math.hypot(best["win_at_risk_se"], second["win_at_risk_se"])
        if best["win_at_risk"] - second["win_at_risk"] < 2 * error:
            verdict += f" These runs are too short to tell it from {second['folder']}."
    return verdict


def _estimate(game: Mapping[str, Any], key: str) -> Estimate:
    return Estimate(game[key], game[f"{key}_se"])
