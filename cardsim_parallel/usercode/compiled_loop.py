"""Running the iterations of a numba function in a loop that numba compiles too.

It is imported only once the user has imported numba.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numba.core import types
from numba.extending import intrinsic

from cardsim_parallel.basics.arrays import Array
from cardsim_parallel.usercode.beacon import IDLE
from cardsim_parallel.usercode.fingerprint import fingerprint
from cardsim_parallel.usercode.iteration_rng import array_at, state_memory
from cardsim_parallel.usercode.seed_kernel import pcg64_states
from cardsim_parallel.usercode.seed_words import BLOCK, block_words
from cardsim_parallel.usercode.sources import GLOBALS_KEY, NUMBA_STATE_BYTES, WORDS_EACH

CHUNK = 2**14  # iterations whose states fit the processor's cache; it divides 2**32
MT_WORDS = 624
LONGEST_SECONDS = 0.1  # of one call. Its iterations may turn out far dearer than the last ones

# numba's own annotations mislead a type checker about how these are called.
_Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_compiled: _Decorator = numba.njit(forceinline=True)
_releasing_gil: _Decorator = numba.njit(nogil=True)  # so that a timer's thread can run meanwhile
_intrinsic: _Decorator = cast(Any, intrinsic)


class LoopResults(NamedTuple):
    """What some iterations gave, as far as one that raised an error, or until time ran out.

    Attributes:
        values: A list; or if they are plain numbers and that was asked for, an array, whose fields
            are the members of a tuple.
        fields: The names of a named tuple's members.
    """

    values: list[Any] | Array
    error: Exception | None
    fields: Sequence[str] = ()


class CompiledLoop:
    """Calls `body(rng, *arguments)`; or if it has items, `body(item, rng)`."""

    def __init__(self, body: Any, arguments: tuple[Any, ...], items: Array | None) -> None:
        """Compile it. Raises TypeError, or one of numba's errors, if the loop cannot take it."""
        self._rng, self._memory = _generator()
        if self._memory is None:
            raise TypeError("this NumPy lays out its generators in a way that we do not know")
        if not body.targetoptions.get("nopython"):
            raise TypeError("it needs Python")
        body = _never_inlined(body)
        # Read-only arrays make numba refuse a body that writes to them.
        self._arguments = tuple(map(_read_only, arguments))
        if items is None:
            example = [self._rng, *self._arguments]
        else:
            example = [items[0], self._rng, *self._arguments]
        kinds = tuple(numba.typeof(argument) for argument in example)
        signature = body.typingctx.resolve_function_type(numba.typeof(body), kinds, {})
        if signature is None or signature.return_type == types.none:
            raise TypeError("it returns nothing for such arguments")
        self._returns = signature.return_type
        machine_code = body.overloads[signature.args].library
        self._loops = _loops(body, machine_code, items is not None)

    def run(
        self,
        seed: int,
        indices: range,
        items: Array | None,
        global_states: Mapping[int, int],
        as_array: bool,
        current: Array,
    ) -> LoopResults:
        """Run iterations, and at least one of them.

        Args:
            seed: Of the loop.
            indices: The iterations.
            items: Theirs, if the body takes items.
            global_states: The address of each of numba's generators that the body draws from.
            as_array: Whether to give plain numbers as an array.
            current: One cell, which is kept at the `i` that is running.
        """
        dtype = None
        if as_array:
            dtype = _dtype(self._returns)
        values: Any = []
        if dtype is not None:
            values = np.empty(len(indices), dtype)
        fields = getattr(self._returns, "fields", ())

        def run_chunk(start: int, stop: int, is_late: Array) -> int:
            """Run from `start` towards `stop`, into `values`. Returns the next `i` to run."""
            place = slice(start - indices.start, stop - indices.start)
            own, shared = self._seeding(seed, range(start, stop), global_states)
            chunk_items = None
            if items is not None:
                chunk_items = items[place]
            given = (self._rng, own, shared, chunk_items, self._arguments)
            if dtype is None:
                values.extend(self._loops.into_list(*given, current, is_late, start))
            else:
                self._loops.into_array(*given, current, is_late, start, values[place])
            return int(current[0]) + 1

        start = indices.start
        with _timer(LONGEST_SECONDS) as is_late:
            while start < indices.stop:
                end_of_chunk = start - start % CHUNK + CHUNK
                stop = min(indices.stop, end_of_chunk)
                current[0] = IDLE
                try:
                    start = run_chunk(start, stop, is_late)
                except Exception as error:
                    if current[0] == IDLE:  # no iteration had begun
                        raise
                    stop = int(current[0])
                    if dtype is None and start < stop:  # the error has taken their list with it
                        never_late = np.zeros(1, np.int64)
                        run_chunk(start, stop, never_late)
                    return LoopResults(values[: stop - indices.start], error, fields)
                if is_late[0]:
                    break
        return LoopResults(values[: start - indices.start], None, fields)

    def _seeding(self, seed: int, indices: range, addresses: Mapping[int, int]) -> tuple[Any, Any]:
        """Gather what the loop needs to seed these iterations.

        Args:
            seed: Of the loop.
            indices: The iterations.
            addresses: Of numba's generators, by their places among the global ones.

        Returns:
            The memory of `rng`, with a state for each iteration. And the memory of each of numba's
            generators, with a key for each iteration; or None, if there are none to seed.
        """
        assert self._memory
        states = pcg64_states(seed, indices)
        order = self._memory.order
        if order != sorted(order):
            states = states[order]
        own = (self._memory.words, self._memory.spare, states)
        if not addresses:
            return own, None
        words = _global_words(seed, indices, count=WORDS_EACH * (1 + max(addresses)))
        shared = []
        for place, address in addresses.items():
            state = array_at(address, NUMBA_STATE_BYTES).view(np.uint32)
            first_word = WORDS_EACH * place
            keys = words[:, first_word : first_word + WORDS_EACH]
            shared.append((state, keys))
        return own, tuple(shared)


