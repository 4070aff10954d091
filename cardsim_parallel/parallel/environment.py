"""The environment variables with which a worker starts."""

import os

from cardsim_parallel.native.cache import FOLDER_VARIABLE, cache_folder
from cardsim_parallel.parallel.threads import ONE_THREAD

HASH_SEED = "PYTHONHASHSEED"
WORKER_MARK = "CARDSIM_WORKER"  # by which the programs that a worker has started can be found


def shared_hash_seed() -> str:
    """Give the hash seed of all workers, so that a set of strings has one order in every run."""
    chosen = os.environ.get(HASH_SEED, "")
    if chosen.isdigit():
        return chosen
    return "0"


def workers_environment(hash_seed: str | None = None) -> dict[str, str]:
    """Give the variables to set for a worker. Its hash seed is by default the shared one."""
    own = {FOLDER_VARIABLE: str(cache_folder()), HASH_SEED: hash_seed or shared_hash_seed()}
    return ONE_THREAD | own
