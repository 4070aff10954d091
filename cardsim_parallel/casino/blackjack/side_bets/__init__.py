"""Blackjack's side bets."""
