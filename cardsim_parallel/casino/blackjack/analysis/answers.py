"""What `exact` and `hand` say."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cardsim_parallel.basics.arrays import Bytes, Floats
from cardsim_parallel.casino.blackjack.analysis import hands
from cardsim_parallel.casino.blackjack.analysis.hands import ACE, COUNTS, HARD, PIPS, RANKS, TEN
from cardsim_parallel.casino.blackjack.analysis.policy import Choices, Policy
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis, Values, full_shoe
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

LETTERS = [card_letter(value) for value in hands.CARD_VALUES]  # by rank
DEALER_PIPS = 16  # the most that the dealer can hold and still need a card
UNSPLIT_PIPS = 41  # likewise for a round with no split: 21, and the dealer's two cards


def chart_ev(rules: BlackjackSettings, strategy: Strategy) -> float:
    """Give the player's edge with this strategy, off the top of a full shoe."""
    choices = Choices(rules)
    analysis = ShoeAnalysis(rules, choices, full_shoe(rules.decks))
    return analysis.values(choices.policy_of(strategy)).ev


def exact_page(
    rules: BlackjackSettings, strategy: Strategy, count: Count | None, removed_text: str
) -> Page:
    """Give the exact edge of the next round, and the effect on it of removing each card.

    Args:
        strategy: The chart, without index plays.
        count: A count to rate against those effects, if the config has one.
        removed_text: The cards gone from the shoe, as the user wrote them.
    """
    choices = Choices(rules)
    with error_context(_blamed_for_shoe(removed_text)):
        shoe = _shoe_less(parse_cards(removed_text, "values"), rules.decks)
        analysis = ShoeAnalysis(rules, choices, shoe)
        best = analysis.values()
        by_chart = analysis.values(choices.policy_of(strategy))
        for policy in (best.policy, by_chart.policy):
            _check_size(rules, shoe, policy, RANKS)
    effects = _effects_of_removal(rules, choices, shoe, best)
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
    parts: list[str | Table] = [
        f"One seat's next round, from {_shoe_words(shoe, rules)}\nRules: {rules_line(rules)}",
        Table("", ["", "Player's edge"], rows),
        _effects_table(effects),
    ]
    if count:
        lines = []
        for name, value in _correlations(count, effects, shoe).items():
            data[f"{name}_correlation"] = value
            lines.append(f"The count's {name} correlation: {number(value, 3)}")
        parts.append("\n".join(lines))
    return Page(data, parts)


def _effects_of_removal(
    rules: BlackjackSettings, choices: Choices, shoe: Floats, best: Values
) -> dict[str, float | None]:
    """By a card's letter: how the edge of the best play changes when one such card is removed.

    It is None where the shoe has no such card, or would be too small without it.
    """
    effects: dict[str, float | None] = {}
    for letter, smaller_shoe in zip(LETTERS, shoe - np.eye(10), strict=True):
        if smaller_shoe.min() >= 0 and _is_enough(rules, smaller_shoe, best.policy, RANKS):
            analysis = ShoeAnalysis(rules, choices, smaller_shoe)
            effects[letter] = analysis.values(best.policy).ev - best.ev
        else:
            effects[letter] = None
    return effects


def _effects_table(effects: dict[str, float | None]) -> Table:
    cells = []
    for effect in effects.values():
        points = None
        if effect is not None:
            points = 100 * effect
        cells.append(number(points, 4, "+"))
    title = "Effect on the best play's edge of removing one card, in percentage points"
    return Table(title, LETTERS, [cells], left=0)


def _correlations(
    count: Count, effects: dict[str, float | None], shoe: Floats
) -> dict[str, float | None]:
    """Rate the count's tags against each card's effect on the edge, and on insurance."""
    is_known = np.array([effect is not None for effect in effects.values()])
    is_in_shoe = shoe != 0
    betting = None
    if is_known[is_in_shoe].all():
        on_bets = np.array([effect or 0 for effect in effects.values()])
        betting = correlation(count.betting_tags, on_bets, shoe)
    on_insurance = -np.eye(10)[TEN]
    insurance = correlation(count.tags.by_rank[:10], on_insurance, shoe)
    return {"betting": betting, "insurance": insurance}


def hand_page(rules: BlackjackSettings, cards_text: str, up_text: str, removed_text: str) -> Page:
    """Give the exact value of each play that the rules allow for one hand, the best first.

    Args:
        cards_text: The hand's cards, as the user wrote them.
        up_text: The dealer's up card, likewise.
        removed_text: Any other cards that are gone from the shoe, likewise.
    """
    cards, up_cards, removed = _read_hand(cards_text, up_text, removed_text, rules.decks)
    ranks = (VALUE_OF[cards] - 1).tolist()
    up = int(VALUE_OF[up_cards[0]]) - 1
    name = f"{','.join(LETTERS[rank] for rank in ranks)} against {LETTERS[up]}"
    hand = hands.number_of(ranks)
    if hand == hands.BUST:
        raise InputError(f"the hand {name} has bust, and has no play left")
    if rules.charlie and len(ranks) > rules.charlie:
        raise InputError(f"the hand {name} has won already, with charlie = {rules.charlie}")

    choices = Choices(rules)
    shoe = _shoe_less(removed, rules.decks)
    analysis = ShoeAnalysis(rules, choices, shoe)
    best = analysis.values()
    legal = choices.legal[choices.unsplit[hand, up]]
    pairs = []
    if legal[SPLIT]:
        pairs.append(ranks[0])
    with error_context(_blamed_for_shoe(removed_text)):
        _check_size(rules, shoe, best.policy, pairs)

    values = best.plays[hand, up]
    before_peek = rules.surrenders_early and legal[SURRENDER]
    peeked = bool(rules.hole_card and up in (ACE, TEN) and not before_peek)
    if peeked:
        values = _given_no_blackjack(values, hand, analysis.natural[hand, up])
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


