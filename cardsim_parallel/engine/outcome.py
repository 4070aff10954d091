"""How a run came out, and its summary.json."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cardsim_parallel.arrays import Bytes
from cardsim_parallel.casino.game import Played, Summary
from cardsim_parallel.registry import Config
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.storage.checkpoint import FORMAT, Milestone


@dataclass
class Outcome:
    config: Config
    tally: Tally
    milestones: list[Milestone]
    complete: bool
    folder: Path | None = None
    score: Bytes | None = None
    signal: int | None = None  # that stopped it
    played: int = 0  # trials, this time
    seconds: float = 0.0
    workers: int = 0

    @cached_property
    def summary(self) -> Summary | None:
        return self.config.game.summarize(self.tally) if self.tally.trials else None

    @property
    def replay(self) -> Played:
        return Played(self.tally, self.config.source, self.score)

    def summary_data(self) -> dict[str, Any]:
        """No times, paths or worker counts: the same run gives the same bytes."""
        header = {
            "format": FORMAT,
            "game": self.config.game.name,
            "seed": self.config.source.seed,
            "complete": self.complete,
            "trials": self.tally.trials,
        }
        figures = _plain(self.summary.figures) if self.summary else {}
        if clash := header.keys() & figures.keys():
            raise ValueError(f"summary.json keeps the name {min(clash)!r} for itself")
        return header | figures


def json_text(data: Mapping[str, Any]) -> str:
    return json.dumps(_plain(data), indent=2, allow_nan=False) + "\n"


def _plain(value: Any) -> Any:
    """Strict JSON: an undefined figure is null."""
    if isinstance(value, Estimate):
        exact = {} if value.exact is None else {"exact": value.exact}
        value = value.figures("value", "se") | exact
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
