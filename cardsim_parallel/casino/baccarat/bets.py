"""Baccarat's bets."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cardsim_parallel.arrays import Bytes, Ints
from cardsim_parallel.casino.baccarat.lines import (
    CODE_KEYS,
    RESULT_KEYS,
    LineFinder,
    add_by,
    line_finder,
    lines_by_code,
    ways_by_line,
    ways_by_result,
)
from cardsim_parallel.casino.baccarat.rules import WINNERS
from cardsim_parallel.casino.baccarat.settings import BaccaratBetSettings, BaccaratSettings, Line
from cardsim_parallel.casino.baccarat.tables import tables
from cardsim_parallel.casino.bets.bet import Bet, LinesByCards
from cardsim_parallel.casino.bets.book import BetBook, BuiltIn
from cardsim_parallel.casino.bets.two_cards import PAIR, PERFECT_PAIR
from cardsim_parallel.casino.cards.text import ALIKE, DECK, POINTS
from cardsim_parallel.inputs.vocabulary import shipped_toml

SHARED_CODES = "codes"  # the histogram of hand codes


class BaccaratBet(Bet):
    """Most bets are settled by the hand codes, which they share. The rest go back to the cards."""

    hands_column = "hands"

    def __init__(self, name: str, lines: Sequence[Line]) -> None:
        super().__init__(name, lines)
        self._lines = lines
        if all(line.conditions.keys() <= CODE_KEYS for line in lines):
            self._share_codes(lines_by_code(lines))
        else:
            self.needs = self.finder.detail

    @cached_property
    def finder(self) -> LineFinder:
        # With shared codes, an idle line was looked for there. One that only the cards rule out,
        # such as a pair that stands on 7, does no harm, and stored runs may have it.
        return line_finder(self._lines, refuse_idle=self.histogram != SHARED_CODES)

    def ways(self, left: Ints) -> list[int]:
        if all(line.conditions.keys() <= {*RESULT_KEYS} for line in self.lines):
            return add_by(self.line_of_code, ways_by_result(left), len(self.line_pays))
        return ways_by_line(self.finder, len(self.line_pays), left)

    def by_cards(self) -> LinesByCards | None:
        class_of, lines, detail = self.finder
        kinds = 1 + int(ALIKE[detail].max())
        player, banker = class_of[:kinds, :kinds, None, None], class_of[:kinds, :kinds]
        if (lines == lines[:, :, :1, :1]).all():  # the first four cards settle it
            return LinesByCards(ALIKE[detail][:DECK], lines[player, banker, 0, 0])
        if detail == "suits":
            return None
        by_kinds = lines[:, :, POINTS[:kinds]][:, :, :, POINTS[:kinds]]
        return LinesByCards(ALIKE[detail][:DECK], by_kinds[player, banker])

    def _share_codes(self, lines: Bytes) -> None:
        known = tables()
        self.line_of_code, self.histogram = lines.reshape(-1), SHARED_CODES
        pays = self.line_pays[lines[:, :, : len(known.results)]]
        if any((x[PAIR] != x[PERFECT_PAIR]).any() for x in (pays, pays.swapaxes(0, 1))):
            self.needs = "suits"
        else:
            self.needs = "ranks" if (pays != pays[0, 0]).any() else "values"
        by_winner = pays[0, 0, known.first_of]
        if np.all(pays == by_winner[known.winner_of[: len(known.results)]]):
            self.by_column = dict(zip(WINNERS, by_winner.tolist(), strict=True))


def bet_book(settings: BaccaratSettings) -> BetBook[BaccaratBet]:
    known = shipped_toml(__package__, "builtin.toml")
    bets = {"banker": known["variants"][settings.variant], **known["bets"]}
    built_in = BuiltIn(bets, known["counts"], BaccaratBetSettings, BaccaratBet)
    return BetBook(built_in, settings.decks, settings.bets, settings.counts)
