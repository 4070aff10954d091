"""What a user's code prints, logs and warns of, held until its results are known to count.

It is kept as a series of pickles in a file, so that memory stays bounded, and is then given to the
caller's own streams and handlers.
"""

import contextlib
import logging
import pickle
import shutil
import sys
import tempfile
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

from cardsim_parallel.basics.sent_classes import ClassKeepingUnpickler
from cardsim_parallel.errors import temporary_folder_error
from cardsim_parallel.messages.progress import bars_cleared
from cardsim_parallel.usercode.writes import our_own_writes

IN_MEMORY_BYTES = 1_000_000
TEXT_CHARACTERS = 50_000  # that are gathered into one entry
STAND_IN_HANDLER = logging.NullHandler()  # in a worker, for the caller's own

# For each file, the warnings that were shown once already, as a module's __warningregistry__ is.
_registries: defaultdict[str, dict[Any, Any]] = defaultdict(dict)


class Printed(NamedTuple):
    stream: str  # "stdout" or "stderr"
    text: str

    def show(self) -> None:
        stream = getattr(sys, self.stream)
        if stream:
            _write(stream, self.text)


class Logged(NamedTuple):
    fields: dict[str, Any]  # of a LogRecord
    filtered: bool  # by the caller's logger already
    handled: bool = False  # by a handler in the worker, so it needs none of last resort

    def show(self) -> None:
        record = logging.makeLogRecord(self.fields)
        logger = logging.getLogger(record.name)
        with bars_cleared():
            if self.filtered:
                logger.callHandlers(record)
            elif logger.hasHandlers() or not self.handled:
                logger.handle(record)


class Warned(NamedTuple):
    text: str
    category: type[Warning]
    file: str
    line: int
    module: str

    def show(self) -> None:
        with bars_cleared():
            registry = _registries[self.file]
            warnings.warn_explicit(
                self.text, self.category, self.file, self.line, self.module, registry
            )


