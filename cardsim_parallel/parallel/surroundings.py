"""What a user's code finds around it, made the same in a worker as in the calling process."""

import contextlib
import inspect
import pickle
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import cloudpickle
import numpy as np

# For each file, the warnings that were shown once already, as a module's __warningregistry__ is.
_registries: defaultdict[str, dict[Any, Any]] = defaultdict(dict)


class Raised(NamedTuple):
    """A warning, on its way from a worker to the caller."""

    text: str
    category: type[Warning]
    file: str
    line: int
    module: str

    def show(self) -> None:
        registry = _registries[self.file]
        warnings.warn_explicit(
            self.text, self.category, self.file, self.line, self.module, registry
        )


class Surroundings:
    def __init__(self) -> None:
        """Those of this process, as they are now."""
        self.float_errors: dict[str, Any] = {**np.geterr(), "call": np.geterrcall()}
        # Each by itself, since a worker may lack the library that one of them is about.
        self.filters: list[bytes] = []
        for entry in warnings.filters:
            with contextlib.suppress(Exception):
                self.filters.append(cloudpickle.dumps(entry))

    @contextlib.contextmanager
    def entered(self, raised: list[Raised]) -> Iterator[None]:
        """In a worker. Warnings that pass the filters go into `raised`, and not to its stderr."""

        def record(message: object, category: type[Warning], file: str, line: int, *_: Any) -> None:
            frame = inspect.currentframe()
            while frame and frame.f_code.co_filename != file:
                frame = frame.f_back
            module = frame.f_globals.get("__name__", "") if frame else ""
            raised.append(Raised(str(message), category, file, line, module))

        filters = []
        for pickled in self.filters:
            with contextlib.suppress(Exception):
                filters.append(pickle.loads(pickled))
        with warnings.catch_warnings(), np.errstate(**self.float_errors):
            warnings.resetwarnings()
            cast(list[Any], warnings.filters).extend(filters)
            warnings.showwarning = cast(Any, record)
            yield
