"""What each play of each hand is worth at each count, weighed by the money that meets it.

The values are exact for average shoes: the full shoe, with its mix of ranks tilted as a count makes
likely. Dealing real shoes tells how much is bet at each running count and depth. From those follow
how often a hand comes, the count that the player then sees, and which average shoe is left.
"""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Floats, Ints
from cardsim_parallel.casino.betting import MAX_COUNT
from cardsim_parallel.casino.blackjack.analysis.hands import COUNTS, SIZE
from cardsim_parallel.casino.blackjack.analysis.policy import Choices, Policy
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis, full_shoe
from cardsim_parallel.casino.blackjack.betting.stakes import Bets
from cardsim_parallel.casino.blackjack.codes import BUST, NATURAL, PLAY_NAMES
from cardsim_parallel.casino.blackjack.play.dealer import Dealer
from cardsim_parallel.casino.blackjack.play.tables import LABELS
from cardsim_parallel.casino.blackjack.rules import insurance_pay_off
from cardsim_parallel.casino.cards.shoes import ShoeSource
from cardsim_parallel.progress import Progress

AVERAGE_SHOES = 31
MOST_TILT = 0.7  # the most by which any rank's share changes; Hi-Lo is then at 28
LONGEST_HAND = 7  # cards; longer ones are too rare to matter
CARDS_DEALT = 5_000_000
SAMPLE = 6000  # of the rounds dealt
INSURE = len(PLAY_NAMES)  # what insurance adds is kept as one more play


class ValuesByCount(NamedTuple):
    worth: Floats  # units a round, by choice, play and step of the count, from -MAX_COUNT
    steps: int  # to a whole count
    mean_bet: float  # units a round


class _Rounds(NamedTuple):
    running: Ints  # the tags seen before each, in whole numbers
    unseen: Ints
    bet: Floats  # the units a round of play that each stands for


def values_by_count(
    dealer: Dealer, bets: Bets, choices: Choices, by_chart: Policy, progress: Progress
) -> ValuesByCount:
    rules, count = dealer.rules, dealer.count
    assert count
    tags, full = count.tags.by_rank[:10], full_shoe(rules.decks)
    lean = tags - np.average(tags, weights=full)
    tilts = np.linspace(-MOST_TILT, MOST_TILT, AVERAGE_SHOES) / abs(lean).max()
    shoes = full * (1 + tilts[:, None] * lean)

    # Hands that face one choice, with as many cards and the same tags on the table, go together.
    hands = np.flatnonzero((SIZE >= 2) & (SIZE <= LONGEST_HAND))
    on_table = (COUNTS[hands] @ tags)[:, None] + tags
    traits = np.broadcast_arrays(on_table, SIZE[hands, None] + 1, choices.unsplit[hands])
    groups, group_of = np.unique(np.reshape(traits, (3, -1)), axis=1, return_inverse=True)
    often = np.zeros((len(shoes), groups.shape[1]))
    values = np.zeros((*often.shape, INSURE + 1))
    with progress(len(shoes), "average shoe") as advance:
        for i, shoe in enumerate(shoes):
            held, plays = _analyse(ShoeAnalysis(rules, choices, shoe), by_chart, hands)
            np.add.at(often[i], group_of.ravel(), held)
            np.add.at(values[i], group_of.ravel(), held[:, None] * plays)
            advance(1)
    values /= np.where(often, often, 1)[..., None]

    rounds, steps = _sample_rounds(dealer, bets), 10 if rules.rounding == "none" else 1
    worth = np.zeros((2 * MAX_COUNT * steps + 1, len(choices.every), INSURE + 1))
    unseen_tags, shoes_tags = full @ tags - rounds.running, shoes @ tags
    before = rounds.bet[:, None] * _blend(unseen_tags / rounds.unseen, shoes_tags / rules.cards)
    for seen, cards in np.unique(groups[:2], axis=1).T:
        these = (groups[0] == seen) & (groups[1] == cards)
        unseen = np.maximum(rounds.unseen - cards, 1)
        after = _blend((unseen_tags - seen) / unseen, (shoes_tags - seen) / (rules.cards - cards))
        counts = count.of(count.initial * count.tags.scale + rounds.running + seen, unseen, steps)
        places = np.clip(counts + MAX_COUNT * steps, 0, len(worth) - 1)
        met = np.unique(places)
        # The money at each count, by the average shoe before the deal and the one after it.
        money = np.array([before[places == x].T @ after[places == x] for x in met])
        gains = often[:, None, these, None] * values[None, :, these]
        worth[met[:, None], groups[2, these]] += np.tensordot(money, gains, 2)
    return ValuesByCount(worth.transpose(1, 2, 0), steps, float(rounds.bet.sum()))


def _analyse(analysis: ShoeAnalysis, by_chart: Policy, hands: Array) -> tuple[Floats, Floats]:
    """For each of these hands with each up card: how often it comes, and each play's value."""
    natural = analysis.natural
    insured = natural * float(insurance_pay_off(NATURAL))
    insured += (1 - natural) * float(insurance_pay_off(BUST))
    plays = np.dstack([analysis.values().plays, insured * (SIZE == 2)[:, None]])
    # A hand that needs more of a rank than an average shoe has comes out slightly below 0.
    held = np.maximum(analysis.held(by_chart), 0)
    return held[hands].ravel(), plays[hands].reshape(-1, INSURE + 1)


def _blend(points: Floats, grid: Floats) -> Floats:
    """For each point, the weights on an even grid that interpolate to it."""
    places = np.interp(points, grid, np.arange(len(grid)))
    return np.asarray(np.maximum(1 - abs(places[:, None] - np.arange(len(grid))), 0))


def _sample_rounds(dealer: Dealer, bets: Bets) -> _Rounds:
    """From a fixed seed, so that the answer depends on the rules alone."""
    rules, counter = dealer.rules, dealer.counter
    assert counter
    cards = min(dealer.size, dealer.cut + 9 + 4 * (rules.others + rules.our_seats))  # in a shoe
    shoes = ShoeSource(0).shoes(range(min(CARDS_DEALT // cards, 50_000)))
    played = dealer.deal(shoes)
    seen = counter.tags[shoes.shuffled(rules.decks, dealer.depth, LABELS)[:, : dealer.depth]]
    seen[:, : rules.burn] = 0
    shoe, number = np.nonzero(np.arange(played.starts.shape[1]) < played.rounds[:, None])
    starts = played.starts[shoe, number].astype(np.int64)
    running, unseen = (seen.cumsum(axis=1) - seen)[shoe, starts], rules.cards + rules.burn - starts
    chips = bets.by_count[played.counts[shoe, number]] * played.spots[shoe, number]
    bet = chips / (bets.chips * rules.players)
    # Rounds are picked at even steps of money, in order of their true counts. Those with no bet get
    # a trace of one, which places an index that lies among them.
    order, picking = np.argsort(running / unseen, kind="stable"), bet + (bet.mean() or 1)
    money = picking[order].cumsum()
    picked = order[money.searchsorted((np.arange(SAMPLE) + 0.5) / SAMPLE * money[-1])]
    stands_for = money[-1] / SAMPLE / picking[picked] / len(bet)
    return _Rounds(running[picked], unseen[picked], (bet[picked] + 1e-9) * stands_for)
