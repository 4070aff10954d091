"""Playing rounds of blackjack. A flat bettor's `counter` is None, and is compiled away."""

import math
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.casino.blackjack.codes import (
    ACE,
    BLACKJACK,
    BUST,
    COUNTS,
    DEALT,
    DOUBLE,
    END,
    HIT,
    INDEXED,
    INSURED,
    NATURAL,
    NOTE_FIELDS,
    SCORE,
    SEAT,
    SEAT_HANDS,
    SPLIT,
    SPLIT_AT_LIMIT,
    SPLIT_WITH_ROOM,
    STAKE,
    STAND,
    SURRENDER,
    SURRENDERED,
)
from cardsim_parallel.casino.blackjack.tables import Tables
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import unsigned


class Deal(NamedTuple):
    seats: int
    max_hands: int
    hole_card: bool
    burn: int
    cut: int
    size: int  # of the shoe; any cards after these are its reshuffled discards


class Counter(NamedTuple):
    tags: Ints  # by card
    per_unseen: Floats  # by cards unseen: what turns the running count into the count
    offset: float  # these two set how it is rounded; see Count.rounders
    pull: float
    initial: int
    insure_from: int
    running: Array  # scratch: the running count after so many cards


class Rounds(NamedTuple):
    """Some shoes, played out."""

    nets: Array  # ticks for a bet of one unit, by shoe, round and seat
    counts: Array  # by shoe and round: what the bet was sized on, as codes.py holds counts
    rounds: Ints  # by shoe, like the next two
    last_start: Ints  # the cards gone before its last round
    needed: Ints  # and after it; if that is more than the shoe had, the round is not counted
    notes: Ints  # by page, hand and field: a page a round, or one page that each round writes over


class Round(NamedTuple):
    cards: Bytes
    start: int
    up: int
    hole: int  # 0 without a hole card


@helper
def draw(cards: Bytes, gone: int) -> int:
    """Past the end this repeats the last card, and the round is found out and dropped later."""
    return int(cards[unsigned(min(gone, len(cards) - 1))])


@helper
def count_cards(cards: Bytes, burn: int, counter: Counter) -> None:
    """Note the running count after every card."""
    running = counter.running[unsigned(burn)] = counter.initial
    for card in range(unsigned(burn), unsigned(len(cards))):
        running += counter.tags[cards[card]]
        counter.running[card + unsigned(1)] = running


@helper
def count_of(counter: Counter, running: int, unseen: int) -> int:
    count = running * counter.per_unseen[unsigned(unseen)]
    count += counter.offset - math.copysign(counter.pull, count)
    return min(max(int(count), 0), COUNTS - 1)


@helper
def count_now(deal: Deal, counter: Counter, now: Round, gone: int) -> int:
    """The count of the cards seen so far."""
    if gone <= min(deal.size, len(now.cards)):
        running, unseen = int(counter.running[unsigned(gone)]), deal.size - gone + deal.burn
    else:  # the discards are back in the shoe, and only the table is seen
        on_table = (
            counter.running[unsigned(min(gone, len(now.cards)))]
            - counter.running[unsigned(now.start)]
        )
        running, unseen = counter.initial + on_table, max(deal.size - gone + now.start, 0)
    if now.hole:
        running, unseen = running - counter.tags[unsigned(now.hole)], unseen + 1
    return count_of(counter, running, unseen)


@helper
def by_count(
    play: int, deal: Deal, tables: Tables, counter: Counter | None, now: Round, gone: int
) -> int:
    if counter is not None and play >= INDEXED:
        return int(
            tables.by_count[unsigned(play - INDEXED), unsigned(count_now(deal, counter, now, gone))]
        )
    return int(play)


@helper
def play_hand(
    play: int, hand: int, gone: int, deal: Deal, tables: Tables, counter: Counter | None, now: Round
) -> tuple[int, int]:
    """Follow a first play other than a split. Returns the cards gone and the score."""
    if play == SURRENDER:
        return gone, SURRENDERED
    while play != STAND:
        hand, gone = hand + draw(now.cards, gone), gone + 1
        play = tables.drawing[unsigned(now.up), unsigned(hand)] * (
            play == HIT
        )  # a double takes one card
        play = by_count(play, deal, tables, counter, now, gone)
    return gone, int(tables.score[unsigned(hand)])


@helper
def play_seats(
    gone: int, notes: Ints, deal: Deal, tables: Tables, counter: Counter | None, now: Round
) -> tuple[int, int, int, int]:
    """Play and note every hand. Returns the cards gone, the hands, and the extreme scores."""
    cards, peeked = now.cards, now.up + now.hole == BLACKJACK
    noted, least, most = 0, SURRENDERED, 0
    for seat in range(deal.seats):
        first = draw(cards, now.start + seat)
        second = draw(cards, now.start + deal.seats + 1 + seat)
        situation, hands, unplayed = DEALT, 1, 1
        while True:
            play = tables.opening[
                unsigned(situation), unsigned(now.up), unsigned(first), unsigned(second)
            ] * (not peeked)
            play = by_count(play, deal, tables, counter, now, gone)
            if play == SPLIT:
                hands, unplayed = hands + 1, unplayed + 1
            else:
                gone, score = play_hand(play, first + second, gone, deal, tables, counter, now)
                score += (NATURAL - 21) * ((first + second == BLACKJACK) & (hands == 1))
                note = notes[unsigned(noted)]
                note[SEAT], note[SCORE], note[STAKE] = seat, score, 1 + (play == DOUBLE)
                note[SEAT_HANDS], note[END] = hands, gone
                noted, least, most = noted + 1, min(least, score), max(most, score)
                unplayed -= 1
                if unplayed == 0:
                    break
            # A split hand gets its second card only when its turn comes.
            second, gone = draw(cards, gone), gone + 1
            situation = SPLIT_WITH_ROOM if hands < deal.max_hands else SPLIT_AT_LIMIT
    return gone, noted, least, most


