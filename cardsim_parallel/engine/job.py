"""What a worker does with a range of trials."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.casino.cards.shoes import ShoeSource, batches
from cardsim_parallel.casino.cards.streams import GROUP
from cardsim_parallel.casino.game import Game
from cardsim_parallel.stats.batch import tally_batch
from cardsim_parallel.stats.tally import Tally


class Part(NamedTuple):
    tally: Tally
    score: list[Bytes]  # blocks of lines, endings included


@dataclass(frozen=True)
class Job:
    game: Game
    source: ShoeSource
    line_ending: bytes | None  # None: the score is not kept

    def __call__(self, trials: range) -> Part:
        _keep_freed_memory()
        tally, blocks = Tally(), []
        for group in batches(trials, GROUP):  # seeding costs the same for one shoe as for many
            shoes = self.source.shoes(group)
            for rows in batches(range(len(group)), self.game.batch):
                batch = self.game.play(shoes.take(slice(rows.start, rows.stop)))
                tally += tally_batch(batch, group[rows.start : rows.stop])
                if self.line_ending:
                    blocks.append(self._lines(batch.score, len(rows), self.line_ending))
        return Part(tally, blocks)

    def _lines(self, score: Bytes | None, trials: int, ending: bytes) -> Bytes:
        width = self.game.score_width
        if score is None or score.shape != (trials, width):
            raise ValueError(f"Batch.score needs a row of {width} bytes for each shoe")
        lines = np.empty((trials, width + len(ending)), np.uint8)
        lines[:, :width] = score
        lines[:, width:] = np.frombuffer(ending, np.uint8)
        return lines


@functools.cache
def _keep_freed_memory() -> None:
    """Once glibc has seen a block this large freed, it stops returning smaller ones to the system.

    Otherwise each batch faults its pages in afresh, which costs a tenth of baccarat's time.
    """
    np.empty(24_000_000, np.uint8)
