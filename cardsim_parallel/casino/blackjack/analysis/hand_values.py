"""What `hand` says."""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Bytes
from cardsim_parallel.casino.blackjack.analysis import multisets
from cardsim_parallel.casino.blackjack.analysis.multisets import ACE, LETTERS, TEN
from cardsim_parallel.casino.blackjack.analysis.partial_shoe import (
    blamed_for_shoe,
    check_size,
    kinds_less,
    shoe_less,
    shoe_words,
)
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis
from cardsim_parallel.casino.blackjack.analysis.solver import Solver
from cardsim_parallel.casino.blackjack.codes import DEALT, PLAY_NAMES, SPLIT_AT_LIMIT
from cardsim_parallel.casino.blackjack.graph import UP_VALUES, HandGraph
from cardsim_parallel.casino.blackjack.rules import Holding
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.text import NO_SUIT, VALUE_OF, card_names, parse_cards
from cardsim_parallel.content import Page, Table, percent
from cardsim_parallel.errors import InputError, error_context


class Question(NamedTuple):
    """A hand that a user asks about. The cards are as they were written."""

    cards: str
    up: str
    removed: str = ""  # any other cards that are gone from the shoe
    doubles: int = 0  # so many of its last cards each came with a double
    is_free: bool = False  # it is a hand that a free split added


def hand_page(solver: Solver, question: Question) -> Page:
    """Give the exact value of each play that the rules allow for one hand, the best first."""
    rules = solver.rules
    cards, up_card, removed = _read_cards(question, rules.pack)
    ranks = (VALUE_OF[cards] - 1).tolist()
    up = int(VALUE_OF[up_card[0]]) - 1
    name = f"{','.join(LETTERS[rank] for rank in ranks)} against {LETTERS[up]}"
    multiset = multisets.number_of(ranks)
    if multiset == multisets.BUST:
        raise InputError(f"the hand {name} has bust, and has no play left")
    seen = np.concatenate([up_card, removed])
    known_cards = _with_suits(cards, seen, rules.pack)
    holding = _holding(solver.graph, known_cards, question, UP_VALUES[up])
    number = solver.graph.holdings.numbers.get(holding)
    hand = None
    if number is not None:
        hand = solver.hands.find(multiset, number)
    if hand is None:
        raise InputError(f"the hand {name} has won already, or these rules never come to it")
    choice, _ = solver.choices[solver.choice_of[hand, up]]

    shoe = shoe_less(removed, rules.pack)
    with error_context("--up and --remove"):
        analysis = ShoeAnalysis(solver, shoe, kinds_less(seen, solver.graph))
    best = analysis.values()
    pairs = []
    if choice.may_split:
        pairs.append(ranks[0])
    with error_context(blamed_for_shoe(question.removed)):
        check_size(solver, shoe, best.policy, pairs)

    values = best.plays[hand, up]
    before_peek = rules.surrenders_early and choice.may_surrender and len(cards) == 2
    peeked = bool(rules.hole_card and up in (ACE, TEN) and not before_peek)
    if peeked:
        blackjack = analysis.natural[hand, up]
        if blackjack == 1:
            raise InputError(
                "every card left would give the dealer a blackjack, so there is no play"
            )
        values = (values - blackjack * solver.first_bet[hand, up]) / (1 - blackjack)
    names = list(PLAY_NAMES)
    if choice.doubles:
        names[names.index("surrender")] = "rescue"
    plays = {play: float(values[i]) for i, play in enumerate(names) if choice.allowed[i]}
    ranked = sorted(plays, key=lambda play: -plays[play])

    note = "As a share of the first bet, with the best play afterwards"
    if peeked:
        note += ", given that the dealer has no blackjack"
    elif up in (ACE, TEN):
        note += ". The dealer may yet have a blackjack, and that is counted in"
    suits_matter = solver.graph.kinds.needs != "values" and (choice.bonuses or holding.combinations)
    if suits_matter and (cards >= NO_SUIT).any():
        note += f". A bonus turns on the cards, taken as {' '.join(card_names(known_cards))}"
    rows = [[play.title(), percent(plays[play], 4, "+")] for play in ranked]
    return Page(
        {"plays": plays, "best": ranked[0], "given_no_blackjack": peeked},
        [
            f"{name}, from {shoe_words(shoe, rules.pack)}: {ranked[0]}",
            Table("", ["Play", "Value"], rows, f"{note}."),
        ],
    )


def _read_cards(question: Question, pack: Pack) -> tuple[Bytes, Bytes, Bytes]:
    """Read the hand, the up card and the removed cards, and check that the shoe has them all."""
    cards_text = question.cards
    if set(cards_text.upper()) <= set("A23456789TJQK"):
        cards_text = " ".join(cards_text)  # as in A7 or 88
    up_text = question.up
    if up_text == "11":
        up_text = "A"
    with error_context("the hand"):
        cards = parse_cards(cards_text, "values")
    with error_context("--up"):
        up_cards = parse_cards(up_text, "values")
    with error_context("--remove"):
        removed = parse_cards(question.removed, "values")
    if len(cards) < 2:
        raise InputError('a hand needs two cards or more: write them out, as "T 6" or A,7')
    if len(cards) < 2 + question.doubles:
        raise InputError("--doubled: end the hand with the card that each double brought")
    if len(up_cards) != 1:
        raise InputError("--up is the dealer's one card, such as 6, T or A")
    with error_context("the hand, with --up and --remove"):
        pack.check_holds(np.concatenate([cards, up_cards, removed]))
    return cards, up_cards, removed


def _with_suits(cards: Bytes, seen: Bytes, pack: Pack) -> Bytes:
    """Give each card that lacks a suit one of its own, as most hands have them: all different."""
    left = pack.less(np.concatenate([cards[cards < NO_SUIT], seen[seen < NO_SUIT]]))
    known = cards.copy()
    for place in np.flatnonzero(cards >= NO_SUIT):
        fitting = np.flatnonzero(Pack.fits(int(cards[place])) & (left > 0))
        suits_used = known[known < NO_SUIT] // 13
        is_new_suit = ~np.isin(fitting // 13, suits_used)
        known[place] = fitting[is_new_suit.argmax()]
        left[known[place]] -= 1
    return known


def _holding(graph: HandGraph, cards: Bytes, question: Question, up: int) -> Holding:
    """Follow a hand's cards through the rules, and refuse a double that they do not allow."""
    hand_rules = graph.hand_rules
    first, second, *later = graph.kinds.of_card[cards].tolist()
    holding = hand_rules.two_cards(first, second, DEALT)
    if question.is_free:
        if not hand_rules.splits_free(graph.kinds.values[first]):
            raise InputError("--free: begin with the card that was split, where free_splits is on")
        holding = hand_rules.two_cards(first, second, SPLIT_AT_LIMIT, is_free=True)
    for place, kind in enumerate(later):
        if place >= len(later) - question.doubles:
            if not hand_rules.hand(holding, up).may_double:
                raise InputError("--doubled: these rules do not allow that double")
            holding = hand_rules.doubled(holding)
        holding = hand_rules.with_card(holding, kind)
    return holding
