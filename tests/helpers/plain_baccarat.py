"""A hand of baccarat, from the casino's drawing card."""

from cardsim_parallel.casino.baccarat.rules import Result

# Banker's total down, Player's third card across; the last column is for a Player who stood.
BANKER_CARD = [
    "0 DDDDDDDDDD D",
    "1 DDDDDDDDDD D",
    "2 DDDDDDDDDD D",
    "3 DDDDDDDDSD D",
    "4 SSDDDDDDSS D",
    "5 SSSSDDDDSS D",
    "6 SSSSSSDDSS S",
    "7 SSSSSSSSSS S",
]


def plain_hand(points):
    """The two hands, from a list of points in dealing order."""
    player, banker, rest = [points[0], points[2]], [points[1], points[3]], list(points[4:])
    if sum(player) % 10 < 8 and sum(banker) % 10 < 8:
        _, against, stood = BANKER_CARD[sum(banker) % 10].split()
        if sum(player) % 10 <= 5:
            player.append(rest.pop(0))
        if (against[player[2]] if len(player) == 3 else stood) == "D":
            banker.append(rest.pop(0))
    return Result(sum(player) % 10, sum(banker) % 10, len(player), len(banker))
