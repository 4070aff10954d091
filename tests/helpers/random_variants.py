"""Seeded random rules, of all that the variants add to blackjack."""

import random

# Narrower lines come first, so that none hides another.
LINES = [
    {"hand": "7 7 7", "suited": True, "up": [7, "T"], "pays": 200, "after_split": False},
    {"hand": ["6s 7s 8s", "7s 7s 7s"], "pays": 3},
    {"hand": ["6 7 8", "7 7 7"], "suited": True, "pays": 2},
    {"hand": "6 7 8", "pays": "3:2"},
    {"hand": "A J", "suited": True, "pays": 5},
    {"hand": "K Q", "pays": "6:5"},
    {"hand": "diamond diamond", "blackjack": True, "pays": 2},
    {"total": 21, "cards": "5+", "pays": 2},
    {"total": [19, 20], "cards": 4, "up": 6, "pays": "5:4"},
    {"cards": "6+", "pays": 1, "wins": "at-once"},
    {"total": 21, "pays": 1, "wins": "always"},
]


def random_rules(seed):
    rng = random.Random(seed)
    flags = "hit_soft_17 double_after_split resplit_aces hit_split_aces hole_card free_splits"
    flags += " double_any_cards surrender_any_cards double_rescue"
    rules = {flag: rng.random() < 0.6 for flag in flags.split()} | {
        "deck": rng.choice(["standard", "spanish"]),
        "dealer_22": rng.choice(["bust", "push"]),
        "double_on": rng.choice(["any", "any", "8-15"]),
        "free_doubles": rng.choice(["none", "9-11", "10-13"]),
        "redoubles": rng.choice([0, 0, 1, 2]),
        "max_hands": rng.choice([2, 3, 4]),
        "surrender": rng.choice(["none", "late", "late", "early", "early-ten"]),
        "blackjack_pays": rng.choice(["3:2", "1:1"]),
    }
    rules["surrender_any_cards"] &= rules["surrender"] != "none"
    rules["original_bets_only"] = not rules["hole_card"] and rng.random() < 0.4
    if rng.random() < 0.25:
        rules["charlie"] = 5
    rules["bonuses"] = []
    for line in LINES:
        if rng.random() < 0.35:
            wins = rng.choice(["as-usual", "at-once", "always"])
            line = {"wins": wins, "after_double": rng.random() < 0.5} | line
            if rules["original_bets_only"] and line["wins"] == "always":
                line["wins"] = "at-once"
            rules["bonuses"].append({"after_split": rng.random() < 0.7} | line)
    return rules