def _global_words(seed: int, indices: range, count: int) -> Array:
    """Give `count` words that seed the global generators, in a row for each `i` from the first."""
    first_block, rows_before = divmod(indices.start, BLOCK)
    last_block = (indices.stop - 1) // BLOCK
    blocks = range(first_block, last_block + 1)
    words = np.concatenate([block_words(seed, block, count, (GLOBALS_KEY,)) for block in blocks])
    return words[rows_before:]


@contextlib.contextmanager
def _timer(seconds: float) -> Iterator[Array]:
    """Give a cell that turns from 0 to 1 after so long. It is quicker to read than a clock."""
    is_late = np.zeros(1, np.int64)
    timer = threading.Timer(seconds, is_late.fill, [1])
    timer.start()
    try:
        yield is_late
    finally:
        timer.cancel()
        timer.join()


def _never_inlined(body: Any) -> Any:
    """Give a body that keeps its own options. Inlined, it would take those of the loop."""
    if body.targetoptions.get("inline", "never") == "never":
        return body
    return _copy_of(body, fingerprint(body))


@functools.lru_cache(maxsize=32)
def _copy_of(body: Any, version: str) -> Any:
    """Copy a body without its inlining. Once its globals change, it has another `version`."""
    copy = type(body)(body.py_func, body.locals, body.targetoptions | {"inline": "never"})
    if not body._can_compile:  # it was given its signatures
        for compiled in body.overloads.values():
            copy.compile(compiled.signature)
        copy.disable_compile()
    return copy


class _Loops(NamedTuple):
    into_list: Any
    into_array: Any


@functools.lru_cache(maxsize=32)
def _loops(body: Any, machine_code: object, has_items: bool) -> _Loops:
    """Make the loops, which compile when first called. A recompiled body has new `machine_code`."""

    @_compiled
    def with_arguments(k: int, rng: Any, items: None, arguments: Any) -> Any:
        return body(rng, *arguments)

    @_compiled
    def with_item(k: int, rng: Any, items: Array, arguments: Any) -> Any:
        return body(items[k], rng)

    call_body = with_item if has_items else with_arguments

    @_compiled
    def call(k: int, rng: Any, own: Any, global_states: Any, items: Any, arguments: Any) -> Any:
        """Seed the generators for the chunk's iteration `k`, and run it. See `_seeding`."""
        words, spare, states = own
        words[0] = states[0, k]
        words[1] = states[1, k]
        words[2] = states[2, k]
        words[3] = states[3, k]
        spare[0] = 0
        if global_states is not None:
            for state, keys in global_states:
                _seed_mersenne_twister(state, keys[k])
        return call_body(k, rng, items, arguments)

    @_releasing_gil
    def into_list(
        rng: Any,
        own: Any,
        global_states: Any,
        items: Any,
        arguments: Any,
        current: Any,
        is_late: Any,
        first: int,
    ) -> Any:
        values = []
        states = own[2]  # a column for each iteration
        for k in range(states.shape[1]):
            _publish(current, first + k)
            values.append(call(k, rng, own, global_states, items, arguments))
            if _read_shared(is_late):
                break
        return values

    @_releasing_gil
    def into_array(
        rng: Any,
        own: Any,
        global_states: Any,
        items: Any,
        arguments: Any,
        current: Any,
        is_late: Any,
        first: int,
        values: Any,
    ) -> None:
        for k in range(len(values)):
            _publish(current, first + k)
            _store(values, k, call(k, rng, own, global_states, items, arguments))
            if _read_shared(is_late):
                break

    return _Loops(into_list, into_array)


