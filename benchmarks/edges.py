"""Exact edges before every hand, on one core; and `protect` as a whole, on every core."""

import statistics

from timing import report, seconds

import cardsim_parallel as cp
from cardsim_parallel.api.questions import table_game
from cardsim_parallel.casino.cards.shoes import ShoeSource
from cardsim_parallel.casino.protect.edges import polynomial_of
from cardsim_parallel.casino.protect.edges_kernel import exact_edges, unseen_cards
from cardsim_parallel.engine.options import Options

SHOES, ROUNDS = 1000, 9
BETS = {
    "baccarat": [
        "dragon7",
        "panda8",
        "tie",
        "banker",
        "player-bonus",
        "tiger-pair",
        "perfect-pair",
    ],
    "blackjack": ["21+3", "lucky-ladies"],
}


def states_a_second(name: str, bet: str) -> float:
    game = table_game({"game": {"name": name}}, {}, Options())
    polynomial = polynomial_of(game.book.bet(bet))
    dealt = game.dealt_hands(ShoeSource(1).shoes(range(SHOES)))

    def price() -> None:
        states = unseen_cards(dealt.cards, dealt.seen, polynomial.kinds.kind_of, game.pack)
        exact_edges(polynomial, states)

    price()
    return dealt.hands.sum() / statistics.median(seconds(price) for _ in range(ROUNDS))


if __name__ == "__main__":
    for name, bets in BETS.items():
        for bet in bets:
            report(f"Exact edges of {bet}", f"{states_a_second(name, bet) / 1e6:.2f}M states/s")
    config = {"game": {"name": "baccarat", "cut": 403}}
    times = [seconds(lambda: cp.protect(config, "dragon7", seed=1)) for _ in range(3)]
    report("protect on dragon7, 60,000 shoes", f"{statistics.median(times):.1f} s")
