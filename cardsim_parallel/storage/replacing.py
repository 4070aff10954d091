"""Making room in a results folder. What was there is kept until what replaces it is whole."""

import contextlib
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cardsim_parallel.errors import InputError
from cardsim_parallel.messages import advice
from cardsim_parallel.messages.notices import Notify
from cardsim_parallel.storage.folder import Destination, Folder
from cardsim_parallel.storage.formats import RUN_INFO

CHEAP_SECONDS = 10  # new work that fails within this is worth less than what it was to replace


class Contents(NamedTuple):
    """What is known of the results that are in the way."""

    words: str | None = None  # what they are, unless they may be a run that could go on
    are_empty: bool = False  # their checkpoint has no trials
    are_the_same: bool = False  # as those that are to be made, so that no leave is needed
    beat_unfinished: bool = False  # they come back unless the new ones are finished at once


@contextlib.contextmanager
def making_room(
    folder: Folder, destination: Destination, names: Iterable[str], old: Contents, notify: Notify
) -> Iterator[None]:
    """Clear our earlier files away, or refuse to. Write the new files within this block.

    Args:
        folder: The folder, which is locked.
        destination: Says what to do with earlier results.
        names: The files that are to be written.
        old: What is known of the earlier results.
        notify: Tells the user where those have gone.
    """
    folder.check_free([RUN_INFO, *names])
    if old.are_empty or folder.has_no_results():
        folder.remove(folder.files)
        folder.info = {}
        yield
    elif old.are_the_same or destination.if_occupied == "replace":
        needs_whole = old.are_the_same or old.beat_unfinished
        with _replacing(folder, needs_whole, notify):
            yield
    elif destination.if_occupied == "move-aside":
        aside = folder.move_aside()
        notify(f"Moved the earlier results in {folder.path} to {aside}")
        yield
    else:
        raise _occupied(folder, old)


def _occupied(folder: Folder, old: Contents) -> InputError:
    """Make the error that says what is in the way, and what can be done about it."""
    what = old.words
    cures = "choose another folder, "
    if not what:
        what = "another run, or an unfinished one"
        cures += f"go on with it by `{advice.command('resume', folder.path)}`, "
    return InputError(
        f"{folder.path} holds {what}; {cures}or replace it with {advice.switch('force')}"
    )


@contextlib.contextmanager
def _replacing(folder: Folder, needs_whole: bool, notify: Notify) -> Iterator[None]:
    """Keep the earlier results in a folder within this one.

    They come back if the new work comes to nothing. They go when it is whole, now or after a
    resume: see `locked`. With `needs_whole`, they come back unless it is whole as the block ends.
    """
    earlier = folder.set_aside()
    started = time.monotonic()
    failure: BaseException | None = None
    try:
        yield
    except BrokenPipeError:  # as after `| head`, which does the results no harm
        raise
    except BaseException as error:
        failure = error
        raise
    finally:
        failed_soon = isinstance(failure, Exception) and time.monotonic() - started < CHEAP_SECONDS
        was_refused = isinstance(failure, InputError)
        if not failure and folder.is_whole():
            folder.discard_replaced()
        elif needs_whole or failed_soon or was_refused or not folder.trials_stored():
            folder.put_back(earlier)
            notify(f"The earlier results in {folder.path} are left as they were.")
        else:
            notify(f"The earlier results wait in {earlier} until the new ones are whole.")
