"""How the kernels hold a hand.

A result is one byte, its index in `tables.results()`. A hand's code is that byte plus
`RESULTS * (3 * Player's pair + Banker's pair)`.
"""

RESULTS = 256
NO_HAND = RESULTS - 1  # pads a shoe's row of results
NO_PAIR, PAIR, PERFECT_PAIR = range(3)
HAND_CODES = 9 * RESULTS

# A shoe's progress is four counts in one word: cards gone, then Banker, Player and Tie results.
FIELD_BITS = 16
FIELD = (1 << FIELD_BITS) - 1

# What a hand adds to a streak counter's word: hits in the low half, and a clock in the high.
CLOCK = 1 << 32
SKIPS, BREAKS, EXTENDS = 0, CLOCK, CLOCK + 1
