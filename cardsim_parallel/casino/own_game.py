"""A user's own game: a small class with `name`, `play` and `summarize`."""

import dataclasses
import hashlib
import numbers
from collections.abc import Mapping
from typing import Any, Protocol

import msgspec
import numpy as np
import tomli_w

from cardsim_parallel.casino import GAMES
from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.game import Game, Summary
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.inputs.settings import as_table
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.tally import Tally

FINGERPRINT = "fingerprint"


class UserGame(Protocol):
    """What `run` and `resume` take as `game=`. `revision` and `score_width` are optional."""

    @property
    def name(self) -> str: ...

    def play(self, shoes: Shoes) -> Batch: ...

    def summarize(self, tally: Tally) -> Summary: ...


class OwnGame(Game):
    """Gives a user's class the defaults that the runner relies on."""

    needs = "ranks"

    def __init__(self, game: UserGame | type[UserGame], table: Mapping[str, Any]) -> None:
        """A class is built from the [game] table; an instance brings its own settings."""
        table = {key: value for key, value in table.items() if key != FINGERPRINT}
        self.game = _build(game, table) if isinstance(game, type) else game
        for part in ("name", "play", "summarize"):
            if not hasattr(self.game, part):
                raise InputError(f"a game needs `{part}`; see examples/casino_war.py")
        self.name = self.game.name
        if self.name in GAMES:
            raise InputError(f"{self.name} is a built-in game; give yours another name")
        self.revision = getattr(self.game, "revision", 1)
        self.decks = getattr(self.game, "decks", None)
        self.score_width = getattr(self.game, "score_width", 0)
        self.kernels = "own"
        built_by_hand = isinstance(game, type) and not dataclasses.is_dataclass(game)
        self.settings = _storable(table if built_by_hand else _attributes(self.game))
        for key, value in table.items():
            if not isinstance(game, type) and self.settings.get(key) != value:
                raise InputError(
                    f"game.{key} is {value!r} in the config, but not in the game given"
                )

    def play(self, shoes: Shoes) -> Batch:
        return self.game.play(shoes)

    def summarize(self, tally: Tally) -> Summary:
        summary = self.game.summarize(tally)
        estimates = {
            key: figure if figure.name else dataclasses.replace(figure, name=key)
            for key, figure in summary.figures.items()
            if isinstance(figure, type(summary.headline))
        }
        same = [estimates[key] for key in estimates if summary.figures[key] == summary.headline]
        headline = same[0] if same else summary.headline
        headline = dataclasses.replace(headline, name=headline.name or "headline")
        listed = summary.estimates or [*([] if same else [headline]), *estimates.values()]
        return dataclasses.replace(summary, headline=headline, estimates=listed)


def _build(kind: type[UserGame], table: Mapping[str, Any]) -> UserGame:
    if dataclasses.is_dataclass(kind):
        known = [field.name for field in dataclasses.fields(kind)]
        for key in table.keys() - known:
            raise InputError(f"unknown key game.{key}; {suggestion(key, known)}")
    try:
        return kind(**table)
    except TypeError as error:
        raise InputError(f"[game] does not fit {kind.__name__}: {error}") from None


def _attributes(game: object) -> dict[str, Any]:
    if dataclasses.is_dataclass(game):
        names = [field.name for field in dataclasses.fields(game) if field.init]
    else:
        names = [name for name in getattr(game, "__dict__", ()) if not name.startswith("_")]
    return {name: getattr(game, name) for name in names if name != "name"}


def _storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """What TOML cannot hold, such as an array of pay-offs, is stored as one digest."""
    plain: dict[str, Any] = {}
    others = {}
    for name, value in settings.items():
        value = value.item() if isinstance(value, np.generic) else value
        try:
            tomli_w.dumps(table := as_table({name: value}))
            plain |= table
        except TypeError:
            others[name] = msgspec.to_builtins(value, enc_hook=_describe)
    if others:
        plain[FINGERPRINT] = hashlib.sha256(repr(others).encode()).hexdigest()[:16]
    return plain


def _describe(value: Any) -> Any:
    """The same for equal values, in any process."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, numbers.Number | range):
        return str(value)
    return getattr(value, "__qualname__", None) or [type(value).__qualname__, _attributes(value)]
