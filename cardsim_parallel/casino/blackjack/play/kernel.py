"""Playing rounds of blackjack plainly, under any rules. machine_kernel.py is quicker for one seat.

A flat bettor's `counter` is None, and is compiled away. Throughout, `gone` is the number of cards
that have left the shoe, and so is also the place of the next card.

A branch on the cards cannot be foreseen by the processor, and is slow. So masks, and arithmetic on
the results of comparisons, stand in for many an `if` here.
"""

import math
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Floats, Ints
from cardsim_parallel.casino.blackjack.codes import (
    ACE,
    BLACKJACK,
    BUST,
    CHARLIE,
    COUNT_ZERO,
    COUNTS,
    DEALER,
    DEALT,
    DOUBLE,
    END,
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
    SURRENDERED_EARLY,
)
from cardsim_parallel.casino.blackjack.play.tables import Tables
from cardsim_parallel.native.kernel import helper, kernel, require
from cardsim_parallel.native.primitives import unsigned

NO_CHARLIE = 99


class Deal(NamedTuple):
    """The rules that are not in the tables."""

    others: int  # the seats before ours
    ours: int  # at most
    max_hands: int
    hole_card: bool
    original_bets_only: bool
    surrendered: int  # the score of such a hand
    charlie: int  # the cards that win at once, or NO_CHARLIE
    burn: int
    cut: int
    size: int  # of the shoe; any cards after these are its reshuffled discards


class Counter(NamedTuple):
    """How a counter keeps the count, and when and on how many spots they play."""

    tags: Ints  # by card
    per_unseen: Floats  # by cards unseen: what turns the running count into the count
    offset: float  # these two set how it is rounded; see Count.rounders
    pull: float
    initial: int
    spots: Ints  # our hands, by count
    enter: int  # we watch until this count, and leave at the next; both as codes.py holds counts
    leave: int
    ace_adjust: float | None  # in whole tags, for each extra ace; None is compiled away


class Rounds(NamedTuple):
    """Some shoes, played out."""

    nets: Array  # ticks for a bet of one unit, by shoe, round and seat
    starts: Array  # by shoe and round, like the next three: the cards gone before it
    dealers_turn: Array  # the cards gone once every seat has played
    counts: Array  # what the bet was sized on, as codes.py holds counts; unset without a count
    spots: Bytes  # the hands that we bet on, which is none while watching; likewise
    rounds: Ints  # by shoe, like the next two
    last_start: Ints  # the cards gone before its last round
    needed: Ints  # and after it; if that is more than the shoe had, the round is not counted
    notes: Ints  # by page, hand and field: a page a round, or one page that each round writes over


class Round(NamedTuple):
    """The round being played."""

    cards: Bytes
    running: Array  # the running count after so many cards; unset without a count
    start: int  # the cards gone before it
    seats: int
    up: int
    hole: int  # 0 without a hole card


@helper
def draw(cards: Bytes, gone: int) -> int:
    """Give the next card.

    Past the end this repeats the last card, and the round is found out and dropped later.
    """
    return int(cards[unsigned(min(gone, len(cards) - 1))])


@helper
def count_cards(cards: Bytes, burn: int, counter: Counter, running: Array) -> None:
    """Fill in `running` with the running count after every card but those burned."""
    count = counter.initial
    running[unsigned(burn)] = count
    for card in range(unsigned(burn), unsigned(len(cards))):
        count += counter.tags[cards[card]]
        running[card + unsigned(1)] = count


@helper
def count_of(counter: Counter, running: float, unseen: int, steps: int) -> int:
    """Turn a running count into the count, from the lowest, in so many `steps` to a whole one."""
    count = running * counter.per_unseen[unsigned(unseen)] * steps
    count += COUNT_ZERO * steps + counter.offset - math.copysign(counter.pull, count)
    return min(max(int(count), 0), (COUNTS - 1) * steps)


@helper
def count_now(deal: Deal, tables: Tables, counter: Counter, now: Round, gone: int) -> int:
    """Give the count of the cards seen so far, in the steps of the tables."""
    if gone <= min(deal.size, len(now.cards)):
        running = int(now.running[unsigned(gone)])
        unseen = deal.size - gone + deal.burn
    else:  # the discards are back in the shoe, and only the table is seen
        seen = min(gone, len(now.cards))
        on_table = now.running[unsigned(seen)] - now.running[unsigned(now.start)]
        running = counter.initial + on_table
        unseen = max(deal.size - gone + now.start, 0)
    if now.hole:  # it is gone, but has not been seen
        running -= counter.tags[unsigned(now.hole)]
        unseen += 1
    return count_of(counter, running, unseen, tables.steps)


