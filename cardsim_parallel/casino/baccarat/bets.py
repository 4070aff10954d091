"""Bets as tables of pay-offs, which serve the simulation, exact odds, counting and trips alike."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from msgspec import structs

from cardsim_parallel.arrays import Array, Ints
from cardsim_parallel.casino.baccarat.codes import NO_PAIR, PAIR, PERFECT_PAIR, RESULTS
from cardsim_parallel.casino.baccarat.rules import WINNERS
from cardsim_parallel.casino.baccarat.settings import BaccaratSettings, BetSettings, Line, builtin
from cardsim_parallel.casino.baccarat.tables import tables
from cardsim_parallel.casino.cards.text import Detail
from cardsim_parallel.errors import InputError, error_context, excerpt, suggestion
from cardsim_parallel.inputs.settings import check_names, exact_ratio, read_settings

MAX_PAY = 100_000
MAX_TICKS = 10_000
PAIR_STATES = {False: [NO_PAIR], True: [PAIR, PERFECT_PAIR], "perfect": [PERFECT_PAIR]}
DETAILS: tuple[Detail, ...] = ("values", "ranks", "suits")


class BetOdds(NamedTuple):
    ev: float
    sd: float
    hit_rate: float


@dataclass(frozen=True, eq=False)
class Bet:
    name: str
    ticks: int  # to a unit, so that every pay-off is whole
    pays: Ints  # ticks won, by hand code
    needs: Detail
    by_winner: dict[str, int] | None  # the pay-offs, if nothing but the winner matters

    def odds(self, hands: Array) -> BetOdds:
        """Over so many hands of each code."""
        codes = np.flatnonzero(hands)
        cases = list(zip(hands[codes].tolist(), self.pays[codes].tolist(), strict=True))
        total = sum(count for count, _ in cases)
        ev = Fraction(sum(count * pay for count, pay in cases), total * self.ticks)
        square = Fraction(sum(count * pay**2 for count, pay in cases), total * self.ticks**2)
        wins = sum(count for count, pay in cases if pay > 0)
        return BetOdds(float(ev), math.sqrt(square - ev**2), wins / total)


class BetBook:
    """The config's bets, with the built-in ones behind them."""

    def __init__(self, settings: BaccaratSettings) -> None:
        self._builtin = {"banker": builtin()["variants"][settings.variant], **builtin()["bets"]}
        self.listed: list[Bet] = []
        for i, entry in enumerate(settings.bets):
            with error_context(f"game.bets[{i}]"):
                self.listed.append(
                    self._read(BetSettings(entry) if isinstance(entry, str) else entry)
                )
        check_names([bet.name for bet in self.listed], "game.bets")

    def find(self, name: str) -> Bet:
        for spelling in (name, builtin_spelling(name)):
            for bet in self.listed:
                if bet.name == spelling:
                    return bet
        return self._read(BetSettings(name))

    def _read(self, entry: BetSettings) -> Bet:
        if entry.lines:
            return price(entry.name, entry.lines)
        name = builtin_spelling(entry.name)
        if name not in self._builtin:
            known = dict.fromkeys([*(bet.name for bet in self.listed), *self._builtin])
            raise InputError(
                f"there is no bet {excerpt(entry.name)}; {suggestion(name, known)} "
                "(a bet of your own needs lines)"
            )
        lines = read_settings(self._builtin[name]["lines"], tuple[Line, ...], name)
        if entry.pays is not None:
            if len({line.pays for line in lines if line.pays}) > 1:
                raise InputError(
                    f"{name} has several pay-offs; write it out as lines to change them"
                )
            lines = tuple(structs.replace(x, pays=entry.pays) if x.pays else x for x in lines)
        return price(name, lines)


def price(name: str, lines: Sequence[Line]) -> Bet:
    """The first line that holds pays; with none, the bet is lost."""
    known = tables()
    amounts = [exact_ratio(line.pays, "pays") for line in lines]
    ticks = math.lcm(*(amount.denominator for amount in amounts))
    if ticks > MAX_TICKS or not all(-1 <= amount <= MAX_PAY for amount in amounts):
        raise InputError(f"pays must lie from -1 to {MAX_PAY:,}, with four decimals at most")
    pays = np.full((3, 3, RESULTS), -ticks, np.int64)
    settled = np.zeros(pays.shape, bool)
    for i, (line, amount) in enumerate(zip(lines, amounts, strict=True)):
        holds = _holds(line) & ~settled
        if not holds.any():
            raise InputError(
                f"lines[{i}] can never pay: no hand meets it, or an earlier line takes them all"
            )
        pays[holds] = int(amount * ticks)
        settled |= holds
    real = pays[:, :, : len(known.results)]
    by_suit = (real[PAIR] != real[PERFECT_PAIR]).any() or (
        real[:, PAIR] != real[:, PERFECT_PAIR]
    ).any()
    needs: Detail = "suits" if by_suit else "ranks" if (real != real[0, 0]).any() else "values"
    typical = pays[0, 0, known.first_of]
    winner_only = (real == typical[known.winner_of[: len(known.results)]]).all()
    by_winner = dict(zip(WINNERS, typical.tolist(), strict=True)) if winner_only else None
    return Bet(name, ticks, pays.reshape(-1), needs, by_winner)


def most_detailed(needs: Iterable[Detail]) -> Detail:
    return max(needs, key=DETAILS.index, default="values")


def _holds(line: Line) -> Array:
    """Whether the line's conditions hold, by Player's pair, Banker's pair and result."""
    conditions = {
        key: value if isinstance(value, tuple) else (value,)
        for key, value in structs.asdict(line).items()
        if key != "pays" and value is not None
    }
    player, banker = (
        [state for value in conditions.pop(key, (False, True)) for state in PAIR_STATES[value]]
        for key in ("player_pair", "banker_pair")
    )
    results = [
        i
        for i, result in enumerate(tables().results)
        if all(getattr(result, key) in allowed for key, allowed in conditions.items())
    ]
    holds = np.zeros((3, 3, RESULTS), bool)
    holds[np.ix_(player, banker, results)] = True
    return holds


def builtin_spelling(name: str) -> str:
    """Dragon 7 is dragon7, and Player Pair is player-pair."""
    words = name.lower().replace("_", " ").replace("-", " ").split()
    return "".join(word if i == 0 or word.isdigit() else f"-{word}" for i, word in enumerate(words))
