"""Public classes that have moved since 1.1.0, whose folders know them by their modules."""

from typing import Any

from cardsim_parallel.basics.sent_classes import ClassKeepingUnpickler

# By name: its module today, and in 1.1.0.
MOVED = {
    "IterationError": ("cardsim_parallel.errors", "cardsim_parallel.parallel.iterations"),
    "Table": ("cardsim_parallel.content", "cardsim_parallel.report.content"),
}


def module_in_fingerprints(kind: type) -> str:
    """Give a class's module, in a form that stays the same when one of ours moves."""
    today, earlier = MOVED.get(kind.__qualname__, ("", ""))
    if kind.__module__ == today:
        return earlier
    return kind.__module__


class Unpickler(ClassKeepingUnpickler):
    """Reads a `parfor`'s stored results, which may hold those classes."""

    def find_class(self, module: str, name: str) -> Any:
        today, earlier = MOVED.get(name, ("", ""))
        if module == earlier:
            module = today
        return super().find_class(module, name)
