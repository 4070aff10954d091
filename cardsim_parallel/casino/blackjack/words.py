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
    parts = [rules.depth_words()]
    if rules.hit_soft_17:
        parts.append("dealer hits soft 17")
    else:
        parts.append("dealer stands on soft 17")
    parts.append(f"blackjack pays {ratio_text(blackjack_pays(rules))}")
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
    parts += _variant_words(rules)
    if rules.others:
        parts.append(counted(rules.others, "other seat"))
    if rules.count != "none":
        parts.append(f"counting {_count_words(rules)}")
    return "; ".join(parts)


def _doubling_words(rules: BlackjackSettings) -> str:
    hands = rules.double_on
    if hands == "any":
        hands = "any two cards"
    if rules.double_any_cards:
        hands = f"{rules.double_on} on any number of cards".removeprefix("any ")
    if rules.double_after_split:
        return f"double {hands}, also after a split"
    return f"double {hands}, not after a split"


def _variant_words(rules: BlackjackSettings) -> list[str]:
    parts = []
    if rules.surrender_any_cards:
        parts.append("surrender on any number of cards")
    if rules.double_rescue:
        parts.append("double rescue")
    if rules.redoubles:
        parts.append(counted(rules.redoubles, "redouble"))
    if rules.free_double_totals:
        parts.append(f"free doubles on {rules.free_doubles}")
    if rules.free_splits:
        parts.append("free splits")
    if rules.dealer_22 == "push":
        parts.append("a dealer's 22 pushes")
    if rules.bonuses:
        parts.append(counted(len(rules.bonuses), "bonus line"))
    return parts


def ratio_text(pays: Fraction) -> str:
    return f"{pays.numerator}:{pays.denominator}"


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
