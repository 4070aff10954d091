"""Rules and counts as players write them."""

from fractions import Fraction

from cardsim_parallel.casino.blackjack.rules import blackjack_pays
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.content import counted

SURRENDERS = {
    "none": "no surrender",
    "late": "late surrender",
    "early": "early surrender",
    "early-ten": "early surrender, but not against an ace",
}


def rules_line(rules: BlackjackSettings) -> str:
    """Describe the table's rules on one line, with semicolons between them."""
    pays = blackjack_pays(rules)
    parts = [rules.depth_words()]
    if rules.hit_soft_17:
        parts.append("dealer hits soft 17")
    else:
        parts.append("dealer stands on soft 17")
    parts.append(f"blackjack pays {pays.numerator}:{pays.denominator}")
    parts.append(_doubling_words(rules))
    if rules.max_hands > 1:
        parts.append(f"split to {rules.max_hands} hands")
    else:
        parts.append("no splitting")
    if rules.resplit_aces:
        parts.append("resplit aces")
    if rules.hit_split_aces:
        parts.append("hit split aces")
    parts.append(SURRENDERS[rules.surrender])
    if not rules.hole_card:
        parts.append("no hole card")
    if rules.original_bets_only:
        parts.append("original bets only")
    if rules.charlie:
        parts.append(f"{rules.charlie}-card Charlie")
    if rules.others:
        parts.append(counted(rules.others, "other seat"))
    if rules.count != "none":
        parts.append(f"counting {_count_words(rules)}")
    return "; ".join(parts)


def _doubling_words(rules: BlackjackSettings) -> str:
    hands = rules.double_on
    if hands == "any":
        hands = "any two cards"
    if rules.double_after_split:
        return f"double {hands}, also after a split"
    return f"double {hands}, not after a split"


def _count_words(rules: BlackjackSettings) -> str:
    """Name the counting system, with its side count if it has one."""
    if isinstance(rules.count, str):
        name: str = rules.count
    else:
        name = "by tags of its own"
    if rules.ace_adjust:
        return f"{name}, with a side count of aces"
    return name


def count_text(count: float | Fraction) -> str:
    """Write a count with its sign, unless it is zero: +2, 0 or -1.5."""
    if count == 0:
        return "0"
    return f"{float(count):+g}"
