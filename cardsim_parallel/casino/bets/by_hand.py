"""Pay-offs and counts hand by hand, for `show` and `export`."""

from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsInt

import numpy as np

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.counting import BetCount, true_counts
from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.content import amount, every_digit


class _CountByHand(NamedTuple):
    """What one count did. Each array is by shoe and hand."""

    bet_count: BetCount
    true_counts: Array
    placed: Array  # whether its bet was made
    nets: Array  # in ticks


class BetsByHand:
    """What some bets and counts did on each hand of some shoes."""

    def __init__(self, bets: Sequence[Bet], counts: Sequence[BetCount], dealt: DealtHands) -> None:
        most_hands = dealt.hands.max()
        played = np.arange(most_hands) < dealt.hands[:, None]  # by shoe and hand

        def nets_of(bet: Bet) -> Array:
            """Give the ticks won, by shoe and hand, with 0 past the end of a shoe."""
            codes = dealt.codes(bet)[:, :most_hands]
            return np.asarray(bet.pays[codes] * played)

        self._bets = [(bet, nets_of(bet)) for bet in bets]
        self._counts: list[_CountByHand] = []
        for count in counts:
            placed = count.is_placed(dealt)[:, :most_hands] & played
            by_hand = true_counts(count.tags, dealt, count.pack)
            nets = nets_of(count.bet) * placed
            self._counts.append(_CountByHand(count, by_hand, placed, nets))

    def of_hand(self, shoe: int, hand: int) -> dict[str, Any]:
        """Give one hand's bets and counts, for JSON."""
        bets = {bet.name: _in_units(nets[shoe, hand], bet) for bet, nets in self._bets}
        counts = {}
        for count, by_hand, placed, nets in self._counts:
            counts[count.name] = {
                "true_count": float(by_hand[shoe, hand]),
                "placed": bool(placed[shoe, hand]),
                "net": _in_units(nets[shoe, hand], count.bet),
            }
        data: dict[str, Any] = {}
        if bets:
            data["bets"] = bets
        if counts:
            data["counts"] = counts
        return data

    def hand_columns(self, shoe: int, hand: int) -> dict[str, object]:
        """Give one hand's bets and counts, as columns of a CSV file."""
        data = self.of_hand(shoe, hand)
        columns: dict[str, object] = {}
        for name, net in data.get("bets", {}).items():
            columns[f"{name} net"] = net
        for name, count in data.get("counts", {}).items():
            columns[f"{name} count"] = round(count["true_count"], 4) + 0  # makes -0.0 into 0.0
            columns[f"{name} count bets"] = int(count["placed"])
            columns[f"{name} count net"] = count["net"]
        return columns

    def shoe_columns(self, shoe: int) -> dict[str, object]:
        """Give one shoe's totals, as columns of a CSV file."""
        columns: dict[str, object] = {}
        for bet, nets in self._bets:
            columns[f"{bet.name} net"] = _in_units(nets[shoe].sum(), bet)
        for count, _, placed, nets in self._counts:
            columns[f"{count.name} count bets"] = int(placed[shoe].sum())
            columns[f"{count.name} count net"] = _in_units(nets[shoe].sum(), count.bet)
        return columns

    @property
    def header(self) -> list[str]:
        """The headings of `cells`."""
        bets = [bet.name for bet, _ in self._bets]
        counts = [f"{entry.bet_count.name} count" for entry in self._counts]
        return bets + counts

    @property
    def note(self) -> str:
        """What to say under a table of `cells`."""
        sentences = []
        if self._bets:
            sentences.append("A bet's column is its net for one unit.")
        if self._counts:
            sentences.append("Where a true count is at its trigger, the net follows it.")
        return " ".join(sentences)

    def cells(self, shoe: int, hand: int) -> list[str]:
        """Give one hand's bets and counts, as cells of a table under `header`."""
        data = self.of_hand(shoe, hand)
        cells = [every_digit(net, "+") for net in data.get("bets", {}).values()]
        for count in data.get("counts", {}).values():
            cell = f"{count['true_count']:+z.1f}"
            if count["placed"]:
                cell += f" ({every_digit(count['net'], '+')})"
            cells.append(cell)
        return cells


def _in_units(ticks: SupportsInt, bet: Bet) -> float:
    return amount(int(ticks) / bet.ticks)
