"""Pay-offs and counts hand by hand, for `show` and `export`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cardsim_parallel.arrays import Array
from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.counting import BetCount, true_counts
from cardsim_parallel.casino.bets.dealt import DealtHands
from cardsim_parallel.content import amount, every_digit


class BetsByHand:
    """Each array is by shoe and hand, and nets are in ticks."""

    def __init__(self, bets: Sequence[Bet], counts: Sequence[BetCount], dealt: DealtHands) -> None:
        played = np.arange(dealt.hands.max()) < dealt.hands[:, None]

        def nets(bet: Bet) -> Array:
            return np.asarray(bet.pays[dealt.codes(bet)[:, : played.shape[1]]] * played)

        self._bets = [(bet, nets(bet)) for bet in bets]
        self._counts = []
        for count in counts:
            placed = count.is_placed(dealt)[:, : played.shape[1]] & played
            by_hand = true_counts(count.tags, dealt, count.decks)
            self._counts.append((count, by_hand, placed, nets(count.bet) * placed))

    def of_hand(self, shoe: int, hand: int) -> dict[str, Any]:
        """As JSON has it."""
        at = shoe, hand
        bets = {bet.name: amount(int(nets[at]) / bet.ticks) for bet, nets in self._bets}
        counts = {
            count.name: {
                "true_count": float(by_hand[at]),
                "placed": bool(placed[at]),
                "net": amount(int(nets[at]) / count.bet.ticks),
            }
            for count, by_hand, placed, nets in self._counts
        }
        return {key: value for key, value in {"bets": bets, "counts": counts}.items() if value}

    def hand_columns(self, shoe: int, hand: int) -> dict[str, object]:
        """As a CSV file has it."""
        data = self.of_hand(shoe, hand)
        columns: dict[str, object] = {f"{x} net": net for x, net in data.get("bets", {}).items()}
        for name, count in data.get("counts", {}).items():
            columns[f"{name} count"] = round(count["true_count"], 4) + 0
            columns[f"{name} count bets"] = int(count["placed"])
            columns[f"{name} count net"] = count["net"]
        return columns

    def shoe_columns(self, shoe: int) -> dict[str, object]:
        columns: dict[str, object] = {
            f"{bet.name} net": amount(int(nets[shoe].sum()) / bet.ticks) for bet, nets in self._bets
        }
        for count, _, placed, nets in self._counts:
            columns[f"{count.name} count bets"] = int(placed[shoe].sum())
            columns[f"{count.name} count net"] = amount(int(nets[shoe].sum()) / count.bet.ticks)
        return columns

    @property
    def header(self) -> list[str]:
        return [x.name for x, _ in self._bets] + [f"{x.name} count" for x, *_ in self._counts]

    @property
    def note(self) -> str:
        words = ["A bet's column is its net for one unit."] if self._bets else []
        if self._counts:
            words.append("Where a true count is at its trigger, the net follows it.")
        return " ".join(words)

    def cells(self, shoe: int, hand: int) -> list[str]:
        """For a table under `header`."""
        data = self.of_hand(shoe, hand)
        return [every_digit(net, "+") for net in data.get("bets", {}).values()] + [
            f"{count['true_count']:+z.1f}"
            + f" ({every_digit(count['net'], '+')})" * count["placed"]
            for count in data.get("counts", {}).values()
        ]
