"""A config's bets and counts by name, with the game's built-in ones behind them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from msgspec import structs

from cardsim_parallel.casino.bets.bet import Bet
from cardsim_parallel.casino.bets.counting import BetCount
from cardsim_parallel.casino.bets.settings import BetSettings, CountSettings, Pay, PayLine
from cardsim_parallel.casino.cards.pack import Pack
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
    """The bets and counts that a config lists, read and checked."""

    def __init__(
        self,
        built_in: BuiltIn[GameBet],
        pack: Pack,
        bets: Sequence[str | BetSettings] = (),
        counts: Sequence[str | CountSettings] = (),
    ) -> None:
        self._built_in = built_in
        self.pack = pack
        self.bets: list[GameBet] = []
        self.counts: list[BetCount] = []
        self.counts_key = f"{built_in.key_prefix}counts"
        where = f"game.{built_in.key_prefix}"
        for i, bet in enumerate(bets):
            with error_context(f"{where}bets[{i}]"):
                self.bets.append(self._read_bet(bet))
        check_names([bet.name for bet in self.bets], f"{where}bets")
        for i, count in enumerate(counts):
            with error_context(f"{where}counts[{i}]"):
                self.counts.append(self._read_count(count))
        check_names([count.name for count in self.counts], f"{where}counts")
        bets_need = [bet.needs for bet in self.bets]
        counts_need = [count.needs for count in self.counts]
        self.needs = most_detailed(bets_need + counts_need)

    @property
    def every_bet(self) -> list[Bet]:
        """The bets listed, and those that are only counted, once each."""
        by_name: dict[str, Bet] = {bet.name: bet for bet in self.bets}
        for count in self.counts:
            by_name[count.bet.name] = count.bet
        return list(by_name.values())

    def bet(self, name: str) -> GameBet:
        """Find a bet by name: a listed one, or else a built-in one."""
        listed = {bet.name: bet for bet in self.bets}
        found = listed.get(name) or listed.get(builtin_spelling(name))
        return found or self._read_bet(name)

    def count(self, name: str) -> BetCount:
        """Find a count by name: a listed one, or else a built-in one."""
        listed = {count.name: count for count in self.counts}
        found = listed.get(name) or listed.get(builtin_spelling(name))
        return found or self._read_count(name)

    def _read_bet(self, entry: str | BetSettings) -> GameBet:
        """Make a bet from its own lines, or from the built-in bet of its name."""
        if isinstance(entry, str):
            entry = BetSettings(entry)
        built_in = self._built_in
        if entry.lines:
            return built_in.price(entry.name, entry.lines)
        name = builtin_spelling(entry.name)
        if name not in built_in.bets:
            known = _known_names(self.bets, built_in.bets)
            raise InputError(
                f"there is no bet {excerpt(entry.name)}; {suggestion(name, known)} "
                "(a bet of your own needs lines)"
            )
        table = {"name": name} | built_in.bets[name]
        lines = read_settings(table, built_in.settings, name).lines
        assert lines
        if entry.pays is None:
            return built_in.price(name, lines)
        return built_in.price(name, _repriced(name, lines, entry.pays))

    def _read_count(self, entry: str | CountSettings) -> BetCount:
        """Make a count. What the entry leaves out comes from the built-in count of its name."""
        if isinstance(entry, str):
            entry = CountSettings(builtin_spelling(entry))
        defaults = self._built_in.counts.get(builtin_spelling(entry.name), {})
        given = {key: value for key, value in structs.asdict(entry).items() if value is not None}
        settings = defaults | given
        missing = [key for key in ("bet", "trigger", "tags") if key not in settings]
        if missing:
            known = _known_names(self.counts, self._built_in.counts)
            hint = ""
            if known:
                hint = f" ({suggestion(entry.name, known)})"
            raise InputError(
                f"{excerpt(entry.name)} is not a built-in count{hint}; "
                f"a count of your own needs {', '.join(missing)}"
            )
        bet = self.bet(settings["bet"])
        tags = read_tags(settings["tags"])
        return BetCount(entry.name, bet, tags, settings["trigger"], self.pack)


def _known_names(listed: Iterable[Bet | BetCount], built_in: Iterable[str]) -> list[str]:
    """Give the names to suggest, once each: those listed, and then the built-in ones."""
    names: list[str] = []
    for name in [item.name for item in listed] + list(built_in):
        if name not in names:
            names.append(name)
    return names


def _repriced(name: str, lines: Sequence[PayLine], pays: Pay | tuple[Pay, ...]) -> list[PayLine]:
    """Give a built-in bet's lines with other pay-offs.

    `pays` has a value for each line. If every line that is not a push usually pays the same, it may
    instead be one value for all of those.
    """
    usual = [line.pays for line in lines]
    pay_offs = {pay for pay in usual if pay}  # a push pays 0
    if not isinstance(pays, tuple) and len(pay_offs) == 1:
        pays = tuple(pays if pay else 0 for pay in usual)
    if not isinstance(pays, tuple) or len(pays) != len(lines):
        if len(lines) > 1:
            usually = ", ".join(f"{pay:g}" for pay in usual)
            raise InputError(
                f"{name} has several pay-offs, so pays needs a value for each of its lines; "
                f"they are usually [{usually}]"
            )
        raise InputError(f"{name} has one line, so pays is one value")
    return [structs.replace(line, pays=pay) for line, pay in zip(lines, pays, strict=True)]


def builtin_spelling(name: str) -> str:
    """Spell a name as the built-in bets and counts do.

    Dragon 7 is dragon7, Player Pair is player-pair, and 21 + 3 is 21+3.
    """
    words = name.lower().replace("_", " ").replace("-", " ").split()
    spelling = ""
    for word in words:
        if spelling and word[0].isalpha():
            spelling += "-"
        spelling += word
    return spelling
