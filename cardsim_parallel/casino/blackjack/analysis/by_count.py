"""What each play of each hand is worth at each count, weighed by the money that meets it.

The values are exact for average shoes: the full shoe, with its mix of ranks tilted as a count makes
likely. Dealing real shoes tells how much is bet at each running count and depth. From those follow
how often a hand comes, the count that the player then sees, and which average shoe is left.
"""

from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Floats, Ints
from cardsim_parallel.casino.betting import MAX_COUNT
from cardsim_parallel.casino.blackjack.analysis.frequencies import held_unsplit
from cardsim_parallel.casino.blackjack.analysis.multisets import COUNTS
from cardsim_parallel.casino.blackjack.analysis.shoe import ShoeAnalysis
from cardsim_parallel.casino.blackjack.analysis.solver import Solver
from cardsim_parallel.casino.blackjack.betting.stakes import Bets
from cardsim_parallel.casino.blackjack.codes import BUST, NATURAL, PLAY_NAMES
from cardsim_parallel.casino.blackjack.play.dealer import Dealer
from cardsim_parallel.casino.blackjack.rules import insurance_pay_off
from cardsim_parallel.casino.cards.shoes import ShoeSource
from cardsim_parallel.messages.progress import Progress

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
    """A sample of rounds, as things stood before each was dealt."""

    running: Ints  # the tags seen before each, in whole numbers
    unseen: Ints  # cards
    bet: Floats  # the units a round of play that each stands for


class _Groups(NamedTuple):
    """Hands that face one choice, with as many cards and the same tags on the table, go together.

    The up card is one of the cards on the table.
    """

    hands: Array  # the numbers of all the hands that are grouped
    group_of: Array  # by those hands and the up card, flattened
    tags: Array  # by group, like the next two: the sum of the tags on the table
    cards: Array  # on the table
    choice: Array


def values_by_count(
    dealer: Dealer, bets: Bets, solver: Solver, by_chart: Array, progress: Progress
) -> ValuesByCount:
    """Work out what each play of each choice is worth at each count.

    Args:
        dealer: Has the rules and the count, and deals the sample of rounds.
        by_chart: The chart's plays, which decide how often each hand comes.
    """
    rules = dealer.rules
    count = dealer.count
    assert count
    tags = count.tags.by_rank[:10]
    full = rules.pack.by_value.astype(float)
    shoes = _average_shoes(full, tags)
    groups = _group_hands(solver, tags)
    chances, values = _analyse_shoes(solver, by_chart, shoes, groups, progress)
    rounds = _sample_rounds(dealer, bets)

    steps = 1
    if rules.rounding == "none":
        steps = 10
    worth = np.zeros((2 * MAX_COUNT * steps + 1, len(solver.choices), INSURE + 1))
    unseen_tags = full @ tags - rounds.running  # by round
    shoes_tags = shoes @ tags  # by average shoe
    before = rounds.bet[:, None] * _blend(unseen_tags / rounds.unseen, shoes_tags / rules.cards)
    on_table = np.unique(np.column_stack([groups.tags, groups.cards]), axis=0)
    for seen_tags, cards in on_table:
        these = (groups.tags == seen_tags) & (groups.cards == cards)
        unseen = np.maximum(rounds.unseen - cards, 1)
        rounds_mean_tag = (unseen_tags - seen_tags) / unseen
        shoes_mean_tag = (shoes_tags - seen_tags) / (rules.cards - cards)
        after = _blend(rounds_mean_tag, shoes_mean_tag)
        running = count.initial * count.tags.scale + rounds.running + seen_tags
        counts = count.of(running, unseen, steps)
        places = np.clip(counts + MAX_COUNT * steps, 0, len(worth) - 1)  # by round: its row
        places_met = np.unique(places)
        # The money at each count, by the average shoe before the deal and the one after it.
        money = []
        for place in places_met:
            is_there = places == place
            money.append(before[is_there].T @ after[is_there])
        gains = chances[:, None, these, None] * values[None, :, these]
        worth[places_met[:, None], groups.choice[these]] += np.tensordot(np.array(money), gains, 2)
    return ValuesByCount(worth.transpose(1, 2, 0), steps, float(rounds.bet.sum()))


def _average_shoes(full: Floats, tags: Array) -> Floats:
    """Tilt a full shoe in even steps, from poor in the cards with high tags to rich in them."""
    lean = tags - np.average(tags, weights=full)
    tilts = np.linspace(-MOST_TILT, MOST_TILT, AVERAGE_SHOES) / abs(lean).max()
    return np.asarray(full * (1 + tilts[:, None] * lean))


