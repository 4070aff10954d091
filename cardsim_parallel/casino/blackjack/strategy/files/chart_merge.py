"""The last step in reading a chart: merging the cells of all its tables into one play for each."""

from cardsim_parallel.casino.blackjack.chart import ROWS, Chart, Row, card_letter
from cardsim_parallel.casino.blackjack.strategy.files.chart_entries import LETTERS, Entry
from cardsim_parallel.casino.blackjack.strategy.files.chart_headings import Question
from cardsim_parallel.casino.blackjack.strategy.files.chart_labels import total_of
from cardsim_parallel.casino.blackjack.strategy.files.chart_tables import Remarks
from cardsim_parallel.casino.blackjack.strategy.files.chart_words import (
    AS_TOTAL,
    lacks_fallback,
    read_mark,
    read_play,
)
from cardsim_parallel.casino.blackjack.totals import VALUES
from cardsim_parallel.errors import excerpt

# If a chart stops short of these, they are played so. A gap in the middle is a fault.
LOW_ENDS = [Row("hard", total) for total in range(4, 9)] + [Row("soft", 12)]
HIGH_ENDS = [Row("hard", total) for total in range(17, 22)]
HIGH_ENDS += [Row("soft", total) for total in range(19, 22)]
NEVER_SPLIT = [Row("pair", 5), Row("pair", 10)]
# What a yes makes of the play that the other tables give.
WITH_YES: dict[Question, dict[str, str]] = {
    "split": {"H": "P", "S": "P", "Dh": "P", "Ds": "P", AS_TOTAL: "P", "P": "P", "Ph": "Ph"},
    "double": {"H": "Dh", "S": "Ds", "Dh": "Dh", "Ds": "Ds"},
    "surrender": {"H": "Rh", "S": "Rs", "P": "Rp", "Rh": "Rh", "Rs": "Rs", "Rp": "Rp"},
}
FAULTY = "?"  # a cell whose fault has been noted


