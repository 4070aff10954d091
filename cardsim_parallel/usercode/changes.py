"""Saying why stored results cannot go on: the code, what it gives, or a library has changed."""

import contextlib
import math
import platform
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias, TypeVar

from cardsim_parallel import advice
from cardsim_parallel.errors import InputError
from cardsim_parallel.notices import Notify

Key = TypeVar("Key")  # of some trials

PYTHON = "Python"
# Another machine's BLAS moves the last bits, in single precision too.
ROUNDING_OF_SCALE, ROUNDING_OF_VALUE = 1e-6, 1e-12

Versions: TypeAlias = dict[str, str]  # of Python, and of libraries, by name
# What some trials gave, by name: a text; or a number, and the size of what it was made from.
Outline: TypeAlias = dict[str, str | tuple[float, float]]


class ChangedCode(Exception):
    """It is worded for the user by `explaining_changes`."""


@contextlib.contextmanager
def explaining_changes(stored: Mapping[str, str]) -> Iterator[None]:
    """Turn ChangedCode into an error that names a cure, and any version not as `stored`."""
    try:
        yield
    except ChangedCode as change:
        cause = f"{change}.{changed_versions(stored)}"
        was, now = (x.split(".")[:2] for x in (stored.get(PYTHON, ""), platform.python_version()))
        if PYTHON in stored and was != now and "its code" in cause:
            cause = (
                f"was stored under Python {'.'.join(was)}, and this is {'.'.join(now)}. Code is "
                "compiled otherwise by each version, so we cannot tell whether yours has changed."
            )
        raise InputError(
            f"{cause} If the stored trials still hold, go on with "
            f"{advice.switch('accept_changed_code')}; otherwise choose another folder, or start "
            f"again with {advice.switch('force')}"
        ) from None


def changed_versions(stored: Mapping[str, str]) -> str:
    """Give a sentence to add to a message, with its leading space; or nothing."""
    changes = [
        f"{name} was {was} and is now {now}"
        for name, was in stored.items()
        if (now := version_of(name)) not in (None, was)
    ]
    return f" {', and '.join(changes)}." if changes else ""


def version_of(name: str) -> str | None:
    """Give the version of Python, or of a library that has been imported."""
    if name == PYTHON:
        return platform.python_version()
    version = getattr(sys.modules.get(name), "__dict__", {}).get("__version__")
    return version if isinstance(version, str) else None


def changed_figure(
    stored: Mapping[Key, Sequence[Outline | None]],
    now: Mapping[Key, Outline],
    play_again: Callable[[], Mapping[Key, Outline]],
    notify: Notify,
) -> str | None:
    """Name the first thing that some trials give otherwise now than in every stored version.

    Whatever differs even between two plays now, such as a timing, is left out, with a notice. A
    version that is None is not known, and so agrees with anything.
    """
    if not differing_figure(stored, now, set()):
        return None
    again, unsteady = play_again(), set()
    for key, first in now.items():
        unsteady |= unsteady_figures(first, again[key])
    if unsteady:
        named = ", ".join(sorted(unsteady)[:4])
        notify(f"{named} does not repeat from the seed, so it cannot show a change of model.")
    return differing_figure(stored, now, unsteady)


def unsteady_figures(once: Outline, again: Outline) -> set[str]:
    return {name for name in once | again if once.get(name) != again.get(name)}


def gives_other_results(what: str, figure: str) -> ChangedCode:
    return ChangedCode(
        f"{what} no longer gives the results that are stored: {figure} differs when the first "
        "trials are played again. A file, an environment variable or a library may have changed"
    )


def differing_figure(
    stored: Mapping[Key, Sequence[Outline | None]], now: Mapping[Key, Outline], left_out: set[str]
) -> str | None:
    """Name the first thing, not `left_out`, that agrees with no stored version."""
    for key, outline in now.items():
        differences = []
        for version in stored[key]:
            version = outline if version is None else version
            names = [name for name in version | outline if name not in left_out]
            differences.append([x for x in names if not agree(version.get(x), outline.get(x))])
        if differences and all(differences):
            return differences[-1][0]
    return None


def agree(stored: object, now: object, noise: float = 0.0) -> bool:
    """Compare two entries of outlines, to within rounding, or a difference of `noise`."""
    if not (isinstance(stored, tuple) and isinstance(now, tuple)):
        return stored == now
    room = max(noise, ROUNDING_OF_SCALE * stored[1])
    return math.isclose(stored[0], now[0], rel_tol=ROUNDING_OF_VALUE, abs_tol=room)
