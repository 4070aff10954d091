"""The simple game's rules. An ace is always 11."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Bytes, Ints
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import unsigned

MIN_CARDS = 30


class Games(NamedTuple):
    """Money is in bets. The last two are the history of a single game, if it was kept."""

    rounds: Ints  # by game, like the next two
    hands: Ints
    money: Ints  # each player's, at the end
    money_after: Ints  # by round and player
    ends: Ints  # by round: the cards gone after each player's hand, then after the dealer's


@helper
def hit_until(cards: Bytes, gone: int, total: int, target: int) -> tuple[int, int]:
    """The cards gone and the total. Needing a card when there is none leaves too many gone."""
    while total < target and gone < len(cards):
        total, gone = total + cards[unsigned(gone)], gone + 1
    return gone + (total < target), total


@helper
def play_round(cards: Bytes, start: int, money: Ints, totals: Ints, ends: Ints) -> int:
    """Settle `money`, unless the cards run out. `ends` gets the cards gone after each hand."""
    playing = 0
    for player in range(len(money)):
        playing += money[player] > 0
    second = start + playing + 1
    shown = cards[unsigned(second + playing)]
    gone, seat = second + playing + 1, 0
    for player in range(len(money)):
        if money[player] > 0:
            dealt = cards[unsigned(start + seat)] + cards[unsigned(second + seat)]
            gone, totals[player] = hit_until(cards, gone, dealt, 17 if shown >= 7 else 12)
            seat += 1
        ends[player] = gone
    gone, dealer = hit_until(cards, gone, cards[unsigned(start + playing)] + shown, 17)
    ends[len(money)] = gone
    if gone <= len(cards):
        for player in range(len(money)):
            total = totals[player]
            wins = (total <= 21) & ((dealer > 21) | (total > dealer))
            loses = (total > 21) | ((dealer <= 21) & (total < dealer))
            money[player] += (money[player] > 0) * (int(wins) - int(loses))
    return gone


@kernel
def _play_games(stacks: Bytes, sizes: Ints, totals: Ints, games: Games) -> None:
    for game in range(len(stacks)):
        cards, money = stacks[game, : sizes[game]], games.money[game]
        gone = rounds = hands = 0
        playing = len(money)
        while playing and len(cards) - gone >= MIN_CARDS:
            row = min(rounds, len(games.ends) - 1)
            gone = play_round(cards, gone, money, totals, games.ends[row])
            if gone > len(cards):
                break
            rounds, hands, playing = rounds + 1, hands + playing, 0
            for player in range(len(money)):
                games.money_after[row, player] = money[player]
                playing += money[player] > 0
        games.rounds[game], games.hands[game] = rounds, hands


def play_games(stacks: Bytes, sizes: Ints, players: int, bets: int, keep_history: bool) -> Games:
    """Play each row's first `sizes[row]` cards, with players who start with so many `bets`."""
    require(
        len(sizes) == len(stacks), sizes.max() <= stacks.shape[1], 2 * (players + 1) <= MIN_CARDS
    )
    rows = stacks.shape[1] // 4 + 1 if keep_history else 1  # a round takes four cards or more
    games = Games(
        rounds=np.empty(len(stacks), np.int64),
        hands=np.empty(len(stacks), np.int64),
        money=np.full((len(stacks), players), bets, np.int64),
        money_after=np.zeros((rows, players), np.int64),
        ends=np.zeros((rows, players + 1), np.int64),
    )
    _play_games(stacks, sizes, np.zeros(players, np.int64), games)
    played = games.rounds[0]
    return games._replace(money_after=games.money_after[:played], ends=games.ends[:played])
