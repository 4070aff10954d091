"""What `exact` and `protect` say of a bet: its return table, and the effects of removal."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.arrays import Ints
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.settings import PayLine
from cardsim_parallel.casino.cards.text import ALIKE, DECK, RANKS, TEN
from cardsim_parallel.content import Table, amount, every_digit, number, percent
from cardsim_parallel.inputs.settings import as_table

MOST_COMBINATIONS = 10**29  # more would not fit in a table
Effects = dict[str, float | None]  # by rank; None where no such card can be removed


class ExactBet(NamedTuple):
    bet: Bet
    figures: dict[str, Any]

    def return_table(self) -> Table:
        labels = [*map(_line_words, self.bet.lines), "Otherwise"]
        rows = [
            [
                label,
                every_digit(line["pays"]),
                f"{line['combinations']:,}",
                percent(line["probability"], 6),
                percent(line["return"], 4, "+"),
            ]
            for label, line in zip(labels, self.figures["lines"], strict=True)
        ]
        total = sum(line["combinations"] for line in self.figures["lines"])
        rows.append(["Total", "", f"{total:,}", "", percent(self.figures["ev"], 4, "+")])
        header = ["Line", "Pays", "Combinations", "Probability", "Return"]
        if total > MOST_COMBINATIONS:
            header, *rows = ([*row[:2], *row[3:]] for row in (header, *rows))
        return Table(f"Return table of {self.bet.name}", header, rows)


def exact_bet(bet: Bet, left: Ints, effects: Effects) -> ExactBet:
    ways, pays = bet.ways(left), bet.line_pays.tolist()
    conditions = [*map(_conditions, bet.lines), {}]
    lines = [
        {
            "conditions": met,
            "pays": amount(pay / bet.ticks),
            "combinations": count,
            "probability": count / sum(ways),
            "return": count * pay / (sum(ways) * bet.ticks),
        }
        for met, pay, count in zip(conditions, pays, ways, strict=True)
    ]
    odds = bet.odds_over(ways, pays)._asdict()
    return ExactBet(bet, odds | {"effects_of_removal": effects, "lines": lines})


def effect_of_removing(card: int, bet: Bet, left: Ints) -> float:
    return bet.odds(left - (np.arange(DECK) == card)).ev - bet.odds(left).ev


def effects_by_rank(bet: Bet, left: Ints) -> Effects:
    """Each is a mean over the cards of that rank. Faces are left out if they are as the ten."""
    alike = ALIKE[bet.needs][:DECK]
    # Of each kind of card, one that is there to be removed.
    examples = {kind: card for card, kind in enumerate(alike.tolist()) if left[card]}
    by_kind = {kind: effect_of_removing(card, bet, left) for kind, card in examples.items()}
    effects: Effects = {}
    for rank, letter in enumerate(RANKS):
        cards = [card for card in range(rank, DECK, 13) if left[card]]
        total = sum(Fraction(by_kind[alike[card]]) * int(left[card]) for card in cards)
        effects[letter] = float(total / int(left[cards].sum())) if cards else None
    faces_differ = any(effects[face] != effects["T"] for face in RANKS[TEN + 1 :])
    return effects if faces_differ else dict(list(effects.items())[: TEN + 1])


def bet_tables(bets: Sequence[ExactBet]) -> list[Table]:
    """Edges, then return tables, then effects of removal."""
    edges = [
        [bet.name, percent(-figures["ev"]), percent(figures["hit_rate"]), number(figures["sd"], 4)]
        for bet, figures in bets
    ]
    return [
        Table("", ["Bet", "House edge", "Hit rate", "SD"], edges),
        *(bet.return_table() for bet in bets),
        effects_table({bet.name: figures["effects_of_removal"] for bet, figures in bets}),
    ]


def effects_table(by_bet: Mapping[str, Effects]) -> Table:
    ranks = max(by_bet.values(), key=len, default=RANKS[: TEN + 1])
    rows = []
    for name, effects in by_bet.items():
        changes = (effects.get(rank, effects["T"]) for rank in ranks)
        rows.append([name, *(number(None if x is None else 100 * x, 4, "+z") for x in changes)])
    title = "Effect on each bet's return of removing one card, in percentage points"
    return Table(title, ["Bet", *ranks], rows)


def _conditions(line: PayLine) -> dict[str, Any]:
    return {key: value for key, value in as_table(line).items() if key != "pays"}


def _line_words(line: PayLine) -> str:
    """Such as: winner banker, banker total 6 or 7, not natural."""
    words = []
    for key, allowed in line.conditions.items():
        name = key.replace("_", " ")
        if len(allowed) == 1 and isinstance(allowed[0], bool):
            words.append(name if allowed[0] else f"not {name}")
        else:
            words.append(f"{name} {' or '.join(map(str, allowed))}")
    return ", ".join(words) or "Any hand"
