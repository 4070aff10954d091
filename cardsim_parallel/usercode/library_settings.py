"""The settings that libraries keep for a whole process, read and set by their public functions."""

import contextlib
import functools
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import cloudpickle

from cardsim_parallel.basics.sent_classes import unpickled
from cardsim_parallel.usercode.imports import watching_imports

Values: TypeAlias = dict[str, Any]  # of one library, by name
AllValues: TypeAlias = dict[str, Values]  # by the library's module

# These settings of JAX's describe a machine, and a cluster's may be another kind.
_OF_THE_MACHINE = re.compile("platform|device|backend|_dir")


class Library(NamedTuple):
    """How to read all of one library's settings, and to write one of them."""

    read: Callable[[Any], Values]  # each is given the library's module
    write: Callable[[Any, str, Any], object]
    setters: set[str]  # the names by which code changes them


def _read_pandas(pandas: Any) -> Values:
    return {name: pandas.get_option(name) for name in _pandas_options(pandas)}


@functools.cache
def _pandas_options(pandas: Any) -> list[str]:
    """List its options, without those that warn of their removal."""
    names = []
    groups = [("", pandas.options)]
    for prefix, group in groups:  # the list grows
        for name in dir(group):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                member = getattr(group, name)
            if type(member) is type(group):
                groups.append((f"{prefix}{name}.", member))
            elif not caught:
                names.append(prefix + name)
    return names


def _read_torch(torch: Any) -> Values:
    return {
        "set_default_dtype": torch.get_default_dtype(),
        "set_default_device": torch.get_default_device(),
        "set_grad_enabled": torch.is_grad_enabled(),
        "set_float32_matmul_precision": torch.get_float32_matmul_precision(),
        "use_deterministic_algorithms": (
            torch.are_deterministic_algorithms_enabled(),
            torch.is_deterministic_algorithms_warn_only_enabled(),
        ),
    }


def _write_torch(torch: Any, setter: str, value: Any) -> None:
    if setter == "use_deterministic_algorithms":
        is_enabled, warn_only = value
        torch.use_deterministic_algorithms(is_enabled, warn_only=warn_only)
    else:
        getattr(torch, setter)(value)


def _read_jax(jax: Any) -> Values:
    settings = jax.config.values
    return {name: value for name, value in settings.items() if not _OF_THE_MACHINE.search(name)}


LIBRARIES = {
    "sklearn": Library(
        read=lambda sklearn: sklearn.get_config(),
        write=lambda sklearn, name, value: sklearn.set_config(**{name: value}),
        setters={"set_config"},
    ),
    "pandas": Library(
        read=_read_pandas,
        write=lambda pandas, name, value: pandas.set_option(name, value),
        setters={"set_option", "reset_option", "options"},
    ),
    "torch": Library(
        read=_read_torch,
        write=_write_torch,
        setters={"set_default_dtype", "set_default_device", "set_grad_enabled"},
    ),
    "jax": Library(
        read=_read_jax,
        write=lambda jax, name, value: jax.config.update(name, value),
        setters={"config"},
    ),
}


def read_settings(libraries: Any = LIBRARIES) -> AllValues:
    """Read the settings of the named libraries, as far as they have been imported."""
    found = {}
    for name in libraries:
        if name in sys.modules:
            # It may be half imported, or be the user's own module of that name.
            with contextlib.suppress(AttributeError, RuntimeError):
                found[name] = dict(LIBRARIES[name].read(sys.modules[name]))
    return found


def write_settings(wanted: AllValues) -> AllValues:
    """Set those that differ, in the libraries that have been imported. Returns what they were."""
    replaced: AllValues = {}
    for library, now in read_settings(wanted).items():
        for name, value in wanted[library].items():
            if name in now and now[name] != value:
                LIBRARIES[library].write(sys.modules[library], name, value)
                replaced.setdefault(library, {})[name] = now[name]
    return replaced


def pickled_settings() -> dict[str, bytes]:
    """Pickle each library's settings apart, since reading them back may import it."""
    pickled = {}
    for library, values in read_settings().items():
        with contextlib.suppress(Exception):
            pickled[library] = cloudpickle.dumps(values)
    return pickled


@contextlib.contextmanager
def using_settings(pickled: dict[str, bytes]) -> Iterator[None]:
    """Use these for a while. A library that is imported meanwhile gets them as it arrives."""
    replaced: AllValues = {}

    def apply(library: str) -> None:
        replaced.update(write_settings({library: unpickled(pickled[library])}))

    @contextlib.contextmanager
    def around_import(module: str) -> Iterator[None]:
        yield
        if module in pickled:
            apply(module)

    try:
        for library in pickled.keys() & sys.modules.keys():
            apply(library)
        with watching_imports(around_import):
            yield
    finally:
        write_settings(replaced)
