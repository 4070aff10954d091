"""The rules of one blackjack hand, written from the manual and sharing no code with the package.

A card is its name, such as Kd, and `rules` is a stored [game] table.
"""

import functools
import itertools
from fractions import Fraction
from typing import NamedTuple

SUITS = {"club": "c", "diamond": "d", "heart": "h", "spade": "s"}
EVERY_CARD = [rank + suit for rank in "A23456789TJQK" for suit in "cdhs"]


class Held(NamedTuple):
    cards: tuple
    was_split: bool = False
    own: int = 1
    free: int = 0
    doubles: int = 0
    own_before: int = 0
    gave_up: str = ""

    def plus(self, card):
        return self._replace(cards=(*self.cards, card))

    @property
    def is_natural(self):
        return len(self.cards) == 2 and total(self.cards)[0] == 21 and not self.was_split


def value(card):
    return 11 if card[0] == "A" else 10 if card[0] in "TJQK" else int(card[0])


def total(cards):
    """The total, and whether it is soft."""
    points, aces = sum(map(value, cards)), sum(card[0] == "A" for card in cards)
    while points > 21 and aces:
        points, aces = points - 10, aces - 1
    return points, aces > 0


def ratio(pays):
    return Fraction(str(pays).replace(":", "/"))


def listed(condition):
    return condition if isinstance(condition, list) else [condition]


def within(points, text):
    ends = [int(end) for end in str(text).split("-")]
    return min(ends) <= points <= max(ends)


def lines_of(rules):
    charlie = {"cards": f"{rules.get('charlie')}+", "pays": 1, "wins": "at-once"}
    return rules.get("bonuses", []) + [charlie] * ("charlie" in rules)


@functools.cache
def matches(pattern, cards):
    def fits(word, card):
        if word in SUITS:
            return card[1] == SUITS[word]
        return word == "any" or card.startswith(word) or (word == "T" and value(card) == 10)

    words = pattern.split()
    orders = itertools.permutations(cards)
    return len(words) == len(cards) and any(all(map(fits, words, order)) for order in orders)


def meets(line, held, up):
    cards = held.cards
    sizes = [str(size) for size in listed(line.get("cards", "2+"))]
    return (
        (line.get("after_double", True) or not held.doubles)
        and (line.get("after_split", True) or not held.was_split)
        and ("up" not in line or up in [value(str(card)) for card in listed(line["up"])])
        and total(cards)[0] in listed(line.get("total", list(range(22))))
        and any(len(cards) >= int(x[:-1]) if "+" in x else len(cards) == int(x) for x in sizes)
        and line.get("blackjack", held.is_natural) == held.is_natural
        and ("suited" not in line or line["suited"] == (len({x[1] for x in cards}) == 1))
        and ("hand" not in line or any(matches(x, cards) for x in listed(line["hand"])))
    )


def bonus(rules, held, up):
    """The pay and the `wins` of the first line that a hand meets."""
    for line in lines_of(rules):
        if meets(line, held, up):
            return ratio(line["pays"]), line.get("wins", "as-usual")
    return None, "as-usual"


def is_live(rules, held, up):
    """Whether the dealer's total has yet to decide it."""
    if held.gave_up or held.is_natural or total(held.cards)[0] > 21:
        return False
    return bonus(rules, held, up)[1] == "as-usual"


def allowed(rules, held, up, hands):
    """The plays open to a hand besides a stand, where its seat has so many hands."""
    if not is_live(rules, held, up):
        return set()
    (points, soft), two = total(held.cards), len(held.cards) == 2
    split_ace = held.was_split and two and value(held.cards[0]) == 11
    good_total = rules["double_on"] == "any" or (not soft and within(points, rules["double_on"]))
    if held.doubles:
        plays = {
            "double": good_total and held.doubles <= rules.get("redoubles", 0),
            "surrender": rules.get("double_rescue") and held.own > held.own_before,
        }
    else:
        hit = rules["hit_split_aces"] or not split_ace
        plays = {
            "hit": hit,
            "double": hit
            and good_total
            and (two or rules.get("double_any_cards"))
            and (rules["double_after_split"] or not held.was_split),
            "split": two
            and value(held.cards[0]) == value(held.cards[1])
            and hands < rules["max_hands"]
            and (rules["resplit_aces"] or not split_ace),
            "surrender": not held.was_split
            and (two or rules.get("surrender_any_cards"))
            and rules["surrender"] != "none"
            and not (rules["surrender"] == "early-ten" and up == 11),
        }
    return {play for play, may in plays.items() if may}


