"""Seeds stay below 2^53, so that they survive any JSON reader."""

import secrets

MAX_SEED = 2**53 - 1


def fresh_seed() -> int:
    return secrets.randbelow(MAX_SEED + 1)
