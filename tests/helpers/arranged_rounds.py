"""Rounds of blackjack on cards in dealing order: player, up card, player, hole card, draws."""

import numpy as np
import pytest
from plain_blackjack import Table
from support import SEED, arranged, game_of, seeded

from cardsim_parallel.casino.blackjack.analysis.basic import basic_strategy
from cardsim_parallel.casino.cards.shoes import FileShoes, ShoeSource
from cardsim_parallel.casino.cards.text import CODES, card_names

I18 = {"count": "hi-lo", "deviations": ["illustrious-18"]}


def rounds(cards, cut=1, **rules):
    return game_of("blackjack", cut=cut, **rules).show(arranged(cards)).data["rounds"]


def outcome(cards, **rules):
    """The one seat's hands and net, after checking that every card was used."""
    (played,) = rounds(cards, **rules)
    (seat,) = played["seats"]
    hands = ["".join(hand["cards"]) for hand in seat["hands"]]
    assert sum(len(hand["cards"]) for hand in seat["hands"]) + len(
        played["dealer"]["cards"]
    ) == len(cards.split())
    return " ".join(hands), seat["net"]


def check_rounds(rules, seed):
    """Play six shoes with the kernel and with the plain player, and compare every round."""
    game = game_of("blackjack", **rules)
    size = game.pack.cards
    cards = seeded(6, seed).shuffled(game.pack, size, CODES).copy()
    # Half of the shoes are partly sorted, which makes splits and extreme counts common.
    for row in cards[3:]:
        row[:] = row[np.argsort(row % 13 + np.random.default_rng(seed).normal(0, 2, size))]
    source = ShoeSource(SEED, FileShoes(cards, np.full(6, size), np.arange(6)))
    nets, staked, basic = [], [], game.rules.others and basic_strategy(game.graph)
    for trial in range(6):
        shoe = source.shoes(range(trial, trial + 1))

        def reshuffle(count, shoe=shoe):
            pile = shoe.reshuffled(shoe.shuffled(game.pack, size, CODES), np.array([count]))
            return card_names(pile[0, :count])

        table = Table(game.settings, game.chart, basic, card_names(cards[trial]), reshuffle)
        expected = list(table.rounds())
        found = [
            {
                "bet": played["bet"],
                "count": played.get("count", 0),
                "insured": played["insured"],
                "dealer": played["dealer"]["cards"],
                "hands": [
                    [hand["cards"] for hand in seat["hands"]]
                    for seat in played.get("others", []) + played["seats"]
                ],
                "nets": [seat["net"] for seat in played["seats"]],
            }
            for played in game.show(shoe).data["rounds"]
        ]
        assert found == expected
        ours = [[sum(x["nets"])] if rules.get("spots") else x["nets"] for x in expected]
        nets.append([net for played in ours for net in played])
        staked.append(sum(played["bet"] * len(played["nets"]) for played in expected))
    columns, chips = game.play(source.shoes(range(6))).columns, game.bets.chips
    ticks = game.dealer.tables.ticks * chips
    if game.count:
        assert columns["staked"] / chips == pytest.approx(staked)
    assert columns["hands"].tolist() == [len(shoe) for shoe in nets]
    assert columns["net"] / ticks == pytest.approx([sum(shoe) for shoe in nets])
    assert columns["squares"] / ticks**2 == pytest.approx([np.square(shoe).sum() for shoe in nets])
