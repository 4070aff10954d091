"""What happened in a study's trials, besides their figures."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self


class WarningCount(NamedTuple):
    """The trials that gave one kind of warning."""

    trials: int
    first: int  # the lowest `i` among them
    message: str  # that it gave


class ErrorSpan(NamedTuple):
    """Consecutive trials that raised the same error, and so have no kept values."""

    start: int
    stop: int
    error: str


@dataclass(frozen=True)
class TrialLog:
    """It comes out the same however the trials were grouped, if they are added in order.

    Attributes:
        warned: How many trials gave any warning.
        warnings: Those trials, by the name of the warning's class.
        errors: In order of trial. Only a study that keeps its values has them.
    """

    warned: int = 0
    warnings: dict[str, WarningCount] = field(default_factory=dict)
    errors: tuple[ErrorSpan, ...] = ()

    def __add__(self, later: Self) -> "TrialLog":
        warnings = dict(self.warnings)
        for kind, count in later.warnings.items():
            if kind in warnings:
                count = warnings[kind]._replace(trials=warnings[kind].trials + count.trials)
            warnings[kind] = count
        at_the_join = joined_spans([*self.errors[-1:], *later.errors[:1]])
        errors = self.errors[:-1] + at_the_join + later.errors[1:]
        return TrialLog(self.warned + later.warned, warnings, errors)

    def warnings_in_order(self) -> list[tuple[str, WarningCount]]:
        """List each kind, in the order in which they first came."""
        return sorted(self.warnings.items(), key=lambda item: (item[1].first, item[0]))

    def to_data(self) -> dict[str, Any]:
        data: dict[str, Any] = {"warned": self.warned}
        if self.warnings:
            data["warnings"] = {kind: list(count) for kind, count in self.warnings_in_order()}
        if self.errors:
            data["errors"] = [list(span) for span in self.errors]
        return data

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        warnings = {kind: WarningCount(*count) for kind, count in data.get("warnings", {}).items()}
        errors = tuple(ErrorSpan(*span) for span in data.get("errors", ()))
        return cls(data["warned"], warnings, errors)


def joined_spans(spans: list[ErrorSpan]) -> tuple[ErrorSpan, ...]:
    """Join the neighbours that have the same error, among some spans in order."""
    joined: list[ErrorSpan] = []
    for span in spans:
        if joined and joined[-1].stop == span.start and joined[-1].error == span.error:
            joined[-1] = joined[-1]._replace(stop=span.stop)
        else:
            joined.append(span)
    return tuple(joined)