@helper
def by_count(
    play: int, deal: Deal, tables: Tables, counter: Counter | None, now: Round, gone: int
) -> int:
    """Turn a table's entry into a play, by the count if the entry is an INDEXED row."""
    if counter is not None and play >= INDEXED:
        count = count_now(deal, tables, counter, now, gone)
        return int(tables.by_count[unsigned(play - INDEXED), unsigned(count)])
    return int(play)


@helper
def play_hand(
    play: int,
    hand: int,
    gone: int,
    drawing: Bytes,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    now: Round,
) -> tuple[int, int]:
    """Finish a hand from a first `play` other than a split. Returns the cards gone and the score.

    `drawing` is this seat's part of `tables.drawing`, for the dealer's up card.
    """
    if play == SURRENDER:
        return gone, deal.surrendered
    charlie_at = gone + deal.charlie - 2
    # Most hands end within two cards, short of any Charlie. Masks do the choosing for those, since
    # the compiler would turn a comparison into a branch that cannot be foreseen.
    for _ in range(2):
        bits = np.int64(play)
        takes = bits & 1  # 1 for HIT, which is 1, and for DOUBLE, which is 3
        doubles = bits >> 1
        hand += int(draw(now.cards, gone) & -takes)
        gone += int(takes)
        # The next play is masked to STAND, which is 0, after a stand or a double.
        play = int(np.int64(drawing[unsigned(hand)]) & -takes & (doubles - 1))
        play = by_count(play, deal, tables, counter, now, gone)
    while play != STAND:
        hand += draw(now.cards, gone)
        gone += 1
        if gone == charlie_at and tables.score[unsigned(hand)] != BUST:
            return gone, CHARLIE
        play = by_count(drawing[unsigned(hand)], deal, tables, counter, now, gone)
    return gone, int(tables.score[unsigned(hand)])


@helper
def note_hand(note: Ints, seat: int, score: int, play: int, seat_hands: int, gone: int) -> None:
    """Fill in the `note` of a finished hand whose first play was `play`."""
    note[SEAT] = seat
    note[SCORE] = score
    note[STAKE] = 1 + (play == DOUBLE)
    note[SEAT_HANDS] = seat_hands
    note[END] = gone


@helper
def play_split(
    seat: int,
    gone: int,
    notes: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    now: Round,
) -> tuple[int, int, int]:
    """Play the hands that a pair becomes. Returns as `play_seats` does."""
    whose = unsigned(seat < deal.others)  # OURS is 0 and OTHERS is 1
    up = unsigned(now.up)
    first = draw(now.cards, now.start + seat)
    drawing = tables.drawing[whose, up]
    hands = 2
    noted = 0
    scores = 0
    while noted < hands:
        second = draw(now.cards, gone)  # which it gets only when its turn comes
        gone += 1
        if hands < deal.max_hands:
            situation = SPLIT_WITH_ROOM
        else:
            situation = SPLIT_AT_LIMIT
        play = tables.opening[whose, unsigned(situation), up, unsigned(first), unsigned(second)]
        play = by_count(play, deal, tables, counter, now, gone)
        if play == SPLIT:
            hands += 1
        else:
            gone, score = play_hand(play, first + second, gone, drawing, deal, tables, counter, now)
            note_hand(notes[unsigned(noted)], seat, score, play, hands, gone)
            noted += 1
            scores |= 1 << score
    return gone, noted, scores


@helper
def play_seats(
    gone: int, notes: Ints, deal: Deal, tables: Tables, counter: Counter | None, now: Round
) -> tuple[int, int, int]:
    """Play and note every hand. Returns the cards gone, the hands, and a bit for each score."""
    cards = now.cards
    up = unsigned(now.up)
    dealer_has_natural = now.up + now.hole == BLACKJACK
    noted = 0
    scores = 0
    for seat in range(now.seats):
        whose = unsigned(seat < deal.others)  # OURS is 0 and OTHERS is 1
        first = draw(cards, now.start + seat)
        second = draw(cards, now.start + now.seats + 1 + seat)
        play = tables.opening[whose, DEALT, up, unsigned(first), unsigned(second)]
        play = by_count(play, deal, tables, counter, now, gone)
        if dealer_has_natural and not (play == SURRENDER and deal.surrendered == SURRENDERED_EARLY):
            play = STAND
        if play == SPLIT:
            rest = notes[unsigned(noted) :]
            gone, hands, split_scores = play_split(seat, gone, rest, deal, tables, counter, now)
            noted += hands
            scores |= split_scores
            continue
        drawing = tables.drawing[whose, up]
        gone, score = play_hand(play, first + second, gone, drawing, deal, tables, counter, now)
        score += (NATURAL - 21) * (first + second == BLACKJACK)  # this 21 is a NATURAL
        note_hand(notes[unsigned(noted)], seat, score, play, 1, gone)
        noted += 1
        scores |= 1 << score
    return gone, noted, scores


