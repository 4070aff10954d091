"""The way in to plots.py, which loads matplotlib only when something is to be drawn."""

import contextlib
import importlib
import os
import sys
from types import ModuleType

from cardsim_parallel.content import Picture


def png(picture: Picture) -> bytes:
    content: bytes = load_plots().png(picture)
    return content


def load_plots() -> ModuleType:
    import_matplotlib()
    return importlib.import_module("cardsim_parallel.report.plots")


def import_matplotlib() -> ModuleType:
    """Import matplotlib with no backend. A notebook hands its own down to programs that lack it.

    We use no backend, so it is set only afterwards, for the user's own plots, and only if it works.
    """
    if "matplotlib" in sys.modules:
        return sys.modules["matplotlib"]
    backend = os.environ.pop("MPLBACKEND", None)
    try:
        import matplotlib
    finally:
        if backend:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with contextlib.suppress(ValueError):
            matplotlib.rcParams["backend"] = backend
    return matplotlib
