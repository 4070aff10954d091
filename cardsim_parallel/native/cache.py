"""Where compiled kernels are kept. It does not import numba, which the parent can do without.

numba's own cache misses changes to a callee in another file, and fails where neither the package
nor the home folder is writable. A folder named after the kernels' sources cures both.
"""

import atexit
import functools
import hashlib
import importlib.util
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

ROOT_VARIABLE = "CARDSIM_CACHE"
PACKAGE = Path(__file__).parents[1]
# Kernels freeze the constants they read, so they may import only from files with these names.
KERNEL_SOURCES = ("*kernel.py", "codes.py", "jit.py")


@functools.cache
def cache_folder() -> Path:
    """A writable folder for the compiled code of exactly these sources."""
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    root = Path(os.environ.get(ROOT_VARIABLE) or Path(home_cache, "cardsim-parallel"))
    folder = root / _fingerprint()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        root = Path(tempfile.mkdtemp(prefix="cardsim-cache-"))
        atexit.register(shutil.rmtree, root, ignore_errors=True)
        folder = root / folder.name
        folder.mkdir()
    return folder


def compiled_marker(kernels: str) -> Path:
    """A file that exists once those kernels are compiled for this machine."""
    return cache_folder() / f"{kernels}.{platform.node()}.compiled"


def _fingerprint() -> str:
    sources = sorted(path for pattern in KERNEL_SOURCES for path in PACKAGE.rglob(pattern))
    digest = hashlib.sha256(sys.version.encode())
    for path in sources:
        digest.update(path.read_bytes())
    # numba also recompiles when a source has moved or been touched, or it was itself replaced.
    numba = importlib.util.find_spec("numba")
    assert numba and numba.origin
    for path in [*sources, Path(numba.origin)]:
        digest.update(f"{path} {path.stat().st_mtime_ns}".encode())
    return digest.hexdigest()[:16]
