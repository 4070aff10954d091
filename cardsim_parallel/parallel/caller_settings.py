"""What a user's code finds around it, made the same in a worker as in the calling process."""

import contextlib
import decimal
import inspect
import logging
import sys
import warnings
from collections.abc import Iterator
from typing import Any, cast

import cloudpickle
import numpy as np

from cardsim_parallel.basics.sent_classes import unpickled
from cardsim_parallel.parallel.output import STAND_IN_HANDLER, Output, Warned, every_logger
from cardsim_parallel.usercode.library_settings import pickled_settings, using_settings

WORKERS_OWN_FRAMES = 50  # more than a worker has beneath the user's code


class CallerSettings:
    """The caller's settings for float errors, decimals, recursion, logs, warnings and libraries."""

    def __init__(self) -> None:
        """Record the settings of this process, as they are now."""
        self.float_errors: dict[str, Any] = {**np.geterr(), "call": np.geterrcall()}
        self.decimal_context = decimal.getcontext().copy()
        self.recursion_limit = sys.getrecursionlimit() + WORKERS_OWN_FRAMES
        self.log_levels = {logger.name: logger.level for logger in every_logger()}
        self.logs_configured = bool(logging.root.handlers)
        self.logs_disabled = logging.root.manager.disable
        self.of_libraries = pickled_settings()
        # Each by itself, since a worker may lack the library that one of them is about.
        self.filters: list[bytes] = []
        for entry in warnings.filters:
            with contextlib.suppress(Exception):
                self.filters.append(cloudpickle.dumps(entry))

    @contextlib.contextmanager
    def entered(self, output: Output) -> Iterator[None]:
        """Apply them in a worker. Warnings that pass the filters go into `output`."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(np.errstate(**self.float_errors))
            stack.enter_context(decimal.localcontext(self.decimal_context))
            stack.enter_context(using_settings(self.of_libraries))
            stack.enter_context(warnings.catch_warnings())
            self._take_warnings(output)
            stack.callback(sys.setrecursionlimit, sys.getrecursionlimit())
            sys.setrecursionlimit(max(self.recursion_limit, sys.getrecursionlimit()))
            self._apply_log_settings(stack)
            yield

    def _apply_log_settings(self, stack: contextlib.ExitStack) -> None:
        """Set up logging as it is in the caller, until the stack is closed."""
        for name, level in self.log_levels.items():
            logger = logging.getLogger(name)
            if logger.level != level:
                stack.callback(logger.setLevel, logger.level)
                logger.setLevel(level)
        if self.logs_configured:  # so that `basicConfig` does nothing, as in the caller
            logging.root.addHandler(STAND_IN_HANDLER)
            stack.callback(logging.root.removeHandler, STAND_IN_HANDLER)
        if logging.root.manager.disable != self.logs_disabled:
            stack.callback(logging.disable, logging.root.manager.disable)
            logging.disable(self.logs_disabled)

    def _take_warnings(self, output: Output) -> None:
        """Filter warnings as the caller does, and hold in `output` those that would be shown."""

        def record(message: object, category: type[Warning], file: str, line: int, *_: Any) -> None:
            frame = inspect.currentframe()
            while frame and frame.f_code.co_filename != file:
                frame = frame.f_back
            module = ""
            if frame:
                module = frame.f_globals.get("__name__", "")
            output.hold(Warned(str(message), category, file, line, module), cloudpickle.dumps)

        filters = []
        for pickled in self.filters:
            with contextlib.suppress(Exception):
                filters.append(unpickled(pickled))
        warnings.resetwarnings()
        cast(list[Any], warnings.filters).extend(filters)
        warnings.showwarning = cast(Any, record)
