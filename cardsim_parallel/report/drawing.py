"""The way in to plots.py, which loads matplotlib only when something is to be drawn."""

import contextlib
import os
import sys
from collections.abc import Callable

from cardsim_parallel.content import Picture


def png(picture: Picture) -> bytes:
    return load_plots()(picture)


def load_plots() -> Callable[[Picture], bytes]:
    if "matplotlib" not in sys.modules:
        _import_matplotlib()
    from cardsim_parallel.report import plots

    return plots.png


def _import_matplotlib() -> None:
    """A notebook hands its backend down to programs that lack it, which makes the import fail.

    We use no backend, so it is set only afterwards, for the user's own plots, and only if it works.
    """
    backend = os.environ.pop("MPLBACKEND", None)
    try:
        import matplotlib
    finally:
        if backend:
            os.environ["MPLBACKEND"] = backend
    with contextlib.suppress(ValueError):
        if backend:
            matplotlib.rcParams["backend"] = backend
