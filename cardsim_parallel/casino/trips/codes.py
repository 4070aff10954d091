"""How the kernel holds a trip."""

LIST, MARTINGALE, FIBONACCI, DALEMBERT, LABOUCHERE, OSCARS_GRIND = range(6)
PLAYING, RUINED, WON, OUT_OF_HANDS = range(4)

# A trip's state. Money is in ticks, but STAKED is in units. STEP and MEMORY belong to the
# progression, and start at 0.
STATUS, HANDS, NET, PEAK, DRAWDOWN, STAKED, STEP, MEMORY, FIELDS = range(9)
