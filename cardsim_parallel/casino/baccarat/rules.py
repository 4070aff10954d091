"""The rules of a hand, as the casino's rule card gives them. The fast tables come from these."""

from typing import Literal, NamedTuple, TypeAlias

Winner: TypeAlias = Literal["banker", "player", "tie"]
WINNERS: tuple[Winner, ...] = ("banker", "player", "tie")
LETTERS = "BPT"

# With this total, Banker draws when Player's third card is worth one of these.
BANKER_DRAWS_AGAINST = {
    0: range(10),
    1: range(10),
    2: range(10),
    3: (0, 1, 2, 3, 4, 5, 6, 7, 9),
    4: (2, 3, 4, 5, 6, 7),
    5: (4, 5, 6, 7),
    6: (6, 7),
    7: (),
}


class Result(NamedTuple):
    """How a hand ended: each side's total, and how many cards it holds."""

    player_total: int
    banker_total: int
    player_cards: int
    banker_cards: int

    @property
    def winner(self) -> Winner:
        if self.player_total == self.banker_total:
            return "tie"
        if self.banker_total > self.player_total:
            return "banker"
        return "player"

    @property
    def margin(self) -> int:
        return abs(self.player_total - self.banker_total)

    @property
    def cards(self) -> int:
        return self.player_cards + self.banker_cards

    @property
    def natural(self) -> bool:
        return self.cards == 4 and max(self.player_total, self.banker_total) >= 8


def finish_hand(player: int, banker: int, fifth: int, sixth: int) -> Result:
    """Play a hand out from the two-card totals, and the points of the shoe's next two cards."""
    if player >= 8 or banker >= 8:
        return Result(player, banker, 2, 2)
    if player >= 6:
        if banker >= 6:
            return Result(player, banker, 2, 2)
        return Result(player, (banker + fifth) % 10, 2, 3)
    player = (player + fifth) % 10
    if fifth in BANKER_DRAWS_AGAINST[banker]:
        return Result(player, (banker + sixth) % 10, 3, 3)
    return Result(player, banker, 3, 2)


def sides(cards: list[str], result: Result) -> tuple[list[str], list[str]]:
    """Player's and Banker's cards, from a hand's cards in the order dealt."""
    player = [cards[0], cards[2]]
    banker = [cards[1], cards[3]]
    draws = cards[4:]
    player_draws = result.player_cards - 2
    player += draws[:player_draws]
    banker += draws[player_draws:]
    return player, banker


def as_dealt(player: list[str], banker: list[str]) -> list[str]:
    """The reverse of `sides`."""
    # Slices, since a side from a user's file may be short of cards.
    first_cards = player[:1] + banker[:1]
    second_cards = player[1:2] + banker[1:2]
    draws = player[2:] + banker[2:]
    return first_cards + second_cards + draws