def _group_hands(solver: Solver, tags: Array) -> _Groups:
    size = solver.hands.size
    hands = np.flatnonzero(solver.unsplit & (size <= LONGEST_HAND))
    held = COUNTS[solver.hands.multiset[hands]]
    tags_on_table = (held @ tags)[:, None] + tags  # by hand and up card
    cards_on_table = size[hands, None] + 1
    traits = np.broadcast_arrays(tags_on_table, cards_on_table, solver.choice_of[hands])
    distinct, group_of = np.unique(np.reshape(traits, (3, -1)), axis=1, return_inverse=True)
    return _Groups(hands, group_of.ravel(), tags=distinct[0], cards=distinct[1], choice=distinct[2])


def _analyse_shoes(
    solver: Solver,
    by_chart: Array,
    shoes: Floats,
    groups: _Groups,
    progress: Progress,
) -> tuple[Floats, Floats]:
    """By average shoe and group: how often its hands come, and the mean value of each play."""
    chances = np.zeros((len(shoes), len(groups.choice)))
    values = np.zeros((*chances.shape, INSURE + 1))
    with progress(len(shoes), "average shoe") as advance:
        for i, shoe in enumerate(shoes):
            held, plays = _analyse(ShoeAnalysis(solver, shoe), by_chart, groups.hands)
            np.add.at(chances[i], groups.group_of, held)
            np.add.at(values[i], groups.group_of, held[:, None] * plays)
            advance(1)
    values /= np.where(chances == 0, 1, chances)[..., None]
    return chances, values


def _analyse(analysis: ShoeAnalysis, by_chart: Array, hands: Array) -> tuple[Floats, Floats]:
    """For each of these hands with each up card: how often it comes, and each play's value."""
    natural = analysis.natural
    insured = natural * float(insurance_pay_off(NATURAL))
    insured += (1 - natural) * float(insurance_pay_off(BUST))
    may_insure = (analysis.hands.size == 2)[:, None]
    plays = np.dstack([analysis.values().plays, insured * may_insure])
    # A hand that needs more of a rank than an average shoe has comes out slightly below 0.
    held = np.maximum(held_unsplit(analysis, by_chart), 0)
    return held[hands].ravel(), plays[hands].reshape(-1, INSURE + 1)


def _blend(points: Floats, grid: Floats) -> Floats:
    """For each point, the weights on an even grid that interpolate to it."""
    grid_places = np.arange(len(grid))
    places = np.interp(points, grid, grid_places)
    distances = abs(places[:, None] - grid_places)
    return np.asarray(np.maximum(1 - distances, 0))


def _sample_rounds(dealer: Dealer, bets: Bets) -> _Rounds:
    """Deal many rounds, and pick SAMPLE of them to stand for the money bet on all."""
    running, unseen, bet = _deal_rounds(dealer, bets)
    # Rounds are picked at even steps of money, in order of their true counts. Those with no bet get
    # a trace of one, which places an index that lies among them.
    order = np.argsort(running / unseen, kind="stable")
    weight = bet + (bet.mean() or 1)
    money_so_far = weight[order].cumsum()
    all_money = money_so_far[-1]
    even_steps = (np.arange(SAMPLE) + 0.5) / SAMPLE * all_money
    picked = order[money_so_far.searchsorted(even_steps)]
    stands_for = all_money / SAMPLE / weight[picked] / len(bet)
    return _Rounds(running[picked], unseen[picked], (bet[picked] + 1e-9) * stands_for)


def _deal_rounds(dealer: Dealer, bets: Bets) -> tuple[Ints, Ints, Floats]:
    """By round dealt: the tags seen before it, the cards unseen, and a player's bet in units.

    The seed is fixed, so that the answer depends on the rules alone.
    """
    rules = dealer.rules
    counter = dealer.counter
    assert counter
    cards_a_shoe = min(dealer.size, dealer.cut + 9 + 4 * (rules.others + rules.our_seats))
    shoe_count = min(CARDS_DEALT // cards_a_shoe, 50_000)
    shoes = ShoeSource(0).shoes(range(shoe_count))
    played = dealer.deal(shoes)

    cards = shoes.shuffled(rules.pack, dealer.depth, dealer.labels)[:, : dealer.depth]
    tags = counter.tags[cards]
    tags[:, : rules.burn] = 0
    tags_before = tags.cumsum(axis=1) - tags  # by shoe and card

    was_played = np.arange(played.starts.shape[1]) < played.rounds[:, None]
    shoe, number = np.nonzero(was_played)  # by round: its shoe, and its place in that
    starts = played.starts[shoe, number].astype(np.int64)
    running = tags_before[shoe, starts]
    unseen = rules.cards + rules.burn - starts
    chips = bets.by_count[played.counts[shoe, number]] * played.spots[shoe, number]
    return running, unseen, chips / (bets.chips * rules.players)
