"""The range of seeds, and a fresh one."""

import secrets

MAX_SEED = 2**53 - 1  # so that a seed survives any JSON reader


def fresh_seed() -> int:
    return secrets.randbelow(MAX_SEED + 1)
