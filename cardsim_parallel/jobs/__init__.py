"""The kinds of job that any simulation can be played as, and the commands on their folders."""
