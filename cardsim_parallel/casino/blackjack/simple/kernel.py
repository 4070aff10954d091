"""The simple game's rules. An ace is always 11."""

from cardsim_parallel.arrays import Bytes, Ints
from cardsim_parallel.native.jit import helper, kernel, unsigned

MIN_CARDS = 30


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
def play_games(
    stacks: Bytes, sizes: Ints, money: Ints, totals: Ints, history: Ints, counts: Ints
) -> None:
    """Play each row of `money`, in bets, to its end. `counts` gets each game's rounds and hands.

    `history` has a page for every round, to replay one game, or a single page to write over. A
    page holds the money after the round, then the cards gone after each hand.
    """
    for game in range(len(stacks)):
        cards, purses = stacks[game, : sizes[game]], money[game]
        gone = rounds = hands = 0
        playing = len(purses)
        while playing and len(cards) - gone >= MIN_CARDS:
            page = history[min(rounds, len(history) - 1)]
            gone = play_round(cards, gone, purses, totals, page[1])
            if gone > len(cards):
                break
            rounds, hands, playing = rounds + 1, hands + playing, 0
            for player in range(len(purses)):
                page[0, player] = purses[player]
                playing += purses[player] > 0
        counts[0, game], counts[1, game] = rounds, hands
