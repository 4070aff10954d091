"""Whose code a file holds. The user's is followed, watched and sent; a library's is known by name.

Code outside Python's own folders is the user's. So is an installed package that was built from a
folder or from git, and the package that defines the function which is being run.
"""

import contextlib
import contextvars
import functools
import inspect
import json
import os
import site
import sys
import sysconfig
import types
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_OUR_FOLDER = f"{Path(__file__).parents[1]}{os.sep}"
_LIBRARY_FOLDERS = (
    *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")),
    site.getusersitepackages(),
    _OUR_FOLDER,
    "<frozen ",
)
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
# conda also records the folder in which each of its packages was built.
_INSTALLERS = ("pip", "uv")


class Installed(NamedTuple):
    """Which installed packages count as the user's."""

    from_source: bool  # those that were built from a folder or from git
    by_name: set[str]


NO_PACKAGES = Installed(from_source=False, by_name=set())
PACKAGES_FROM_SOURCE = Installed(from_source=True, by_name=set())
_SO_FAR = Installed(from_source=True, by_name=set())  # `adopt` adds to it
_counted = contextvars.ContextVar("counted", default=_SO_FAR)


class _LibraryFile(NamedTuple):
    package: str  # empty for Python's own files, and ours
    is_from_source: bool


def in_library(file: str) -> bool:
    """Tell whether the code in this file is a library's, and not the user's."""
    found = _library_file(file)
    if found is None:
        return False
    counted = _counted.get()
    if found.is_from_source and counted.from_source:
        return False
    return found.package not in counted.by_name


def is_users(module: types.ModuleType | None) -> bool:
    """Tell whether a module is the user's. None, for one that is not in `sys.modules`, is."""
    if module is None or module.__name__ == "__main__":
        return True
    file = getattr(module, "__file__", None)
    return bool(file) and not in_library(str(file))


def is_users_class(kind: type) -> bool:
    return is_users(sys.modules.get(kind.__module__))


def adopt(function: object) -> None:
    """Count the package that defines this function as the user's, from now on."""
    _SO_FAR.by_name.update(home_package(function))


@contextlib.contextmanager
def counting(installed: Installed) -> Iterator[None]:
    """Count just these packages, where an answer must not depend on what has run before."""
    token = _counted.set(installed)
    try:
        yield
    finally:
        _counted.reset(token)


def home_package(function: object) -> set[str]:
    """Give the installed package that defines a function, or nothing."""
    code = code_of(function)
    if code is None:
        return set()
    found = _library_file(code.co_filename)
    if found and found.package:
        return {found.package}
    return set()


def code_of(function: object) -> types.CodeType | None:
    """Find the code that a call runs, behind any partials and decorators."""
    while callable(function):
        function = inspect.unwrap(function)
        if isinstance(function, functools.partial):
            function = function.func
        elif inspect.ismethod(function):
            function = function.__func__
        elif inspect.isfunction(function):
            return function.__code__
        elif inspect.isfunction(type(function).__call__):
            function = type(function).__call__
        else:
            break
    return None


@functools.cache
def _library_file(file: str) -> _LibraryFile | None:
    """Describe a file that lies among the libraries. Any other gives None."""
    if file.startswith(_OUR_FOLDER):
        return _LibraryFile("", is_from_source=False)
    parts = Path(file).parts
    for place in reversed(range(1, len(parts))):
        if parts[place - 1] in _PACKAGE_FOLDERS:
            own_files = _files_from_source(Path(*parts[:place]))
            within_folder = "/".join(parts[place:])
            return _LibraryFile(parts[place], is_from_source=within_folder in own_files)
    if file.startswith(_LIBRARY_FOLDERS):
        return _LibraryFile("", is_from_source=False)
    return None


def _files_from_source(folder: Path) -> frozenset[str]:
    try:
        changed = folder.stat().st_mtime_ns  # since a notebook may install more as it goes
    except OSError:  # the code was compiled on another machine
        return frozenset()
    return _read_records(folder, changed)


@functools.lru_cache(maxsize=16)
def _read_records(folder: Path, changed: int) -> frozenset[str]:
    """List the files of the packages whose origin (PEP 610) is a folder or a git URL.

    `changed` is when the folder last changed. It serves only to make the cache read it again.
    """
    files = set()
    for origin_file in folder.glob("*.dist-info/direct_url.json"):
        with contextlib.suppress(OSError, ValueError):
            origin = json.loads(origin_file.read_bytes())
            installer = origin_file.with_name("INSTALLER").read_text("utf-8").strip()
            if installer in _INSTALLERS and ("dir_info" in origin or "vcs_info" in origin):
                for line in origin_file.with_name("RECORD").read_text("utf-8").splitlines():
                    path = line.rsplit(",", 2)[0]  # a hash and a size follow it
                    files.add(path)
    return frozenset(files)