class Output:
    """The output of one `Work`, in one process.

    Attributes:
        size: Roughly how many bytes it holds.
    """

    def __init__(self, is_live: Callable[[], bool] | None = None) -> None:
        """Start empty. In the caller's own process, `is_live` says when output need not wait."""
        self.size = 0
        self._is_live = is_live
        self._muted = False  # whether live output is dropped
        self._holding = False
        self._file: IO[bytes] | None = None
        self._failure: OSError | None = None  # of that file
        # The latest texts of one stream, which are yet to be joined into an entry.
        self._stream = ""
        self._texts: list[str] = []
        self._characters = 0
        self._other_threads: set[int | None] = set()
        self._handlers = {handler for logger in every_logger() for handler in logger.handlers}
        self._handlers.add(STAND_IN_HANDLER)

    @contextlib.contextmanager
    def holding(self, again: bool = False) -> Iterator[None]:
        """Take the output of this thread, and of any that it starts.

        `again` says that the live part of it has been shown once already.
        """
        all_threads = {thread.ident for thread in threading.enumerate()}
        self._other_threads = all_threads - {threading.get_ident()}
        streams = {name: getattr(sys, name) for name in ("stdout", "stderr")}
        stand_ins = {name: _StandIn(self, name, stream) for name, stream in streams.items()}
        call_handlers = logging.Logger.callHandlers

        def take_record(logger: logging.Logger, record: logging.LogRecord) -> None:
            self._take_record(logger, record, call_handlers)

        # A handler of our own would miss a logger that does not propagate, and would double others.
        logging.Logger.callHandlers = take_record  # type: ignore[method-assign,assignment]
        vars(sys).update(stand_ins)
        self._holding = True
        self._muted = again
        try:
            yield
        finally:
            self._holding = False
            if logging.Logger.callHandlers is take_record:
                logging.Logger.callHandlers = call_handlers  # type: ignore[method-assign]
            for name, stream in streams.items():
                if getattr(sys, name) is stand_ins[name]:
                    setattr(sys, name, stream)

    @property
    def shows_at_once(self) -> bool:
        """Whether what this thread prints now goes straight to its stream."""
        return not self._is_ours() or bool(self._is_live and self._is_live())

    def hold(self, entry: Printed | Logged | Warned, dumps: Any = pickle.dumps) -> None:
        """Keep an entry to be shown later. `dumps` pickles it."""
        self._end_text()
        if self._file is None:
            self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        pickled = dumps(entry)
        self.size += len(pickled)
        if self._failure:
            return
        is_on_disk = self.size > IN_MEMORY_BYTES
        try:
            if is_on_disk:
                with our_own_writes():
                    self._file.write(pickled)
            else:
                self._file.write(pickled)
        except OSError as error:  # it must not reach the `print`, and pass for that code's failure
            self._failure = error

    def drop(self) -> None:
        """Forget all that it holds."""
        if self._file:
            with contextlib.suppress(OSError):  # it may fail to write what is not wanted anyway
                self._file.close()
        self._failure = None
        self._file = None
        self._texts = []
        self._characters = 0
        self.size = 0

    def move_to(self, file: IO[bytes]) -> int:
        """Write all that it holds for `show_output`, and return the size of that."""
        self._rewind()
        size = self.size
        if self._file:
            shutil.copyfileobj(self._file, file)
        self.drop()
        return size

    def show(self) -> None:
        """Give all that it holds to this process's streams and handlers, and then forget it."""
        try:
            self._rewind()
        except OSError as error:
            raise temporary_folder_error(error) from error
        try:
            if self._file:
                show_output(self._file, self.size)
        finally:
            self.drop()

    def take_text(self, name: str, stream: IO[str] | None, text: str) -> None:
        """Hold text that was written to `sys.<name>`, or pass it on to the real `stream`."""
        if not self._is_ours():
            if stream:
                stream.write(text)
        elif self._is_live and self._is_live():
            if stream and not self._muted:
                _write(stream, text)
        else:
            if name != self._stream or self._characters >= TEXT_CHARACTERS:
                self._end_text()
            self._stream = name
            self._texts.append(text)
            self._characters += len(text)

    def _take_record(
        self, logger: logging.Logger, record: logging.LogRecord, call_handlers: Any
    ) -> None:
        """Hold a log record, or pass it on to `call_handlers`, which is logging's own method."""
        is_here = self._is_live is not None  # in the caller's own process
        if not self._is_ours():
            call_handlers(logger, record)
        elif self._is_live and self._is_live():
            if not self._muted:
                with our_own_writes(), bars_cleared():
                    call_handlers(logger, record)
        elif self._has_new_handler(logger):  # such as a file that the body opens for itself
            call_handlers(logger, record)
            if not is_here:
                self.hold(Logged(_plain_fields(record), filtered=False, handled=True))
        else:
            self.hold(Logged(_plain_fields(record), filtered=is_here))

    def _rewind(self) -> None:
        """Get ready to read all that it holds. Raises OSError if any of that could not be kept."""
        self._end_text()
        try:
            if self._failure:
                raise self._failure
            if self._file:
                self._file.seek(0)
        except OSError:
            self.drop()
            raise

    def _is_ours(self) -> bool:
        """Tell whether the output of the current thread is being taken."""
        return self._holding and threading.get_ident() not in self._other_threads

    def _has_new_handler(self, logger: logging.Logger | None) -> bool:
        """Tell whether the logger's records reach a handler that was added after we began."""
        while logger:
            if not self._handlers.issuperset(logger.handlers):
                return True
            if not logger.propagate:
                break
            logger = logger.parent
        return False

    def _end_text(self) -> None:
        """Join the latest texts, and hold them as one entry."""
        if self._texts:
            texts = self._texts
            self._texts = []  # first, since `hold` calls this again
            self._characters = 0
            self.hold(Printed(self._stream, "".join(texts)))


class _StandIn:
    """For `sys.stdout` or `sys.stderr`."""

    def __init__(self, output: Output, name: str, stream: IO[str] | None) -> None:
        self._output = output
        self._name = name
        self._stream = stream

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self._output.take_text(self._name, self._stream, text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        if self._stream and self._output.shows_at_once:
            with our_own_writes():
                self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def show_output(file: IO[bytes], size: int) -> None:
    """Show the entries that `Output.move_to` wrote in the file's next `size` bytes."""
    end = file.tell() + size
    while file.tell() < end:
        ClassKeepingUnpickler(file).load().show()
    if size and sys.stdout:
        sys.stdout.flush()


def every_logger() -> list[logging.Logger]:
    loggers: list[logging.Logger] = [logging.root]
    for entry in list(logging.root.manager.loggerDict.values()):
        if isinstance(entry, logging.Logger):  # the others are placeholders
            loggers.append(entry)
    return loggers


def _write(stream: IO[str], text: str) -> None:
    with our_own_writes(), bars_cleared(stream, text):
        stream.write(text)


def _plain_fields(record: logging.LogRecord) -> dict[str, Any]:
    """Copy a log record, making its message while its arguments are as they were logged."""
    try:
        message = record.getMessage()
    except Exception:  # logging reports a bad format without raising
        message = f"{record.msg!r} % {record.args!r}"
    trace = None
    if record.exc_info:
        trace = logging.Formatter().formatException(record.exc_info)
    fields = vars(record) | {"msg": message, "args": None, "exc_info": None}
    fields["exc_text"] = record.exc_text or trace
    for name, value in fields.items():
        if not isinstance(value, str | int | float | None):
            try:
                pickle.loads(pickle.dumps(value))
            except Exception:
                fields[name] = repr(value)
    return fields
