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
    modules = {name for x in users_functions(reach) for name in names_in(x.__code__).imported}
    for value in reach.objects:
        if inspect.ismodule(value):
            modules.add(value.__name__)
        else:
            is_code = inspect.isroutine(value) or inspect.isclass(value)
            modules.add(str(getattr(value if is_code else type(value), "__module__", "")))
    names = {name.partition(".")[0] for name in modules} - {"cardsim_parallel", "__main__"}
    found = {name: version_of(name) for name in (PYTHON, "numpy", *sorted(names))}
    return {name: version for name, version in found.items() if version}


def check_same_libraries(wanted: Versions) -> None:
    """Refuse other versions on this machine: the same seed would give other numbers."""
    for name, version in wanted.items():
        if name == PYTHON:
            continue
        try:
            importlib.import_module(name)
        except ImportError:  # if the code needs it, that will show
            continue
        if (found := version_of(name)) != version:
            raise InputError(
                f"a dask worker has {name} {found}, and you have {version}, so your code may give "
                f"other numbers there; install {name}=={version} on every worker"
            )
