"""Exact analysis of one seat's round, by enumeration.

Here a card is its rank, from 0 for an ace to 9 for any ten, and a shoe is ten counts. Arrays with
an axis for the dealer's up card have it last.
"""
