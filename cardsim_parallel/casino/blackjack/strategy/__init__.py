"""What a blackjack player does: basic strategy, counts and index plays."""