@helper
def dealer_draws(cards: Bytes, gone: int, hand: int, hits: int, rule: Bytes) -> tuple[int, int]:
    """Finish the dealer's hand. Returns the cards gone and the hand.

    Args:
        cards: The shoe.
        gone: The cards gone so far.
        hand: The dealer's hand so far.
        hits: 1 if the dealer must play the hand out, or 0 if no card is to be drawn.
        rule: By hand, 1 if the dealer hits it.
    """
    # The first three draws need no unforeseeable branch. `ahead` takes all three cards, and `hand`
    # takes each only while `hits` is still 1.
    ahead = hand
    start = gone
    hits &= rule[unsigned(hand)]
    for card in range(3):
        value = draw(cards, start + card)
        ahead += value
        hand += value & -hits
        gone += hits
        hits &= rule[unsigned(ahead)]
    while hits:
        hand += draw(cards, gone)
        gone += 1
        hits = rule[unsigned(hand)]
    return gone, hand


@helper
def play_round(
    cards: Bytes,
    running: Array,
    start: int,
    seats: int,
    nets: Array,
    notes: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
) -> tuple[int, int]:
    """Play the round that begins with `start` cards gone.

    It fills in `nets` with each seat's net for one unit, and `notes` with a note for each hand.
    Returns the cards gone after the round, and those gone when the dealer's turn came.
    """
    gone = start + 2 * seats + 1
    up = draw(cards, start + seats)
    hole = draw(cards, gone) * deal.hole_card  # 0 without a hole card
    now = Round(cards, running, start, seats, up, hole)
    gone += deal.hole_card
    insured = False
    if counter is not None and now.up == ACE:
        count = count_now(deal, tables, counter, now, gone)
        insured = tables.insures[unsigned(count)] != 0
    gone, noted, scores = play_seats(gone, notes, deal, tables, counter, now)

    live = scores % (1 << BUST) > 0  # a hand that the dealer must try to beat
    undecided = insured | (scores >= 1 << NATURAL)  # a bet that turns on the dealer's natural
    if deal.original_bets_only:  # which would give back a double or a split, though it has bust
        for hand in range(noted):
            undecided |= notes[hand, STAKE] * notes[hand, SEAT_HANDS] > 1
    dealer = now.up + now.hole
    dealers_turn = gone
    if not deal.hole_card and (live or (undecided and now.up >= 10)):
        dealer += draw(cards, gone)
        gone += 1
    natural = dealer == BLACKJACK
    gone, dealer = dealer_draws(cards, gone, dealer, int(live), tables.dealer_hits)
    score = unsigned(NATURAL if natural else tables.score[unsigned(dealer)])

    net = 0
    seat = -1
    first_bets_only = natural and deal.original_bets_only
    for hand in range(noted):
        note = notes[hand]
        is_seats_first = note[SEAT] != seat
        if is_seats_first:
            net = insured * tables.insurance[score]
        if first_bets_only:
            stake = int(is_seats_first)
        else:
            stake = note[STAKE]
        net += stake * tables.pays[unsigned(note[SCORE]), score]
        seat = note[SEAT]
        nets[unsigned(seat)] = net
    dealers_note = notes[unsigned(noted)]
    dealers_note[SEAT] = DEALER
    dealers_note[SCORE] = score
    dealers_note[INSURED] = insured
    dealers_note[END] = gone
    return gone, dealers_turn


@helper
def take_seats(
    count: int, seated: bool, counter: Counter, played: Rounds, shoe: int, at: int
) -> tuple[int, bool]:
    """Note the count before round `at`. Returns our seats' hands, and whether we have sat down."""
    seated |= count >= counter.enter
    # While we watch, someone else plays the fewest hands that we would.
    ours = counter.spots[unsigned(count * seated)]
    played.counts[shoe, at] = count
    played.spots[shoe, at] = ours * seated
    return ours, seated


@helper
def aces_among(cards: Bytes, start: int, stop: int, ace_adjust: float | None) -> int:
    """Count the aces in `cards[start:stop]`, but only for a player who keeps a side count."""
    aces = 0
    if ace_adjust is not None:
        for place in range(start, stop):
            aces += cards[unsigned(place)] == ACE
    return aces


