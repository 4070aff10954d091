"""What `exact` and `protect` say of a bet: its return table, and the effects of removal."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Ints
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.settings import PayLine
from cardsim_parallel.casino.cards.text import ALIKE, DECK, RANKS, TEN
from cardsim_parallel.content import Table, amount, every_digit, number, percent
from cardsim_parallel.inputs.settings import as_table

MOST_COMBINATIONS = 10**29  # more would not fit in a table
Effects = dict[str, float | None]  # by rank; None where no such card can be removed


class ExactBet(NamedTuple):
    """A bet with its exact figures, in the form that JSON gives them."""

    bet: Bet
    figures: dict[str, Any]

    def return_table(self) -> Table:
        """Make a table of each line's pay-off, chance and share of the return."""
        labels = [_line_words(line) for line in self.bet.lines]
        labels.append("Otherwise")
        rows = []
        for label, line in zip(labels, self.figures["lines"], strict=True):
            row = [
                label,
                every_digit(line["pays"]),
                f"{line['combinations']:,}",
                percent(line["probability"], 6),
                percent(line["return"], 4, "+"),
            ]
            rows.append(row)
        total = sum(line["combinations"] for line in self.figures["lines"])
        rows.append(["Total", "", f"{total:,}", "", percent(self.figures["ev"], 4, "+")])
        header = ["Line", "Pays", "Combinations", "Probability", "Return"]
        if total > MOST_COMBINATIONS:
            column = header.index("Combinations")
            del header[column]
            for row in rows:
                del row[column]
        return Table(f"Return table of {self.bet.name}", header, rows)


def exact_bet(bet: Bet, left: Ints, effects: Effects) -> ExactBet:
    """Work out a bet's figures, with `left` of each of the 52 cards. `effects` go in as given."""
    ways = bet.ways(left)
    all_ways = sum(ways)
    pays = bet.line_pays.tolist()
    conditions = [_conditions(line) for line in bet.lines]
    conditions.append({})  # the loss
    lines = []
    for met, pay, count in zip(conditions, pays, ways, strict=True):
        line = {
            "conditions": met,
            "pays": amount(pay / bet.ticks),
            "combinations": count,
            "probability": count / all_ways,
            "return": count * pay / (all_ways * bet.ticks),
        }
        lines.append(line)
    odds = bet.odds_over(ways, pays)._asdict()
    return ExactBet(bet, odds | {"effects_of_removal": effects, "lines": lines})


def effect_of_removing(card: int, bet: Bet, left: Ints) -> float:
    """Give the change in a bet's return when one such card is taken from those `left`."""
    removed = np.arange(DECK) == card
    return bet.odds(left - removed).ev - bet.odds(left).ev


def effects_by_rank(bet: Bet, left: Ints) -> Effects:
    """Give the effect of removing a card of each rank, as a mean over the cards of that rank.

    Faces are left out if their effects are the same as the ten's.
    """
    alike = ALIKE[bet.needs][:DECK]
    # Of each kind of card, one that is there to be removed.
    examples = {kind: card for card, kind in enumerate(alike.tolist()) if left[card]}
    by_kind = {kind: effect_of_removing(card, bet, left) for kind, card in examples.items()}
    effects: Effects = {}
    for rank, letter in enumerate(RANKS):
        cards = [card for card in range(rank, DECK, 13) if left[card]]
        if cards:
            total = sum(Fraction(by_kind[alike[card]]) * int(left[card]) for card in cards)
            effects[letter] = float(total / int(left[cards].sum()))
        else:
            effects[letter] = None
    faces = RANKS[TEN + 1 :]
    if all(effects[face] == effects["T"] for face in faces):
        for face in faces:
            del effects[face]
    return effects


def bet_tables(bets: Sequence[ExactBet]) -> list[Table]:
    """Make a table of edges, then each bet's return table, then one of effects of removal."""
    edges = [
        [bet.name, percent(-figures["ev"]), percent(figures["hit_rate"]), number(figures["sd"], 4)]
        for bet, figures in bets
    ]
    tables = [Table("", ["Bet", "House edge", "Hit rate", "SD"], edges)]
    tables += [bet.return_table() for bet in bets]
    effects = {bet.name: figures["effects_of_removal"] for bet, figures in bets}
    tables.append(effects_table(effects))
    return tables


def effects_table(by_bet: Mapping[str, Effects]) -> Table:
    """Make a table of effects of removal. Faces have columns only if some bet tells them apart."""
    ranks = max(by_bet.values(), key=len, default=RANKS[: TEN + 1])
    rows = []
    for name, effects in by_bet.items():
        row = [name]
        for rank in ranks:
            change = effects.get(rank, effects["T"])
            if change is not None:
                change = 100 * change
            row.append(number(change, 4, "+z"))
        rows.append(row)
    title = "Effect on each bet's return of removing one card, in percentage points"
    return Table(title, ["Bet", *ranks], rows)


def _conditions(line: PayLine) -> dict[str, Any]:
    return {key: value for key, value in as_table(line).items() if key != "pays"}


def _line_words(line: PayLine) -> str:
    """Put a line's conditions in words: winner banker, banker total 6 or 7, not natural."""
    words = []
    for key, allowed in line.conditions.items():
        name = key.replace("_", " ")
        is_truth = len(allowed) == 1 and isinstance(allowed[0], bool)
        if not is_truth:
            values = " or ".join(str(value) for value in allowed)
            words.append(f"{name} {values}")
        elif allowed[0]:
            words.append(name)
        else:
            words.append(f"not {name}")
    return ", ".join(words) or "Any hand"
