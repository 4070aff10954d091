"""`analyze`: a user's records beside what a fair shoe gives."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from cardsim_parallel.basics.arrays import Bytes, Floats, Ints
from cardsim_parallel.casino.baccarat.dealer import codes_from_letters
from cardsim_parallel.casino.baccarat.exact import fresh_shares
from cardsim_parallel.casino.baccarat.records.reading import Shoe
from cardsim_parallel.casino.baccarat.records.runs_test import FALSE_ALARM_RATE, RunsTest, runs_test
from cardsim_parallel.casino.baccarat.records.ties import are_ties_left_out, left_out_notice
from cardsim_parallel.casino.baccarat.roads import roads_picture
from cardsim_parallel.casino.baccarat.rules import LETTERS, WINNERS
from cardsim_parallel.casino.baccarat.streaks import Streaks
from cardsim_parallel.casino.baccarat.tables import tables
from cardsim_parallel.content import Page, Table, number, percent
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.batch import BatchBuilder, tally_batch
from cardsim_parallel.stats.tally import Tally

BANKER_PAYS = 0.95
BATCH_BYTES = 1_000_000
VERDICTS = {
    "streakier": "These shoes are streakier than chance would usually make them.",
    "choppier": "These shoes are not streakier, but choppier than chance would usually make them.",
    "consistent": "These shoes show no sign of being streakier, or choppier, than chance.",
}


class _Counted(NamedTuple):
    """What one pass over the records gathers."""

    tally: Tally
    runs: int  # streaks of Banker or Player, ties aside
    compositions: Counter[tuple[int, int]]  # shoes, by their Banker wins and Player wins
    drawn: str  # the letters of the shoe to be drawn; empty if there is no such shoe


def analyze(records: Iterable[Shoe], decks: int, ties_break: bool, drawn_shoe: int = 1) -> Page:
    """Set the records' outcomes and streaks beside a fair shoe's, and test them for streakiness.

    Args:
        records: The shoes, which are read once.
        decks: In the fair shoe.
        ties_break: Whether a tie ends a streak of Banker or Player, in the table of streaks.
        drawn_shoe: The shoe whose roads are drawn, counting from 1.
    """
    streaks = Streaks(ties_break, WINNERS)
    counted = _count(records, streaks, drawn_shoe)
    tally = counted.tally
    if not tally.trials:
        raise InputError("holds no results; write a line of B, P and T for each shoe")
    if not counted.drawn:
        raise InputError(
            f"has shoes 1 to {tally.trials:,}, counted in its own order; choose among those"
        )

    roads = roads_picture(counted.drawn, f"shoe {drawn_shoe}")
    fair = fresh_shares(decks)
    heading = f"Shoes: {tally.trials}\nHands: {tally.total('hands')}"
    lacks_ties = are_ties_left_out(tally.total("hands"), tally.total("tie"), decks)
    if lacks_ties:
        decided = 1 - fair["tie"]
        fair = {"banker": fair["banker"] / decided, "player": fair["player"] / decided, "tie": 0.0}
        edge = percent(BANKER_PAYS * fair["banker"] - fair["player"], 3)
        heading += f"\n{left_out_notice(tally.total('hands'))} Banker's edge is then {edge}."
    test = runs_test(counted.runs, counted.compositions)
    figures = streaks.figures(tally)
    longest = max(record.value for record in tally.maxima.values())
    lengths = range(1, longest + 1)
    outcomes = {}
    outcome_rows = []
    fair_streaks: dict[str, dict[str, float]] = {}
    for name in WINNERS:
        count = tally.total(name)
        share = tally.ratio(name, "hands").named(name, percent=True)
        outcomes[name] = {"count": count, **share.figures("share", "se"), "exact": fair[name]}
        if fair[name]:
            outcome_rows.append([name.title(), f"{count:,}", str(share), percent(fair[name], 2)])
        expected = _fair_streaks(tally, fair, name, ties_break, lengths).tolist()
        fair_streaks[name] = dict(zip(map(str, lengths), expected, strict=True))
    data = {
        "shoes": tally.trials,
        "hands": tally.total("hands"),
        "ties_left_out": lacks_ties,
        "outcomes": outcomes,
        **figures,
        "fair_streaks": fair_streaks,
        "runs_test": test._asdict() | {"false_alarm_rate": FALSE_ALARM_RATE},
    }
    marked_boards = [board for board in roads.boards if board.marks]
    return Page(
        data,
        [
            heading,
            Table("", ["Outcome", "Count", "Share", f"Fair {decks}-deck shoe"], outcome_rows),
            _streaks_table(figures["streaks"], fair_streaks, lengths),
            _verdict(test),
            f"The roads of shoe {drawn_shoe}. In the derived ones, r is red and b is blue.",
            *marked_boards,
        ],
        roads,
    )


def _count(records: Iterable[Shoe], streaks: Streaks, drawn_shoe: int) -> _Counted:
    """Count the records a batch at a time, keeping the letters of only the shoe to be drawn."""
    tally = Tally()
    runs = 0
    compositions: Counter[tuple[int, int]] = Counter()
    drawn = ""
    for letters in _padded_batches(records):
        place_in_batch = drawn_shoe - 1 - tally.trials
        if 0 <= place_in_batch < len(letters):
            drawn = letters[place_in_batch].tobytes().decode().rstrip("\0")
        wins = [np.count_nonzero(letters == letter, axis=1) for letter in LETTERS.encode()]
        banker, player, ties = wins
        hands = banker + player + ties
        batch = BatchBuilder()
        batch.add("hands", hands)
        for name, column in zip(WINNERS, wins, strict=True):
            batch.add(name, column, "hands")
        batch.histograms["hands"] = np.bincount(hands)
        batch.histograms["decided"] = np.bincount(banker + player)
        streaks.count(codes_from_letters(letters, tables()), hands, batch)
        trials = range(tally.trials, tally.trials + len(hands))
        tally += tally_batch(batch.build(), trials)
        compositions.update(zip(banker.tolist(), player.tolist(), strict=True))
        runs += _runs(letters)
    return _Counted(tally, runs, compositions, drawn)


def _streaks_table(
    found: Mapping[str, Mapping[str, int]], fair: Mapping[str, Mapping[str, float]], lengths: range
) -> Table:
    """Set the streaks found beside the fair counts. Both are by winner, then by length as text."""
    rows = []
    for length in lengths:
        label = str(length)
        row = [label]
        for name in WINNERS:
            count = found[name].get(label, 0)
            row.append(f"{count:,}")
            row.append(number(fair[name][label], 1))
        rows.append(row)
    header = ["Length", "Banker", "fair", "Player", "fair", "Tie", "fair"]
    note = "Fair counts are for independent hands, in shoes as long as these."
    return Table("Streaks", header, rows, note)


def _padded_batches(records: Iterable[Shoe]) -> Iterator[Bytes]:
    """Gather the shoes' letters into arrays of up to about BATCH_BYTES, with a row for each."""
    shoes: list[str] = []
    width = 0
    for _, letters in records:
        row_bytes = max(width, len(letters), 50)  # the floor limits the number of short shoes
        if shoes and (len(shoes) + 1) * row_bytes > BATCH_BYTES:
            yield _padded(shoes, width)
            shoes = []
            width = 0
        shoes.append(letters)
        width = max(width, len(letters))
    if shoes:
        yield _padded(shoes, width)


