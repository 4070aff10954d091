"""What `exact` and `hand` say."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cardsim_parallel.arrays import Bytes, Floats
from cardsim_parallel.casino.blackjack.analysis import hands
from cardsim_parallel.casino.blackjack.analysis.hands import ACE, COUNTS, HARD, PIPS, RANKS, TEN
from cardsim_parallel.casino.blackjack.analysis.policy import Choices, Policy
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis, full_shoe
from cardsim_parallel.casino.blackjack.analysis.splits import most_hands
from cardsim_parallel.casino.blackjack.chart import card_letter
from cardsim_parallel.casino.blackjack.codes import DOUBLE, HIT, PLAY_NAMES, SPLIT, SURRENDER
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings
from cardsim_parallel.casino.blackjack.strategy.counting import Count
from cardsim_parallel.casino.blackjack.strategy.decisions import Strategy
from cardsim_parallel.casino.blackjack.words import rules_line
from cardsim_parallel.casino.cards.text import VALUE_OF, check_drawn_from, parse_cards
from cardsim_parallel.casino.tags import correlation
from cardsim_parallel.content import Page, Table, counted, number, percent
from cardsim_parallel.errors import InputError, error_context

LETTERS = list(map(card_letter, hands.CARD_VALUES))
DEALER_PIPS = 16  # the most that the dealer can hold and still need a card
UNSPLIT_PIPS = 41  # likewise for a round with no split: 21, and the dealer's two cards


def chart_ev(rules: BlackjackSettings, strategy: Strategy) -> float:
    """Off the top of a full shoe."""
    choices = Choices(rules)
    return (
        ShoeAnalysis(rules, choices, full_shoe(rules.decks)).values(choices.policy_of(strategy)).ev
    )


def exact_page(
    rules: BlackjackSettings, strategy: Strategy, count: Count | None, removed_text: str
) -> Page:
    """`strategy` is the chart, without index plays."""
    choices = Choices(rules)
    with error_context("--remove" if removed_text else "game"):
        shoe = _shoe_less(parse_cards(removed_text, "values"), rules.decks)
        analysis = ShoeAnalysis(rules, choices, shoe)
        best, by_chart = analysis.values(), analysis.values(choices.policy_of(strategy))
        for policy in (best.policy, by_chart.policy):
            _check_size(rules, shoe, policy, RANKS)
    effects: dict[str, float | None] = dict.fromkeys(LETTERS)
    for letter, fewer in zip(LETTERS, shoe - np.eye(10), strict=True):
        if fewer.min() >= 0 and _is_enough(rules, fewer, best.policy, RANKS):
            effects[letter] = ShoeAnalysis(rules, choices, fewer).values(best.policy).ev - best.ev
    data: dict[str, Any] = {
        "decks": rules.decks,
        "cards": int(shoe.sum()),
        "ev": by_chart.ev,
        "optimal_ev": best.ev,
        "effects_of_removal": effects,
    }
    rows = [
        [f"By the chart ({rules.strategy})", percent(by_chart.ev, 6, "+")],
        ["With the best play for each hand's very cards", percent(best.ev, 6, "+")],
    ]
    changes = [number(None if x is None else 100 * x, 4, "+") for x in effects.values()]
    title = "Effect on the best play's edge of removing one card, in percentage points"
    parts: list[str | Table] = [
        f"One seat's next round, from {_shoe_words(shoe, rules)}\nRules: {rules_line(rules)}",
        Table("", ["", "Player's edge"], rows),
        Table(title, LETTERS, [changes], left=0),
    ]
    if count:
        tags = count.tags.by_rank[:10]
        known = all(x is not None for x, left in zip(effects.values(), shoe, strict=True) if left)
        on_bets = np.array([x or 0 for x in effects.values()])
        found = {
            "betting": correlation(count.betting_tags, on_bets, shoe) if known else None,
            "insurance": correlation(tags, -np.eye(10)[TEN], shoe),
        }
        data |= {f"{name}_correlation": x for name, x in found.items()}
        parts.append(
            "\n".join(f"The count's {x} correlation: {number(found[x], 3)}" for x in found)
        )
    return Page(data, parts)


def hand_page(rules: BlackjackSettings, cards_text: str, up_text: str, removed_text: str) -> Page:
    cards, up_cards, removed = _read_hand(cards_text, up_text, removed_text, rules.decks)
    ranks, up = (VALUE_OF[cards] - 1).tolist(), int(VALUE_OF[up_cards[0]]) - 1
    name = f"{','.join(LETTERS[rank] for rank in ranks)} against {LETTERS[up]}"
    if (hand := hands.number_of(ranks)) == hands.BUST:
        raise InputError(f"the hand {name} has bust, and has no play left")
    if len(ranks) > (rules.charlie or len(ranks)):
        raise InputError(f"the hand {name} has won already, with charlie = {rules.charlie}")
    choices, shoe = Choices(rules), _shoe_less(removed, rules.decks)
    analysis = ShoeAnalysis(rules, choices, shoe)
    best, legal = analysis.values(), choices.legal[choices.unsplit[hand, up]]
    with error_context("--remove" if removed_text else "game"):
        _check_size(rules, shoe, best.policy, ranks[:1] if legal[SPLIT] else [])
    values, natural = best.plays[hand, up], analysis.natural[hand, up]
    before_peek = rules.surrenders_early and legal[SURRENDER]
    peeked = bool(rules.hole_card and up in (ACE, TEN) and not before_peek)
    if peeked and natural == 1:
        raise InputError("every card left would give the dealer a blackjack, so there is no play")
    if peeked:
        values = (values + natural * (hand != hands.NATURAL)) / (1 - natural)
    plays = {play: float(values[i]) for i, play in enumerate(PLAY_NAMES) if legal[i]}
    ranked = sorted(plays, key=lambda play: -plays[play])
    note = "As a share of the first bet, with the best play afterwards"
    if peeked:
        note += ", given that the dealer has no blackjack"
    elif up in (ACE, TEN):
        note += ". The dealer may yet have a blackjack, and that is counted in"
    rows = [[play.title(), percent(plays[play], 4, "+")] for play in ranked]
    return Page(
        {"plays": plays, "best": ranked[0], "given_no_blackjack": peeked},
        [
            f"{name}, from {_shoe_words(shoe, rules)}: {ranked[0]}",
            Table("", ["Play", "Value"], rows, f"{note}."),
        ],
    )


def _read_hand(cards: str, up: str, removed: str, decks: int) -> list[Bytes]:
    read = []
    for where, text in {"the hand": cards, "--up": up, "--remove": removed}.items():
        if where == "the hand" and set(text.upper()) <= set("A23456789TJQK"):
            text = " ".join(text)  # as in A7 or 88
        with error_context(where):
            read.append(parse_cards("A" if (where, text) == ("--up", "11") else text, "values"))
    if len(read[0]) < 2:
        raise InputError('a hand needs two cards or more: write them out, as "T 6" or A,7')
    if len(read[1]) != 1:
        raise InputError("--up is the dealer's one card, such as 6, T or A")
    with error_context("the hand, with --up and --remove"):
        check_drawn_from(np.concatenate(read), decks)
    return read


def _shoe_less(removed: Bytes, decks: int) -> Floats:
    check_drawn_from(removed, decks)
    shoe = full_shoe(decks) - np.bincount(VALUE_OF[removed] - 1, minlength=10)
    if shoe @ PIPS <= UNSPLIT_PIPS:
        raise InputError(_too_small(shoe))
    return shoe


def _check_size(
    rules: BlackjackSettings, shoe: Floats, policy: Policy, pairs: Iterable[int]
) -> None:
    if not _is_enough(rules, shoe, policy, pairs):
        raise InputError(f"{_too_small(shoe)}, or lower game.max_hands")


def _too_small(shoe: Floats) -> str:
    return f"a shoe of {shoe.sum():.0f} cards may be too small to finish a round; leave more"


def _is_enough(
    rules: BlackjackSettings, shoe: Floats, policy: Policy, pairs: Iterable[int]
) -> bool:
    """Whether the shoe has more pips than any round can use, with a split of any of these pairs."""
    possible, largest = (shoe - COUNTS).min(axis=1) >= 0, PIPS[shoe > 0].max()
    draws = possible & (hands.SIZE > 2) & (policy.unsplit == HIT).any(axis=1)
    needed = UNSPLIT_PIPS
    for rank in pairs:
        first = hands.TWO_CARDS[rank][np.isin(policy.after_split[rank], (HIT, DOUBLE)).any(axis=1)]
        drawn_to = [*HARD[first[possible[first]]], *HARD[draws & (COUNTS[:, rank] > 0)]]
        one_card = rank == ACE and not rules.hit_split_aces
        longest = largest + (1 if one_card else max([PIPS[rank], *drawn_to]))
        needed = max(needed, min(most_hands(rules, rank), shoe[rank]) * longest + DEALER_PIPS)
    return bool(shoe @ PIPS > needed)


def _shoe_words(shoe: Floats, rules: BlackjackSettings) -> str:
    gone = rules.cards - int(shoe.sum())
    if gone:
        return f"a {rules.decks}-deck shoe less {counted(gone, 'card')}"
    return f"a fresh {rules.decks}-deck shoe"