def doubled(rules, held):
    points, soft = total(held.cards)
    stake = held.own + held.free
    held = held._replace(doubles=held.doubles + 1, own_before=held.own)
    if len(held.cards) == 2 and not soft and within(points, rules.get("free_doubles", 0)):
        return held._replace(free=held.free + stake)
    return held._replace(own=held.own + stake)


def given_up(rules, held):
    early = "early" in rules["surrender"] and len(held.cards) == 2
    return held._replace(gave_up="rescue" if held.doubles else "early" if early else "late")


def split(rules, held):
    """The hand that goes on, and the one that is added."""
    first, second = held.cards
    is_free = rules.get("free_splits", False) and value(first) != 10
    added = Held((second,), was_split=True, own=1 - is_free, free=int(is_free))
    return held._replace(cards=(first,), was_split=True), added


def net(rules, held, up, dealer):
    """A finished hand's net against the dealer's total, or against "blackjack"."""
    ours = total(held.cards)[0]
    if held.gave_up == "rescue":
        return -held.own_before
    if held.gave_up == "early" or (held.gave_up and dealer != "blackjack"):
        return Fraction(-1, 2)
    if held.gave_up or ours > 21:
        return -held.own
    pays, wins = bonus(rules, held, up)
    if held.is_natural:
        pays = max(pays or 0, ratio(rules["blackjack_pays"]))
    won = (1 if pays is None else pays) * (held.own + held.free)
    if dealer == "blackjack":
        return won if wins == "always" else 0 if held.is_natural else -held.own
    if held.is_natural or wins != "as-usual":
        return won
    if dealer == ours or (dealer == 22 and rules.get("dealer_22") == "push"):
        return 0
    return won if dealer > 21 or ours > dealer else -held.own


def dealer_hits(rules, cards):
    return total(cards)[0] < 17 or (rules["hit_soft_17"] and total(cards) == (17, True))


def possible_bonuses(rules, held, up):
    """The names of the combinations that a hand is, or is one card short of."""
    names = []
    hands = [held] + [held.plus(card) for card in EVERY_CARD] * (len(held.cards) == 2)
    for line in rules.get("bonuses", []):
        for pattern in listed(line.get("hand", [])):
            if any(meets(line | {"hand": pattern}, hand, up) for hand in hands):
                names.append("suited " * line.get("suited", False) + pattern.lower())
    return names


def chart_cell(rules, chart, row, held, up):
    """The cell that decides a hand in one row, and whether that is the plain cell."""
    fitting = {}
    cases = [
        (key[0].case, cell) for key, cell in chart.items() if (key[0][:2], key[1]) == (row, up)
    ]
    is_split_pair = held.was_split and len(set(map(value, held.cards[:2]))) == 1
    names = []
    if any(case.bonus for case, _ in cases) and not (is_split_pair and len(held.cards) == 2):
        names = possible_bonuses(rules, held, up)
    names.append("")
    for (doubles, is_free, name, cards), cell in cases:
        if (
            bool(held.doubles) <= doubles <= held.doubles
            and is_free <= bool(held.free)
            and name in names
            and cards <= len(held.cards)
        ):
            fitting[doubles, is_free, -names.index(name), cards] = cell
    if not fitting:
        return "S", False
    return fitting[max(fitting)], max(fitting) == (0, False, 1 - len(names), 0) and not held.free


def decide(rules, chart, held, up, hands, by_index=lambda play, by_chart: by_chart):
    """The play, where `by_index` may overrule a plain cell of a hard total or of a pair."""
    plays = allowed(rules, held, up, hands)
    if not plays:
        return "stand"
    points, soft = total(held.cards)
    if "split" in plays:  # whether to split again does not turn on whose bet it is
        held = held._replace(free=0)
    cell, is_plain = chart_cell(rules, chart, ("soft" if soft else "hard", points), held, up)
    splits = False
    if len(held.cards) == 2 and value(held.cards[0]) == value(held.cards[1]):
        own, _ = chart_cell(rules, chart, ("pair", value(held.cards[0])), held, up)
        splits = own in ("P", "Rp") or (own == "Ph" and rules["double_after_split"])
        cell = cell if splits and "split" not in plays else own

    def chosen(play, by_chart):
        if soft or not is_plain or (splits and "split" in plays):
            return by_chart
        return by_index(play, by_chart)

    for play, by_chart in [("surrender", cell[0] == "R"), ("split", splits)]:
        if play in plays and chosen(play, by_chart):
            return play
    if "double" in plays and chosen("double", cell[0] == "D"):
        return "double"
    return "stand" if "hit" not in plays or chosen("stand", cell[-1] in "Ss") else "hit"
