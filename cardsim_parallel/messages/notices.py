"""Notices go to stderr, so that stdout holds only results.

Raising the level of the logger `cardsim_parallel` above WARNING silences them all.
"""

import contextlib
import functools
import logging
import re
import sys
import warnings
from collections.abc import Callable
from typing import TypeAlias

Notify: TypeAlias = Callable[[str], None]

_LOGGER = logging.getLogger("cardsim_parallel")


def notify(message: str) -> None:
    """Print a notice on stderr, unless the logging level silences it."""
    if _LOGGER.level > logging.WARNING or logging.root.manager.disable >= logging.WARNING:
        return
    with contextlib.suppress(OSError):  # a notice that nobody is reading must not end a run
        print(message, file=sys.stderr, flush=True)


@functools.cache
def notify_once(message: str) -> None:
    """Give a notice, unless this process has given it through here before."""
    notify(message)


def advise(message: str) -> None:
    """Give a notice about a user's function. A filter that would ignore a UserWarning silences it.

    It is no real warning, since a filter of "error" would then stop a program that is sound.
    """
    if not _is_ignored(message):
        notify(message)


def _is_ignored(message: str) -> bool:
    """Tell whether the first filter that matches such a UserWarning from us says to ignore it."""
    for action, text, category, module, _ in warnings.filters:
        is_about_it = issubclass(UserWarning, category) and (not text or text.match(message))
        is_from_us = not module or re.match(module, "cardsim_parallel")
        if is_about_it and is_from_us:
            return action == "ignore"
    return False
