"""How the kernels hold a hand.

A *result* is one byte: the index of a `rules.Result` in `Tables.results`. A *hand code* also says
which sides have a pair: it is `result + RESULTS * (3 * Player's pair + Banker's pair)`.
"""

RESULTS = 256
HAND_CODES = 9 * RESULTS
MOST_CARDS = 6  # of one hand
