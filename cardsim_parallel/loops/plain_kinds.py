"""The kinds of result that are only data, so that copying one runs none of a user's code."""

import collections
import copyreg
import types

from cardsim_parallel.usercode.kinds import for_each_class, has_compiled_fields

_CONTAINERS = (
    list,
    dict,
    set,
    frozenset,
    collections.Counter,
    collections.defaultdict,
    collections.OrderedDict,
)
# The methods by which a class takes a hand in the making and copying of its objects.
_HOOKS = (
    "__reduce_ex__",
    "__reduce__",
    "__getstate__",
    "__setstate__",
    "__getnewargs_ex__",
    "__deepcopy__",
    "__getattr__",
    "__del__",
)


@for_each_class
def is_plain_holder(kind: type) -> bool:
    """Tell whether there is no more to its objects than what `gc.get_referents` lists."""
    return kind in _CONTAINERS or is_tuple(kind) or is_record(kind)


@for_each_class
def is_tuple(kind: type) -> bool:
    """Tell whether it is `tuple`, or a named tuple that behaves as one."""
    is_named = kind.__bases__ == (tuple,) and hasattr(kind, "_fields") and not kind.__dictoffset__
    return kind is tuple or (is_named and _inherits(kind, tuple, "__iter__", "__len__"))


@for_each_class
def is_record(kind: type) -> bool:
    """Tell whether its objects are only their attributes, as a dataclass's are."""
    if kind is types.SimpleNamespace:
        return True
    is_compiled = kind.__module__ == "builtins" or has_compiled_fields(kind)
    return not is_compiled and _inherits(kind, object, "__new__", "__getattribute__")


def _inherits(kind: type, base: type, *methods: str) -> bool:
    """Tell whether it has left these methods, and the hooks, as its base has them."""
    for name in (*methods, *_HOOKS):
        if getattr(kind, name, None) is not getattr(base, name, None):
            return False
    return kind not in copyreg.dispatch_table
