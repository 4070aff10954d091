"""How the kernels hold cards, hands and plays.

A card is its value, but an ace is 1 + 32. A hand is the sum of its cards, so its low five bits
are its hard total and the rest counts its aces. Tables turn that sum into whatever is needed.
"""

ACE = 1 + 32
CARDS = ACE + 1  # the length of a table by card
BLACKJACK = ACE + 10
HANDS = 1024  # the length of a table by hand

# Plays. From INDEXED up, a table's entry is a row of plays by count.
STAND, HIT, SPLIT, DOUBLE, SURRENDER, INDEXED = range(6)
PLAY_NAMES = ("stand", "hit", "split", "double", "surrender")
# Whose tables: ours, or those of the other seats.
OURS, OTHERS = range(2)
# How a hand came by its two cards: from the deal, or a split with or without room for another.
SITUATIONS = range(3)
DEALT, SPLIT_WITH_ROOM, SPLIT_AT_LIMIT = SITUATIONS
# A finished hand's score is its total, or one of these.
# Those from NATURAL up are settled by whether the dealer has a natural, and by nothing else.
BUST, SURRENDERED_EARLY, NATURAL, SURRENDERED, CHARLIE, SCORES = range(22, 28)

# The fields of the kernel's note of a finished hand. The dealer's note follows the players', with
# DEALER as its SEAT. SEAT_HANDS is the seat's hands so far, and END the cards gone at that point.
DEALER = -1
SEAT, SCORE, STAKE, SEAT_HANDS, END, INSURED, NOTE_FIELDS = range(7)

# Counts are held as their distance from the lowest. Any beyond these are taken as these.
COUNT_ZERO = 128
COUNTS = 2 * COUNT_ZERO + 1
