"""All that is particular to the folders of earlier releases.

A new config key needs nothing here, since stored settings are compared with today's defaults filled
in. Nor does a new column of a game's tally, since stored trials are played again to get it.
"""