def _given_no_blackjack(values: Floats, hand: int, blackjack_chance: float) -> Floats:
    """Take the dealer's blackjacks out of the values of a hand's plays."""
    if blackjack_chance == 1:
        raise InputError("every card left would give the dealer a blackjack, so there is no play")
    lost_to_blackjack = blackjack_chance
    if hand == hands.NATURAL:  # which pushes
        lost_to_blackjack = 0.0
    return (values + lost_to_blackjack) / (1 - blackjack_chance)


def _read_hand(
    cards_text: str, up_text: str, removed_text: str, decks: int
) -> tuple[Bytes, Bytes, Bytes]:
    """Read the hand, the up card and the removed cards, and check that the shoe has them all."""
    if set(cards_text.upper()) <= set("A23456789TJQK"):
        cards_text = " ".join(cards_text)  # as in A7 or 88
    if up_text == "11":
        up_text = "A"
    with error_context("the hand"):
        cards = parse_cards(cards_text, "values")
    with error_context("--up"):
        up_cards = parse_cards(up_text, "values")
    with error_context("--remove"):
        removed = parse_cards(removed_text, "values")
    if len(cards) < 2:
        raise InputError('a hand needs two cards or more: write them out, as "T 6" or A,7')
    if len(up_cards) != 1:
        raise InputError("--up is the dealer's one card, such as 6, T or A")
    with error_context("the hand, with --up and --remove"):
        check_drawn_from(np.concatenate([cards, up_cards, removed]), decks)
    return cards, up_cards, removed


def _blamed_for_shoe(removed_text: str) -> str:
    """Name the input that an error about the shoe points to."""
    if removed_text:
        return "--remove"
    return "game"


def _shoe_less(removed: Bytes, decks: int) -> Floats:
    """Give a full shoe less the removed cards. Refuse one that any round might use up."""
    check_drawn_from(removed, decks)
    shoe = full_shoe(decks) - np.bincount(VALUE_OF[removed] - 1, minlength=10)
    if shoe @ PIPS <= UNSPLIT_PIPS:
        raise InputError(_too_small(shoe))
    return shoe


def _check_size(
    rules: BlackjackSettings, shoe: Floats, policy: Policy, pairs: Iterable[int]
) -> None:
    """Refuse a shoe that a split of one of these ranks might use up."""
    if not _is_enough(rules, shoe, policy, pairs):
        raise InputError(f"{_too_small(shoe)}, or lower game.max_hands")


def _too_small(shoe: Floats) -> str:
    return f"a shoe of {shoe.sum():.0f} cards may be too small to finish a round; leave more"


def _is_enough(
    rules: BlackjackSettings, shoe: Floats, policy: Policy, pairs: Iterable[int]
) -> bool:
    """Whether the shoe has more pips than any round can use, with a split of any of these pairs."""
    is_possible = (shoe - COUNTS).min(axis=1) >= 0  # by hand
    largest_card = PIPS[shoe > 0].max()
    is_long_and_hits = is_possible & (hands.SIZE > 2) & (policy.unsplit == HIT).any(axis=1)
    needed = UNSPLIT_PIPS
    for rank in pairs:
        # The most pips that one of the split hands can hold and still take a card.
        if rank == ACE and not rules.hit_split_aces:
            before_last_card = 1
        else:
            draws = np.isin(policy.after_split[rank], (HIT, DOUBLE)).any(axis=1)  # by second card
            two_card_hands = hands.TWO_CARDS[rank][draws]
            two_card_pips = HARD[two_card_hands[is_possible[two_card_hands]]]
            longer_pips = HARD[is_long_and_hits & (COUNTS[:, rank] > 0)]
            before_last_card = max([PIPS[rank], *two_card_pips, *longer_pips])
        pips_a_hand = largest_card + before_last_card
        split_hands = min(most_hands(rules, rank), shoe[rank])
        needed = max(needed, split_hands * pips_a_hand + DEALER_PIPS)
    return bool(shoe @ PIPS > needed)


def _shoe_words(shoe: Floats, rules: BlackjackSettings) -> str:
    gone = rules.cards - int(shoe.sum())
    if gone:
        return f"a {rules.decks}-deck shoe less {counted(gone, 'card')}"
    return f"a fresh {rules.decks}-deck shoe"
