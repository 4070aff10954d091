"""A workbook's sheets as CSV text, within limits of size and memory."""

import contextlib
import functools
import io
import json
import re
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import psutil

from cardsim_parallel.errors import InputError
from cardsim_parallel.inputs.textfiles import DATA_MB, MB

ZIP = b"PK\x03\x04"  # as .xlsx and .ods begin
OLD_EXCEL = b"\xd0\xcf\x11\xe0"
MEMORY_MB = 600  # for the process that reads one
LOOK_SECONDS = 0.02
CURE = "save the table that you want as CSV"


def is_workbook(start: bytes) -> bool:
    return start.startswith((ZIP, OLD_EXCEL))


@functools.lru_cache(maxsize=2)  # each point of a sweep names the same files
def read_workbook(content: bytes) -> dict[str, bytes]:
    """Give each visible sheet that holds anything, by its name."""
    if content.startswith(ZIP):
        _check_unpacked_size(content)
    sheets = {}
    for name, text in json.loads(_read_apart(content)).items():
        if text.strip(',"\n'):
            sheets[name] = text.encode(errors="replace")
    if not sheets:
        raise InputError("is a workbook whose sheets are all empty")
    return sheets


def _check_unpacked_size(content: bytes) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > DATA_MB * MB:
                raise InputError(f"unpacks to more than the limit of {DATA_MB} MB; {CURE}")
            is_sound = archive.testzip() is None  # which finds a part that is larger than it says
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        is_sound = False
    if not is_sound:
        raise InputError(f"is a damaged or protected workbook; {CURE}")


def _read_apart(content: bytes) -> bytes:
    """Run workbook_reader.py, and end it if it takes too much memory."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("workbook_reader.py"))]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            output, errors = _watched(process, content)
        finally:
            process.kill()
    if re.search(rb"memory|cell limit", errors, re.IGNORECASE):
        raise _too_large()
    if process.returncode:
        raise InputError(f"is not a workbook that can be read, or has a password; {CURE}")
    return output


def _watched(process: "subprocess.Popen[bytes]", content: bytes) -> tuple[bytes, bytes]:
    assert process.stdin
    with contextlib.suppress(BrokenPipeError), process.stdin:
        process.stdin.write(content)
    process.stdin = None
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=LOOK_SECONDS)
        with contextlib.suppress(psutil.Error):
            if psutil.Process(process.pid).memory_info().rss > MEMORY_MB * MB:
                raise _too_large()


def _too_large() -> InputError:
    return InputError(
        f"would take more than the limit of {MEMORY_MB} MB to read. Clear any stray cell far from "
        f"the table, or {CURE}"
    )
