"""Bankrolls and betting systems, over the hand results of any game."""
