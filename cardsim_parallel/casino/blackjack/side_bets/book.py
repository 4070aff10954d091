"""A blackjack config's side bets and their counts."""

import functools
from collections.abc import Sequence

from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.book import BetBook, BuiltIn
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings, SideBetSettings, SideLine
from cardsim_parallel.casino.blackjack.side_bets.bets import SideBet
from cardsim_parallel.casino.blackjack.side_bets.dealer_bets import FINAL_HAND_KEYS, DealerBet
from cardsim_parallel.inputs.vocabulary import shipped_toml


def side_bet_book(rules: BlackjackSettings) -> BetBook[Bet]:
    """Gather a config's side bets and their counts, whether built in or its own."""
    price = functools.partial(_side_bet, hit_soft_17=rules.hit_soft_17)
    bets = shipped_toml(__package__, "bets.toml")
    built_in = BuiltIn(bets, {}, SideBetSettings, price, key_prefix="side_")
    return BetBook(built_in, rules.pack, rules.side_bets, rules.side_counts)


def _side_bet(name: str, lines: Sequence[SideLine], hit_soft_17: bool) -> Bet:
    """Make the kind of bet that these lines need: one on the dealer's final hand, or not."""
    if any(line.conditions.keys() & FINAL_HAND_KEYS for line in lines):
        return DealerBet(name, lines, hit_soft_17)
    return SideBet(name, lines)
