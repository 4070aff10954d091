"""A config's index plays: built-in sets, its own, and those of a CSV file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction

from msgspec import structs

from cardsim_parallel.casino.blackjack.chart import Chart, Row, card_letter
from cardsim_parallel.casino.blackjack.codes import COUNT_ZERO
from cardsim_parallel.casino.blackjack.settings import BlackjackSettings, IndexPlay
from cardsim_parallel.casino.blackjack.strategy.counting import builtin
from cardsim_parallel.casino.blackjack.strategy.files.chart_labels import read_label
from cardsim_parallel.casino.blackjack.strategy.files.chart_words import read_dealer
from cardsim_parallel.casino.blackjack.strategy.files.index_file import read_index_file
from cardsim_parallel.casino.game import Attach
from cardsim_parallel.errors import InputError, error_context, excerpt
from cardsim_parallel.inputs.settings import exact_ratio, known_word

FINEST = 100  # an index has two decimals at most


@dataclass(frozen=True)
class Threshold:
    """The counts at which a play is made: from `count` up, or with `below`, those under it."""

    count: Fraction | int
    below: bool = False

    def holds(self, count: Fraction | int) -> bool:
        if self.below:
            return count < self.count
        return count >= self.count


ALWAYS = Threshold(-COUNT_ZERO)
NEVER = Threshold(-COUNT_ZERO, below=True)


@dataclass
class Indices:
    """The plays that depend on the count."""

    # By the chart's row and the dealer's card, and then by the play's name.
    plays: dict[tuple[Row, int], dict[str, Threshold]] = field(default_factory=dict)
    insurance: Threshold = NEVER
    own: list[tuple[Row, int, str]] = field(default_factory=list)  # the plays that the user wrote
    left_out: list[tuple[Row, int]] = field(default_factory=list)  # a built-in set's losing doubles
    notices: list[str] = field(default_factory=list, compare=False)  # on how a file was read
    file_was_corrected: bool = field(default=False, compare=False)  # 1.1.0 read it otherwise

    @property
    def steps(self) -> int:
        """Into how many parts a count must be cut to tell where it stands among these."""
        steps = self.insurance.count.denominator
        for thresholds in self.plays.values():
            for threshold in thresholds.values():
                steps = math.lcm(steps, threshold.count.denominator)
        return steps


def read_indices(
    rules: BlackjackSettings, chart: Chart, attach: Attach
) -> tuple[Indices, tuple[str | IndexPlay, ...]]:
    """Read `game.deviations`. Returns the indices, and that setting as it is stored.

    A later entry replaces an earlier one's play.
    """
    indices = Indices()
    has_file = False
    stored: list[str | IndexPlay] = []
    for i, entry in enumerate(rules.deviations):
        where = f"game.deviations[{i}]"
        if isinstance(entry, IndexPlay):
            stored.append(structs.replace(entry, gain=None))
            with error_context(where):
                _enter(entry, rules, chart, indices, is_own=True)
        elif "." in entry or "/" in entry:
            if has_file:
                raise InputError("game.deviations may name one file; put the plays together")
            has_file = True
            name, content = attach("deviations", entry, lambda text: read_index_file(text, True))
            stored.append(name)
            with error_context(entry):
                _enter_file(entry, content, rules, chart, indices)
        else:
            name = known_word(entry, list(builtin()["deviations"]), where)
            stored.append(name)
            with error_context(where):
                for index_play in _built_in_set(name, rules):
                    _enter(index_play, rules, chart, indices, is_own=False)
    indices.left_out = _still_left_out(indices)
    return indices, tuple(stored)


def _still_left_out(indices: Indices) -> list[tuple[Row, int]]:
    """List each left-out double once, unless the user has given an index of their own for it."""
    cells = []
    for cell in indices.left_out:
        has_own_index = "double" in indices.plays.get(cell, {})
        if not has_own_index and cell not in cells:
            cells.append(cell)
    return cells


def _enter_file(
    path: str, content: bytes, rules: BlackjackSettings, chart: Chart, indices: Indices
) -> None:
    """Add the index plays of a CSV file to `indices`, with the notices on how it was read."""
    file = read_index_file(content, counts_are_whole=rules.rounding != "none")
    indices.notices = [f"{path}: {notice}" for notice in file.notices]
    indices.file_was_corrected = file.was_corrected
    for line, index_play in file.plays:
        with error_context(f"line {line}"):
            _enter(index_play, rules, chart, indices, is_own=True)


def _enter(
    entry: IndexPlay, rules: BlackjackSettings, chart: Chart, indices: Indices, *, is_own: bool
) -> None:
    """Check one index play and add it to `indices`.

    `is_own` says that the user wrote it, and that it is not from a built-in set.
    """
    below = entry.play == "hit" or bool(entry.below)
    threshold = Threshold(_index(entry, rules), below)
    if entry.play == "insure":
        indices.insurance = threshold
        return
    up = read_dealer(str(entry.dealer).lower())
    if up is None:
        raise InputError(f"dealer {excerpt(str(entry.dealer))} must be 2-9, T or A")
    if entry.play == "surrender" and rules.surrender == "none" and not rules.double_rescue:
        raise InputError('surrender indices have no effect without surrender = "late"')
    rows = read_label(str(entry.hand))
    if not rows:
        raise InputError(f"no hand is a {entry.hand}")
    for row in rows:
        if entry.play == "split" and row.kind != "pair":
            raise InputError(f"{row} is not a pair, and cannot be split")
        if entry.play == "split" and row != row.plain:
            raise InputError(f"an index to split goes by the pair alone; write {row.plain}")
        cell = chart.get((row, up), chart[row.plain, up])
        # With no hole card, the dealer may yet take the doubled bet with a blackjack.
        if not is_own and entry.play == "double" and up >= 10 and rules.loses_every_bet:
            indices.left_out.append((row, up))
            continue
        if entry.play == "hit" and cell in ("H", "S", "Rh", "Rs"):
            _check_may_stand(row, up, cell)
            # To hit below an index is here the same as to stand from it up.
            play = "stand"
            when = Threshold(threshold.count)
        else:
            play = entry.play
            when = threshold
        thresholds = indices.plays.setdefault((row, up), {})
        thresholds[play] = when
        if is_own:
            indices.own.append((row, up, play))


def _index(entry: IndexPlay, rules: BlackjackSettings) -> Fraction | int:
    """Give an entry's index exactly, and refuse a fraction that is finer than the count."""
    if isinstance(entry.index, int):
        return entry.index
    if rules.rounding != "none":
        raise InputError(
            f"the index {entry.index} is a fraction, but counts are rounded; "
            'add rounding = "none", or write a whole number'
        )
    index = exact_ratio(entry.index, "index")
    if FINEST % index.denominator != 0:
        raise InputError(f"the index {entry.index} has more than two decimals")
    return index


