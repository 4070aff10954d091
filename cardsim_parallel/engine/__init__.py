"""Runs from start to finish: a config played on a pool, into a results folder."""
