"""Rounds of blackjack on cards in dealing order: player, up card, player, hole card, draws."""

from support import arranged, game_of

I18 = {"count": "hi-lo", "deviations": ["illustrious-18"]}


def rounds(cards, cut=1, **rules):
    return game_of("blackjack", cut=cut, **rules).show(arranged(cards)).data["rounds"]


def outcome(cards, **rules):
    """The one seat's hands and net, after checking that every card was used."""
    (played,) = rounds(cards, **rules)
    (seat,) = played["seats"]
    hands = ["".join(hand["cards"]) for hand in seat["hands"]]
    assert sum(map(len, hands)) + len(played["dealer"]["cards"]) == len(cards.split())
    return " ".join(hands), seat["net"]
