"""How the kernels hold a hand, and the word in which they keep several counts at once.

A *result* is one byte: the index of a `rules.Result` in `Tables.results`. A *hand code* also says
which sides have a pair: it is `result + RESULTS * (3 * Player's pair + Banker's pair)`.

Adding one packed word is quicker than adding its counts one by one. From the low bits up:

    progress word   | cards gone, 16 | Banker wins, 16 | Player wins, 16 | ties, 16 |
"""

RESULTS = 256
HAND_CODES = 9 * RESULTS
MOST_CARDS = 6  # of one hand

FIELD_BITS = 16
FIELD = (1 << FIELD_BITS) - 1  # picks the lowest count out of a progress word
