"""How the kernels hold cards, hands and plays.

A card is its kind (see kinds.py), and a player's hand is a move (see below).

To the dealer a card is its value, but an ace is 1 + 32. The dealer's hand is the sum of those, so
its low five bits are its hard total and the rest counts its aces.
"""

NO_CARD = 0  # the kind that stands for a hole card which is not dealt
ACE = 1 + 32
BLACKJACK = ACE + 10
DEALER_HANDS = 1024  # the length of a table by the dealer's hand

# Plays. Those that take a card are odd. From INDEXED up, an entry is a row of plays by count.
STAND, HIT, SPLIT, DOUBLE, SURRENDER, INDEXED = range(6)
PLAY_NAMES = ("stand", "hit", "split", "double", "surrender")
# Whose tables: ours, or those of the other seats.
OURS, OTHERS = range(2)
# How a hand came by its two cards: from the deal, or a split with or without room for another.
SITUATIONS = range(3)
DEALT, SPLIT_WITH_ROOM, SPLIT_AT_LIMIT = SITUATIONS
# The dealer's score is a total, or one of these.
PUSHING_22, BUST, NATURAL, SCORES = range(22, 26)
# What a finished hand asks of the dealer, as bits.
PLAYED_OUT = 1  # the dealer's total decides it
PEEK = 2  # only a blackjack does
RAISED = 4  # it has more than the first bet on it

# A *move* is all that a kernel needs to know of a hand and the play that is to be made on it, in
# one number, so that a card takes one look-up. From its low bits up, it holds:
#     | the play, 8 | what it asks, 3 | the holding, 15 | its ending, 13 | its row of `drawing` |
# What it asks, and its ending, are those of a stand, unless the play is a surrender.
ASKS_SHIFT = 8
HOLDING_SHIFT = 11
ENDING_SHIFT = 26
ROW_SHIFT = 39
PLAY_MASK = (1 << ASKS_SHIFT) - 1
ASKS_MASK = (1 << HOLDING_SHIFT - ASKS_SHIFT) - 1
HOLDING_MASK = (1 << ENDING_SHIFT - HOLDING_SHIFT) - 1
ENDING_MASK = (1 << ROW_SHIFT - ENDING_SHIFT) - 1

# The fields of the kernel's note of a finished hand. The dealer's note follows the players', with
# DEALER as its SEAT and its score as its MOVE. SEAT_HANDS is the seat's hands so far, and END the
# cards gone at that point.
DEALER = -1
SEAT, MOVE, SEAT_HANDS, END, INSURED, NOTE_FIELDS = range(6)

# Counts are held as their distance from the lowest. Any beyond these are taken as these.
COUNT_ZERO = 128
COUNTS = 2 * COUNT_ZERO + 1
