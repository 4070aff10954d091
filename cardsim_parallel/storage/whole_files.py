"""Writing a file beside its place, and renaming it only once it is whole."""

import contextlib
import hashlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from cardsim_parallel.basics.lease import guard_of
from cardsim_parallel.errors import InputError, RunError
from cardsim_parallel.messages import advice

# Windows will not replace a file while anyone is reading it. These add up to five seconds.
READER_PAUSES = [0.01 * 2**attempt for attempt in range(9)]


def replace_files(
    contents: Mapping[Path, bytes], durable: bool, with_drafts: Iterable[Path]
) -> None:
    """Write a draft of each file, and then rename them in order. A full disk changes none.

    Args:
        contents: The bytes of each file, by its path.
        durable: Wait until the files would survive a power cut.
        with_drafts: Further files, whose drafts have been written already. They are renamed first.
    """
    with contextlib.ExitStack() as stack:
        for path, content in contents.items():
            stack.callback(draft_of(path).unlink, missing_ok=True)
            with _naming(path), draft_of(path).open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        for path in (*with_drafts, *contents):
            rename_draft(path)
    if durable:
        for folder in {path.parent for path in contents}:
            sync_names(folder)


def draft_of(path: Path) -> Path:
    """Say where to write a file first. In a folder that has been lost, that leads nowhere."""
    lease = guard_of(path)
    if lease is None:
        return path.with_name(f".cardsim.{path.name[-200:]}.tmp")
    path_hash = hashlib.sha256(os.fsencode(path.absolute())).hexdigest()
    return lease.drafts / path_hash[:32]


def discard(path: Path) -> None:
    """Delete a file if it is there, by way of its draft."""
    draft = draft_of(path)
    with contextlib.suppress(FileNotFoundError):
        path.replace(draft)
        try:
            draft.unlink()
        except OSError:
            draft.replace(path)
            raise


def make_folder(path: Path) -> None:
    """Make a folder if it is not there, by way of its draft."""
    if not path.is_dir():
        draft_of(path).mkdir()
        rename_draft(path)


def link_or_copy(source: Path, path: Path) -> None:
    """Put a hard link to `source` at `path` or, failing that, a copy."""
    draft = draft_of(path)
    try:
        os.link(source, draft)
    except OSError:  # a file system without links
        shutil.copy2(source, draft)
    rename_draft(path)
    draft.unlink(missing_ok=True)  # a rename leaves it, if the two were one file already


def renew(path: Path) -> None:
    """Put a copy in a file's place, so that whoever has the old one open cannot change it."""
    try:
        shutil.copy2(path, draft_of(path))
        with draft_of(path).open("r+b") as file:
            os.fsync(file.fileno())
        rename_draft(path)
    finally:
        draft_of(path).unlink(missing_ok=True)


def rename_draft(path: Path) -> None:
    """Put a file's draft in its place, and try again for a while if a reader is in the way."""
    with _naming(path):
        for pause in READER_PAUSES:
            with contextlib.suppress(PermissionError):
                draft_of(path).replace(path)
                return
            time.sleep(pause)
        draft_of(path).replace(path)


@contextlib.contextmanager
def new_file(path: Path, force: bool, kind: str) -> Iterator[Any]:
    """Open a file that a user asks for. `kind` is "t" for text, or "b" for bytes."""
    check_new_file(path, force)
    is_device = path.exists() and not path.is_file()  # such as a pipe, which has nothing to lose
    if is_device:
        target = path
        written = path
    else:
        target = path.resolve()
        written = draft_of(target)
    encoding = "utf-8" if kind == "t" else None
    with contextlib.ExitStack() as stack:
        try:
            file = written.open("w" + kind, encoding=encoding)
        except OSError as error:
            raise InputError(f"{path} cannot be written ({error.strerror})") from None
        if not is_device:
            stack.callback(written.unlink, missing_ok=True)
        with write_errors(), _naming(path):
            with file:
                yield file
            if not is_device:
                check_new_file(path, force)  # a long export gives another program time to make it
                if target.exists():
                    shutil.copymode(target, written)
                rename_draft(target)


def check_new_file(path: Path, force: bool) -> None:
    """Refuse a file that exists, unless `force` is given; and refuse one that is read-only."""
    if os.path.lexists(path) and not force:
        raise InputError(
            f"{path} exists; choose another name, or replace it with {advice.switch('force')}"
        )
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"{path} cannot be written (it is read-only)")


def write_new_file(path: Path, content: bytes, force: bool) -> None:
    with new_file(path, force, "b") as file:
        file.write(content)


def sync_names(folder: Path) -> None:
    """Put a folder's list of files on disk. Windows, and some file systems, have no way to."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextlib.contextmanager
def write_errors() -> Iterator[None]:
    """Turn a full or failing disk into a clear error, and not a traceback."""
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) or error.errno is None:
            raise
        raise RunError(f"{error.filename or 'cannot write'}: {error.strerror}") from error


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Make an error name the file, and not its draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
