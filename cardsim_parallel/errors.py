"""The two ways things go wrong, which the command line turns into exit codes 2 and 1."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

TOO_LONG = "it ran past its time limit of "  # and the limit: how our TimeoutError starts


class InputError(ValueError):
    """A config, argument or file cannot be used. The message names the cause and the cure.

    No stored result is lost. Nearly all are raised before anything is played.
    """


class Refusal(InputError):
    """A fault of the whole loop, which `on_error="record"` must not count as one iteration's."""


class SpoiledResults(Refusal):
    """Results that have been played already are found to be wrong."""


class Interrupted(BaseException):
    """Ends an iteration in this process, or a wait for workers, after a request to stop."""


class RunError(RuntimeError):
    """A run failed after it had begun: the disk filled, say, or workers kept dying.

    If it had a results folder, the finished trials are there, and `resume` goes on from them.
    """


class Unplayable(RunError):
    """A failure of ours while an iteration was due, which must not count as that iteration's."""


class IterationError(RunError):
    """The body of a `parfor`, or the function of a study, raised an error, hung or crashed.

    Attributes:
        i: The iteration that raised it. In a study, that is the trial or the block, from 0.
        seed: The seed. `rerun(body, error.i, seed=error.seed)` repeats that iteration.
    """

    def __init__(self, i: int, seed: int, cause: str, where: str = "") -> None:
        super().__init__(i, seed, cause, where)
        self.i = i
        self.seed = seed
        # A cause is lost in pickling, and this one was never raised where it could be seen.
        if self.timed_out:
            _, _, message = cause.partition(": ")
            self.__cause__ = TimeoutError(message)

    @property
    def timed_out(self) -> bool:
        """Whether it was ended by `timeout`."""
        cause = self.args[2]
        return bool(cause.startswith(f"TimeoutError: {TOO_LONG}"))

    def __str__(self) -> str:
        _, _, cause, where = self.args
        return f"{where or 'iteration'} i={self.i} with seed={self.seed} raised {cause}"

    def as_stored(self) -> "IterationError":
        """Note that it comes from a folder, and was not raised just now."""
        self.add_note('It is stored from a call with on_error="record"; give that again to go on.')
        return self


@contextmanager
def error_context(source: object) -> Iterator[None]:
    """Put the name of the file or key being read in front of any InputError."""
    try:
        yield
    except InputError as error:
        message = str(error)
        if source:
            message = f"{source}: {message}"
        raise InputError(message) from None


def temporary_folder_error(error: OSError) -> Unplayable:
    return Unplayable(
        f"cannot start workers or use the temporary folder ({error.strerror}); "
        "free some space or point TMPDIR elsewhere"
    )


def suggestion(word: str, known: Iterable[str]) -> str:
    """Say what to try in place of a word that is not known."""
    choices = list(known)
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.8)
    anagrams = [choice for choice in by_lower if sorted(choice) == sorted(word.lower())]
    likely = nearest + anagrams
    if likely:
        return f"did you mean {by_lower[likely[0]]}?"
    return f"choose from {', '.join(choices)}"


def excerpt(text: str) -> str:
    """Quote a user's text, cut short enough for a message."""
    if len(text) > 40:
        text = text[:40] + "..."
    return repr(text)