def _padded(shoes: list[str], width: int) -> Bytes:
    """Put each shoe's letters in a row of `width` bytes, padded with zeros."""
    strings = np.array(shoes, f"S{width}")
    return strings.view(np.uint8).reshape(len(shoes), width)


def _runs(letters: Bytes) -> int:
    """Streaks of Banker or Player, ties aside, whatever the setting for the table of streaks."""
    marked = np.pad(letters, [(0, 0), (1, 0)]).reshape(-1)  # a zero parts one shoe from the next
    decided = marked[marked != ord("T")]
    previous = decided[:-1]
    current = decided[1:]
    starts_a_run = (current != previous) & (current != 0)
    return int(np.count_nonzero(starts_a_run))


def _fair_streaks(
    tally: Tally, fair: dict[str, float], kind: str, ties_break: bool, lengths: range
) -> Floats:
    """Work out how many streaks of each length independent hands would give, on average.

    Args:
        tally: Of the records, for the lengths of their shoes.
        fair: Each winner's chance on a hand.
        kind: The winner whose streaks are wanted.
        ties_break: Whether a tie ends a streak of Banker or Player.
        lengths: Of the streaks, from 1.
    """
    shoes: Ints  # by their number of hands
    if kind == "tie" or ties_break:
        chance = fair[kind]
        shoes = tally.histograms["hands"]
    else:
        chance = fair[kind] / (1 - fair["tie"])
        shoes = tally.histograms["decided"]
    length = np.arange(1, lengths.stop + 1)
    reach = np.zeros(len(length))  # streaks of at least each length
    for hands in np.flatnonzero(shoes).tolist():
        # One starts on the first hand, or on a later one that follows a miss.
        starts = 1 + (hands - length) * (1 - chance)
        starts[length > hands] = 0
        reach += shoes[hands] * starts * chance**length
    return reach[:-1] - reach[1:]


def _verdict(test: RunsTest) -> str:
    return (
        f"Verdict: {VERDICTS[test.verdict]}\n"
        f"They hold {test.runs:,} Banker and Player streaks; the same results in random order "
        f"give {test.expected:,.1f} ± {test.sd:,.1f} (runs test, p = {test.p_value:.3g}).\n"
        f"Fair shoes are flagged, one way or the other, at most {FALSE_ALARM_RATE:.0%} of the time."
    )
