"""A claim on a folder that holds across machines, and that ends when its owner dies.

Shared file systems may lack `flock`, or keep it to one node. So a lease is an empty file whose name
tells of its owner, and which a small process touches every second. That process is not a thread,
since compiled code may hold the interpreter for hours.

An owner that is suspended may lose its lease at any instant, so looking before each write is not
enough. Every change is a rename through a folder of drafts, which is removed with the lease.
"""

import contextlib
import functools
import hashlib
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import time
import uuid
from pathlib import Path

from cardsim_parallel.messages.notices import notify

PREFIX = ".cardsim.lease+"  # then the host's name, its identity, the process and the time
DRAFTS_PREFIX = ".cardsim.drafts+"  # then the same
BEAT_SECONDS = 1
EXPIRY_SECONDS = 30  # of watching it not beat. Watching needs no two clocks to agree
LONG_SILENCE_SECONDS = 24 * 3600  # far beyond any difference between clocks
POLL_SECONDS = 0.2
CLOCK_SLACK_SECONDS = 5
_NAME = re.compile(re.escape(PREFIX) + r"([\w.-]*)\+(\w+)\+(\d{1,10})\+(\d{1,12})\+\w+")

# If its owner is killed, its input closes. It then removes the lease, and any folder named after.
KEEPER = f"""# lease tracker
import _signal, _thread, os, sys, time
for stop in _signal.SIGINT, _signal.SIGTERM:
    _signal.signal(stop, _signal.SIG_IGN)
def beat():
    while True:
        time.sleep({BEAT_SECONDS})
        try:
            os.utime(sys.argv[1])
        except OSError:
            pass
_thread.start_new_thread(beat, ())
sys.stdin.read()
os.remove(sys.argv[1])
for folder in sys.argv[2:]:
    import shutil
    shutil.rmtree(folder, ignore_errors=True)
"""

_held: set[str] = set()  # the names of this process's own leases
_guarding: dict[Path, "Lease"] = {}  # those that guard their folders, by folder


class InUse(Exception):
    """A live process has a lease on the folder. The argument names that process."""


