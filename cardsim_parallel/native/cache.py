"""Machine code on disk: a file for each version of each kernel, with a checksum.

The cache only saves time. A file that is missing, damaged or cannot be written means compiling
again, and files are replaced whole, so processes need no lock.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import re
import shutil
import tempfile
import time
from pathlib import Path

FOLDER_VARIABLE = "CARDSIM_CACHE"
SUFFIX = ".kernel"
UNUSED_SECONDS = 30 * 24 * 3600
CHECKSUM_BYTES = 32  # at the start of each file


@functools.cache
def cache_folder() -> Path:
    """The usual folder if it can be written, and otherwise one that lasts for this process."""
    folder = Path(os.environ.get(FOLDER_VARIABLE) or _users_cache()).absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="cardsim-cache-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def read(key: str) -> bytes | None:
    """Read the machine code stored under a key. Give None if it is missing or damaged."""
    try:
        path = cache_folder() / f"{key}{SUFFIX}"
        content = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # which shows that it is still in use
    checksum = content[:CHECKSUM_BYTES]
    code = content[CHECKSUM_BYTES:]
    if checksum != _checksum(key, code):
        return None
    return code


def write(key: str, code: bytes) -> None:
    """Store machine code under a key, if the disk allows."""
    with contextlib.suppress(OSError):
        _prune()
        draft = cache_folder() / f"{key}.{os.getpid()}{SUFFIX}"
        try:
            draft.write_bytes(_checksum(key, code) + code)
            draft.replace(draft.with_name(f"{key}{SUFFIX}"))
        finally:
            draft.unlink(missing_ok=True)


@functools.cache
def _prune() -> None:
    """Remove our files that have long been unused. Being cached, it runs once in a process."""
    for path in cache_folder().iterdir():
        with contextlib.suppress(OSError):
            is_ours = re.fullmatch(rf"[0-9a-f]{{24}}(\.\d+)?\{SUFFIX}", path.name)
            if is_ours and time.time() - path.stat().st_mtime > UNUSED_SECONDS:
                path.unlink()


def _checksum(key: str, code: bytes) -> bytes:
    """It covers the key, so that one kernel's file under another's name is noticed too."""
    return hashlib.sha256(key.encode() + code).digest()


def _users_cache() -> Path:
    import platformdirs  # here, since workers are told the folder

    return platformdirs.user_cache_path("cardsim-parallel", appauthor=False)
