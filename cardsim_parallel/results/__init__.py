"""Exact tallies, the statistics drawn from them, and the results folder."""
