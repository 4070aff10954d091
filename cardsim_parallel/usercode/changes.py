"""Saying why stored results cannot go on: the code, what it gives, or a library has changed."""

import contextlib
import math
import platform
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeAlias, TypeVar

from cardsim_parallel.errors import InputError
from cardsim_parallel.messages import advice
from cardsim_parallel.messages.notices import Notify

Key = TypeVar("Key")  # of some trials

PYTHON = "Python"
# Another machine's BLAS moves the last bits, in single precision too.
ROUNDING_OF_SCALE = 1e-6
ROUNDING_OF_VALUE = 1e-12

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
        was = _minor_version(stored.get(PYTHON, ""))
        now = _minor_version(platform.python_version())
        if PYTHON in stored and was != now and "its code" in cause:
            cause = (
                f"was stored under Python {was}, and this is {now}. Code is "
                "compiled otherwise by each version, so we cannot tell whether yours has changed."
            )
        raise InputError(
            f"{cause} If the stored trials still hold, go on with "
            f"{advice.switch('accept_changed_code')}; otherwise choose another folder, or start "
            f"again with {advice.switch('force')}"
        ) from None


def _minor_version(version: str) -> str:
    """Shorten a version such as "3.12.4" to "3.12"."""
    return ".".join(version.split(".")[:2])


def changed_versions(stored: Mapping[str, str]) -> str:
    """Name the versions that are not as `stored`, in a sentence with a leading space; or ""."""
    changes = []
    for name, was in stored.items():
        now = version_of(name)
        if now is not None and now != was:
            changes.append(f"{name} was {was} and is now {now}")
    if not changes:
        return ""
    return f" {', and '.join(changes)}."


def version_of(name: str) -> str | None:
    """Give the version of Python, or of a library that has been imported."""
    if name == PYTHON:
        return platform.python_version()
    members = getattr(sys.modules.get(name), "__dict__", {})
    version = members.get("__version__")
    if isinstance(version, str):
        return version
    return None


def changed_figure(
    stored: Mapping[Key, Sequence[Outline | None]],
    now: Mapping[Key, Outline],
    play_again: Callable[[], Mapping[Key, Outline]],
    notify: Notify,
) -> str | None:
    """Name the first thing that some trials give otherwise now than in every stored version.

    Whatever differs even between two plays now, such as a timing, is left out, with a notice. A
    version that is None is not known, and so agrees with anything.

    Args:
        stored: What each group of trials gave, under each version of the code that was accepted.
        now: What each group gives now.
        play_again: Plays the same trials once more, and outlines them.
        notify: Is told of whatever does not repeat.
    """
    if not differing_figure(stored, now, set()):
        return None
    again = play_again()
    unsteady: set[str] = set()
    for key, first in now.items():
        unsteady |= unsteady_figures(first, again[key])
    if unsteady:
        named = ", ".join(sorted(unsteady)[:4])
        notify(f"{named} does not repeat from the seed, so it cannot show a change of model.")
    return differing_figure(stored, now, unsteady)


def unsteady_figures(once: Outline, again: Outline) -> set[str]:
    """Name whatever differs between two plays of the same trials."""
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
        differences = [_disagreements(version, outline, left_out) for version in stored[key]]
        if differences and all(differences):
            from_latest_version = differences[-1]
            return from_latest_version[0]
    return None


def _disagreements(stored: Outline | None, now: Outline, left_out: set[str]) -> list[str]:
    """Name the entries, other than those `left_out`, on which two outlines do not agree."""
    if stored is None:  # it is not known
        stored = now
    names = [name for name in stored | now if name not in left_out]
    return [name for name in names if not agree(stored.get(name), now.get(name))]


def agree(stored: object, now: object, noise: float = 0.0) -> bool:
    """Compare two entries of outlines, to within rounding, or a difference of `noise`."""
    if not (isinstance(stored, tuple) and isinstance(now, tuple)):
        return stored == now
    scale = stored[1]
    room = max(noise, ROUNDING_OF_SCALE * scale)
    return math.isclose(stored[0], now[0], rel_tol=ROUNDING_OF_VALUE, abs_tol=room)
