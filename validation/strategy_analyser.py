"""Derive total-dependent basic strategy for a fresh shoe by enumeration, without simulation.

A chart has one hit-or-stand choice per total and upcard. Pairs are left out of the hard and soft
rows: a pair's row chooses its own first play. The chart is improved until no cell changes.

Splits are exact for a player who resplits whenever allowed and plays each hand by the chart,
never surrendering it. Split aces that may be hit may also be doubled like any split hand.

Values are in first bets and naturals pay 3:2. With a hole card, values are conditional on the
peek finding nothing, and weights leave out the rounds that the peek ends.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Row = tuple[str, int]
Cell = tuple[str, int, int]

ACE, TEN, BUST = 0, 9, -1  # A rank is a card's hard value less one.


@dataclass(frozen=True)
class Rules:
    decks: int = 6
    hit_soft_17: bool = False
    double_on: str = "any"
    double_after_split: bool = True
    max_hands: int = 4
    resplit_aces: bool = False
    hit_split_aces: bool = False
    surrender: str = "none"
    hole_card: bool = True


@dataclass
class Analysis:
    opening: dict[Cell, dict[str, float]]  # Every legal play on the first two cards.
    drawing: dict[Cell, dict[str, float]]  # Over all hands that face the choice, split ones too.
    weight: dict[Cell, float]
    chart: dict[Cell, str]  # Can differ from the best of `opening`, as `drawing` has the say.
    house_edge: float  # A fraction of the first bet.


def list_hands() -> tuple[Ints, Ints]:
    """Every unbusted hand as counts by rank, shortest first, and the hand each draw makes."""
    hands: list[tuple[int, ...]] = [()]
    for hand in hands:
        hands += [(*hand, card) for card in range(max(hand, default=1), min(11, 22 - sum(hand)))]
    index = {hand: number for number, hand in enumerate(hands)}
    counts = [[hand.count(card) for card in range(1, 11)] for hand in hands]
    after = [[index.get(tuple(sorted((*h, card))), BUST) for card in range(1, 11)] for h in hands]
    return np.array(counts), np.array(after)


HANDS, AFTER = list_hands()
SIZE, HARD = HANDS.sum(axis=1), HANDS @ np.arange(1, 11)
SOFT = (HANDS[:, ACE] > 0) & (HARD <= 11)
TOTAL = HARD + 10 * SOFT
LINE = TOTAL + 22 * SOFT  # Hard totals, then soft ones.
SINGLE = AFTER[0]
NATURAL = AFTER[SINGLE[ACE], TEN]
PAIRS = [AFTER[SINGLE[rank], rank] for rank in range(10)]
ROWS: dict[Row, list[int]] = {("pair", r + 1 if r else 11): [h] for r, h in enumerate(PAIRS)}
for two_cards in np.flatnonzero((SIZE == 2) & (HANDS.max(axis=1) == 1) & (TOTAL < 21)):
    name = ("soft" if SOFT[two_cards] else "hard", int(TOTAL[two_cards]))
    ROWS.setdefault(name, []).append(two_cards)


@njit
def dealer_natural(left: Ints, up: int) -> float:
    return left[TEN + ACE - up] / left.sum() if up in (ACE, TEN) else 0.0


@njit
def stand_values(shoe: Ints, hands: Ints, up: int, drawing: Ints) -> Floats:
    """The worth of standing, a dealer natural counting as 0. `shoe` lacks the upcard."""
    values, worth = np.zeros(len(HANDS)), np.ones(len(HANDS) + 1)  # The last is BUST, a win.
    for total in range(16, 22):
        worth[:-1] = np.sign(total - TOTAL)
        worth[NATURAL] = 0.0
        for hand in hands[np.maximum(TOTAL[hands], 16) == total]:
            left = shoe - HANDS[hand]
            left[up] += 1  # The dealer's hands include it.
            cards = left.sum()
            for dealer in drawing[::-1]:
                value = 0.0
                for rank in range(10):
                    value += (left[rank] - HANDS[dealer, rank]) * worth[AFTER[dealer, rank]]
                worth[dealer] = value / (cards - SIZE[dealer])
            values[hand] = worth[SINGLE[up]]
    return values


@njit
def play_values(
    shoe: Ints, hands: Ints, up: int, peek: bool, standing: Floats, hits: Flags
) -> tuple[Floats, Floats, Floats]:
    """The worth of standing, hitting and doubling. Rounds that a peek ends count as 0."""
    stand, hit, double = standing.copy(), np.zeros(len(HANDS)), np.zeros(len(HANDS))
    left = shoe.copy()
    for hand in hands[::-1]:
        for rank in range(10):
            left[rank] = shoe[rank] - HANDS[hand, rank]
        cards = left.sum()
        if not peek:
            stand[hand] -= dealer_natural(left, up)
        for rank in range(10):
            chance, drawn = left[rank] / cards, AFTER[hand, rank]
            if drawn == BUST:
                left[rank] -= 1
                stop = go_on = dealer_natural(left, up) - 1.0 if peek else -1.0
                left[rank] += 1
            else:
                stop, go_on = stand[drawn], hit[drawn] if hits[LINE[drawn]] else stand[drawn]
            hit[hand] += chance * go_on
            double[hand] += 2 * chance * stop
    return stand, hit, double


@njit
def draw_on(shoe: Ints, hands: Ints, start: Floats, hitting: Flags) -> Floats:
    """How often each hand is held, given how often each two-card hand is."""
    held, cards = start.copy(), shoe.sum()
    for hand in hands:
        if hitting[hand] and held[hand]:
            for rank in range(10):
                if AFTER[hand, rank] != BUST:
                    chance = (shoe[rank] - HANDS[hand, rank]) / (cards - SIZE[hand])
                    held[AFTER[hand, rank]] += held[hand] * chance
    return held


@lru_cache(maxsize=600)
def table(decks: int, h17: bool, up: int, rank: int, gone: int) -> tuple[Ints, Ints, Floats]:
    """The shoe less `gone` cards of a split `rank`, the hands it can give, and their standing."""
    shoe = np.array([4] * 9 + [16]) * decks
    shoe[up] -= 1
    shoe[rank] -= gone
    hands = np.flatnonzero((shoe >= HANDS).all(axis=1) & (HANDS[:, rank] >= min(gone, 1)))
    drawing = np.flatnonzero(((TOTAL < 17) | (h17 & SOFT & (TOTAL == 17))) & (HANDS[:, up] > 0))
    return shoe, hands, stand_values(shoe, hands, up, drawing)


def split_starts(shoe: Ints, rank: int, limit: int) -> dict[int, Floats]:
    """A split as signed weights on two-card hands, keyed by the cards of `rank` held elsewhere."""
    starts: dict[int, Floats] = defaultdict(lambda: np.zeros(len(HANDS)))

    def match(pairs: int, others: int) -> float:
        return max(shoe[rank] - pairs, 0) / (shoe.sum() - pairs - others)

    def add(weight: float, pairs: int, others: int, may_pair: bool) -> None:
        if weight and others:
            # Removing an unseen card changes nothing, and it either matches or does not.
            chance = match(pairs, others - 1)
            add(weight / (1 - chance), pairs, others - 1, may_pair)
            add(-weight * chance / (1 - chance), pairs + 1, others - 1, may_pair)
        elif weight:
            left = shoe.copy()
            left[rank] = shoe[rank] - pairs if may_pair else 0
            starts[pairs - 1][AFTER[SINGLE[rank]]] += weight * left / (shoe.sum() - pairs)

    def deal(chance: float, hands: int, settled: int) -> None:
        if hands in (limit, settled):
            if settled:
                add(chance * settled / (1 - match(hands, settled - 1)), hands, settled - 1, False)
            add(chance * (hands - settled), hands, settled, True)
        elif chance:
            deal(chance * match(hands, settled), hands + 1, settled)
            deal(chance * (1 - match(hands, settled)), hands, settled + 1)

    deal(1.0, 2, 0)
    return starts


def analyse_upcard(rules: Rules, up: int, result: Analysis) -> None:
    peek, card = rules.hole_card, up + 1 if up else 11
    shoe, hands, standing = table(rules.decks, rules.hit_soft_17, up, ACE, 0)
    dealt, natural = np.zeros(len(HANDS)), np.zeros(len(HANDS))
    for rank in range(10):
        dealt[AFTER[SINGLE[rank]]] += shoe[rank] * (shoe - HANDS[SINGLE[rank]]).astype(float)
    dealt *= (4 if up == TEN else 1) / 13 / shoe.sum() / (shoe.sum() - 1)
    natural[hands] = [dealer_natural(left, up) for left in shoe - HANDS[hands]]
    live = 1 - natural * peek
    lowest = {"any": 0, "9-11": 9, "10-11": 10}[rules.double_on]
    may_double = (SIZE == 2) & ((lowest == 0) | (~SOFT & (lowest <= TOTAL) & (TOTAL <= 11)))
    splits = []
    for rank in range(10 if rules.max_hands > 1 else 0):
        limit = rules.max_hands if rank != ACE or rules.resplit_aces else 2
        for gone, start in split_starts(shoe, rank, limit).items():
            splits.append((rank, start, table(rules.decks, rules.hit_soft_17, up, rank, gone)))

    hits = np.array([total < 17 for total in range(22)] + [total < 18 for total in range(22)])
    chart: dict[Row, str] = {}
    for _ in range(30):
        stand, hit, double = play_values(shoe, hands, up, peek, standing, hits)
        plays = {"stand": stand, "hit": hit, "double": double}
        if rules.surrender == "late":
            plays["surrender"] = -0.5 * (1 - natural) - natural * (not peek)
        hitting, doubling = hits[LINE], np.zeros(len(HANDS), dtype=bool)
        for row, members in ROWS.items():
            weight = dealt[members] @ live[members]
            values = {
                play: float(dealt[members] @ worth[members] / weight)
                for play, worth in plays.items()
                if play != "double" or may_double[members[0]]
            }
            if row[0] == "pair":
                hitting[members] = values["hit"] > values["stand"]
            drawn = values["hit" if hitting[members[0]] else "stand"]
            doubling[members] = values.get("double", -np.inf) > drawn
            result.opening[*row, card], result.weight[*row, card] = values, float(weight)

        split, after_split = np.zeros(len(HANDS)), []
        doubled = doubling & rules.double_after_split
        for rank, start, (less, possible, stood) in splits:
            s, h, d = play_values(less, possible, up, peek, stood, hits)
            free = rank != ACE or rules.hit_split_aces
            worth = np.where(doubled, d, np.where(hitting, h, s)) if free else s
            split[PAIRS[rank]] += (start * worth).sum()
            if free:
                after_split.append((PAIRS[rank], less, possible, start * ~doubled, h, s))

        before, chosen = dict(chart), np.full(len(HANDS), "", dtype="U9")
        for row, members in ROWS.items():
            values = result.opening[*row, card]
            if row[0] == "pair" and splits:
                values["split"] = float(split[members[0]] / live[members[0]])
            barred = "stand" if hitting[members[0]] else "hit"
            chart[row] = max((play for play in values if play != barred), key=values.__getitem__)
            chosen[members] = result.chart[*row, card] = chart[row]

        # A trace of every opening gives a choice to totals that the strategy never draws to.
        start = dealt * (np.isin(chosen, ("hit", "stand")) + 1e-12)
        sources = [(shoe, hands, start, hit, stand)] + [
            (less, possible, first * dealt[pair], h, s)
            for pair, less, possible, first, h, s in after_split
            if chosen[pair] == "split"
        ]
        sums = np.zeros((3, len(hits)))
        for less, possible, start, h, s in sources:
            held = draw_on(less, possible, start, hitting)
            held[PAIRS] *= 1e-12  # Their own rows decide.
            hole = (less[TEN - up] - HANDS[:, TEN - up]) / (less.sum() - SIZE)
            clear = 1 - hole * (peek and up in (ACE, TEN))
            sums += [np.bincount(LINE, held * x, len(hits)) for x in (h, s, clear)]
        if chart == before and (hits == (sums[0] > sums[1]))[sums[2] > 0].all():
            break
        hits = np.where(sums[2] > 0, sums[0] > sums[1], hits)
    else:
        raise RuntimeError(f"the chart against {card} does not settle under {rules}")

    for line in np.flatnonzero(sums[2] > 0).tolist():
        h, s = (sums[:2, line] / sums[2, line]).tolist()
        result.drawing["soft" if line >= 22 else "hard", line % 22, card] = {"hit": h, "stand": s}
    gain = sum(result.weight[*r, card] * result.opening[*r, card][p] for r, p in chart.items())
    gain += dealt[NATURAL] * 1.5 * (1 - natural[NATURAL])
    natural[NATURAL] = 0.0  # Two naturals push.
    result.house_edge -= float(gain - peek * (dealt @ natural))


def analyse(rules: Rules) -> Analysis:
    result = Analysis({}, {}, {}, {}, 0.0)
    for up in range(10):
        analyse_upcard(rules, up, result)
    return result
