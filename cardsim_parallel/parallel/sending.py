"""Sending a user's code to a worker, so that it arrives as the same program."""

import contextlib
import inspect
import io
import pickle
import sys
from typing import IO, Any

import cloudpickle
import numpy as np

from cardsim_parallel.errors import InputError
from cardsim_parallel.parallel.pickling import Originals
from cardsim_parallel.parallel.work_pickler import Receiver, WorkUnpickler, dump_work
from cardsim_parallel.usercode.fingerprint import fingerprint
from cardsim_parallel.usercode.frozen import recompile_outdated
from cardsim_parallel.usercode.kinds import is_immutable, is_iterator, is_resource
from cardsim_parallel.usercode.modules import Place, goes_by_attribute, module_states
from cardsim_parallel.usercode.numba_objects import numba_fields
from cardsim_parallel.usercode.reach import Reach, Variable

# These two are sent in place of a value's fingerprint.
_ALIAS = "alias"  # it is an object that was sent before, or a view of one
_BY_ATTRIBUTE = "by attribute"  # only its class is sent, and its attributes follow


def send(
    work: object, users_code: object, setup: object, file: IO[bytes], same_machine: bool
) -> Originals:
    """Write the work for `receive`, after the state of the user's modules that it needs.

    Args:
        work: What `receive` will return.
        users_code: The user's own code that the work runs, or None.
        setup: The user's function that a worker calls first, or None. What it assigns is left
            behind if it cannot be pickled.
        file: To write in.
        same_machine: Whether the worker shares this process's files.

    Returns:
        The classes and functions of which the worker gets copies.
    """
    if users_code is None:
        pickle.dump(None, file)
        cloudpickle.dump(work, file)
        return {}
    reach = Reach(users_code, quick=True)
    codes, values = module_states(reach)
    pickle.dump(codes, file)
    receiver = Receiver(same_machine)
    for place, value in values.items():
        with contextlib.suppress(Exception):  # then the worker keeps what its import gave it
            _send_module_value(place, value, file, receiver)
    pickle.dump(None, file)  # the end of the modules' values
    # A string may name a global by chance, so one that cannot travel is simply left behind.
    receiver.named_in_texts = [
        variable for variable in reach.named_in_texts if _pickles(variable.get(), receiver)
    ]
    for value in _values_made_by(setup):
        if not _pickles(value, receiver):
            receiver.left_behind.add(id(value))
    receiver.originals = {}
    try:
        # The originals come last, since they are noted as the rest is pickled.
        dump_work((work, users_code, receiver.originals), file, receiver)
    except OSError:
        raise
    except Exception as error:
        raise InputError(
            f"{_culprit(users_code)} cannot be sent to other processes ({error}); "
            "create such objects inside the function or in setup=, or use workers=1"
        ) from error
    return receiver.originals


def _send_module_value(place: Place, value: Any, file: IO[bytes], receiver: Receiver) -> None:
    """Write a value so that it stands alone. A worker that has the same need not then load it."""
    is_alias = id(value) in receiver.places or receiver.is_view(value)
    pickled = io.BytesIO()
    if goes_by_attribute(place, value) and not is_alias:
        cloudpickle.dump(type(value), pickled)
        wanted = _BY_ATTRIBUTE
    else:
        dump_work(value, pickled, receiver)
        if is_alias:
            wanted = _ALIAS
        else:
            wanted = _version(value)
    pickle.dump((place, wanted, pickled.tell()), file)
    file.write(pickled.getbuffer())
    if not is_immutable(type(value)) and not inspect.isroutine(value):
        receiver.add(place, value)


def _values_made_by(setup: object) -> list[Any]:
    """List the globals that `setup` assigns, as they are now. It may have been called here."""
    if setup is None:
        return []
    reach = Reach(setup, quick=True)
    values = []
    for reached in reach.objects:
        if isinstance(reached, Variable) and reached.key in reach.assigned:
            values.append(reached.get())
    return values


def _version(value: Any) -> str:
    """Give a text by which a worker can tell whether it has this very value already."""
    strides: tuple[int, ...] = ()
    if isinstance(value, np.ndarray):
        strides = value.strides
    return f"{fingerprint(value)}{strides}"


def _pickles(value: Any, receiver: Receiver) -> bool:
    try:
        dump_work(value, io.BytesIO(), receiver)
    except Exception:
        return False
    return True


def receive(file: IO[bytes]) -> tuple[Any, Originals]:
    """Read what `send` wrote, first bringing the user's modules to the caller's state."""
    codes = pickle.load(file)
    if codes is None:
        return pickle.load(file), {}
    for code in codes:
        code.load()
    homeless: dict[Place, Any] = {}  # values of modules that another machine lacks
    while True:
        heading = pickle.load(file)
        if heading is None:
            break
        place, wanted, size = heading
        end = file.tell() + size
        if wanted in (_ALIAS, _BY_ATTRIBUTE) or _version(place.get()) != wanted:
            with contextlib.suppress(ImportError):
                value = WorkUnpickler(file, homeless).load()
                if place.module in sys.modules:
                    _put_in_place(place, value, wanted)
                else:
                    homeless[place] = value
        file.seek(end)
    work, users_code, copies = WorkUnpickler(file, homeless).load()
    recompile_outdated(Reach(users_code, quick=True))
    return work, copies


def _put_in_place(place: Place, value: Any, wanted: str) -> None:
    """Give a module a value that was sent. `wanted` is its version, or a word in place of that."""
    if wanted == _ALIAS:
        place.bind(value)
    elif wanted == _BY_ATTRIBUTE:
        if type(place.get()) is not value:
            place.bind(object.__new__(value))
    else:
        place.set(value)


def _culprit(users_code: object) -> str:
    """Name what cannot be pickled among the things that the code reaches, as far as we can tell."""
    reach = Reach(users_code)
    for value in reach.objects:
        if is_resource(value) or is_iterator(value) or numba_fields(value):
            try:
                cloudpickle.dumps(value)
            except Exception:
                return f"`{reach.name_of(value, 'argument')}`"
    return "the work"
