"""Baccarat's bets."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cardsim_parallel.basics.arrays import Bytes, Ints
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
from cardsim_parallel.casino.cards.text import ALIKE, DECK, POINTS, Detail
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
        if all(line.conditions.keys() <= set(RESULT_KEYS) for line in self.lines):
            return add_by(self.line_of_code, ways_by_result(left), len(self.line_pays))
        return ways_by_line(self.finder, len(self.line_pays), left)

    def by_cards(self) -> LinesByCards | None:
        """The line met, by the next four or six cards. None if six cards' suits are needed."""
        class_of, lines, detail = self.finder
        kinds = 1 + int(ALIKE[detail].max())
        kind_of = ALIKE[detail][:DECK]
        # As indices, these give an axis to each of Player's two cards, then to each of Banker's.
        player_class = class_of[:kinds, :kinds, None, None]
        banker_class = class_of[:kinds, :kinds]
        if (lines == lines[:, :, :1, :1]).all():  # the first four cards settle it
            return LinesByCards(kind_of, lines[player_class, banker_class, 0, 0])
        if detail == "suits":
            return None
        points_of_kind = POINTS[:kinds]
        by_fifth_kind = lines[:, :, points_of_kind]
        by_both_kinds = by_fifth_kind[:, :, :, points_of_kind]
        return LinesByCards(kind_of, by_both_kinds[player_class, banker_class])

    def _share_codes(self, lines: Bytes) -> None:
        """Have the hand codes settle this bet.

        Args:
            lines: The line met, by Player's pair, Banker's pair and result.
        """
        known = tables()
        result_count = len(known.results)
        self.line_of_code = lines.reshape(-1)
        self.histogram = SHARED_CODES
        pays = self.line_pays[lines[:, :, :result_count]]
        self.needs = _detail_needed(pays)
        by_winner = pays[0, 0, known.first_of]
        only_winner_matters = np.all(pays == by_winner[known.winner_of[:result_count]])
        if only_winner_matters:
            self.by_column = dict(zip(WINNERS, by_winner.tolist(), strict=True))


def _detail_needed(pays: Ints) -> Detail:
    """What a bet must know of the cards, given its pay-offs by each side's pair and by result."""
    player_suits_matter = (pays[PAIR] != pays[PERFECT_PAIR]).any()
    banker_suits_matter = (pays[:, PAIR] != pays[:, PERFECT_PAIR]).any()
    if player_suits_matter or banker_suits_matter:
        return "suits"
    without_pairs = pays[0, 0]
    if (pays != without_pairs).any():
        return "ranks"
    return "values"


def bet_book(settings: BaccaratSettings) -> BetBook[BaccaratBet]:
    """Gather the bets and counts that the settings ask for. Banker pays as the variant says."""
    known = shipped_toml(__package__, "builtin.toml")
    bets = {"banker": known["variants"][settings.variant], **known["bets"]}
    built_in = BuiltIn(bets, known["counts"], BaccaratBetSettings, BaccaratBet)
    return BetBook(built_in, settings.pack, settings.bets, settings.counts)
