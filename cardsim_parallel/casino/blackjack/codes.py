"""How the kernels hold cards, hands and plays.

A card is its value, but an ace is 1 + 32. A hand is the sum of its cards, so its low five bits
are its hard total and the rest counts its aces. Tables turn that sum into whatever is needed.
"""

ACE = 1 + 32
CARDS = ACE + 1
BLACKJACK = ACE + 10
HANDS = 1024

# Plays. From INDEXED up, a table's entry is a row of plays by count.
STAND, HIT, SPLIT, DOUBLE, SURRENDER, INDEXED = range(6)
# Where two cards stand.
DEALT, SPLIT_WITH_ROOM, SPLIT_AT_LIMIT = SITUATIONS = range(3)
# A finished hand's score is its total, or one of these.
BUST, NATURAL, SURRENDERED, SCORES = range(22, 26)

# The kernel's note of a finished hand: a seat's hands so far, and the cards gone when it ended.
SEAT, SCORE, STAKE, SEAT_HANDS, END, NOTE_FIELDS = range(6)
# And of a shoe. It ran out if it needed more cards than it had.
ROUNDS, LAST_START, NEEDED, SHOE_FIELDS = range(4)

# Counts are held as their distance from the lowest. Any beyond these are taken as these.
COUNT_ZERO = 128
COUNTS = 2 * COUNT_ZERO + 1
