"""Finding the generators that are globals of imported modules, such as `ciw.rng` and PyTorch's."""

import sys
from typing import Any, NamedTuple

from cardsim_parallel.usercode.files import USERS_MODULE
from cardsim_parallel.usercode.kinds import own_dict
from cardsim_parallel.usercode.parts import global_generators, is_generator_class

# A script is not among a worker's modules. Its generators travel with the function.
_SCRIPTS = ("__main__", "__mp_main__", USERS_MODULE)


class Home(NamedTuple):
    """Where a generator stands."""

    module: str
    name: str

    def get(self) -> Any:
        members = own_dict(sys.modules.get(self.module)) or {}
        return members.get(self.name)

    def set(self, generator: Any) -> None:
        vars(sys.modules[self.module])[self.name] = generator


_homes: list[Home] = []  # in the order in which their modules finished loading
_searched: dict[str, int] = {}  # the id of each module that has been looked through
_latest: tuple[int, str] = (0, "")  # how many modules there were then, and the last of them


def module_generators() -> dict[Home, Any]:
    """Give each one once, under the first module that held it. `np.random`'s are left out."""
    search_new_modules()
    taken = set(map(id, global_generators().values()))
    found = {}
    for home in _homes:
        generator = home.get()
        if id(generator) not in taken and is_generator_class(type(generator)):
            taken.add(id(generator))
            found[home] = generator
    return found


def search_new_modules() -> None:
    """Look through the modules that have been imported, or replaced, since the last search."""
    global _latest
    count, last = _latest
    if count == len(sys.modules) and _searched.get(last) == id(sys.modules.get(last)):
        return
    modules = dict(sys.modules)
    for name, module in modules.items():
        if _searched.get(name) != id(module):
            _search(name, module)
    _latest = (len(modules), next(reversed(modules)))


def _search(name: str, module: object) -> None:
    """Add the homes of one module's generators to `_homes`."""
    members = dict(own_dict(module) or {})
    is_loading = getattr(members.get("__spec__"), "_initializing", False)
    if not is_loading:
        _searched[name] = id(module)
    if name in _SCRIPTS:
        return
    kinds = set(map(type, members.values()))
    generator_kinds = {kind for kind in kinds if is_generator_class(kind)}
    if not generator_kinds:
        return
    for key, value in members.items():
        if type(value) in generator_kinds and Home(name, key) not in _homes:
            _homes.append(Home(name, key))