@helper
def dealer_draws(cards: Bytes, gone: int, hand: int, hits: int, rule: Bytes) -> tuple[int, int]:
    """Returns the cards gone and the hand. The first three draws need no unforeseeable branch."""
    ahead, start = hand, gone
    hits &= rule[unsigned(hand)]
    for card in range(3):
        value = draw(cards, start + card)
        ahead += value
        hand, gone = hand + (value & -hits), gone + hits
        hits &= rule[unsigned(ahead)]
    while hits:
        hand, gone = hand + draw(cards, gone), gone + 1
        hits = rule[unsigned(hand)]
    return gone, hand


@helper
def play_round(
    cards: Bytes,
    start: int,
    nets: Array,
    notes: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
) -> int:
    """Fill in each seat's net for a bet of one unit, and return the cards gone."""
    gone = start + 2 * deal.seats + 1
    now = Round(cards, start, draw(cards, start + deal.seats), draw(cards, gone) * deal.hole_card)
    gone += deal.hole_card
    insured = False
    if counter is not None and now.up == ACE:
        insured = count_now(deal, counter, now, gone) >= counter.insure_from
    gone, noted, least, most = play_seats(gone, notes, deal, tables, counter, now)
    live = least < BUST  # a hand that the dealer must try to beat
    undecided = insured | (most > BUST)  # a bet that turns on the dealer's natural
    dealer = now.up + now.hole
    if not deal.hole_card and (live or (undecided and now.up >= 10)):
        dealer, gone = dealer + draw(cards, gone), gone + 1
    natural = dealer == BLACKJACK
    gone, dealer = dealer_draws(cards, gone, dealer, int(live), tables.dealer_hits)
    score = unsigned(NATURAL if natural else tables.score[unsigned(dealer)])

    net, seat = 0, -1
    for hand in range(noted):
        note = notes[hand]
        net = net if note[SEAT] == seat else insured * tables.insurance[score]
        net += note[STAKE] * tables.pays[unsigned(note[SCORE]), score]
        seat = note[SEAT]
        nets[unsigned(seat)] = net
    last = notes[unsigned(noted)]
    last[SEAT], last[SCORE], last[INSURED], last[END] = deal.seats, score, insured, gone
    return gone


@kernel
def _play_shoes(
    shoes: Bytes,
    available: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    played: Rounds,
) -> None:
    nets, counts, notes = played.nets, played.counts, played.notes
    for shoe in range(len(shoes)):
        cards = shoes[shoe, : available[shoe]]
        if counter is not None:
            count_cards(cards, deal.burn, counter)
        rounds, start, gone = 0, deal.burn, deal.burn
        while gone < deal.cut:
            start = gone
            if counter is not None:
                unseen = deal.size + deal.burn - start
                counts[shoe, unsigned(rounds)] = count_of(
                    counter, counter.running[unsigned(start)], unseen
                )
            page = notes[unsigned(min(rounds, len(notes) - 1))]
            gone = play_round(
                cards, start, nets[shoe, unsigned(rounds)], page, deal, tables, counter
            )
            if gone > len(cards):
                break
            rounds += 1
        played.rounds[shoe], played.last_start[shoe], played.needed[shoe] = rounds, start, gone


def play_shoes(
    shoes: Bytes,
    available: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    keep_notes: bool,
) -> Rounds:
    """Play the first `available[row]` cards of each row. `keep_notes` is for replaying one shoe."""
    require(
        len(available) == len(shoes),
        ((available >= 1) & (available <= shoes.shape[1])).all(),
        deal.burn < min(deal.cut, shoes.shape[1]),
        counter is None or len(counter.running) > shoes.shape[1],
        counter is None or len(counter.per_unseen) > deal.size + 1,
    )
    most_rounds = math.ceil((deal.cut - deal.burn) / (2 * deal.seats + 1))
    hands = deal.seats * deal.max_hands + 1
    played = Rounds(
        nets=np.empty((len(shoes), most_rounds, deal.seats), np.int16),
        counts=np.empty((len(shoes), most_rounds), np.uint16),
        rounds=np.empty(len(shoes), np.int64),
        last_start=np.empty(len(shoes), np.int64),
        needed=np.empty(len(shoes), np.int64),
        notes=np.zeros((most_rounds if keep_notes else 1, hands, NOTE_FIELDS), np.int64),
    )
    _play_shoes(shoes, available, deal, tables, counter, played)
    return played
