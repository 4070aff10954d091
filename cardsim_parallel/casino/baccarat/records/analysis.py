"""`analyze`: a user's records beside what a fair shoe gives."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from cardsim_parallel.arrays import Bytes, Floats, Ints
from cardsim_parallel.casino.baccarat.dealer import codes_from_letters
from cardsim_parallel.casino.baccarat.exact import fresh_shares
from cardsim_parallel.casino.baccarat.records.reading import Shoe
from cardsim_parallel.casino.baccarat.records.runs_test import FALSE_ALARM_RATE, RunsTest, runs_test
from cardsim_parallel.casino.baccarat.roads import roads_picture
from cardsim_parallel.casino.baccarat.rules import LETTERS, WINNERS
from cardsim_parallel.casino.baccarat.streaks import Streaks
from cardsim_parallel.casino.baccarat.tables import tables
from cardsim_parallel.content import Page, Table, number, percent
from cardsim_parallel.errors import InputError
from cardsim_parallel.stats.batch import BatchBuilder, tally_batch
from cardsim_parallel.stats.tally import Tally

BATCH_BYTES = 1_000_000
VERDICTS = {
    "streakier": "These shoes are streakier than chance would usually make them.",
    "choppier": "These shoes are not streakier, but choppier than chance would usually make them.",
    "consistent": "These shoes show no sign of being streakier, or choppier, than chance.",
}


def analyze(records: Iterable[Shoe], decks: int, ties_break: bool, drawn_shoe: int = 1) -> Page:
    """`drawn_shoe` counts from 1."""
    streaks = Streaks(ties_break, WINNERS)
    tally, runs, drawn = Tally(), 0, ""
    compositions: Counter[tuple[int, int]] = Counter()
    for letters in _padded_batches(records):
        if 0 <= (place := drawn_shoe - 1 - tally.trials) < len(letters):
            drawn = letters[place].tobytes().decode().rstrip("\0")
        wins = [np.count_nonzero(letters == letter, axis=1) for letter in LETTERS.encode()]
        batch, hands = BatchBuilder(), wins[0] + wins[1] + wins[2]
        batch.add("hands", hands)
        for name, column in zip(WINNERS, wins, strict=True):
            batch.add(name, column, "hands")
        batch.histograms["hands"] = np.bincount(hands)
        batch.histograms["decided"] = np.bincount(wins[0] + wins[1])
        streaks.count(codes_from_letters(letters, tables()), hands, batch)
        tally += tally_batch(batch.build(), range(tally.trials, tally.trials + len(hands)))
        compositions.update(zip(wins[0].tolist(), wins[1].tolist(), strict=True))
        runs += _runs(letters)
    if not tally.trials:
        raise InputError("holds no results; write a line of B, P and T for each shoe")
    if not drawn:
        raise InputError(
            f"has shoes 1 to {tally.trials:,}, counted in its own order; choose among those"
        )

    roads = roads_picture(drawn, f"shoe {drawn_shoe}")
    fair = fresh_shares(decks)
    found = {name: tally.ratio(name, "hands").named(name, percent=True) for name in WINNERS}
    test, figures = runs_test(runs, compositions), streaks.figures(tally)
    lengths = range(1, max(record.value for record in tally.maxima.values()) + 1)
    expected = {name: _fair_streaks(tally, fair, name, ties_break, lengths) for name in WINNERS}
    data = {
        "shoes": tally.trials,
        "hands": tally.total("hands"),
        "outcomes": {
            name: {"count": tally.total(name), **share.figures("share", "se"), "exact": fair[name]}
            for name, share in found.items()
        },
        **figures,
        "fair_streaks": {
            name: dict(zip(map(str, lengths), counts.tolist(), strict=True))
            for name, counts in expected.items()
        },
        "runs_test": test._asdict() | {"false_alarm_rate": FALSE_ALARM_RATE},
    }
    outcome_rows = [
        [name.title(), f"{tally.total(name):,}", str(found[name]), percent(fair[name], 2)]
        for name in WINNERS
    ]
    streak_rows = [[str(length)] for length in lengths]
    for name in WINNERS:
        for row, fair_count in zip(streak_rows, expected[name].tolist(), strict=True):
            row += [f"{figures['streaks'][name].get(row[0], 0):,}", number(fair_count, 1)]
    streak_header = ["Length", "Banker", "fair", "Player", "fair", "Tie", "fair"]
    note = "Fair counts are for independent hands, in shoes as long as these."
    return Page(
        data,
        [
            f"Shoes: {tally.trials}\nHands: {tally.total('hands')}",
            Table("", ["Outcome", "Count", "Share", f"Fair {decks}-deck shoe"], outcome_rows),
            Table("Streaks", streak_header, streak_rows, note),
            _verdict(test),
            f"The roads of shoe {drawn_shoe}. In the derived ones, r is red and b is blue.",
            *(board for board in roads.boards if board.marks),
        ],
        roads,
    )


def _padded_batches(records: Iterable[Shoe]) -> Iterator[Bytes]:
    def padded() -> Bytes:
        return np.array(shoes, f"S{width}").view(np.uint8).reshape(len(shoes), width)

    shoes: list[str] = []
    width = 0
    for _, letters in records:
        if (len(shoes) + 1) * max(width, len(letters), 50) > BATCH_BYTES and shoes:
            yield padded()
            shoes, width = [], 0
        shoes.append(letters)
        width = max(width, len(letters))
    if shoes:
        yield padded()


def _runs(letters: Bytes) -> int:
    """Streaks of Banker or Player, ties aside, whatever the setting for the table of streaks."""
    marked = np.pad(letters, [(0, 0), (1, 0)]).reshape(-1)  # a zero parts one shoe from the next
    decided = marked[marked != ord("T")]
    return int(np.count_nonzero((decided[1:] != decided[:-1]) & (decided[1:] != 0)))


def _fair_streaks(
    tally: Tally, fair: dict[str, float], kind: str, ties_break: bool, lengths: range
) -> Floats:
    skips_ties = kind != "tie" and not ties_break
    chance = fair[kind] / (1 - fair["tie"]) if skips_ties else fair[kind]
    shoes: Ints = tally.histograms["decided" if skips_ties else "hands"]
    length = np.arange(1, lengths.stop + 1)
    reach = np.zeros(len(length))  # streaks of at least each length
    for hands in np.flatnonzero(shoes).tolist():
        # One starts on the first hand, or on a later one that follows a miss.
        starts = (length <= hands) * (1 + (hands - length) * (1 - chance))
        reach += shoes[hands] * starts * chance**length
    return reach[:-1] - reach[1:]


def _verdict(test: RunsTest) -> str:
    return (
        f"Verdict: {VERDICTS[test.verdict]}\n"
        f"They hold {test.runs:,} Banker and Player streaks; the same results in random order "
        f"give {test.expected:,.1f} ± {test.sd:,.1f} (runs test, p = {test.p_value:.3g}).\n"
        f"Fair shoes are flagged, one way or the other, at most {FALSE_ALARM_RATE:.0%} of the time."
    )
