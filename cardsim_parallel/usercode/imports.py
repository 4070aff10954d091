"""Acting just before and after a module is first imported, on the thread that asks to."""

import contextlib
import importlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

# It is given the module's name, and the import happens within it.
Around: TypeAlias = Callable[[str], contextlib.AbstractContextManager[None]]

# Every import of a module that is not yet loaded goes through this function, and no other does.
# The public hooks are told only before a module runs, or else slow down every `import` statement.
_MACHINERY = vars(importlib)["_bootstrap"]
_find_and_load = _MACHINERY._find_and_load

_watchers: list[tuple[int, Around]] = []  # each with its thread


@contextlib.contextmanager
def watching_imports(around: Around) -> Iterator[None]:
    """Within this, each first import that this thread makes happens inside `around(name)`."""
    watcher = (threading.get_ident(), around)
    _watchers.append(watcher)
    _MACHINERY._find_and_load = _watched_import
    try:
        yield
    finally:
        _watchers.remove(watcher)
        if not _watchers:
            _MACHINERY._find_and_load = _find_and_load


def _watched_import(name: str, *rest: Any) -> Any:
    with contextlib.ExitStack() as stack:
        if name not in sys.modules:
            for thread, around in list(_watchers):
                if thread == threading.get_ident():
                    stack.enter_context(around(name))
        return _find_and_load(name, *rest)