@_intrinsic
def _store(typing_context: Any, values: Any, place: Any, value: Any) -> Any:
    """Do `values[place] = value`, also for a tuple, which lies in memory as a record does."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = context.make_array(values)(context, builder, arguments[0]).data
        typed = builder.bitcast(start, context.get_data_type(value).as_pointer())
        context.pack_value(builder, value, arguments[2], builder.gep(typed, [arguments[1]]))
        return context.get_dummy_value()

    return types.void(values, types.intp, value), generate


@_intrinsic
def _publish(typing_context: Any, cell: Any, value: Any) -> Any:
    """Do `cell[0] = value`, which the optimizer may not put off: another process is reading it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = context.make_array(cell)(context, builder, arguments[0]).data
        builder.store_atomic(arguments[1], address, "monotonic", 8)
        return context.get_dummy_value()

    return types.void(cell, types.int64), generate


@_intrinsic
def _read_shared(typing_context: Any, cell: Any) -> Any:
    """Give `cell[0]`, which the optimizer may not read just once: another thread writes it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = context.make_array(cell)(context, builder, arguments[0]).data
        return builder.load_atomic(address, "monotonic", 8)

    return types.int64(cell), generate


@_compiled
def _seed_mersenne_twister(state: Array, key: Array) -> None:
    """Do Matsumoto and Nishimura's `init_by_array`, as `NumbaSource.seed_with_words` does."""
    words = state[1 : 1 + MT_WORDS]
    last = _FIRST_WORDS[0]
    for step in range(MT_WORDS):  # after the last word it comes round to the second
        i = step % (MT_WORDS - 1) + 1
        j = step % WORDS_EACH
        earlier = _FIRST_WORDS[i] if step < MT_WORDS - 1 else words[i]
        last = np.uint32((earlier ^ (last ^ last >> 30) * 1664525) + key[j] + j)
        words[i] = last
    for step in range(1, MT_WORDS):
        i = step % (MT_WORDS - 1) + 1
        last = np.uint32((words[i] ^ (last ^ last >> 30) * 1566083941) - i)
        words[i] = last
    words[0] = 0x80000000
    state[0] = MT_WORDS  # no word is left to draw
    state[1 + MT_WORDS] = 0  # and no spare normal


_FIRST_WORDS = np.random.RandomState(19650218).get_state(legacy=False)["state"]["key"]


@functools.cache
def _generator() -> tuple[np.random.Generator, Any]:
    """Make the one Generator of every loop. Loops take turns, and a compiled body holds none."""
    bits = np.random.PCG64(0)
    return np.random.Generator(bits), state_memory(bits)


def _read_only(value: Any) -> Any:
    """Give an argument in a form that the body cannot change, or raise TypeError."""
    if isinstance(value, tuple):
        members = map(_read_only, value)
        if hasattr(value, "_make"):  # a named tuple
            return value._make(members)
        return tuple(members)
    if type(value) is np.ndarray and value.dtype.kind in "biufc":
        view = value.view()
        view.flags.writeable = False
        return view
    is_function = isinstance(value, numba.core.dispatcher.Dispatcher)
    if value is None or is_function or isinstance(value, int | float | complex | str | np.number):
        return value
    raise TypeError(f"a condition holds a {type(value).__name__}; use a tuple or an array")


def _dtype(returns: Any) -> np.dtype[Any] | None:
    """Give the dtype of a real number, or of a tuple of them; None for anything else."""
    if _is_real_number(returns):
        return _number_dtype(returns)
    is_tuple = isinstance(returns, types.BaseTuple)
    if not is_tuple:
        return None
    members = list(returns)
    if not members or not all(_is_real_number(member) for member in members):
        return None
    fields = [("", _number_dtype(member)) for member in members]
    return np.dtype(fields, align=True)


def _is_real_number(numba_type: Any) -> bool:
    return isinstance(numba_type, types.Boolean | types.Integer | types.Float)


def _number_dtype(numba_type: Any) -> np.dtype[Any]:
    return np.dtype(str(types.unliteral(numba_type)))
