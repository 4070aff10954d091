"""Notices go to stderr, so that stdout holds only results."""

import sys
from collections.abc import Callable
from typing import TypeAlias

Notify: TypeAlias = Callable[[str], None]


def notify(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
