"""The versions of the libraries that a user's code rests on."""

import importlib
import inspect

from cardsim_parallel.errors import InputError
from cardsim_parallel.usercode.changes import PYTHON, Versions, version_of
from cardsim_parallel.usercode.instructions import names_in
from cardsim_parallel.usercode.reach import Reach, users_functions


def library_versions(code: object) -> Versions:
    """Give the versions of Python, NumPy, and every library that the code names or holds."""
    reach = Reach(code, quick=True)
    modules: set[str] = set()
    for function in users_functions(reach):
        modules.update(names_in(function.__code__).imported)
    for value in reach.objects:
        modules.add(_module_of(value))
    packages = {module.partition(".")[0] for module in modules} - {"cardsim_parallel", "__main__"}
    found = {name: version_of(name) for name in (PYTHON, "numpy", *sorted(packages))}
    return {name: version for name, version in found.items() if version}


def _module_of(value: object) -> str:
    """Name the module that a value is, or that defines it or its class."""
    if inspect.ismodule(value):
        return value.__name__
    if inspect.isroutine(value) or inspect.isclass(value):
        return str(getattr(value, "__module__", ""))
    return str(getattr(type(value), "__module__", ""))


def check_same_libraries(wanted: Versions) -> None:
    """Refuse other versions on this machine: the same seed would give other numbers."""
    for name, version in wanted.items():
        if name == PYTHON:
            continue
        try:
            importlib.import_module(name)
        except ImportError:  # if the code needs it, that will show
            continue
        found = version_of(name)
        if found != version:
            raise InputError(
                f"a dask worker has {name} {found}, and you have {version}, so your code may give "
                f"other numbers there; install {name}=={version} on every worker"
            )
