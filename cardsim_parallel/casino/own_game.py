"""A user's own game: a small class with `name`, `play` and `summarize`."""

import dataclasses
import hashlib
import numbers
from collections.abc import Mapping
from types import ModuleType
from typing import Any, Protocol

import msgspec
import numpy as np
import tomli_w

from cardsim_parallel.casino.cards.shoes import Shoes
from cardsim_parallel.casino.cards.text import Detail
from cardsim_parallel.casino.game import CardGame, shoe_labels
from cardsim_parallel.casino.own_game_check import RepeatCheck
from cardsim_parallel.content import Page, Table
from cardsim_parallel.engine.simulation import Summary
from cardsim_parallel.errors import InputError, suggestion
from cardsim_parallel.inputs.settings import as_table
from cardsim_parallel.stats.batch import Batch
from cardsim_parallel.stats.estimate import Estimate
from cardsim_parallel.stats.tally import Tally
from cardsim_parallel.usercode.parts import class_members

FINGERPRINT = "fingerprint"


class OwnGame(Protocol):
    """A card game of your own: what `run` and `resume` take as `game=`.

    Any class with these three members will do; it need not inherit from this one. Its public
    attributes are its settings, and are saved with its results. These are optional:

        revision: Raise it when you change the game's results. The default is 1.
        score_width: The bytes in a row of `Batch.score`, if it writes a score.txt.
        decks: How many decks a cards file must come from.
    """

    @property
    def name(self) -> str:
        """What summary.json and the report call it."""

    def play(self, shoes: Shoes) -> Batch:
        """Play every shoe, taking all randomness from `shoes`."""

    def summarize(self, tally: Tally) -> Summary:
        """Say what the totals mean."""


class AdaptedGame(CardGame):
    """A user's game as a CardGame."""

    needs: Detail = "ranks"

    def __init__(self, game: OwnGame | type[OwnGame], table: Mapping[str, Any], stored: bool):
        """A class is built from the [game] table; an instance brings its own settings."""
        keys = set(table)
        table = {key: value for key, value in table.items() if key != FINGERPRINT}
        self.game = _build(game, table) if isinstance(game, type) else game
        for part in ("name", "play", "summarize"):
            if not hasattr(self.game, part):
                raise InputError(f"a game needs `{part}`; see examples/casino_war.py")
        self._check = RepeatCheck()
        self.revision = getattr(self.game, "revision", 1)
        self.decks = getattr(self.game, "decks", None)
        self.score_width = getattr(self.game, "score_width", 0)
        self.labels = shoe_labels(self.game.name)
        built_by_hand = isinstance(game, type) and not dataclasses.is_dataclass(game)
        self.settings = _storable(table if built_by_hand else _attributes(self.game))
        if not isinstance(game, type):
            self._check_instance(table, new_keys=self.settings.keys() - keys if stored else set())

    def _check_instance(self, table: Mapping[str, Any], new_keys: set[str]) -> None:
        """A setting that a stored run did not have must be at its default."""
        for key, value in table.items():
            is_set = isinstance(getattr(self.game, key, None), set | frozenset)
            if is_set and sorted(value, key=repr) == self.settings.get(key):
                self.settings[key] = value  # 1.0.0 stored a set in any order
            if self.settings.get(key) != value:
                raise InputError(
                    f"game.{key} is {value!r} in the config, but not in the game given"
                )
        defaults = _storable({key: getattr(type(self.game), key, None) for key in new_keys})
        for key in new_keys:
            if self.settings[key] != defaults.get(key):
                raise InputError(f"game.{key} is set in the game given, but was not in this run")

    def users_code(self) -> object:
        """Its methods and attributes.

        Not `summarize`, nor the settings that are compared by name.
        """
        classes = reversed(type(self.game).__mro__[:-1])
        members = {name: x for kind in classes for name, x in class_members(kind).items()}
        members |= getattr(self.game, "__dict__", {})
        return {
            name: members[name] for name in sorted(members.keys() - {"summarize", *self.settings})
        }

    def key_estimates(self, tally: Tally) -> list[Estimate]:
        summary = self.summarize(tally)
        return [
            summary.headline,
            *(x for x in summary.estimates if x.name != summary.headline.name),
        ]

    def show(self, shoe: Shoes) -> Page:
        """What the game gave for one shoe, by column."""
        columns = {name: np.asarray(x)[0].tolist() for name, x in self.play(shoe).columns.items()}
        rows = [[name, str(value)] for name, value in columns.items()]
        return Page({"columns": columns}, [Table("", ["Column", "Value"], rows)])

    def play(self, shoes: Shoes) -> Batch:
        batch = self._check.play(self.game, shoes)
        if isinstance(batch, Batch) and batch.score is not None:  # the game may fill it again
            batch = dataclasses.replace(batch, score=np.array(batch.score))
        return batch

    def summarize(self, tally: Tally) -> Summary:
        """The user's summary, with its Estimates named after their keys, and listed."""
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
        figures = {**summary.figures, **estimates}
        return dataclasses.replace(summary, figures=figures, headline=headline, estimates=listed)


def game_in(code: ModuleType, table: Mapping[str, Any]) -> OwnGame | type[OwnGame] | None:
    """The game in a user's file that a [game] table means. A class is preferred to an instance."""
    games = [
        x for x in vars(code).values() if all(hasattr(x, part) for part in ("play", "summarize"))
    ]
    # Only an instance can supply settings that TOML cannot hold.
    games.sort(key=lambda game: isinstance(game, type) == (FINGERPRINT in table))
    named = [game for game in games if getattr(game, "name", None) == table.get("name")]
    classes = [game for game in games if isinstance(game, type)]
    unnamed = [
        x for x in classes if "name" not in table or not isinstance(getattr(x, "name", None), str)
    ]
    return named[0] if named and "name" in table else unnamed[0] if len(unnamed) == 1 else None


def _build(kind: type[OwnGame], table: Mapping[str, Any]) -> OwnGame:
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
        value = _in_order(value.item() if isinstance(value, np.generic) else value)
        try:
            tomli_w.dumps(table := as_table({name: value}))
            plain |= table
        except TypeError:
            others[name] = msgspec.to_builtins(value, enc_hook=_describe)
    if others:
        plain[FINGERPRINT] = hashlib.sha256(repr(others).encode()).hexdigest()[:16]
    return plain


def _in_order(value: Any) -> Any:
    """With sets as sorted lists, since their own order differs from one process to the next."""
    if isinstance(value, set | frozenset):
        return sorted(map(_in_order, value), key=repr)
    if type(value) is dict:
        return {key: _in_order(item) for key, item in value.items()}
    return type(value)(map(_in_order, value)) if type(value) in (list, tuple) else value


def _describe(value: Any) -> Any:
    """The same for equal values, in any process."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, numbers.Number | range):
        return str(value)
    return getattr(value, "__qualname__", None) or [
        type(value).__qualname__,
        _in_order(_attributes(value)),
    ]
