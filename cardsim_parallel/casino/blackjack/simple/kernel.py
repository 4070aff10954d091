"""The simple game's rules. An ace is always 11."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Bytes, Ints
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import unsigned

MIN_CARDS = 30  # no round starts with fewer cards left


class Games(NamedTuple):
    """Some games, played out.

    Money is in bets. The last two fields are the history of a single game, if it was kept.
    """

    rounds: Ints  # by game, like the next two
    hands: Ints
    money: Ints  # each player's, at the end
    money_after: Ints  # by round and player
    ends: Ints  # by round: the cards gone after each player's hand, then after the dealer's


@helper
def hit_until(cards: Bytes, gone: int, total: int, target: int) -> tuple[int, int]:
    """Draw until `total` reaches `target`. Returns the cards gone and the total.

    If the cards run out first, one more is counted as gone than there are.
    """
    while total < target and gone < len(cards):
        total += cards[unsigned(gone)]
        gone += 1
    return gone + (total < target), total


@helper
def play_round(cards: Bytes, start: int, money: Ints, totals: Ints, ends: Ints) -> int:
    """Play one round, and return the cards gone after it.

    Args:
        cards: The game's cards.
        start: The cards gone before the round.
        money: Each player's bets left. It is settled in place, unless the cards run out.
        totals: Scratch, for each player's total.
        ends: Gets the cards gone after each player's hand, and then after the dealer's.
    """
    playing = 0
    for player in range(len(money)):
        playing += money[player] > 0
    second = start + playing + 1  # where the second cards start
    shown = cards[unsigned(second + playing)]
    target = 17 if shown >= 7 else 12
    gone = second + playing + 1
    seat = 0
    for player in range(len(money)):
        if money[player] > 0:
            dealt = cards[unsigned(start + seat)] + cards[unsigned(second + seat)]
            gone, totals[player] = hit_until(cards, gone, dealt, target)
            seat += 1
        ends[player] = gone
    hidden = cards[unsigned(start + playing)]
    gone, dealer = hit_until(cards, gone, hidden + shown, 17)
    ends[len(money)] = gone
    if gone <= len(cards):
        # Who wins cannot be foreseen, so arithmetic is quicker here than branches.
        for player in range(len(money)):
            total = totals[player]
            wins = (total <= 21) & ((dealer > 21) | (total > dealer))
            loses = (total > 21) | ((dealer <= 21) & (total < dealer))
            money[player] += (money[player] > 0) * (int(wins) - int(loses))
    return gone


@kernel
def _play_games(stacks: Bytes, sizes: Ints, totals: Ints, games: Games) -> None:
    for game in range(len(stacks)):
        cards = stacks[game, : sizes[game]]
        money = games.money[game]
        gone = rounds = hands = 0
        playing = len(money)
        while playing and len(cards) - gone >= MIN_CARDS:
            row = min(rounds, len(games.ends) - 1)  # with no history, one row is written over
            gone = play_round(cards, gone, money, totals, games.ends[row])
            if gone > len(cards):
                break
            rounds += 1
            hands += playing
            playing = 0
            for player in range(len(money)):
                games.money_after[row, player] = money[player]
                playing += money[player] > 0
        games.rounds[game] = rounds
        games.hands[game] = hands


def play_games(stacks: Bytes, sizes: Ints, players: int, bets: int, keep_history: bool) -> Games:
    """Play a game with each row of `stacks`.

    Args:
        stacks: The cards' values, with a row for each game.
        sizes: How many cards of each row are played.
        players: How many players start each game.
        bets: Each player's starting bankroll, in bets.
        keep_history: Whether to keep every round's money and cards gone. It is for a single game.
    """
    require(
        len(sizes) == len(stacks), sizes.max() <= stacks.shape[1], 2 * (players + 1) <= MIN_CARDS
    )
    if keep_history:
        rows = stacks.shape[1] // 4 + 1  # a round takes four cards or more
    else:
        rows = 1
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
