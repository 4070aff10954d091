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
    """The counts at which a play is made."""

    count: Fraction | int
    below: bool = False

    def holds(self, count: Fraction | int) -> bool:
        return (count < self.count) == self.below


ALWAYS, NEVER = Threshold(-COUNT_ZERO), Threshold(-COUNT_ZERO, below=True)


@dataclass
class Indices:
    plays: dict[tuple[Row, int], dict[str, Threshold]] = field(default_factory=dict)  # by row, card
    insurance: Threshold = NEVER
    own: list[tuple[Row, int, str]] = field(default_factory=list)  # the plays that the user wrote
    left_out: list[tuple[Row, int]] = field(default_factory=list)  # a built-in set's losing doubles
    notices: list[str] = field(default_factory=list, compare=False)  # on how a file was read
    file_was_corrected: bool = field(default=False, compare=False)  # 1.1.0 read it otherwise

    @property
    def steps(self) -> int:
        """Into how many parts a count must be cut to tell where it stands among these."""
        thresholds = [self.insurance, *(x for plays in self.plays.values() for x in plays.values())]
        return math.lcm(*(threshold.count.denominator for threshold in thresholds))


def read_indices(
    rules: BlackjackSettings, chart: Chart, attach: Attach
) -> tuple[Indices, tuple[str | IndexPlay, ...]]:
    """Also gives `deviations` as it is stored. A later entry replaces an earlier one's play."""
    indices, files = Indices(), 0
    stored: list[str | IndexPlay] = []
    for i, entry in enumerate(rules.deviations):
        where = f"game.deviations[{i}]"
        if isinstance(entry, IndexPlay):
            stored.append(structs.replace(entry, gain=None))
            with error_context(where):
                _enter(entry, True, rules, chart, indices)
        elif "." in entry or "/" in entry:
            if (files := files + 1) > 1:
                raise InputError("game.deviations may name one file; put the plays together")
            name, content = attach("deviations", entry)
            stored.append(name)
            with error_context(entry):
                file = read_index_file(content, counts_are_whole=rules.rounding != "none")
                indices.notices = [f"{entry}: {notice}" for notice in file.notices]
                indices.file_was_corrected = file.was_corrected
                for line, index_play in file.plays:
                    with error_context(f"line {line}"):
                        _enter(index_play, True, rules, chart, indices)
        else:
            stored.append(name := known_word(entry, list(builtin()["deviations"]), where))
            with error_context(where):
                for index_play in _built_in_set(name, rules):
                    _enter(index_play, False, rules, chart, indices)
    indices.left_out = [
        x for x in dict.fromkeys(indices.left_out) if "double" not in indices.plays.get(x, {})
    ]
    return indices, tuple(stored)


def _enter(
    entry: IndexPlay, is_own: bool, rules: BlackjackSettings, chart: Chart, indices: Indices
) -> None:
    threshold = Threshold(_index(entry, rules), entry.play == "hit" or bool(entry.below))
    if entry.play == "insure":
        indices.insurance = threshold
        return
    if (up := read_dealer(str(entry.dealer).lower())) is None:
        raise InputError(f"dealer {excerpt(str(entry.dealer))} must be 2-9, T or A")
    if entry.play == "surrender" and rules.surrender == "none":
        raise InputError('surrender indices have no effect without surrender = "late"')
    if not (rows := read_label(str(entry.hand))):
        raise InputError(f"no hand is a {entry.hand}")
    for row in rows:
        if entry.play == "split" and row.kind != "pair":
            raise InputError(f"{row} is not a pair, and cannot be split")
        # With no hole card, the dealer may yet take the doubled bet with a blackjack.
        if not is_own and entry.play == "double" and up >= 10 and rules.loses_every_bet:
            indices.left_out.append((row, up))
            continue
        play, when = str(entry.play), threshold
        if play == "hit" and chart[row, up] in ("H", "S", "Rh", "Rs"):
            _check_may_stand(row, up, chart)
            play, when = "stand", Threshold(threshold.count)  # which says the same
        indices.plays.setdefault((row, up), {})[play] = when
        indices.own += [(row, up, play)] * is_own


def _index(entry: IndexPlay, rules: BlackjackSettings) -> Fraction | int:
    if isinstance(entry.index, int):
        return entry.index
    if rules.rounding != "none":
        raise InputError(
            f"the index {entry.index} is a fraction, but counts are rounded; "
            'add rounding = "none", or write a whole number'
        )
    if FINEST % (index := exact_ratio(entry.index, "index")).denominator:
        raise InputError(f"the index {entry.index} has more than two decimals")
    return index


def _check_may_stand(row: Row, up: int, chart: Chart) -> None:
    """Whoever writes "hit 11 below +1" means to double above it, not to stand."""
    cannot_bust = row.number <= {"hard": 11, "soft": 17, "pair": 5}[row.kind]
    if cannot_bust and chart[row, up] in ("H", "Rh"):
        raise InputError(
            f"the chart hits {row} against {card_letter(up)} anyway; name the play to make from "
            'that index up, such as "double"'
        )


def _built_in_set(name: str, rules: BlackjackSettings) -> Iterator[IndexPlay]:
    if rules.count != "hi-lo" or rules.true_count == "running":
        raise InputError(
            f"{name} holds Hi-Lo true-count indices; `cardsim-par indices` finds this count's own"
        )
    always = builtin()["hit_soft_17"][name] if rules.hit_soft_17 else []
    plays = builtin()["deviations"][name] + [play | {"index": ALWAYS.count} for play in always]
    for play in plays:
        if play["play"] == "surrender" and rules.surrenders_early:
            raise InputError(
                f"{name} holds indices for late surrender; `cardsim-par indices` finds those for "
                "early surrender"
            )
        yield IndexPlay(**play)
