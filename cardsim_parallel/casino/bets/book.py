"""A config's bets and counts by name, with the game's built-in ones behind them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from msgspec import structs

from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.counting import BetCount
from cardsim_parallel.casino.bets.settings import BetSettings, CountSettings, Pay, PayLine
from cardsim_parallel.casino.cards.text import most_detailed
from cardsim_parallel.casino.tags import read_tags
from cardsim_parallel.errors import InputError, error_context, excerpt, suggestion
from cardsim_parallel.inputs.settings import check_names, read_settings

GameBet = TypeVar("GameBet", bound=Bet, covariant=True)


@dataclass(frozen=True)
class BuiltIn(Generic[GameBet]):
    """What a game offers. The tables are by name, in the form that a config uses for its own."""

    bets: Mapping[str, Any]
    counts: Mapping[str, Any]
    settings: type[BetSettings]
    price: Callable[[str, Any], GameBet]  # from a name and lines
    key_prefix: str = ""  # before `bets` and `counts` in [game]


class BetBook(Generic[GameBet]):
    def __init__(
        self,
        built_in: BuiltIn[GameBet],
        decks: int,
        bets: Sequence[str | BetSettings] = (),
        counts: Sequence[str | CountSettings] = (),
    ) -> None:
        self._built_in, self.decks = built_in, decks
        self.bets: list[GameBet] = []
        self.counts: list[BetCount] = []
        self.counts_key = f"{built_in.key_prefix}counts"
        where = f"game.{built_in.key_prefix}"
        for i, bet in enumerate(bets):
            with error_context(f"{where}bets[{i}]"):
                self.bets.append(self._read_bet(BetSettings(bet) if isinstance(bet, str) else bet))
        check_names([bet.name for bet in self.bets], f"{where}bets")
        for i, count in enumerate(counts):
            with error_context(f"{where}counts[{i}]"):
                self.counts.append(self._read_count(count))
        check_names([count.name for count in self.counts], f"{where}counts")
        self.needs = most_detailed([*(x.needs for x in self.bets), *(x.needs for x in self.counts)])

    @property
    def every_bet(self) -> list[Bet]:
        """Those listed, and those that are only counted."""
        bets: list[Bet] = [*self.bets, *(count.bet for count in self.counts)]
        return list({bet.name: bet for bet in bets}.values())

    def bet(self, name: str) -> GameBet:
        listed = {bet.name: bet for bet in self.bets}
        found = listed.get(name) or listed.get(builtin_spelling(name))
        return found or self._read_bet(BetSettings(name))

    def count(self, name: str) -> BetCount:
        listed = {count.name: count for count in self.counts}
        return listed.get(name) or listed.get(builtin_spelling(name)) or self._read_count(name)

    def _read_bet(self, entry: BetSettings) -> GameBet:
        built_in = self._built_in
        if entry.lines:
            return built_in.price(entry.name, entry.lines)
        name = builtin_spelling(entry.name)
        if name not in built_in.bets:
            known = dict.fromkeys([*(bet.name for bet in self.bets), *built_in.bets])
            raise InputError(
                f"there is no bet {excerpt(entry.name)}; {suggestion(name, known)} "
                "(a bet of your own needs lines)"
            )
        lines = read_settings({"name": name} | built_in.bets[name], built_in.settings, name).lines
        assert lines
        return built_in.price(
            name, lines if entry.pays is None else _repriced(name, lines, entry.pays)
        )

    def _read_count(self, entry: str | CountSettings) -> BetCount:
        given = CountSettings(builtin_spelling(entry)) if isinstance(entry, str) else entry
        own = {key: value for key, value in structs.asdict(given).items() if value is not None}
        settings = self._built_in.counts.get(builtin_spelling(given.name), {}) | own
        if missing := [key for key in ("bet", "trigger", "tags") if key not in settings]:
            known = dict.fromkeys([*(count.name for count in self.counts), *self._built_in.counts])
            hint = f" ({suggestion(given.name, known)})" if known else ""
            raise InputError(
                f"{excerpt(given.name)} is not a built-in count{hint}; "
                f"a count of your own needs {', '.join(missing)}"
            )
        bet, tags = self.bet(settings["bet"]), read_tags(settings["tags"])
        return BetCount(given.name, bet, tags, settings["trigger"], self.decks)


def _repriced(name: str, lines: Sequence[PayLine], pays: Pay | tuple[Pay, ...]) -> list[PayLine]:
    """One value replaces the pay-off of every line that is not a push."""
    usual = [line.pays for line in lines]
    if not isinstance(pays, tuple) and len(set(filter(None, usual))) == 1:
        pays = tuple(pays if pay else 0 for pay in usual)
    if not isinstance(pays, tuple) or len(pays) != len(lines):
        raise InputError(
            f"{name} has several pay-offs, so pays needs a value for each of its lines; they are "
            f"usually [{', '.join(f'{pay:g}' for pay in usual)}]"
            if len(lines) > 1
            else f"{name} has one line, so pays is one value"
        )
    return [structs.replace(line, pays=pay) for line, pay in zip(lines, pays, strict=True)]


def builtin_spelling(name: str) -> str:
    """Dragon 7 is dragon7, Player Pair is player-pair, and 21 + 3 is 21+3."""
    words = name.lower().replace("_", " ").replace("-", " ").split()
    return "".join(f"-{word}" if i and word[0].isalpha() else word for i, word in enumerate(words))
