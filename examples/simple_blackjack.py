"""The simple blackjack exercise as a plain script: `python simple_blackjack.py 5`.

Up to five players start with $100 and bet $1 a hand, until all are broke or the cards run low.
An ace is always 11. cardsim_parallel.blackjack_money plays the same game.
"""

import random
import sys


def deck() -> list[int]:
    """The values of one shuffled deck."""
    cards = [2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10, 11] * 4
    random.shuffle(cards)
    return cards


def play(players: int, cards: list[int], bankroll: int = 100) -> list[list[int]]:
    """The Money matrix: a column a player, and a row for the start and for each round."""
    if players not in (1, 2, 3, 4, 5):
        raise ValueError("there must be 1 to 5 players")
    stack = cards[::-1]  # so that pop() deals from the top
    money = [[bankroll] * players]
    player_status = [True] * players  # whether each still has money

    while any(player_status) and len(stack) >= 30:
        playing = [player for player in range(players) if player_status[player]]
        totals = {player: stack.pop() for player in playing}
        dealer = stack.pop()
        for player in playing:
            totals[player] += stack.pop()
        shown = stack.pop()
        dealer += shown
        try:
            for player in playing:
                while totals[player] < (17 if shown >= 7 else 12):
                    totals[player] += stack.pop()
            while dealer < 17:
                dealer += stack.pop()
        except IndexError:
            break  # the cards ran out, so the round is void

        row = money[-1].copy()
        for player, total in totals.items():
            if total > 21 or total < dealer <= 21:
                row[player] -= 1
            elif total != dealer:
                row[player] += 1
        money.append(row)
        player_status = [dollars > 0 for dollars in row]
    return money


if __name__ == "__main__":
    thousand_decks = [card for _ in range(1000) for card in deck()]
    matrix = play(int(sys.argv[1]) if len(sys.argv) > 1 else 5, thousand_decks)
    print(f"After {len(matrix) - 1} rounds the players have {matrix[-1]}")
