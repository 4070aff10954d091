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
    pays = blackjack_pays(rules)
    doubles = "any two cards" if rules.double_on == "any" else rules.double_on
    parts = [
        rules.depth_words(),
        f"dealer {'hits' if rules.hit_soft_17 else 'stands on'} soft 17",
        f"blackjack pays {pays.numerator}:{pays.denominator}",
        f"double {doubles}, {'also' if rules.double_after_split else 'not'} after a split",
        f"split to {rules.max_hands} hands" if rules.max_hands > 1 else "no splitting",
        "resplit aces" if rules.resplit_aces else "",
        "hit split aces" if rules.hit_split_aces else "",
        SURRENDERS[rules.surrender],
        "" if rules.hole_card else "no hole card",
        "original bets only" if rules.original_bets_only else "",
        f"{rules.charlie}-card Charlie" if rules.charlie else "",
        counted(rules.others, "other seat") if rules.others else "",
    ]
    return "; ".join(filter(None, parts))


def count_words(rules: BlackjackSettings) -> str:
    name = rules.count if isinstance(rules.count, str) else "tags of its own"
    return f"{name}, with a side count of aces" if rules.ace_adjust else name


def count_text(count: float | Fraction) -> str:
    """+2, 0 or -1.5."""
    return f"{float(count):+g}" if count else "0"
