"""Notices go to stderr, so that stdout holds only results."""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import TypeAlias

Notify: TypeAlias = Callable[[str], None]


def notify(message: str) -> None:
    with contextlib.suppress(OSError):  # a notice that nobody is reading must not end a run
        print(message, file=sys.stderr, flush=True)


@functools.cache
def notify_once(message: str) -> None:
    notify(message)