class Lease:
    """This process's claim on a folder. It is held until it is released, or taken over.

    Attributes:
        file: The empty file that exists for just as long as the lease is held.
        drafts: Where to write files, once `guard` has been called.
        took_over: Whether the folder's last owner may be alive, and have a file open.
    """

    def __init__(self, folder: Path, is_temporary: bool = False) -> None:
        """Take a folder, or raise InUse. If we are killed, one that `is_temporary` is removed."""
        host = re.sub(r"[^\w.-]", "-", socket.gethostname())[:64]
        unique = f"{_identity(folder)}_{uuid.uuid4().hex[:8]}"
        owner = f"{host}+{_machine()}+{os.getpid()}+{int(time.time())}+{unique}"
        self.file = folder.absolute() / (PREFIX + owner)
        self.drafts = folder.absolute() / (DRAFTS_PREFIX + owner)
        self.took_over = False
        folder_to_remove = self.drafts
        if is_temporary:
            folder_to_remove = self.file.parent
        _held.add(self.file.name)
        try:
            self._claim(folder)
            self._keeper = subprocess.Popen(
                [sys.executable, "-IS", "-c", KEEPER, str(self.file), str(folder_to_remove)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except BaseException:
            self._give_up()
            raise

    def is_lost(self) -> bool:
        """Tell whether another process took the folder, while this one was suspended or cut off."""
        return is_gone(self.file)

    def guard(self) -> None:
        """Make the folder of drafts, through which this process changes the folder from now on."""
        self.drafts.mkdir()
        if self.is_lost():  # already, so nobody else would remove it
            self.drafts.rmdir()
        _guarding[self.file.parent] = self

    def release(self) -> None:
        """End the process that keeps the lease alive, and give the folder up."""
        self._keeper.kill()
        self._keeper.wait()
        assert self._keeper.stdin
        self._keeper.stdin.close()
        self._give_up()

    def _give_up(self) -> None:
        """Remove the lease's file, and its folder of drafts if it has one."""
        _held.discard(self.file.name)
        if _guarding.get(self.file.parent) is self:
            del _guarding[self.file.parent]
            shutil.rmtree(self.drafts, ignore_errors=True)
        with contextlib.suppress(OSError):  # it expires anyway
            self.file.unlink()

    def _claim(self, folder: Path) -> None:
        """Claim first, and then look. Of two that come at once, at least one sees the other."""
        while True:
            self.took_over |= check_unused(folder)
            self.file.touch(exist_ok=False)
            if [file.name for file in _leases(folder)] == [self.file.name]:
                return
            self.file.unlink()
            time.sleep(random.SystemRandom().uniform(0, POLL_SECONDS))


def guard_of(path: Path) -> Lease | None:
    """Give the lease that guards this path, if this process has one on a folder above it."""
    if _guarding:
        for folder in path.absolute().parents:
            if folder in _guarding:
                return _guarding[folder]
    return None


def is_gone(lease_file: Path) -> bool:
    return _last_beat(lease_file) is None


def check_unused(folder: Path) -> bool:
    """Raise InUse if a folder has a live lease. Remove dead ones, which may mean waiting.

    Returns whether it has removed one whose owner was only silent, and so may wake.
    """
    was_silent = False
    for file in _leases(folder):
        if _is_live(file):
            raise InUse(_owner(file))
        if not was_silent:
            was_silent = not _is_of_this_machine(file) and not is_gone(file)
        file.unlink(missing_ok=True)
    for drafts in folder.glob(f"{DRAFTS_PREFIX}*"):
        its_lease = folder / drafts.name.replace(DRAFTS_PREFIX, PREFIX)
        if is_gone(its_lease):
            _remove_drafts(drafts)
    return was_silent


def _is_live(file: Path) -> bool:
    """Tell whether a lease still holds its folder, which may mean watching it."""
    is_alive = _is_alive_at_sight(file)
    if is_alive is None:
        return _beats_in_time(file, EXPIRY_SECONDS)
    return is_alive and not _is_a_copy(file)


def _remove_drafts(drafts: Path) -> None:
    """Remove the folder of drafts of a lease that has ended."""
    # Rename it first, so that from that instant its owner's paths lead nowhere.
    renamed = drafts.with_name(DRAFTS_PREFIX + uuid.uuid4().hex)
    with contextlib.suppress(FileNotFoundError):  # another process has come first
        drafts.rename(renamed)
    shutil.rmtree(renamed, ignore_errors=True)


def _is_a_copy(file: Path) -> bool:
    """Tell whether a lease came here with a copy of a folder that is in use on this machine."""
    unique = file.name.split("+")[-1]
    identity, separator, _ = unique.partition("_")
    if not separator or identity == _identity(file.parent):
        return False
    return not _beats_in_time(file, 2.5 * BEAT_SECONDS)  # some file systems renumber their folders


def _identity(folder: Path) -> str:
    """Give a folder's inode number, which a copy of it does not share."""
    return f"{folder.stat().st_ino:x}"


def _is_of_this_machine(file: Path) -> bool:
    _, _, machine, *_ = file.name.split("+")
    return machine == _machine()


def is_abandoned(folder: Path) -> bool:
    """Tell, without waiting, whether a folder has a lease whose owner is surely dead."""
    return any(_is_alive_at_sight(file) is False for file in _leases(folder))


def _leases(folder: Path) -> list[Path]:
    return [file for file in folder.iterdir() if _NAME.fullmatch(file.name)]


def _owner(file: Path) -> str:
    _, host, _, pid, *_ = file.name.split("+")
    return f"{pid} on {host}"


def _is_alive_at_sight(file: Path) -> bool | None:
    """Tell whether a lease's owner is alive. None means that only watching it can tell."""
    _, _, machine, pid, since, _ = file.name.split("+")
    if machine == _machine():
        if int(pid) == os.getpid():
            return file.name in _held
        import psutil

        try:
            process = psutil.Process(int(pid))
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            if process.create_time() < int(since) + CLOCK_SLACK_SECONDS:  # or its number was reused
                return True
        except psutil.NoSuchProcess:
            return False
        except psutil.AccessDenied:
            pass
    beat = _last_beat(file)
    if beat is None or time.time() - beat > LONG_SILENCE_SECONDS:
        return False
    return None


def _beats_in_time(file: Path, seconds: float) -> bool:
    """Watch a lease for up to so many seconds, and tell whether its keeper touches it."""
    first_beat = _last_beat(file)
    started = time.monotonic()
    has_told = False
    while True:
        waited = time.monotonic() - started
        if waited >= seconds:
            return False
        time.sleep(POLL_SECONDS)
        beat = _last_beat(file)
        if beat is None:
            return False
        if beat != first_beat:
            return True
        if waited > 3 * BEAT_SECONDS and not has_told:
            has_told = True
            notify(
                f"{file.parent} was in use by process {_owner(file)}, which is silent. Going on in "
                f"{seconds - waited:.0f} seconds, unless that shows life."
            )


def _last_beat(file: Path) -> float | None:
    """Give the time at which a lease was last touched, or None if it is gone."""
    try:
        with file.open("rb") as opened:  # NFS may answer a bare `stat` from its cache
            return os.fstat(opened.fileno()).st_mtime
    except PermissionError:  # it is another user's
        return file.stat().st_mtime
    except FileNotFoundError:
        return None


def _machine() -> str:
    """Identify where a process's number means that process. Containers may share a host's name."""
    return hashlib.sha256(f"{socket.gethostname()} {_kernel()}".encode()).hexdigest()[:12]


@functools.cache
def _kernel() -> str:
    """Identify this boot of the operating system, and this namespace of process numbers."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:  # only Linux has them
        return sys.platform
