"""How the kernel holds a trip."""

# Kinds of progression. LIST walks along its steps on wins, and LOSS_LIST on losses.
LIST, LOSS_LIST, MARTINGALE, FIBONACCI, DALEMBERT, LABOUCHERE, OSCARS_GRIND = range(7)
# A trip's STATUS.
PLAYING, RUINED, WON, STOPPED_LOSS, OUT_OF_HANDS = range(5)

# A trip's state. Money is in ticks, but STAKED is in chips. STEP and MEMORY belong to the
# progression, and start at 0. LOSSES is how many hands running the selection has lost.
STATUS, HANDS, NET, PEAK, DRAWDOWN, STAKED, STEP, MEMORY, LOSSES = range(9)
# The side bets' part of NET, and the sum of the squares of their stakes. FIELDS counts them all.
SIDE_NET, SIDE_SQUARES, FIELDS = range(9, 12)

# A trip's path, for each hand: the net so far, that hand's stakes, and its side bets' net.
PATH_NET, PATH_STAKE, PATH_SIDE_STAKE, PATH_SIDE_NET, PATH_FIELDS = range(5)
