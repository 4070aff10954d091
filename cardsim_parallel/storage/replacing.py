"""Making room in a results folder. What was there is kept until what replaces it is whole."""

import contextlib
import time
from collections.abc import Iterable, Iterator

from cardsim_parallel import advice
from cardsim_parallel.errors import InputError
from cardsim_parallel.notices import Notify
from cardsim_parallel.storage.folder import RUN_INFO, Destination, Folder

A_RUN = "another run, or an unfinished one"
CHEAP_SECONDS = 10  # new work that fails within this is worth less than what it was to replace


class Room:
    """Leave to write new results into a folder. Making one refuses, if there is no leave."""

    def __init__(
        self,
        folder: Folder,
        destination: Destination,
        names: Iterable[str],
        *,
        holds_the_same: bool = False,
        holds_nothing: bool = False,
        holding: str | None = None,
    ) -> None:
        """Check that the files `names` may be written.

        Args:
            holds_the_same: The folder holds the very results that are to be made.
            holds_nothing: Its checkpoint has no trials.
            holding: What is there, if that is known not to be a run that could go on.
        """
        folder.check_free([RUN_INFO, *names])
        self._folder, self._holds_the_same = folder, holds_the_same
        self._is_empty = holds_nothing or folder.has_no_results()
        self._replaces = holds_the_same or destination.if_occupied == "replace"
        if destination.if_occupied == "refuse" and not (self._is_empty or self._replaces):
            going_on = f"go on with it by `{advice.command('resume', folder.path)}`, "
            raise InputError(
                f"{folder.path} holds {holding or A_RUN}; choose another folder, "
                f"{'' if holding else going_on}or replace it with {advice.switch('force')}"
            )

    @contextlib.contextmanager
    def taken(self, notify: Notify) -> Iterator[None]:
        """Clear our earlier files away, and write the new ones within this.

        Those that are being replaced wait in a folder within. They come back if the new work comes
        to nothing, and go when it is whole, now or after a resume (see `locked`).
        """
        folder = self._folder
        if self._is_empty:
            folder.remove(folder.files)
            folder.info = {}
        elif not self._replaces:
            notify(f"Moved the earlier results in {folder.path} to {folder.move_aside()}")
        if self._is_empty or not self._replaces:
            yield
            return
        earlier, started, failure = folder.set_aside(), time.monotonic(), None
        try:
            yield
        except BaseException as error:
            failure = None if isinstance(error, BrokenPipeError) else error  # as after `| head`
            raise
        finally:
            is_cheap = isinstance(failure, Exception) and time.monotonic() - started < CHEAP_SECONDS
            is_futile = isinstance(failure, InputError) or is_cheap or not folder.trials_stored()
            if failure or not folder.is_whole():
                if is_futile or self._holds_the_same:
                    folder.put_back(earlier)
                    notify(f"The earlier results in {folder.path} are left as they were.")
                else:
                    notify(f"The earlier results wait in {earlier} until the new ones are whole.")
            else:
                folder.discard_replaced()
