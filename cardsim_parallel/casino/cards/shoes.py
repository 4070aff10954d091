"""The shoes a game is handed: all its cards, and all its randomness."""

import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np

from cardsim_parallel.basics.arrays import Array, Bytes, Ints, Words
from cardsim_parallel.casino.cards.pack import Pack
from cardsim_parallel.casino.cards.shuffle_kernel import shuffle_new, shuffle_piles
from cardsim_parallel.casino.cards.streams import DISCARDS, trial_keys
from cardsim_parallel.casino.cards.text import CODES, DECK, MAX_DECKS, card_names
from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.arguments import whole_number
from cardsim_parallel.messages.notices import notify_once

# What a file's rows are: whole shoes, only the cards of baccarat hands, or their winners' letters.
Holding: TypeAlias = Literal["shoes", "hands", "winners"]


class FileShoes(NamedTuple):
    """Shoes from a user's file, a row each, padded to one width."""

    cards: Bytes
    sizes: Ints
    lines: Ints  # where each stood in the file
    holds: Holding = "shoes"

    @classmethod
    def of(cls, rows: dict[int, Bytes], holds: Holding = "shoes") -> "FileShoes":
        """Pad shoes, which are keyed by their line numbers, into one array."""
        sizes = np.array([len(row) for row in rows.values()], np.int64)
        if not rows:
            raise InputError("holds no shoes; write a line for each")
        padded_size = len(sizes) * sizes.max()
        if padded_size > 2 * sizes.sum() + 10**7:
            line = list(rows)[sizes.argmax()]
            raise InputError(f"line {line} is far longer than the others; write a line a shoe")
        cards = np.zeros((len(sizes), sizes.max()), np.uint8)
        for padded, row in zip(cards, rows.values(), strict=True):
            padded[: len(row)] = row
        return cls(cards, sizes, np.array(list(rows), np.int64), holds)

    def take(self, rows: slice | Array) -> "FileShoes":
        return FileShoes(self.cards[rows], self.sizes[rows], self.lines[rows], self.holds)


@dataclass(frozen=True)
class Shoes:
    """A shoe for each trial of a batch: what a game's `play` is given.

    `len(shoes)` is their number, `deal` gives their cards, and `rng` any other randomness. The
    other members are for the built-in games, and may change.
    """

    keys: Words  # a row for each shoe: its trial's key, from streams.py
    shoe_numbers: Words  # which of its trial's shoes each one is
    from_file: FileShoes | None = None

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def only_winners(self) -> bool:
        return self.from_file is not None and self.from_file.holds == "winners"

    def deal(self, decks: int, depth: int | None = None) -> Bytes:
        """The shuffled cards. Every call gives the same ones: it does not deal on.

        Args:
            decks: How many decks of 52 a shoe holds, up to 1,000.
            depth: Give only the first so many cards of each shoe, which is less work.

        Returns:
            uint8, with a row for each shoe in dealing order. A card is `13 * suit + rank`, with the
            ranks A23456789TJQK and the suits cdhs counted from 0.
        """
        decks = whole_number("decks", decks, 1, MAX_DECKS)
        if depth is None:
            depth = DECK * decks
        depth = whole_number("depth", depth, 0, sys.maxsize)
        if depth > DECK * decks:
            notify_once(
                f"deal({decks}, {depth}) gives only the {DECK * decks} cards that such a shoe "
                "holds."
            )
            depth = DECK * decks
        self.require(np.full(len(self), depth))
        return self.shuffled(Pack(decks), depth, CODES)[:, :depth]

    def rng(self, row: int) -> np.random.Generator:
        """A Generator for the shoe in this row, for randomness beyond its cards.

        It depends on the seed and the shoe's number alone. Calling again gives the same Generator,
        which goes on from where it was.
        """
        row = range(len(self))[row]  # as for a list: -1 is the last, and too far is an IndexError
        if row not in self._generators:
            entropy = [*self.keys[row].tolist(), int(self.shoe_numbers[row])]
            self._generators[row] = np.random.Generator(np.random.PCG64(entropy))
        return self._generators[row]

    @functools.cached_property
    def _generators(self) -> dict[int, np.random.Generator]:
        return {}

    def shuffled(self, pack: Pack, depth: int, labels: Bytes) -> Bytes:
        """`labels[card]` for the first `depth` cards. A file's shoes come whole, and padded."""
        if self.from_file:
            padding = max(0, depth - self.from_file.cards.shape[1])
            cards = np.pad(self.from_file.cards, [(0, 0), (0, padding)])
            return labels[cards]
        in_order = np.frombuffer(labels[pack.deck].tobytes() * pack.decks, np.uint8)
        return shuffle_new(in_order, depth, self.keys, self.shoe_numbers)

    def reshuffled(self, cards: Bytes, discards: Ints) -> Bytes:
        """Each row's first `discards[row]` cards, in a new order."""
        return shuffle_piles(cards, discards, self.keys, self.shoe_numbers + DISCARDS)

    def sizes(self, pack: Pack) -> Ints:
        """How many cards each shoe holds. One from a file may stop short of its decks."""
        if self.from_file:
            return self.from_file.sizes
        return np.full(len(self), pack.cards, np.int64)

    def names(self, pack: Pack) -> list[str]:
        """Every card of the first shoe, as text."""
        cards = self.shuffled(pack, pack.cards, CODES)[0]
        size = self.sizes(pack)[0]
        return card_names(cards[:size])

    def require(self, needed: Ints) -> None:
        """Refuse shoes from a file that hold fewer cards than the game dealt."""
        if not self.from_file:
            return
        short = needed > self.from_file.sizes
        if short.any():
            row = short.argmax()
            raise InputError(
                f"line {self.from_file.lines[row]}: the shoe ends too soon, after "
                f"{self.from_file.sizes[row]} cards; give the rest, or lower game.cut or game.decks"
            )

    def take(self, rows: slice | Array) -> Self:
        """Some of the shoes."""
        from_file = None
        if self.from_file:
            from_file = self.from_file.take(rows)
        return replace(
            self, keys=self.keys[rows], shoe_numbers=self.shoe_numbers[rows], from_file=from_file
        )

    def numbered(self, shoe_numbers: range) -> Self:
        """These shoes of each trial, from 0, trial after trial. A file has only the first."""
        if self.from_file:
            return self
        of_one_trial = np.arange(shoe_numbers.start, shoe_numbers.stop, dtype=np.uint64)
        numbers = np.tile(of_one_trial, len(self))
        keys = np.repeat(self.keys, len(shoe_numbers), axis=0)
        return replace(self, keys=keys, shoe_numbers=numbers)


class ShoeSource(NamedTuple):
    """Where a run's shoes come from."""

    seed: int
    from_file: FileShoes | None = None

    def shoes(self, trials: range) -> Shoes:
        """The first shoe of each of these trials, which count from 0."""
        from_file = None
        if self.from_file:
            from_file = self.from_file.take(slice(trials.start, trials.stop))
        return Shoes(trial_keys(self.seed, trials), np.zeros(len(trials), np.uint64), from_file)


def batches(trials: range, size: int) -> Iterator[range]:
    """Split trials into batches of `size`. The last may be shorter."""
    return (trials[start : start + size] for start in range(0, len(trials), size))