@helper
def with_aces(running: int, aces: int, unseen: int, ace_adjust: float | None) -> float:
    """Adjust a running count for the aces, among so many unseen cards, beyond their usual share."""
    if ace_adjust is None:
        return running
    usual_aces = (unseen + 6) // 13  # to the nearest whole ace
    return running + ace_adjust * (aces - usual_aces)


@helper
def betting_count(deal: Deal, counter: Counter, running: Array, gone: int, aces_seen: int) -> int:
    """Give the count that sizes the bet before a round, as codes.py holds counts."""
    unseen = deal.size + deal.burn - gone
    aces_unseen = deal.size // 13 - aces_seen
    adjusted = with_aces(running[unsigned(gone)], aces_unseen, unseen, counter.ace_adjust)
    return count_of(counter, adjusted, unseen, 1)


@kernel
def _play_shoes(
    shoes: Bytes,
    available: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    running: Array,
    played: Rounds,
) -> None:
    for shoe in range(len(shoes)):
        cards = shoes[shoe, : available[shoe]]
        if counter is not None:
            count_cards(cards, deal.burn, counter, running)
        rounds = 0
        start = deal.burn
        gone = deal.burn
        seated = False
        ours = deal.ours
        aces = 0
        while gone < deal.cut:
            at = unsigned(rounds)
            if counter is not None:
                aces += aces_among(cards, start, gone, counter.ace_adjust)
                count = betting_count(deal, counter, running, gone, aces)
                if count <= counter.leave:
                    break
                ours, seated = take_seats(count, seated, counter, played, shoe, at)
            start = gone
            played.starts[shoe, at] = start
            nets = played.nets[shoe, at]
            page = played.notes[min(rounds, len(played.notes) - 1)]
            gone, played.dealers_turn[shoe, at] = play_round(
                cards, running, start, deal.others + ours, nets, page, deal, tables, counter
            )
            if gone > len(cards):
                break
            rounds += 1
        played.rounds[shoe] = rounds
        played.last_start[shoe] = start
        played.needed[shoe] = gone


def play_shoes(
    shoes: Bytes,
    available: Ints,
    deal: Deal,
    tables: Tables,
    counter: Counter | None,
    keep_notes: bool,
) -> Rounds:
    """Play the first `available[row]` cards of each row. `keep_notes` is for replaying one shoe."""
    require(len(available) == len(shoes), ((available >= 1) & (available <= shoes.shape[1])).all())
    played = room_for_rounds(shoes, deal, tables, counter, keep_notes)
    running = np.empty(shoes.shape[1] + 1, np.int32)
    _play_shoes(shoes, available, deal, tables, counter, running, played)
    return played


def room_for_rounds(
    shoes: Bytes, deal: Deal, tables: Tables, counter: Counter | None, keep_notes: bool
) -> Rounds:
    """Make the arrays that a kernel fills in, large enough for the most rounds a shoe can have."""
    strategies = 2 if deal.others > 0 else 1
    require(
        deal.burn < min(deal.cut, shoes.shape[1]),
        len(tables.opening) >= strategies,
        counter is None or len(counter.per_unseen) > deal.size + 1,
        counter is None or 1 <= counter.spots.min() <= counter.spots.max() <= deal.ours,
    )
    seats = deal.others + deal.ours
    if counter is None:
        fewest_seats = seats
    else:
        fewest_seats = deal.others + int(counter.spots.min())
    shortest_round = 2 * fewest_seats + 1
    most_rounds = math.ceil((deal.cut - deal.burn) / shortest_round)
    by_round = (len(shoes), most_rounds)
    if fewest_seats == seats:
        nets = np.empty((*by_round, seats), np.int16)
    else:  # a seat that is not played must net nothing
        nets = np.zeros((*by_round, seats), np.int16)
    if keep_notes:
        pages = most_rounds
    else:
        pages = 1
    return Rounds(
        nets=nets,
        starts=np.empty(by_round, np.uint16),
        dealers_turn=np.empty(by_round, np.uint16),
        counts=np.empty(by_round, np.uint16),
        spots=np.empty(by_round, np.uint8),
        rounds=np.empty(len(shoes), np.int64),
        last_start=np.empty(len(shoes), np.int64),
        needed=np.empty(len(shoes), np.int64),
        notes=np.zeros((pages, seats * deal.max_hands + 1, NOTE_FIELDS), np.int64),
    )