def _check_may_stand(row: Row, up: int, cell: str) -> None:
    """Refuse an index to hit that would have the player stand on a hand too low to stand on.

    Whoever writes "hit 11 below +1" means to double above it, not to stand.
    """
    highest_by_kind = {"hard": 11, "soft": 17, "pair": 5}
    is_too_low = row.number <= highest_by_kind[row.kind]
    if is_too_low and cell in ("H", "Rh"):
        raise InputError(
            f"the chart hits {row} against {card_letter(up)} anyway; name the play to make from "
            'that index up, such as "double"'
        )


def _built_in_set(name: str, rules: BlackjackSettings) -> Iterator[IndexPlay]:
    """Give the plays of a built-in set, and refuse rules that it was not made for."""
    if rules.count != "hi-lo" or rules.true_count == "running":
        raise InputError(
            f"{name} holds Hi-Lo true-count indices; `cardsim-par indices` finds this count's own"
        )
    other_rules = [key for key in rules.variant_keys if key != "bonuses"]
    if other_rules:
        raise InputError(
            f"{name} holds indices for ordinary blackjack, and not for {other_rules[0]}; "
            "`cardsim-par indices` finds this game's own"
        )
    plays = list(builtin()["deviations"][name])
    if rules.hit_soft_17:  # some plays are then right at every count
        for play in builtin()["hit_soft_17"][name]:
            plays.append(play | {"index": ALWAYS.count})
    for play in plays:
        if play["play"] == "surrender" and rules.surrenders_early:
            raise InputError(
                f"{name} holds indices for late surrender; `cardsim-par indices` finds those for "
                "early surrender"
            )
        yield IndexPlay(**play)
