"""A shard: one contiguous share of a run's trials, to be played apart and merged later."""

import copy
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from cardsim_parallel.basics.arrays import round_up
from cardsim_parallel.errors import InputError, excerpt

MAX_SHARDS = 100_000


class Shard(NamedTuple):
    number: int  # from 1
    of: int

    @classmethod
    def read(cls, text: str) -> Self:
        """Read text such as "3/8", and refuse it unless there is such a shard."""
        found = re.fullmatch(r" *([0-9]{1,9}) */ *([0-9]{1,9}) *", text)
        if not found:
            raise InputError(f"the shard {excerpt(text)} should look like 3/8: the third of eight")
        shard = cls(int(found[1]), int(found[2]))
        if not 1 <= shard.of <= MAX_SHARDS:
            raise InputError(f"there may be 1 to {MAX_SHARDS:,} shards, not {shard.of:,}")
        if not 1 <= shard.number <= shard.of:
            raise InputError(
                f"there is no shard {shard}: they count from 1 to {shard.of}, as with "
                f"`sbatch --array=1-{shard.of}`"
            )
        return shard

    def __str__(self) -> str:
        return f"{self.number}/{self.of}"

    def share(self, trials: int, block: int, unit: str) -> range:
        """Give its share of so many trials. No block is cut, so none is drawn twice."""
        blocks = round_up(trials, block) // block
        if blocks < self.of:
            noun = unit
            if block > 1:
                noun = "block"
            raise InputError(
                f"{blocks:,} {noun}s cannot be split into {self.of:,} shards; use fewer shards"
            )
        first_block = (self.number - 1) * blocks // self.of
        stop_block = self.number * blocks // self.of
        return range(first_block * block, min(stop_block * block, trials))


def shard_text(shard: object) -> str | None:
    """Write the argument `shard=(K, N)` as a config would have it."""
    if shard is None or isinstance(shard, str):
        return shard
    if not (isinstance(shard, tuple | list) and len(shard) == 2):
        raise InputError(f"shard must be a pair such as (3, 8), the third of eight, not {shard!r}")
    return f"{shard[0]}/{shard[1]}"


def without_shard(recipe: Mapping[str, Any]) -> dict[str, Any]:
    """Give the recipe of the whole job, from that of one of its shards."""
    whole = copy.deepcopy(dict(recipe))
    if "run" in whole:  # it is a study's
        whole["run"].pop("shard", None)
    for of_one_run in [whole, *whole.get("points", ())]:
        if "identity" in of_one_run:
            of_one_run["identity"]["config"]["run"].pop("shard", None)
    return whole