class Merger:
    """Merges entries into `chart`, and adds any faults to `remarks`.

    Plays come first; then the answers of the split, double and surrender tables amend them.
    """

    def __init__(self, entries: list[Entry], remarks: Remarks) -> None:
        self.remarks = remarks
        self.chart: Chart = {}
        self.amended: Chart = {}  # the cells that a yes-or-no table changed
        self.standing: Chart = {}  # those that do not say what to fall back on, and stand
        self._has_ds = any(read_play(entry.text) == "Ds" for entry in entries)
        self._answers: dict[tuple[Question, Row, int], Entry] = {}
        for entry in entries:
            if entry.question:
                self._enter_answer(entry.question, entry)
            else:
                self._enter_play(entry)
        self._fill_ends()
        for row in ROWS:  # pairs come last, since they may be played as their totals
            for up in VALUES:
                self._settle(row, up)
        self._check_whole()

    def _enter_play(self, entry: Entry) -> None:
        """Put a cell's play in the chart, unless an earlier cell has given one."""
        play = self._play(entry)
        earlier = self.chart.get((entry.row, entry.up), FAULTY)
        if play is None:
            shown = "is empty"
            if entry.text:
                shown = f"is {excerpt(entry.text)}"
            self._fault(entry, f"{shown}; write H, S, P, D, Ds, Ph, R, Rs or Rp{_or_mark(entry)}")
        elif entry.row.kind != "pair" and play in ("P", "Ph", "Rp", AS_TOTAL):
            shown = f"is {excerpt(entry.text)}, but only a pair can be split"
            self._fault(entry, shown + _or_mark(entry))
        elif entry.row != entry.row.plain and play in ("P", "Ph", "Rp", AS_TOTAL):
            self._fault(entry, f"is {excerpt(entry.text)}; only the plain row says when to split")
        elif earlier not in (play, FAULTY):
            self._fault(
                entry, f"is {play} here, and {earlier} on an earlier line or in another column"
            )
        self.chart.setdefault((entry.row, entry.up), play or FAULTY)

    def _play(self, entry: Entry) -> str | None:
        """Read a play. A bare "double" or "surrender" falls back on what the hand would do."""
        text = entry.text
        play = read_play(text)
        total = total_of(entry.row)
        if entry.row.case.doubles:  # it cannot hit, so whatever it may not do, it stands
            return {"H": "S", "Dh": "Ds", "Rh": "Rs"}.get(play or "", play)
        lowest_stand = 17
        if total.kind == "soft":
            lowest_stand = 18
        if not lacks_fallback(text) or total.number < lowest_stand:
            return play
        # The letter R is short for Rh, and so is D for Dh in a chart that has Ds as well.
        if play == "Rh" and entry.row.kind == "hard" and text != "r":
            if "h" in text:  # "surrender when allowed", which release 1.1 took for Rh
                self.standing[entry.row, entry.up] = "Rs"
            return "Rs"
        is_letter = text.strip("*") in ("d", "dd", "db")
        is_short_for_dh = is_letter and (self._has_ds or total.kind == "hard")
        if play == "Dh" and not is_short_for_dh:
            self.standing[entry.row, entry.up] = "Ds"
            return "Ds"
        return play

    def _enter_answer(self, question: Question, entry: Entry) -> None:
        """Keep a cell of a yes-or-no table, to amend the chart with once all the plays are in."""
        earlier = self._answers.setdefault((question, entry.row, entry.up), entry)
        answers_differ = (earlier.answer == "yes") != (entry.answer == "yes")
        plays = {read_play(earlier.text), read_play(entry.text)}
        splits_differ = question == "split" and plays == {"P", "Ph"}
        if answers_differ or splits_differ:
            self._fault(entry, f"contradicts line {earlier.line} on whether to {question}")
        is_stiff = entry.row.kind == "hard" and entry.row.number > 12
        if question == "double" and entry.answer == "yes" and is_stiff and read_mark(entry.text):
            self._fault(entry, "is doubled; if the hand is soft, label it so, as in soft 13 or A2")

    def _fill_ends(self) -> None:
        """Fill in the rows that a chart may leave out because their play is obvious."""
        given = {row for row, _ in self.chart if row == row.plain}
        given |= {row for question, row, _ in self._answers if question == "split"}
        for row in set(ROWS) - given:
            numbers = [other.number for other in given if other.kind == row.kind]
            lowest = min(numbers, default=row.number)
            highest = max(numbers, default=row.number)
            if row in LOW_ENDS and row.number < lowest:
                self.chart |= {(row, up): "H" for up in VALUES}
            elif row in HIGH_ENDS and (row.number > highest or row.number == 21):
                self.chart |= {(row, up): "S" for up in VALUES}
            elif row in NEVER_SPLIT and not self.remarks.doubts:
                self.chart |= {(row, up): AS_TOTAL for up in VALUES}

    def _settle(self, row: Row, up: int) -> None:
        """Give a cell its final play."""
        total = total_of(row)
        for question in WITH_YES:
            entry = self._answers.get((question, row, up))
            if entry:
                self._amend(question, entry)
            if self.chart.get((row, up)) == AS_TOTAL and row != total:
                self.chart[row, up] = self.chart.get((total, up), FAULTY)
            # A pair that is not split is also its total, unless the table has a row for the pair.
            amended_total = self.amended.get((total, up), "")
            follows_total = not entry and amended_total.startswith(LETTERS[question])
            if follows_total and self.chart.get((row, up)) in ("H", "S"):
                play = WITH_YES[question][self.chart[row, up]]
                self.chart[row, up] = play
                self.amended[row, up] = play

    def _amend(self, question: Question, entry: Entry) -> None:
        """Combine a cell of a yes-or-no table with the play that the other tables give."""
        key = (entry.row, entry.up)
        other = self.chart.get(key)
        if other is None:
            play = self._play_alone(question, entry)
            if play:
                self.chart[key] = play
            return
        if entry.answer != "yes":
            if entry.answer == "no" and other.startswith(LETTERS[question]):
                self._fault(entry, f"says not to {question} here, and is {other} in another table")
            return
        play = WITH_YES[question].get(other)
        written = None  # the play that the cell spells out, if it is more than a mark
        if not read_mark(entry.text):
            written = read_play(entry.text)
        if question == "split" and other in ("H", AS_TOTAL) and written == "Ph":
            play = "Ph"
        fallbacks_differ = written not in (None, play) and not lacks_fallback(entry.text)
        if play is None or fallbacks_differ:
            if other != FAULTY:
                self._fault(entry, f"is {excerpt(entry.text)} here, and {other} in another table")
        elif play != other:
            self.chart[key] = play
            self.amended[key] = play

    def _play_alone(self, question: Question, entry: Entry) -> str | None:
        """Give the play of a cell that no other table has, if its answer settles it."""
        if question == "split" and entry.row.kind == "pair":
            if entry.answer != "yes":
                return AS_TOTAL
            if read_play(entry.text) == "Ph":
                return "Ph"
            return "P"
        if entry.answer == "yes":
            if read_mark(entry.text):  # which stands for a bare "double" or "surrender"
                play = self._play(entry._replace(text=question))
            else:
                play = self._play(entry)
            if play == "Rp" and entry.row.kind != "pair":
                self._fault(entry, f"is {excerpt(entry.text)}, but only a pair can be split")
            return play
        highest_safe = {"hard": 11, "soft": 17, "pair": 0}[entry.row.kind]
        if question == "double" and entry.row.number <= highest_safe:
            return "H"  # it is not doubled, and cannot bust
        return None

    def _check_whole(self) -> None:
        """Note a fault for the rows and the cells that still have no play."""
        missing = []
        for row in ROWS:
            gaps = [card_letter(up) for up in VALUES if (row, up) not in self.chart]
            if len(gaps) == len(VALUES):
                missing.append(str(row))
            elif gaps:
                self.remarks.faults.append(
                    f"has no play for {row} against {', '.join(gaps)}; add it, and check that the "
                    "header has each dealer card once"
                )
        if missing:
            self.remarks.faults = self.remarks.doubts + self.remarks.faults
            self.remarks.faults.append(f"has no row for {', '.join(missing)}; add them")

    def _fault(self, entry: Entry, words: str) -> None:
        self.remarks.faults.append(
            f"line {entry.line}: {entry.row} against {card_letter(entry.up)} {words}"
        )


def _or_mark(entry: Entry) -> str:
    """Give the hint to add to a fault where a mark stands in place of a total's play."""
    if entry.row.kind == "pair" or not read_mark(entry.text):
        return ""
    return " (or Y or N in every cell, under a heading such as Surrender or Double)"
